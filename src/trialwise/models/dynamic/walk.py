"""The dynamic model at a given drift: its Newton step, evidence, gradient and posterior."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats, Ints
from trialwise.compiled import kernel, reads, writes
from trialwise.models.dynamic.kalman import passes
from trialwise.models.solvers.newton import Expansion, Mode, find_mode

ORDINARY_STEP, SESSION_STEP = 0, 1  # The two kinds of step: the columns of `steps`, and the rows of `drift`.
_ROWS_PER_LOG = 256  # A log is slow, so one is taken of the product of so many rows.
_LEAST_PRODUCT = 1e-300  # A smaller one may have underflowed.


class Slope(NamedTuple):
    """The log evidence near a drift. The arrays are (2, K), like the drift variances they refer to."""

    log_evidence: float
    gradient: Floats
    information: Floats  # The sum of N[k, k]; times the variance, the degrees of freedom that drift uses.


class Spread(NamedTuple):
    """The posterior's uncertainty about a path."""

    variance: Floats  # (T, K + 1): of each weight, and then of a combination of them.
    covariances: Floats  # (marked rows, K, K)
    information: Floats  # As in `Slope`.


def first_row_prior(prior_sd: Floats, standardising: Floats | None = None) -> Floats:
    """Return the kernels' `prior`, where `standardising @ weights` are independent with these SDs."""
    if standardising is None:
        covariance = np.diag(prior_sd**2)
        whitening = np.diag(1 / prior_sd)
    else:
        root = np.linalg.inv(standardising) * prior_sd
        covariance = root @ root.T
        whitening = standardising / prior_sd[:, np.newaxis]
    return np.array([covariance, whitening])


