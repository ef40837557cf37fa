"""Each session's own files, which let a rerun skip what is finished.

`sessions/NAME.csv` is the per-image table. `sessions/NAME.json` holds the summary row, what it was computed
from, and the table's checksum. The record lands first, so a table without one is never ours.
"""

import hashlib
import itertools
import json
import os
import re
import zlib
from collections.abc import Iterable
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
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class Slot(NamedTuple):
    """Where a session's results go, and its summary row if they are there already."""

    source: Source
    stem: str
    fingerprint: str
    finished: Row | None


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
        finished = record["summary"] if record and _is_current(record, fingerprint, table) else None
        slots.append(Slot(source, stem, fingerprint, finished))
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
    write_together(folder, {f"{slot.stem}.json": json_text(record).encode(), f"{slot.stem}.csv": table})


def _stems(name: str) -> Iterable[str]:
    safe = re.sub(r"[^A-Za-z0-9_.-]", "_", name).strip(".-")[-100:]
    if not safe or _WINDOWS_DEVICE.match(safe):
        safe = f"_{safe}"
    return (f"sessions/{safe}" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))


def _read_record(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    ours = isinstance(record, dict) and record.keys() >= {
        "tool",
        "source",
        "fingerprint",
        "table_crc32",
        "summary",
    }
    return record if ours else None


def _is_current(record: dict[str, Any], fingerprint: str, table: Path) -> bool:
    if record["fingerprint"] != fingerprint or not table.is_file():
        return False
    return bool(zlib.crc32(table.read_bytes()) == record["table_crc32"])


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
