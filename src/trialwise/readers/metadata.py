"""Match the rows of metadata tables to sessions."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from trialwise.errors import InputError, counted, listing, no_such_column, warn
from trialwise.labels import MISSING, cell_text, folded, merged_labels, tidy_label
from trialwise.readers.find import Source, as_roots, is_metadata
from trialwise.readers.request import name_key
from trialwise.readers.sessions import plain_name, printable
from trialwise.readers.tables import UNNAMED, StrPath, has_column, read_table

Row = dict[str, str | None]
_KNOWN = ("mouse", "session_type")
_ALLEN_IDS = ("behavior_session_id", "ophys_experiment_id", "ophys_session_id", "ecephys_session_id")
_ID = re.compile(r"[0-9]{7,}")


def metadata_for(
    sources: Sequence[Source],
    paths: StrPath | Iterable[StrPath],
    table: StrPath | None = None,
    case: str | None = None,
    compared: Sequence[str] = (),
) -> dict[str, Row]:
    """Look up each session's mouse, and whatever else a metadata table says about it.

    Parameters
    ----------
    sources, paths
        The sessions, and the paths that they were found in.
    table
        A table with a column `session` and any others. By default each session gets the nearest
        `metadata.csv` that lists it: in, beside or above it within the paths, or beside a path that is
        itself a session. One that is itself among the paths serves every session. In place of `session`
        it may have the id columns of Allen's session and experiment tables.
    case, compared
        As for `spelt_alike`.

    Returns
    -------
    dict
        For every session's name, the same columns, `session` apart: text, or None where nothing is known.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from trialwise.readers.find import find_sessions
    >>> with tempfile.TemporaryDirectory() as study:
    ...     pathlib.Path(study, "day1.nwb").touch()
    ...     _ = pathlib.Path(study, "metadata.csv").write_text("Session,Mouse,sex\\nday1,007,F\\n")
    ...     metadata_for(find_sessions(study), study)
    {'day1': {'mouse': '007', 'sex': 'F'}}
    """
    rows: dict[str, Row] = {}
    if table is not None:
        rows = _matched_rows(Path(table), sources)
        left_out = [source.name for source in sources if source.name not in rows]
        if left_out:
            warn(
                f"{Path(table).name} has no row for {counted(len(left_out), 'session')}: {listing(left_out)}."
            )
    else:
        roots = as_roots(paths)
        tables = dict(_tables_nearest_first(sources, roots))
        tables |= {root: list(sources) for root in roots if is_metadata(root)}
        for path, covered in tables.items():
            if any(has_column(path, key) for key in ("session", *_ALLEN_IDS)):
                rows = _matched_rows(path, covered) | rows
            else:
                warn(f"{str(path)!r} was not used, because it has no column 'session'.")
    return spelt_alike({source.name: rows.get(source.name, {}) for source in sources}, case, compared)


def _tables_nearest_first(
    sources: Sequence[Source], roots: list[Path]
) -> Iterator[tuple[Path, list[Source]]]:
    given = set(roots)
    below: dict[Path, list[Source]] = defaultdict(list)
    for source in sources:
        folders = set()
        for path in (source.path, *source.copies):
            chain = [path, *path.parents]
            top = max([1, *(i for i, folder in enumerate(chain) if folder in given)])
            folders.update(chain[: top + 1])
        for folder in folders:
            below[folder].append(source)
    for folder in sorted(below, key=lambda folder: (-len(folder.parts), folder)):
        try:
            entries = sorted(folder.iterdir())
        except OSError:  # A session's own file, or a parent folder that is closed to this user.
            continue
        yield from ((path, below[folder]) for path in entries if is_metadata(path) and path.is_file())


def keyed_rows(path: Path, table: pd.DataFrame, key: str, names: Iterable[str | None]) -> dict[str, Row]:
    """A table's other columns, under the name that each row is for. Rows for one name must agree."""
    rows: dict[str, Row] = {}
    for name, cells in _rows(path, table.drop(columns=key), names):
        row = rows.setdefault(name, {})
        for column, value in cells.items():
            known = row.get(column)
            if known and value and folded(known) != folded(value):
                raise InputError(
                    f"{path.name}: Its rows for {key} {name!r} disagree on {column!r}: "
                    f"{listing([known, value])}. Keep one."
                )
            row[column] = known or value
    return rows


