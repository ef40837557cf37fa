"""The Allen Institute's stimulus table, whichever file it came from: which of its rows are the task."""

from typing import Any

import numpy as np
import pandas as pd

from trialwise.arrays import Floats
from trialwise.errors import InputError, PassiveSession, listing
from trialwise.readers.request import name_key
from trialwise.readers.tables import UNNAMED
from trialwise.tasks.licking.flags import as_flags

STIMULUS_ID = "stimulus_presentations_id"
STIMULUS_TEXTS = ("image_name", "stimulus_block_name")
STIMULUS_FLAGS = ("is_change", "omitted", "active")
PASSIVE = "This is a passive session: the mouse only watched, so there is no behaviour to fit."

_TASK, _PASSIVE_TASK = "change_detection_behavior", "change_detection_passive"


def read_flags(column: Any, name: str) -> Floats:
    """Decode a yes/no column to 1, 0 and NaN. AllenSDK writes -99 for a missing integer."""
    codes, values = pd.factorize(column)
    known = [None if value in (-99, "-99") else value for value in values]
    return as_flags(np.array([*known, None], dtype=object), name)[codes]


def task_stimuli(table: pd.DataFrame) -> dict[str, Any]:
    """Keep the images that the mouse could act on, as arguments for `session_from_events`."""
    if not len(table):
        raise InputError("The stimulus table has no rows.")
    flags = {name: read_flags(table[name], name) for name in STIMULUS_FLAGS if name in table}
    keep = np.ones(len(table), dtype=bool)
    codes, blocks = pd.factorize(table.get("stimulus_block_name", pd.Series()))
    if len(blocks):
        keys = [name_key(block) for block in blocks]
        keep = np.array([*(key == name_key(_TASK) for key in keys), False])[codes]
        if not keep.any() and name_key(_PASSIVE_TASK) in keys:
            raise PassiveSession(PASSIVE)
        if not keep.any():
            raise InputError(f"No stimulus block is named {_TASK!r}. The blocks are {listing(blocks)}.")
    if "active" in flags:
        active = flags["active"] == 1
        if (keep & active).any():
            keep &= active
        elif not len(blocks) and (flags["active"] == 0).any():
            raise PassiveSession(PASSIVE)
    if "image_name" not in table and "is_change" not in table:
        raise InputError("The stimulus table needs a column 'image_name' or 'is_change', and has neither.")
    others = table.drop(columns=["start_time", *STIMULUS_TEXTS[:1], *STIMULUS_FLAGS[:2]], errors="ignore")
    named = [name for name in others if name_key(name) in (name_key(STIMULUS_ID), name_key(f"{UNNAMED}0"))]
    others.insert(0, STIMULUS_ID, others.pop(named[-1]) if named else np.arange(len(table)))
    return {
        "columns": others[keep],
        "onsets": table["start_time"].to_numpy()[keep],
        "image_names": table["image_name"][keep] if "image_name" in table else None,
        "is_change": flags["is_change"][keep] if "is_change" in flags else None,
        "is_omission": flags["omitted"][keep] if "omitted" in flags else None,
    }
