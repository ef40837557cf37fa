"""Means over animals. They are taken here, and nowhere else."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialwise.analysis.verdict import choose
from trialwise.arrays import Floats, Ints
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Limits, Measure, Measurement
from trialwise.estimates.quantity import Scale
from trialwise.metrics.basis import Basis, Source
from trialwise.metrics.intervals import mean_interval
from trialwise.results.population import Cohort
from trialwise.results.result import Result
from trialwise.results.unit import Unit, Verdict

PERMUTATIONS = 1_999
_LARGEST_LOG = 700


class Values(NamedTuple):
    """Some units, with a column for each measure that can be averaged."""

    units: Sequence[Unit]
    measures: list[Measure]
    table: Floats

    @classmethod
    def of(cls, units: Sequence[Unit]) -> "Values":
        rows = [_averageable(unit) for unit in units]
        measures = _in_order(list(dict.fromkeys(measure for row in rows for measure in row)))
        table = np.array([[row.get(measure, math.nan) for measure in measures] for row in rows], np.float64)
        return cls(units, measures, np.where(np.isfinite(table), table, np.nan))

    def take(self, rows: Sequence[int]) -> "Values":
        return Values([self.units[row] for row in rows], self.measures, self.table[rows])


def _averageable(unit: Unit) -> dict[Measure, float]:
    """Return a unit's values for the means. A weight that it lacks is listed, so that the lack shows."""
    values = {}
    for each in unit.estimates:
        if each.measure.quantity.scale is not None and (each.is_known or each.measure.model is not None):
            values[unit.as_matched(each.measure)] = each.value if each.in_means else math.nan
    return values


def cohort_of(result: Result, values: Values, by: str | None = None, level: str | None = None) -> Cohort:
    """Return the means of some units of one design: over each animal's units first, and then over animals.

    Unless every unit's animal is known, they are means over units, and have no intervals.
    """
    units = tuple(values.units)
    ids = [unit.animal for unit in units]
    animals = None
    table = values.table
    if None not in ids:
        by_animal = pd.DataFrame(table).groupby(np.array(ids, object)).mean()
        animals = tuple(by_animal.index)
        table = by_animal.to_numpy()
    members = dict(zip(values.measures, table.T, strict=True))

    n_units = np.count_nonzero(~np.isnan(values.table), axis=0).tolist()
    means = [
        _mean(measure, members[measure], count, with_interval=animals is not None)
        for measure, count in zip(values.measures, n_units, strict=True)
    ]
    if units[0].estimates.select(q.ODDS_RATIO):
        means += [odds_ratio_of(mean) for mean in means if mean.measure.quantity == q.WEIGHT]
    wins = Counter(unit.best_model for unit in units)
    means += [Measurement(Measure(q.N_NAMED_BEST, model), wins[model]) for model in result.model_names]
    if animals is not None:
        means += _consistency(result, values)

    estimates = Estimates(means)
    verdict = _verdict(result, estimates, None if animals is None else members, units[0].verdict_split)
    return Cohort(units[0].design, by, level, units, animals, members, estimates, verdict)


def odds_ratio_of(weight: Measurement) -> Measurement:
    """Return a weight and its limits as an odds ratio."""
    value, low, high = (math.inf if log >= _LARGEST_LOG else math.exp(log) for log in weight.limits)
    measure = weight.measure._replace(quantity=q.ODDS_RATIO)
    return Measurement(measure, value, low, high, basis=weight.basis)


def _mean(measure: Measure, values: Floats, n_units: int, with_interval: bool) -> Measurement:
    scale = measure.quantity.scale or Scale.LINEAR
    values = scale.forward(values)
    mean, low, high, p = mean_interval(values)
    if not with_interval:
        return Measurement(measure, scale.back(mean), n_units=n_units)
    n_animals = int(np.count_nonzero(~np.isnan(values)))
    # A test of an AUC or a rate against 0 would say nothing, and might be read as one against chance.
    can_be_either_side_of_0 = scale is Scale.LINEAR and measure.quantity.bounds[0] < 0
    return Measurement(
        measure,
        value=scale.back(mean),
        low=scale.back(low),
        high=scale.back(high),
        p=p if can_be_either_side_of_0 else math.nan,
        basis=Basis(Source.GROUPS, n_animals),
        n_animals=n_animals,
        n_units=n_units,
    )


def _verdict(
    result: Result, means: Estimates, by_animal: dict[Measure, Floats] | None, split: str | None
) -> Verdict | None:
    """Name a model by paired intervals over animals."""
    bits = {model: means.get(q.BITS, model, split=split).value for model in result.model_names}

    def lead(a: str, b: str) -> Limits:
        if by_animal is None:
            return bits[a] - bits[b], math.nan, math.nan
        gap = mean_interval(by_animal[Measure(q.BITS, a, split)] - by_animal[Measure(q.BITS, b, split)])
        return gap.mean, gap.low, gap.high

    return choose(result.about.models, bits, lead)


def _consistency(result: Result, values: Values) -> list[Measurement]:
    """Return the share of a measure's variance that lies between animals, and what shuffled ids give.

    There is none unless the task names such a measure, animals differ, and some have several units.
    """
    quantity = result.task.consistent_within_animals
    if quantity is None or Measure(quantity) not in values.measures:
        return []
    column = values.table[:, values.measures.index(Measure(quantity))]
    known = ~np.isnan(column)
    column = column[known]
    animals: Ints = pd.factorize(np.array([unit.animal for unit in values.units], object)[known])[0]
    sizes = np.bincount(animals)
    if not 1 < len(sizes) < len(column) or np.ptp(column) == 0:
        return []

    centred = column - column.mean()
    total = np.sum(centred**2)

    def share(ordering: Floats) -> float:
        return float(np.sum(np.bincount(animals, ordering) ** 2 / sizes) / total)

    explained = share(centred)
    rng = np.random.default_rng(result.about.seed)
    as_large = sum(share(rng.permutation(centred)) >= explained - 1e-12 for _ in range(PERMUTATIONS))
    p = (1 + as_large) / (1 + PERMUTATIONS)
    by_chance = (len(sizes) - 1) / (len(column) - 1)  # The mean over all shuffles is known exactly.
    return [
        Measurement(Measure(q.VARIANCE_SHARE), explained, p=p, n_animals=len(sizes), n_units=len(column)),
        Measurement(Measure(q.VARIANCE_SHARE_BY_CHANCE), by_chance),
    ]


def _in_order(measures: list[Measure]) -> list[Measure]:
    """Put a task's own measures first, and those of states last, by their matched numbers."""
    models = list(dict.fromkeys(measure.model for measure in measures))

    def place(measure: Measure) -> tuple[int, int, int]:
        if measure.model is None:
            return -2, 0, 0
        if measure.state is None:
            return -1, 0, 0
        return models.index(measure.model), measure.state, measure.to_state or 0

    return sorted(measures, key=place)
