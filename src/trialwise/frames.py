"""Take outcomes and other columns from a user's table."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from trialwise.arrays import Floats, check_aligned
from trialwise.errors import InputError, listing, no_such_column, warn
from trialwise.outcomes import as_outcomes, label_key


def as_list(items: Any) -> list[Any]:
    """Return nothing, one thing or several as a list."""
    if items is None:
        return []
    return list(items) if pd.api.types.is_list_like(items) else [items]


def as_texts(names: Any) -> tuple[str, ...]:
    """Return no name, one or several as text."""
    return tuple(str(name) for name in as_list(names))


def optional_text(name: object) -> str | None:
    return None if name is None else str(name)


def check_roles(*names: Any) -> None:
    """Raise unless each is one column's name, or None, and no column has two roles."""
    given = [name for name in names if name is not None]
    for name in given:
        if pd.api.types.is_list_like(name):
            kind = type(name).__name__
            raise InputError(f"Give a column's name, not a {kind}. Put such values in the table first.")
    repeated = sorted({str(name) for name in given if given.count(name) > 1})
    if repeated:
        raise InputError(f"Each column can be named once and for one role, unlike {listing(repeated)}.")


def as_frame(table: Any) -> pd.DataFrame:
    """Return a pandas or Polars table, or a dict of columns, as a DataFrame whose headings are text."""
    if isinstance(table, dict):  # pandas would line these up, but then in an order of its own.
        check_aligned(**{str(name): column for name, column in table.items()})
    if isinstance(table, str | os.PathLike):
        raise InputError("The table must be a DataFrame or a dict of columns. Read a file with read_table.")
    try:
        frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise InputError(f"The table must be a DataFrame or a dict of columns: {error}") from None
    return frame.set_axis([*map(str, frame.columns)], axis=1).reset_index(drop=True)


def columns_of(frame: pd.DataFrame, names: Iterable[object]) -> pd.DataFrame:
    """Return the named columns, each once. A name that is None is passed over."""
    wanted = list(dict.fromkeys(str(name) for name in names if name is not None))
    absent = [no_such_column(name, frame.columns) for name in wanted if name not in frame]
    if absent:
        raise InputError(" ".join(absent))
    columns = frame[wanted]
    if columns.shape[1] > len(wanted):
        raise InputError(f"Several columns are named {listing(frame.columns[frame.columns.duplicated()])}.")
    return columns


def as_numbers(column: pd.Series, purpose: str) -> Floats:
    """Return a column as numbers, though it may hold labels or text that spell them."""
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    words = column[np.isnan(numbers) & column.notna()]
    if len(words):
        raise InputError(
            f"{purpose} needs numbers, but the column {column.name!r} holds {listing(words.unique(), 3)}."
        )
    return numbers


def outcomes_of(column: pd.Series, positive: object, negative: object) -> Floats:
    """Decode an outcome column, and warn if several labels then count as negative."""
    y = as_outcomes(column, positive, negative, name=f"The column {column.name!r}")
    if positive is not None and negative is None:
        others = {label_key(label): label for label in column[y == 0].unique()}
        if len(others) > 1:
            warn(
                f"The labels {listing(others.values())} all count as negative. "
                "To leave out all but one of them, name it with negative=."
            )
    return y


def require_both_outcomes(y: Floats, name: str) -> None:
    positives = np.count_nonzero(y == 1)
    negatives = np.count_nonzero(y == 0)
    if not (positives or negatives):
        raise InputError(f"The column {name!r} holds no outcomes: it is empty, or blank on every usable row.")
    if not (positives and negatives):
        raise InputError(
            f"The column {name!r} has {positives:,} positive and {negatives:,} negative usable rows. "
            "With only one outcome there is nothing to rank: both outcomes are needed."
        )
