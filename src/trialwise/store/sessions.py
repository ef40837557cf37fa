"""Each session's own files, which let a rerun skip what is finished.

`sessions/NAME.csv` is the per-image table. `sessions/NAME.json` holds the summary row, what it was computed
from, and the table's checksum. The record lands first, so a table without one is never ours.
A session that is redone waits in a hidden folder until its run ends, so earlier results stay whole till then.
"""

import hashlib
import itertools
import json
import os
import re
import shutil
import zlib
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trialwise.analysis.session import SessionAnalysis
from trialwise.analysis.settings import Settings
from trialwise.readers.find import Source
from trialwise.store.folder import write_together
from trialwise.store.formats import csv_bytes, json_text
from trialwise.version import __version__

Row = dict[str, Any]

_LARGEST_HASHED = 32_000_000  # NWB files run to gigabytes, so beyond this, size and time stand for content.
_RECORD_KEYS = {"tool", "source", "fingerprint", "table_crc32", "summary"}
_WAITING = ".trialwise-next"
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class Slot(NamedTuple):
    """Where a session's results go, and its summary row if they are there already."""

    source: Source
    stem: str
    fingerprint: str
    finished: Row | None
    replaces: bool  # Whether outdated results hold its place.

    @property
    def target(self) -> str:
        """The stem to write to."""
        return self.stem.replace("sessions", _WAITING, 1) if self.replaces else self.stem


def find_slots(folder: Path, sources: Iterable[Source], settings: Settings) -> list[Slot]:
    """Give each session a file name that overwrites neither another session's results nor a user's file."""
    slots, taken = [], set()
    for source in sources:
        fingerprint = _fingerprint(source, settings)
        for stem in _stems(source.name):
            record, table = _read_record(folder / f"{stem}.json"), folder / f"{stem}.csv"
            if record is None:
                usable = not (os.path.lexists(table) or os.path.lexists(folder / f"{stem}.json"))
            else:
                usable = record["fingerprint"] == fingerprint or record["source"] == str(source.path)
            if usable and stem.casefold() not in taken:
                break
        taken.add(stem.casefold())
        finished = _finished(folder, stem, fingerprint)
        slot = Slot(source, stem, fingerprint, finished, replaces=record is not None and finished is None)
        slots.append(
            slot._replace(finished=_finished(folder, slot.target, fingerprint)) if slot.replaces else slot
        )
    return slots


def images_csv(analysis: SessionAnalysis) -> bytes:
    """The per-image table, with the seven or so digits that estimates deserve; times keep all of theirs."""
    images = analysis.images()
    estimates = images.select_dtypes(float).columns.difference(["time"])
    return csv_bytes(images.astype(dict.fromkeys(estimates, np.float32)))


def save_session(folder: Path, slot: Slot, row: Row, table: bytes) -> None:
    record = {
        "tool": "trialwise",
        "source": str(slot.source.path),
        "fingerprint": slot.fingerprint,
        "table_crc32": zlib.crc32(table),
        "summary": row,
    }
    write_together(folder, {f"{slot.target}.json": json_text(record).encode(), f"{slot.target}.csv": table})


def replace_outdated(folder: Path, slots: Iterable[Slot], analysed: Container[str]) -> None:
    """Move redone sessions into place, and remove the files of those that no longer give a result."""
    for slot, suffix in itertools.product((slot for slot in slots if slot.replaces), (".csv", ".json")):
        outdated = folder / f"{slot.stem}{suffix}"
        if slot.source.name in analysed:
            (folder / f"{slot.target}{suffix}").replace(outdated)
        else:
            outdated.unlink(missing_ok=True)
    shutil.rmtree(folder / _WAITING, ignore_errors=True)


def _stems(name: str) -> Iterable[str]:
    safe = re.sub(r"[^A-Za-z0-9_.-]", "_", name).strip(".-")[-100:]
    if not safe or _WINDOWS_DEVICE.match(safe):
        safe = f"_{safe}"
    return (f"sessions/{safe}" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))


def _read_record(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and record.keys() >= _RECORD_KEYS else None


def _finished(folder: Path, stem: str, fingerprint: str) -> Row | None:
    """The summary row, if it is up to date and its table is whole."""
    record = _read_record(folder / f"{stem}.json")
    with suppress(OSError):
        if record and record["fingerprint"] == fingerprint:
            whole = zlib.crc32((folder / f"{stem}.csv").read_bytes()) == record["table_crc32"]
            return record["summary"] if whole else None
    return None


def _fingerprint(source: Source, settings: Settings) -> str:
    """Changes with the input, the settings or the package, but not when a study is moved."""
    digest = hashlib.sha256(json_text([__version__, asdict(settings), source.name]).encode())
    for path in source.files:
        try:
            status = path.stat()
            large = status.st_size > _LARGEST_HASHED
            content = str(status.st_mtime_ns).encode() if large else path.read_bytes()
            digest.update(os.fsencode(f"{path.name} {status.st_size}\n") + content)
        except OSError:
            digest.update(b"unreadable")  # Reading the session will say why.
    return digest.hexdigest()
