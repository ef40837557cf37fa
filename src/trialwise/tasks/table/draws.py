"""Draw outcomes from a table's fits, feeding `prev()` the draws."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trialwise.arrays import Floats, check_whole
from trialwise.models.fit import Fit
from trialwise.models.simulation import draw_outcomes
from trialwise.tasks.table.saved_model import NewRows, SavedModel
from trialwise.tasks.table.units import PreparedTable

_BLANK = 2  # The place of a blank after the labels of 0 and 1.


def simulate_table(
    fitted: PreparedTable, saved: SavedModel, fits: Mapping[str, Fit], frame: pd.DataFrame, seed: int
) -> Floats:
    """Return an outcome for each row of a table, from the fit of the unit that it belongs to."""
    check_whole(0, seed=seed)
    rng = np.random.default_rng(seed)
    column = fitted.timeline.frame[saved.outcome]
    negative, positive = (column.iloc[np.argmax(fitted.timeline.y == outcome)] for outcome in (0, 1))
    labels = np.array([negative, positive, None], object)

    drawn = np.full(len(frame), np.nan)
    for new in saved.rows_of(
        frame.assign(**{saved.outcome: negative}), in_order=bool(fitted.settings.ordered)
    ):
        predictor = fits[new.unit.name].simulator(len(new.rows), new.new_session, rng)
        chances = rng.random(len(new.rows))
        if saved.outcome in saved.encoding.columns:
            redesign = partial(_design_given, saved, new, labels)
            drawn[new.rows] = draw_outcomes(predictor, redesign, new.new_session, chances)
        else:
            drawn[new.rows] = draw_outcomes(
                predictor, saved.design(new, new.context), new.new_session, chances
            )
    return drawn


def _design_given(saved: SavedModel, new: NewRows, labels: NDArray[Any], outcomes: Floats) -> Floats:
    """Return a unit's design, had its outcomes been these."""
    y = new.context.y.copy()
    y[new.own] = outcomes
    written = pd.Series(labels[np.nan_to_num(y, nan=_BLANK).astype(np.intp)]).infer_objects()
    frame = new.context.frame.assign(**{saved.outcome: written})
    return saved.design(new, replace(new.context, y=y, frame=frame))
