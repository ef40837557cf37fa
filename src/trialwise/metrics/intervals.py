"""Intervals for an AUC, for the difference of two, and for a mean over independent units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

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
from trialwise.errors import InputError, counted, warn
from trialwise.metrics.basis import NO_BASIS, Basis, Source
from trialwise.metrics.order import is_sorted
from trialwise.metrics.placements import (
    FEWEST_UNITS,
    Units,
    centre,
    group_units,
    neighbours_are_alike,
    placements,
    time_units,
    unit_variance,
)
from trialwise.metrics.results import Record
from trialwise.metrics.rows import Rows, missing_outcome, scored_rows, warn_of_labels

SDS_IN_95 = 1.959963984540054
_BOUND = Basis(Source.EXACT_BOUND)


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
        limits = (
            "no interval" if math.isnan(self.low) else f"{self.low:.3f} to {self.high:.3f}, {self.method}"
        )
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

    def __str__(self) -> str:
        limits = f"{self.low:+.3f} to {self.high:+.3f}, p = {self.p:.2g}, {self.method}"
        limits = "no interval" if math.isnan(self.low) else limits
        return f"AUC difference {self.difference:+.3f} ({limits}). {self.note}".rstrip()


class MeanInterval(NamedTuple):
    """A mean, its limits, and the two-sided p-value against a mean of 0."""

    mean: float
    low: float
    high: float
    p: float


class _Error(NamedTuple):
    """How far an estimate may be off. `se` is NaN if that cannot be told.

    If the terms have no spread at all, `pairs` counts the independent pairs of a positive and a negative.
    """

    basis: Basis
    note: str
    se: float = math.nan
    degrees: float = math.inf
    pairs: int = 0


def auc_interval(
    scores: ArrayLike,
    y: ArrayLike,
    *,
    ordered: bool | None = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
) -> AucInterval:
    """The AUC with an interval that allows for rows that are not independent.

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
    (auc,), error = _estimate([rows], ordered, _group_codes(groups, y, rows))
    if (pairs := error.pairs) and auc != 0.5:
        low, high = _bounds(auc, pairs, level)
        return AucInterval(auc, low, high, _BOUND, 0.0, _bound_note(pairs))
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
    """The AUC of scores `a` minus that of scores `b` on the same rows, with its interval and a paired test.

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
    both = [scored_rows(a, y, name="a"), scored_rows(b, y, name="b")]
    (first, second), error = _estimate(both, ordered, _group_codes(groups, y, both[0]))
    difference = first - second
    if (pairs := error.pairs) and {first, second} & {0, 1}:
        (low_a, high_a), (low_b, high_b) = _bounds(first, pairs, level), _bounds(second, pairs, level)
        p = min(1.0, 2 * 0.5**pairs) if difference else 1.0
        return AucComparison(difference, low_a - high_b, high_a - low_b, p, _BOUND, 0.0, _bound_note(pairs))
    low, high, p = t_limits(difference, error.se, error.degrees, level)
    return AucComparison(
        difference, max(low, -1.0), min(high, 1.0), p, error.basis, error.se, error.note, error.degrees
    )


def mean_interval(values: ArrayLike, level: float = 0.95) -> MeanInterval:
    """The mean of one value for each independent unit, such as a fold or an animal, with its t interval.

    NaN values are left out. Under three values, the limits and `p` are NaN.

    Examples
    --------
    >>> [round(value, 3) for value in mean_interval([0.1, 0.2, 0.3])]
    [0.2, -0.048, 0.448, 0.074]
    """
    _check_options(level)
    known = as_floats(as_column(values, "values"), "values")
    known = known[~np.isnan(known)]
    if np.isinf(known).any():
        raise InputError("values must be finite, or NaN where there is none.")
    mean = float(known.mean()) if len(known) else math.nan
    se = float(known.std(ddof=1)) / math.sqrt(len(known)) if len(known) >= FEWEST_UNITS else math.nan
    return MeanInterval(mean, *t_limits(mean, se, len(known) - 1, level))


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
    order = np.argsort(p)[: np.count_nonzero(p == p)]  # NaN sorts last.
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _check_options(level: float, ordered: object = None) -> None:
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    check_order_option(ordered)


def check_order_option(ordered: object) -> None:
    if not isinstance(ordered, bool | np.bool_ | None):
        raise InputError(f"ordered must be True, False or None, not {ordered!r}.")


def _group_codes(groups: ArrayLike | None, y: ArrayLike, rows: Rows) -> Ints | None:
    if groups is None:
        return None
    check_lengths(y=y, groups=as_column(groups, "groups"))
    return as_codes(groups, "groups", rows.kept)


def _estimate(columns: list[Rows], ordered: bool | None, codes: Ints | None) -> tuple[list[float], _Error]:
    """Each column's AUC, and the error of the only one or of the first minus the second."""
    positive = columns[0].positive
    n_positive = int(np.count_nonzero(positive))
    n_negative = len(positive) - n_positive
    if reason := missing_outcome(n_positive, n_negative):
        warn(reason + " The result is NaN.")
        return [math.nan] * len(columns), _Error(NO_BASIS, reason)
    for rows in columns:
        if rows.levels is None:
            warn_of_labels(rows.scores)

    placed = [placements(rows.scores, positive) for rows in columns]
    aucs = [total / (2 * n_positive * n_negative) for _, total in placed]
    pairs = min(n_positive, n_negative)
    if pairs == 1:
        lone = "positive" if n_positive == 1 else "negative"
        return aucs, _Error(NO_BASIS, f"There is only one {lone} row, and an interval needs two.")
    if len(placed) == 2:
        placed.append((placed[0][0] - placed[1][0], placed[0][1] - placed[1][1]))
    errors = [(values, centre(values, positive, total, n_positive)) for values, total in placed]
    terms, row_variance = errors[-1]

    note = ""
    if ordered is None and codes is None:
        ordered, note = _detect_order(columns, errors)
    if codes is not None:
        units = group_units(terms, positive, codes)
        error, pairs = _across(units, Source.GROUPS, note, row_variance), units.fewest
    elif ordered:
        error = _across(time_units(terms, positive), Source.TIME_BLOCKS, note, row_variance)
    else:
        error = _Error(Basis(Source.DELONG), note, math.sqrt(row_variance))
    if error.se != 0:
        return aucs, error

    if len(aucs) == 1:  # This note stands unless the ranking is perfect.
        note = "Every score is the same, so the AUC is 0.5 whatever the outcomes."
    elif aucs[0] == aucs[1]:
        note = "The two scores rank every row alike."
    else:
        note = "Every row shows the same difference, so its error cannot be measured."
        return aucs, _Error(NO_BASIS, note, pairs=pairs)
    return aucs, error._replace(note=note, pairs=pairs)


