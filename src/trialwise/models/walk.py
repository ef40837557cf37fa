"""The dynamic model at a given drift: its Newton step, evidence, gradient and posterior."""

from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats
from trialwise.models.kalman import passes
from trialwise.models.newton import Expansion, Mode, find_mode


class Slope(NamedTuple):
    """The log evidence near a drift. The arrays are (2, K), like the drift variances they refer to."""

    log_evidence: float
    gradient: Floats
    information: Floats  # The sum of N[k, k]; times the variance, the degrees of freedom that drift uses.


class Walk:
    """Weights that drift over some rows, with the working memory of the Kalman passes."""

    def __init__(self, values: Floats, steps: Floats, prior_sd: Floats) -> None:
        width, n = values.shape
        self.values, self.steps, self.prior_variance = values, steps, prior_sd**2
        self.drift = np.zeros((2, width))
        self.first_weights, self.last_covariance = np.empty(width), np.empty((width, width))
        self._passes = passes(width)
        self._gains, self._pulls, self._damping = np.empty((n, width)), np.empty((n, width)), np.empty(n)
        self._scratch = np.empty((n, width))

    def __call__(self, at: Expansion) -> tuple[Floats, float]:
        return self._smooth(at.curvature, at.target, True, self._pulls, self.first_weights)

    def mode(self, drift: Floats, y: Floats, start: Expansion, tolerance: float) -> Mode:
        self.drift = drift
        return find_mode(self, y, start, tolerance)

    def log_evidence(self, mode: Mode) -> float:
        """Laplace's approximation at the mode that was found last."""
        return float(mode.log_posterior + np.log(self._damping).sum() / 2)

    def slope(self, mode: Mode) -> Slope:
        """The exact gradient at the mode that was found last, including the mode's own movement."""
        logits, _, curvature, _ = mode.solved
        logit_variance = self._variances(curvature, self._scratch[:0])
        information = self.steps.T @ self._scratch
        skew = 0.5 * logit_variance * curvature * np.tanh(logits / 2)  # d(log volume) / d(logit)
        self._smooth(curvature, skew, False, self._scratch, np.empty(len(self.values)))
        self._scratch *= 2
        self._scratch += self._pulls
        self._scratch *= self._pulls
        # The volume was measured one Newton step short of the mode.
        log_evidence = self.log_evidence(mode) + float(np.sum(skew * (mode.at.logits - logits)))
        return Slope(log_evidence, (self.steps.T @ self._scratch - information) / 2, information)

    def posterior(self, at: Expansion) -> tuple[Floats, Floats]:
        """The (T, K) weights that maximise an expansion, and their variances."""
        self(at)
        weights = self._pulls * (self.steps @ self.drift)
        weights[0] += self.first_weights
        variance = np.empty_like(weights)
        self._variances(at.curvature, variance)
        return np.cumsum(weights, axis=0, out=weights), variance

    def logit_variance(self, curvature: Floats) -> Floats:
        self._smooth(curvature, np.zeros(len(curvature)), True, self._pulls, self.first_weights)
        return self._variances(curvature, self._scratch[:0])

    def _smooth(
        self, curvature: Floats, target: Floats, refactor: bool, pulls: Floats, first_weights: Floats
    ) -> tuple[Floats, float]:
        logits = np.empty(len(target))
        penalty = self._passes.smooth(
            *(self.values, self.steps, self.drift, curvature, target, self.prior_variance, refactor),
            *(self._gains, self._damping, self.last_covariance, pulls, first_weights, logits),
        )
        return logits, penalty

    def _variances(self, curvature: Floats, weight_variance: Floats) -> Floats:
        logit_variance = np.empty(len(curvature))
        self._passes.variances(
            *(self.values, self.steps, self.drift, curvature, self._gains, self._damping),
            *(self.last_covariance, logit_variance, self._scratch, weight_variance),
        )
        return logit_variance
