"""Differences between groups of animals, and slopes across them. The unit is always the animal."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trialwise.arrays import Floats
from trialwise.metrics.intervals import holm, mean_interval, t_limits
from trialwise.metrics.placements import FEWEST_UNITS

CONTRAST_COLUMNS = (
    *("by", "a", "b", "measure", "difference", "low", "high"),
    *("p", "p_adjusted", "n_a", "n_b", "paired"),
)
TREND_COLUMNS = ("trend", "measure", "slope", "low", "high", "p", "p_adjusted", "n", "within_animals")
MOST_LEVELS = 20


def contrast(a: Floats, b: Floats) -> dict[str, object]:
    """The mean of `a` minus that of `b`. Each has a value an animal, or NaN where it lacks that level.

    Where every animal has both levels this is the paired t test, and where none has it is Welch's.
    """
    own = [values[~np.isnan(values)] for values in (a, b)]
    (n_a, n_b), shared = map(len, own), int(np.count_nonzero(~np.isnan(a + b)))
    difference = float(own[0].mean() - own[1].mean()) if n_a and n_b else math.nan
    se, degrees = _error(a, b) if min(n_a, n_b) >= FEWEST_UNITS else (math.nan, 0.0)
    low, high, p = t_limits(difference, se or math.nan, degrees)
    found = {"difference": difference, "low": low, "high": high, "p": p}
    return found | {"n_a": n_a, "n_b": n_b, "paired": shared == n_a == n_b > 0, "n_both": shared}


def _error(a: Floats, b: Floats) -> tuple[float, float]:
    """Animals with both levels, with `a` alone and with `b` alone each add a variance of their own."""
    both = ~np.isnan(a + b)
    both &= both.sum() > 1  # One pair says nothing of how the levels go together.
    counts = [int(np.count_nonzero(~np.isnan(values))) for values in (a, b)]
    pairs = a[both] / counts[0] - b[both] / counts[1]
    parts, available = [(len(pairs) * pairs.var(ddof=1), len(pairs) - 1)] if len(pairs) else [], 0
    for values, n in zip((a, b), counts, strict=True):
        alone = values[~both & ~np.isnan(values)]
        # A spread about each kind's own mean, unlike one about the level's, is independent of the difference.
        kinds = [kind for kind in (values[both], alone) if len(kind)]
        variance = sum(len(kind) * kind.var() for kind in kinds) / (n - len(kinds))
        parts.append((len(alone) * variance / n**2, n - len(kinds)))
        available += max(len(alone) - 1, 0)
    unpaired = [(np.nanvar(values, ddof=1) / n, n - 1) for values, n in zip((a, b), counts, strict=True)]
    degrees = min(_satterthwaite(parts), _satterthwaite(unpaired), available + max(len(pairs) - 1, 0))
    se = math.sqrt(sum(variance for variance, _ in parts))
    return se * (se > 1e-14 * np.nanmax(np.abs([a, b]))), degrees  # What is less than that is rounding.


def _satterthwaite(parts: Sequence[tuple[Any, Any]]) -> float:
    """The degrees of freedom of a sum of variances, given each with its own."""
    variances, degrees = np.array(parts).T
    return float(1 / np.sum((variances / variances.sum()) ** 2 / degrees)) if variances.any() else 1.0


def contrasts_of(by: str, means: Mapping[str, pd.DataFrame]) -> list[dict[str, object]]:
    """Every pair of levels, from each level's table of a row an animal."""
    rows = []
    for a, b in combinations(means, 2):
        first, second = means[a].align(means[b])
        for measure, *values in zip(first.columns, first.to_numpy().T, second.to_numpy().T, strict=True):
            found = contrast(*values)
            if found["n_a"] and found["n_b"]:
                rows.append({"by": by, "a": a, "b": b, "measure": measure} | found)
    return rows


def slope(values: Floats, x: Floats, animals: Floats) -> dict[str, object]:
    """The mean of each animal's own slope or, unless three have one, the slope across animals' means."""
    known = ~np.isnan(values + x)
    values, x, codes = values[known], x[known], np.unique(animals[known], return_inverse=True)[1]
    x_means, means = (np.bincount(codes, part) / np.bincount(codes) for part in (x, values))
    offsets = np.where(np.isclose(x, x_means[codes], rtol=1e-12, atol=0), 0, x - x_means[codes])
    spreads = np.bincount(codes, offsets**2)
    varied = spreads > 0
    if varied.sum() >= FEWEST_UNITS or (varied.any() and varied.all()):
        found = mean_interval(np.bincount(codes, offsets * values)[varied] / spreads[varied])
        limits = dict(zip(("slope", "low", "high", "p"), found, strict=True))
        return limits | {"n": int(varied.sum()), "within_animals": True}
    n, estimate, se = len(means), math.nan, math.nan
    if n and np.ptp(x_means) > 0:
        offsets = x_means - x_means.mean()
        estimate = float(offsets @ means / (offsets @ offsets))
        residuals = means - means.mean() - estimate * offsets
        if n >= FEWEST_UNITS:
            se = math.sqrt(residuals @ residuals / (n - 2) / (offsets @ offsets))
    low, high, p = t_limits(estimate, se or math.nan, n - 2)
    return {"slope": estimate, "low": low, "high": high, "p": p, "n": n, "within_animals": False}


def adjusted(
    rows: list[dict[str, object]], columns: tuple[str, ...], is_main: Callable[[str], bool]
) -> pd.DataFrame:
    """Add Holm's adjustment: a main measure's is among the main ones, and any other's among all."""
    table = pd.DataFrame(rows, columns=list(dict.fromkeys([*columns, *(rows[0] if rows else ())])))
    main, p = np.array([is_main(name) for name in table["measure"]], bool), table["p"].to_numpy(float)
    return table.assign(p_adjusted=np.where(main, holm(np.where(main, p, np.nan)), holm(p)), main=main)
