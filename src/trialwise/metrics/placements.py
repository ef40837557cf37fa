"""Break an AUC's error into a term for each row, and add the terms up within independent units."""

from typing import NamedTuple

import numpy as np
from numba import types
from scipy import special

from trialwise.arrays import Bools, Floats, Ints
from trialwise.compiled import kernel, reads, writes
from trialwise.metrics.order import sort_with_order

# Rows in time order are cut into this many blocks, which are then taken to be independent.
TIME_BLOCKS = 5
# With fewer units there is no interval.
FEWEST_UNITS = 3
# Neighbouring rows count as alike if the test of that gives a smaller p-value than this.
ALIKE_P = 0.01
# That test compares this many blocks of rows.
_TEST_BLOCKS = 20


class Placements(NamedTuple):
    """DeLong's placement values, in row order, and their sum over either outcome.

    They are counted in half pairs, so that they and their differences are exact.
    """

    values: Floats
    total: int


class RowTerms(NamedTuple):
    """Each row's term of an AUC's error, and DeLong's variance, which takes the rows to be independent."""

    terms: Floats
    variance: float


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

    # Each round takes one run of tied scores, which is ranked[start:stop].
    start = 0
    positives_below = np.int64(0)
    total = np.int64(0)
    while start < len(order):
        stop = start + 1
        positives_tied = np.int64(outcomes[start])
        while stop < len(order) and ranked[stop] == ranked[start]:
            positives_tied += outcomes[stop]
            stop += 1
        negatives_below = start - positives_below
        negatives_tied = stop - start - positives_tied
        for_positive = 2 * negatives_below + negatives_tied
        for_negative = 2 * (n_positive - positives_below) - positives_tied
        for place in range(start, stop):  # Arithmetic picks between the two, where a branch would be slow.
            out[np.uint64(order[place])] = for_negative + outcomes[place] * (for_positive - for_negative)
        total += positives_tied * for_positive
        start = stop
        positives_below = positives_below + positives_tied
    return int(total)


def placements(scores: Floats, positive: Bools) -> Placements:
    """Return how many half pairs each row is rightly ordered in."""
    values = np.empty(len(scores))
    ranked, order = sort_with_order(scores)
    total = _place(ranked, order, positive, values)
    return Placements(values, total)


@kernel(writes(), reads(types.boolean), types.int64, types.int64)
def _centre(values: Floats, positive: Bools, total: int, n_positive: int) -> float:
    """Turn placement values into each row's term of the AUC's error, in place. Returns DeLong's variance."""
    n_negative = len(values) - n_positive
    scale = 1 / (2 * n_negative * n_positive)
    # Each of these pairs is indexed by the outcome.
    means = (total / n_negative, total / n_positive)
    corrections = (n_negative / (n_negative - 1), n_positive / (n_positive - 1))
    variance = 0.0
    for row in range(len(values)):
        outcome = np.int64(positive[row])
        values[row] = (values[row] - means[outcome]) * scale
        variance += corrections[outcome] * values[row] ** 2
    return variance


def to_row_terms(placed: Placements, positive: Bools, n_positive: int) -> RowTerms:
    """Return each row's term of the AUC's error. The terms overwrite the placement values."""
    variance = _centre(placed.values, positive, placed.total, n_positive)
    return RowTerms(placed.values, variance)


def group_units(terms: Floats, positive: Bools, codes: Ints) -> Units:
    """Add up the terms within groups numbered from 0."""
    cells = 2 * codes + positive  # A cell is one outcome of one group.
    n_cells = 2 * (int(codes.max()) + 1)
    counts = np.bincount(cells, minlength=n_cells).astype(np.float64)
    sums = np.bincount(cells, weights=terms, minlength=n_cells).astype(np.float64)
    return Units(counts.reshape(-1, 2), sums.reshape(-1, 2))


def time_units(terms: Floats, positive: Bools) -> Units:
    """Add up the terms within blocks of equal length.

    If that leaves an outcome in too few blocks, as when an animal quits early, the blocks are cut so as to
    share the rarer outcome equally instead.
    """
    units = _block_units(terms, positive, _block_starts(len(terms), TIME_BLOCKS))
    if units.fewest >= FEWEST_UNITS:
        return units
    positives_are_rarer = 2 * np.count_nonzero(positive) < len(positive)
    rare_rows = np.flatnonzero(positive if positives_are_rarer else ~positive)
    starts = rare_rows[_block_starts(len(rare_rows), TIME_BLOCKS)]
    starts[0] = 0  # The rows before the first rare one join the first block.
    return _block_units(terms, positive, starts)


def block_codes(n_rows: int, n_blocks: int) -> Ints:
    """Number the rows by blocks of equal length."""
    starts = _block_starts(n_rows, n_blocks)
    lengths = np.diff(starts, append=n_rows)
    return np.repeat(np.arange(len(starts)), lengths)


def _block_starts(n_rows: int, n_blocks: int) -> Ints:
    """Return the first row of each block of equal length. There are no more blocks than rows."""
    n_blocks = min(n_blocks, n_rows)
    return np.arange(n_blocks) * n_rows // n_blocks


def _block_units(terms: Floats, positive: Bools, starts: Ints) -> Units:
    """Add up the terms within the blocks that start at these rows."""
    counts = np.empty((len(starts), 2))
    sums = np.empty((len(starts), 2))
    blocks = zip(np.split(terms, starts[1:]), np.split(positive, starts[1:]), strict=True)
    for block, (block_terms, block_positive) in enumerate(blocks):
        n_positive = np.count_nonzero(block_positive)
        positive_sum = np.sum(block_terms * block_positive)
        counts[block] = (len(block_terms) - n_positive, n_positive)
        sums[block] = (block_terms.sum() - positive_sum, positive_sum)
    return Units(counts, sums)


def neighbours_are_alike(terms: Floats, row_variance: float, p: float = ALIKE_P) -> bool:
    """Test whether the terms vary more between stretches of rows than independent rows would make them."""
    if len(terms) < 2 * _TEST_BLOCKS or row_variance == 0:
        return False
    block_sums = np.add.reduceat(terms, _block_starts(len(terms), _TEST_BLOCKS))
    chi_squared = _TEST_BLOCKS * np.sum(block_sums**2) / row_variance
    return bool(special.chdtrc(_TEST_BLOCKS - 1, chi_squared) < p)


def unit_variance(units: Units) -> tuple[float, float]:
    """Return the variance across units, and its degrees of freedom.

    A unit that holds much of an outcome pulls the estimate towards itself, and so looks closer to it than it
    is. Bell and McCaffrey's correction and degrees of freedom allow for that. With G equal units they are
    the usual G / (G - 1) and G - 1; with one row a unit the variance is DeLong's.
    """
    shares = units.counts / units.counts.sum(axis=0)
    corrected_sums = np.sum(units.sums / np.sqrt(1 - shares), axis=1)
    variance = np.sum(corrected_sums**2)

    # Each outcome has degrees of freedom of its own, and the fewer are taken.
    pulls = shares**2 / (1 - shares)
    inverse_degrees = np.sum(shares**2, axis=0) + np.sum(pulls, axis=0) ** 2 - np.sum(pulls**2, axis=0)
    return float(variance), float(1 / inverse_degrees.max())
