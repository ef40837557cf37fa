"""The one result, of which the documented classes are views."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import pandas as pd

from trialwise.errors import InputError, listing
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.models.info import BASELINE, ModelInfo
from trialwise.results.judged import Judged
from trialwise.results.population import Claims, Subject
from trialwise.results.task import Task
from trialwise.results.unit import Status, Unit
from trialwise.version import __version__

DESIGN_LABEL = "design"

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class About:
    """What was analysed, and what was asked of it."""

    outcome: str
    name: str = "table"  # The input's.
    simulated: bool = False
    version: str = __version__
    positive: str | None = None  # The label that was named as positive.
    positive_seen: str | None = None  # Or else, the one that was taken to be.
    negative: str | None = None
    models: tuple[ModelInfo, ...] = ()
    terms: tuple[str, ...] = ()
    uses_history: bool = False  # Whether a term looks back at earlier trials.
    ordered: bool = True  # Whether rows are in time order.
    has_animals: bool = True  # Whether each animal was analysed on its own, so that there is a population.
    by: tuple[str, ...] = ()
    trend: tuple[str, ...] = ()
    seed: int = 0
    notes: tuple[str, ...] = ()  # On the input as a whole.
    settings: Mapping[str, Any] = field(default_factory=dict)  # The task's options, as in `run.json`.


@dataclass(frozen=True)
class AtHand(Generic[T]):
    """Stands in for a function that would read or work something out. Unlike a lambda, it can be pickled."""

    value: T

    def __call__(self) -> T:
        return self.value


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    task: Task
    about: About
    units: tuple[Unit, ...] = ()  # Skipped and failed ones included.
    claims: Claims | None = None
    judge: Callable[[], Judged] | None = None  # On a long table it is slow, so it waits until needed.
    read_scores: Callable[[], pd.DataFrame] | None = None  # The outcome and each score, for `score`.

    @cached_property
    def judged(self) -> Judged | None:
        """What the predictions for all the rows say together, if they came from one table."""
        return None if self.judge is None else self.judge()

    @cached_property
    def analysed(self) -> list[Unit]:
        return [unit for unit in self.units if unit.status is Status.OK]

    @property
    def left_out(self) -> list[Unit]:
        return [unit for unit in self.units if unit.status is not Status.OK]

    @property
    def model_names(self) -> list[str]:
        return [model.name for model in self.about.models]

    @property
    def subject(self) -> Subject:
        """What the answer speaks of: the only unit, whose own error bars then hold, or else them all."""
        if len(self.analysed) == 1 or self.claims is None:
            return self.analysed[0]
        return self.claims.cohorts[0]

    @cached_property
    def is_divided(self) -> bool:
        """Whether an animal may have several units."""
        return not self.task.units_are_animals or any(unit.name != unit.animal for unit in self.units)

    @property
    def unit_noun(self) -> str:
        return "part" if self.task.units_are_animals and self.is_divided else self.task.unit_noun

    def model(self, name: str) -> ModelInfo:
        return next((model for model in self.about.models if model.name == name), ModelInfo(name))

    def unit_named(self, name: object) -> Unit:
        """Return an analysed unit. Its name may be None if there is only one."""
        if name is None and len(self.analysed) == 1:
            return self.analysed[0]
        if name is not None and str(name) in self._by_name:
            return self._by_name[str(name)]
        fault = "Name a session or animal" if name is None else f"No session or animal {name!r} was analysed"
        raise InputError(f"{fault}. There are {listing(self._by_name) or 'none'}.")

    def label(self, unit: Unit, column: str) -> str | None:
        """Return a unit's value in a column that it can be grouped by."""
        if column in unit.labels:
            return unit.labels[column]
        known = {
            self.task.unit_column: unit.name,
            self.task.animal_column: unit.animal,
            DESIGN_LABEL: unit.design,
        }
        return known.get(column)

    def is_main(self, measure: Measure) -> bool:
        """Tell whether the answer speaks of a measure, and p-values are first adjusted over it."""
        if not measure.quantity.main or measure.split is not None or measure.state is not None:
            return False
        if measure.model is None:
            return True
        return measure.model == (self.task.weights_model if measure.quantity == q.WEIGHT else BASELINE)

    def of_design(self, design: str | None) -> "Result":
        """Return the result as if the analysed units of one design were all that there is."""
        units = tuple(unit for unit in self.analysed if unit.design == design)
        claims = None if self.claims is None else self.claims.of_design(design)
        return replace(self, units=units, claims=claims, judge=None)

    def of_unit(self, unit: Unit) -> "Result":
        return replace(self, units=(unit,), claims=None, judge=None)

    @cached_property
    def _by_name(self) -> dict[str, Unit]:
        return {unit.name: unit for unit in self.analysed}
