"""The numbers behind a psychometric figure: the data's rates with their limits, and the models' curves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_column, as_floats, check_lengths
from trialwise.errors import InputError, no_such_column
from trialwise.estimates import quantities as q
from trialwise.metrics.intervals import mean_interval, wilson_limits
from trialwise.metrics.placements import FEWEST_UNITS
from trialwise.models.predictor import sigmoid
from trialwise.plot.paths import session_starts
from trialwise.plot.sources import OneUnit
from trialwise.results.trials import UnitTrials
from trialwise.terms.encoding import INTERCEPT

_MOST_LEVELS = 15
_ROWS_A_BIN = 25
_ENOUGH_ROWS = 50_000  # To choose a predictor by.


class Psychometric(NamedTuple):
    """At each value `x` of a predictor, the share of positive outcomes and each named curve."""

    predictor: str
    x: Floats
    binned: bool
    rate: Floats
    low: Floats
    high: Floats
    curves: dict[str, Floats]
    left_out: int = 0  # How many values too few animals had.


class _Bins(NamedTuple):
    """Ranges of a predictor, or its single values where it has few."""

    edges: Floats  # The upper edge of each bin but the last.
    places: Floats  # Each one's mean.
    are_ranges: bool

    @classmethod
    def of(cls, values: Floats) -> "_Bins":
        if not len(values):
            raise InputError("No row has an outcome, a prediction and a value of x.")
        levels = np.unique(values)
        if len(levels) <= _MOST_LEVELS:
            return cls(levels[:-1], levels, are_ranges=False)
        count = int(np.clip(len(values) // _ROWS_A_BIN, 4, 12))
        edges = np.unique(np.quantile(values, np.arange(1, count + 1) / count, method="inverted_cdf"))[:-1]
        places = _means(np.searchsorted(edges, values), values, np.ones(len(values)), len(edges) + 1)
        return cls(edges, places, are_ranges=True)

    def holding(self, values: Floats) -> Ints:
        return np.searchsorted(self.edges, values)


def by_model(
    units: Sequence[OneUnit],
    x: str | ArrayLike | None = None,
    models: Sequence[str] = (),
    animals: Sequence[int] | None = None,
) -> Psychometric:
    """Return one unit's rates and mean predictions, or the means of those over the units' `animals`."""
    trials = [unit.trials for unit in units]
    name, x_of_each = _predictor(trials, x)
    models = models or units[0].models
    # For each unit: a row of outcomes, and then a row of predictions for each model.
    series = [np.array([each.outcomes, *map(each.held_out, models)], float) for each in trials]
    usable = [np.isfinite(rows.sum(axis=0) + values) for rows, values in zip(series, x_of_each, strict=True)]
    bins = _Bins.of(np.concatenate(x_of_each)[np.concatenate(usable)])
    n_bins = len(bins.places)
    codes = [bins.holding(values) for values in x_of_each]
    means = [
        np.concatenate([_means(in_bin, row, kept, n_bins) for row in rows])
        for in_bin, rows, kept in zip(codes, series, usable, strict=True)
    ]
    if len(units) == 1:
        rate, *curves = means[0].reshape(-1, n_bins)
        low, high = _limits(trials[0], codes[0], usable[0].astype(float), n_bins)
        return Psychometric(
            name, bins.places, bins.are_ranges, rate, low, high, dict(zip(models, curves, strict=True))
        )

    by_animal = (
        pd.DataFrame(means).groupby(np.arange(len(units)) if animals is None else np.array(animals)).mean()
    )
    # A value that few animals met would kink the curve, by no more than the difference between animals.
    n_animals = by_animal.count().to_numpy()[:n_bins]
    kept = np.flatnonzero(n_animals >= n_animals.max() / 2)
    rate, *curves = by_animal.mean().to_numpy().reshape(-1, n_bins)[:, kept]
    intervals = [mean_interval(by_animal[place]) for place in kept]
    low, high = np.clip([(each.low, each.high) for each in intervals], 0, 1).T
    named = dict(zip(models, curves, strict=True))
    return Psychometric(name, bins.places[kept], bins.are_ranges, rate, low, high, named, n_bins - len(kept))


def by_state(source: OneUnit, model: str, x: str | ArrayLike | None = None) -> list[Psychometric]:
    """Return each state's rates and fitted curve. A trial counts by its probability of that state."""
    trials = source.trials
    name, (values,) = _predictor([trials], x)
    terms = list(source.estimates.by_term(q.WEIGHT, model, state=1))
    known = trials.design if INTERCEPT in trials.design else trials.design.assign(**{INTERCEPT: 1.0})
    if not set(terms) <= set(known):
        raise InputError("A curve for each state needs every predictor's values, which these results lack.")
    design = known[terms].to_numpy(float)
    usable = np.isfinite(trials.outcomes + values + design.sum(axis=1))
    bins = _Bins.of(values[usable])
    n_bins = len(bins.places)
    codes = bins.holding(values)

    by_number = []
    for state, probabilities in enumerate(trials.state_probabilities(model).T, 1):
        share = np.where(usable, probabilities, 0)
        weights = [weight.value for weight in source.estimates.by_term(q.WEIGHT, model, state).values()]
        rate = _means(codes, trials.outcomes, share, n_bins)
        curve = _means(codes, sigmoid(design @ np.nan_to_num(weights)), share, n_bins)
        low, high = _limits(trials, codes, share, n_bins)
        label = f"state {state} ({share.sum() / usable.sum():.0%})"
        by_number.append(Psychometric(name, bins.places, bins.are_ranges, rate, low, high, {label: curve}))
    return by_number


