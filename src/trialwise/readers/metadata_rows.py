"""Read one metadata table, and match its rows to sessions: by their names, or by Allen's ids."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from trialwise.errors import InputError, counted, listing, no_such_column, warn
from trialwise.labels import MISSING, cell_text, folded, tidy_label
from trialwise.readers.find import Source
from trialwise.readers.request import name_key
from trialwise.readers.sessions import plain_name, printable
from trialwise.readers.tables import UNNAMED, read_table

Row = dict[str, str | None]  # What is known of one session, by column.

_ALLEN_IDS = ("behavior_session_id", "ophys_experiment_id", "ophys_session_id", "ecephys_session_id")
KEY_COLUMNS = ("session", *_ALLEN_IDS)  # A table needs one of these to say which session a row is for.
_ALLEN_ID = re.compile(r"[0-9]{7,}")  # Long enough not to be a mouse's number.


class _NameIndex(NamedTuple):
    """One way to look up sessions by what a table calls them."""

    key_of: Callable[[str], str]
    sessions_by_key: dict[str, set[str]]


def matched_rows(path: Path, sources: Sequence[Source]) -> dict[str, Row]:
    """Return what a table says of each session that it lists, by the session's name."""
    table = read_table(path, ids=KEY_COLUMNS, optional=KEY_COLUMNS, rest=True)
    if not any(name_key(name) == "mouse" for name in table.columns):
        table = table.rename(columns={name: "mouse" for name in table if name_key(name) == "mouse id"})
    if "session" in table:
        return _rows_by_name(path, table, sources)
    if any(name in table for name in _ALLEN_IDS):
        return _rows_by_allen_id(path, table, sources)
    raise InputError(f"{path.name}: {no_such_column('session', table.columns)}")


def _rows_by_name(path: Path, table: pd.DataFrame, sources: Sequence[Source]) -> dict[str, Row]:
    """Match the column `session` to the sessions' names. A row that fits several is not used."""
    indexes = _name_indexes(sources)
    written_names = [cell_text(cell) for cell in table["session"]]
    fitting_sessions = [_sessions_called(written, indexes) for written in written_names]
    session_of_row = [sessions[0] if len(sessions) == 1 else None for sessions in fitting_sessions]

    rows: dict[str, Row] = {}
    for session, row in _tidy_rows(path, table.drop(columns="session"), session_of_row):
        if session in rows:
            rows[session] = _combined(rows[session], row, path, session)
        else:
            rows[session] = row

    ambiguous_rows = [i for i, sessions in enumerate(fitting_sessions) if len(sessions) > 1]
    if ambiguous_rows:
        first = ambiguous_rows[0]
        warn(
            f"{path.name}: {counted(len(ambiguous_rows), 'row')} went unused for fitting several sessions. "
            f"In place of {written_names[first]!r}, write one of {listing(fitting_sessions[first])}."
        )
    return rows


def _combined(earlier: Row, later: Row, path: Path, session: str) -> Row:
    """Return the earlier row with its blanks filled from the later. Two values for a column must agree."""
    combined = dict(earlier)
    for column, value in later.items():
        known = earlier[column]
        if known is None:
            combined[column] = value
        elif value is not None and folded(known) != folded(value):
            raise InputError(
                f"{path.name}: Its rows for session {session!r} disagree on {column!r}: "
                f"{listing([known, value])}. Keep one."
            )
    return combined


def _rows_by_allen_id(path: Path, table: pd.DataFrame, sources: Sequence[Source]) -> dict[str, Row]:
    """Match ids to those in file names. What differs between a session's imaging planes is left blank."""
    session_by_id = {}
    for source in sources:
        for file in (source.path, *source.copies):
            for allen_id in _ALLEN_ID.findall(file.name):
                session_by_id[allen_id] = source.name
    id_cells = table[table.columns.intersection(_ALLEN_IDS)].map(cell_text).to_numpy()
    session_of_row = [_first_known_session(" ".join(cells), session_by_id) for cells in id_cells]

    rows: dict[str, Row] = {}
    for session, row in _tidy_rows(path, table, session_of_row):
        shared = rows.setdefault(session, row)
        for column, value in row.items():
            if shared[column] != value:
                shared[column] = None
    return rows


def _first_known_session(text: str, session_by_id: dict[str, str]) -> str | None:
    """Return the session of the first id in the text that has one. A cell may hold a list of ids."""
    for allen_id in _ALLEN_ID.findall(text):
        if allen_id in session_by_id:
            return session_by_id[allen_id]
    return None


def _tidy_rows(
    path: Path, table: pd.DataFrame, session_of_row: list[str | None]
) -> Iterator[tuple[str, Row]]:
    """Yield the session and the named cells of each row that is for a session."""
    names = [name for name in table.columns if not name.startswith(UNNAMED)]
    key_counts = Counter(name_key(name) for name in names)
    repeated = [key for key, count in key_counts.items() if count > 1]
    if repeated:
        raise InputError(
            f"{path.name}: It has more than one column named {listing(repeated)}. Rename all but one."
        )
    columns = [table[name] for name in names]
    for session, *cells in zip(session_of_row, *columns, strict=True):
        if session is not None:
            yield session, {name: _tidy_cell(cell) for name, cell in zip(names, cells, strict=True)}


def _tidy_cell(cell: object) -> str | None:
    text = tidy_label(cell_text(cell))
    return None if text in MISSING else text


def _name_indexes(sources: Sequence[Source]) -> list[_NameIndex]:
    """Return the ways to look up a name, best first.

    That is as written and then ignoring case, each time among the sessions' own names before any others.
    """
    indexes = []
    for key_of in (_as_written, folded):
        by_own_name = defaultdict(set)
        by_other_name = defaultdict(set)
        for source in sources:
            by_own_name[key_of(source.name)].add(source.name)
            for name in _other_names(source):
                by_other_name[key_of(name)].add(source.name)
        indexes += [_NameIndex(key_of, by_own_name), _NameIndex(key_of, by_other_name)]
    return indexes


def _as_written(text: str) -> str:
    """Return the text with its accents in one form, as file systems differ in how they store them."""
    return unicodedata.normalize("NFC", text)


def _other_names(source: Source) -> Iterator[str]:
    """Yield the name of each of its files, with or without the extension, after any number of folders."""
    for path in (source.path, *source.copies):
        folders = [printable(folder) for folder in path.parent.parts[1:]]
        for name in {plain_name(path), printable(path.name)}:
            for start in range(len(folders) + 1):
                yield "/".join([*folders[start:], name])
        yield printable(path.as_posix())


def _sessions_called(written: str, indexes: list[_NameIndex]) -> list[str]:
    """Return the sorted names of the sessions that a table's name fits, in the first index that has it."""
    as_path = written.replace("\\", "/").removeprefix("./").rstrip("/")
    for index in indexes:
        for spelling in (written, as_path):
            key = index.key_of(spelling)
            if key in index.sessions_by_key:
                return sorted(index.sessions_by_key[key])
    return []
