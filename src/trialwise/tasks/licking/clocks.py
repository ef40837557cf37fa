"""Refuse times in other units or on another clock, which would otherwise be fitted as behaviour."""

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError, PassiveSession
from trialwise.tasks.licking.bouts import BOUT_GAP, LONGEST_LAG
from trialwise.tasks.licking.session import IMAGE_PERIOD

UNFLASHED = (
    "The stimulus stays on the screen until it changes, as in TRAINING_0 and TRAINING_1 (static gratings), "
    "so there are no flashed images to fit."
)

# Times are in seconds. A window is where one event lies about another.
Window = tuple[float, float]
_LICK_AT_REWARD: Window = (-IMAGE_PERIOD, 0.25)
_CHANGE_AT_REWARD: Window = (-LONGEST_LAG, 0)
_CHANGE_AT_FREE_REWARD: Window = (-0.2, 0.1)  # One so prompt may be free, though it is not marked.
_HOLD_OFF: Window = (-2.25, -0.1)  # A lick here would have put the change off.
_RESPONSE: Window = (0.15, IMAGE_PERIOD)

_FAR_AWAY = 3 * 3600  # Recordings run for minutes before the task, and for up to two hours after it.
_LONG_SHIFT = 10 * 60
_OFFSET_STEP = 0.05
_OFFSETS = _OFFSET_STEP * np.arange(-18_000, 18_001)
_FEW_REWARDS, _ENOUGH_REWARDS, _ENOUGH_CHANGES = 3, 10, 20


def check_units(onsets: Floats) -> None:
    """Raise unless the sorted onsets are about as far apart as the task's images are in seconds."""
    if len(onsets) < 10:
        return
    short, period, long = np.quantile(np.diff(onsets), [0.25, 0.5, 0.75])
    if LONGEST_LAG < period < 300 and long > 1.1 * short:  # Flashes are regular in any unit.
        raise PassiveSession(UNFLASHED)
    if not IMAGE_PERIOD / 3 <= period <= LONGEST_LAG:
        raise InputError(
            f"The images are typically {period:g} apart, where the task shows one every {IMAGE_PERIOD} s. "
            "Give all times in seconds."
        )


