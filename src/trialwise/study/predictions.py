"""A saved model's predictions for a file of new rows."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from trialwise.errors import InputError
from trialwise.labels import kept_apart
from trialwise.readers.find import is_result
from trialwise.readers.sessions import plain_name
from trialwise.readers.tables import has_column
from trialwise.readers.trials import FILE, Origin
from trialwise.store.formats import csv_chunks
from trialwise.store.ledger import write_whole, writing_to
from trialwise.store.results import TableResults, finished_run


def predicted(folder: Path, table: Path, models: Sequence[str], na: Sequence[str]) -> pd.DataFrame:
    """The table, read as the fitted one was, with a column `MODEL_prediction` for each model."""
    results = TableResults(folder, finished_run(folder))
    saved, settings = results.saved_model, results.settings
    optional = dict.fromkeys(saved.order_columns, "order") | {saved.saved["outcome"]: "outcomes"}
    optional |= dict.fromkeys(filter(None, [saved.saved["session"]]), "labels")
    kinds = optional | dict.fromkeys(saved.label_columns, "labels")
    for name in set(saved.encoding.columns) - {saved.saved["outcome"]}:
        kinds[name] = "numbers" if saved.encoding.numeric.get(name) else "labels"
    origin = Origin([table], settings["case"], [*settings["na"], *na], settings["header"])
    frame = origin.read(table, kinds, [name for name in kinds if name in optional or name == FILE], rest=True)
    named = frame if FILE in frame else frame.assign(**{FILE: plain_name(table)})
    found = {f"{name}_prediction": p for name, p in saved.predict(named, models or saved.models).items()}
    return frame.rename(columns=lambda name: kept_apart(name, found, "input_")).assign(**found)


def save_predictions(out: Path, frame: pd.DataFrame, table: Path) -> None:
    """Only an earlier file of predictions is replaced."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"Predictions are saved as CSV, so name a file that ends in .csv, not {out.name!r}.")
    if os.path.lexists(out) and (
        out.samefile(table) or is_result(out) or not has_column(out, str(frame.columns[-1]))
    ):
        raise InputError(f"{out} exists, and is not an earlier prediction. Move it, or choose another name.")
    with writing_to(out.parent):
        write_whole(out, csv_chunks(frame))
