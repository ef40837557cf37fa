"""Refuse times in other units or on another clock, which would otherwise be fitted as behaviour."""

from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError, PassiveSession
from trialwise.tasks.licking.bouts import LONGEST_LAG, opens_bout
from trialwise.tasks.licking.session import IMAGE_PERIOD

UNFLASHED = (
    "The stimulus stays on the screen until it changes, as in TRAINING_0 and TRAINING_1 (static gratings), "
    "so there are no flashed images to fit."
)

_FEWEST_ONSETS = 10  # With fewer, their spacing says too little about their unit.
_LONGEST_STATIC_PERIOD = 300  # Seconds. Stimuli that seem to last longer are timed in another unit.
_IRREGULAR_SPREAD = 1.1  # The upper quartile of the gaps between flashes is below this times the lower.


class _Window(NamedTuple):
    """Where one event lies about another, in seconds after it."""

    start: float
    end: float


_LICK_AT_REWARD = _Window(-IMAGE_PERIOD, 0.25)
_CHANGE_AT_REWARD = _Window(-LONGEST_LAG, 0)
_CHANGE_AT_FREE_REWARD = _Window(-0.2, 0.1)  # One so prompt may be free, though it is not marked.
_HOLD_OFF = _Window(-2.25, -0.1)  # A lick here would have put the change off.
_RESPONSE = _Window(0.15, IMAGE_PERIOD)  # A bout that starts here answers the change.

_FAR_AWAY = 3 * 3600  # Seconds. Recordings run for minutes before the task, and for up to two hours after.
_LONG_SHIFT = 10 * 60  # Seconds by which both ends of the licks must miss the task's, to look shifted.
_SHIFTED_SHARE = 0.1  # More of the licks than this must then fall outside the task, too.

_FEW_REWARDS = 3  # Fewer than this are not matched with licks.
_ENOUGH_REWARDS = 10  # So many can vouch for the clock.
_ENOUGH_CHANGES = 20  # So many can show whether changes wait for the licks to stop.
_MOST = 0.5  # Of the events, the least that must fit where the check is lenient.
_NEARLY_ALL = 0.85  # The same, where it is strict.
_CLEAR_GAIN = 0.2  # An offset is believed if it fits this much larger a share of the rewards.
_FEWEST_UNLICKED_REWARDS = 2  # After the last lick, to show that the licks were cut short.
_FEWEST_CLASHES = 5  # Changes just after a lick, which count against the clock from this number up,
_LEAST_CLASH_SHARE = 0.05  # and from this share of the changes up.
_QUIET_SHARE = 0.1  # The right offset leaves at most this share of the clashes that a typical one does.

# The offsets tried, in seconds by which the licks may be late: up to 15 minutes either way.
_OFFSET_STEP = 0.05
_OFFSETS = _OFFSET_STEP * np.arange(-18_000, 18_001)


class _Events(NamedTuple):
    """The sorted times, in seconds, that are checked against each other."""

    onsets: Floats
    changes: Floats
    licks: Floats
    bouts: Floats  # The first lick of each.
    rewards: Floats  # Those within the task that were surely earned.
    reward_has_lick: Bools

    @property
    def has_enough_rewards(self) -> bool:
        return len(self.rewards) >= _ENOUGH_REWARDS


def check_units(onsets: Floats) -> None:
    """Raise unless the sorted onsets are about as far apart as the task's images are in seconds."""
    if len(onsets) < _FEWEST_ONSETS:
        return
    short_gap, period, long_gap = np.quantile(np.diff(onsets), [0.25, 0.5, 0.75])
    irregular = long_gap > _IRREGULAR_SPREAD * short_gap  # Flashes are regular in any unit.
    if irregular and LONGEST_LAG < period < _LONGEST_STATIC_PERIOD:
        raise PassiveSession(UNFLASHED)
    if not IMAGE_PERIOD / 3 <= period <= LONGEST_LAG:
        raise InputError(
            f"The images are typically {period:g} apart, where the task shows one every {IMAGE_PERIOD} s. "
            "Give all times in seconds."
        )


def check_clocks(onsets: Floats, changes: Floats, licks: Floats, earned: Floats, open_loop: bool) -> None:
    """Raise unless the licks and the earned rewards keep the stimuli's time. All times are sorted."""
    if len(licks):
        _check_licks_overlap_task(licks, onsets)
    if len(earned) and _is_far_from_task(earned, onsets):
        evidence = "most rewards fall hours away from the stimuli"
        raise InputError(_clock_fault("rewards", earned, onsets, evidence))

    may_be_free = _has_in_window(earned, changes, _CHANGE_AT_FREE_REWARD)
    rewards = earned[_is_during_task(earned, onsets) & ~may_be_free]
    events = _Events(
        onsets=onsets,
        changes=changes,
        licks=licks,
        bouts=licks[opens_bout(licks)],
        rewards=rewards,
        reward_has_lick=_has_in_window(rewards, licks, _LICK_AT_REWARD),
    )
    _check_rewards_follow_changes(events)
    if not len(licks):
        return
    _check_rewards_start_bouts(events)
    _check_licks_not_cut_short(events)
    _check_rewards_have_licks(events)
    if not open_loop:
        _check_licks_put_off_changes(events)


