"""The results folder: one run at a time, which replaces the last whole or not at all.

New files wait in a hidden folder. The old ones then step aside into it, `run.json` is replaced, and the new
ones move out. Wherever that is cut short, `run.json` has the checksums of a whole set of files, each of which
is in one of three places.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from trialwise.errors import InputError, warn
from trialwise.labels import numbered_names
from trialwise.readers.find import EDITED, is_results_folder
from trialwise.store.formats import csv_chunks, json_text, text_columns
from trialwise.store.ledger import Content, checksum_of, refuse_foreign, was_edited, write_whole, writing_to
from trialwise.store.migrations import FORMAT_VERSION, RUN, Run, read_run
from trialwise.version import __version__

REPORT = "report.html"
NEXT = ".trialwise-next"
_LAST = f"{NEXT}/last"
_LOCK = ".trialwise-lock"
_UNIT_FOLDERS = ("sessions/", "units/")  # What a run leaves out of these stays, for reuse.


class Folder:
    """A results folder that this process has locked."""

    def __init__(self, path: Path, run: Run) -> None:
        self.path = path
        self.run = run
        self._staged: dict[str, int] = {}
        self._text_columns: dict[str, list[str]] = {}

    def stage(self, files: Mapping[str, Content]) -> None:
        with writing_to(self.path):
            for name, content in files.items():
                self._staged[name] = write_whole(self.path / NEXT / name, content)

    def stage_table(self, name: str, table: pd.DataFrame, text: Iterable[str] = ()) -> None:
        """Stage a CSV file, whose columns `text` are read back as text even if they are blank."""
        self.stage({f"{name}.csv": csv_chunks(table)})
        named = [column for column in text if column in table]
        self._text_columns[name] = list(dict.fromkeys([*named, *text_columns(table)]))

    def adopt(self, checksums: Mapping[str, int]) -> None:
        """Count as staged what an interrupted run left waiting."""
        self._staged |= checksums

    def finish(self, details: Mapping[str, Any]) -> None:
        """Make the staged files the folder's results."""
        head = {key: self.run[key] for key in ("tool", "format_version", "command")}
        outdated = [name for name in self.run["checksums"] if not name.startswith(_UNIT_FOLDERS)]
        head |= {"package_version": __version__, "finished": True, "text_columns": self._text_columns}
        self.commit(head | dict(details), outdated)
        shutil.rmtree(self.path / NEXT, ignore_errors=True)

    def commit(self, run: Run, outdated: Iterable[str]) -> None:
        """Put the staged files in place, and remove the `outdated` ones."""
        before = self.run["checksums"]
        leaving = {*outdated, *self._staged}
        refuse_foreign(self.path, self._staged, before)
        checksums = {name: before[name] for name in before.keys() - leaving} | self._staged
        files = sorted([RUN, *(name for name in checksums if not name.startswith(_UNIT_FOLDERS))])
        run = run | {"files": files, "checksums": dict(sorted(checksums.items()))}
        with writing_to(self.path):
            try:
                for name in sorted(leaving & before.keys()):
                    self._step_aside(name, before[name])
                write_whole(self.path / RUN, json_text(run).encode())
                self.run = run
                self._staged = {}
            finally:
                self.settle()

    def settle(self) -> None:
        """Move each file that the record lists to its place, and drop those that it has replaced."""
        for name, checksum in self.run["checksums"].items():
            if not os.path.lexists(self.path / name):
                elsewhere = _whole(self.path, name, checksum)
                if elsewhere is not None:
                    _move(elsewhere, self.path / name)
        shutil.rmtree(self.path / _LAST, ignore_errors=True)
        for folder in sorted([*self.path.glob(f"{NEXT}/**/"), *self.path.glob("figures/**/")], reverse=True):
            with suppress(OSError):
                folder.rmdir()

    def _step_aside(self, name: str, checksum: int | None) -> None:
        path = self.path / name
        if was_edited(path, checksum):
            places = map((self.path / EDITED / name).with_stem, numbered_names(path.stem))
            kept = next(place for place in places if not os.path.lexists(place))
            kept.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, kept)
            else:
                shutil.copy2(path, kept)
            warn(f"{name} has changed since trialwise wrote it, so it is kept as {kept}.")
        if os.path.lexists(path):
            _move(path, self.path / _LAST / name)


@contextmanager
def opened(path: Path, command: str | None = None, names: Iterable[str] = ()) -> Iterator[Folder]:
    """Lock a folder for a `command`'s results, unless someone else's files have the `names` that it needs."""
    with writing_to(path):
        path.mkdir(parents=True, exist_ok=True)
    with _locked(path):
        fresh = command is not None and not is_results_folder(path)
        folder = Folder(path, _unfinished_run(command) if fresh else read_run(path))
        if command not in (None, folder.run["command"]):
            raise InputError(
                f"{path} holds the results of `trialwise {folder.run['command']}`. Choose another folder."
            )
        refuse_foreign(path, [*names, RUN] if fresh else names, folder.run["checksums"])
        with writing_to(path):
            if fresh:
                write_whole(path / RUN, json_text(folder.run).encode())
            folder.settle()
        try:
            yield folder
        except InputError:
            if fresh and not folder.run["finished"] and not (path / NEXT).exists():
                (path / RUN).unlink()
            raise


def add_files(path: Path, files: Mapping[str, Content], replacing: str | None = None) -> None:
    """Add to a finished run's files, and remove its others whose names start with `replacing`."""
    with opened(path) as folder:
        folder.stage(files)
        ours = folder.run["checksums"]
        folder.commit(folder.run, [name for name in ours if replacing and name.startswith(replacing)])


def located(path: Path, run: Run, name: str) -> Path:
    """Return where one of a run's files is, if it is as the run wrote it."""
    file = _whole(path, name, run["checksums"].get(name))
    if file is not None:
        return file
    fault = "has been cut short or edited" if (path / name).exists() else "is missing"
    raise InputError(f"The results in {path} are damaged: {name} {fault}. Run the command again.")


def _unfinished_run(command: str | None) -> Run:
    head = {"tool": "trialwise", "format_version": FORMAT_VERSION, "command": command}
    return head | {"finished": False, "files": [RUN], "checksums": {}}


def _whole(path: Path, name: str, checksum: int | None) -> Path | None:
    """Return whichever of a file's three places holds it with this checksum."""
    places = (path / place / name for place in (".", _LAST, NEXT))
    return next((file for file in places if file.is_file() and checksum in (None, checksum_of(file))), None)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The system lifts the lock when its process ends, however that ends."""
    from filelock import FileLock, Timeout

    lock = FileLock(os.path.realpath(path / _LOCK), timeout=0, is_singleton=True)
    with writing_to(path):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is writing to {path}. Wait for it, or choose another folder."
            ) from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):
                (path / _LOCK).unlink()
        lock.release()
