"""Read and check the yes/no columns of a session."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, as_column
from trialwise.errors import InputError, listing, no_such_column
from trialwise.outcomes import as_outcomes


def as_flags(values: ArrayLike, name: str) -> Floats:
    """Decode a yes/no column to 1, 0, and NaN for a blank."""
    column = as_column(values, name)
    try:
        return as_outcomes(column, name=name)
    except InputError:
        labels = listing(pd.unique(column))
        raise InputError(f"{name} must hold true/false, 0/1 or blanks, but it holds {labels}.") from None


def image_after(flags: Bools) -> Bools:
    """Mark the image that follows each flagged one."""
    after = np.zeros_like(flags)
    after[1:] = flags[:-1]
    return after


def table_flags(table: pd.DataFrame) -> dict[str, Any]:
    """Decode a session table's flags, deriving those that may be absent.

    `bout_start` is float, with NaN for a blank. The others are bool, and a blank there means no.
    """
    _check_is_session_table(table)
    flags: dict[str, Any] = {"is_change": _is_marked(table, "is_change")}
    if "is_omission" in table:
        flags["is_omission"] = _is_marked(table, "is_omission")
    else:
        flags["is_omission"] = np.zeros(len(table), dtype=bool)
    if "is_post_omission" in table:
        flags["is_post_omission"] = _is_marked(table, "is_post_omission")
    else:
        flags["is_post_omission"] = image_after(flags["is_omission"])

    flags["bout_start"] = as_flags(table["bout_start"], "bout_start")
    if np.isnan(flags["bout_start"]).all():
        raise InputError("The session table has no row with a value for bout_start.")
    if "bout_end" in table:
        flags["bout_end"] = _is_marked(table, "bout_end")
        if not flags["bout_end"].any() and np.nansum(flags["bout_start"]) > 1:
            raise InputError("Bouts start, but bout_end marks no image. Fill that column in, or remove it.")
    return flags


def _check_is_session_table(table: object) -> None:
    """Raise unless this is a DataFrame with the two columns that every session needs."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            "Expected a pandas DataFrame with a row an image, such as `session.table`, "
            f"but got a {type(table).__name__}."
        )
    absent = [name for name in ("is_change", "bout_start") if name not in table]
    if absent:
        faults = " ".join(no_such_column(name, table.columns) for name in absent)
        raise InputError(f"A session table needs is_change and bout_start. {faults}")


def _is_marked(table: pd.DataFrame, name: str) -> Bools:
    """Return where a column says yes. A blank means no."""
    return as_flags(table[name], name) == 1
