"""Refuse times in other units or on another clock, which would otherwise be fitted as noise."""

import numpy as np

from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.licking.bouts import LONGEST_LAG
from trialwise.licking.session import IMAGE_PERIOD

# In seconds. Recordings run for minutes before the task, and for up to two hours after it.
_FAR_AWAY = 3 * 3600
_LONG_SHIFT = 10 * 60
_ENOUGH_REWARDS = 20  # Among fewer, a few unflagged free rewards could look like a fault.


def check_units(onsets: Floats) -> None:
    """Raise unless the sorted onsets are about as far apart as the task's images are in seconds."""
    if len(onsets) < 10:
        return
    period = np.median(np.diff(onsets))
    if not IMAGE_PERIOD / 3 <= period <= LONGEST_LAG:
        raise InputError(
            f"The images are typically {period:g} apart, where the task shows one every {IMAGE_PERIOD} s. "
            "Give all times in seconds."
        )


def check_clocks(onsets: Floats, changes: Floats, licks: Floats, earned: Floats) -> None:
    """Raise unless the licks and the earned rewards keep the stimuli's time. All times are sorted."""
    start, end = onsets[0], onsets[-1] + IMAGE_PERIOD

    def refuse(what: str, times: Floats, evidence: str) -> InputError:
        return InputError(
            f"The {what} run from {times[0]:,.1f} to {times[-1]:,.1f} and the stimuli from {start:,.1f} to "
            f"{onsets[-1]:,.1f} s, and {evidence}. Are the {what} in milliseconds, or on another clock?"
        )

    if len(licks):
        outside = 1 - _share_between(licks, start, end)
        # A shifted record leaves one end of the task empty and overhangs the other.
        late, early = min(licks[0] - start, licks[-1] - end), min(start - licks[0], end - licks[-1])
        shifted = max(late, early) > _LONG_SHIFT and outside > 0.1
        if outside == 1 or shifted or _share_between(licks, start - _FAR_AWAY, end + _FAR_AWAY) < 0.5:
            raise refuse("licks", licks, f"{outside:.0%} of the licks fall outside the stimuli")

        # A shorter shift hides among ordinary licks before and after the task, but rewards give it away.
        covered = earned[(earned >= licks[0]) & (earned <= licks[-1])]
        if outside and len(licks) >= len(covered) >= _ENOUGH_REWARDS:
            licked = _share_following(covered, licks, -0.25, IMAGE_PERIOD)
            if licked < 0.7 and _share_following(earned, changes, 0, LONGEST_LAG) >= 0.5:
                raise refuse("licks", licks, f"only {licked:.0%} of the earned rewards come with a lick")

    if len(earned) and _share_between(earned, start - _FAR_AWAY, end + _FAR_AWAY) < 0.5:
        raise refuse("rewards", earned, "most rewards fall hours away from the stimuli")
    during = earned[(earned >= start) & (earned <= end)]
    if len(during) >= _ENOUGH_REWARDS and _share_following(during, changes, 0, LONGEST_LAG) < 0.5:
        if len(licks) and _share_following(during, licks, -0.25, IMAGE_PERIOD) >= 0.7:
            raise refuse("licks", licks, "most rewarded licks follow no change")
        raise refuse("rewards", earned, "most rewards follow no change")


def _share_between(times: Floats, low: float, high: float) -> float:
    return float(np.mean((times >= low) & (times <= high)))


def _share_following(effects: Floats, causes: Floats, soonest: float, latest: float) -> float:
    """The share of effects that come between `soonest` and `latest` seconds after some cause."""
    first, stop = (
        np.searchsorted(causes, effects - latest),
        np.searchsorted(causes, effects - soonest, "right"),
    )
    return float(np.mean(stop > first))
