"""What the mouse did and got on each image, beyond whether a bout started."""

import numpy as np
import pandas as pd

from trialwise.arrays import Floats
from trialwise.tasks.licking.bouts import images_of, opens_bout
from trialwise.tasks.licking.flags import table_flags
from trialwise.tasks.licking.performance import onsets_of, rewards_by_image
from trialwise.tasks.licking.session import Session


def response_times(session: Session) -> Floats:
    """Return the seconds from each image's onset to the bout that starts on it, or NaN if none does.

    Where the licks are unknown, this is the table's own `response_time`, or else NaN throughout.
    """
    onsets = onsets_of(session)
    times = np.full(len(onsets), np.nan)
    if session.licks is None:
        if "response_time" in session.table:
            return np.asarray(pd.to_numeric(session.table["response_time"], errors="coerce"), np.float64)
        return times

    licks = np.asarray(session.licks)
    licks = licks[images_of(licks, onsets) >= 0]
    bout_times = licks[opens_bout(licks)]
    images, first_bouts = np.unique(images_of(bout_times, onsets), return_index=True)
    times[images] = bout_times[first_bouts] - onsets[images]
    return times


def last_bout_rewarded(session: Session) -> Floats:
    """Return 1 for each image if the latest bout that ended before it came with a reward, and otherwise 0."""
    flags = table_flags(session.table)
    starts = flags["bout_start"] == 1
    ends = flags.get("bout_end", starts)

    index = np.arange(len(starts))
    latest_start = np.maximum.accumulate(np.where(starts, index, 0))
    latest_end = np.maximum.accumulate(np.where(ends, index, -1))
    # For each image, the last and the first image of the bout before it. The last is -1 until one has ended.
    last_image = np.append(-1, latest_end[:-1])
    first_image = latest_start[last_image]

    rewards_before = np.cumulative_sum(rewards_by_image(session), include_initial=True)
    rewarded = rewards_before[last_image + 1] > rewards_before[first_image]
    return np.where(last_image >= 0, rewarded, 0.0)
