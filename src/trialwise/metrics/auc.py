"""The AUC as the share of positive-negative pairs that the scores put in the right order."""

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats
from trialwise.compiled import helper, kernel, reads
from trialwise.metrics.buckets import bucketed_half_pairs
from trialwise.metrics.ranking import can_rank, running_total, split_sides

_ONE, _STRIDE = np.uint64(1), np.uint64(16)


@helper
def _end_of_ties(values: Floats, start: np.uint64, stop: np.uint64) -> np.uint64:
    """The first place whose value differs from that at `start`, found in strides and then in steps."""
    end = start + _ONE
    while end + _STRIDE < stop and values[end + _STRIDE] == values[start]:
        end += _STRIDE
    while end < stop and values[end] == values[start]:
        end += _ONE
    return end


@kernel(reads(), reads())
def _count_half_pairs(negatives: Floats, positives: Floats) -> int:
    """Count 2 for each pair whose positive is higher, and 1 for each tie. Both sides are sorted.

    Each step retires the lowest score left and the highest, with the pairs that they are in. The two ends do
    not wait for each other, and use arithmetic where a branch could not be predicted.
    """
    i_end, j_end = np.uint64(len(negatives)), np.uint64(len(positives))
    i = j = wins = ties = np.uint64(0)
    while i < i_end and j < j_end:
        negative, positive = negatives[i], positives[j]
        if negative == positive:
            first_i, first_j = i, j
            i, j = _end_of_ties(negatives, i, i_end), _end_of_ties(positives, j, j_end)
            wins += (i - first_i) * (j_end - j)
            ties += (i - first_i) * (j - first_j)
        else:
            lower = np.uint64(negative < positive)
            wins += lower * (j_end - j)
            i += lower
            j += _ONE - lower
        if i < i_end and j < j_end:  # Ties at this end wait for the other end to reach them.
            negative, positive = negatives[i_end - _ONE], positives[j_end - _ONE]
            higher = np.uint64(positive > negative)
            wins += higher * (i_end - i)
            j_end -= higher
            i_end -= np.uint64(negative > positive)
    return int(wins + wins + ties)


def auc_score(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The chance that a random positive row scores higher than a random negative one; a tie counts half.

    Pairs are counted without the ROC curve, so the curve's `area` is a cross-check.

    Parameters
    ----------
    scores
        Any numbers that are higher where the outcome is likelier: probabilities, logits or ranks.
    y
        Outcomes as 0/1, -1/+1, true/false or yes/no. Rows where it is NaN are skipped.
    weights
        How many times each row counts.

    Returns
    -------
    float
        The AUC, which is not flipped if under 0.5. NaN, with a warning, unless both outcomes occur.

    Examples
    --------
    >>> auc_score([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
    0.75
    """
    sides = split_sides(scores, y, weights)
    if not can_rank(sides):
        return float("nan")
    negatives, positives = sides.negatives, sides.positives
    if sides.weights is None:
        if (counted := bucketed_half_pairs(negatives, positives)) is None:
            sides.sort()
            counted = _count_half_pairs(negatives, positives)
        return counted / (2 * len(negatives) * len(positives))

    # Scaling by a power of two keeps whole counts exact, and keeps products from overflowing or vanishing.
    negative_weights, positive_weights = (np.ldexp(side, -np.frexp(side.max())[1]) for side in sides.weights)
    below = running_total(negative_weights, np.searchsorted(negatives, positives, "left"))
    up_to = running_total(negative_weights, np.searchsorted(negatives, positives, "right"))
    half_pairs = np.sum(positive_weights * (below + up_to))
    return float(half_pairs / np.sum(positive_weights * (2 * np.cumsum(negative_weights)[-1])))
