"""Find the order of scores, and tell whether rows are in it already."""

import numpy as np
from numba import types
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_column, as_floats, has_real_dtype
from trialwise.compiled import kernel, reads, writes

# Unsorted rows usually show it within this many, which spares a look at the rest.
_FIRST_ROWS = 256
# Every bit of a float but its sign.
_MAGNITUDE_BITS = 0x7FFF_FFFF_FFFF_FFFF


def is_sorted(values: ArrayLike) -> bool:
    """Tell whether numbers only rise or only fall. NaN is skipped, and a constant column is not sorted.

    Examples
    --------
    >>> is_sorted([3, 3, float("nan"), 1]), is_sorted([1, 3, 2]), is_sorted([2, 2])
    (True, False, False)
    """
    column = as_column(values, "values")
    if not has_real_dtype(column):
        column = as_floats(column, "values")
    for stretch in (column[:_FIRST_ROWS], column):
        numbers = stretch[~np.isnan(stretch)]
        rises = np.any(numbers[1:] > numbers[:-1])
        falls = np.any(numbers[1:] < numbers[:-1])
        if rises and falls:
            return False
    return bool(rises or falls)


@kernel(reads(types.int64), types.int64, writes(types.int64))
def _pack(bits: Ints, row_mask: int, keys: Ints) -> None:
    """Make integers that sort as the floats do, with the row number in place of the last bits."""
    for row in range(len(bits)):
        magnitude = bits[row] & _MAGNITUDE_BITS
        signed = -magnitude if bits[row] < 0 else magnitude
        keys[row] = (signed & ~row_mask) | row


@kernel(reads(types.int64), reads(), types.int64, writes(), writes(types.boolean))
def _gather(keys: Ints, scores: Floats, row_mask: int, ranked: Floats, unsettled: Bools) -> None:
    """Put scores in the order of the keys, and mark each run that the lost bits left out of order."""
    for place in range(len(keys)):
        ranked[place] = scores[keys[place] & row_mask]
    for place in range(1, len(keys)):
        if ranked[place] < ranked[place - 1] and not unsettled[place]:
            run_key = keys[place] & ~row_mask
            other = place
            while other > 0 and keys[other - 1] & ~row_mask == run_key:
                other -= 1
            while other < len(keys) and keys[other] & ~row_mask == run_key:
                unsettled[other] = True
                other += 1


def sort_with_order(scores: Floats) -> tuple[Floats, Ints]:
    """Return the scores, none of them NaN, in rising order, and the row that each came from.

    NumPy sorts values several times faster than it sorts indices, so each row number rides in its score.
    """
    row_mask = (1 << len(scores).bit_length()) - 1
    keys = np.empty(len(scores), np.int64)
    _pack(scores.view(np.int64), row_mask, keys)
    keys.sort()

    ranked = np.empty(len(scores))
    unsettled = np.zeros(len(scores), np.bool_)
    _gather(keys, scores, row_mask, ranked, unsettled)
    order = np.bitwise_and(keys, row_mask, out=keys)

    # Scores that differ only in the bits that gave way to the row number still need sorting.
    places = np.flatnonzero(unsettled)
    sorted_places = places[np.argsort(ranked[places])]
    ranked[places] = ranked[sorted_places]
    order[places] = order[sorted_places]
    return ranked, order
