"""What many sessions or animals say together, with the animal as the unit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialwise.analysis.contrasts import (
    CONTRAST_COLUMNS,
    MOST_LEVELS,
    TREND_COLUMNS,
    adjusted,
    contrasts_of,
    slope,
)
from trialwise.analysis.frames import as_list, as_numbers
from trialwise.analysis.measures import main_measures, measures_in, models_in, verdict_suffix
from trialwise.analysis.verdict import Verdict, choose
from trialwise.analysis.words.study import describe_population
from trialwise.analysis.words.text import is_missing
from trialwise.arrays import Floats, Ints, check_whole
from trialwise.errors import InputError, counted, listing, no_such_column
from trialwise.labels import cell_text, natural_order
from trialwise.metrics.intervals import mean_interval
from trialwise.metrics.placements import FEWEST_UNITS
from trialwise.options import worded

PERMUTATIONS = 1_999


class Mean(NamedTuple):
    """The mean of each animal's own mean, with its 95% t interval. Without animals' ids, that of sessions."""

    mean: float
    low: float
    high: float
    n_mice: int | None
    n_sessions: int
    p: float = math.nan


class Identity(NamedTuple):
    """The share of variance in the strategy index that lies between mice, and what shuffled ids give."""

    explained: float
    chance: float
    p: float


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """The units of one design: all of them, or those with one `level` of a `by` column."""

    design: str | None  # None for a table's animals.
    by: str | None
    level: str | None
    units: pd.DataFrame
    animals: pd.DataFrame | None  # Each one's mean of every measure, if their ids are known.
    estimates: dict[str, Mean]
    identity: Identity | None
    note: str

    @property
    def group(self) -> str | None:
        return None if self.by is None else f"{self.by} = {self.level}"

    @property
    def n_sessions(self) -> int:
        return len(self.units)

    @property
    def n_mice(self) -> int | None:
        return None if self.animals is None else len(self.animals)

    @property
    def title(self) -> str:
        if self.design is None:
            return f"{self.group or 'All'}: {counted(self.n_mice or 0, 'animal')}"
        mice = (
            "" if self.n_mice is None else f" from {self.n_mice:,} {'mouse' if self.n_mice == 1 else 'mice'}"
        )
        return f"{self.group or 'All'}: {counted(self.n_sessions, 'session')}{mice} ({self.design} design)"

    @property
    def verdict(self) -> Verdict | None:
        """Which model to name, by paired intervals over animals."""
        names = {
            model: f"{model}_bits{verdict_suffix(self.estimates)}" for model in models_in(self.estimates)
        }
        bits = {model: self.estimates[name].mean for model, name in names.items() if name in self.estimates}

        def lead(a: str, b: str) -> tuple[float, float, float]:
            if self.animals is None:
                return bits[a] - bits[b], math.nan, math.nan
            return mean_interval(self.animals[names[a]] - self.animals[names[b]])[:3]

        return choose(bits, lead)

    def __repr__(self) -> str:
        return describe_population([self], None, None)


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """Claims across animals.

    Attributes
    ----------
    cohorts : tuple of Cohort
        One for each design, then for each value of each `by` column within it.
    contrasts, trends : DataFrame
        As in `contrasts.csv` and `trends.csv`.
    """

    cohorts: tuple[Cohort, ...]
    contrasts: pd.DataFrame
    trends: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """A row for each cohort and measure, as in `population.csv`."""
        rows = []
        for cohort in self.cohorts:
            measures = {name: mean._asdict() | {"p": math.nan} for name, mean in cohort.estimates.items()}
            if cohort.identity is not None:
                explained, chance, p = cohort.identity
                counts = {key: measures["strategy_index"][key] for key in ("n_mice", "n_sessions")}
                measures["mouse_variance_share"] = {"mean": explained, **counts, "chance": chance, "p": p}
            label = {"design": cohort.design, "group": cohort.group or "all"}
            rows += [label | {"measure": name} | values for name, values in measures.items()]
        return pd.DataFrame(rows, columns=["design", "group", "measure", *Mean._fields[:-1], "chance", "p"])

    def __repr__(self) -> str:
        return describe_population(self.cohorts, self.contrasts, self.trends) or "Nothing was analysed."


def population(
    summary: pd.DataFrame,
    by: str | Iterable[str] | None = None,
    seed: int = 0,
    *,
    trend: str | Iterable[str] | None = None,
) -> Population:
    """Means, contrasts and trends over animals, for every measure in a summary. Designs are never mixed.

    Parameters
    ----------
    summary : DataFrame
        As in `summary.csv`. The column `mouse`, or else `group`, names the animal.
    by : str or several, optional
        Columns, such as the session type or genotype, whose values to summarise and contrast.
    seed : int
        For the permutation test.
    trend : str or several, optional
        Columns of numbers, such as days of training, on which to give each measure's slope.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> sessions = tw.simulate_study(n_mice=3, n_sessions=2, n_images=1000)
    >>> summary = pd.concat(tw.analyze(session).to_frame() for session in sessions)
    >>> tw.population(summary).cohorts[0].title
    'All: 6 sessions from 3 mice (paper design)'
    """
    if not isinstance(summary, pd.DataFrame):
        raise InputError(
            f"summary must be a DataFrame such as results.summary, not a {type(summary).__name__}."
        )
    check_whole(0, seed=seed)
    columns, trends = as_list(by), as_list(trend)
    animal = "group" if "group" in summary and "design" not in summary else "mouse"
    if absent := [name for name in (animal, "status", *columns, *trends) if name not in summary]:
        raise InputError(no_such_column(absent[0], summary.columns))
    analysed = summary[summary["status"] == "ok"].reset_index(drop=True)
    measures = measures_in(analysed, [*columns, *trends])
    cohorts, contrasts, slopes = list[Cohort](), list[dict[str, Any]](), list[dict[str, Any]]()
    designs = analysed.groupby("design") if "design" in analysed else [(None, analysed)] * bool(len(analysed))
    for design, units in designs:
        cohorts.append(whole := _cohort(units, animal, measures, design, None, None, seed))
        for column in columns:
            labels = (
                units[column]
                .astype(object)
                .map(lambda label: None if is_missing(label) else cell_text(label))
            )
            levels = [
                _cohort(units[labels == level], animal, measures, design, column, level, seed)
                for level in sorted(labels.dropna().unique(), key=natural_order)
            ]
            means = {str(c.level): c.animals for c in levels if c.animals is not None}
            if len(means) > MOST_LEVELS:  # Only those that can have an interval, or else none.
                means = {level: table for level, table in means.items() if len(table) >= FEWEST_UNITS}
            found = contrasts_of(column, means) if len(means) <= MOST_LEVELS else []
            contrasts += [row | {"design": design} for row in found]
            cohorts += levels
            if labels.isna().any():
                cohorts.append(
                    _cohort(units[labels.isna()], animal, measures, design, column, "(blank)", seed)
                )
        for column in trends if whole.animals is not None else ():
            x, animals = as_numbers(units[column], "trend="), pd.factorize(units[animal])[0]
            found = [{"measure": name} | slope(units[name].to_numpy(float), x, animals) for name in measures]
            slopes += [{"trend": column} | row | {"design": design} for row in found]
    is_main = set(main_measures(measures)).__contains__
    return Population(
        tuple(cohorts),
        adjusted(contrasts, CONTRAST_COLUMNS, is_main),
        adjusted(slopes, TREND_COLUMNS, is_main),
    )


def _cohort(
    units: pd.DataFrame,
    animal: str,
    measures: list[str],
    design: Any,
    by: str | None,
    level: str | None,
    seed: int,
) -> Cohort:
    values, ids = pd.DataFrame(units[measures].to_numpy(float), columns=measures), units[animal]
    values = values.where(np.isfinite(values))
    counts = values.count()
    if ids.isna().any():
        unknown = units.get("session", units.index.to_series())[ids.isna()]
        which = "" if len(unknown) == len(units) else f" for {listing(unknown, most=3)}"
        note = (
            f"Mouse ids are unknown{which}, so these are means over sessions, without intervals, "
            "contrasts or a "
            "test of mouse identity. Give the ids with " + worded("metadata=.")
        )
        estimates = {
            m: Mean(mean, math.nan, math.nan, None, int(counts[m])) for m, mean in values.mean().items()
        }
        return Cohort(design, by, level, units, None, estimates, None, note)

    animals, estimates, identity = values.groupby(ids.to_numpy()).mean(), {}, None
    for name, column, count in zip(measures, animals.to_numpy().T, counts, strict=True):
        mean, low, high, p = mean_interval(column)
        estimates[name] = Mean(mean, low, high, int(np.count_nonzero(~np.isnan(column))), count, p)
    notes = (
        [f"Intervals need three {'mice' if design else 'animals'}."] if len(animals) < FEWEST_UNITS else []
    )
    if "strategy_index" in values:
        index = values["strategy_index"].to_numpy()
        identity = mouse_identity(index[~np.isnan(index)], pd.factorize(ids[~np.isnan(index)])[0], seed)
        if identity is None:
            notes.append("A test of mouse identity needs two mice, and a mouse with several sessions.")
    return Cohort(design, by, level, units, animals, estimates, identity, " ".join(notes))


def mouse_identity(values: Floats, mice: Ints, seed: int) -> Identity | None:
    """The between-mouse share of the sum of squares. None unless mice differ and some repeat."""
    sizes = np.bincount(mice)
    if not 1 < len(sizes) < len(values) or np.ptp(values) == 0:
        return None
    centred = values - values.mean()

    def share(ordering: Floats) -> float:
        return float(np.sum(np.bincount(mice, ordering) ** 2 / sizes) / np.sum(centred**2))

    generator, explained = np.random.default_rng(seed), share(centred)
    as_large = sum(share(generator.permutation(centred)) >= explained - 1e-12 for _ in range(PERMUTATIONS))
    # The mean share over all shuffles is known exactly.
    return Identity(explained, (len(sizes) - 1) / (len(values) - 1), (1 + as_large) / (1 + PERMUTATIONS))
