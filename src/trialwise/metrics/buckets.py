"""Count rightly ordered pairs without sorting, as NumPy's sort is slow on some processors.

The rarer outcome's scores are dealt into buckets of rising score, a few buckets for each. A score of the
other outcome then beats every bucket below its own, and is compared with what that one holds.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trialwise.arrays import Floats
from trialwise.compiled import helper, kernel, reads

# Fewer rows than this are sorted as quickly.
_FEWEST_ROWS = 1_000
# More scores to deal than this would leave the cache.
_MOST_DEALT = 100_000
# At most this many buckets are made for each score that is dealt.
_BUCKETS_PER_SCORE = 4
# Larger scores do not set the range of the buckets, as their sum could overflow.
_LARGEST_IN_RANGE = 1e300
# So many pairs may share a bucket by chance before the buckets are called crowded.
_SPARE_COLLISIONS = 30
# How many scores of a bucket are compared without a branch.
_AT_ONCE = 3
# Sorting is quicker if a score needs more further rounds of comparisons than this, on average.
_MOST_EXTRA_ROUNDS = 2
# The commoner outcome's buckets are found for this many scores at a time.
_TILE = 256
# What a kernel returns in place of a count when it gives up.
_CROWDED = -1

_Indices = NDArray[np.uint32]


def bucketed_half_pairs(negatives: Floats, positives: Floats) -> int | None:
    """Count 2 for each pair whose positive is higher, and 1 for each tie. None where sorting is quicker."""
    positives_are_commoner = len(negatives) < len(positives)
    if positives_are_commoner:
        rare = negatives
        common = positives
    else:
        rare = positives
        common = negatives
    if len(rare) + len(common) < _FEWEST_ROWS or len(rare) > _MOST_DEALT:
        return None
    won_by_common = _count(rare, common)
    if won_by_common == _CROWDED:
        return None
    if positives_are_commoner:
        return won_by_common
    return 2 * len(rare) * len(common) - won_by_common


class _Scale(NamedTuple):
    """How a score is turned into the number of its bucket.

    The number is read from the bits of `score - low + pad`, less the last `shift` of them. The bits of a
    float rise about as its logarithm does, which spreads skewed scores more evenly.
    """

    low: float
    high: float
    pad: float
    shift: int


@helper
def _bits(value: float) -> np.int64:
    """Return a float's bits as an integer. For positive floats, it rises as they do."""
    return np.float64(value).view(np.int64)


@helper
def _find_buckets(scores: Floats, scale: _Scale, buckets: _Indices) -> None:
    """Write each score's bucket into `buckets`. A score out of range takes the first or the last."""
    low, high, pad, shift = scale
    for i in range(len(scores)):
        clipped = min(max(scores[i], low), high)
        buckets[i] = (_bits(clipped - low + pad) - _bits(pad)) >> shift


@helper
def _half_wins(score: float, other: float) -> int:
    """Return 2 if the score is higher than the other, 1 if they tie, and otherwise 0."""
    return int(other < score) + int(other <= score)


@helper
def _accumulate(counts: _Indices) -> None:
    """Replace the counts by their running total."""
    running = np.uint32(0)
    for bucket in range(len(counts)):
        running += counts[bucket]
        counts[bucket] = running


@helper
def _count_tied(rare: Floats, common: Floats, scale: _Scale, buckets: _Indices, n_buckets: int) -> int:
    """Count as `_count` does, for rounded scores: a bucket may hold any number, if they are all equal."""
    bucket_scores = np.zeros(n_buckets)
    n_below = np.zeros(n_buckets + 1, np.uint32)
    for i in range(len(rare)):
        next_bucket = np.uint64(buckets[i] + 1)
        if (n_below[next_bucket] > 0) & (bucket_scores[buckets[i]] != rare[i]):
            return _CROWDED
        bucket_scores[buckets[i]] = rare[i]
        n_below[next_bucket] += 1
    _accumulate(n_below)

    won = np.int64(0)
    for first in range(0, len(common), _TILE):
        tile = common[first : first + _TILE]
        _find_buckets(tile, scale, buckets)
        for t in range(len(tile)):
            start = np.int64(n_below[buckets[t]])
            stop = np.int64(n_below[np.uint64(buckets[t] + 1)])
            won += 2 * start + (stop - start) * _half_wins(tile[t], bucket_scores[buckets[t]])
    return int(won)


@kernel(reads(), reads())
def _count(rare: Floats, common: Floats) -> int:
    """Return the half pairs that the commoner outcome's scores win.

    It gives up, and returns `_CROWDED`, as soon as distinct scores are seen to crowd their buckets.
    """
    # Choose a scale that spreads the rarer outcome's scores over a few buckets each.
    low = np.inf
    high = -np.inf
    total = 0.0
    for score in rare:
        if abs(score) < _LARGEST_IN_RANGE:
            low = min(low, score)
            high = max(high, score)
            total = total + score
    if not low < high:
        return _CROWDED
    mean_above_low = total / len(rare) - low
    mean_spacing = (high - low) / len(rare)
    pad = min(max(mean_above_low, mean_spacing), high - low) + 0.0  # Adding 0.0 makes 0.0 of -0.0.
    span = _bits(high - low + pad) - _bits(pad)
    shift = 0
    while span >> shift > _BUCKETS_PER_SCORE * len(rare):
        shift += 1
    scale = _Scale(low, high, pad, shift)
    buckets = np.empty(max(len(rare), _TILE), np.uint32)
    _find_buckets(rare, scale, buckets)

    # Count the scores in each bucket, and the pairs of them that share one.
    starts = np.zeros((span >> shift) + 2, np.uint32)
    collisions = 0
    for i in range(len(rare)):
        collisions += int(np.int64(starts[buckets[i]]))
        starts[buckets[i]] += 1
        if (collisions - _SPARE_COLLISIONS) * len(rare) > i * i:
            if rare[i] in rare[:i]:
                return _count_tied(rare, common, scale, buckets, len(starts))
            return _CROWDED

    # Fill each bucket from its end, which leaves `starts` at where each begins.
    _accumulate(starts)
    dealt = np.full(len(rare) + _AT_ONCE, np.nan)
    for i in range(len(rare)):
        starts[buckets[i]] -= 1
        dealt[starts[buckets[i]]] = rare[i]

    # Each score of the commoner outcome beats the buckets below its own, and is compared with that one.
    won = np.int64(0)
    extra_rounds = 0
    for first in range(0, len(common), _TILE):
        tile = common[first : first + _TILE]
        _find_buckets(tile, scale, buckets)
        for t in range(len(tile)):
            start = np.int64(starts[buckets[t]])
            stop = np.int64(starts[np.uint64(buckets[t] + 1)])
            won += 2 * start
            while True:  # Reading on into higher buckets, or the NaN after the last, adds nothing.
                for i in range(_AT_ONCE):
                    won += _half_wins(tile[t], dealt[np.uint64(start + i)])
                start += _AT_ONCE
                if start >= stop:
                    break
                extra_rounds += 1
        if extra_rounds > _MOST_EXTRA_ROUNDS * (first + _TILE):
            return _CROWDED
    return int(won)
