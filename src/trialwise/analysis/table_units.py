"""From a table to its units: the whole table or, under `ordered` with `group`, each animal in time order."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from trialwise.analysis.frames import as_numbers, check_roles, columns_of, outcomes_of, require_both_outcomes
from trialwise.analysis.table_settings import TableSettings
from trialwise.analysis.time_order import date_ranks, in_time_order, is_time, sorted_by_outcome, time_ranks
from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, counted, listing
from trialwise.metrics.order import is_sorted
from trialwise.models.problem import session_starts
from trialwise.outcomes import has_outcome
from trialwise.terms.encoding import Encoding, Trials
from trialwise.terms.formula import parse_terms
from trialwise.terms.values import BLANK, Labels

WHOLE = "all"
_ROWS_A_UNIT = 20  # With fewer on average, a column cannot have been meant to make units.
_FIX = "Put each animal's rows in time order, or name the columns that do with time=."


class Unit(NamedTuple):
    """Rows that are fitted together."""

    name: str
    animal: str
    labels: dict[str, str | None]  # Its value of each `by` and `trend` column.
    rows: Ints  # In the table, in time order.
    context: Ints  # All rows of its sessions, which `prev` looks back at.


@dataclass(frozen=True, eq=False)
class Timeline:
    """A table's rows by animal and in time order."""

    frame: pd.DataFrame
    y: Floats
    animals: dict[str, Ints]
    sessions: Labels | None
    session_number: Ints  # It counts on from one animal to the next.
    timed: bool  # Whether `time` left no two rows of an animal tied.

    @classmethod
    def of(
        cls, frame: pd.DataFrame, y: Floats, group: str | None, session: str | None, time: Sequence[str]
    ) -> Self:
        """Rows with a blank `group` belong to no animal."""
        animals, timed = {WHOLE: np.arange(len(y))}, bool(time)
        ranks = [time_ranks(frame[name]) for name in time]
        if group is not None:
            labels = Labels.of(frame[group])
            animals = {labels.names[code]: rows for code, rows in _members(labels.codes) if code != BLANK}
        sessions = None if session is None else Labels.of(frame[session])
        number, count = np.full(len(y), -1), 0
        for name, rows in animals.items():
            rows, untied = in_time_order(ranks, rows)
            animals[name], timed = rows, timed and untied
            starts = (
                np.zeros(len(rows), np.int64) if sessions is None else _starts(sessions, rows, str(session))
            )
            number[rows] = count + np.cumsum(starts)
            count = number[rows].max(initial=count) + 1
        return cls(frame, y, animals, sessions, number, timed)

    def trials(self, rows: Ints, columns: Sequence[str]) -> Trials:
        starts = session_starts(self.session_number[rows])
        first = np.maximum.accumulate(np.where(starts, np.arange(len(rows)), 0))
        return Trials(self.frame[list(columns)].iloc[rows].reset_index(drop=True), self.y[rows], first)

    def units(self, columns: Mapping[str, Labels]) -> Iterator[Unit]:
        """A column that varies within an animal makes a unit of each of its values."""
        for animal, rows in self.animals.items():
            codes = np.array([labels.codes[rows] for labels in columns.values()]).reshape(
                len(columns), len(rows)
            )
            varying = (codes != codes[:, :1]).any(axis=1)
            kinds = (
                np.unique(codes[varying], axis=1, return_inverse=True)[1].ravel()
                if varying.any()
                else rows * 0
            )
            for _, places in _members(kinds):
                own = {
                    name: None if code == BLANK else labels.names[code]
                    for (name, labels), code in zip(columns.items(), codes[:, places[0]], strict=True)
                }
                named = [
                    f"{name} {own[name] or '(blank)'}" for name, v in zip(own, varying, strict=True) if v
                ]
                numbers = self.session_number[rows]
                context = rows[np.isin(numbers, numbers[places])] if named else rows
                yield Unit(", ".join([animal, *named]), animal, own, rows[places], context)


@dataclass(frozen=True, eq=False)
class PreparedTable:
    settings: TableSettings
    timeline: Timeline
    encoding: Encoding
    units: list[Unit]
    dropped: int  # Rows with an outcome and an unusable predictor.
    notes: list[str]


