"""Logistic regression with a Gaussian prior."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.errors import InputError, listing
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import check_order_option
from trialwise.models.columns import Columns, separating_columns
from trialwise.models.fit import Fit, Tables, sigmoid
from trialwise.models.model import Model, per_weight_text
from trialwise.models.problem import Problem, as_problem
from trialwise.models.solvers.newton import Expansion, Mode, base_rate, expand, find_mode
from trialwise.models.solvers.sandwich import robust_limits
from trialwise.models.updating import UpdatedWeights

if TYPE_CHECKING:
    import pandas as pd

TOLERANCE = 1e-5  # For the last Newton step of any logit, which leaves an error of about its square.
TILE = 4096


@dataclass(frozen=True, kw_only=True)
class StaticModel(Model):
    """Logistic regression: one set of weights for every row.

    Parameters
    ----------
    prior_sd : float or one per weight, optional
        The SD of each weight's Gaussian prior, in the units of X. By default 16 divided by the column's
        scale, which is weak and makes predictions independent of units. Beside a constant column, the
        default is for the intercept at the other columns' means, so their origins do not matter either.

    Examples
    --------
    >>> import trialwise as tw
    >>> fit = tw.StaticModel().fit([[1, 0]] * 4 + [[1, 1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1])
    >>> fit.weights.round(1), fit.converged
    (array([-1.1,  2.2]), True)
    """

    name: ClassVar[str] = "static"
    phrase: ClassVar[str] = "fixed weights"
    plainness: ClassVar[int] = 2

    def methods(self) -> str:
        prior = "16 divided by its column's scale"
        if self.prior_sd is not None:
            prior = per_weight_text(self.prior_sd, "default")
        return (
            f"The static model was logistic regression, with a Gaussian prior on each weight of SD {prior}."
        )

    def solve(self, problem: Problem) -> "StaticFit":
        columns, regression, mode = _regress(self, problem)
        log_volume = -np.log(regression.cholesky.diagonal() * regression.prior_sd).sum()
        return StaticFit(
            model=self.name,
            problem=problem,
            weights=columns.weights_on_x(regression.weights),
            log_likelihood=mode.at.log_likelihood,
            log_evidence=float(mode.log_posterior + log_volume),
            converged=mode.converged,
            columns=columns,
            regression=regression,
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StaticFit(Fit):
    """What `StaticModel` finds. `weight_sd` takes rows as independent; `intervals` need not."""

    columns: Columns
    regression: "Regression"
    session_sigma: ClassVar[None] = None

    @property
    def sigma(self) -> Floats:
        """Zeros, as nothing drifts."""
        return np.zeros(len(self.weights))

    @property
    def sigma_at_bound(self) -> Bools:
        return self.sigma > 0

    @cached_property
    def covariance(self) -> Floats:
        """The (K, K) covariance of the weights."""
        return self._root @ self._root.T

    @cached_property
    def weight_sd(self) -> Floats:
        """The weights' posterior SDs."""
        return np.sqrt(self.covariance.diagonal())

    @cached_property
    def prior_set(self) -> Bools:
        """The weights that the prior mostly sets, as where columns separate the outcomes."""
        regression, whiten = self.regression, self._whiten
        hold = (whiten.T @ whiten) / regression.prior_sd**2
        # How far each weight would move, in logits over its column's scale, under a prior e times as wide.
        moves = 2 * hold @ regression.weights
        loose = (np.abs(moves) > np.maximum(0.5, 0.02 * np.abs(regression.weights))) | (
            hold.diagonal() > 0.25
        )
        if self.columns.offset.any():
            intercept = self.columns.intercept
            loose[intercept] = abs(moves[intercept] - self.columns.offset @ (moves * loose)) > 0.5
        return loose & ~self.problem.columns.absent

    def intervals(self, *, ordered: bool | None = None, groups: ArrayLike | None = None) -> "pd.DataFrame":
        """Each weight's error, 95% limits and p-value, allowing for rows that are not independent.

        `ordered` and `groups` are as for `auc_interval`. A weight that the prior mostly sets has no limits.
        """
        import pandas as pd

        check_order_option(ordered)
        return pd.DataFrame(self.tables(Dependence(ordered, groups))["weights"]).set_index("column")

    def tables(self, dependence: Dependence | None = None) -> Tables:
        if dependence is None:
            return super().tables()
        p = sigmoid(np.einsum("k,kt->t", self.regression.weights, self.columns.values))
        slopes = np.einsum("jk,kt->jt", self._whiten, self.columns.values, optimize=len(self.weights) > 16)
        found = robust_limits(self.weights, self._root, slopes, p, self.problem, dependence)
        found |= {
            key: self._known(np.where(self.prior_set, np.nan, found[key])) for key in ("low", "high", "p")
        }
        return {
            "weights": self.parameters()
            | found
            | {"sd": self._known(found["sd"]), "set_by_prior": self.prior_set}
        }

    def forecast_logits(self, future: Problem) -> Floats:
        covariance, still = self._whiten.T @ self._whiten, np.zeros(future.X.shape)
        updating = UpdatedWeights(self.columns.basis, self.regression.weights, covariance, still[:2])
        return updating.filtered(future.X, future.y, still)

    @cached_property
    def _whiten(self) -> Floats:
        return np.asarray(np.linalg.inv(self.regression.cholesky), np.float64)

    @cached_property
    def _root(self) -> Floats:
        return self.columns.basis @ self._whiten.T

    def _own_notes(self) -> list[str]:
        notes, y = super()._own_notes(), self.problem.outcomes
        unexplained = self.prior_set & ~separating_columns(self.problem.columns, y) & (y.min() < y.max())
        if others := [self.names[k] for k in np.flatnonzero(unexplained)]:
            notes.append(f"The prior, more than the outcomes, sets the weight of {listing(others)}.")
        return notes


def fit_static(X: ArrayLike, y: ArrayLike) -> Floats:
    """The static model's weights, one for each column of X.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.fit_static([[1, 0]] * 4 + [[1, 1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]).round(1)
    array([-1.1,  2.2])
    """
    problem = as_problem(X, y)
    columns, regression, _ = _regress(StaticModel(), problem)
    # A redundant column is left with little but the prior's precision, and only then is one looked for.
    if regression.cholesky.diagonal().min() < 1 and problem.redundant:
        columns, regression, _ = _regress(StaticModel(), problem.identified)
    return columns.weights_on_x(regression.weights)


def _regress(model: StaticModel, problem: Problem) -> tuple[Columns, "Regression", Mode]:
    columns, y = model.columns_of(problem), problem.outcomes
    regression = Regression(columns.values, model.scaled_prior_sd(problem))
    return columns, regression, find_mode(regression, y, regression.start(y), TOLERANCE)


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
                "Use the default prior, or drop repeats and centre the columns that lie far from zero."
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
