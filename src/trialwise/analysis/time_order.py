"""Put rows in time order, and tell when an order cannot be that of time."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format
from scipy.special import gammaln

from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, counted, listing
from trialwise.labels import natural_order
from trialwise.outcomes import has_outcome

_TIME_NAME = re.compile(
    r"(date|day|week|month|year|season|time|timestamp|trial|session)([ _]?(n|no|num|number|index|id))?"
)
_SHORT_DATE = re.compile(r"\d\d?([/.-])\d\d?\1\d\d")
_NEVER_BY_CHANCE = 20.0  # The log of how many orders there are, of which a sorted one is no coincidence.


def time_ranks(column: pd.Series) -> Ints:
    """Each row's place in time, from numbers, dates, or labels such as 'day 2' and 'day 10'."""
    codes, values = pd.factorize(column)
    if blanks := int(np.count_nonzero(codes < 0)):
        raise InputError(
            f"The column {column.name!r} is blank on {counted(blanks, 'row')}, whose order is unknown."
        )
    values = pd.Series(np.asarray(values))
    if getattr(column.dtype, "ordered", False):
        return column.cat.codes.to_numpy(np.int64)
    readings = date_ranks(values) or [_other_ranks(values, column.name)]
    if any((other != readings[0]).any() for other in readings):
        raise InputError(
            f"The dates in {column.name!r}, such as {listing(values, 3)}, may have the day or the month "
            "first, "
            "and the order depends on which. Write them as 2024-03-31."
        )
    return readings[0][codes]


def date_ranks(values: pd.Series) -> list[Ints]:
    """Their order under each way to read them as dates. Empty if they are no dates."""
    if pd.api.types.infer_dtype(values) in ("datetime", "datetime64", "date"):
        return [_ranks(pd.to_datetime(values, utc=True))]
    texts, found = values.astype(str).str.strip().str.removesuffix(".0"), []
    for form in _date_formats(texts.iloc[0]):
        with suppress(ValueError, OverflowError):
            found.append(_ranks(pd.to_datetime(texts, format=form, utc=True)))
    return found


def is_time(column: pd.Series) -> bool:
    """Whether a column that the rows are sorted by is a date, or a counter that rises row by row."""
    if len(known := column.dropna()) < 2:
        return False
    if _TIME_NAME.fullmatch(str(column.name).casefold()) or date_ranks(
        pd.Series(known.iloc[[0, -1]].to_numpy())
    ):
        return True
    if not pd.api.types.is_numeric_dtype(known):
        return False
    steps = np.abs(np.diff(known.to_numpy(np.float64)))
    return bool(steps.all() and np.mean(np.isclose(steps, steps.min())) > 0.5)


def sorted_by_outcome(y: Floats, sessions: Ints) -> bool:
    """Whether nearly every session that has both outcomes has all of one before all of the other."""
    sessions, y = sessions[has_outcome(y)], y[has_outcome(y)]
    if not len(y):
        return False
    sessions = sessions - sessions.min()
    n, positives = np.bincount(sessions), np.bincount(sessions, y)
    switches = np.bincount(sessions[1:], (y[1:] != y[:-1]) & (sessions[1:] == sessions[:-1]), len(n))
    orders = gammaln(n + 1) - gammaln(positives + 1) - gammaln(n - positives + 1) - np.log(2)
    evidence, whole = orders[switches == 1].sum(), orders[switches > 0].sum()
    return bool(evidence > _NEVER_BY_CHANCE and evidence > 0.8 * whole)


def in_time_order(ranks: Sequence[Ints], rows: Ints) -> tuple[Ints, bool]:
    """Sort some rows by each column in turn, and say whether that left no ties."""
    if not ranks:
        return rows, False
    keys = np.array([column[rows] for column in ranks])
    order = np.lexsort(keys[::-1])
    return rows[order], bool(np.diff(keys[:, order]).any(axis=0).all())


def _date_formats(text: str) -> list[str]:
    if re.fullmatch(r"(19|20)\d{6}", text):
        return ["%Y%m%d"]
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return ["ISO8601"]
    if short := _SHORT_DATE.fullmatch(text):
        return [short[1].join(parts) for parts in (["%d", "%m", "%y"], ["%m", "%d", "%y"])]
    if re.fullmatch(r"[\d.e+-]+", text) and text.count(".") + text.count("-") < 2:
        return []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of a day that cannot come first.
        forms = {guess_datetime_format(text, dayfirst=first) for first in (False, not text[:4].isdigit())}
    # 'May' is a month's name in full and in short.
    return sorted(
        {new for form in forms if form for new in (form, form.replace("%B", "%b"), form.replace("%b", "%B"))}
    )


def _other_ranks(values: pd.Series, name: object) -> Ints:
    with suppress(ValueError, TypeError):
        return _ranks(pd.to_numeric(values))
    texts = values.astype(str)
    if (
        texts.str.replace(r"\d+", "0", regex=True).nunique() > 1
        or texts.str.match(r"\d\d?[/.-]\d\d?([/.-]|$)").any()
    ):
        raise InputError(
            f"The column {name!r} holds {listing(texts, 3)}, whose order in time is unclear. "
            "Give numbers, or dates as 2024-03-31."
        )
    return np.argsort(sorted(range(len(texts)), key=lambda k: natural_order(texts.iloc[k])))


def _ranks(values: Any) -> Ints:
    return pd.factorize(values, sort=True)[0]
