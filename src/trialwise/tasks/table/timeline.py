"""A table's rows by animal and in time order, and the checks that an order can be time's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, counted
from trialwise.metrics.order import is_sorted
from trialwise.models.problem import session_starts
from trialwise.tasks.table.settings import TableSettings
from trialwise.tasks.table.time_order import date_ranks, in_time_order, is_time, sorted_by_outcome, time_ranks
from trialwise.terms.encoding import Trials
from trialwise.terms.values import BLANK, Labels

WHOLE_TABLE = "all"  # The name of the only animal, where there is no column of them.
_FIX = "Put each animal's rows in time order, or name the columns that do with time=."
_ROWS_TO_TELL_TIME = 1000


@dataclass(frozen=True, eq=False)
class Timeline:
    frame: pd.DataFrame
    y: Floats
    animals: dict[str, Ints]  # Each one's rows, in time order.
    sessions: Labels | None
    session_number: Ints  # It counts on from one animal to the next.
    fully_timed: bool  # Whether `time` left no two rows of an animal tied.

    @classmethod
    def of(
        cls, frame: pd.DataFrame, y: Floats, group: str | None, session: str | None, time: Sequence[str]
    ) -> Self:
        """Return a table's timeline. Rows with a blank `group` belong to no animal."""
        ranks = [time_ranks(frame[name]) for name in time]
        rows_by_animal = {WHOLE_TABLE: np.arange(len(y))}
        if group is not None:
            labels = Labels.of(frame[group])
            rows_by_animal = {
                labels.names[code]: rows for code, rows in places_of(labels.codes) if code != BLANK
            }
        sessions = None if session is None else Labels.of(frame[session])

        animals = {}
        fully_timed = bool(time)
        session_number = np.full(len(y), -1)
        n_sessions = 0
        for name, rows in rows_by_animal.items():
            rows, has_no_ties = in_time_order(ranks, rows)
            animals[name] = rows
            fully_timed = fully_timed and has_no_ties
            session_number[rows] = n_sessions
            if sessions is not None:
                session_number[rows] += _sessions_so_far(sessions, rows, str(session))
            n_sessions = session_number[rows].max(initial=n_sessions) + 1
        return cls(frame, y, animals, sessions, session_number, fully_timed)

    @property
    def order(self) -> Ints:
        """Every animal's rows, one animal after another."""
        return np.concatenate(list(self.animals.values()))

    def trials(self, rows: Ints, columns: Sequence[str]) -> Trials:
        """Return some rows, in the order given, for terms to be worked out on."""
        starts = session_starts(self.session_number[rows])
        first_of_session = np.maximum.accumulate(np.where(starts, np.arange(len(rows)), 0))
        return Trials(
            self.frame[list(columns)].iloc[rows].reset_index(drop=True), self.y[rows], first_of_session
        )


def places_of(codes: Ints) -> Iterator[tuple[int, Ints]]:
    """Yield each code that occurs, with its places in order."""
    order = np.argsort(codes, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        if len(places):
            yield int(codes[places[0]]), places


def order_notes(timeline: Timeline, settings: TableSettings, predictors: Sequence[str]) -> list[str]:
    """Stop at an order that cannot be time's, and return notes on one that may not be."""
    within = "" if timeline.sessions is None else f" within each {settings.session}"
    if not timeline.fully_timed:
        _refuse_order_of_outcomes(timeline, settings, within)
    notes = [] if timeline.sessions is None else _notes_on_days(timeline, timeline.sessions, settings)
    if timeline.fully_timed:
        return notes
    order = timeline.order
    for name in dict.fromkeys(predictors):
        has_role = name in (settings.outcome, settings.session)
        if not has_role and _sorted_within(timeline.frame[name], order, timeline.session_number):
            notes.append(
                f"Rows are sorted by {name!r}{within}. "
                f"If that is not the order in which they were run: {_FIX}"
            )
    return notes


def _sessions_so_far(sessions: Labels, rows: Ints, column: str) -> Ints:
    """Return how many of an animal's sessions have ended before each of its rows."""
    codes = sessions.codes[rows]
    n_blank = int(np.count_nonzero(codes == BLANK))
    if n_blank:
        raise InputError(
            f"The column {column!r} is blank on {counted(n_blank, 'row')}, whose session is unknown."
        )
    starts = session_starts(codes)
    firsts = np.flatnonzero(np.r_[True, starts[1:]]) if len(rows) else rows
    comes_back = pd.Series(codes[firsts]).duplicated().to_numpy()
    if comes_back.any():
        place = firsts[comes_back.argmax()]
        raise InputError(
            f"The session {sessions.names[codes[place]]!r} comes back on row {rows[place] + 1:,}, after "
            "another. Put the rows in time order, or name the columns that do with time=. "
            "If there are several animals, name their column with group=."
        )
    return np.cumsum(starts)


def _refuse_order_of_outcomes(timeline: Timeline, settings: TableSettings, within: str) -> None:
    def is_by_outcome(rows: Ints) -> bool:
        return sorted_by_outcome(timeline.y[rows], timeline.session_number[rows])

    fault = f"are sorted by outcome{within}, so they are not in time order. {_FIX}"
    order = timeline.order
    if is_by_outcome(order) or is_sorted(timeline.y[order]):
        raise InputError(f"The rows {fault}")
    if settings.fits_each_animal:
        for name, rows in timeline.animals.items():
            if is_by_outcome(rows):
                raise InputError(f"The rows of {settings.group} {name!r} {fault}")


def _notes_on_days(timeline: Timeline, sessions: Labels, settings: TableSettings) -> list[str]:
    """Stop at sessions whose dates do not rise, and note numbers that do not."""
    days_of_each_animal = [pd.unique(sessions.codes[rows]) for rows in timeline.animals.values()]

    def ever_falls(values: Floats | Ints) -> bool:
        return any((np.diff(values[days]) < 0).any() for days in days_of_each_animal)

    names = pd.Series(sessions.names)
    readings = date_ranks(names)
    if readings:
        if all(map(ever_falls, readings)):
            raise InputError(
                f"The dates in {settings.session!r} do not rise, so the rows are not in time order. {_FIX}"
            )
        return []
    if not settings.time and ever_falls(pd.to_numeric(names, errors="coerce").to_numpy()):
        return [f"The numbers in {settings.session!r} do not rise. If they count days: {_FIX}"]
    return []


def _sorted_within(column: pd.Series, order: Ints, sessions: Ints) -> bool:
    """Tell whether a column that is not time only rises, or only falls, within every session."""
    if not pd.api.types.is_numeric_dtype(column) or is_time(column.iloc[order[:_ROWS_TO_TELL_TIME]]):
        return False
    values = column.to_numpy(np.float64, na_value=np.nan)[order]
    steps = np.diff(values)[np.diff(sessions[order]) == 0]
    return bool((steps > 0).any() != (steps < 0).any())
