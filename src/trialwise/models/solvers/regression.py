"""Logistic regression with a Gaussian prior, by Newton's method. Every model starts from it."""

import numpy as np

from trialwise.arrays import Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.errors import InputError
from trialwise.models.solvers.newton import Expansion, base_rate, expand, find_mode

TOLERANCE = 1e-5  # For the last Newton step of any logit, which leaves an error of about its square.
TILE = 4096  # Rows that are worked on together, so that they stay in the processor's cache.
_LONG_TABLE = 5_000  # Rows for each weight.
_SAMPLE_STEP = 31  # A prime, so that it seldom falls in step with the table's own order.


class Regression:
    """The static model's Newton step. It keeps the last weights and the factor of their precision."""

    def __init__(self, values: Floats, prior_sd: Floats) -> None:
        self.values = values
        self.prior_sd = prior_sd
        self.weights = np.zeros(len(values))
        self.cholesky = np.zeros((len(values), len(values)))

    def __call__(self, at: Expansion) -> tuple[Floats, float]:
        """Take a step, and return the new logits and the prior's penalty."""
        width = len(self.values)
        logits = np.empty(len(at.logits))
        totals = np.zeros((width + 1, width + 3))
        penalty = _solve(
            self.values, self.prior_sd, at.curvature, at.target, totals, self.cholesky, self.weights, logits
        )
        if not np.isfinite(penalty):
            raise InputError(
                "The columns of X are too nearly collinear to tell apart. "
                "Use the default prior, or drop repeats and centre the columns that lie far from zero."
            )
        return logits, penalty

    def start(self, y: Floats) -> Expansion:
        """Return where to start. On a long table, the fit to a sample saves several passes over it all."""
        if len(y) < _LONG_TABLE * len(self.values):
            return base_rate(y)
        sample = Regression(np.ascontiguousarray(self.values[:, ::_SAMPLE_STEP]), self.prior_sd)
        sampled = np.ascontiguousarray(y[::_SAMPLE_STEP])
        find_mode(sample, sampled, sample.start(sampled), 0.1)
        return expand(sample.weights @ self.values, y)


@kernel(
    reads(ndim=2), reads(), reads(), reads(), writes(ndim=2), writes(ndim=2), writes(), writes(), fast=True
)
def _solve(
    values: Floats,
    prior_sd: Floats,
    curvature: Floats,
    target: Floats,
    totals: Floats,
    cholesky: Floats,
    weights: Floats,
    logits: Floats,
) -> float:
    """Solve the normal equations. BLAS is slower at these shapes, and its sums vary with its threads.

    `totals` comes in as zeros. It gathers the matrix, with room for blocks that overhang, and in its last
    column the right-hand side.
    """
    width, n = values.shape
    last = width - 1
    for start in range(0, n, TILE):
        rows = np.uint64(start), np.uint64(min(start + TILE, n))
        # Two rows (a and b) by three columns of the matrix at a time, so that each number loaded is used
        # often.
        for j in range(0, width, 2):
            j2 = min(j + 1, last)
            a0 = b0 = 0.0
            for t in range(*rows):
                a0 += values[j, t] * target[t]
                b0 += values[j2, t] * target[t]
            totals[j, -1] += a0
            totals[j + 1, -1] += b0
            for k in range(0, j2 + 1, 3):
                k2 = min(k + 1, last)
                k3 = min(k + 2, last)
                a1 = a2 = a3 = b1 = b2 = b3 = 0.0
                for t in range(*rows):
                    a = values[j, t] * curvature[t]
                    b = values[j2, t] * curvature[t]
                    a1 += a * values[k, t]
                    b1 += b * values[k, t]
                    a2 += a * values[k2, t]
                    b2 += b * values[k2, t]
                    a3 += a * values[k3, t]
                    b3 += b * values[k3, t]
                for i, (a, b) in enumerate(((a1, b1), (a2, b2), (a3, b3))):
                    totals[j, k + i] += a
                    totals[j + 1, k + i] += b

    # Factor the matrix and substitute forwards, and then substitute backwards.
    for j in range(width):
        for k in range(j + 1):
            total = totals[j, k] + (1 / prior_sd[j] ** 2 if j == k else 0.0)
            for i in range(k):
                total -= cholesky[j, i] * cholesky[k, i]
            cholesky[j, k] = np.sqrt(total) if j == k else total / cholesky[k, k]
        weights[j] = totals[j, -1]
        for k in range(j):
            weights[j] -= cholesky[j, k] * weights[k]
        weights[j] /= cholesky[j, j]
    penalty = 0.0
    for j in range(width - 1, -1, -1):
        for k in range(j + 1, width):
            weights[j] -= cholesky[k, j] * weights[k]
        weights[j] /= cholesky[j, j]
        penalty += (weights[j] / prior_sd[j]) ** 2

    # Work out each row's logit under the new weights.
    for start in range(0, n, TILE):
        tile = logits[start : start + TILE]
        for t in range(len(tile)):
            tile[t] = 0.0
        for j in range(width):
            column = values[j, start : start + TILE]
            weight = weights[j]
            for t in range(len(tile)):
                tile[t] += weight * column[t]
    return penalty
