"""The numbers behind a psychometric figure: the data's rates with their limits, and the models' curves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialwise.arrays import Floats, Ints, as_column, as_floats, check_lengths
from trialwise.errors import InputError, no_such_column
from trialwise.metrics.intervals import mean_interval, wilson_limits
from trialwise.metrics.placements import FEWEST_UNITS
from trialwise.models.fit import sigmoid
from trialwise.plot.hidden_states import state_probabilities
from trialwise.plot.paths import session_starts
from trialwise.plot.sources import Unit, numbers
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


def by_model(
    units: Sequence[Unit], x: Any = None, models: Sequence[str] = (), animals: Ints | None = None
) -> Psychometric:
    """One unit's rates and mean predictions, or the means of those over the units' `animals`."""
    (name, values), models = _predictor(units, x), models or units[0].models
    series = [np.array([own.outcomes, *map(own.held_out, models)], float) for own in units]
    usable = [np.isfinite(part.sum(axis=0) + at) for part, at in zip(series, values, strict=True)]
    edges, places, binned = _bins(np.concatenate(values)[np.concatenate(usable)])
    bins = [np.searchsorted(edges, at) for at in values]
    means = [
        np.concatenate([_means(own, row, rows, len(places)) for row in part])
        for own, part, rows in zip(bins, series, usable, strict=True)
    ]
    if len(units) == 1:
        rate, *curves = means[0].reshape(-1, len(places))
        low, high = _limits(units[0], bins[0], usable[0].astype(float), len(places))
        return Psychometric(name, places, binned, rate, low, high, dict(zip(models, curves, strict=True)))
    table = pd.DataFrame(means).groupby(np.arange(len(units)) if animals is None else animals).mean()
    # A value that few animals met would kink the curve, by no more than the difference between animals.
    counts = table.count().to_numpy()[: len(places)]
    kept = np.flatnonzero(counts >= counts.max() / 2)
    rate, *curves = table.mean().to_numpy().reshape(-1, len(places))[:, kept]
    low, high = np.clip([mean_interval(table[k])[1:3] for k in kept], 0, 1).T
    named = dict(zip(models, curves, strict=True))
    return Psychometric(name, places[kept], binned, rate, low, high, named, len(places) - len(kept))


def by_state(own: Unit, model: str, x: Any = None) -> list[Psychometric]:
    """Each state's rates and fitted curve. A trial counts by its probability of being in that state."""
    name, (values,) = _predictor([own], x)
    table, shares = own.tables[model]["weights"], state_probabilities(own, model).T
    weights = np.nan_to_num(numbers(table["weight"])).reshape(len(shares), -1)
    columns, known = list(table["column"][: weights.shape[1]]), own.design
    known = known if INTERCEPT in known else known.assign(**{INTERCEPT: 1.0})
    if not set(columns) <= set(known):
        raise InputError("A curve for each state needs every predictor's values, which these results lack.")
    design = known[columns].to_numpy(float)
    usable = np.isfinite(own.outcomes + values + design.sum(axis=1))
    edges, places, binned = _bins(values[usable])
    bins, found = np.searchsorted(edges, values), []
    for k, (state, share) in enumerate(zip(weights, np.where(usable, shares, 0), strict=True)):
        rate, curve = (_means(bins, v, share, len(places)) for v in (own.outcomes, sigmoid(design @ state)))
        curves = {f"state {k + 1} ({share.sum() / usable.sum():.0%})": curve}
        found.append(
            Psychometric(name, places, binned, rate, *_limits(own, bins, share, len(places)), curves)
        )
    return found


def _predictor(units: Sequence[Unit], x: Any) -> tuple[str, list[Floats]]:
    """Its name, and its values in each unit."""
    if x is not None and not isinstance(x, str):
        if len(units) > 1:
            raise InputError("Across animals, x must name a column of the design. Or choose one with unit=.")
        values = as_floats(as_column(x, "x"), "x")
        check_lengths(x=values, outcomes=units[0].outcomes)
        return str(getattr(x, "name", None) or "x"), [values]
    designs, step = [own.design for own in units], sum(len(own.outcomes) for own in units) // _ENOUGH_ROWS + 1
    design = pd.concat([own[::step] for own in designs], ignore_index=True)
    if design.empty:
        raise InputError("These results hold no predictors' values. Pass x, with a value for each row.")
    if x is None:
        levels = design.nunique()
        if not (levels > 1).any():
            raise InputError("No predictor varies, so there is no curve to draw.")
        outcomes = pd.Series(np.concatenate([own.outcomes[::step] for own in units]))
        candidates = design.loc[:, levels > (3 if levels.max() > 3 else 1)]
        with np.errstate(invalid="ignore", divide="ignore"):
            x = candidates.corrwith(outcomes).abs().fillna(0).idxmax()
    elif x not in design:
        raise InputError(no_such_column(x, design.columns))
    return x, [own[x].to_numpy(float) for own in designs]


def _bins(values: Floats) -> tuple[Floats, Floats, bool]:
    """The upper edge of each bin but the last, each bin's mean, and whether any holds several values."""
    if not len(values):
        raise InputError("No row has an outcome, a prediction and a value of x.")
    levels = np.unique(values)
    if len(levels) <= _MOST_LEVELS:
        return levels[:-1], levels, False
    count = int(np.clip(len(values) // _ROWS_A_BIN, 4, 12))
    edges = np.unique(np.quantile(values, np.arange(1, count + 1) / count, method="inverted_cdf"))[:-1]
    return edges, _means(np.searchsorted(edges, values), values, np.ones(len(values)), len(edges) + 1), True


def _means(bins: Ints, values: Floats, weights: Any, count: int) -> Floats:
    sizes = np.bincount(bins, weights, count)
    totals = np.bincount(bins, np.where(weights > 0, values, 0) * weights, count)
    return totals / np.where(sizes >= 1, sizes, np.nan)


def _limits(own: Unit, bins: Ints, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """Wilson's limits on as many independent trials as would give the spread between sessions."""
    rate = _means(bins, own.outcomes, weights, count).clip(0, 1)
    size, starts = np.bincount(bins, weights, count) + rate * 0, session_starts(own.sessions)
    if (n := len(starts) + 1) < FEWEST_UNITS:
        return wilson_limits(rate, size)
    sessions = np.searchsorted(starts, np.arange(len(bins)), side="right")
    residuals = np.where(weights > 0, own.outcomes - rate[bins], 0) * weights
    totals = np.bincount(sessions * count + bins, residuals, n * count).reshape(n, count)
    variance = (totals**2).sum(axis=0) * n / (n - 1) / size**2
    effective = np.divide(rate * (1 - rate), variance, out=size.copy(), where=variance > 1e-20)
    return wilson_limits(rate, np.minimum(size, effective), n - 1)
