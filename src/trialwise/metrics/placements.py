"""Break an AUC's error into a term for each row, and add the terms up within independent units."""

from typing import NamedTuple

import numpy as np
from numba import types
from scipy import special

from trialwise.arrays import Bools, Floats, Ints
from trialwise.compiled import kernel, reads, writes
from trialwise.metrics.order import sort_with_order

TIME_BLOCKS = 5
FEWEST_UNITS = 3

_TEST_BLOCKS = 20
_TEST_P = 0.01


class Units(NamedTuple):
    """Sets of rows that are independent of each other. Both arrays are (units, 2): negatives, positives."""

    counts: Floats
    sums: Floats

    @property
    def fewest(self) -> int:
        """How many units hold the outcome that is in fewer of them."""
        return int(np.count_nonzero(self.counts, axis=0).min())


@kernel(reads(), reads(types.int64), reads(types.boolean), writes())
def _place(ranked: Floats, order: Ints, positive: Bools, out: Floats) -> int:
    """For each row, count 2 for each pair that it is rightly ordered in, and 1 for each tie.

    Returns the total over the positives.
    """
    outcomes = np.empty(len(order), np.bool_)
    n_positive = 0
    for place in range(len(order)):
        outcomes[place] = positive[np.uint64(order[place])]
        n_positive += outcomes[place]
    start, below, total = 0, np.int64(0), np.int64(0)  # `below` counts positives under the current ties.
    while start < len(order):
        stop, tied = start + 1, np.int64(outcomes[start])
        while stop < len(order) and ranked[stop] == ranked[start]:
            tied += outcomes[stop]
            stop += 1
        for_positive = 2 * (start - below) + (stop - start - tied)
        for_negative = 2 * (n_positive - below) - tied
        for place in range(start, stop):
            out[np.uint64(order[place])] = for_negative + outcomes[place] * (for_positive - for_negative)
        total += tied * for_positive
        start, below = stop, below + tied
    return int(total)


def placements(scores: Floats, positive: Bools) -> tuple[Floats, int]:
    """DeLong's placement values, in row order, and their sum over either outcome.

    They are counted in half pairs, so that they and their differences are exact.
    """
    values = np.empty(len(scores))
    return values, _place(*sort_with_order(scores), positive, values)


@kernel(writes(), reads(types.boolean), types.int64, types.int64)
def centre(values: Floats, positive: Bools, total: int, n_positive: int) -> float:
    """Turn placement values into each row's term of the AUC's error, in place. Returns DeLong's variance."""
    n_negative = len(values) - n_positive
    scale = 1 / (2 * n_negative * n_positive)
    means = (total / n_negative, total / n_positive)
    corrections = (n_negative / (n_negative - 1), n_positive / (n_positive - 1))
    variance = 0.0
    for row in range(len(values)):
        side = np.int64(positive[row])
        values[row] = (values[row] - means[side]) * scale
        variance += corrections[side] * values[row] ** 2
    return variance


def group_units(terms: Floats, positive: Bools, codes: Ints) -> Units:
    """Add up the terms within groups numbered from 0."""
    cells, size = 2 * codes + positive, 2 * (int(codes.max()) + 1)
    counts = np.bincount(cells, minlength=size).astype(np.float64)
    return Units(counts.reshape(-1, 2), np.bincount(cells, terms, size).reshape(-1, 2).astype(np.float64))


def time_units(terms: Floats, positive: Bools) -> Units:
    """Add up the terms within blocks of equal length.

    If that leaves an outcome in too few blocks, as when an animal quits early, the blocks are cut so as to
    share the rarer outcome equally instead.
    """
    units = _block_units(terms, positive, _starts(len(terms), TIME_BLOCKS))
    if units.fewest >= FEWEST_UNITS:
        return units
    rare = np.flatnonzero(positive if 2 * np.count_nonzero(positive) < len(positive) else ~positive)
    return _block_units(terms, positive, np.append(0, rare[_starts(len(rare), TIME_BLOCKS)[1:]]))


def block_codes(rows: int, blocks: int) -> Ints:
    """Number the rows by blocks of equal length."""
    starts = _starts(rows, blocks)
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=rows))


def _starts(rows: int, blocks: int) -> Ints:
    blocks = min(blocks, rows)
    return np.arange(blocks) * rows // blocks


def _block_units(terms: Floats, positive: Bools, starts: Ints) -> Units:
    counts, sums = np.empty((len(starts), 2)), np.empty((len(starts), 2))
    blocks = zip(np.split(terms, starts[1:]), np.split(positive, starts[1:]), strict=True)
    for block, (values, yes) in enumerate(blocks):
        positives, positive_sum = np.count_nonzero(yes), np.sum(values * yes)
        counts[block] = len(yes) - positives, positives
        sums[block] = values.sum() - positive_sum, positive_sum
    return Units(counts, sums)


def neighbours_are_alike(terms: Floats, row_variance: float, p: float = _TEST_P) -> bool:
    """Test whether the terms vary more between stretches of rows than independent rows would make them."""
    if len(terms) < 2 * _TEST_BLOCKS or not row_variance:
        return False
    sums = np.add.reduceat(terms, _starts(len(terms), _TEST_BLOCKS))
    statistic = _TEST_BLOCKS * np.sum(sums**2) / row_variance
    return bool(special.chdtrc(_TEST_BLOCKS - 1, statistic) < p)


def unit_variance(units: Units) -> tuple[float, float]:
    """The variance across units, and its degrees of freedom.

    A unit that holds much of an outcome pulls the estimate towards itself, and so looks closer to it than it
    is. Bell and McCaffrey's correction and degrees of freedom allow for that. With G equal units they are
    the usual G / (G - 1) and G - 1; with one row a unit the variance is DeLong's.
    """
    shares = units.counts / units.counts.sum(axis=0)
    variance = np.sum(np.sum(units.sums / np.sqrt(1 - shares), axis=1) ** 2)
    pulls = shares**2 / (1 - shares)
    spread = np.sum(shares**2, axis=0) + np.sum(pulls, axis=0) ** 2 - np.sum(pulls**2, axis=0)
    return float(variance), float(1 / spread.max())
