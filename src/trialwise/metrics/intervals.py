"""Intervals for an AUC, for the difference of two, and for a mean over independent units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialwise.arrays import (
    Floats,
    Ints,
    as_codes,
    as_column,
    as_floats,
    check_aligned,
    check_lengths,
    is_number,
)
from trialwise.errors import InputError
from trialwise.metrics.auc_error import aucs_with_error
from trialwise.metrics.basis import Basis, Source
from trialwise.metrics.placements import FEWEST_UNITS
from trialwise.metrics.results import Record
from trialwise.metrics.rows import Rows, scored_rows

# 95% of a normal distribution lies within this many SDs of its mean.
SDS_IN_95 = 1.959963984540054
_EXACT_BOUND = Basis(Source.EXACT_BOUND)


@dataclass(frozen=True)
class AucInterval(Record):
    """An AUC with its limits and standard error. `note` says why this `method`, or why limits are NaN."""

    auc: float
    low: float
    high: float
    basis: Basis
    se: float
    note: str
    degrees: float = math.inf  # Of freedom, behind the limits.

    def __iter__(self) -> Iterator[float]:
        """Allow `low, high = interval`."""
        return iter((self.low, self.high))

    def __str__(self) -> str:
        limits = limits_text(self.low, self.high, self.basis)
        return f"AUC {self.auc:.3f} ({limits}). {self.note}".rstrip()


@dataclass(frozen=True)
class AucComparison(Record):
    """The first AUC minus the second, with its limits and two-sided `p`. The rest is as in `AucInterval`."""

    difference: float
    low: float
    high: float
    p: float
    basis: Basis
    se: float
    note: str
    degrees: float = math.inf  # Of freedom, behind the limits and `p`.
    compared: ClassVar[str] = "AUC"

    def __str__(self) -> str:
        if math.isnan(self.low):
            limits = "no interval"
        else:
            limits = f"{self.low:+.3f} to {self.high:+.3f}, p = {self.p:.2g}, {self.method}"
        return f"{self.compared} difference {self.difference:+.3f} ({limits}). {self.note}".rstrip()


class MeanInterval(NamedTuple):
    """A mean, its limits, and the two-sided p-value against a mean of 0."""

    mean: float
    low: float
    high: float
    p: float


def auc_interval(
    scores: ArrayLike,
    y: ArrayLike,
    *,
    ordered: bool | None = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
) -> AucInterval:
    """Return the AUC with an interval that allows for rows that are not independent.

    Parameters
    ----------
    scores, y
        As for `auc_score`.
    ordered
        True if rows are in time order: the units are then five blocks of time. False if rows are independent,
        which gives DeLong's interval. By default, blocks are used if neighbouring rows prove to be alike.
    groups
        A label for each row, such as its animal. Groups are then the units, whatever `ordered` is.
    level
        The share of repeats in which the interval should hold the truth.

    Returns
    -------
    AucInterval
        Its limits are NaN unless each outcome has two rows and, with groups or blocks, is in three of them.

    Examples
    --------
    >>> print(auc_interval([1, 5, 2, 7, 4, 8, 3, 6], [0, 0, 0, 1, 1, 1, 0, 1]))
    AUC 0.938 (0.764 to 1.000, DeLong).
    """
    _check_options(level, ordered)
    check_aligned(scores=scores, y=y, groups=groups)
    rows = scored_rows(scores, y)
    (auc,), error = aucs_with_error([rows], ordered, _group_codes(groups, y, rows))
    if error.pairs and auc != 0.5:
        low, high = _exact_bounds(auc, error.pairs, level)
        return AucInterval(auc, low, high, _EXACT_BOUND, se=0.0, note=_bound_note(error.pairs))
    low, high, _ = t_limits(auc, error.se, error.degrees, level)
    return AucInterval(auc, max(low, 0.0), min(high, 1.0), error.basis, error.se, error.note, error.degrees)


def compare_auc(
    a: ArrayLike,
    b: ArrayLike,
    y: ArrayLike,
    *,
    ordered: bool | None = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
) -> AucComparison:
    """Return the AUC of scores `a` minus that of `b` on the same rows, with its interval and a paired test.

    The options are those of `auc_interval`. By default, blocks are used if neighbouring rows prove to be
    alike under either score or under their difference.

    Examples
    --------
    >>> y = [0, 0, 0, 1, 1, 1, 0, 1]
    >>> print(compare_auc([1, 5, 2, 7, 4, 8, 3, 6], [4, 5, 2, 1, 8, 6, 7, 3], y))
    AUC difference +0.438 (-0.154 to +1.000, p = 0.15, DeLong).
    """
    _check_options(level, ordered)
    check_aligned(a=a, b=b, y=y, groups=groups)
    rows_a = scored_rows(a, y, name="a")
    rows_b = scored_rows(b, y, name="b")
    (auc_a, auc_b), error = aucs_with_error([rows_a, rows_b], ordered, _group_codes(groups, y, rows_a))
    either_separates = auc_a in (0, 1) or auc_b in (0, 1)
    if error.pairs and either_separates:
        return _exact_comparison(auc_a, auc_b, error.pairs, level)
    difference = auc_a - auc_b
    low, high, p = t_limits(difference, error.se, error.degrees, level)
    return AucComparison(
        difference, max(low, -1.0), min(high, 1.0), p, error.basis, error.se, error.note, error.degrees
    )


def mean_interval(values: ArrayLike, level: float = 0.95) -> MeanInterval:
    """Return the mean of one value for each independent unit, such as an animal, with its t interval.

    NaN values are left out. Under three values, the limits and `p` are NaN.

    Examples
    --------
    >>> [round(value, 3) for value in mean_interval([0.1, 0.2, 0.3])]
    [0.2, -0.048, 0.448, 0.074]
    """
    _check_options(level)
    numbers = as_floats(as_column(values, "values"), "values")
    numbers = numbers[~np.isnan(numbers)]
    if np.isinf(numbers).any():
        raise InputError("values must be finite, or NaN where there is none.")
    n = len(numbers)
    mean = float(numbers.mean()) if n > 0 else math.nan
    se = math.nan
    if n >= FEWEST_UNITS:
        se = float(numbers.std(ddof=1)) / math.sqrt(n)
    low, high, p = t_limits(mean, se, n - 1, level)
    return MeanInterval(mean, low, high, p)


def holm(p_values: ArrayLike) -> Floats:
    """Adjust p-values for their number by Holm's method. NaN stays NaN, and is not counted as a test.

    Examples
    --------
    >>> holm([0.04, float("nan"), 0.01]).tolist()
    [0.04, nan, 0.02]
    """
    p = as_floats(as_column(p_values, "p_values"), "p_values")
    if np.any((p < 0) | (p > 1)):
        raise InputError("p_values must lie between 0 and 1.")
    n_tests = np.count_nonzero(~np.isnan(p))
    smallest_first = np.argsort(p)[:n_tests]  # NaN sorts last.
    tests_left = np.arange(n_tests, 0, -1)
    stepped = np.maximum.accumulate(p[smallest_first] * tests_left)
    adjusted = np.full(len(p), np.nan)
    adjusted[smallest_first] = np.minimum(stepped, 1)
    return adjusted


def _check_options(level: float, ordered: object = None) -> None:
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    check_order_option(ordered)


def check_order_option(ordered: object) -> None:
    """Raise unless `ordered` is True, False or None."""
    if not isinstance(ordered, bool | np.bool_ | None):
        raise InputError(f"ordered must be True, False or None, not {ordered!r}.")


def _group_codes(groups: ArrayLike | None, y: ArrayLike, rows: Rows) -> Ints | None:
    """Return the number of each kept row's group, or None if there are no groups."""
    if groups is None:
        return None
    check_lengths(y=y, groups=as_column(groups, "groups"))
    return as_codes(groups, "groups", rows.kept)


