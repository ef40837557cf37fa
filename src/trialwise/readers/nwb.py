"""A session as an Allen NWB file, of which h5py reads only the few arrays needed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa

from trialwise.arrays import Floats, as_floats, check_lengths
from trialwise.errors import InputError, PassiveSession
from trialwise.labels import MISSING, cell_text
from trialwise.readers import limits
from trialwise.readers.allen import PASSIVE, STIMULUS_FLAGS, STIMULUS_TEXTS, read_flags, task_stimuli
from trialwise.readers.cells import as_labels
from trialwise.readers.tables import faults_of
from trialwise.tasks.licking.clocks import UNFLASHED
from trialwise.tasks.licking.events import session_from_events
from trialwise.tasks.licking.session import Session

_LICKS = "processing/licking/licks/timestamps"
_REWARDS = "processing/rewards/volume/timestamps"
_FREE = "processing/rewards/autorewarded/data"
_MOUSE = "general/subject/subject_id"
_TYPE = "session_description"


class _Reader:
    """An open file, and a count of what has been taken from it."""

    def __init__(self, file: h5py.File) -> None:
        self.file, self.values, self.bytes = file, 0, 0

    def array(self, key: str) -> Any:
        """The dataset's values, or None if it is absent."""
        if key not in self.file:
            return None
        dataset = self.file[key]
        if not isinstance(dataset, h5py.Dataset) or dataset.size is None or dataset.ndim > 1:
            raise InputError(f"/{key} is not a list of values.")
        self.values += dataset.size
        self.bytes += max(dataset.size, *dataset.chunks or [0]) * dataset.dtype.itemsize
        fix = "Is this one session of the change-detection task?"
        limits.check_limit(self.values, limits.MAX_NWB_VALUES, "values in its stimuli and events", fix)
        limits.check_limit(self.bytes, limits.MAX_NWB_BYTES, "bytes of stimuli and events", fix)
        return np.atleast_1d(dataset[()])

    def times(self, key: str) -> Floats:
        """Times in seconds. A group of events is absent when there were none."""
        values = self.array(key)
        return np.empty(0) if values is None else as_floats(values, f"/{key}")

    def text(self, key: str) -> str | None:
        values = self.array(key)
        text = cell_text(values.tolist()[0]).strip() if values is not None and len(values) else ""
        return None if text in MISSING else text

    def labels(self, key: str) -> Any:
        values = self.array(key)
        return None if values is None else np.asarray(as_labels(pa.chunked_array([pa.array(values)])))

    def flags(self, key: str) -> Floats | None:
        labels = self.labels(key)
        return None if labels is None else read_flags(labels, f"/{key}")

    def stimuli(self) -> pd.DataFrame:
        """Join the tables of presentations, which differ in their columns."""
        tables = []
        for table in self.file.get("intervals", ()):
            if not table.endswith("_presentations"):
                continue
            found = {name: self.labels(f"intervals/{table}/{name}") for name in STIMULUS_TEXTS}
            found |= {name: self.flags(f"intervals/{table}/{name}") for name in STIMULUS_FLAGS}
            columns = {name: values for name, values in found.items() if values is not None}
            columns["start_time"] = self.times(f"intervals/{table}/start_time")
            check_lengths(**{f"{table}/{name}": values for name, values in columns.items()})
            if "image_name" in columns or "is_change" in columns:
                columns = self._other_columns(f"intervals/{table}", columns) | columns
            tables.append(pd.DataFrame(columns))
        if not tables:
            raise InputError("It has no /intervals/*_presentations table, so it is not an Allen session.")
        # AllenSDK numbers the presentations of all tables together, in the order of their onsets.
        return pd.concat(tables, ignore_index=True).sort_values("start_time", kind="stable")

    def _other_columns(self, key: str, known: dict[str, Any]) -> dict[str, Any]:
        """Those with one plain value a row."""
        group, found = self.file[key], {}
        for name, dataset in group.items():
            ragged = f"{name}_index" in group or (name.endswith("_index") and name[:-6] in group)
            if name in known or name == "id" or ragged or getattr(dataset, "ndim", 0) != 1:
                continue
            if len(dataset) == len(known["start_time"]) and dataset.dtype.kind in "biuf":
                found[name] = self.array(f"{key}/{name}").astype(np.float64)
            elif len(dataset) == len(known["start_time"]) and h5py.check_string_dtype(dataset.dtype):
                found[name] = self.labels(f"{key}/{name}")
        return found


def read_nwb(path: Path, name: str, open_loop: bool) -> Session:
    """Read a file of the 2021 or the 2023 imaging and behaviour release, or of the Neuropixels one."""
    with _opened(path) as reader:
        mouse, session_type = reader.text(_MOUSE), reader.text(_TYPE)
        # The 2021 release has no block names, and marks passive sessions only so.
        if (session_type or "").casefold().endswith("_passive"):
            raise PassiveSession(PASSIVE)
        if (session_type or "").upper().startswith(("TRAINING_0_", "TRAINING_1_")):
            raise PassiveSession(UNFLASHED)
        stimuli = task_stimuli(reader.stimuli())
        licks, rewards, free = reader.times(_LICKS), reader.times(_REWARDS), reader.flags(_FREE)
        if not len(licks):
            raise InputError(f"It has no licks: /{_LICKS} is absent or empty.")
    return session_from_events(
        **stimuli,
        licks=licks,
        rewards=rewards,
        free_rewards=free,
        name=name,
        mouse=mouse,
        session_type=session_type,
        open_loop=open_loop,
    )


def nwb_labels(path: Path) -> dict[str, str | None]:
    try:
        with _opened(path) as reader:
            return {"mouse": reader.text(_MOUSE), "session_type": reader.text(_TYPE)}
    except InputError:
        return {}


def behaviour_key(path: Path) -> tuple[str | None, ...] | None:
    """What the imaging files of one session have in common, or None if this file does not say."""
    try:
        with _opened(path) as reader:
            mouse, licks = reader.text(_MOUSE), reader.times(_LICKS)
            if len(licks):
                return mouse, hashlib.sha256(licks.tobytes()).hexdigest()
            key = mouse, reader.text("session_start_time"), reader.text(_TYPE)  # Passive, as a rule.
            return key if all(key) else None
    except InputError:  # Reading the session will report it.
        return None


@contextmanager
def _opened(path: Path) -> Iterator[_Reader]:
    with faults_of(path):
        path.open("rb").close()  # For the system's own words on a missing or forbidden file.
        try:
            with h5py.File(path, "r") as file:
                yield _Reader(file)
        except InputError:
            raise
        except (OSError, KeyError, RuntimeError, TypeError, ValueError, AttributeError) as error:
            if "truncated" in str(error):
                raise InputError("The NWB file is truncated. Copy or download it again.") from None
            raise InputError(f"It is not a readable NWB file, and may be damaged ({error}).") from None