def prepare(
    frame: pd.DataFrame, settings: TableSettings, offered: Sequence[str], carried: list[str]
) -> PreparedTable:
    """Check everything that can be checked without fitting.

    The predictor `.` chooses among the `offered` columns. Those `carried` only label each animal's row.
    """
    roles = [settings.outcome, settings.group, settings.session]
    check_roles(*roles)
    unused = [name for name in offered if name not in (*roles, *settings.time, *settings.by, *settings.trend)]
    terms = parse_terms(settings.predictors, list(frame.columns), unused)
    settings = settings.completed(terms)
    read = [name for term in terms for factor in term for name in factor.columns]
    frame = columns_of(frame, [*roles, *read, *settings.time, *settings.by, *settings.trend, *carried])
    if settings.outcome in (*settings.time, *settings.by, *settings.trend):
        raise InputError(f"The outcome {settings.outcome!r} cannot also order or divide the rows.")
    if settings.group in read:
        raise InputError(
            f"The column {settings.group!r} cannot be both the group and a predictor: it has one role."
        )
    y = outcomes_of(frame[settings.outcome], settings.positive, settings.negative)
    require_both_outcomes(y, settings.outcome)
    if (
        settings.group is not None
        and (blank := (Labels.of(frame[settings.group]).codes == BLANK) & has_outcome(y)).any()
    ):
        raise InputError(
            f"The column {settings.group!r} is blank on {counted(int(blank.sum()), 'row')} with an outcome."
        )
    for name in settings.trend:
        as_numbers(frame[name], "trend=")

    timeline = Timeline.of(
        frame, y, settings.group if settings.apart else None, settings.session, settings.time
    )
    notes = _order_notes(timeline, settings, read) if settings.ordered else []
    order = np.concatenate(list(timeline.animals.values()))
    encoding, dropped = Encoding.learn(
        settings.outcome, terms, settings.missing, timeline.trials(order, list(frame))
    )
    y = y.copy()
    y[order[dropped]] = np.nan
    require_both_outcomes(y, settings.outcome)
    for model in settings.all_models():
        model.check(encoding.names, settings.session is not None)
    dividing = {
        name: Labels.of(frame[name]) for name in (*settings.by, *settings.trend, *carried * settings.apart)
    }
    divided = list(
        itertools.islice(timeline.units(dividing), most := len(timeline.animals) + len(y) // _ROWS_A_UNIT + 1)
    )
    if len(divided) == most:
        raise InputError(
            f"{listing([*settings.by, *settings.trend])} has too many values: each leaves a few trials "
            "to fit."
        )
    units = [unit for unit in divided if has_outcome(y[unit.rows]).any()]
    return PreparedTable(settings, replace(timeline, y=y), encoding, units, int(dropped.sum()), notes)


def _members(codes: Ints) -> Iterator[tuple[int, Ints]]:
    """Each code that occurs, with its places in order."""
    order = np.argsort(codes, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return ((int(codes[part[0]]), part) for part in parts if len(part))


def _starts(sessions: Labels, rows: Ints, column: str) -> Ints:
    codes = sessions.codes[rows]
    if blanks := int(np.count_nonzero(codes == BLANK)):
        raise InputError(
            f"The column {column!r} is blank on {counted(blanks, 'row')}, whose session is unknown."
        )
    starts = session_starts(codes)
    firsts = np.flatnonzero(np.r_[True, starts[1:]]) if len(rows) else rows
    if (again := pd.Series(codes[firsts]).duplicated().to_numpy()).any():
        place = firsts[again.argmax()]
        raise InputError(
            f"The session {sessions.names[codes[place]]!r} comes back on row {rows[place] + 1:,}, after "
            "another. Put the rows in time order, or name the columns that do with time=. "
            "If there are several animals, name their column with group=."
        )
    return starts.astype(np.int64)


def _order_notes(timeline: Timeline, settings: TableSettings, predictors: Sequence[str]) -> list[str]:
    """Stop at an order that cannot be time's, and note one that may not be."""
    y, numbers, sessions = timeline.y, timeline.session_number, timeline.sessions
    within = "" if sessions is None else f" within each {settings.session}"
    parts = {
        f"The rows of {settings.group} {name!r}": rows
        for name, rows in timeline.animals.items()
        if settings.apart
    }
    order = np.concatenate(list(timeline.animals.values()))
    for whose, rows in ({"The rows": order} | parts).items() if not timeline.timed else ():
        if sorted_by_outcome(y[rows], numbers[rows]) or (rows is order and is_sorted(y[rows])):
            raise InputError(f"{whose} are sorted by outcome{within}, so they are not in time order. {_FIX}")
    notes = []
    if sessions is not None:
        names = pd.Series(sessions.names)
        days = [pd.unique(sessions.codes[rows]) for rows in timeline.animals.values()]
        dates, numbered = date_ranks(names), pd.to_numeric(names, errors="coerce").to_numpy()
        if dates and not any(all((np.diff(ranks[own]) >= 0).all() for own in days) for ranks in dates):
            raise InputError(
                f"The dates in {settings.session!r} do not rise, so the rows are not in time order. {_FIX}"
            )
        if not (dates or settings.time) and any((np.diff(numbered[own]) < 0).any() for own in days):
            notes.append(f"The numbers in {settings.session!r} do not rise. If they count days: {_FIX}")
    if not timeline.timed:
        notes += [
            f"Rows are sorted by {name!r}{within}. If that is not the order in which they were run: {_FIX}"
            for name in dict.fromkeys(predictors)
            if name not in (settings.outcome, settings.session)
            and _sorted_within(timeline.frame[name], order, numbers)
        ]
    return notes


def _sorted_within(column: pd.Series, order: Ints, sessions: Ints) -> bool:
    if not pd.api.types.is_numeric_dtype(column) or is_time(column.iloc[order[:1000]]):
        return False
    values, same = column.to_numpy(np.float64, na_value=np.nan)[order], np.diff(sessions[order]) == 0
    steps = np.diff(values)[same]
    return bool((steps > 0).any() != (steps < 0).any())
