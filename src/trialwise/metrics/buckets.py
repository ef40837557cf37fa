"""Count rightly ordered pairs without sorting, as NumPy's sort is slow on some processors.

The rarer outcome's scores are dealt into buckets of rising score, a few buckets for each. A score of the
other outcome then beats every bucket below its own, and is compared with what that one holds.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trialwise.arrays import Floats
from trialwise.compiled import helper, kernel, reads

# Fewer rows are sorted as quickly, and more scores to deal would leave the cache.
FEWEST_ROWS, MOST_DEALT = 1_000, 100_000
_AT_ONCE = 3  # How many scores are compared without a branch.
_TILE = 256
_CROWDED = -1


def bucketed_half_pairs(negatives: Floats, positives: Floats) -> int | None:
    """Count 2 for each pair whose positive is higher, and 1 for each tie. None where sorting is quicker."""
    few, many = (negatives, positives) if len(negatives) < len(positives) else (positives, negatives)
    if len(few) + len(many) < FEWEST_ROWS or len(few) > MOST_DEALT or (won := _count(few, many)) == _CROWDED:
        return None
    return won if many is positives else 2 * len(few) * len(many) - won


class _Scale(NamedTuple):
    """A score's bucket is read from the bits of `score - low + pad`. They rise about as its logarithm does,
    which spreads skewed scores more evenly."""

    low: float
    high: float
    pad: float
    shift: int


@helper
def _bits(value: float) -> np.int64:
    return np.float64(value).view(np.int64)


@helper
def _find_buckets(scores: Floats, scale: _Scale, buckets: NDArray[Any]) -> None:
    low, high, pad, shift = scale
    for i in range(len(scores)):
        buckets[i] = (_bits(min(max(scores[i], low), high) - low + pad) - _bits(pad)) >> shift


@helper
def _half_wins(score: float, other: float) -> int:
    return int(other < score) + int(other <= score)


@helper
def _accumulate(counts: NDArray[Any]) -> None:
    running = np.uint32(0)
    for b in range(len(counts)):
        running += counts[b]
        counts[b] = running


@helper
def _count_tied(few: Floats, many: Floats, scale: _Scale, buckets: NDArray[Any], n_buckets: int) -> int:
    """For rounded scores: a bucket may hold any number, if they are all equal."""
    held, below = np.zeros(n_buckets), np.zeros(n_buckets + 1, np.uint32)
    for i in range(len(few)):
        above = np.uint64(buckets[i] + 1)
        if (below[above] > 0) & (held[buckets[i]] != few[i]):
            return _CROWDED
        held[buckets[i]] = few[i]
        below[above] += 1
    _accumulate(below)
    won = np.int64(0)
    for first in range(0, len(many), _TILE):
        tile = many[first : first + _TILE]
        _find_buckets(tile, scale, buckets)
        for t in range(len(tile)):
            start, stop = np.int64(below[buckets[t]]), np.int64(below[np.uint64(buckets[t] + 1)])
            won += 2 * start + (stop - start) * _half_wins(tile[t], held[buckets[t]])
    return int(won)


@kernel(reads(), reads())
def _count(few: Floats, many: Floats) -> int:
    """The half pairs that `many` win. Gives up as soon as distinct scores are seen to crowd their buckets."""
    low, high, total = np.inf, -np.inf, 0.0
    for score in few:
        if abs(score) < 1e300:
            low, high, total = min(low, score), max(high, score), total + score
    if not low < high:
        return _CROWDED
    pad = min(max(total / len(few) - low, (high - low) / len(few)), high - low) + 0.0
    span, shift = _bits(high - low + pad) - _bits(pad), 0
    while span >> shift > 4 * len(few):
        shift += 1
    scale, buckets = _Scale(low, high, pad, shift), np.empty(max(len(few), _TILE), np.uint32)
    _find_buckets(few, scale, buckets)

    starts, crowding = np.zeros((span >> shift) + 2, np.uint32), 0
    for i in range(len(few)):
        crowding += int(np.int64(starts[buckets[i]]))
        starts[buckets[i]] += 1
        if (crowding - 30) * len(few) > i * i:
            return _count_tied(few, many, scale, buckets, len(starts)) if few[i] in few[:i] else _CROWDED
    _accumulate(starts)
    dealt = np.full(len(few) + _AT_ONCE, np.nan)
    for i in range(len(few)):
        starts[buckets[i]] -= 1
        dealt[starts[buckets[i]]] = few[i]

    won, effort = np.int64(0), 0
    for first in range(0, len(many), _TILE):
        tile = many[first : first + _TILE]
        _find_buckets(tile, scale, buckets)
        for t in range(len(tile)):
            start, stop = np.int64(starts[buckets[t]]), np.int64(starts[np.uint64(buckets[t] + 1)])
            won += 2 * start
            while True:  # Reading on into higher buckets, or the NaN after the last, adds nothing.
                for i in range(_AT_ONCE):
                    won += _half_wins(tile[t], dealt[np.uint64(start + i)])
                start += _AT_ONCE
                if start >= stop:
                    break
                effort += 1
        if effort > 2 * (first + _TILE):
            return _CROWDED
    return int(won)