class Walk:
    """Weights that drift over some rows, with the working memory of the Kalman passes.

    The module `kalman` describes the arrays. Each smoothing pass leaves its gains in that memory, and
    `log_evidence`, `slope` and `spread` read those of the latest.
    """

    def __init__(self, values: Floats, steps: Floats, prior: Floats, drift: Floats | None = None) -> None:
        width, n_rows = values.shape
        self.values = values
        self.steps = steps
        self.prior = prior
        self.drift = np.zeros((2, width)) if drift is None else np.ascontiguousarray(drift)
        self._passes = passes(width)

        # What a smoothing pass fills.
        self.last_covariance = np.empty((width, width))
        self._gains = np.empty((n_rows, width))
        self._pulls = np.empty((n_rows, width))
        self._damping = np.empty(n_rows)
        self._pull_products = np.empty((2, width))

        # A kernel has one signature, so an empty array stands for an output that is not wanted.
        self._no_rows = np.empty((0, width))
        self._no_marks = np.empty(0, np.int64)
        self._nothing_marked = np.empty((0, 2, width, width))

    @cached_property
    def n_steps(self) -> Floats:
        """How many steps there are of each kind."""
        return np.array([self.steps[:, ORDINARY_STEP].sum(), self.steps[:, SESSION_STEP].sum()])

    def __call__(self, at: Expansion) -> tuple[Floats, float]:
        """Return the logits and the penalty after one Newton step, as a `Solver` does."""
        return self._smooth(at.curvature, at.target)

    def mode(self, drift: Floats, y: Floats, start: Expansion, tolerance: float) -> Mode:
        """Return the posterior's mode at this drift, which the walk keeps."""
        self.drift = np.ascontiguousarray(drift)
        return find_mode(self, y, start, tolerance)

    def log_evidence(self, mode: Mode) -> float:
        """Return Laplace's approximation at the mode that was found last."""
        log_volume = _sum_of_logs(self._damping) / 2  # The posterior's, against the prior's.
        return mode.log_posterior + log_volume

    def slope(self, mode: Mode) -> Slope:
        """Return the exact gradient at the mode that was found last, including the mode's own movement."""
        solved = mode.solved
        logit_variance, information = self._logit_variances(solved.curvature)

        # The drift moves the mode, and so the curvature and the volume. One more solve accounts for that.
        skewed_target = np.empty(len(solved.target))
        log_volume_gain = _skew(
            solved.logits, solved.curvature, solved.target, logit_variance, mode.at.logits, skewed_target
        )
        self._smooth(solved.curvature, skewed_target, reuse_gains=True)

        gradient = (self._pull_products - information) / 2
        return Slope(self.log_evidence(mode) + log_volume_gain, gradient, information)

    def path(self, curvature: Floats, target: Floats) -> tuple[Floats, float]:
        """Return the (T, K) mean weights under an expansion, and its log evidence but for a constant."""
        weights = np.empty_like(self._pulls)
        logits, penalty = self._smooth(curvature, target, weights=weights)
        log_likelihood = np.sum(logits * (target - curvature * logits / 2))
        return weights, float(log_likelihood + (_sum_of_logs(self._damping) - penalty) / 2)

    def spread(self, curvature: Floats, combination: Floats, marks: Ints | None = None) -> Spread:
        """Return the variances about the latest path, with whole covariances on the rows in `marks`."""
        width, n_rows = self.values.shape
        if marks is None:
            marks = self._no_marks
        variance = np.empty((n_rows, width + 1))
        marked = np.empty((len(marks), 2, width, width))
        _, information = self._variances(curvature, combination, variance, marks, marked)
        np.abs(variance, out=variance)  # Rounding can take one that is near zero below it.

        P = marked[:, 0]  # The covariance, given the earlier rows only.
        N = marked[:, 1]  # What this row and the later ones add.
        return Spread(variance, P - P @ N @ P, information)

    def _smooth(
        self, curvature: Floats, target: Floats, *, reuse_gains: bool = False, weights: Floats | None = None
    ) -> tuple[Floats, float]:
        """Return the logits that maximise an expansion, and their penalty. Any `weights` get the path."""
        if weights is None:
            weights = self._no_rows
        logits = np.empty(len(target))
        penalty = self._passes.smooth(
            self.values,
            self.steps,
            self.drift,
            curvature,
            target,
            self.prior,
            not reuse_gains,
            self._gains,
            self._damping,
            self.last_covariance,
            self._pulls,
            self._pull_products,
            weights,
            logits,
        )
        return logits, penalty

    def _logit_variances(self, curvature: Floats) -> tuple[Floats, Floats]:
        """Return each logit's variance, and the information as in `Slope`."""
        no_combination = np.zeros(len(self.values))
        return self._variances(curvature, no_combination, self._no_rows, self._no_marks, self._nothing_marked)

    def _variances(
        self, curvature: Floats, combination: Floats, weight_variance: Floats, marks: Ints, marked: Floats
    ) -> tuple[Floats, Floats]:
        """Fill `weight_variance` and `marked`. Return each logit's variance, and the information."""
        logit_variance = np.empty(len(curvature))
        information = np.empty(self.drift.shape)
        self._passes.variances(
            self.values,
            self.steps,
            self.drift,
            curvature,
            self._gains,
            self._damping,
            self.last_covariance,
            combination,
            marks,
            logit_variance,
            information,
            weight_variance,
            marked,
        )
        return logit_variance, information


@kernel(reads(), reads(), reads(), reads(), reads(), writes(), fast=True)
def _skew(
    logits: Floats,
    curvature: Floats,
    target: Floats,
    logit_variance: Floats,
    mode_logits: Floats,
    skewed_target: Floats,
) -> float:
    """Fill in each target plus twice the slope of the log volume in its logit.

    Return what the log volume gains between `logits`, where it was measured, and `mode_logits`.
    """
    log_volume_gain = 0.0
    for t in range(len(logits)):
        lean = np.copysign(np.sqrt(abs(1 - 4 * curvature[t])), logits[t])  # 2p - 1, from p (1 - p).
        slope = logit_variance[t] * curvature[t] * lean / 2
        skewed_target[t] = target[t] + 2 * slope
        log_volume_gain += slope * (mode_logits[t] - logits[t])
    return log_volume_gain


@kernel(reads(), fast=True)
def _sum_of_logs(values: Floats) -> float:
    """Return the sum of the logs of values from 0 to 1."""
    total = 0.0
    for start in range(0, len(values), _ROWS_PER_LOG):
        tile = values[start : start + _ROWS_PER_LOG]
        product = 1.0
        for t in range(len(tile)):
            product *= tile[t]
        if product > _LEAST_PRODUCT:
            total += np.log(product)
        else:
            for t in range(len(tile)):
                total += np.log(tile[t])
    return total
