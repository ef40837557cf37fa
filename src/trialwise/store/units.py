"""Each unit's own files, which let a rerun skip what is finished.

`NAME.json` holds the unit's record, what that was computed from, and the checksum of its table of trials.
That is `NAME.csv` for a licking session, which people open, and `NAME.parquet` for an animal of a table.
"""

import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from trialwise.analysis.record import UnitRecord
from trialwise.labels import numbered_names
from trialwise.store.folder import NEXT, Folder, located
from trialwise.store.formats import csv_bytes, from_json, json_text, read_csv, text_columns
from trialwise.store.ledger import checksum_of
from trialwise.store.migrations import Run

SESSIONS, UNITS = "sessions/{}.csv", "units/{}.parquet"
MATCHED = "matched.json"
_EXACT = ("time", "stimulus_presentations_id")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class Packed(NamedTuple):
    """A unit as a worker hands it back. Only the calling process writes."""

    record: dict[str, Any]
    table: bytes


def pack(record: UnitRecord, pattern: str) -> Packed:
    kept = {"summary": record.row, "tables": record.tables, "details": record.details}
    return Packed(kept | {"text_columns": text_columns(record.trials)}, _encoded(record.trials, pattern))


def unpacked(name: str, packed: Packed) -> UnitRecord:
    """A table's unit, as it would come back from a folder."""
    return _record(name, from_json(json_text(packed.record)), lambda: _from_parquet(packed.table))


def load_unit(folder: Path, run: Run, name: str, table: str) -> UnitRecord:
    saved = from_json(located(folder, run, _record_file(table)).read_bytes())
    if "details" not in saved:  # Format 1, which had licking sessions only.
        splits = {"splits": ["blocks", "random", "forecast"], "n_blocks": run["settings"]["n_blocks"]}
        saved |= {"tables": {}, "details": splits, "text_columns": []}
    return _record(name, saved, lambda: _decoded(located(folder, run, table), saved))


@cache
def code_digest() -> str:
    """Changes with any line of the package, so that no result of an older solver is reused."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def safe_name(name: str) -> str:
    """A name that every system takes for a file's."""
    safe = re.sub(r"[^A-Za-z0-9_.-]", "_", name).strip(".-")[-100:]
    return safe if safe and not _WINDOWS_DEVICE.match(safe) else f"_{safe}"


class UnitStore:
    """Gives each unit a file name that overwrites neither another unit's results nor a user's file."""

    def __init__(self, folder: Folder, pattern: str) -> None:
        self.folder, self.pattern = folder, pattern
        self.tables: dict[str, str] = {}
        self._heads: dict[str, dict[str, Any]] = {}
        self._taken: set[str] = set()

    def reserve(
        self, name: str, source: str, fingerprint: str, labels: Mapping[str, Any]
    ) -> UnitRecord | None:
        """The unit's record, if it is up to date and whole. Its trials then bear these `labels`."""
        head = {"tool": "trialwise", "source": source, "fingerprint": fingerprint, "labels": dict(labels)}
        stems = numbered_names(safe_name(name))
        table = next(file for file in map(self.pattern.format, stems) if self._is_free(file, head))
        self.tables[name], self._heads[name] = table, head
        self._taken.add(table.casefold())
        for place in (self.folder.path / NEXT, self.folder.path):
            saved, checksums = _read(place / _record_file(table)), self._checksums(place, table)
            if saved.get("fingerprint") != fingerprint or saved["table_crc32"] != checksums[table]:
                continue
            if saved["labels"] != head["labels"]:
                trials = _decoded(place / table, saved).assign(**_labels(labels, saved["summary"]))
                return self.save(name, Packed(saved, _encoded(trials, table)))
            if place != self.folder.path:
                self.folder.adopt(checksums)
            elif not checksums.items() <= self.folder.run["checksums"].items():
                continue
            return _record(name, saved, partial(self._trials, table, saved))
        return None

    def save(self, name: str, packed: Packed) -> UnitRecord:
        table = self.tables[name]
        text = json_text(packed.record | self._heads[name] | {"table_crc32": zlib.crc32(packed.table)})
        self.folder.stage({table: packed.table, _record_file(table): text.encode()})
        return _record(name, saved := from_json(text), partial(self._trials, table, saved))

    def _is_free(self, table: str, head: Mapping[str, Any]) -> bool:
        files, ours = (table, _record_file(table)), self.folder.run["checksums"]
        foreign = any(os.path.lexists(self.folder.path / name) for name in files if name not in ours)
        saved = _read(self.folder.path / files[1])
        same = not saved or any(saved[key] == head[key] for key in ("fingerprint", "source"))
        return same and not foreign and table.casefold() not in self._taken

    def _trials(self, table: str, saved: Mapping[str, Any]) -> pd.DataFrame:
        waiting = self.folder.path / NEXT / table
        fresh = checksum_of(waiting) == saved["table_crc32"]
        return _decoded(waiting if fresh else located(self.folder.path, self.folder.run, table), saved)

    @staticmethod
    def _checksums(place: Path, table: str) -> dict[str, Any]:
        return {name: checksum_of(place / name) for name in (table, _record_file(table))}


def labelled(record: UnitRecord, labels: Mapping[str, Any]) -> UnitRecord:
    """Put labels from the metadata on every trial, in place of those from the unit's own file."""
    trials = record.trials.assign(**_labels(labels, record.row))
    return UnitRecord(record.name, record.row, record.tables, record.details, lambda: trials)


def _labels(labels: Mapping[str, Any], row: Mapping[str, Any]) -> dict[str, Any]:
    return {key: row[key] if value is None else value for key, value in labels.items()}


def _record(name: str, saved: Mapping[str, Any], read: Callable[[], pd.DataFrame]) -> UnitRecord:
    return UnitRecord(name, dict(saved["summary"]), saved["tables"], saved["details"], read)


def _record_file(table: str) -> str:
    return table.rpartition(".")[0] + ".json"


def _read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        saved = from_json(path.read_bytes())
        if isinstance(saved, dict) and saved.keys() >= {"source", "fingerprint", "table_crc32", "summary"}:
            return saved
    return {}


def _encoded(trials: pd.DataFrame, file: str) -> bytes:
    if not file.endswith(".csv"):
        return bytes(trials.to_parquet(index=False, use_dictionary=False, write_statistics=False))
    estimates: Iterable[str] = trials.select_dtypes(float).columns.difference(_EXACT)
    return csv_bytes(trials.astype(dict.fromkeys(estimates, np.float32)))  # Seven digits are plenty.


def _decoded(path: Path, saved: Mapping[str, Any]) -> pd.DataFrame:
    if path.suffix != ".csv":
        return _from_parquet(path.read_bytes())
    return read_csv(path, [*saved["text_columns"], *saved.get("labels", ())])


def _from_parquet(content: bytes) -> pd.DataFrame:
    """Arrow's own allocator would hold on to a copy of every animal's table."""
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    return table.to_pandas(use_threads=False, memory_pool=pa.system_memory_pool())
