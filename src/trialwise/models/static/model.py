"""Logistic regression with a Gaussian prior."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats
from trialwise.models.columns import Columns
from trialwise.models.model import Model, per_weight_text
from trialwise.models.problem import Problem, as_problem
from trialwise.models.solvers.newton import Mode, find_mode
from trialwise.models.solvers.regression import TOLERANCE, Regression
from trialwise.models.static.fit import StaticFit


class _Solution(NamedTuple):
    columns: Columns
    regression: Regression
    mode: Mode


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

    def solve(self, problem: Problem) -> StaticFit:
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


def fit_static(X: ArrayLike, y: ArrayLike) -> Floats:
    """Return the static model's weights, one for each column of X.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.fit_static([[1, 0]] * 4 + [[1, 1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]).round(1)
    array([-1.1,  2.2])
    """
    problem = as_problem(X, y)
    solution = _regress(StaticModel(), problem)
    # A redundant column is left with little but the prior's precision, and only then is one looked for.
    if solution.regression.cholesky.diagonal().min() < 1 and problem.redundant:
        solution = _regress(StaticModel(), problem.identified)
    return solution.columns.weights_on_x(solution.regression.weights)


def _regress(model: StaticModel, problem: Problem) -> _Solution:
    columns = model.columns_of(problem)
    regression = Regression(columns.values, model.scaled_prior_sd(problem))
    mode = find_mode(regression, problem.outcomes, regression.start(problem.outcomes), TOLERANCE)
    return _Solution(columns, regression, mode)
