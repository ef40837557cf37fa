"""Match the rows of metadata tables to sessions."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from trialwise.errors import InputError, counted, listing, warn
from trialwise.readers.cells import cell_text, folded, merged_labels
from trialwise.readers.find import Source, as_roots, is_metadata
from trialwise.readers.grid import name_key
from trialwise.readers.sessions import plain_name, printable
from trialwise.readers.tables import UNNAMED, StrPath, faults_of, has_column, read_table

Row = dict[str, str | None]
_KNOWN = ("mouse", "session_type")


def metadata_for(
    sources: Sequence[Source], paths: StrPath | Iterable[StrPath], table: StrPath | None = None
) -> dict[str, Row]:
    """Look up each session's mouse, and whatever else a metadata table says about it.

    Parameters
    ----------
    sources, paths
        The sessions, and the paths that they were found in.
    table
        A table with a column `session` and any others. By default each session gets the nearest
        `metadata.csv` that lists it: in, beside or above it within the paths, or beside a path that is
        itself a session. One that is itself among the paths serves every session.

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
            if has_column(path, "session"):
                rows = _matched_rows(path, covered) | rows
            else:
                warn(f"{str(path)!r} was not used, because it has no column 'session'.")
    return _spelt_alike({source.name: rows.get(source.name, {}) for source in sources})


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


def _matched_rows(path: Path, sources: Sequence[Source]) -> dict[str, Row]:
    table = read_table(path, ids=["session"], rest=True)
    columns = [name for name in table.columns if name != "session" and not name.startswith(UNNAMED)]
    find = _finder(sources)
    rows: dict[str, Row] = {}
    ambiguous = []
    with faults_of(path):
        twice = [key for key, count in Counter(map(name_key, ["session", *columns])).items() if count > 1]
        if twice:
            raise InputError(f"It has more than one column named {listing(twice)}. Rename all but one.")
        cells = (merged_labels([*map(cell_text, table[name])], [1] * len(table)) for name in columns)
        for session, *values in zip(map(cell_text, table["session"]), *cells, strict=True):
            names = find(session)
            if len(names) > 1:
                ambiguous.append((session, sorted(names)))
            elif names:
                row = rows.setdefault(names.copy().pop(), {})
                for column, value in zip(columns, values, strict=True):
                    known = row.get(column)
                    if known and value and known != value:
                        raise InputError(
                            f"Its rows for session {session!r} disagree on {column!r}: "
                            f"{listing([known, value])}. Keep one."
                        )
                    row[column] = known or value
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


def _spelt_alike(rows: dict[str, Row]) -> dict[str, Row]:
    """Give every session the same columns, and one spelling of each name and label across the tables."""
    spelling = {name_key(name): name for name in _KNOWN}
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for session, row in rows.items():
        for name, value in row.items():
            columns[spelling.setdefault(name_key(name), name)][session] = value or ""
    result: dict[str, Row] = {session: {} for session in rows}
    for name, values in columns.items():
        labels = merged_labels([values.get(session, "") for session in rows], [1] * len(rows))
        for row, label in zip(result.values(), labels, strict=True):
            row[name] = label
    return result
