"""`predictions.csv` and `trial_weights.csv` of `fit`, which have a row for each of the table's."""

import numpy as np
import pandas as pd

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.exports.summary import INPUT_PREFIX
from trialwise.labels import kept_apart
from trialwise.models.info import BASELINE
from trialwise.models.predictor import sigmoid
from trialwise.outcomes import has_outcome
from trialwise.tasks.table.study import FittedTable

_NOT_OF_A_FIT = (q.OUTCOME, q.SESSION, q.PREDICTOR, q.FOLD, q.HELD_OUT_LOGIT, q.FULL_FIT_LOGIT)


def prediction_column(model: str) -> str:
    return f"{model}_prediction"


def beside(theirs: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """Return a user's columns and then ours, with a prefix on any name of theirs that ours would repeat."""
    return pd.concat(
        [theirs.rename(columns=lambda name: kept_apart(name, ours.columns, INPUT_PREFIX)), ours], axis=1
    )


def prediction_frame(fitted: FittedTable, theirs: pd.DataFrame) -> pd.DataFrame:
    y = fitted.table.timeline.y
    scored = has_outcome(y)
    cvs = fitted.cross_validations[None]
    full_fits = fitted.on_table_rows([Measure(q.FULL_FIT_LOGIT, model) for model in cvs])
    probabilities = {
        prediction_column(model): sigmoid(
            np.where(scored, cv.logits, full_fits[Measure(q.FULL_FIT_LOGIT, model)])
        )
        for model, cv in cvs.items()
    }
    is_predicted = ~np.isnan(probabilities[prediction_column(BASELINE)])
    source = pd.Categorical.from_codes(np.where(is_predicted, scored, -1), ["full fit", "held out"])
    fold = np.full(len(y), np.nan)
    for number, test in enumerate(cvs[BASELINE].folds):
        fold[test[scored[test]]] = number
    ours = pd.DataFrame({"observed": y, **probabilities, "prediction_from": source, "fold": fold}, copy=False)
    return beside(theirs, ours)


def trial_weight_frame(fitted: FittedTable) -> pd.DataFrame | None:
    """Return whatever the fits have on each row, with the row's animal. It is None if they have nothing."""
    names = fitted.result.analysed[0].trial_columns
    measures = [measure for measure in names if measure.quantity not in _NOT_OF_A_FIT]
    if not measures:
        return None
    columns = fitted.on_table_rows(measures)
    frame = pd.DataFrame({names[measure]: values for measure, values in columns.items()}, copy=False)
    if fitted.table.settings.fits_each_animal:
        animals = fitted.table.timeline.animals
        codes = np.full(len(frame), -1)
        for code, rows in enumerate(animals.values()):
            codes[rows] = code
        frame["group"] = pd.Categorical.from_codes(codes, list(animals))
    return frame
