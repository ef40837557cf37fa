"""The AUC as the share of positive-negative pairs that the scores put in the right order."""

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats
from trialwise.compiled import kernel, reads
from trialwise.metrics.ranking import can_rank, running_total, sorted_sides

_ONE = np.uint64(1)


@kernel(reads(), reads())
def _count_half_pairs(negatives: Floats, positives: Floats) -> int:
    """Count 2 for each pair whose positive is higher, and 1 for each tie. Both sides are sorted."""
    n_negative, n_positive = np.uint64(len(negatives)), np.uint64(len(positives))
    i = j = wins = ties = np.uint64(0)
    while i < n_negative and j < n_positive:
        negative, positive = negatives[i], positives[j]
        if negative == positive:
            first_i, first_j = i, j
            while i < n_negative and negatives[i] == positive:
                i += _ONE
            while j < n_positive and positives[j] == positive:
                j += _ONE
            wins += first_i * (j - first_j)
            ties += (i - first_i) * (j - first_j)
        else:
            lower = np.uint64(negative < positive)  # Arithmetic, since a branch here cannot be predicted.
            wins += i * (_ONE - lower)
            i += lower
            j += _ONE - lower
    wins += i * (n_positive - j)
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
    sides = sorted_sides(scores, y, weights)
    if not can_rank(sides):
        return float("nan")
    negatives, positives = sides.negatives, sides.positives
    if sides.weights is None:
        return _count_half_pairs(negatives, positives) / (2 * len(negatives) * len(positives))

    # Each side is scaled to its largest weight, so that no product overflows or vanishes.
    negative_weights, positive_weights = (side / side.max() for side in sides.weights)
    below = running_total(negative_weights, np.searchsorted(negatives, positives, "left"))
    up_to = running_total(negative_weights, np.searchsorted(negatives, positives, "right"))
    beaten = (below + up_to) / (2 * np.cumsum(negative_weights)[-1])
    return float(np.average(beaten, weights=positive_weights))
