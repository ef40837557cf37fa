"""Find the sessions below some paths, once each, and give each a name of its own."""

import heapq
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from trialwise.errors import InputError, listing, warn
from trialwise.labels import folded, natural_order
from trialwise.readers.folders import LICKS, STIMULI, session_tables
from trialwise.readers.namesakes import unique_names
from trialwise.readers.sessions import absolute, plain_name
from trialwise.readers.tables import TABLE_SUFFIXES, StrPath, has_column

METADATA = "metadata"  # The name, without its extension, of a table that describes sessions.
EDITED = "edited"  # Where a results folder keeps those of its files that someone changed.
SIMULATED = ".trialwise-simulated"  # The file that marks the folder of a simulated study.
_HIDDEN = (".", "~$", "__MACOSX")  # How hidden files, Office's lock files and a Mac's zip litter are named.
_RUN_RECORD = "run.json"  # Every results folder has one.


@dataclass(frozen=True)
class Source:
    """Where a session is.

    Attributes
    ----------
    name
        Unique among the sessions found, even ignoring case. Where that takes parent folders, it holds '/'.
    path
        What to pass to `read_session`.
    files
        Every file that reading it opens.
    copies
        The other imaging files of the same session.
    """

    name: str
    path: Path
    files: tuple[Path, ...]
    copies: tuple[Path, ...] = ()


class _Visit(NamedTuple):
    """A path that the search has yet to look at. Visits sort by their fields, so fewer links come first."""

    n_links: int  # Symbolic links on the route to it.
    path: Path
    root: Path  # Where that route began.


def find_sessions(paths: StrPath | Iterable[StrPath], skip: StrPath | None = None) -> list[Source]:
    """Find session folders, NWB files and one-table sessions, sorted by name.

    A broken session is found too, so that reading it can say what is wrong.

    Parameters
    ----------
    paths
        Folders to search, and files. A table or NWB file named here is taken to be a session, unless it is
        metadata or a result, so that `study/*` finds what `study` does.
    skip
        The folder for the results, which cannot itself be one of the paths. trialwise's own results are
        passed over wherever they are.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as study:
    ...     for session in ["a/day1", "a/day2", "b/day1"]:
    ...         pathlib.Path(study, session).mkdir(parents=True)
    ...         pathlib.Path(study, session, "licks.csv").touch()
    ...     [source.name for source in find_sessions([study])]
    ['a/day1', 'b/day1', 'day2']
    """
    roots = as_roots(paths)
    output_folder = None if skip is None else _real(Path(skip))
    sources = _merge_imaging_files(_walk(roots))
    for root in roots:
        if is_results_folder(root):
            if not sources:
                raise InputError(
                    f"{str(root)!r} holds results of trialwise. Give the folder of the sessions."
                )
        elif _real(root) == output_folder:
            raise InputError(f"{str(root)!r} is both an input and the output folder. Choose another output.")
    if not sources:
        searched = listing(roots) if roots else "an empty list of paths"
        raise InputError(
            f"No session was found in {searched}. A session is a folder "
            f"with {STIMULI}.csv and {LICKS}.csv, an NWB file, or a table with is_change and bout_start "
            "that is not itself a result."
        )
    names = unique_names({source.path: source.name for source in sources})
    sources = [replace(source, name=names[source.path]) for source in sources]
    return sorted(sources, key=lambda source: (folded(source.name), source.path))


def find_tables(paths: Iterable[StrPath]) -> list[Path]:
    """Return each file that is named, and the tables below each folder but for metadata and results."""
    given = [Path(path) for path in paths]
    if given == sorted(given, key=str):  # As a shell lists them, with day 10 before day 2.
        given.sort(key=natural_order)
    table_by_real_path: dict[Path, Path] = {}
    for path in given:
        tables = sorted(_tables_below(path), key=natural_order) if path.is_dir() else [path]
        if not tables:
            raise InputError(f"The folder {str(path)!r} holds no table: no {', '.join(TABLE_SUFFIXES)} file.")
        for table in tables:
            table_by_real_path.setdefault(_real(table), table)
    return list(table_by_real_path.values())


