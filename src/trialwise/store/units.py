"""Each unit's own files, which let a rerun skip what is finished.

`NAME.json` holds the unit's record, what that was computed from, and the checksum of its table of trials.
That is `NAME.csv` for a licking session, which people open, and `NAME.parquet` for any other unit.
"""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from trialwise.labels import numbered_names
from trialwise.results.unit import Unit
from trialwise.store.folder import NEXT, Folder, located
from trialwise.store.formats import csv_bytes, read_csv, text_columns
from trialwise.store.ledger import checksum_of
from trialwise.store.migrations import Run

_EXACT = ("time", "stimulus_presentations_id")  # Every other float of a CSV file keeps seven digits.
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_NAME = 100

# Columns that label every trial, with their values from the metadata. None leaves the unit's own animal.
TrialLabels = Mapping[str, str | None]


class UnitFiles(NamedTuple):
    """Where a task's units are kept. The folder's name is also the key that lists them in `run.json`."""

    folder: str
    suffix: str

    def table(self, stem: str) -> str:
        return f"{self.folder}/{stem}{self.suffix}"


SESSIONS = UnitFiles("sessions", ".csv")
UNITS = UnitFiles("units", ".parquet")


class Packed(NamedTuple):
    """A unit as a worker hands it back. Only the calling process writes."""

    unit: Unit  # Without its trials.
    table: bytes
    text_columns: list[str]

    def unpacked(self) -> Unit:
        """Return the unit with its trials, where there is no folder to keep them in."""
        return replace(self.unit, read_trials=partial(_from_parquet, self.table))


@dataclass(frozen=True)
class _Head:
    """What a unit was computed from."""

    source: str
    fingerprint: str
    labels: dict[str, str | None]


def pack(unit: Unit, files: UnitFiles, labels: TrialLabels) -> Packed:
    trials = unit.read_trials()
    for column, label in labels.items():
        trials = trials.assign(**{column: unit.animal if label is None else label})
    return Packed(replace(unit, read_trials=pd.DataFrame), _encoded(trials, files), text_columns(trials))


def stored_trials(folder: Path, run: Run, table: str) -> pd.DataFrame:
    """Return a unit's trials from a finished run of any format."""
    path = located(folder, run, table)
    if path.suffix != SESSIONS.suffix:
        return _decoded(path, [])
    return _decoded(path, _text_columns_in(json.loads(located(folder, run, record_file(table)).read_bytes())))


def record_file(table: str) -> str:
    return table.rpartition(".")[0] + ".json"


@cache
def code_digest() -> str:
    """Return what changes with any line of the package, so that no result of an older solver is reused."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def safe_name(name: str) -> str:
    """Return a name that every system takes for a file's."""
    safe = re.sub(r"[^A-Za-z0-9_.-]", "_", name).strip(".-")[-_LONGEST_NAME:]
    return safe if safe and not _WINDOWS_DEVICE.match(safe) else f"_{safe}"


