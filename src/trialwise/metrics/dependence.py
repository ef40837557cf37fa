"""Which rows belong together, and the error of a sum over rows that allows for it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_codes, as_column, check_lengths
from trialwise.metrics.basis import INDEPENDENT_ROWS, NO_BASIS, Basis, Source
from trialwise.metrics.intervals import limits_text, t_limits
from trialwise.metrics.placements import (
    ALIKE_P,
    FEWEST_UNITS,
    TIME_BLOCKS,
    Units,
    block_codes,
    neighbours_are_alike,
    unit_variance,
)
from trialwise.metrics.results import Record

# Rows are taken about this many at a time, which spares a copy of them all.
_CHUNK = 1 << 15


class Grouping(NamedTuple):
    """The independent part that each row belongs to, or None if every row is one; and what those are."""

    codes: Ints | None = None
    basis: Basis = INDEPENDENT_ROWS


class Dependence(NamedTuple):
    """What the user says of the rows: the `ordered` and `groups` of `auc_interval`."""

    ordered: bool | None = None
    groups: ArrayLike | None = None

    def grouping(self, kept: Bools, terms: Floats, p: float = ALIKE_P, blocks: int = TIME_BLOCKS) -> Grouping:
        """Return the independent parts of the kept rows.

        With nothing said, stretches of time are the units if a row of `terms` is alike on neighbouring rows.
        """
        if self.groups is not None:
            check_lengths(y=kept, groups=as_column(self.groups, "groups"))
            codes = as_codes(self.groups, "groups", kept)
            return Grouping(codes, Basis(Source.GROUPS, int(codes.max()) + 1))
        all_series = np.atleast_2d(terms)
        ordered = self.ordered
        if ordered is None:
            ordered = _any_is_serial(all_series, p)
        if not ordered:
            return Grouping()
        codes = block_codes(all_series.shape[1], blocks)
        return Grouping(codes, Basis(Source.TIME_BLOCKS, int(codes.max()) + 1))


def _any_is_serial(all_series: Floats, p: float) -> bool:
    """Tell whether any of these series of terms is alike on neighbouring rows. They share the level `p`."""
    return any(neighbours_are_alike(series, np.sum(series**2), p / len(all_series)) for series in all_series)


@dataclass(frozen=True)
class Estimate(Record):
    """A value with its 95% limits, its two-sided `p` against 0, and the units that those come from."""

    value: float
    low: float
    high: float
    p: float
    basis: Basis
    se: float = math.nan
    degrees: float = math.inf

    @classmethod
    def of_sum(
        cls,
        value: float,
        terms: Floats,
        grouping: Grouping,
        widening: float = 1.0,
        floor: float = 0.0,
    ) -> "Estimate":
        """Return the estimate of a value whose error is the sum of these terms, less their mean.

        The variance of that sum is multiplied by `widening`, and then `floor` is added to it.
        """
        if not math.isfinite(value):
            error = _UNKNOWN_ERROR
        elif grouping.codes is None:
            error = _error_across_rows(terms)
        else:
            error = _error_across_units(terms, grouping.codes)
        se = math.sqrt(error.se**2 * widening + floor)
        low, high, p = t_limits(value, se, error.degrees)
        basis = NO_BASIS if error.degrees == 0 else grouping.basis
        return cls(value, low, high, p, basis, se, error.degrees)

    def __iter__(self) -> Iterator[float]:
        """Allow `low, high = estimate`."""
        return iter((self.low, self.high))

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{self.value:.3f} ({limits_text(self.low, self.high, self.basis)})"


class _Error(NamedTuple):
    """A standard error, and its degrees of freedom."""

    se: float
    degrees: float


_UNKNOWN_ERROR = _Error(se=math.nan, degrees=0)


def _error_across_rows(terms: Floats) -> _Error:
    """Return the error of a sum of terms less their mean, if every row is independent."""
    n = len(terms)
    if n < FEWEST_UNITS:
        return _UNKNOWN_ERROR
    mean = terms.mean()
    chunks = np.array_split(terms, n // _CHUNK + 1)
    sum_of_squares = sum(np.square(chunk - mean).sum() for chunk in chunks)
    return _Error(math.sqrt(sum_of_squares * n / (n - 1)), n - 1)


def _error_across_units(terms: Floats, codes: Ints) -> _Error:
    """Return the error of a sum of terms less their mean, if rows with different codes are independent."""
    shares = np.bincount(codes) / len(terms)
    if len(shares) < FEWEST_UNITS:
        return _UNKNOWN_ERROR
    centred_sums = np.bincount(codes, weights=terms) - shares * terms.sum()
    # One column, as these terms are not parted by outcome.
    units = Units(shares[:, np.newaxis], centred_sums[:, np.newaxis])
    variance, degrees = unit_variance(units)
    return _Error(math.sqrt(variance), degrees)