def _rows(path: Path, table: pd.DataFrame, names: Iterable[str | None]) -> Iterator[tuple[str, Row]]:
    columns = [name for name in table.columns if not name.startswith(UNNAMED)]
    if twice := [key for key, count in Counter(map(name_key, columns)).items() if count > 1]:
        raise InputError(
            f"{path.name}: It has more than one column named {listing(twice)}. Rename all but one."
        )
    for name, *cells in zip(names, *(table[column] for column in columns), strict=True):
        if name is not None:
            texts = (tidy_label(cell_text(cell)) for cell in cells)
            yield name, {c: None if text in MISSING else text for c, text in zip(columns, texts, strict=True)}


def _allen_rows(path: Path, table: pd.DataFrame, sources: Sequence[Source]) -> dict[str, Row]:
    """Match ids to those in file names. What differs between a session's imaging planes is left blank."""
    owners = {
        number: source.name
        for source in sources
        for file in (source.path, *source.copies)
        for number in _ID.findall(file.name)
    }
    ids = table[table.columns.intersection(_ALLEN_IDS)].map(cell_text).to_numpy()
    names = [next(filter(None, map(owners.get, _ID.findall(" ".join(row)))), None) for row in ids]
    rows: dict[str, Row] = {}
    for name, row in _rows(path, table, names):
        rows[name] = {key: value if value == row[key] else None for key, value in rows.get(name, row).items()}
    return rows


def _matched_rows(path: Path, sources: Sequence[Source]) -> dict[str, Row]:
    keys = ["session", *_ALLEN_IDS]
    table = read_table(path, ids=keys, optional=keys, rest=True)
    if "mouse" not in map(name_key, table.columns):
        table = table.rename(columns=lambda name: "mouse" if name_key(name) == "mouse id" else name)
    if "session" not in table:
        if table.columns.intersection(_ALLEN_IDS).empty:
            raise InputError(f"{path.name}: {no_such_column('session', table.columns)}")
        return _allen_rows(path, table, sources)
    find = _finder(sources)
    fits = [(session, find(session)) for session in map(cell_text, table["session"])]
    rows = keyed_rows(path, table, "session", (min(names) if len(names) == 1 else None for _, names in fits))
    ambiguous = [(session, sorted(names)) for session, names in fits if len(names) > 1]
    if ambiguous:
        session, fitting = ambiguous[0]
        warn(
            f"{path.name}: {counted(len(ambiguous), 'row')} went unused for fitting several sessions. "
            f"In place of {session!r}, write one of {listing(fitting)}."
        )
    return rows


def _finder(sources: Sequence[Source]) -> Callable[[str], set[str]]:
    """Look a name up as written and then ignoring case, each time trying the unique names first."""

    def exact(text: str) -> str:
        return unicodedata.normalize("NFC", text)

    tiers: list[tuple[Callable[[str], str], dict[str, set[str]]]] = []
    for key in (exact, folded):
        unique, others = defaultdict(set), defaultdict(set)
        for source in sources:
            unique[key(source.name)].add(source.name)
            for name in _other_names(source):
                others[key(name)].add(source.name)
        tiers += [(key, unique), (key, others)]

    def find(written: str) -> set[str]:
        spellings = (written, written.replace("\\", "/").removeprefix("./").rstrip("/"))
        found = (names[key(text)] for key, names in tiers for text in spellings if key(text) in names)
        return next(found, set())

    return find


def _other_names(source: Source) -> Iterator[str]:
    """The plain name of each of its files, with or without the extension, after any number of folders."""
    for path in (source.path, *source.copies):
        for end in {plain_name(path), printable(path.name)}:
            folders = [printable(part) for part in path.parent.parts[1:]]
            yield from ("/".join([*folders[start:], end]) for start in range(len(folders) + 1))
        yield printable(path.as_posix())


def spelt_alike(rows: dict[str, Row], case: str | None, compared: Sequence[str]) -> dict[str, Row]:
    """Give every row the same columns, and one spelling of each name and label.

    `case` is as for `read_table`. Without it, genotypes such as Aa and aa stop the run if their column is
    `compared`, and otherwise stay as they are.
    """
    spelling = {name_key(name): name for name in _KNOWN}
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for session, row in rows.items():
        for name, value in row.items():
            columns[spelling.setdefault(name_key(name), name)][session] = value or ""
    result: dict[str, Row] = {session: {} for session in rows}
    for name, values in columns.items():
        texts, once = [values.get(session, "") for session in rows], [1] * len(rows)
        try:
            labels = merged_labels(texts, once, case, name)
        except InputError as error:
            if name_key(name) in map(name_key, compared):
                raise InputError(f"Column {name!r} of the metadata: {error}") from None
            labels = merged_labels(texts, once, "keep", name)
        for row, label in zip(result.values(), labels, strict=True):
            row[name] = label
    return result
