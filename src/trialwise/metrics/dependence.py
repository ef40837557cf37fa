"""Which rows belong together, and the error of a sum over rows that allows for it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_codes, as_column, check_lengths
from trialwise.metrics.basis import INDEPENDENT_ROWS, NO_BASIS, Basis, Source
from trialwise.metrics.intervals import t_limits
from trialwise.metrics.placements import (
    FEWEST_UNITS,
    TIME_BLOCKS,
    Units,
    block_codes,
    neighbours_are_alike,
    unit_variance,
)
from trialwise.metrics.results import Record

_CHUNK = 1 << 15


class Grouping(NamedTuple):
    """The independent part that each row belongs to, or None if every row is one; and what those are."""

    codes: Ints | None = None
    basis: Basis = INDEPENDENT_ROWS


class Dependence(NamedTuple):
    """What the user says of the rows: the `ordered` and `groups` of `auc_interval`."""

    ordered: bool | None = None
    groups: ArrayLike | None = None

    def grouping(self, kept: Bools, terms: Floats, p: float = 0.01, blocks: int = TIME_BLOCKS) -> Grouping:
        """Return the independent parts of the kept rows.

        With nothing said, stretches of time are the units if a row of `terms` is alike on neighbouring rows.
        """
        if self.groups is not None:
            check_lengths(y=kept, groups=as_column(self.groups, "groups"))
            codes = as_codes(self.groups, "groups", kept)
            return Grouping(codes, Basis(Source.GROUPS, int(codes.max()) + 1))
        ordered, series = self.ordered, np.atleast_2d(terms)
        if ordered is None:
            ordered = any(neighbours_are_alike(row, np.sum(row**2), p / len(series)) for row in series)
        if not ordered:
            return Grouping()
        codes = block_codes(series.shape[1], blocks)
        return Grouping(codes, Basis(Source.TIME_BLOCKS, int(codes.max()) + 1))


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
        """For a value whose error is the sum of these terms, less their mean. The rest adds variance."""
        se, degrees = _error_of_sum(terms, grouping.codes) if math.isfinite(value) else (math.nan, 0)
        se = math.sqrt(se**2 * widening + floor)
        return cls(value, *t_limits(value, se, degrees), grouping.basis if degrees else NO_BASIS, se, degrees)

    def __iter__(self) -> Iterator[float]:
        """Allow `low, high = estimate`."""
        return iter((self.low, self.high))

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        limits = (
            "no interval" if math.isnan(self.low) else f"{self.low:.3f} to {self.high:.3f}, {self.method}"
        )
        return f"{self.value:.3f} ({limits})"


def _error_of_sum(terms: Floats, units: Ints | None) -> tuple[float, float]:
    """The standard error of a sum of terms less their mean, and its degrees of freedom."""
    n = len(terms)
    if units is None:
        if n < FEWEST_UNITS:
            return math.nan, 0
        mean, parts = terms.mean(), np.array_split(terms, n // _CHUNK + 1)  # Spares a copy of them all.
        return math.sqrt(sum(np.square(part - mean).sum() for part in parts) * n / (n - 1)), n - 1
    shares = np.bincount(units) / n
    if len(shares) < FEWEST_UNITS:
        return math.nan, 0
    sums = np.bincount(units, terms) - shares * terms.sum()
    variance, degrees = unit_variance(Units(shares[:, np.newaxis], sums[:, np.newaxis]))
    return math.sqrt(variance), degrees
