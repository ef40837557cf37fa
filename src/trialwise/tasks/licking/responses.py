"""What the mouse did and got on each image, beyond whether a bout started."""

import numpy as np
import pandas as pd

from trialwise.arrays import Floats
from trialwise.tasks.licking.bouts import BOUT_GAP, ROUNDING, images_of
from trialwise.tasks.licking.flags import table_flags
from trialwise.tasks.licking.performance import onsets_of, rewards_by_image
from trialwise.tasks.licking.session import Session


def response_times(session: Session) -> Floats:
    """Seconds from each image's onset to the bout that starts on it; NaN without one, or without licks."""
    times, onsets = np.full(len(session.table), np.nan), onsets_of(session)
    if session.licks is None:
        return np.asarray(
            pd.to_numeric(session.table.get("response_time", times), errors="coerce"), np.float64
        )
    licks = np.asarray(session.licks)
    licks = licks[images_of(licks, onsets) >= 0]
    firsts = licks[np.diff(licks, prepend=-np.inf) > BOUT_GAP + ROUNDING]
    images, place = np.unique(images_of(firsts, onsets), return_index=True)
    times[images] = firsts[place] - onsets[images]
    return times


def last_bout_rewarded(session: Session) -> Floats:
    """1 if the latest bout that ended before an image came with a reward, and otherwise 0."""
    flags, index = table_flags(session.table), np.arange(len(session.table))
    starts = flags["bout_start"] == 1
    ends = flags.get("bout_end", starts)
    rewards = np.cumulative_sum(rewards_by_image(session), include_initial=True)
    began = np.maximum.accumulate(np.where(starts, index, 0))
    ended = np.r_[-1, np.maximum.accumulate(np.where(ends, index, -1))[:-1]]
    return np.where(ended >= 0, rewards[ended + 1] > rewards[began[ended]], 0.0)
