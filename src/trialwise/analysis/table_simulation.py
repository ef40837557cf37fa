"""Draw outcomes from a table's fits, feeding `prev()` the draws."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from trialwise.analysis.saved_model import SavedModel
from trialwise.analysis.table_units import PreparedTable
from trialwise.arrays import Floats, check_whole
from trialwise.models.fit import Fit


def simulate_table(
    fitted: PreparedTable, saved: SavedModel, fits: Mapping[str, Fit], frame: pd.DataFrame, seed: int
) -> Floats:
    """With the random numbers held fixed, each pass settles at least one more trial of every session."""
    check_whole(0, seed=seed)
    outcome, rng, drawn = fitted.settings.outcome, np.random.default_rng(seed), np.full(len(frame), np.nan)
    column, y = fitted.timeline.frame[outcome], fitted.timeline.y
    labels = np.array([*(column.iloc[np.argmax(y == value)] for value in (0, 1)), None], object)
    frame = frame.assign(**{outcome: labels[0]})
    for new in saved.rows_of(frame, in_order=bool(fitted.settings.ordered)):
        respond = fits[new.unit["name"]].response(len(new.rows), new.new_session, rng)
        chance, trials = rng.random(len(new.rows)), new.trials
        while True:
            p, draws = respond(saved.design(new, trials)), trials.y.copy()
            draws[new.shown] = np.where(np.isnan(p), np.nan, chance < p)
            if outcome not in trials.frame or np.array_equal(draws, trials.y, equal_nan=True):
                break
            written = pd.Series(labels[np.nan_to_num(draws, nan=2).astype(np.intp)]).infer_objects()
            trials = replace(trials, y=draws, frame=trials.frame.assign(**{outcome: written}))
        drawn[new.rows] = draws[new.shown]
    return drawn
