"""What every model shares: the prior, and the public way to fit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, as_array, as_floats
from trialwise.errors import InputError
from trialwise.estimates.parameter_tables import Tables
from trialwise.models.columns import Columns
from trialwise.models.fit import Fit
from trialwise.models.info import ModelInfo
from trialwise.models.problem import MAX_COLUMNS, Problem, as_problem

DEFAULT_PRIOR_SD = 16.0


class ModelOptions(NamedTuple):
    """The options of a whole analysis that reach its models. None leaves a model its own default."""

    prior_sd: ArrayLike | None = None
    sigma: ArrayLike | None = None
    session_sigma: ArrayLike | None = None
    starts: int | None = None
    states: Sequence[int] = ()
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """A model is a name and a `solve`. Everything else here has a default."""

    name: ClassVar[str]
    phrase: ClassVar[str] = ""  # How a sentence names it.
    reference: ClassVar[str] = ""
    plainness: ClassVar[int] = 0  # A verdict falls back on the plainest model that is not clearly behind.
    family: ClassVar[str] = ""  # Within one, it falls back on the smallest `size`.
    max_columns: ClassVar[int] = MAX_COLUMNS
    needs_order: ClassVar[bool] = False  # Whether it takes rows to be in time order.
    bridges_gaps: ClassVar[bool] = False  # Whether it reaches a held-out stretch from the rows at its edges.
    prior_sd: ArrayLike | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sessions: ArrayLike | None = None) -> Fit:
        """Find the posterior of the weights. Under the default prior, a redundant column is left out.

        Parameters
        ----------
        X : array, (T, K)
            Used as given: no intercept is added. It may be blank on masked rows.
        y : array, (T,)
            The outcomes, NaN where no choice was observed.
        sessions : array, (T,), optional
            A label for each row. A new session starts wherever it changes. The static and lapse
            models ignore it.
        """
        return self.solve(self.identified(as_problem(X, y, sessions)))

    @abstractmethod
    def solve(self, problem: Problem) -> Fit:
        """Fit a problem that is already checked."""

    def check(self, names: Sequence[str], has_sessions: bool) -> None:
        """Refuse settings that cannot suit such a problem, before any work is done."""
        if len(names) > self.max_columns:
            limit = f"at most {self.max_columns:,} columns, not {len(names):,}"
            raise InputError(f"The {self.family or self.name} model takes {limit}.")
        self._prior_sd(len(names))

    @classmethod
    def from_options(cls, options: ModelOptions, size: int | None = None) -> list[Self]:
        """Return the models that this one's name stands for, under the options of a whole analysis."""
        given = {name: value for name, value in options._asdict().items() if value is not None}
        return [cls(**{field.name: given[field.name] for field in fields(cls) if field.name in given})]

    @property
    def size(self) -> int:
        return 0

    def info(self) -> ModelInfo:
        return ModelInfo(
            self.name, self.phrase, self.reference, self.methods(), self.plainness, self.family, self.size
        )

    def methods(self) -> str:
        """Return a sentence for a paper."""
        return f"A model named {self.name} was fitted too."

    def across_units(self, tables: list[Tables], scale: Mapping[str, float]) -> list[dict[str, float]]:
        """Return each unit's further measures by name, where those need every unit's `Fit.tables`."""
        return [{} for _ in tables]

    def for_folds(self) -> Self:
        """Return the same model, with any cheaper search that suffices inside a fold."""
        return self

    def identified(self, problem: Problem) -> Problem:
        """Return the problem without redundant columns, unless the user's prior may share a weight out."""
        return problem.identified if self.prior_sd is None else problem

    def columns_of(self, problem: Problem) -> Columns:
        """Return the coordinates in which the prior is independent. A user's prior is on X as it stands."""
        return problem.columns.centring(self.prior_sd is None or problem.centred)

    def scaled_prior_sd(self, problem: Problem) -> Floats:
        """Return the prior SD of the weights on the scaled columns."""
        scale = problem.columns.scale
        if self.prior_sd is None:
            return np.full(len(scale), DEFAULT_PRIOR_SD)
        return self._prior_sd(len(scale)) * scale

    def _prior_sd(self, width: int) -> Floats:
        prior_sd = per_weight(self.prior_sd, width, "prior_sd")
        if self.prior_sd is not None and not (prior_sd > 1e-30).all():
            raise InputError(f"prior_sd must be above 0 (1e-30 at least), but it is {self.prior_sd!r}.")
        return prior_sd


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


def per_weight_text(setting: ArrayLike, blank: str) -> str:
    """Write a setting for the methods, with `blank` for a weight that has no value."""
    values = np.ravel(np.array(setting, dtype=np.float64))
    listed = ", ".join(blank if np.isnan(value) else f"{value:g}" for value in values)
    return listed if len(values) == 1 else f"{listed} (the intercept's first)"