class UnitStore:
    """Gives each unit a file name that overwrites neither another unit's results nor a user's file."""

    def __init__(self, folder: Folder, files: UnitFiles) -> None:
        self.folder = folder
        self.files = files
        self.tables: dict[str, str] = {}  # Each unit's, by its name.
        self._heads: dict[str, _Head] = {}
        self._taken: set[str] = set()

    def reserve(self, name: str, source: str, fingerprint: str, labels: TrialLabels) -> Unit | None:
        """Choose a unit's files, and return its record if they are up to date and whole."""
        head = _Head(source, fingerprint, dict(labels))
        candidates = map(self.files.table, numbered_names(safe_name(name)))
        table = next(table for table in candidates if self._is_free(table, head))
        self.tables[name] = table
        self._heads[name] = head
        self._taken.add(table.casefold())
        # An interrupted run's files are newer than those in place.
        return self._reused(name, self.folder.path / NEXT) or self._reused(name, self.folder.path)

    def save(self, name: str, packed: Packed) -> Unit:
        """Stage a unit's files, and return it with its trials read from there."""
        from trialwise.store.codec import compact, to_json

        table = self.tables[name]
        head = self._heads[name]
        saved = {
            "tool": "trialwise",
            "source": head.source,
            "fingerprint": head.fingerprint,
            "labels": head.labels,
            "table_crc32": zlib.crc32(packed.table),
            "text_columns": packed.text_columns,
            "unit": to_json(packed.unit),
        }
        self.folder.stage({table: packed.table, record_file(table): compact(saved)})
        return self._with_trials(packed.unit, table, saved)

    def _reused(self, name: str, place: Path) -> Unit | None:
        from trialwise.store.codec import from_json

        table = self.tables[name]
        head = self._heads[name]
        saved = _read(place / record_file(table))
        if saved.get("fingerprint") != head.fingerprint:
            return None
        checksums = {file: checksum_of(place / file) for file in (table, record_file(table))}
        if saved["table_crc32"] != checksums[table]:
            return None
        is_waiting = place != self.folder.path
        if not (is_waiting or checksums.items() <= self.folder.run["checksums"].items()):
            return None
        try:
            unit = from_json(saved.get("unit", {}), Unit)
        except ValueError:
            return None

        if saved["labels"] != head.labels:
            unit = replace(unit, read_trials=partial(_decoded, place / table, _text_columns_in(saved)))
            return self.save(name, pack(unit, self.files, head.labels))
        if is_waiting:
            self.folder.adopt(
                {file: checksum for file, checksum in checksums.items() if checksum is not None}
            )
        return self._with_trials(unit, table, saved)

    def _is_free(self, table: str, head: _Head) -> bool:
        ours = self.folder.run["checksums"]
        files = (table, record_file(table))
        if table.casefold() in self._taken:
            return False
        if any(os.path.lexists(self.folder.path / file) for file in files if file not in ours):
            return False
        saved = _read(self.folder.path / record_file(table))
        return not saved or saved["fingerprint"] == head.fingerprint or saved["source"] == head.source

    def _with_trials(self, unit: Unit, table: str, saved: Mapping[str, Any]) -> Unit:
        read = partial(self._trials, table, saved["table_crc32"], _text_columns_in(saved))
        return replace(unit, read_trials=read)

    def _trials(self, table: str, checksum: int, text: Sequence[str]) -> pd.DataFrame:
        waiting = self.folder.path / NEXT / table
        if checksum_of(waiting) == checksum:
            return _decoded(waiting, text)
        return _decoded(located(self.folder.path, self.folder.run, table), text)


def _read(path: Path) -> dict[str, Any]:
    """Return a unit's file of any format, or nothing if it is not one."""
    try:
        saved = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    is_unit = isinstance(saved, dict) and saved.keys() >= {"source", "fingerprint", "table_crc32"}
    return saved if is_unit else {}


def _text_columns_in(saved: Mapping[str, Any]) -> list[str]:
    return [*saved.get("text_columns", ()), *saved.get("labels", ())]


def _encoded(trials: pd.DataFrame, files: UnitFiles) -> bytes:
    if files.suffix != SESSIONS.suffix:
        return bytes(trials.to_parquet(index=False, use_dictionary=False, write_statistics=False))
    estimates = trials.select_dtypes(float).columns.difference(_EXACT)
    return csv_bytes(trials.astype(dict.fromkeys(estimates, np.float32)))


def _decoded(path: Path, text: Sequence[str]) -> pd.DataFrame:
    return read_csv(path, text) if path.suffix == SESSIONS.suffix else _from_parquet(path.read_bytes())


def _from_parquet(content: bytes) -> pd.DataFrame:
    """Arrow's own allocator would hold on to a copy of every animal's table."""
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    return table.to_pandas(use_threads=False, memory_pool=pa.system_memory_pool())
