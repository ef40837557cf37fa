"""Turn a session's table into the five strategies that the models weigh."""

from typing import Literal

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats, Ints
from trialwise.tasks.licking.flags import image_after, table_flags

STRATEGIES = ("bias", "visual", "omission", "post_omission", "timing")
HALF_WAIT = 4  # The wait, in images, at which timing is one half in either design.
_STEEPNESS = 5  # The power in the paper's timing curve.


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
    predictors = [flags["is_change"], flags["is_omission"], flags["is_post_omission"], timing_of(table)]
    X = np.zeros((len(table), len(STRATEGIES)))
    X[:, 0] = 1  # The bias.
    for k, predictor in enumerate(predictors, start=1):
        scored_values = predictor[scored]
        if centred:
            if scored_values.min() != scored_values.max():
                X[:, k] = predictor - scored_values.mean()
        elif scored_values.any():
            X[:, k] = predictor
    return X, list(STRATEGIES)


def timing_of(table: pd.DataFrame) -> Floats:
    """Return the timing predictor on each image, from 0 to 1, before any centring."""
    flags = table_flags(table)
    if design_name(table) == "paper":
        return paper_timing(_images_since(flags["bout_end"], at_first_image=0))
    # The course's counter runs one behind the wait, and opens a session at HALF_WAIT.
    wait = _images_since(flags["bout_start"] == 1, at_first_image=HALF_WAIT + 1)
    return course_timing(wait - 1)


def paper_timing(wait: Ints) -> Floats:
    """Return the paper's timing after a wait of so many images since a bout ended."""
    return 1 / (1 + (HALF_WAIT / np.maximum(wait, 1)) ** _STEEPNESS)


def course_timing(counter: Ints) -> Floats:
    """Return the course's timing for a counter that is 0 on the image after a bout starts."""
    return 1 / (1 + np.exp(HALF_WAIT - counter))


def _images_since(events: Bools, at_first_image: int) -> Ints:
    """Count the images since the last earlier event. Until there is one, count on from `at_first_image`."""
    index = np.arange(len(events))
    last_event = np.maximum.accumulate(np.where(image_after(events), index - 1, -at_first_image))
    return index - last_event
