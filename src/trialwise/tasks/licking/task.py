"""Play the closed-loop task, in which each lick puts off the next change, with a mouse of given weights.

Time is counted in whole frames of the screen, as on the real rig. So onsets drift off the 0.75 s grid, and
some licks tie with an onset.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.tasks.licking.design import paper_timing

_FRAME = 0.01668  # Seconds.
_FRAMES_PER_IMAGE = 45
_FRAMES_BETWEEN_BOUTS = 43  # Safely over 0.7 s, and less than an image.
_GREY_FRAMES = 18_000  # Five minutes of grey screen come first.
_GRACE = 4  # Images after a change, 3 s, on which a lick puts nothing off.
_WAITS = np.arange(5, 13)  # Images from a lick, or from the end of the grace period, to the next change.
_WAIT_ODDS = 0.7**_WAITS  # Geometric, with p = 0.3.
_SHAM_SHARE = 1 / 8  # Of changes that fall due, those on which the same image is shown again.
_OMISSION_SHARE = 0.05


class Record(NamedTuple):
    """What happened. `logits` and `bout_start` are NaN on the images inside a bout."""

    onsets: Floats
    is_change: Bools
    is_omission: Bools
    timing: Floats
    logits: Floats
    bout_start: Floats
    bout_end: Bools
    licks: Floats
    rewards: Floats


class Extras(NamedTuple):
    """Weights beside the five strategies, and the order of the images that they apply to."""

    steps: Ints  # (T,): how far through the set of images a change would move.
    images: Floats  # (T, images in the set).
    last_bout_rewarded: Floats  # (T,).


def play(weights: Floats, rng: np.random.Generator, extras: Extras | None = None) -> Record:
    """Play a session with these (T, 5) weights, which apply to the strategies before any centring."""
    n = len(weights)
    dropped_frames = rng.random(n) < rng.uniform(0, 0.12)
    onsets = (_GREY_FRAMES + np.cumsum(_FRAMES_PER_IMAGE + dropped_frames)).tolist()
    last_frame = onsets[-1] + _FRAMES_PER_IMAGE - 1
    waits = rng.choice(_WAITS, n, p=_WAIT_ODDS / _WAIT_ODDS.sum()).tolist()
    sham, may_omit = (rng.random((2, n)) < [[_SHAM_SHARE], [_OMISSION_SHARE]]).tolist()
    thresholds = rng.logistic(size=n).tolist()
    # For a bout that starts on each image: frames to its first lick and between licks, and how many licks.
    latencies, paces, short, long = (
        rng.integers(low, high, n).tolist() for low, high in [(10, 40), (6, 11), (1, 4), (16, 29)]
    )
    timing_after = paper_timing(np.arange(n)).tolist()
    bias, visual, omission, post_omission, timed = weights.T.tolist()

    is_change, is_omission, bout_end = np.zeros((3, n), dtype=bool)
    timing, logits, bout_start = [0.0] * n, [np.nan] * n, [np.nan] * n
    licks: list[int] = []
    rewards: list[int] = []
    due, grace_end, licking_until, last_end, omitted = waits[0], 0, -1, 0, False
    image, rewarded = 0, False
    for t in range(n):
        change, after_omission = t == due and not sham[t], omitted
        omitted = may_omit[t] and 0 < t < due - 1 and not after_omission
        if change or omitted:
            is_change[t], is_omission[t] = change, omitted
        if change and extras:
            image = (image + extras.steps[t]) % extras.images.shape[1]
        if t == due:
            grace_end = t + _GRACE
            due = grace_end + waits[t]
        if t <= licking_until:
            continue

        timing[t] = timing_after[t - last_end]
        logit = bias[t] + timed[t] * timing[t]
        if change or omitted or after_omission:
            logit += visual[t] * change + omission[t] * omitted + post_omission[t] * after_omission
        if extras:
            logit += extras.images[t, image] * (not omitted) + extras.last_bout_rewarded[t] * rewarded
        logits[t], bout_start[t] = logit, 0.0
        if logit > thresholds[t]:
            first = max(onsets[t] + latencies[t], licks[-1] + _FRAMES_BETWEEN_BOUTS if licks else 0)
            count = long[t] if change else short[t]  # Drinking takes a while.
            licks += range(first, min(first + count * paces[t], last_frame + 1), paces[t])
            if rewarded := change:
                rewards.append(first)
            licking_until = last_end = bisect_left(onsets, licks[-1]) - 1
            bout_start[t], bout_end[last_end] = 1.0, True
            if last_end > grace_end:
                due = last_end + waits[last_end]

    return Record(
        _seconds(np.array(onsets)),
        is_change,
        is_omission,
        np.array(timing),
        np.array(logits),
        np.array(bout_start),
        bout_end,
        _seconds(np.array(licks)),
        _seconds(np.array(rewards)),
    )


def _seconds(frames: Ints) -> Floats:
    return np.round(frames * _FRAME, 5)
