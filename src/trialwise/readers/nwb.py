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
from numpy.typing import NDArray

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

# Where things are in the file.
_LICKS = "processing/licking/licks/timestamps"
_REWARDS = "processing/rewards/volume/timestamps"
_FREE_REWARDS = "processing/rewards/autorewarded/data"
_MOUSE = "general/subject/subject_id"
_SESSION_TYPE = "session_description"
_START_TIME = "session_start_time"

_STATIC_GRATINGS = ("TRAINING_0_", "TRAINING_1_")  # How the types of the first sessions of training begin.

_Columns = dict[str, NDArray[Any]]


class _Reader:
    """An open file, and a count of what has been taken from it."""

    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self.n_values = 0
        self.n_bytes = 0

    def __contains__(self, key: str) -> bool:
        return key in self.file

    def array(self, key: str) -> NDArray[Any]:
        """Return a dataset's values, unless they would take the count over a limit."""
        dataset = self.file[key]
        if not isinstance(dataset, h5py.Dataset) or dataset.size is None or dataset.ndim > 1:
            raise InputError(f"/{key} is not a list of values.")
        n_unpacked = dataset.size
        if dataset.chunks:  # A whole chunk is unpacked, however little of it is in use.
            n_unpacked = max(dataset.size, *dataset.chunks)
        self.n_values += dataset.size
        self.n_bytes += n_unpacked * dataset.dtype.itemsize
        fix = "Is this one session of the change-detection task?"
        limits.check_limit(self.n_values, limits.MAX_NWB_VALUES, "values in its stimuli and events", fix)
        limits.check_limit(self.n_bytes, limits.MAX_NWB_BYTES, "bytes of stimuli and events", fix)
        return np.atleast_1d(dataset[()])

    def times(self, key: str) -> Floats:
        """Return times in seconds. A group of events is absent when there were none."""
        if key not in self:
            return np.empty(0)
        return as_floats(self.array(key), f"/{key}")

    def text(self, key: str) -> str | None:
        """Return a dataset's first value as text, or None if it is absent or blank."""
        if key not in self:
            return None
        values = self.array(key).tolist()
        if not values:
            return None
        text = cell_text(values[0]).strip()
        return None if text in MISSING else text

    def labels(self, key: str) -> NDArray[Any]:
        """Return a dataset's values as labels, tidied as those of a table are."""
        column = pa.chunked_array([pa.array(self.array(key))])
        return np.asarray(as_labels(column))

    def flags(self, key: str) -> Floats:
        """Return a yes/no dataset as 1, 0 and NaN."""
        return read_flags(self.labels(key), f"/{key}")


def read_nwb(path: Path, name: str, open_loop: bool) -> Session:
    """Read a file of the 2021 or the 2023 imaging and behaviour release, or of the Neuropixels one."""
    with _opened(path) as reader:
        mouse = reader.text(_MOUSE)
        session_type = reader.text(_SESSION_TYPE)
        if session_type is not None:
            _check_session_type(session_type)
        stimuli = task_stimuli(_read_stimuli(reader))
        licks = reader.times(_LICKS)
        rewards = reader.times(_REWARDS)
        is_free = reader.flags(_FREE_REWARDS) if _FREE_REWARDS in reader else None
        if not len(licks):
            raise InputError(f"It has no licks: /{_LICKS} is absent or empty.")
    return session_from_events(
        **stimuli,
        licks=licks,
        rewards=rewards,
        free_rewards=is_free,
        name=name,
        mouse=mouse,
        session_type=session_type,
        open_loop=open_loop,
    )


def nwb_labels(path: Path) -> dict[str, str | None]:
    """Return the file's `mouse` and `session_type`, or nothing if it cannot be read."""
    try:
        with _opened(path) as reader:
            return {"mouse": reader.text(_MOUSE), "session_type": reader.text(_SESSION_TYPE)}
    except InputError:
        return {}


def behaviour_key(path: Path) -> tuple[str | None, ...] | None:
    """Return what the imaging files of one session have in common, or None if this file does not say."""
    try:
        with _opened(path) as reader:
            mouse = reader.text(_MOUSE)
            licks = reader.times(_LICKS)
            if len(licks):
                return mouse, hashlib.sha256(licks.tobytes()).hexdigest()
            # A session without licks, which as a rule is passive, is known by its labels.
            labels = (mouse, reader.text(_START_TIME), reader.text(_SESSION_TYPE))
            return None if None in labels else labels
    except InputError:  # Reading the session will report it.
        return None


def _check_session_type(session_type: str) -> None:
    """Raise if a session of this type has nothing to fit."""
    # The 2021 release has no block names, and marks passive sessions only so.
    if session_type.casefold().endswith("_passive"):
        raise PassiveSession(PASSIVE)
    if session_type.upper().startswith(_STATIC_GRATINGS):
        raise PassiveSession(UNFLASHED)


def _read_stimuli(reader: _Reader) -> pd.DataFrame:
    """Join the tables of presentations, which differ in their columns."""
    names = [name for name in reader.file.get("intervals", ()) if name.endswith("_presentations")]
    if not names:
        raise InputError("It has no /intervals/*_presentations table, so it is not an Allen session.")
    tables = [_read_presentations(reader, name) for name in names]
    # AllenSDK numbers the presentations of all tables together, in the order of their onsets.
    return pd.concat(tables, ignore_index=True).sort_values("start_time", kind="stable")


def _read_presentations(reader: _Reader, table: str) -> pd.DataFrame:
    """Read one table of presentations. Its other columns are read only if it may hold the task's images."""
    group_key = f"intervals/{table}"
    columns: _Columns = {}
    for name in STIMULUS_TEXTS:
        if f"{group_key}/{name}" in reader:
            columns[name] = reader.labels(f"{group_key}/{name}")
    for name in STIMULUS_FLAGS:
        if f"{group_key}/{name}" in reader:
            columns[name] = reader.flags(f"{group_key}/{name}")
    columns["start_time"] = reader.times(f"{group_key}/start_time")
    check_lengths(**{f"{table}/{name}": values for name, values in columns.items()})
    if "image_name" in columns or "is_change" in columns:
        columns = _read_other_columns(reader, group_key, columns) | columns
    return pd.DataFrame(columns)


def _read_other_columns(reader: _Reader, group_key: str, known: _Columns) -> _Columns:
    """Read a table's columns that are not yet known, and have one number or text a row."""
    group = reader.file[group_key]
    n_rows = len(known["start_time"])
    columns: _Columns = {}
    for name, dataset in group.items():
        if _is_ragged(name, group) or name in known or name == "id":
            continue
        if getattr(dataset, "ndim", 0) != 1 or len(dataset) != n_rows:  # A group has no dimensions.
            continue
        if dataset.dtype.kind in "biuf":
            columns[name] = reader.array(f"{group_key}/{name}").astype(np.float64)
        elif h5py.check_string_dtype(dataset.dtype):
            columns[name] = reader.labels(f"{group_key}/{name}")
    return columns


def _is_ragged(name: str, group: h5py.Group) -> bool:
    """Return whether a dataset is either half of a column with a list on each row: NAME or NAME_index."""
    has_index = f"{name}_index" in group
    is_index = name.endswith("_index") and name.removesuffix("_index") in group
    return has_index or is_index


@contextmanager
def _opened(path: Path) -> Iterator[_Reader]:
    """Open a file, and turn whatever h5py raises while it is read into an `InputError`."""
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
