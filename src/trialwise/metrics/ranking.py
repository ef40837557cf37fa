"""The sort-and-ties routine under every curve: split by outcome, sort each side, and merge.

Kernels index with unsigned integers, which spares Numba's test for negative indices, and do arithmetic on
comparisons where a branch would be mispredicted half the time.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import Floats, Ints, as_column, check_aligned
from trialwise.compiled import Kernel, kernel, reads, writes
from trialwise.errors import warn
from trialwise.metrics.order import sort_with_order
from trialwise.metrics.rows import missing_outcome, scored_rows, warn_of_labels

_ONE = np.uint64(1)
_SCRAMBLE = np.uint64(0x9E37_79B9_7F4A_7C15)  # 2^64 over the golden ratio, for Fibonacci hashing.
_MANY_ROWS, _FEW_SCORES = 30_000, 2048


class Sides(NamedTuple):
    """The scores of each outcome, and how much each counts if not once. Weighted ones are in rising order."""

    negatives: Floats
    positives: Floats
    weights: tuple[Floats, Floats] | None = None
    levels: NDArray[Any] | None = None  # As in `Rows`.

    def sort(self) -> None:
        """Put each side in rising order, in place."""
        if self.weights is None:
            self.negatives.sort()
            self.positives.sort()


class Tally(NamedTuple):
    """How many rows of each outcome score at least each threshold.

    The first threshold is one that no row reaches. The distinct scores follow, highest first.
    """

    thresholds: NDArray[Any]
    tp: Floats
    fp: Floats


def _kernels(outcome_type: Any) -> tuple[Kernel, Kernel]:
    """The two passes that read the outcomes, which come in their own type to spare a copy."""

    @kernel(reads(), reads(outcome_type), writes(), variant=str(outcome_type))
    def split(scores: Floats, y: NDArray[Any], out: Floats) -> tuple[int, int]:
        """Fill `out[:front]` with negatives and `out[back:]` with positives. `front` is -1 on odd input."""
        front, back, odd = np.uint64(0), np.uint64(len(scores)), False
        for row in range(len(scores)):
            score, outcome = scores[row], y[row]
            no, yes = outcome == 0, outcome == 1
            out[front] = out[back - _ONE] = score
            front += np.uint64(no)
            back -= np.uint64(yes)
            odd |= (not np.isnan(outcome)) & ((no == yes) | np.isnan(score))
        return -1 if odd else int(np.int64(front)), int(np.int64(back))

    @kernel(reads(), reads(outcome_type), writes(), writes(ndim=2), variant=str(outcome_type))
    def count(scores: Floats, y: NDArray[Any], values: Floats, counts: Floats) -> int:
        """Count the outcomes of each distinct score in a hash table.

        Returns how many `values` were filled after the first, or 0 if they ran out or the input is odd.
        """
        slots, bits, found = np.zeros(1 << 16, np.uint16), scores.view(np.uint64), 0
        values[0] = np.nan  # An empty slot points here, and so matches no score.
        for row in range(len(scores)):
            score, outcome = scores[row], np.float64(y[row])
            if np.isnan(outcome):
                continue
            if outcome * (outcome - 1) != 0:  # Two comparisons would branch on the outcome.
                return 0
            slot = np.uint16((bits[row] * _SCRAMBLE) >> np.uint64(48))
            while values[slots[slot]] != score:
                if slots[slot]:
                    slot = np.uint16(slot + 1)
                    continue
                found += 1
                if found == len(values) or np.isnan(score):
                    return 0
                slots[slot], values[found] = found, score
            entry = slots[slot]
            counts[entry, 0] += 1 - outcome
            counts[entry, 1] += outcome
        return found

    return split, count


_KERNELS: dict[np.dtype[Any], tuple[Kernel, Kernel]] = {
    np.dtype(np.float64): _kernels(types.float64),
    np.dtype(np.int64): _kernels(types.int64),
    np.dtype(np.bool_): _kernels(types.boolean),
}


def _split(scores: NDArray[Any], y: NDArray[Any]) -> Sides | None:
    """Check and split in one pass. Gives None if an outcome is not 0, 1 or NaN, or its score is NaN."""
    scores = np.ascontiguousarray(scores, np.float64)
    y = np.ascontiguousarray(y, None if y.dtype in _KERNELS else np.float64)
    split, count = _KERNELS[y.dtype]
    if len(y) >= _MANY_ROWS:  # Few distinct scores among many rows are quicker counted than sorted.
        values, counts = np.empty(_FEW_SCORES), np.zeros((_FEW_SCORES, 2))
        if found := count(scores, y, values, counts):
            order = 1 + np.argsort(values[1 : found + 1])
            no, yes = order[counts[order, 0] > 0], order[counts[order, 1] > 0]
            return Sides(values[no], values[yes], (counts[no, 0], counts[yes, 1]))

    out = np.empty(len(y))
    front, back = split(scores, y, out)
    if front < 0:
        return None
    return Sides(out[:front], out[back:])


def sorted_sides(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Sides:
    """Check the inputs, and sort the scores of each outcome."""
    sides = split_sides(scores, y, weights)
    sides.sort()
    return sides


def split_sides(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Sides:
    """Check the inputs, and part the scores by outcome."""
    if weights is None:
        if hasattr(y, "iloc"):
            check_aligned(scores=scores, y=y)
        column, labels = as_column(scores, "scores"), as_column(y, "y")
        plain = column.dtype.char in "dfe" and labels.dtype.kind in "biuf" and len(column) == len(labels) > 0
        sides = _split(column, labels) if plain else None
        # Blanks may have made floats of large integers, so only the full check can vouch for them.
        if sides and (scores is column or not np.isnan(column).any()):
            return sides

    rows = scored_rows(scores, y, weights)
    if rows.weights is None:
        sides = _split(rows.scores, rows.positive.astype(np.float64))
        assert sides is not None
        return sides._replace(levels=rows.levels)
    ranked, order = sort_with_order(rows.scores)
    positive, mass = rows.positive[order], rows.weights[order]
    return Sides(ranked[~positive], ranked[positive], (mass[~positive], mass[positive]), rows.levels)


def can_rank(sides: Sides) -> bool:
    """Tell whether both outcomes occur. Warns if they do not, or if the scores look like labels."""
    if not (len(sides.positives) and len(sides.negatives)):
        warn(missing_outcome(len(sides.positives), len(sides.negatives)) + " The result is NaN.")
        return False
    if sides.levels is None:
        warn_of_labels(sides.negatives, sides.positives)
    return True


@kernel(reads(), reads(), writes(), writes(), writes())
def _merge(negatives: Floats, positives: Floats, thresholds: Floats, tp: Floats, fp: Floats) -> int:
    """Walk down both sides, keeping the last counts seen at each distinct score. Returns how many points."""
    n_negative, n_positive = np.uint64(len(negatives)), np.uint64(len(positives))
    i, j, point, previous = n_negative, n_positive, np.uint64(0), np.nan
    tp[0] = fp[0] = 0.0
    while i + j > 0:
        negative = negatives[i - _ONE] if i > 0 else -np.inf
        positive = positives[j - _ONE] if j > 0 else -np.inf
        take = np.uint64((j > 0) & (positive >= negative))
        score = max(negative, positive)
        j -= take
        i -= _ONE - take
        point += np.uint64(score != previous)
        thresholds[point] = score + 0.0  # Makes 0.0 of -0.0, whichever came last.
        tp[point], fp[point], previous = n_positive - j, n_negative - i, score
    return int(np.int64(point)) + 1


def tally(sides: Sides) -> Tally:
    """Count the true and false positives at every distinct score."""
    room = len(sides.negatives) + len(sides.positives) + 1
    columns = np.empty(room), np.empty(room), np.empty(room)
    points = _merge(sides.negatives, sides.positives, *columns)
    thresholds, tp, fp = (part[:points].copy() if 2 * points < room else part[:points] for part in columns)
    if sides.weights is not None:
        fp, tp = running_total(sides.weights[0][::-1], fp), running_total(sides.weights[1][::-1], tp)
    if sides.levels is not None:
        thresholds = np.insert(sides.levels[thresholds[1:].astype(np.int64)].astype(object), 0, np.inf)
    # Infinity is a valid score, and only NaN is beyond its reach.
    thresholds[0] = np.nan if points > 1 and thresholds[1] == np.inf else np.inf
    return Tally(thresholds, tp, fp)


def running_total(weights: Floats, counts: Floats | Ints) -> Floats:
    """Sum the first so many weights, for each count."""
    return np.cumulative_sum(weights, include_initial=True)[counts.astype(np.int64, copy=False)]
