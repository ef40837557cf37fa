"""From units to claims about animals: means for each level, contrasts between levels, and trends."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from trialwise.analysis.by_name import with_measures_across
from trialwise.analysis.cohorts import Values, cohort_of
from trialwise.analysis.contrasts import adjusted, contrast, slope
from trialwise.analysis.states import matched_numbers
from trialwise.arrays import Floats
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measurement
from trialwise.frames import as_numbers
from trialwise.labels import natural_order
from trialwise.metrics.placements import FEWEST_UNITS
from trialwise.models.model import Model
from trialwise.results.population import Claims, Cohort, Contrast, Trend
from trialwise.results.result import Result
from trialwise.results.unit import Status, Unit

MOST_LEVELS = 20
BLANK_LEVEL = "(blank)"


def completed(units: Sequence[Unit], models: Sequence[Model]) -> tuple[Unit, ...]:
    """Return the units with what needs them all, such as states that are matched across animals."""
    analysed = [unit for unit in units if unit.status is Status.OK]
    if not analysed:
        return tuple(units)
    scale = mean_scale(analysed)
    for name in analysed[0].estimates.models_with(q.OCCUPANCY):
        matchings = matched_numbers([unit.estimates for unit in analysed], name, scale)
        analysed = [
            replace(unit, matched=unit.matched | {name: numbers})
            for unit, numbers in zip(analysed, matchings, strict=True)
        ]
    for model in models:
        analysed = with_measures_across(analysed, model, scale)
    by_name = {unit.name: unit for unit in analysed}
    return tuple(by_name.get(unit.name, unit) for unit in units)


def mean_scale(units: Sequence[Unit]) -> dict[str, float]:
    """Return each column's spread, over the units that have it."""
    return dict(pd.DataFrame([unit.scale for unit in units]).mean().dropna().to_dict())


def with_claims(result: Result) -> Result:
    """Return the result with its means, contrasts and trends, if it has animals. Designs are never mixed."""
    if not result.about.has_animals:
        return result
    if not result.analysed:
        return replace(result, claims=Claims())
    every_design = Values.of(result.analysed)
    cohorts: list[Cohort] = []
    contrasts: list[Contrast] = []
    trends: list[Trend] = []
    for rows in _rows_by([unit.design for unit in result.analysed]).values():
        values = every_design.take(rows)
        whole = cohort_of(result, values)
        cohorts.append(whole)
        for column in result.about.by:
            levels = _rows_by([result.label(unit, column) for unit in values.units])
            blank = levels.pop(None, None)
            groups = [cohort_of(result, values.take(rows), column, level) for level, rows in levels.items()]
            contrasts += _contrasts(result, groups)
            cohorts += groups
            if blank:
                cohorts.append(cohort_of(result, values.take(blank), column, BLANK_LEVEL))
        if whole.animals is not None:
            for column in result.about.trend:
                trends += _trends(result, values, column)
    return replace(
        result, claims=Claims(tuple(cohorts), _with_adjusted(contrasts), _with_adjusted_slopes(trends))
    )


def narrowed(
    result: Result, units: Sequence[Unit], by: Sequence[str] = (), trend: Sequence[str] = ()
) -> Result:
    """Return the result of some of its units alone, with claims about these columns."""
    about = replace(result.about, by=tuple(by), trend=tuple(trend), has_animals=True)
    return with_claims(Result(result.task, about, tuple(units)))


def numbers_in(result: Result, units: Sequence[Unit], column: str, purpose: str) -> Floats:
    """Return the units' values in a column of labels, as numbers."""
    labels = [result.label(unit, column) for unit in units]
    return as_numbers(pd.Series(labels, name=column, dtype=object), purpose)


def _rows_by(labels: Sequence[str | None]) -> dict[str | None, list[int]]:
    """Return the rows that have each label, with the labels in natural order."""
    rows: dict[str | None, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(label, []).append(row)
    return {label: rows[label] for label in sorted(rows, key=natural_order)}


def _contrasts(result: Result, levels: list[Cohort]) -> list[Contrast]:
    """Return a contrast for each pair of levels and each measure that the summary has."""
    levels = [level for level in levels if level.animals is not None]
    if len(levels) > MOST_LEVELS:  # Only those that can have an interval, or else none.
        levels = [level for level in levels if len(level.animals or ()) >= FEWEST_UNITS]
    if len(levels) > MOST_LEVELS:
        return []

    contrasts = []
    for a, b in combinations(levels, 2):
        first, second = _by_animal(a).align(_by_animal(b))
        for measure, in_a, in_b in zip(a.members, first.to_numpy().T, second.to_numpy().T, strict=True):
            if not result.task.is_summarised(measure):
                continue
            gap = contrast(in_a, in_b)
            if gap.n_a and gap.n_b:
                contrasts.append(
                    Contrast(
                        by=str(a.by),
                        a=str(a.level),
                        b=str(b.level),
                        difference=Measurement(measure, gap.value, gap.low, gap.high, gap.p),
                        n_a=gap.n_a,
                        n_b=gap.n_b,
                        n_both=gap.n_both,
                        main=result.is_main(measure),
                        design=a.design,
                    )
                )
    return contrasts


def _by_animal(cohort: Cohort) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(cohort.members.values())), index=cohort.animals)


def _trends(result: Result, values: Values, column: str) -> list[Trend]:
    x = numbers_in(result, values.units, column, "trend=")
    animals = pd.factorize(np.array([unit.animal for unit in values.units], object))[0]
    trends = []
    for measure, y in zip(values.measures, values.table.T, strict=True):
        if result.task.is_summarised(measure):
            line = slope(y, x, animals)
            change = Measurement(measure, line.value, line.low, line.high, line.p, n_animals=line.n)
            trends.append(
                Trend(column, change, line.within_animals, result.is_main(measure), values.units[0].design)
            )
    return trends


def _with_adjusted(contrasts: list[Contrast]) -> tuple[Contrast, ...]:
    p_values = adjusted([each.difference.p for each in contrasts], [each.main for each in contrasts])
    return tuple(
        replace(each, difference=each.difference._replace(p_adjusted=p))
        for each, p in zip(contrasts, p_values, strict=True)
    )


def _with_adjusted_slopes(trends: list[Trend]) -> tuple[Trend, ...]:
    p_values = adjusted([each.slope.p for each in trends], [each.main for each in trends])
    return tuple(
        replace(each, slope=each.slope._replace(p_adjusted=p))
        for each, p in zip(trends, p_values, strict=True)
    )