def limits_text(low: float, high: float, basis: Basis) -> str:
    """Write limits and what they rest on, as in '0.764 to 1.000, DeLong'."""
    if math.isnan(low):
        return "no interval"
    return f"{low:.3f} to {high:.3f}, {basis}"


def t_limits(estimate: float, se: float, degrees: float, level: float = 0.95) -> tuple[float, float, float]:
    """Return the low and the high t limit, and the two-sided p-value against 0."""
    if math.isnan(se):
        return math.nan, math.nan, math.nan
    if se == 0:
        return estimate, estimate, float(estimate == 0)
    half_width = -float(special.stdtrit(degrees, (1 - level) / 2)) * se
    p = 2 * float(special.stdtr(degrees, -abs(estimate) / se))
    return estimate - half_width, estimate + half_width, p


def wilson_limits(rate: Any, n: Any, degrees: float = math.inf) -> tuple[Any, Any]:
    """Return Wilson's 95% limits for a rate on n independent rows. Either may be a number or an array."""
    quantile = special.stdtrit(degrees, 0.975)
    shrinkage = quantile**2 / n  # How hard the limits are drawn towards one half.
    middle = rate + shrinkage / 2
    half_width = np.sqrt(shrinkage * rate * (1 - rate) + shrinkage**2 / 4)
    low = (middle - half_width) / (1 + shrinkage)
    high = (middle + half_width) / (1 + shrinkage)
    # Clipped, since rounding could leave a rate of 0 or 1 outside its own limits.
    return np.clip(low, 0, rate), np.clip(high, rate, 1)


def _exact_bounds(auc: float, pairs: int, level: float) -> tuple[float, float]:
    """Return limits for an AUC without spread.

    All of k independent pairs are in order with chance AUC^k at most, which rules out low values of the AUC.
    """
    lowest_plausible = ((1 - level) / 2) ** (1 / pairs)
    if auc == 1:
        return lowest_plausible, 1.0
    if auc == 0:
        return 0.0, 1 - lowest_plausible
    return auc, auc


def _exact_comparison(auc_a: float, auc_b: float, pairs: int, level: float) -> AucComparison:
    """Compare two AUCs without spread, by their exact bounds and a sign test on the independent pairs."""
    difference = auc_a - auc_b
    low_a, high_a = _exact_bounds(auc_a, pairs, level)
    low_b, high_b = _exact_bounds(auc_b, pairs, level)
    p = 1.0 if difference == 0 else min(1.0, 2 * 0.5**pairs)
    return AucComparison(
        difference, low_a - high_b, high_a - low_b, p, _EXACT_BOUND, se=0.0, note=_bound_note(pairs)
    )


def _bound_note(pairs: int) -> str:
    return (
        "The outcomes are perfectly separated, which leaves no spread to measure, so the limits are those "
        f"that {pairs:,} independent pairs allow."
    )