def _check_licks_overlap_task(licks: Floats, onsets: Floats) -> None:
    """Raise if the licks lie wholly outside the task, far from it, or shifted along it."""
    start, end = _task_span(onsets)
    share_outside = 1 - float(np.mean(_is_during_task(licks, onsets)))
    # A shifted record leaves one end of the task empty and overhangs the other.
    late_by = min(licks[0] - start, licks[-1] - end)
    early_by = min(start - licks[0], end - licks[-1])
    shifted = max(late_by, early_by) > _LONG_SHIFT and share_outside > _SHIFTED_SHARE
    if share_outside == 1 or shifted or _is_far_from_task(licks, onsets):
        evidence = f"{share_outside:.0%} of the licks fall outside the stimuli"
        raise InputError(_clock_fault("licks", licks, onsets, evidence))


def _check_rewards_follow_changes(events: _Events) -> None:
    """Raise unless most rewards come just after a change. If they keep time with the licks, blame those."""
    if not events.has_enough_rewards:
        return
    if _has_in_window(events.rewards, events.changes, _CHANGE_AT_REWARD).mean() >= _MOST:
        return
    if events.reward_has_lick.mean() < _NEARLY_ALL:
        evidence = "most rewards follow no change"
        raise InputError(_clock_fault("rewards", events.rewards, events.onsets, evidence))
    evidence = "most rewarded licks follow no change"
    raise InputError(_lick_fault(events, evidence, _offset_from_changes(events)))


def _check_rewards_start_bouts(events: _Events) -> None:
    """Raise if the rewards would come with the starts of bouts far better at some offset."""
    if not events.has_enough_rewards:
        return
    # Drinking goes on for seconds, so only the start of a bout pins the clock.
    share_with_bout = _has_in_window(events.rewards, events.bouts, _LICK_AT_REWARD).mean()
    if share_with_bout >= _NEARLY_ALL and events.reward_has_lick.mean() >= _NEARLY_ALL:
        return
    at_reward = _Window(-_OFFSET_STEP, _OFFSET_STEP)
    share_by_offset = _count_by_offset(events.rewards, events.bouts, at_reward) / len(events.rewards)
    if share_by_offset.max() > max(_MOST, share_with_bout + _CLEAR_GAIN):
        evidence = f"only {share_with_bout:.0%} of the earned rewards come with the start of a bout"
        raise InputError(_lick_fault(events, evidence, _best_offset(share_by_offset)))


def _check_licks_not_cut_short(events: _Events) -> None:
    """Raise if rewards come with licks until the licks end, and then go on without them."""
    last_lick = events.licks[-1]
    is_later = events.rewards > last_lick
    n_later = int(np.count_nonzero(is_later & ~events.reward_has_lick))
    if n_later < _FEWEST_UNLICKED_REWARDS:
        return
    n_earlier_with_lick = np.count_nonzero(~is_later & events.reward_has_lick)
    if n_earlier_with_lick >= _NEARLY_ALL * (len(events.rewards) - n_later):
        raise InputError(
            f"The licks end at {last_lick:,.1f} s, yet {n_later:,} rewards were earned after that. "
            "Was the lick table cut short?"
        )


def _check_rewards_have_licks(events: _Events) -> None:
    """Raise unless nearly all the rewards come with a lick or, if there are only a few, most of them."""
    if len(events.rewards) < _FEW_REWARDS:
        return
    share_with_lick = events.reward_has_lick.mean()
    least_share = _NEARLY_ALL if events.has_enough_rewards else _MOST
    if share_with_lick >= least_share:
        return
    evidence = f"only {share_with_lick:.0%} of the earned rewards come with a lick"
    offset = None if events.has_enough_rewards else _offset_from_changes(events)
    raise InputError(_lick_fault(events, evidence, offset))


def _check_licks_put_off_changes(events: _Events) -> None:
    """Raise if changes often come just after a lick, unless the rewards vouch for the clock."""
    n_changes = len(events.changes)
    if n_changes < _ENOUGH_CHANGES:
        return
    clashes = _has_in_window(events.changes, events.licks, _HOLD_OFF)
    if clashes.sum() < max(_FEWEST_CLASHES, _LEAST_CLASH_SHARE * n_changes):
        return
    evidence = f"{clashes.mean():.0%} of the changes come just after a lick, which should put them off"
    offset = _offset_from_changes(events)
    if offset is not None:
        raise InputError(_lick_fault(events, evidence, offset))
    if not events.has_enough_rewards:
        raise InputError(
            f"{_lick_fault(events, evidence)} If changes in your task do not wait for the mouse to stop "
            "licking, say so with open_loop=True."
        )


