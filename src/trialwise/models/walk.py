"""The dynamic model at a given drift: its Newton step, evidence, gradient and posterior."""

from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.models.kalman import passes
from trialwise.models.newton import Expansion, Mode, find_mode


class Slope(NamedTuple):
    """The log evidence near a drift. The arrays are (2, K), like the drift variances they refer to."""

    log_evidence: float
    gradient: Floats
    information: Floats  # The sum of N[k, k]; times the variance, the degrees of freedom that drift uses.


class Posterior(NamedTuple):
    weights: Floats
    weight_variance: Floats
    logit_variance: Floats
    last_covariance: Floats


class Walk:
    """Weights that drift over some rows, with the working memory of the Kalman passes."""

    def __init__(self, values: Floats, steps: Floats, prior_sd: Floats) -> None:
        width, n = values.shape
        self.values, self.steps, self.prior_variance = values, steps, prior_sd**2
        self.drift, self.last_covariance = np.zeros((2, width)), np.empty((width, width))
        self._passes = passes(width)
        self._gains, self._pulls, self._damping = np.empty((n, width)), np.empty((n, width)), np.empty(n)
        self._overlap, self._no_rows = np.empty((2, width)), np.empty((0, width))

    def __call__(self, at: Expansion) -> tuple[Floats, float]:
        return self._smooth(at.curvature, at.target, True, self._no_rows)

    def mode(self, drift: Floats, y: Floats, start: Expansion, tolerance: float) -> Mode:
        self.drift = np.ascontiguousarray(drift)
        return find_mode(self, y, start, tolerance)

    def log_evidence(self, mode: Mode) -> float:
        """Laplace's approximation at the mode that was found last."""
        return float(mode.log_posterior + np.log(self._damping).sum() / 2)

    def slope(self, mode: Mode) -> Slope:
        """The exact gradient at the mode that was found last, including the mode's own movement."""
        logits, _, curvature, target = mode.solved
        variance, information = self._variances(curvature, self._no_rows)
        skewed = np.empty(len(target))
        shortfall = _skew(logits, curvature, target, variance, mode.at.logits, skewed)
        self._smooth(curvature, skewed, False, self._no_rows)
        return Slope(self.log_evidence(mode) + shortfall, (self._overlap - information) / 2, information)

    def posterior(self, curvature: Floats, target: Floats) -> Posterior:
        """The Gaussian that an expansion and the walk give together."""
        weights, weight_variance = np.empty_like(self._pulls), np.empty_like(self._pulls)
        self._smooth(curvature, target, True, weights)
        logit_variance, _ = self._variances(curvature, weight_variance)
        return Posterior(weights, weight_variance, logit_variance, self.last_covariance)

    def _smooth(
        self, curvature: Floats, target: Floats, refactor: bool, weights: Floats
    ) -> tuple[Floats, float]:
        logits = np.empty(len(target))
        penalty = self._passes.smooth(
            *(self.values, self.steps, self.drift, curvature, target, self.prior_variance, refactor),
            *(self._gains, self._damping, self.last_covariance, self._pulls, self._overlap, weights, logits),
        )
        return logits, penalty

    def _variances(self, curvature: Floats, weight_variance: Floats) -> tuple[Floats, Floats]:
        logit_variance, information = np.empty(len(curvature)), np.empty(self.drift.shape)
        self._passes.variances(
            *(self.values, self.steps, self.drift, curvature, self._gains, self._damping),
            *(self.last_covariance, logit_variance, information, weight_variance),
        )
        return logit_variance, information


@kernel(reads(), reads(), reads(), reads(), reads(), writes(), fast=True)
def _skew(
    logits: Floats, curvature: Floats, target: Floats, variance: Floats, mode: Floats, skewed: Floats
) -> float:
    """Add to each target twice the slope of the log volume in its logit.

    Returns what the log volume gains between `logits`, where it was measured, and the `mode`.
    """
    shortfall = 0.0
    for t in range(len(logits)):
        lean = np.copysign(np.sqrt(abs(1 - 4 * curvature[t])), logits[t])  # 2p - 1
        slope = variance[t] * curvature[t] * lean / 2
        skewed[t] = target[t] + 2 * slope
        shortfall += slope * (mode[t] - logits[t])
    return shortfall
