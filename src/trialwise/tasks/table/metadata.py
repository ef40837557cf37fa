"""Add what a second table says of each animal."""

from typing import Any

import numpy as np
import pandas as pd

from trialwise.errors import InputError, counted, listing, warn
from trialwise.frames import as_frame, columns_of
from trialwise.terms.values import Labels


def with_metadata(frame: pd.DataFrame, metadata: Any, group: str | None) -> pd.DataFrame:
    """Return the table with the metadata's columns, matched by `group`. Where both have one, those win."""
    if group is None:
        raise InputError("metadata= needs group=COL, the column that its rows are matched by.")
    listed, of_each_animal = _one_row_an_animal(as_frame(metadata), group)

    animals = Labels.of(columns_of(frame, [group])[group])
    places = animals.among(listed)
    unlisted = [animals.names[code] for code in np.unique(animals.codes[places < 0]) if code >= 0]
    if unlisted:
        warn(f"The metadata has no row for {counted(len(unlisted), 'animal')}: {listing(unlisted)}.")
    added = of_each_animal.reindex(places).reset_index(drop=True)
    for name in added.columns.intersection(frame.columns):
        added[name] = added[name].astype(object).fillna(frame[name].astype(object)).infer_objects()
    return frame.assign(**added)


def _one_row_an_animal(metadata: pd.DataFrame, group: str) -> tuple[tuple[str, ...], pd.DataFrame]:
    """Return the animals that the metadata lists, and a row for each. Its rows for one animal must agree."""
    try:
        animals = Labels.of(columns_of(metadata, [group])[group])
    except InputError as error:
        raise InputError(f"In the metadata: {error}") from None
    named = animals.codes >= 0
    by_animal = metadata.drop(columns=group)[named].groupby(animals.codes[named])
    for column, n_values in by_animal.nunique().items():
        if n_values.max() > 1:
            animal = animals.names[n_values.idxmax()]
            raise InputError(f"The metadata's rows for {group} {animal!r} disagree on {column!r}.")
    return animals.names, by_animal.first()
