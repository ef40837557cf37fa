"""Check scores and outcomes, and part the scores into two sides: the negatives' and the positives'.

Kernels index with unsigned integers, which spares Numba's test for negative indices, and do arithmetic on
comparisons where a branch would be mispredicted half the time.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import Floats, as_column, check_aligned, has_real_dtype
from trialwise.compiled import Kernel, kernel, reads, writes
from trialwise.errors import warn
from trialwise.metrics.order import sort_with_order
from trialwise.metrics.rows import missing_outcome, scored_rows, warn_of_labels

# Indices are unsigned, and a plain 1 would change their type.
_ONE = np.uint64(1)
# From this many rows, a few distinct scores are quicker counted than sorted.
_MANY_ROWS = 30_000
# How many distinct scores are still few.
_FEW_SCORES = 2048
# The hash table has a slot for each 16-bit number, so stepping past the last slot wraps round to the first.
_SLOTS = 1 << 16
# A score's slot is the top 16 bits of its own bits times 2^64 over the golden ratio: Fibonacci hashing.
_HASH_MULTIPLIER = np.uint64(0x9E37_79B9_7F4A_7C15)
_HASH_SHIFT = np.uint64(64 - 16)


class SideWeights(NamedTuple):
    """How many times each score of either side counts."""

    negatives: Floats
    positives: Floats


class Sides(NamedTuple):
    """The scores of each outcome, and how much each counts if not once. Weighted ones are in rising order."""

    negatives: Floats
    positives: Floats
    weights: SideWeights | None = None
    levels: NDArray[Any] | None = None  # As in `Rows`.

    def sort(self) -> None:
        """Put each side in rising order, in place."""
        if self.weights is None:
            self.negatives.sort()
            self.positives.sort()


def split_sides(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Sides:
    """Check the inputs, and part the scores by outcome."""
    if weights is None:
        sides = _split_plain_numbers(scores, y)
        if sides is not None:
            return sides

    rows = scored_rows(scores, y, weights)
    if rows.weights is None:
        sides = _split(rows.scores, rows.positive.astype(np.float64))
        assert sides is not None
        return sides._replace(levels=rows.levels)
    ranked, order = sort_with_order(rows.scores)
    positive = rows.positive[order]
    ranked_weights = rows.weights[order]
    side_weights = SideWeights(ranked_weights[~positive], ranked_weights[positive])
    return Sides(ranked[~positive], ranked[positive], side_weights, rows.levels)


def can_rank(sides: Sides) -> bool:
    """Tell whether both outcomes occur. Warns if they do not, or if the scores look like labels."""
    reason = missing_outcome(len(sides.positives), len(sides.negatives))
    if reason:
        warn(reason + " The result is NaN.")
        return False
    if sides.levels is None:
        warn_of_labels(sides.negatives, sides.positives)
    return True


def _split_plain_numbers(scores: ArrayLike, y: ArrayLike) -> Sides | None:
    """Return the sides of float scores with 0/1 outcomes, quickly. None means that they need a full check."""
    if hasattr(y, "iloc"):
        check_aligned(scores=scores, y=y)
    column = as_column(scores, "scores")
    outcomes = as_column(y, "y")
    fits_float64 = column.dtype.char in "dfe"  # float64, float32 or float16.
    if not (fits_float64 and has_real_dtype(outcomes)):
        return None
    if len(column) == 0 or len(column) != len(outcomes):
        return None
    sides = _split(column, outcomes)
    if sides is None:
        return None
    # Blanks may have made floats of large integers, so only the full check can vouch for them.
    if scores is not column and np.isnan(column).any():
        return None
    return sides


def _split(scores: NDArray[Any], y: NDArray[Any]) -> Sides | None:
    """Check and split in one pass. Returns None if an outcome is not 0, 1 or NaN, or its score is NaN."""
    scores = np.ascontiguousarray(scores, np.float64)
    outcome_dtype = y.dtype if y.dtype in _KERNELS else np.float64
    y = np.ascontiguousarray(y, outcome_dtype)
    if len(y) >= _MANY_ROWS:
        sides = _count_distinct_scores(scores, y)
        if sides is not None:
            return sides

    parted = np.empty(len(y))
    front, back = _KERNELS[y.dtype].split(scores, y, parted)
    if front < 0:
        return None
    return Sides(parted[:front], parted[back:])


def _count_distinct_scores(scores: Floats, y: NDArray[Any]) -> Sides | None:
    """Return each distinct score once, weighted by its count. None if there are many, or the input is bad."""
    values = np.empty(_FEW_SCORES)
    counts = np.zeros((_FEW_SCORES, 2))
    n_distinct = _KERNELS[y.dtype].count_distinct(scores, y, values, counts)
    if n_distinct == 0:
        return None
    rising = 1 + np.argsort(values[1 : n_distinct + 1])  # Entry 0 holds no score.
    negative_counts, positive_counts = counts.T
    negative_entries = rising[negative_counts[rising] > 0]
    positive_entries = rising[positive_counts[rising] > 0]
    weights = SideWeights(negative_counts[negative_entries], positive_counts[positive_entries])
    return Sides(values[negative_entries], values[positive_entries], weights)


class _Kernels(NamedTuple):
    """The two passes that read the outcomes."""

    split: Kernel
    count_distinct: Kernel


def _kernels_for(outcome_type: types.Type) -> _Kernels:
    """Return the kernels for one type of outcomes, which are read as they come to spare a copy."""

    @kernel(reads(), reads(outcome_type), writes(), variant=str(outcome_type))
    def split(scores: Floats, y: NDArray[Any], out: Floats) -> tuple[int, int]:
        """Fill `out[:front]` with negatives and `out[back:]` with positives. `front` is -1 on bad input."""
        front = np.uint64(0)
        back = np.uint64(len(scores))
        bad_input = False
        for row in range(len(scores)):
            score = scores[row]
            outcome = y[row]
            is_negative = outcome == 0
            is_positive = outcome == 1
            # The score is written at both ends, and stays only at the end that then moves on.
            out[front] = score
            out[back - _ONE] = score
            front += np.uint64(is_negative)
            back -= np.uint64(is_positive)
            bad_input |= (not np.isnan(outcome)) & ((is_negative == is_positive) | np.isnan(score))
        if bad_input:
            return -1, int(np.int64(back))
        return int(np.int64(front)), int(np.int64(back))

    @kernel(reads(), reads(outcome_type), writes(), writes(ndim=2), variant=str(outcome_type))
    def count_distinct(scores: Floats, y: NDArray[Any], values: Floats, counts: Floats) -> int:
        """Count the negatives and the positives of each distinct score, in a hash table.

        Returns how many `values` were filled after the first, or 0 if they ran out or the input is bad.
        """
        entry_in_slot = np.zeros(_SLOTS, np.uint16)
        bits = scores.view(np.uint64)
        n_distinct = 0
        values[0] = np.nan  # An empty slot points here, and so matches no score.
        for row in range(len(scores)):
            score = scores[row]
            outcome = np.float64(y[row])
            if np.isnan(outcome):
                continue
            if outcome * (outcome - 1) != 0:  # Neither 0 nor 1. Two comparisons would branch on the outcome.
                return 0
            slot = np.uint16((bits[row] * _HASH_MULTIPLIER) >> _HASH_SHIFT)
            while values[entry_in_slot[slot]] != score:
                if entry_in_slot[slot]:  # Another score has this slot.
                    slot = np.uint16(slot + 1)
                    continue
                n_distinct += 1
                if n_distinct == len(values) or np.isnan(score):
                    return 0
                entry_in_slot[slot] = n_distinct
                values[n_distinct] = score
            entry = entry_in_slot[slot]
            counts[entry, 0] += 1 - outcome
            counts[entry, 1] += outcome
        return n_distinct

    return _Kernels(split, count_distinct)


_KERNELS: dict[np.dtype[Any], _Kernels] = {
    np.dtype(np.float64): _kernels_for(types.float64),
    np.dtype(np.int64): _kernels_for(types.int64),
    np.dtype(np.bool_): _kernels_for(types.boolean),
}