def _across(units: Units, source: Source, note: str, row_variance: float) -> _Error:
    noun = source.value
    if units.fewest < FEWEST_UNITS:
        return _Error(NO_BASIS, _too_few(units, source))
    variance, degrees = unit_variance(units)
    if variance < 1e-20 * row_variance:  # Zero, but for rounding.
        return _Error(NO_BASIS, f"Every {noun} gives the same result, so the error cannot be measured.")
    return _Error(Basis(source, len(units.counts)), note, math.sqrt(variance), degrees)


def _detect_order(columns: list[Rows], errors: list[tuple[Floats, float]]) -> tuple[bool, str]:
    """Tell whether rows behave as a time series, and why if that is worth saying."""
    if not any(neighbours_are_alike(terms, variance) for terms, variance in errors):
        return False, ""
    by_outcome = is_sorted(columns[0].positive)
    if by_outcome or any(is_sorted(rows.scores) for rows in columns):
        key = "outcome" if by_outcome else "score"
        return (
            False,
            f"Rows are sorted by {key}, which says nothing about time, so they count as independent.",
        )
    return (
        True,
        "Neighbouring rows are more alike than independent rows would be, so blocks of time are the units.",
    )


def _too_few(units: Units, source: Source) -> str:
    if source is Source.GROUPS and len(units.counts) < FEWEST_UNITS:
        return f"An interval needs three groups, and the rows make only {len(units.counts)}."
    negatives, positives = np.count_nonzero(units.counts, axis=0)
    scarce = "positive" if positives <= negatives else "negative"
    return (
        f"The {scarce} rows lie in only {counted(units.fewest, source.value)}, and an interval needs three."
    )


def t_limits(estimate: float, se: float, degrees: float, level: float = 0.95) -> tuple[float, float, float]:
    """The t limits, and the two-sided p-value against 0."""
    if math.isnan(se):
        return math.nan, math.nan, math.nan
    if se == 0:
        return estimate, estimate, float(estimate == 0)
    half = -float(special.stdtrit(degrees, (1 - level) / 2)) * se
    return estimate - half, estimate + half, 2 * float(special.stdtr(degrees, -abs(estimate) / se))


def wilson_limits(rate: Any, n: Any, degrees: float = math.inf) -> tuple[Any, Any]:
    """Wilson's 95% limits for a rate on n independent rows."""
    pull = special.stdtrit(degrees, 0.975) ** 2 / n
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    # Clipped, since rounding could leave a rate of 0 or 1 outside its own limits.
    low, high = (rate + pull / 2 - half) / (1 + pull), (rate + pull / 2 + half) / (1 + pull)
    return np.clip(low, 0, rate), np.clip(high, rate, 1)


def _bounds(auc: float, pairs: int, level: float) -> tuple[float, float]:
    """Limits for an AUC without spread. All of k independent pairs are in order with chance AUC^k at most."""
    least = ((1 - level) / 2) ** (1 / pairs)
    return (least, 1.0) if auc == 1 else (0.0, 1 - least) if auc == 0 else (auc, auc)


def _bound_note(pairs: int) -> str:
    return (
        "The outcomes are perfectly separated, which leaves no spread to measure, so the limits are those "
        f"that {pairs:,} independent pairs allow."
    )
