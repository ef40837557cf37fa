"""The dynamic model at a given drift: its Newton step, evidence, gradient and posterior."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats, Ints
from trialwise.compiled import kernel, reads, writes
from trialwise.models.dynamic.kalman import passes
from trialwise.models.solvers.newton import Expansion, Mode, find_mode


class Slope(NamedTuple):
    """The log evidence near a drift. The arrays are (2, K), like the drift variances they refer to."""

    log_evidence: float
    gradient: Floats
    information: Floats  # The sum of N[k, k]; times the variance, the degrees of freedom that drift uses.


class Spread(NamedTuple):
    variance: Floats  # (T, K + 1): of each weight, and then of a combination of them.
    covariances: Floats  # (marked rows, K, K)
    information: Floats  # As in `Slope`.


def first_row_prior(prior_sd: Floats, standardising: Floats | None = None) -> Floats:
    """The kernels' `prior`, where `standardising @ weights` are independent with these SDs."""
    if standardising is None:
        return np.array([np.diag(prior_sd**2), np.diag(1 / prior_sd)])
    root = np.linalg.inv(standardising) * prior_sd
    return np.array([root @ root.T, standardising / prior_sd[:, np.newaxis]])


class Walk:
    """Weights that drift over some rows, with the working memory of the Kalman passes."""

    def __init__(self, values: Floats, steps: Floats, prior: Floats, drift: Floats | None = None) -> None:
        width, n = values.shape
        self.values, self.steps, self.prior = values, steps, prior
        self.drift = np.zeros((2, width)) if drift is None else np.ascontiguousarray(drift)
        self.last_covariance, self._passes = np.empty((width, width)), passes(width)
        self._gains, self._pulls, self._damping = np.empty((n, width)), np.empty((n, width)), np.empty(n)
        self._overlap, self._no_rows = np.empty((2, width)), np.empty((0, width))
        self._no_marks, self._nothing_marked = np.empty(0, np.int64), np.empty((0, 2, width, width))

    @cached_property
    def n_steps(self) -> Floats:
        """How many steps there are of each kind."""
        return np.array([self.steps[:, 0].sum(), self.steps[:, 1].sum()])

    def __call__(self, at: Expansion) -> tuple[Floats, float]:
        return self._smooth(at.curvature, at.target, True, self._no_rows)

    def mode(self, drift: Floats, y: Floats, start: Expansion, tolerance: float) -> Mode:
        self.drift = np.ascontiguousarray(drift)
        return find_mode(self, y, start, tolerance)

    def log_evidence(self, mode: Mode) -> float:
        """Laplace's approximation at the mode that was found last."""
        return mode.log_posterior + _sum_of_logs(self._damping) / 2

    def slope(self, mode: Mode) -> Slope:
        """The exact gradient at the mode that was found last, including the mode's own movement."""
        logits, _, curvature, target = mode.solved
        variance, information = self._logit_variances(curvature)
        skewed = np.empty(len(target))
        shortfall = _skew(logits, curvature, target, variance, mode.at.logits, skewed)
        self._smooth(curvature, skewed, False, self._no_rows)
        return Slope(self.log_evidence(mode) + shortfall, (self._overlap - information) / 2, information)

    def path(self, curvature: Floats, target: Floats) -> tuple[Floats, float]:
        """The (T, K) mean under an expansion, and its log evidence but for a constant."""
        weights = np.empty_like(self._pulls)
        logits, penalty = self._smooth(curvature, target, True, weights)
        fit = np.sum(logits * (target - curvature * logits / 2))
        return weights, float(fit + (_sum_of_logs(self._damping) - penalty) / 2)

    def spread(self, curvature: Floats, combination: Floats, marks: Ints | None = None) -> Spread:
        """The variances about the path that was found last, with whole covariances on the rows in `marks`."""
        width, n = self.values.shape
        marks = self._no_marks if marks is None else marks
        variance, marked = np.empty((n, width + 1)), np.empty((len(marks), 2, width, width))
        _, information = self._variances(curvature, combination, variance, marks, marked)
        predicted, learnt = marked[:, 0], marked[:, 1]
        return Spread(np.abs(variance, out=variance), predicted - predicted @ learnt @ predicted, information)

    def _smooth(
        self, curvature: Floats, target: Floats, refactor: bool, weights: Floats
    ) -> tuple[Floats, float]:
        logits = np.empty(len(target))
        penalty = self._passes.smooth(
            *(self.values, self.steps, self.drift, curvature, target, self.prior, refactor),
            *(self._gains, self._damping, self.last_covariance, self._pulls, self._overlap, weights, logits),
        )
        return logits, penalty

    def _logit_variances(self, curvature: Floats) -> tuple[Floats, Floats]:
        """With the information, as in `Slope`."""
        no_combination = np.zeros(len(self.values))
        return self._variances(curvature, no_combination, self._no_rows, self._no_marks, self._nothing_marked)

    def _variances(
        self, curvature: Floats, combination: Floats, weight_variance: Floats, marks: Ints, marked: Floats
    ) -> tuple[Floats, Floats]:
        logit_variance, information = np.empty(len(curvature)), np.empty(self.drift.shape)
        self._passes.variances(
            *(self.values, self.steps, self.drift, curvature, self._gains, self._damping),
            *(self.last_covariance, combination, marks, logit_variance, information, weight_variance, marked),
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


@kernel(reads(), fast=True)
def _sum_of_logs(values: Floats) -> float:
    """For values from 0 to 1. One log serves many rows, unless their product underflows."""
    total = 0.0
    for start in range(0, len(values), 256):
        tile, product = values[start : start + 256], 1.0
        for t in range(len(tile)):
            product *= tile[t]
        if product > 1e-300:
            total += np.log(product)
        else:
            for t in range(len(tile)):
                total += np.log(tile[t])
    return total