def check_clocks(onsets: Floats, changes: Floats, licks: Floats, earned: Floats, open_loop: bool) -> None:
    """Raise unless the licks and the earned rewards keep the stimuli's time. All times are sorted."""
    start, end = onsets[0], onsets[-1] + IMAGE_PERIOD

    def refuse(what: str, times: Floats, evidence: str, offset: float | None = None) -> InputError:
        cause = f"Are the {what} in milliseconds, or on another clock, or from another session?"
        if offset is not None:
            way = "late" if offset > 0 else "early"
            cause = f"They fit if they are about {abs(offset):,.1f} s {way}, so they are on another clock."
        return InputError(
            f"The {what} run from {times[0]:,.1f} to {times[-1]:,.1f} and the stimuli from {start:,.1f} to "
            f"{onsets[-1]:,.1f} s, and {evidence}. {cause}"
        )

    if len(licks):
        outside = 1 - _share_between(licks, start, end)
        # A shifted record leaves one end of the task empty and overhangs the other.
        late, early = min(licks[0] - start, licks[-1] - end), min(start - licks[0], end - licks[-1])
        shifted = max(late, early) > _LONG_SHIFT and outside > 0.1
        if outside == 1 or shifted or _share_between(licks, start - _FAR_AWAY, end + _FAR_AWAY) < 0.5:
            raise refuse("licks", licks, f"{outside:.0%} of the licks fall outside the stimuli")
    if len(earned) and _share_between(earned, start - _FAR_AWAY, end + _FAR_AWAY) < 0.5:
        raise refuse("rewards", earned, "most rewards fall hours away from the stimuli")

    earned = earned[(earned >= start) & (earned <= end) & ~_has(earned, changes, _CHANGE_AT_FREE_REWARD)]
    bouts = licks[np.diff(licks, prepend=-np.inf) > BOUT_GAP]
    rewarded, licked = len(earned) >= _ENOUGH_REWARDS, _has(earned, licks, _LICK_AT_REWARD)
    if rewarded and _has(earned, changes, _CHANGE_AT_REWARD).mean() < 0.5:
        if licked.mean() < 0.85:
            raise refuse("rewards", earned, "most rewards follow no change")
        offset = _offset_from_changes(changes, licks, bouts)
        raise refuse("licks", licks, "most rewarded licks follow no change", offset)
    if not len(licks):
        return

    if rewarded:
        # Drinking goes on for seconds, so only the start of a bout pins the clock.
        started = _has(earned, bouts, _LICK_AT_REWARD).mean()
        if min(started, licked.mean()) < 0.85:
            matches = _matches(earned, bouts, (-_OFFSET_STEP, _OFFSET_STEP)) / len(earned)
            if matches.max() > max(0.5, started + 0.2):
                evidence = f"only {started:.0%} of the earned rewards come with the start of a bout"
                raise refuse("licks", licks, evidence, _best(matches))
    later = int(np.count_nonzero(earned[~licked] > licks[-1]))
    if later >= 2 and licked[earned <= licks[-1]].sum() >= 0.85 * (len(earned) - later):
        raise InputError(
            f"The licks end at {licks[-1]:,.1f} s, yet {later:,} rewards were earned after that. "
            "Was the lick table cut short?"
        )
    if len(earned) >= _FEW_REWARDS and licked.mean() < (0.85 if rewarded else 0.5):
        evidence = f"only {licked.mean():.0%} of the earned rewards come with a lick"
        raise refuse(
            "licks", licks, evidence, None if rewarded else _offset_from_changes(changes, licks, bouts)
        )

    preceded = _has(changes, licks, _HOLD_OFF)
    if open_loop or len(changes) < _ENOUGH_CHANGES or preceded.sum() < max(5, 0.05 * len(changes)):
        return
    evidence = f"{preceded.mean():.0%} of the changes come just after a lick, which should put them off"
    if (offset := _offset_from_changes(changes, licks, bouts)) is not None:
        raise refuse("licks", licks, evidence, offset)
    if not rewarded:
        raise InputError(
            f"{refuse('licks', licks, evidence)} If changes in your task do not wait for the mouse to stop "
            "licking, say so with open_loop=True."
        )


def _offset_from_changes(changes: Floats, licks: Floats, bouts: Floats) -> float | None:
    """The offset at which changes wait for the licks to stop, and then draw the most bouts."""
    clashes = _matches(changes, licks, _HOLD_OFF)
    overlap = np.searchsorted(changes, licks[-1] - _OFFSETS) - np.searchsorted(changes, licks[0] - _OFFSETS)
    quiet = (clashes <= 0.1 * np.median(clashes)) & (overlap >= max(_ENOUGH_CHANGES, overlap.max() / 2))
    quiet &= _OFFSETS + _HOLD_OFF[0] > _OFFSETS[0]  # Further out, `_matches` sees only part of the window.
    if not quiet.any():
        return None
    return _best(np.where(quiet, _matches(changes, bouts, _RESPONSE) - clashes, -np.inf))


def _matches(events: Floats, others: Floats, window: Window) -> Floats:
    """For each offset by which the others may be late, how many then lie in an event's window."""
    reach = np.searchsorted(others, [events + _OFFSETS[0], events + _OFFSETS[-1]])
    edges, lags = np.append(_OFFSETS, np.inf) - _OFFSET_STEP / 2, np.zeros(len(_OFFSETS))
    for event, first, stop in zip(events, *reach, strict=True):
        lags += np.bincount(np.searchsorted(edges, others[first:stop] - event) - 1, minlength=len(lags))
    below = np.append(0, np.cumsum(lags))
    low, high = (np.searchsorted(edges, _OFFSETS + side).clip(max=len(lags)) for side in window)
    return below[high] - below[(low - 1).clip(min=0)]


def _best(matches: Floats) -> float:
    best = _OFFSETS[matches == matches.max()]
    return float(best[len(best) // 2])


def _share_between(times: Floats, low: float, high: float) -> float:
    return float(np.mean((times >= low) & (times <= high)))


def _has(events: Floats, others: Floats, window: Window) -> Bools:
    """For each event, whether one of the others lies in its window."""
    return np.searchsorted(others, events + window[1], "right") > np.searchsorted(others, events + window[0])
