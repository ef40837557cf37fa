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
    longest = np.where(images == len(onsets) - 1, IMAGE_PERIOD, LONGEST_LAG)
    return np.where(times - onsets[images] > longest + ROUNDING, -1, images)


def find_bouts(licks: Floats, onsets: Floats) -> tuple[Floats, Bools]:
    """Return `bout_start` and `bout_end` for each image, given sorted times."""
    images = images_of(licks, onsets)
    licks, images = licks[images >= 0], images[images >= 0]
    opens = np.diff(licks, prepend=-np.inf) > BOUT_GAP + ROUNDING
    return mark_bouts(images[opens], images[np.roll(opens, -1)], len(onsets))


def mark_bouts(first: Ints, last: Ints, n_images: int) -> tuple[Floats, Bools]:
    """Return `bout_start` and `bout_end` for each image, given each bout's first and last image."""
    starting, ending = np.bincount(first, minlength=n_images), np.bincount(last, minlength=n_images)
    carried_in = np.cumsum(starting - ending) - (starting - ending)
    return np.where(starting > 0, 1.0, np.where(carried_in > 0, np.nan, 0.0)), ending > 0