def _predictor(units: Sequence[UnitTrials], x: str | ArrayLike | None) -> tuple[str, list[Floats]]:
    """Return the name of what goes on the x axis, and its values in each unit."""
    if x is not None and not isinstance(x, str):
        if len(units) > 1:
            raise InputError("Across animals, x must name a column of the design. Or choose one with unit=.")
        values = as_floats(as_column(x, "x"), "x")
        check_lengths(x=values, outcomes=units[0].outcomes)
        return str(getattr(x, "name", None) or "x"), [values]

    columns = units[0].design.columns
    if columns.empty:
        raise InputError("These results hold no predictors' values. Pass x, with a value for each row.")
    name = _most_telling(units) if x is None else x
    if name not in columns:
        raise InputError(no_such_column(name, columns))
    return name, [unit.design[name].to_numpy(float) for unit in units]


def _most_telling(units: Sequence[UnitTrials]) -> str:
    """Return the column that goes most with the outcome, preferring those of over three values."""
    step = sum(len(unit.frame) for unit in units) // _ENOUGH_ROWS + 1
    design = pd.concat([unit.design[::step] for unit in units], ignore_index=True)
    outcomes = pd.Series(np.concatenate([unit.outcomes[::step] for unit in units]))
    n_values = design.nunique()
    if n_values.max() <= 1:
        raise InputError("No predictor varies, so there is no curve to draw.")
    candidates = design.loc[:, n_values > (3 if n_values.max() > 3 else 1)]
    with np.errstate(invalid="ignore", divide="ignore"):
        return str(candidates.corrwith(outcomes).abs().fillna(0).idxmax())


def _means(codes: Ints, values: Floats, weights: Floats | Bools, n_bins: int) -> Floats:
    """Return the weighted mean in each bin, which is NaN where it holds less than one trial."""
    sizes = np.bincount(codes, weights, n_bins)
    totals = np.bincount(codes, np.where(weights > 0, values, 0) * weights, n_bins)
    return totals / np.where(sizes >= 1, sizes, np.nan)


def _limits(trials: UnitTrials, codes: Ints, weights: Floats, n_bins: int) -> tuple[Floats, Floats]:
    """Return Wilson's limits on as many independent trials as would give the spread between sessions."""
    rate = _means(codes, trials.outcomes, weights, n_bins).clip(0, 1)
    size = np.where(np.isnan(rate), np.nan, np.bincount(codes, weights, n_bins))
    starts = session_starts(trials.sessions)
    n_sessions = len(starts) + 1
    if n_sessions < FEWEST_UNITS:
        return wilson_limits(rate, size)

    sessions = np.searchsorted(starts, np.arange(len(codes)), side="right")
    residuals = np.where(weights > 0, trials.outcomes - rate[codes], 0) * weights
    totals = np.bincount(sessions * n_bins + codes, residuals, n_sessions * n_bins).reshape(
        n_sessions, n_bins
    )
    variance = (totals**2).sum(axis=0) * n_sessions / (n_sessions - 1) / size**2
    effective_size = np.divide(rate * (1 - rate), variance, out=size.copy(), where=variance > 1e-20)
    return wilson_limits(rate, np.minimum(size, effective_size), n_sessions - 1)
