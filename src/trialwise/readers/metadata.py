"""Gather what the metadata tables say of each session, with one spelling of each column and label."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from trialwise.errors import InputError, counted, listing, warn
from trialwise.labels import merged_labels
from trialwise.readers.find import Source, as_roots, is_metadata
from trialwise.readers.metadata_rows import KEY_COLUMNS, Row, matched_rows
from trialwise.readers.request import name_key
from trialwise.readers.tables import StrPath, has_column

_STANDARD_COLUMNS = ("mouse", "session_type")  # These get this spelling, whatever the table's.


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
    if table is None:
        rows = _rows_of_nearest_tables(sources, as_roots(paths))
    else:
        rows = _rows_of_given_table(sources, Path(table))
    return spelt_alike({source.name: rows.get(source.name, {}) for source in sources}, case, compared)


def spelt_alike(rows: dict[str, Row], case: str | None, compared: Sequence[str]) -> dict[str, Row]:
    """Give every row the same columns, and one spelling of each name and label.

    `case` is as for `read_table`. Without it, genotypes such as Aa and aa stop the run if their column is
    `compared`, and otherwise stay as they are.
    """
    first_spellings = {name_key(name): name for name in _STANDARD_COLUMNS}
    columns: dict[str, dict[str, str]] = defaultdict(dict)  # Each column's text, by session.
    for session, row in rows.items():
        for name, value in row.items():
            spelling = first_spellings.setdefault(name_key(name), name)
            columns[spelling][session] = "" if value is None else value

    tidy_rows: dict[str, Row] = {session: {} for session in rows}
    for name, text_by_session in columns.items():
        texts = [text_by_session.get(session, "") for session in rows]
        labels = _merged_column(texts, name, case, compared)
        for session, label in zip(rows, labels, strict=True):
            tidy_rows[session][name] = label
    return tidy_rows


def _merged_column(
    texts: list[str], name: str, case: str | None, compared: Sequence[str]
) -> list[str | None]:
    """Return a column with one spelling of each label, or with its genotypes left as they are."""
    counts = [1] * len(texts)
    try:
        return merged_labels(texts, counts, case, name)
    except InputError as error:  # Its labels look like genotypes.
        if any(name_key(name) == name_key(column) for column in compared):
            raise InputError(f"Column {name!r} of the metadata: {error}") from None
        return merged_labels(texts, counts, "keep", name)


def _rows_of_given_table(sources: Sequence[Source], table: Path) -> dict[str, Row]:
    """Return each session's row of a table that the user named, and warn of sessions that have none."""
    rows = matched_rows(table, sources)
    left_out = [source.name for source in sources if source.name not in rows]
    if left_out:
        warn(f"{table.name} has no row for {counted(len(left_out), 'session')}: {listing(left_out)}.")
    return rows


def _rows_of_nearest_tables(sources: Sequence[Source], roots: list[Path]) -> dict[str, Row]:
    """Return each session's row of the nearest metadata table that lists it."""
    sources_by_table = _tables_nearest_first(sources, roots)
    for root in roots:
        if is_metadata(root):
            sources_by_table[root] = list(sources)

    rows: dict[str, Row] = {}
    for table, its_sources in sources_by_table.items():
        if not any(has_column(table, key) for key in KEY_COLUMNS):
            warn(f"{str(table)!r} was not used, because it has no column 'session'.")
            continue
        for session, row in matched_rows(table, its_sources).items():
            rows.setdefault(session, row)
    return rows


def _tables_nearest_first(sources: Sequence[Source], roots: list[Path]) -> dict[Path, list[Source]]:
    """Return the metadata tables, deepest first, each with the sessions that it may describe."""
    root_set = set(roots)
    sources_by_folder: dict[Path, list[Source]] = defaultdict(list)
    for source in sources:
        folders = set()
        for path in (source.path, *source.copies):
            folders.update(_folders_to_search(path, root_set))
        for folder in folders:
            sources_by_folder[folder].append(source)

    sources_by_table = {}
    for folder in sorted(sources_by_folder, key=lambda folder: (-len(folder.parts), folder)):
        try:
            entries = sorted(folder.iterdir())
        except OSError:  # A session's own file, or a parent folder that is closed to this user.
            continue
        for path in entries:
            if is_metadata(path) and path.is_file():
                sources_by_table[path] = sources_by_folder[folder]
    return sources_by_table


def _folders_to_search(path: Path, roots: set[Path]) -> list[Path]:
    """Return a session's path, its parent, and any folders above that up to the outermost root."""
    upwards = [path, *path.parents]
    top = 1
    for height, folder in enumerate(upwards):
        if folder in roots:
            top = max(top, height)
    return upwards[: top + 1]
