"""Add what a second table says of each animal."""

from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.frames import as_frame, columns_of
from trialwise.errors import InputError, counted, listing, warn
from trialwise.terms.values import Labels


def with_metadata(frame: pd.DataFrame, metadata: Any, group: str | None) -> pd.DataFrame:
    """Rows are matched by `group`. Where both tables have a column, the metadata's values win."""
    if group is None:
        raise InputError("metadata= needs group=COL, the column that its rows are matched by.")
    other = as_frame(metadata)
    try:
        keys = Labels.of(columns_of(other, [group])[group])
    except InputError as error:
        raise InputError(f"In the metadata: {error}") from None
    other = other.drop(columns=group)[keys.codes >= 0].groupby(keys.codes[keys.codes >= 0])
    for column, counts in other.nunique().items():
        if counts.max() > 1:
            raise InputError(
                f"The metadata's rows for {group} {keys.names[counts.idxmax()]!r} disagree on {column!r}."
            )
    animals = Labels.of(columns_of(frame, [group])[group])
    places = animals.among(keys.names)
    if unlisted := [animals.names[code] for code in np.unique(animals.codes[places < 0]) if code >= 0]:
        warn(f"The metadata has no row for {counted(len(unlisted), 'animal')}: {listing(unlisted)}.")
    added = other.first().reindex(places).reset_index(drop=True)
    for name in added.columns.intersection(frame.columns):
        added[name] = added[name].astype(object).fillna(frame[name].astype(object)).infer_objects()
    return frame.assign(**added)