def as_roots(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """Return the paths given, sorted and once each, each absolute and known to exist."""
    if isinstance(paths, str | os.PathLike):
        return [absolute(paths)]
    return sorted({absolute(path) for path in paths})


def is_metadata(path: Path) -> bool:
    """Return whether a file's name says that it describes sessions."""
    return folded(path.stem) == METADATA and path.suffix.lower() in TABLE_SUFFIXES


def are_simulated(paths: Iterable[Path]) -> bool:
    """Tell whether there are some paths, and each is in the folder of a simulated study."""
    marked = [os.path.lexists(path.absolute().parent / SIMULATED) for path in paths]
    return bool(marked) and all(marked)


def is_results_folder(path: StrPath) -> bool:
    """Return whether trialwise wrote its results to this folder."""
    return _our_record(Path(path, _RUN_RECORD)) is not None


def is_result(path: Path) -> bool:
    """Return whether a run lists this file, or it is a per-image table, which looks much like a session."""
    run = _our_record(path.with_name(_RUN_RECORD))
    if run is not None and path.name in run.get("files", ()):
        return True
    return _our_record(path.with_suffix(".json")) is not None


def _our_record(path: Path) -> dict[str, Any] | None:
    """Return the content of a JSON file that trialwise wrote, or None for any other path."""
    try:
        if not path.is_file():
            return None
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    if isinstance(record, dict) and record.get("tool") == "trialwise":
        return record
    return None


def _is_made_by_run(folder: Path) -> bool:
    """Return whether a run made this folder: for edited files, or for the demo's simulated study."""
    looks_like_ours = folder.name == EDITED or os.path.lexists(folder / SIMULATED)
    return looks_like_ours and is_results_folder(folder.parent)


def _is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike Path.resolve, this never raises on a loop of links.


def _tables_below(top: Path) -> Iterator[Path]:
    """Yield the tables in a folder and its subfolders, but for metadata, results and hidden files."""
    for folder, subfolders, files in os.walk(top):
        # Editing the list in place keeps os.walk out of the others.
        subfolders[:] = [
            name for name in subfolders if not _is_hidden(name) and not _is_made_by_run(Path(folder, name))
        ]
        for name in files:
            path = Path(folder, name)
            if _is_hidden(name) or path.suffix.lower() not in TABLE_SUFFIXES:
                continue
            if not is_metadata(path) and not is_result(path):
                yield path


def _walk(roots: list[Path]) -> Iterator[Source]:
    """Yield the sessions in and below the roots.

    Each file and folder is visited once, by the route with the fewest links, so that real names win.
    """
    queue = [_Visit(int(root.is_symlink()), root, root) for root in roots]
    heapq.heapify(queue)
    real_roots = {_real(root) for root in roots}
    seen: set[Path] = set()
    while queue:
        n_links, path, root = heapq.heappop(queue)
        real_path = _real(path)
        if real_path in seen:
            continue
        is_root = real_path in real_roots
        if not os.path.isdir(path):  # noqa: PTH112  # Path.is_dir raises where access is denied.
            if _is_session_file(path, is_root, is_only_root=is_root and len(roots) == 1):
                seen.add(real_path)
                yield Source(plain_name(path), path, files=(path,))
            continue

        seen.add(real_path)
        # A link to a folder above the root would bring in everything beside the root.
        if not is_root and (_is_made_by_run(path) or real_path in _real(root).parents):
            continue
        try:
            entries = [entry for entry in path.iterdir() if not _is_hidden(entry.name)]
            session_files = _session_files(entries)
        except OSError as error:
            warn(f"The folder {str(path)!r} was not searched: {error.strerror}.")
            continue
        if session_files:
            # Even if they are named as well as their folder, they are still part of it.
            seen.update(_real(file) for file in session_files)
            yield Source(plain_name(path), path, session_files)
        for entry in entries:
            heapq.heappush(queue, _Visit(n_links + int(entry.is_symlink()), entry, root))


def _session_files(entries: list[Path]) -> tuple[Path, ...]:
    """Return the files of the session that a folder with these entries is, or none if it is not one."""
    tables = session_tables(entries)
    if STIMULI not in tables and LICKS not in tables:
        return ()
    return tuple(sorted(file for copies in tables.values() for file in copies))


def _is_session_file(path: Path, is_root: bool, is_only_root: bool) -> bool:
    """Return whether a file is a session. One that the user named, a root, gets the benefit of the doubt."""
    suffix = path.suffix.lower()
    if suffix == ".nwb":
        if path.match("probe_*_lfp.nwb") and not is_only_root:  # Neuropixels keeps these beside a session.
            return False
        return path.is_file() or not path.exists()  # A dangling link is a session yet to be downloaded.

    is_table = suffix in TABLE_SUFFIXES
    if not is_table and not is_root:
        return False
    if is_metadata(path) or is_result(path):
        return False
    if is_only_root or (is_root and is_table):
        return True
    if not path.is_file():
        return is_root  # A pipe can be read only once.
    try:
        return has_column(path, "bout_start")
    except InputError as error:
        warn(f"A file in {str(path.parent)!r} may be a session, but was passed over. {error}")
        return False


def _merge_imaging_files(sources: Iterable[Source]) -> list[Source]:
    """Return the sources in order of path, with one for all the NWB files that hold the same behaviour."""
    sources = sorted(sources, key=lambda source: source.path)
    nwb_paths = [source.path for source in sources if _is_nwb_file(source)]
    if len(nwb_paths) < 2:
        return sources
    from trialwise.readers.nwb import behaviour_key

    behaviour_keys = {path: behaviour_key(path) for path in nwb_paths}
    sessions: dict[object, list[Source]] = defaultdict(list)
    for source in sources:
        key = behaviour_keys.get(source.path)
        sessions[source.path if key is None else key].append(source)

    merged = []
    for first, *others in sessions.values():
        merged.append(replace(first, copies=tuple(other.path for other in others)))
    return merged


def _is_nwb_file(source: Source) -> bool:
    is_file = source.files == (source.path,)  # A folder's name may end in .nwb too.
    return is_file and source.path.suffix.lower() == ".nwb"
