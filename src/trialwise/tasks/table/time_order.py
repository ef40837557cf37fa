"""Put rows in time order, and tell when an order cannot be that of time."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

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
_NEARLY_ALL = 0.8


def time_ranks(column: pd.Series) -> Ints:
    """Return each row's place in time, from numbers, dates, or labels such as 'day 2' and 'day 10'."""
    codes, distinct = pd.factorize(column)
    n_blank = int(np.count_nonzero(codes < 0))
    if n_blank:
        raise InputError(
            f"The column {column.name!r} is blank on {counted(n_blank, 'row')}, whose order is unknown."
        )
    if getattr(column.dtype, "ordered", False):
        return column.cat.codes.to_numpy(np.int64)

    values = pd.Series(np.asarray(distinct))
    ranks, *other_readings = date_ranks(values) or [_other_ranks(values, column.name)]
    if any((other != ranks).any() for other in other_readings):
        raise InputError(
            f"The dates in {column.name!r}, such as {listing(values, 3)}, may have the day or the month "
            "first, and the order depends on which. Write them as 2024-03-31."
        )
    return ranks[codes]


def date_ranks(values: pd.Series) -> list[Ints]:
    """Return the values' order under each way to read them as dates. There is none if they are no dates."""
    if pd.api.types.infer_dtype(values) in ("datetime", "datetime64", "date"):
        return [_ranks(pd.to_datetime(values, utc=True))]
    texts = values.astype(str).str.strip().str.removesuffix(".0")
    readings = []
    for form in _date_formats(texts.iloc[0]):
        with suppress(ValueError, OverflowError):
            readings.append(_ranks(pd.to_datetime(texts, format=form, utc=True)))
    return readings


def is_time(column: pd.Series) -> bool:
    """Tell whether a column that the rows are sorted by is a date, or a counter that rises row by row."""
    known = column.dropna()
    if len(known) < 2:
        return False
    ends = pd.Series(known.iloc[[0, -1]].to_numpy())
    if _TIME_NAME.fullmatch(str(column.name).casefold()) or date_ranks(ends):
        return True
    if not pd.api.types.is_numeric_dtype(known):
        return False
    steps = np.abs(np.diff(known.to_numpy(np.float64)))
    return bool(steps.all() and np.mean(np.isclose(steps, steps.min())) > 0.5)


def sorted_by_outcome(y: Floats, sessions: Ints) -> bool:
    """Tell whether nearly every session that has both outcomes has all of one before all of the other."""
    scored = has_outcome(y)
    if not scored.any():
        return False
    y = y[scored]
    sessions = sessions[scored] - sessions[scored].min()
    n_rows = np.bincount(sessions)
    n_positive = np.bincount(sessions, y)
    is_switch = (y[1:] != y[:-1]) & (sessions[1:] == sessions[:-1])
    n_switches = np.bincount(sessions[1:], is_switch, len(n_rows))
    # Of all the orders that a session's outcomes could have, two are sorted.
    surprise = gammaln(n_rows + 1) - gammaln(n_positive + 1) - gammaln(n_rows - n_positive + 1) - np.log(2)
    of_sorted = surprise[n_switches == 1].sum()
    return bool(of_sorted > _NEVER_BY_CHANCE and of_sorted > _NEARLY_ALL * surprise[n_switches > 0].sum())


def in_time_order(ranks: Sequence[Ints], rows: Ints) -> tuple[Ints, bool]:
    """Sort some rows by each column in turn, and say whether that left no ties."""
    if not ranks:
        return rows, False
    keys = np.array([column[rows] for column in ranks])
    order = np.lexsort(keys[::-1])
    return rows[order], bool(np.diff(keys[:, order]).any(axis=0).all())


def _date_formats(text: str) -> list[str]:
    """Return each format in which this text may be a date."""
    if re.fullmatch(r"(19|20)\d{6}", text):
        return ["%Y%m%d"]
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return ["ISO8601"]
    short = _SHORT_DATE.fullmatch(text)
    if short:
        separator = short[1]
        return [separator.join(["%d", "%m", "%y"]), separator.join(["%m", "%d", "%y"])]
    is_number = re.fullmatch(r"[\d.e+-]+", text) and text.count(".") + text.count("-") < 2
    if is_number:
        return []

    year_first = text[:4].isdigit()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of a day that cannot come first.
        guesses = [guess_datetime_format(text, dayfirst=day_first) for day_first in (False, not year_first)]
    formats = set()
    for form in guesses:
        if form is not None:  # 'May' is a month's name in full and in short.
            formats |= {form, form.replace("%B", "%b"), form.replace("%b", "%B")}
    return sorted(formats)


def _other_ranks(values: pd.Series, name: object) -> Ints:
    """Return the order of numbers, or of labels that differ only in their numbers."""
    with suppress(ValueError, TypeError):
        return _ranks(pd.to_numeric(values))
    texts = values.astype(str)
    words_differ = texts.str.replace(r"\d+", "0", regex=True).nunique() > 1
    may_be_dates = texts.str.match(r"\d\d?[/.-]\d\d?([/.-]|$)").any()
    if words_differ or may_be_dates:
        raise InputError(
            f"The column {name!r} holds {listing(texts, 3)}, whose order in time is unclear. "
            "Give numbers, or dates as 2024-03-31."
        )
    return np.argsort(sorted(range(len(texts)), key=lambda row: natural_order(texts.iloc[row])))


def _ranks(values: pd.Series) -> Ints:
    return pd.factorize(values, sort=True)[0]
