"""The results folder: which of its files are ours, and how they are replaced whole or not at all."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from trialwise.errors import InputError, listing
from trialwise.readers.find import is_results_folder
from trialwise.store.formats import json_text
from trialwise.version import __version__

FORMAT_VERSION = 1
RUN = "run.json"
REPORT = "report.html"
_PARTIAL = ".trialwise-partial"


def read_run(folder: Path) -> dict[str, Any]:
    if not is_results_folder(folder):
        raise InputError(f"{folder} holds no trialwise results: there is no {RUN} that trialwise wrote.")
    run: dict[str, Any] = json.loads((folder / RUN).read_bytes())
    version = run.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {version}, which is newer than trialwise {__version__} reads "
            f"(version {FORMAT_VERSION}). Upgrade trialwise."
        )
    needed = {"command": str, "files": list, "finished": bool}
    if run.get("finished"):
        needed |= {"settings": dict, "text_columns": dict}
    if version != FORMAT_VERSION or not all(isinstance(run.get(key), kind) for key, kind in needed.items()):
        raise InputError(f"{folder / RUN} is damaged. Run the command again into a new folder.")
    return run


def claim(folder: Path, command: str, names: Iterable[str]) -> None:
    """Record in run.json that these files are ours to write, unless someone else's are in their place."""
    fresh = {"tool": "trialwise", "format_version": FORMAT_VERSION, "command": command, "finished": False}
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        run: dict[str, Any] = read_run(folder) if is_results_folder(folder) else fresh | {"files": []}
        if run["command"] != command:
            raise InputError(
                f"{folder} holds the results of `trialwise {run['command']}`. Choose another folder."
            )
        wanted = sorted({RUN, *names} - set(run["files"]))
        if foreign := [name for name in wanted if os.path.lexists(folder / name)]:
            raise InputError(
                f"{folder} holds files that trialwise did not write: {listing(foreign)}. "
                "Move them, or choose another folder."
            )
        for leftover in [*folder.glob(f".*{_PARTIAL}"), *folder.glob(f"sessions/.*{_PARTIAL}")]:
            leftover.unlink()
    write_together(folder, {RUN: json_text(run | {"files": sorted([*run["files"], *wanted])}).encode()})


def finish(
    folder: Path,
    files: Mapping[str, bytes],
    outdated: Iterable[str],
    meanwhile: Callable[[], object] = lambda: None,
    **details: Any,
) -> None:
    """Write a run's claimed files with the record of it, and remove those of ours that it outdates.

    While old and new files are mixed, which includes the call to `meanwhile`, the run counts as unfinished.
    """
    run = read_run(folder)
    gone = set(outdated) & set(run["files"]) - set(files)
    write_together(folder, {RUN: json_text(run | {"finished": False}).encode(), **files})
    with _explained(folder):
        meanwhile()
        for name in gone:
            (folder / name).unlink(missing_ok=True)
    record = {key: run[key] for key in ("tool", "format_version", "command")}
    ours = sorted(set(run["files"]) - gone)  # What the user next saves under a freed name is theirs.
    record |= {"package_version": __version__, "finished": True, "files": ours, **details}
    write_together(folder, {RUN: json_text(record).encode()})


def write_together(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write every file aside first, and only then move each into place, in order."""
    partials = {}
    try:
        with _explained(folder):
            for name, content in files.items():
                target = folder / name
                target.parent.mkdir(parents=True, exist_ok=True)
                partials[target] = target.with_name(f".{target.name}.{os.getpid()}{_PARTIAL}")
                partials[target].write_bytes(content)
            for target in list(partials):
                partials[target].replace(target)
                del partials[target]
    finally:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    """Explain a full disk or a folder that is closed to this user."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Earlier results are untouched."
        ) from error