def _lick_fault(events: _Events, evidence: str, offset: float | None = None) -> str:
    return _clock_fault("licks", events.licks, events.onsets, evidence, offset)


def _clock_fault(noun: str, times: Floats, onsets: Floats, evidence: str, offset: float | None = None) -> str:
    """Say that these times do not fit the stimuli, why not, and by how much if that is known."""
    if offset is None:
        cause = f"Are the {noun} in milliseconds, or on another clock, or from another session?"
    else:
        direction = "late" if offset > 0 else "early"
        cause = f"They fit if they are about {abs(offset):,.1f} s {direction}, so they are on another clock."
    return (
        f"The {noun} run from {times[0]:,.1f} to {times[-1]:,.1f} and the stimuli from {onsets[0]:,.1f} to "
        f"{onsets[-1]:,.1f} s, and {evidence}. {cause}"
    )


def _offset_from_changes(events: _Events) -> float | None:
    """Return the offset at which changes wait for the licks to stop, and then draw the most bouts.

    Return None if they wait at no offset.
    """
    clashes = _count_by_offset(events.changes, events.licks, _HOLD_OFF)
    quiet = clashes <= _QUIET_SHARE * np.median(clashes)

    # An offset that moves the licks away from the changes is quiet for no good reason.
    changes_before_first_lick = np.searchsorted(events.changes, events.licks[0] - _OFFSETS)
    changes_before_last_lick = np.searchsorted(events.changes, events.licks[-1] - _OFFSETS)
    overlap = changes_before_last_lick - changes_before_first_lick
    quiet &= overlap >= max(_ENOUGH_CHANGES, overlap.max() / 2)
    # So is one so far out that only part of its window is counted.
    quiet &= _OFFSETS + _HOLD_OFF.start > _OFFSETS[0]
    if not quiet.any():
        return None

    responses = _count_by_offset(events.changes, events.bouts, _RESPONSE)
    return _best_offset(np.where(quiet, responses - clashes, -np.inf))


def _count_by_offset(anchors: Floats, times: Floats, window: _Window) -> Floats:
    """Count the times that lie in an anchor's window, for each offset by which they may be late."""
    # A histogram of the lag from every anchor to every time, with a bin centred on each offset.
    n_bins = len(_OFFSETS)
    edges = np.append(_OFFSETS, np.inf) - _OFFSET_STEP / 2
    histogram = np.zeros(n_bins)
    starts = np.searchsorted(times, anchors + _OFFSETS[0])
    stops = np.searchsorted(times, anchors + _OFFSETS[-1])
    for anchor, start, stop in zip(anchors, starts, stops, strict=True):
        lags = times[start:stop] - anchor
        histogram += np.bincount(np.searchsorted(edges, lags) - 1, minlength=n_bins)

    # Each offset's count is the sum of the bins that its window touches.
    count_before_bin = np.append(0, np.cumsum(histogram))
    start_bins = (np.searchsorted(edges, _OFFSETS + window.start) - 1).clip(min=0, max=n_bins - 1)
    stop_bins = np.searchsorted(edges, _OFFSETS + window.end).clip(max=n_bins)
    return count_before_bin[stop_bins] - count_before_bin[start_bins]


def _best_offset(scores: Floats) -> float:
    """Return the offset with the highest score, or the middle one of those that tie."""
    best = _OFFSETS[scores == scores.max()]
    return float(best[len(best) // 2])


def _task_span(onsets: Floats) -> tuple[float, float]:
    """Return when the first image starts and the last one ends."""
    return onsets[0], onsets[-1] + IMAGE_PERIOD


def _is_during_task(times: Floats, onsets: Floats, margin: float = 0) -> Bools:
    start, end = _task_span(onsets)
    return (times >= start - margin) & (times <= end + margin)


def _is_far_from_task(times: Floats, onsets: Floats) -> bool:
    """Return whether most of the times are hours away from the task."""
    return bool(_is_during_task(times, onsets, margin=_FAR_AWAY).mean() < _MOST)


def _has_in_window(anchors: Floats, times: Floats, window: _Window) -> Bools:
    """Return for each anchor whether one of the times lies in its window."""
    n_before_window = np.searchsorted(times, anchors + window.start)
    n_by_end_of_window = np.searchsorted(times, anchors + window.end, side="right")
    return n_by_end_of_window > n_before_window
