"""Add the outcome, and other columns, from a second table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from trialwise.errors import InputError, counted, listing, warn
from trialwise.frames import as_frame, columns_of
from trialwise.terms.values import Labels


def with_labels(
    frame: pd.DataFrame, labels: Any, key: str | None, wanted: Iterable[str | None]
) -> pd.DataFrame:
    """Return the table with the wanted columns of the labels. Rows that have no match are named."""
    if labels is None or key is None:
        raise InputError("labels= and key= go together: the second names the column that both tables have.")
    label_table = columns_of(as_frame(labels), [key, *wanted])
    score_keys = _keys(frame, key, "scores")
    label_keys = _keys(label_table, key, "labels")

    row_of_key = pd.Series(np.arange(len(label_table)), label_keys.to_numpy())[label_keys.notna().to_numpy()]
    rows = score_keys.map(row_of_key)
    if rows.isna().all():
        raise InputError(
            f"No {key} is in both tables. The scores have {listing(score_keys, 3)}, and the labels "
            f"{listing(label_keys, 3)}."
        )
    _warn_of_unmatched(score_keys[rows.isna()], key, "label")
    _warn_of_unmatched(label_keys[~label_keys.isin(score_keys.dropna())], key, "score")
    added = label_table.drop(columns=key).reindex(rows.fillna(-1).astype(int)).reset_index(drop=True)
    return frame.drop(columns=added.columns, errors="ignore").join(added)


def _keys(table: pd.DataFrame, key: str, which: str) -> pd.Series:
    keys = pd.Series(Labels.of(columns_of(table, [key])[key]).texts()).astype(object)
    repeated = keys[keys.duplicated() & keys.notna()].unique()
    if len(repeated):
        raise InputError(
            f"The {which} have several rows for the {key} {listing(repeated)}. Keep one for each."
        )
    return keys


def _warn_of_unmatched(keys: pd.Series, key: str, lacking: str) -> None:
    if len(keys):
        named = listing(keys.fillna("(blank)"))
        warn(f"Left out {counted(len(keys), 'row')} with no {lacking}: {key} {named}.")
