"""Play the closed-loop task, in which each lick puts off the next change, with a mouse of given weights.

Time is counted in whole frames of the screen, as on the real rig. So onsets drift off the 0.75 s grid, and
some licks tie with an onset.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.tasks.licking.design import paper_timing

_SECONDS_PER_FRAME = 0.01668
_FRAMES_PER_IMAGE = 45
_GREY_FRAMES = 18_000  # Five minutes of grey screen come first.
_MOST_DROPPED_SHARE = 0.12  # Of a session's images, up to this share come a frame late.

_GRACE = 4  # Images after a change, 3 s, on which a lick puts nothing off.
_WAITS = np.arange(5, 13)  # Images from a lick, or from the end of the grace period, to the next change.
_WAIT_ODDS = 0.7**_WAITS  # Geometric, with p = 0.3.
_SHAM_SHARE = 1 / 8  # Of changes that fall due, those on which the same image is shown again.
_OMISSION_SHARE = 0.05  # Of the images that may be omitted, those that are.

_FRAMES_BETWEEN_BOUTS = 43  # Safely over 0.7 s, and less than an image.
# Each of these is drawn from its first limit up to, but not including, its second.
_LATENCY_FRAMES = (10, 40)  # From an onset to the first lick.
_FRAMES_BETWEEN_LICKS = (6, 11)
_UNREWARDED_LICKS = (1, 4)
_REWARDED_LICKS = (16, 29)  # Drinking takes a while.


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
    images: Floats  # (T, images in the set): the weight of each image.
    last_bout_rewarded: Floats  # (T,): the weight of a reward in the latest bout.


class _Bouts:
    """The bout that the mouse would make on each image, drawn before it is known where any starts."""

    def __init__(self, onsets: list[int], rng: np.random.Generator) -> None:
        n_images = len(onsets)
        self.onsets = onsets
        self.end_of_session = onsets[-1] + _FRAMES_PER_IMAGE
        self.latencies = rng.integers(*_LATENCY_FRAMES, n_images).tolist()
        self.intervals = rng.integers(*_FRAMES_BETWEEN_LICKS, n_images).tolist()
        self.unrewarded_licks = rng.integers(*_UNREWARDED_LICKS, n_images).tolist()
        self.rewarded_licks = rng.integers(*_REWARDED_LICKS, n_images).tolist()

    def licks(self, t: int, rewarded: bool, earlier_licks: list[int]) -> range:
        """Return the frames of the licks in a bout that starts on image `t`."""
        first = self.onsets[t] + self.latencies[t]
        if earlier_licks:
            first = max(first, earlier_licks[-1] + _FRAMES_BETWEEN_BOUTS)
        n_licks = self.rewarded_licks[t] if rewarded else self.unrewarded_licks[t]
        interval = self.intervals[t]
        return range(first, min(first + n_licks * interval, self.end_of_session), interval)


def play(weights: Floats, rng: np.random.Generator, extras: Extras | None = None) -> Record:
    """Play a session with these (T, 5) weights, which apply to the strategies before any centring."""
    # Everything random is drawn first, and into lists, which a Python loop reads faster than arrays.
    n_images = len(weights)
    onsets = _draw_onsets(n_images, rng)
    waits = rng.choice(_WAITS, n_images, p=_WAIT_ODDS / _WAIT_ODDS.sum()).tolist()
    sham = (rng.random(n_images) < _SHAM_SHARE).tolist()
    may_omit = (rng.random(n_images) < _OMISSION_SHARE).tolist()
    thresholds = rng.logistic(size=n_images).tolist()  # A logit exceeds one with the chance expit(logit).
    bouts = _Bouts(onsets, rng)
    timing_after_wait = paper_timing(np.arange(n_images)).tolist()
    bias, visual_weight, omission_weight, post_omission_weight, timing_weight = weights.T.tolist()

    is_change = np.zeros(n_images, dtype=bool)
    is_omission = np.zeros(n_images, dtype=bool)
    bout_end = np.zeros(n_images, dtype=bool)
    timing = [0.0] * n_images
    logits = [np.nan] * n_images
    bout_start = [np.nan] * n_images
    licks: list[int] = []
    rewards: list[int] = []

    # These four are positions in the session, like `t`.
    change_due = waits[0]
    grace_end = 0
    last_bout_end = 0
    next_choice = 0
    image_in_set = 0
    omitted = False
    last_bout_rewarded = False

    for t in range(n_images):
        # The rig shows an image, or omits it.
        change = t == change_due and not sham[t]
        after_omission = omitted
        omitted = may_omit[t] and 0 < t < change_due - 1 and not after_omission
        if omitted:
            is_omission[t] = True
        if change:
            is_change[t] = True
            if extras is not None:
                image_in_set = (image_in_set + extras.steps[t]) % extras.images.shape[1]
        if t == change_due:
            grace_end = t + _GRACE
            change_due = grace_end + waits[t]
        if t < next_choice:  # The mouse is still licking.
            continue

        # The mouse chooses.
        timing[t] = timing_after_wait[t - last_bout_end]
        logit = bias[t] + timing_weight[t] * timing[t]
        if change:
            logit += visual_weight[t]
        elif omitted:
            logit += omission_weight[t]
        elif after_omission:
            logit += post_omission_weight[t]
        if extras is not None:
            image_weight = 0.0 if omitted else extras.images[t, image_in_set]
            reward_weight = extras.last_bout_rewarded[t] if last_bout_rewarded else 0.0
            logit += image_weight + reward_weight
        logits[t] = logit
        bout_start[t] = 0.0

        # A bout is rewarded if it starts on a change, and puts off the next unless it ends within the grace.
        if logit > thresholds[t]:
            bout = bouts.licks(t, change, licks)
            licks.extend(bout)
            if change:
                rewards.append(bout.start)
            last_bout_rewarded = change
            last_bout_end = bisect_left(onsets, licks[-1]) - 1
            next_choice = last_bout_end + 1
            bout_start[t] = 1.0
            bout_end[last_bout_end] = True
            if last_bout_end > grace_end:
                change_due = last_bout_end + waits[last_bout_end]

    return Record(
        onsets=_seconds(onsets),
        is_change=is_change,
        is_omission=is_omission,
        timing=np.array(timing),
        logits=np.array(logits),
        bout_start=np.array(bout_start),
        bout_end=bout_end,
        licks=_seconds(licks),
        rewards=_seconds(rewards),
    )


def _draw_onsets(n_images: int, rng: np.random.Generator) -> list[int]:
    """Return the frame on which each image starts."""
    draws = rng.random(n_images)
    dropped_share = rng.uniform(0, _MOST_DROPPED_SHARE)
    durations = np.where(draws < dropped_share, _FRAMES_PER_IMAGE + 1, _FRAMES_PER_IMAGE)
    return (_GREY_FRAMES + np.cumsum(durations)).tolist()


def _seconds(frames: list[int]) -> Floats:
    """Return the times of these frames, to five decimals."""
    return np.round(np.array(frames) * _SECONDS_PER_FRAME, 5)
