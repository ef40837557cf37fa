"""What is kept of one unit: a licking session, an animal, or a whole table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from trialwise.estimates.measures import Estimates, Measure
from trialwise.estimates.names import column_name
from trialwise.estimates.parameter_tables import Tables
from trialwise.models.predictor import SavedPredictor


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"  # There was nothing to analyse, which is no failure.
    FAILED = "failed"


@dataclass(frozen=True)
class Verdict:
    """Which model to name. `best` is None where there is no interval to judge by."""

    best: str | None
    leader: str  # The model with most bits.
    tied: tuple[str, ...] = ()  # The others that are not clearly behind.
    harmful: tuple[str, ...] = ()  # Those that are clearly behind the baseline.


@dataclass(frozen=True)
class SplitUsed:
    name: str  # Such as "blocks" or "sessions".
    description: str
    fold_rates: tuple[float, ...]  # The share of positives among each fold's training rows.


@dataclass(frozen=True)
class Convergence:
    """Whether a model's fit converged: to all the rows, and in every fold."""

    whole: bool
    folds: bool


@dataclass(frozen=True)
class NextTrials:
    """What it takes to predict the trials that follow a unit's."""

    fills: dict[str, float | str]  # What stands for a blank in each column.
    unseen: list[str]  # The columns of the design that were always 0.
    last_session: str | None
    predictors: dict[str, SavedPredictor]


class TrialColumns(dict[Measure, str]):
    """Which column of a table of trials holds each measure."""

    @classmethod
    def named(cls, measures: Iterable[Measure], headline: str) -> "TrialColumns":
        """Return these measures' usual names. In a table of trials, the headline split is named too."""
        columns = cls()
        for measure in measures:
            on_headline = measure.quantity.held_out and measure.split is None
            columns[measure] = column_name(measure._replace(split=headline) if on_headline else measure)
        return columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Unit:
    """One unit's analysis, or the reason why it has none."""

    name: str
    animal: str | None = None
    design: str | None = None  # Units of different designs are never averaged together.
    labels: dict[str, str | None] = field(default_factory=dict)
    status: Status = Status.OK
    message: str | None = None

    estimates: Estimates = field(default_factory=Estimates)  # States have the unit's own numbers.
    matched: dict[str, tuple[int, ...]] = field(default_factory=dict)  # Their numbers in the whole study.
    own_tables: dict[str, Tables] = field(default_factory=dict)  # Those that a user's model laid out itself.
    splits: tuple[SplitUsed, ...] = ()  # The headline first.
    split_reason: str = ""  # Why that is not the usual one.
    verdict_split: str | None = None  # As in `Measure.split`.
    verdict: Verdict | None = None
    convergence: dict[str, Convergence] = field(default_factory=dict)
    converged: bool = True  # The ablation included.
    notes: tuple[str, ...] = ()
    scale: dict[str, float] = field(default_factory=dict)  # The spread of each column of the design.
    next_trials: NextTrials | None = None

    trial_columns: TrialColumns = field(default_factory=TrialColumns)
    read_trials: Callable[[], pd.DataFrame] = pd.DataFrame  # A study's trials together can fill the memory.

    @property
    def units(self) -> tuple["Unit", ...]:
        """The unit itself, so that it can be spoken of as a cohort is."""
        return (self,)

    @property
    def best_model(self) -> str | None:
        return self.verdict.best if self.verdict else None

    def split_name(self, split: str | None) -> str:
        """Return the name of the split that a measure's field stands for."""
        return self.splits[0].name if split is None else split

    def split_key(self, name: str) -> str | None:
        """Return a split as a measure's field has it."""
        return None if name == self.splits[0].name else name

    def as_matched(self, measure: Measure) -> Measure:
        """Return a measure with its states numbered as in the whole study."""
        if measure.state is None or measure.model not in self.matched:
            return measure
        numbers = self.matched[measure.model]
        to_state = None if measure.to_state is None else numbers[measure.to_state - 1]
        return measure._replace(state=numbers[measure.state - 1], to_state=to_state)

    def __repr__(self) -> str:
        return f"Unit({self.name!r}, {self.status})"


class Failure(NamedTuple):
    """Why a unit was not analysed."""

    status: Status
    message: str
