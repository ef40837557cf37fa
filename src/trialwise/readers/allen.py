"""The Allen Institute's stimulus table, whichever file it came from: which of its rows are the task."""

from typing import TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError, PassiveSession, listing
from trialwise.readers.request import name_key
from trialwise.readers.tables import UNNAMED
from trialwise.tasks.licking.flags import as_flags

STIMULUS_ID = "stimulus_presentations_id"
STIMULUS_TEXTS = ("image_name", "stimulus_block_name")
STIMULUS_FLAGS = ("is_change", "omitted", "active")
PASSIVE = "This is a passive session: the mouse only watched, so there is no behaviour to fit."

_TASK_BLOCK = "change_detection_behavior"
_PASSIVE_BLOCK = "change_detection_passive"  # The same images, replayed with the lick spout withdrawn.
_MISSING_INTEGER = (-99, "-99")  # As AllenSDK writes one.


class TaskStimuli(TypedDict):
    """The images that the mouse could act on, as arguments for `session_from_events`."""

    onsets: Floats
    image_names: pd.Series | None
    is_change: Floats | None
    is_omission: Floats | None
    columns: pd.DataFrame


def read_flags(column: ArrayLike, name: str) -> Floats:
    """Decode a yes/no column to 1, 0 and NaN, as `as_flags` does, but with AllenSDK's -99 for a blank."""
    codes, values = pd.factorize(column)
    labels = [None if value in _MISSING_INTEGER else value for value in values]
    labels.append(None)  # For the code of a missing value, which is -1.
    return as_flags(np.array(labels, dtype=object), name)[codes]


def task_stimuli(table: pd.DataFrame) -> TaskStimuli:
    """Keep the rows of a stimulus table that are the task."""
    if not len(table):
        raise InputError("The stimulus table has no rows.")
    flags = {name: read_flags(table[name], name) for name in STIMULUS_FLAGS if name in table}
    is_task = _task_rows(table, flags.get("active"))
    if "image_name" not in table and "is_change" not in table:
        raise InputError("The stimulus table needs a column 'image_name' or 'is_change', and has neither.")
    return TaskStimuli(
        onsets=table["start_time"].to_numpy()[is_task],
        image_names=table["image_name"][is_task] if "image_name" in table else None,
        is_change=flags["is_change"][is_task] if "is_change" in flags else None,
        is_omission=flags["omitted"][is_task] if "omitted" in flags else None,
        columns=_other_columns(table)[is_task],
    )


def _task_rows(table: pd.DataFrame, active: Floats | None) -> Bools:
    """Mark the rows in the task's block, if blocks are named, and of those the active ones, if any is."""
    in_task_block = _in_task_block(table)
    is_task = np.ones(len(table), dtype=bool) if in_task_block is None else in_task_block
    if active is None:
        return is_task
    is_active_task = is_task & (active == 1)
    if is_active_task.any():
        return is_active_task
    if in_task_block is None and (active == 0).any():
        raise PassiveSession(PASSIVE)
    return is_task


def _in_task_block(table: pd.DataFrame) -> Bools | None:
    """Mark the rows of the task's block, or return None if the table names no blocks."""
    if "stimulus_block_name" not in table:
        return None
    codes, blocks = pd.factorize(table["stimulus_block_name"])
    if not len(blocks):
        return None
    keys = [name_key(block) for block in blocks]
    if name_key(_TASK_BLOCK) not in keys:
        if name_key(_PASSIVE_BLOCK) in keys:
            raise PassiveSession(PASSIVE)
        raise InputError(f"No stimulus block is named {_TASK_BLOCK!r}. The blocks are {listing(blocks)}.")
    is_task_block = [key == name_key(_TASK_BLOCK) for key in keys]
    is_task_block.append(False)  # For the code of a missing name, which is -1.
    return np.array(is_task_block)[codes]


def _other_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that a session has no place of its own for, with each row's id first."""
    others = table.drop(columns=["start_time", "image_name", "is_change", "omitted"], errors="ignore")
    # An export has the ids under their name, or as a first column without one.
    id_keys = (name_key(STIMULUS_ID), name_key(f"{UNNAMED}0"))
    id_columns = [name for name in others if name_key(name) in id_keys]
    if STIMULUS_ID in id_columns:
        id_columns = [STIMULUS_ID]
    ids = others.pop(id_columns[-1]) if id_columns else np.arange(len(table))
    others.insert(0, STIMULUS_ID, ids)
    return others
