"""How well a mouse did the task, and when it was doing it at all."""

import math
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from trialwise.arrays import Bools, Floats, Ints
from trialwise.tasks.licking.bouts import images_of
from trialwise.tasks.licking.flags import table_flags
from trialwise.tasks.licking.session import IMAGE_PERIOD, Session

_ENGAGED_REWARD_RATE = 1 / 120  # A mouse that gets more rewards a second than this is engaged.
_ENGAGED_BOUT_RATE = 0.1  # So is one that starts more bouts a second than this.
_SMOOTHING_SD = 60  # In images, of the Gaussian that smooths both rates.
_SMOOTHING_REACH = 4 * _SMOOTHING_SD  # Where the Gaussian is cut off, on either side.
_RATE_LIMITS = (0.01, 0.99)  # For d', which would be infinite at a rate of 0 or 1.
# Seconds from a change to its free reward, which may be logged just before the screen shows the image.
_FREE_REWARD_LAGS = (-0.25, 1.0)


@dataclass(frozen=True)
class Performance:
    """A session's performance. A rate with no image to count is NaN, and so then is d'.

    Attributes
    ----------
    hit_rate
        The share of scored changes on which a bout starts, leaving out those that had a free reward.
    false_alarm_rate
        The share of the other scored images on which a bout starts.
    d_prime
        The difference of the two rates' normal quantiles, each rate clipped to [0.01, 0.99].
    fraction_engaged
        The share of all images on which the mouse was `engaged`.
    """

    hit_rate: float
    false_alarm_rate: float
    d_prime: float
    fraction_engaged: float

    def to_frame(self) -> pd.DataFrame:
        """Return the measures as one row."""
        return pd.DataFrame([asdict(self)])

    def __str__(self) -> str:
        hit_rate = _formatted(self.hit_rate, ".1%")
        false_alarm_rate = _formatted(self.false_alarm_rate, ".1%")
        d_prime = _formatted(self.d_prime, ".2f")
        return (
            f"hit rate {hit_rate}, false-alarm rate {false_alarm_rate}, "
            f"d' {d_prime}, engaged on {self.fraction_engaged:.1%} of images"
        )


def performance(session: Session) -> Performance:
    """Measure a session's hits, false alarms and engagement.

    Where the rewards are unknown, none is taken to be free.

    Examples
    --------
    >>> table = pd.DataFrame({"is_change": [0, 1, 0, 0, 1, 0], "bout_start": [0, 1, 0, 1, 0, 0]})
    >>> print(performance(Session(table)))
    hit rate 50.0%, false-alarm rate 25.0%, d' 0.67, engaged on 100.0% of images
    """
    flags = table_flags(session.table)
    bout_start = flags["bout_start"]
    is_change = flags["is_change"]
    hit_rate = _response_rate(bout_start[is_change & ~_near_free_reward(session)])
    false_alarm_rate = _response_rate(bout_start[~is_change])
    z_hits, z_false_alarms = ndtri(np.clip([hit_rate, false_alarm_rate], *_RATE_LIMITS))
    return Performance(
        hit_rate=hit_rate,
        false_alarm_rate=false_alarm_rate,
        d_prime=float(z_hits - z_false_alarms),
        fraction_engaged=float(engaged(session).mean()),
    )


def engaged(session: Session) -> Bools:
    """Say for each image whether the mouse was doing the task.

    It was if it got more than a reward every 120 s, free ones included, or started more than a bout every
    10 s. Both rates are smoothed by a centred Gaussian with an SD of 60 images. Where the rewards are
    unknown, each hit counts as one, as it does in the task.

    Examples
    --------
    >>> quits = pd.DataFrame({"is_change": 0, "bout_start": [1, 0] * 500 + [0] * 1000})
    >>> engaged(Session(quits))[[0, 900, 1200]].tolist()
    [True, True, False]
    """
    reward_rate, bout_rate = rolling_rates(session)
    return (reward_rate > _ENGAGED_REWARD_RATE) | (bout_rate > _ENGAGED_BOUT_RATE)


def rolling_rates(session: Session) -> tuple[Floats, Floats]:
    """Return the rewards a second and the bouts a second, around each image."""
    bouts = table_flags(session.table)["bout_start"] == 1
    # Dividing by the smoothed time keeps the rates unbiased at the ends of the session.
    seconds = _smooth(np.full(len(bouts), IMAGE_PERIOD))
    return _smooth(rewards_by_image(session)) / seconds, _smooth(bouts) / seconds


def rewards_by_image(session: Session) -> Ints:
    """Count the rewards on each image.

    The count comes from the rewards' times; or else from a column `reward`, as in a saved table; or else
    each hit counts as one.
    """
    table = session.table
    if session.rewards is not None:
        images = images_of(np.asarray(session.rewards), onsets_of(session))
        return np.bincount(images[images >= 0], minlength=len(table))
    if "reward" in table and table["reward"].isin([0, 1, 2]).all():
        return table["reward"].to_numpy(np.int64)
    flags = table_flags(table)
    is_hit = (flags["bout_start"] == 1) & flags["is_change"]
    return is_hit.astype(np.int64)


def onsets_of(session: Session) -> Floats:
    """Return the time of each image, in seconds."""
    return session.table["time"].to_numpy(dtype=np.float64)


def _response_rate(bout_start: Floats) -> float:
    """Return the share of the scored images on which a bout starts, or NaN if none is scored."""
    scored = bout_start[~np.isnan(bout_start)]
    return float(scored.mean()) if len(scored) else math.nan


def _smooth(counts: Floats | Ints | Bools) -> Floats:
    """Return the sum of the counts around each image, weighted by a Gaussian."""
    distances = np.arange(-_SMOOTHING_REACH, _SMOOTHING_REACH + 1)
    gaussian = np.exp(-0.5 * (distances / _SMOOTHING_SD) ** 2)
    return np.convolve(counts, gaussian)[_SMOOTHING_REACH:-_SMOOTHING_REACH]


def _near_free_reward(session: Session) -> Bools:
    """Return whether each image came with a free reward."""
    if session.rewards is None or session.free_rewards is None:
        return np.zeros(len(session.table), dtype=bool)
    free_times = np.asarray(session.rewards)[np.asarray(session.free_rewards, dtype=bool)]
    onsets = onsets_of(session)
    soonest, latest = _FREE_REWARD_LAGS
    return np.searchsorted(free_times, onsets + latest) > np.searchsorted(free_times, onsets + soonest)


def _formatted(value: float, form: str) -> str:
    return "unknown" if math.isnan(value) else format(value, form)
