"""Differences between groups of animals, and slopes across them. The unit is always the animal."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.metrics.intervals import holm, mean_interval, t_limits
from trialwise.metrics.placements import FEWEST_UNITS


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p: float
    n_a: int
    n_b: int
    n_both: int


class Slope(NamedTuple):
    value: float
    low: float
    high: float
    p: float
    n: int
    within_animals: bool


class _Variance(NamedTuple):
    value: float
    degrees: float


def contrast(a: Floats, b: Floats) -> Difference:
    """Return the mean of `a` minus that of `b`. Each has a value an animal, or NaN where it lacks that level.

    Where every animal has both levels this is the paired t test, and where none has it is Welch's.
    """
    known_a = a[~np.isnan(a)]
    known_b = b[~np.isnan(b)]
    fewest = min(len(known_a), len(known_b))
    difference = float(known_a.mean() - known_b.mean()) if fewest else math.nan
    se, degrees = _error(a, b) if fewest >= FEWEST_UNITS else (math.nan, 0.0)
    n_both = int(np.count_nonzero(~np.isnan(a + b)))
    return Difference(difference, *t_limits(difference, se, degrees), len(known_a), len(known_b), n_both)


def slope(values: Floats, x: Floats, animals: Ints) -> Slope:
    """Return the mean of each animal's own slope or, unless three have one, the slope across their means."""
    known = ~np.isnan(values + x)
    values = values[known]
    x = x[known]
    codes = np.unique(animals[known], return_inverse=True)[1]
    sizes = np.bincount(codes)
    x_means = np.bincount(codes, x) / sizes

    offsets = np.where(np.isclose(x, x_means[codes], rtol=1e-12, atol=0), 0, x - x_means[codes])
    spreads = np.bincount(codes, offsets**2)
    varies = spreads > 0
    if varies.sum() >= FEWEST_UNITS or (varies.any() and varies.all()):
        own_slopes = np.bincount(codes, offsets * values)[varies] / spreads[varies]
        return Slope(*mean_interval(own_slopes), len(own_slopes), within_animals=True)
    return _slope_across(np.bincount(codes, values) / sizes, x_means)


def adjusted(p_values: Sequence[float], main: Sequence[bool]) -> list[float]:
    """Return Holm's adjustment: a main measure's is among the main ones, and any other's among all."""
    p = np.array(p_values, np.float64)
    is_main: Bools = np.array(main, np.bool_)
    return np.where(is_main, holm(np.where(is_main, p, np.nan)), holm(p)).tolist()


def _slope_across(means: Floats, x: Floats) -> Slope:
    """Return the least-squares slope of one value for each animal."""
    n = len(means)
    estimate = se = math.nan
    if n and np.ptp(x) > 0:
        offsets = x - x.mean()
        estimate = float(offsets @ means / (offsets @ offsets))
        residuals = means - means.mean() - estimate * offsets
        if n >= FEWEST_UNITS and residuals.any():
            se = math.sqrt(residuals @ residuals / (n - 2) / (offsets @ offsets))
    return Slope(estimate, *t_limits(estimate, se, n - 2), n, within_animals=False)


def _error(a: Floats, b: Floats) -> tuple[float, float]:
    """Return a difference's standard error, which is NaN if there is no spread, and its degrees of freedom.

    Animals with both levels, with `a` alone and with `b` alone each add a variance of their own.
    """
    paired = ~np.isnan(a + b)
    if paired.sum() < 2:  # One pair says nothing of how the levels go together.
        paired[:] = False
    n_a, n_b = (int(np.count_nonzero(~np.isnan(values))) for values in (a, b))

    variances = []
    available_degrees = 0
    if paired.any():
        pairs = a[paired] / n_a - b[paired] / n_b
        variances.append(_Variance(len(pairs) * pairs.var(ddof=1), len(pairs) - 1))
        available_degrees += len(pairs) - 1
    as_if_unpaired = []
    for values, n in ((a, n_a), (b, n_b)):
        unpaired = values[~paired & ~np.isnan(values)]
        # A spread about each kind's own mean, unlike one about the level's, is independent of the difference.
        kinds = [kind for kind in (values[paired], unpaired) if len(kind)]
        spread = sum(len(kind) * kind.var() for kind in kinds) / (n - len(kinds))
        variances.append(_Variance(len(unpaired) * spread / n**2, n - len(kinds)))
        available_degrees += max(len(unpaired) - 1, 0)
        as_if_unpaired.append(_Variance(float(np.nanvar(values, ddof=1)) / n, n - 1))

    degrees = min(_satterthwaite(variances), _satterthwaite(as_if_unpaired), available_degrees)
    se = math.sqrt(sum(variance.value for variance in variances))
    rounding = 1e-14 * np.nanmax(np.abs([a, b]))
    return se if se > rounding else math.nan, degrees


def _satterthwaite(parts: Sequence[_Variance]) -> float:
    """Return the degrees of freedom of a sum of variances."""
    variances, degrees = np.array(parts).T
    if not variances.any():
        return 1.0
    return float(1 / np.sum((variances / variances.sum()) ** 2 / degrees))
