"""Take outcomes and other columns from a user's table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from trialwise.arrays import Floats, check_aligned
from trialwise.errors import InputError, listing, no_such_column, warn
from trialwise.outcomes import as_outcomes, label_key


def as_names(names: str | Iterable[str], role: str) -> list[str]:
    listed: list[Any] = list(names) if pd.api.types.is_list_like(names) else [names]
    if not listed:
        raise InputError(f"Name at least one {role} column.")
    return listed


def as_frame(table: Any, names: Iterable[str | None]) -> pd.DataFrame:
    """The named columns of a pandas or Polars table, or of a dict of columns."""
    wanted = [name for name in names if name is not None]
    if repeated := {name for name in wanted if wanted.count(name) > 1}:
        raise InputError(
            f"Each column can be named once and for one role, unlike {listing(sorted(repeated))}."
        )
    if isinstance(table, dict):  # pandas would line these up, but then in an order of its own.
        check_aligned(**{str(name): table[name] for name in wanted if name in table})
    try:
        frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise InputError(f"The table must be a DataFrame or a dict of columns: {error}") from None
    if absent := [no_such_column(str(name), frame.columns) for name in wanted if name not in frame]:
        raise InputError(" ".join(absent))
    if frame[wanted].shape[1] > len(wanted):
        raise InputError(f"Several columns are named {listing(frame.columns[frame.columns.duplicated()])}.")
    return frame[wanted]


def outcomes_of(column: pd.Series, positive: object, negative: object) -> Floats:
    y = as_outcomes(column, positive, negative, name=f"The column {column.name!r}")
    if positive is not None and negative is None:
        others = {label_key(label): label for label in column[y == 0].unique()}
        if len(others) > 1:
            warn(
                f"The labels {listing(others.values())} all count as negative. "
                "To leave out all but one of them, name it with --negative."
            )
    return y


def require_both_outcomes(y: Floats, name: str) -> None:
    positives, negatives = np.count_nonzero(y == 1), np.count_nonzero(y == 0)
    if not (positives or negatives):
        raise InputError(f"The column {name!r} holds no outcomes: it is empty, or blank on every usable row.")
    if not (positives and negatives):
        raise InputError(
            f"The column {name!r} has {positives:,} positive and {negatives:,} negative usable rows. "
            "With only one outcome there is nothing to rank: both outcomes are needed."
        )
