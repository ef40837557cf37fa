"""Logistic regression with a Gaussian prior."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.errors import InputError
from trialwise.models.fit import Fit
from trialwise.models.model import Model
from trialwise.models.newton import Expansion, Mode, base_rate, expand, find_mode
from trialwise.models.problem import Problem, as_problem

TOLERANCE = 1e-5  # For the last Newton step of any logit, which leaves an error of about its square.
TILE = 4096


@dataclass(frozen=True, kw_only=True)
class StaticModel(Model):
    """Logistic regression: one set of weights for every row.

    Parameters
    ----------
    prior_sd : float or one per weight, optional
        The SD of each weight's Gaussian prior, in the units of X. By default 16 divided by the column's
        scale, which is weak and makes predictions independent of units.

    Examples
    --------
    >>> import trialwise as tw
    >>> fit = tw.StaticModel().fit([[1, 0]] * 4 + [[1, 1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1])
    >>> fit.weights.round(1), fit.converged
    (array([-1.1,  2.2]), True)
    """

    name: ClassVar[str] = "static"

    def solve(self, problem: Problem) -> Fit:
        (regression, mode), scale = _regress(self, problem), problem.columns.scale
        root = np.linalg.inv(regression.cholesky)
        log_volume = -np.log(regression.cholesky.diagonal() * regression.prior_sd).sum()
        return Fit(
            model=self.name,
            names=problem.names,
            weights=regression.weights / scale,
            weight_sd=np.sqrt((root * root).sum(axis=0)) / scale,
            covariance=root.T @ root / scale / scale[:, np.newaxis],
            sigma=np.zeros(len(scale)),
            session_sigma=None,
            log_evidence=float(mode.log_posterior + log_volume),
            converged=mode.converged,
            sigma_at_bound=np.zeros(len(scale), np.bool_),
        )

    def combination_sd(self, problem: Problem, fit: Fit, coefficients: Floats) -> Floats:
        return np.sqrt(coefficients @ fit.covariance @ coefficients)


def fit_static(X: ArrayLike, y: ArrayLike) -> Floats:
    """The static model's weights, one for each column of X.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.fit_static([[1, 0]] * 4 + [[1, 1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]).round(1)
    array([-1.1,  2.2])
    """
    problem = as_problem(X, y)
    return _regress(StaticModel(), problem)[0].weights / problem.columns.scale


def _regress(model: StaticModel, problem: Problem) -> tuple["Regression", Mode]:
    regression, y = Regression(problem.columns.values, model.scaled_prior_sd(problem)), problem.outcomes
    return regression, find_mode(regression, y, regression.start(y), TOLERANCE)


class Regression:
    """The static model's Newton step. It keeps the last weights and the factor of their precision."""

    def __init__(self, values: Floats, prior_sd: Floats) -> None:
        self.values, self.prior_sd = values, prior_sd
        self.weights = np.zeros(len(values))
        self.cholesky = np.zeros((len(values), len(values)))

    def __call__(self, at: Expansion) -> tuple[Floats, float]:
        logits, totals = np.empty(len(at.logits)), np.zeros((len(self.values) + 1, len(self.values) + 3))
        penalty = _solve(
            self.values, self.prior_sd, at.curvature, at.target, totals, self.cholesky, self.weights, logits
        )
        if not np.isfinite(penalty):
            raise InputError(
                "The columns of X are too nearly collinear to tell apart. "
                "Centre those that lie far from zero, drop repeats, or use a smaller prior_sd."
            )
        return logits, penalty

    def start(self, y: Floats) -> Expansion:
        """On a long table, the fit to a sample of its rows, which saves several passes over them all."""
        if len(y) < 5_000 * len(self.values):
            return base_rate(y)
        sample = Regression(np.ascontiguousarray(self.values[:, ::31]), self.prior_sd)
        sampled = np.ascontiguousarray(y[::31])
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
        # Two rows by three columns of the matrix at a time, so that each number loaded is used often.
        for j in range(0, width, 2):
            j2 = min(j + 1, last)
            a0 = b0 = 0.0
            for t in range(*rows):
                a0 += values[j, t] * target[t]
                b0 += values[j2, t] * target[t]
            totals[j, -1] += a0
            totals[j + 1, -1] += b0
            for k in range(0, j2 + 1, 3):
                k2, k3 = min(k + 1, last), min(k + 2, last)
                a1 = a2 = a3 = b1 = b2 = b3 = 0.0
                for t in range(*rows):
                    a, b = values[j, t] * curvature[t], values[j2, t] * curvature[t]
                    a1, b1 = a1 + a * values[k, t], b1 + b * values[k, t]
                    a2, b2 = a2 + a * values[k2, t], b2 + b * values[k2, t]
                    a3, b3 = a3 + a * values[k3, t], b3 + b * values[k3, t]
                for i, (a, b) in enumerate(((a1, b1), (a2, b2), (a3, b3))):
                    totals[j, k + i] += a
                    totals[j + 1, k + i] += b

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

    for start in range(0, n, TILE):
        tile = logits[start : start + TILE]
        for t in range(len(tile)):
            tile[t] = 0.0
        for j in range(width):
            column, weight = values[j, start : start + TILE], weights[j]
            for t in range(len(tile)):
                tile[t] += weight * column[t]
    return penalty
