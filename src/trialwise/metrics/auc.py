"""The AUC as the share of positive-negative pairs that the scores put in the right order."""

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats
from trialwise.compiled import helper, kernel, reads
from trialwise.metrics.buckets import bucketed_half_pairs
from trialwise.metrics.ranking import running_total
from trialwise.metrics.sides import Sides, SideWeights, can_rank, split_sides

# Indices are unsigned, and a plain 1 would change their type.
_ONE = np.uint64(1)
# A long run of ties is crossed this many scores at a time.
_STRIDE = np.uint64(16)


@helper
def _end_of_ties(values: Floats, start: np.uint64, stop: np.uint64) -> np.uint64:
    """Return the first place whose value differs from that at `start`, going in strides and then steps."""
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
    # What is left is negatives[i:i_end] and positives[j:j_end].
    i_end = np.uint64(len(negatives))
    j_end = np.uint64(len(positives))
    i = np.uint64(0)
    j = np.uint64(0)
    wins = np.uint64(0)
    ties = np.uint64(0)
    while i < i_end and j < j_end:
        negative = negatives[i]
        positive = positives[j]
        if negative == positive:
            first_i = i
            first_j = j
            i = _end_of_ties(negatives, i, i_end)
            j = _end_of_ties(positives, j, j_end)
            wins += (i - first_i) * (j_end - j)
            ties += (i - first_i) * (j - first_j)
        else:
            negative_is_lowest = np.uint64(negative < positive)
            wins += negative_is_lowest * (j_end - j)
            i += negative_is_lowest
            j += _ONE - negative_is_lowest
        if i < i_end and j < j_end:  # Ties at this end wait for the other end to reach them.
            negative = negatives[i_end - _ONE]
            positive = positives[j_end - _ONE]
            positive_is_highest = np.uint64(positive > negative)
            wins += positive_is_highest * (i_end - i)
            j_end -= positive_is_highest
            i_end -= np.uint64(negative > positive)
    return int(wins + wins + ties)


def auc_score(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Return the chance that a random positive row scores higher than a random negative one.

    A tie counts half. Pairs are counted without the ROC curve, so the curve's `area` is a cross-check.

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
    if sides.weights is None:
        return _unweighted_auc(sides)
    return _weighted_auc(sides.negatives, sides.positives, sides.weights)


def _unweighted_auc(sides: Sides) -> float:
    half_pairs = bucketed_half_pairs(sides.negatives, sides.positives)
    if half_pairs is None:
        sides.sort()
        half_pairs = _count_half_pairs(sides.negatives, sides.positives)
    return half_pairs / (2 * len(sides.negatives) * len(sides.positives))


def _weighted_auc(negatives: Floats, positives: Floats, weights: SideWeights) -> float:
    """Return the AUC of sorted scores, in which a pair counts as the product of its two weights."""
    negative_weights = _scaled_to_about_one(weights.negatives)
    positive_weights = _scaled_to_about_one(weights.positives)
    weight_below = running_total(negative_weights, np.searchsorted(negatives, positives, "left"))
    weight_up_to = running_total(negative_weights, np.searchsorted(negatives, positives, "right"))
    half_pairs = np.sum(positive_weights * (weight_below + weight_up_to))
    # Added up in the same order as the above, so that a perfect ranking gives exactly 1.
    total_negative_weight = np.cumsum(negative_weights)[-1]
    all_half_pairs = np.sum(positive_weights * (2 * total_negative_weight))
    return float(half_pairs / all_half_pairs)


def _scaled_to_about_one(weights: Floats) -> Floats:
    """Scale weights so that their products neither overflow nor vanish."""
    _, exponent = np.frexp(weights.max())
    return np.ldexp(weights, -exponent)  # A power of two keeps whole counts exact.
