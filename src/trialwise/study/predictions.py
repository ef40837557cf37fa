"""A saved model's predictions for a file of new rows."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from trialwise.errors import InputError
from trialwise.exports.trials import beside, prediction_column
from trialwise.readers.find import is_result
from trialwise.readers.sessions import plain_name
from trialwise.readers.tables import has_column
from trialwise.readers.trials import FILE, Origin
from trialwise.store.formats import csv_chunks
from trialwise.store.ledger import write_whole, writing_to
from trialwise.store.saved import SavedRun
from trialwise.tasks.table.saved_model import SavedModel


def predicted(folder: Path, table: Path, models: Sequence[str], na: Sequence[str]) -> pd.DataFrame:
    """Return the table, read as the fitted one was, with a column `MODEL_prediction` for each model."""
    saved = SavedRun.of(folder)
    model = saved.model()
    settings = saved.run["settings"]
    origin = Origin([table], settings["case"], [*settings["na"], *na], settings["header"])
    frame = _read_as_fitted(table, origin, model)
    with_file = frame if FILE in frame else frame.assign(**{FILE: plain_name(table)})
    probabilities = model.predict(with_file, models or model.models)
    columns = {prediction_column(name): values for name, values in probabilities.items()}
    return beside(frame, pd.DataFrame(columns, index=frame.index))


def save_predictions(out: Path, frame: pd.DataFrame, table: Path) -> None:
    """Write the predictions, replacing nothing but an earlier file of them."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"Predictions are saved as CSV, so name a file that ends in .csv, not {out.name!r}.")
    if os.path.lexists(out):
        is_prediction = (
            not out.samefile(table) and not is_result(out) and has_column(out, str(frame.columns[-1]))
        )
        if not is_prediction:
            raise InputError(
                f"{out} exists, and is not an earlier prediction. Move it, or choose another name."
            )
    with writing_to(out.parent):
        write_whole(out, csv_chunks(frame))


def _read_as_fitted(table: Path, origin: Origin, model: SavedModel) -> pd.DataFrame:
    """The outcome and the columns that order the rows may be absent, since not every model needs them."""
    optional = dict.fromkeys(model.time, "order") | {model.outcome: "outcomes"}
    if model.session is not None:
        optional[model.session] = "labels"
    kinds = optional | dict.fromkeys(model.label_columns, "labels")
    for name in model.encoding.columns:
        if name != model.outcome:
            kinds[name] = "numbers" if model.encoding.numeric.get(name) else "labels"
    return origin.read(table, kinds, [name for name in kinds if name in optional or name == FILE], rest=True)
