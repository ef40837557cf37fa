"""What many units say together, with the animal as the unit of inference."""

from dataclasses import dataclass
from typing import TypeVar

from trialwise.arrays import Floats
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.results.unit import Unit, Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """The units of one design: all of them, or those at one `level` of a `by` column."""

    design: str | None
    by: str | None
    level: str | None
    units: tuple[Unit, ...]
    animals: tuple[str, ...] | None  # None unless every unit's is known.
    members: dict[Measure, Floats]  # What each mean is of: a value for each animal, or else for each unit.
    estimates: Estimates  # The means, with states under their matched numbers.
    verdict: Verdict | None

    @property
    def verdict_split(self) -> str | None:
        return self.units[0].verdict_split

    @property
    def best_model(self) -> str | None:
        return self.verdict.best if self.verdict else None


Subject = Unit | Cohort  # What an answer, a table or a figure speaks of.


@dataclass(frozen=True)
class Contrast:
    """A measure at level `a` of a column, minus that at level `b`."""

    by: str
    a: str
    b: str
    difference: Measurement
    n_a: int  # Animals, or the rows of a score's subgroup.
    n_b: int
    n_both: int = 0
    main: bool = True
    design: str | None = None

    @property
    def estimate(self) -> Measurement:
        return self.difference

    @property
    def paired(self) -> bool:
        return self.n_both == self.n_a == self.n_b > 0


@dataclass(frozen=True)
class Trend:
    """How much a measure changes for one unit more of a column."""

    on: str
    slope: Measurement
    within_animals: bool  # Whether it is the mean of the animals' own slopes.
    main: bool = True
    design: str | None = None

    @property
    def estimate(self) -> Measurement:
        return self.slope


Test = TypeVar("Test", Contrast, Trend)


@dataclass(frozen=True, eq=False, repr=False)
class Claims:
    """Means, contrasts and trends. Each design's whole cohort comes before those of its levels."""

    cohorts: tuple[Cohort, ...] = ()
    contrasts: tuple[Contrast, ...] = ()
    trends: tuple[Trend, ...] = ()

    @property
    def wholes(self) -> list[Cohort]:
        """The cohort of all the units of each design."""
        return [cohort for cohort in self.cohorts if cohort.by is None]

    def levels(self, by: str | None = None) -> list[Cohort]:
        """Return the cohorts of every `by` column's levels, or of one column's."""
        parts = self.cohorts[1:]
        return [cohort for cohort in parts if cohort.by is not None and by in (None, cohort.by)]

    def of_design(self, design: str | None) -> "Claims":
        return Claims(
            tuple(cohort for cohort in self.cohorts if cohort.design == design),
            tuple(contrast for contrast in self.contrasts if contrast.design == design),
            tuple(trend for trend in self.trends if trend.design == design),
        )
