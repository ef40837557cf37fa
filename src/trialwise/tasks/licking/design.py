"""Turn a session's table into the five strategies that the models weigh."""

from typing import Literal

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats, Ints
from trialwise.tasks.licking.flags import image_after, table_flags

STRATEGIES = ("bias", "visual", "omission", "post_omission", "timing")
HALF_WAIT = 4  # The wait, in images, at which timing is one half in either design.


def design_name(table: pd.DataFrame) -> Literal["paper", "course"]:
    """Name the design that `build_design_matrix` uses: the paper's if the table says where bouts end.

    Examples
    --------
    >>> design_name(pd.DataFrame({"is_change": [0, 1], "bout_start": [0, 1]}))
    'course'
    """
    return "paper" if "bout_end" in table else "course"


def build_design_matrix(table: pd.DataFrame) -> tuple[Floats, list[str]]:
    """Build the predictors of a bout start on each image.

    With a `bout_end` column this is the design of Piet et al. 2024: timing counts images from the end of the
    last bout, and every column but bias is centred on the scored rows. Otherwise it is the SWC course's:
    timing counts from the start of the last bout, and nothing is centred.

    Parameters
    ----------
    table
        A row an image, in time order, with `is_change` and `bout_start`, and optionally `is_omission`,
        `is_post_omission` and `bout_end`.

    Returns
    -------
    X : ndarray, (T, 5)
        A strategy that never occurs on a scored row has a column of zeros.
    cols : list of str
        bias, visual, omission, post_omission, timing.

    Examples
    --------
    >>> X, cols = build_design_matrix(pd.DataFrame({"is_change": [0, 1, 0], "bout_start": [0, 1, 0]}))
    >>> X[:, cols.index("timing")].round(3)
    array([0.5  , 0.731, 0.018])
    """
    flags = table_flags(table)
    scored = ~np.isnan(flags["bout_start"])
    centred = design_name(table) == "paper"
    timing = timing_of(table)
    X = np.zeros((len(table), len(STRATEGIES)))
    X[:, 0] = 1
    for k, column in enumerate(
        [flags["is_change"], flags["is_omission"], flags["is_post_omission"], timing], 1
    ):
        seen = column[scored]
        if centred and seen.min() != seen.max():
            X[:, k] = column - seen.mean()
        elif not centred and seen.any():
            X[:, k] = column
    return X, list(STRATEGIES)


def timing_of(table: pd.DataFrame) -> Floats:
    """The timing predictor on each image, from 0 to 1, before any centring."""
    flags = table_flags(table)
    if design_name(table) == "paper":
        return paper_timing(_images_since(flags["bout_end"], before_any=0))
    return course_timing(_images_since(flags["bout_start"] == 1, before_any=HALF_WAIT + 1) - 1)


def paper_timing(wait: Ints) -> Floats:
    """Timing after a wait of so many images since a bout ended."""
    return 1 / (1 + (HALF_WAIT / np.maximum(wait, 1)) ** 5)


def course_timing(counter: Ints) -> Floats:
    """Timing for a counter that is 0 on the image after a bout starts."""
    return 1 / (1 + np.exp(HALF_WAIT - counter))


def _images_since(events: Bools, before_any: int) -> Ints:
    """Count the images since the last earlier event. The first image counts `before_any`."""
    index = np.arange(len(events))
    return index - np.maximum.accumulate(np.where(image_after(events), index - 1, -before_any))
