"""Find the sessions below some paths, once each, and give each a name of its own."""

import heapq
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from trialwise.errors import InputError, listing, warn
from trialwise.labels import folded, natural_order
from trialwise.readers.folders import LICKS, STIMULI, session_tables
from trialwise.readers.sessions import absolute, plain_name, printable
from trialwise.readers.tables import TABLE_SUFFIXES, StrPath, has_column

METADATA = "metadata"
EDITED = "edited"  # Where a results folder keeps those of its files that someone changed.
SIMULATED = ".trialwise-simulated"
_HIDDEN = (".", "~$", "__MACOSX")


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
    skipped = None if skip is None else _real(Path(skip))
    sources = _merge_imaging_files(_walk(roots))
    for root in roots:
        if is_results_folder(root):
            if not sources:
                raise InputError(
                    f"{str(root)!r} holds results of trialwise. Give the folder of the sessions."
                )
        elif _real(root) == skipped:
            raise InputError(f"{str(root)!r} is both an input and the output folder. Choose another output.")
    if not sources:
        raise InputError(
            f"No session was found in {listing(roots) or 'an empty list of paths'}. A session is a folder "
            f"with {STIMULI}.csv and {LICKS}.csv, an NWB file, or a table with is_change and bout_start "
            "that is not itself a result."
        )
    return sorted(_named_apart(sources), key=lambda source: (folded(source.name), source.path))


def is_results_folder(path: StrPath) -> bool:
    """Whether trialwise wrote its results to this folder."""
    return bool(_our_record(Path(path, "run.json")))


def is_metadata(path: Path) -> bool:
    """Whether a file's name says that it describes sessions."""
    return folded(path.stem) == METADATA and path.suffix.lower() in TABLE_SUFFIXES


def as_roots(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """The paths given, each absolute and known to exist."""
    return sorted(set(map(absolute, [paths] if isinstance(paths, str | os.PathLike) else paths)))


def find_tables(paths: Iterable[StrPath]) -> list[Path]:
    """Each file that is named, and the tables below each folder but for metadata and results."""
    found, given = dict[Path, Path](), list(map(Path, paths))
    if given == sorted(given, key=str):  # As a shell lists them, with day 10 before day 2.
        given.sort(key=natural_order)
    for path in given:
        below = sorted(_tables_below(path), key=natural_order) if path.is_dir() else [path]
        if not below:
            raise InputError(f"The folder {str(path)!r} holds no table: no {', '.join(TABLE_SUFFIXES)} file.")
        for file in below:
            found.setdefault(_real(file), file)
    return list(found.values())


def _tables_below(top: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(top):
        below[:] = [name for name in below if not (name.startswith(_HIDDEN) or _is_ours(Path(folder, name)))]
        for path in (Path(folder, name) for name in names if not name.startswith(_HIDDEN)):
            if path.suffix.lower() in TABLE_SUFFIXES and not (is_metadata(path) or is_result(path)):
                yield path


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike Path.resolve, this never raises on a loop of links.


def _walk(roots: list[Path]) -> Iterator[Source]:
    """Visit each file and folder once, by the route with the fewest links, so that real names win."""
    queue = [(int(root.is_symlink()), root, root) for root in roots]
    heapq.heapify(queue)
    named, seen = set(map(_real, roots)), set[Path]()
    while queue:
        links, path, root = heapq.heappop(queue)
        real = _real(path)
        if real in seen:
            continue
        if not os.path.isdir(path):  # noqa: PTH112  # Path.is_dir raises where access is denied.
            if _is_session_file(path, named=real in named, alone=len(roots) == 1):
                seen.add(real)
                yield Source(plain_name(path), path, (path,))
            continue
        seen.add(real)
        if real not in named and (_is_ours(path) or real in _real(root).parents):
            continue
        try:
            entries = [entry for entry in path.iterdir() if not entry.name.startswith(_HIDDEN)]
            tables = session_tables(entries)
        except OSError as error:
            warn(f"The folder {str(path)!r} was not searched: {error.strerror}.")
            continue
        files: tuple[Path, ...] = ()
        if STIMULI in tables or LICKS in tables:
            files = tuple(sorted(file for copies in tables.values() for file in copies))
            seen.update(map(_real, files))  # Named as well as their folder, they are still part of it.
            yield Source(plain_name(path), path, files)
        for entry in entries:
            heapq.heappush(queue, (links + entry.is_symlink(), entry, root))


def _our_record(path: Path) -> dict[str, Any]:
    """The content of a JSON file that trialwise wrote; nothing for any other."""
    try:
        record = json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) and record.get("tool") == "trialwise" else {}


def _is_ours(folder: Path) -> bool:
    """Whether a run made this folder: for edited files, or for the demo's simulated study."""
    return (folder.name == EDITED or os.path.lexists(folder / SIMULATED)) and is_results_folder(folder.parent)


def is_result(path: Path) -> bool:
    """Whether a run lists this file, or it is a per-image table, which looks much like a session."""
    listed = _our_record(path.with_name("run.json")).get("files", ())
    return path.name in listed or bool(_our_record(path.with_suffix(".json")))


def _is_session_file(path: Path, named: bool, alone: bool) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".nwb":
        if path.match("probe_*_lfp.nwb") and not (
            named and alone
        ):  # Neuropixels keeps these beside a session.
            return False
        return path.is_file() or not path.exists()  # A dangling link is a session yet to be downloaded.
    table = suffix in TABLE_SUFFIXES
    if not (named or table) or is_metadata(path) or is_result(path):
        return False
    if named and (table or alone):
        return True
    if not path.is_file():
        return named  # A pipe can be read only once.
    try:
        return has_column(path, "bout_start")
    except InputError as error:
        warn(f"A file in {str(path.parent)!r} may be a session, but was passed over. {error}")
        return False


def _merge_imaging_files(found: Iterable[Source]) -> list[Source]:
    sources = sorted(found, key=lambda source: source.path)
    imaging = [s for s in sources if s.files == (s.path,) and s.path.suffix.lower() == ".nwb"]
    if len(imaging) < 2:
        return sources
    from trialwise.readers.nwb import behaviour_key

    keys = {source: behaviour_key(source.path) for source in imaging}
    groups: dict[object, list[Source]] = defaultdict(list)
    for source in sources:
        groups[keys.get(source) or source].append(source)
    return [replace(first, copies=tuple(s.path for s in others)) for first, *others in groups.values()]


def _named_apart(sources: list[Source]) -> Iterator[Source]:
    namesakes: dict[str, list[Source]] = defaultdict(list)
    for source in sources:
        namesakes[folded(source.name)].append(source)
    taken = {key for key, group in namesakes.items() if len(group) == 1}
    for group in namesakes.values():
        if len(group) == 1:
            yield group[0]
            continue
        for source, name in zip(group, _longer_names(group), strict=True):
            unique, number = name, 1
            while folded(unique) in taken:  # Left are names that differ only in case.
                number += 1
                unique = f"{name} ({number})"
            taken.add(folded(unique))
            yield replace(source, name=unique)


def _longer_names(group: list[Source]) -> list[str]:
    """Add the fewest parent folders that tell namesakes apart, and extensions within one folder."""
    parents = [source.path.parent for source in group]
    ends = [s.path.name if parents.count(s.path.parent) > 1 else s.name for s in group]

    def names(depth: int) -> list[str]:
        folders = [parent.parts[1:][-depth:] if depth else () for parent in parents]
        return [printable("/".join([*above, end])) for above, end in zip(folders, ends, strict=True)]

    options = map(names, range(max(len(parent.parts) for parent in parents)))
    return max(options, key=lambda option: len(set(map(folded, option))))
