"""What the static and dynamic models share: the prior, and the public way to fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, as_array, as_floats
from trialwise.errors import InputError
from trialwise.models.columns import separating_columns
from trialwise.models.fit import Fit
from trialwise.models.problem import Problem, as_problem

DEFAULT_PRIOR_SD = 16.0


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    name: ClassVar[str]
    prior_sd: ArrayLike | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sessions: ArrayLike | None = None) -> Fit:
        """Find the posterior of the weights.

        Parameters
        ----------
        X : array, (T, K)
            Used as given: no intercept is added. It may be blank on masked rows.
        y : array, (T,)
            The outcomes, NaN where no choice was observed.
        sessions : array, (T,), optional
            A label for each row. A new session starts wherever it changes. The static model ignores it.
        """
        return self.fit_with_notes(as_problem(X, y, sessions))

    def fit_with_notes(self, problem: Problem) -> Fit:
        fit = self.solve(problem)
        return replace(fit, notes=_notes(problem, fit))

    @abstractmethod
    def solve(self, problem: Problem) -> Fit:
        """Fit a problem that is already checked."""

    @abstractmethod
    def combination_sd(self, problem: Problem, fit: Fit, coefficients: Floats) -> Floats:
        """The SD of `coefficients · weights`, such as an intercept moved to another origin."""

    def scaled_prior_sd(self, problem: Problem) -> Floats:
        """The prior SD of the weights on the scaled columns."""
        scale = problem.columns.scale
        if self.prior_sd is None:
            return np.full(len(scale), DEFAULT_PRIOR_SD)
        prior_sd = per_weight(self.prior_sd, len(scale), "prior_sd")
        if not (prior_sd > 1e-30).all():
            raise InputError(f"prior_sd must be above 0 (1e-30 at least), but it is {self.prior_sd!r}.")
        return prior_sd * scale


def per_weight(setting: ArrayLike | None, width: int, name: str) -> Floats:
    """Spread a setting over the weights. None becomes NaN."""
    values = as_floats(as_array(np.nan if setting is None else setting, name), name)
    if values.shape not in ((1,), (width,)):
        raise InputError(
            f"{name} must be one number or one for each of the {width} weights, not {setting!r}."
        )
    if ((values < 0) | (values > 1e30)).any():
        raise InputError(f"{name} must be at most 1e30 and not negative, but it is {setting!r}.")
    return np.broadcast_to(values, width)


def _notes(problem: Problem, fit: Fit) -> tuple[str, ...]:
    y = problem.outcomes
    notes = [] if fit.converged else [f"The {fit.model} fit did not converge."]
    if y.min() == y.max():
        notes.append("Only one outcome occurs, so the prior sets the size of the weights.")
    else:
        notes += [
            f"{problem.names[k]!r} separates the outcomes, so the prior sets the size of its weight."
            for k in np.flatnonzero(separating_columns(problem.columns, y))
        ]
    notes += [
        f"The drift of {problem.names[k]!r} reached its upper bound."
        for k in np.flatnonzero(fit.sigma_at_bound)
    ]
    return tuple(notes)
