"""The sort-and-ties routine under every curve: sort each outcome's scores, and merge them into a tally."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import Floats, Ints
from trialwise.compiled import kernel, reads, writes
from trialwise.metrics.sides import Sides, split_sides

# Indices are unsigned, which spares Numba's test for negative ones, and a plain 1 would change their type.
_ONE = np.uint64(1)


class Tally(NamedTuple):
    """How many rows of each outcome score at least each threshold.

    The first threshold is one that no row reaches. The distinct scores follow, highest first.
    """

    thresholds: NDArray[Any]
    tp: Floats
    fp: Floats


def sorted_sides(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Sides:
    """Check the inputs, and sort the scores of each outcome."""
    sides = split_sides(scores, y, weights)
    sides.sort()
    return sides


@kernel(reads(), reads(), writes(), writes(), writes())
def _merge(negatives: Floats, positives: Floats, thresholds: Floats, tp: Floats, fp: Floats) -> int:
    """Walk down both sides, keeping the last counts seen at each distinct score. Returns how many points."""
    n_negative = np.uint64(len(negatives))
    n_positive = np.uint64(len(positives))
    negatives_left = n_negative
    positives_left = n_positive
    point = np.uint64(0)
    previous_score = np.nan
    tp[0] = 0.0
    fp[0] = 0.0
    while negatives_left + positives_left > 0:
        negative = negatives[negatives_left - _ONE] if negatives_left > 0 else -np.inf
        positive = positives[positives_left - _ONE] if positives_left > 0 else -np.inf
        # This is 0 or 1, and used in arithmetic, as a branch on it would be mispredicted half the time.
        takes_positive = np.uint64((positives_left > 0) & (positive >= negative))
        score = max(negative, positive)
        positives_left -= takes_positive
        negatives_left -= _ONE - takes_positive
        point += np.uint64(score != previous_score)
        thresholds[point] = score + 0.0  # Makes 0.0 of -0.0, whichever came last.
        tp[point] = n_positive - positives_left
        fp[point] = n_negative - negatives_left
        previous_score = score
    return int(np.int64(point)) + 1


def tally(sides: Sides) -> Tally:
    """Count the true and false positives at every distinct score."""
    most_points = len(sides.negatives) + len(sides.positives) + 1
    thresholds: NDArray[Any] = np.empty(most_points)
    tp = np.empty(most_points)
    fp = np.empty(most_points)
    n_points = _merge(sides.negatives, sides.positives, thresholds, tp, fp)
    thresholds = _trimmed(thresholds, n_points)
    tp = _trimmed(tp, n_points)
    fp = _trimmed(fp, n_points)

    if sides.weights is not None:
        fp = running_total(sides.weights.negatives[::-1], fp)
        tp = running_total(sides.weights.positives[::-1], tp)
    if sides.levels is not None:
        exact_scores = sides.levels[thresholds[1:].astype(np.int64)].astype(object)
        thresholds = np.insert(exact_scores, 0, np.inf)
    if n_points > 1 and thresholds[1] == np.inf:
        thresholds[0] = np.nan  # Infinity is a valid score, and only NaN is beyond its reach.
    else:
        thresholds[0] = np.inf
    return Tally(thresholds, tp, fp)


def _trimmed(array: Floats, length: int) -> Floats:
    """Return the start of an array: a copy if that lets most of its memory go, and otherwise a view."""
    if 2 * length < len(array):
        return array[:length].copy()
    return array[:length]


def running_total(weights: Floats, counts: Floats | Ints) -> Floats:
    """Return the sum of the first so many weights, for each count."""
    totals = np.cumulative_sum(weights, include_initial=True)
    return totals[counts.astype(np.int64, copy=False)]
