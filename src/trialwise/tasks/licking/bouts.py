"""From lick times to the images on which bouts start and end."""

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.tasks.licking.session import IMAGE_PERIOD

BOUT_GAP = 0.7  # A longer gap between licks, in seconds, starts a new bout.
LONGEST_LAG = 1.5  # An event later than this after an onset belongs to no image.
# Times are written as decimals, so in floats 10.8 - 10.1 exceeds 0.7. Differences this small are ties.
ROUNDING = 5e-7


def images_of(times: Floats, onsets: Floats) -> Ints:
    """Find the image of each event, the last with an onset strictly before it, or -1 if it has none."""
    images = np.searchsorted(onsets, times - ROUNDING) - 1
    lags = times - onsets[images]
    longest_lags = np.where(images == len(onsets) - 1, IMAGE_PERIOD, LONGEST_LAG)
    return np.where(lags > longest_lags + ROUNDING, -1, images)


def opens_bout(licks: Floats) -> Bools:
    """Return whether each lick is the first of its bout, given sorted times."""
    return np.diff(licks, prepend=-np.inf) > BOUT_GAP + ROUNDING


def find_bouts(licks: Floats, onsets: Floats) -> tuple[Floats, Bools]:
    """Return `bout_start` and `bout_end` for each image, given sorted times."""
    images = images_of(licks, onsets)
    has_image = images >= 0
    images = images[has_image]
    opens = opens_bout(licks[has_image])
    closes = np.roll(opens, -1)  # The lick before each one that opens a bout, and the very last.
    return mark_bouts(images[opens], images[closes], len(onsets))


def mark_bouts(first: Ints, last: Ints, n_images: int) -> tuple[Floats, Bools]:
    """Return `bout_start` and `bout_end` for each image, given each bout's first and last image."""
    n_starting = np.bincount(first, minlength=n_images)
    n_ending = np.bincount(last, minlength=n_images)
    net_opened = n_starting - n_ending
    open_at_onset = np.cumsum(net_opened) - net_opened

    bout_start = np.zeros(n_images)
    bout_start[open_at_onset > 0] = np.nan
    bout_start[n_starting > 0] = 1.0  # Even where an earlier bout ends on the same image.
    return bout_start, n_ending > 0
