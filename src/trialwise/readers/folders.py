"""A session as a folder of the tables that AllenSDK exports."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError, listing
from trialwise.readers.allen import STIMULUS_FLAGS, STIMULUS_TEXTS, read_flags, task_stimuli
from trialwise.readers.request import Request, name_key
from trialwise.readers.tables import TABLE_SUFFIXES, faults_of, kinds_of, read_request, read_table
from trialwise.tasks.licking.events import session_from_events
from trialwise.tasks.licking.session import Session

# The names of a session's files, without their extensions.
STIMULI = "stimulus_presentations"
LICKS = "licks"
REWARDS = "rewards"
_TABLE_BY_KEY = {name_key(table): table for table in (STIMULI, LICKS, REWARDS)}

_FREE_FLAGS = ("autorewarded", "auto_rewarded")  # AllenSDK has spelt the mark of a free reward both ways.
_COMPARED_COLUMNS = ("start_time", "timestamps", *STIMULUS_TEXTS, *STIMULUS_FLAGS, *_FREE_FLAGS)
_COPY_TOLERANCE = 1e-12  # Relative. A number may lose its last digits in another format.


def session_tables(entries: Iterable[Path]) -> dict[str, list[Path]]:
    """Pick a session's tables from the entries of a folder. A table may be there in several formats."""
    tables: dict[str, list[Path]] = {}
    for path in sorted(entries):
        table = _TABLE_BY_KEY.get(name_key(path.stem))
        if table is not None and path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir():
            tables.setdefault(table, []).append(path)
    return tables


def read_folder(folder: Path, name: str, open_loop: bool) -> Session:
    """Read the stimuli, the licks and, if they are there, the rewards."""
    with faults_of(folder):
        tables = session_tables(folder.iterdir())
    if STIMULI not in tables:
        raise _incomplete(name, tables)
    # A passive session is known by its stimuli, and need not have licks. So the stimuli come first.
    stimuli = task_stimuli(_read_copies(tables[STIMULI], _read_stimuli))
    if LICKS not in tables:
        raise _incomplete(name, tables)
    licks = _read_copies(tables[LICKS], _read_events)["timestamps"]
    if licks.isna().all():
        raise InputError(f"{tables[LICKS][0].name}: It is empty below its header, so there are no licks.")

    rewards = None
    is_free = None
    if REWARDS in tables:
        reward_table = _read_copies(tables[REWARDS], _read_rewards)
        rewards = reward_table["timestamps"]
        is_free = _is_free(reward_table)
    return session_from_events(
        **stimuli, licks=licks, rewards=rewards, free_rewards=is_free, name=name, open_loop=open_loop
    )


def _incomplete(name: str, tables: dict[str, list[Path]]) -> InputError:
    """Return the error for a folder that lacks its stimuli, its licks or both."""
    absent = [table for table in (STIMULI, LICKS) if table not in tables]
    return InputError(
        f"The folder {name!r} has no {' or '.join(absent)} table. "
        f"A session needs {STIMULI}.csv and {LICKS}.csv, or the same as Parquet or xlsx."
    )


def _is_free(rewards: pd.DataFrame) -> Bools:
    """Return whether each reward is marked as free."""
    is_free = np.zeros(len(rewards), dtype=bool)
    for column in rewards.columns.intersection(_FREE_FLAGS):
        is_free |= read_flags(rewards[column], column) == 1
    return is_free


def _read_copies(paths: list[Path], read: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    """Read a table. Copies in other formats must agree with it, or nobody can say which is meant."""
    table, *copies = [read(path) for path in paths]
    if not all(_tables_agree(table, copy) for copy in copies):
        raise InputError(f"The files {listing(path.name for path in paths)} differ. Remove all but one.")
    return table


def _tables_agree(table: pd.DataFrame, copy: pd.DataFrame) -> bool:
    """Return whether two tables are the same in every column that a session is built from."""
    if len(table) != len(copy):
        return False
    for name in _COMPARED_COLUMNS:
        if (name in table) != (name in copy):
            return False
        if name in table and not _columns_agree(table[name], copy[name], name):
            return False
    return True


def _columns_agree(column: pd.Series, copy: pd.Series, name: str) -> bool:
    if name in STIMULUS_TEXTS:
        return bool(column.astype(str).equals(copy.astype(str)))
    numbers = _as_numbers(column, name)
    copied_numbers = _as_numbers(copy, name)
    return np.allclose(numbers, copied_numbers, rtol=_COPY_TOLERANCE, atol=0, equal_nan=True)


def _as_numbers(column: pd.Series, name: str) -> Floats:
    """Return times as they are, and flags as 1, 0 and NaN, however they were spelt."""
    return column.to_numpy() if column.dtype == float else read_flags(column, name)


def _read_stimuli(path: Path) -> pd.DataFrame:
    kinds = kinds_of(numbers=["start_time"], labels=STIMULUS_TEXTS, outcomes=STIMULUS_FLAGS)
    optional = frozenset(STIMULUS_TEXTS + STIMULUS_FLAGS)
    return read_request(path, Request(kinds, optional, rest=True, case="fold", numbers_in_rest=True))


def _read_rewards(path: Path) -> pd.DataFrame:
    return _read_events(path, _FREE_FLAGS)


def _read_events(path: Path, flags: tuple[str, ...] = ()) -> pd.DataFrame:
    """Read a table's `timestamps`, and those of the flags that it has."""
    table = read_table(path, numbers=["timestamps"], outcomes=flags, optional=flags)
    # A file cut inside its last number still parses, but that time is then out of order.
    is_text = path.suffix.lower() in (".csv", ".tsv")
    if is_text and _only_last_is_out_of_order(table["timestamps"].to_numpy()):
        with faults_of(path):
            content = path.read_bytes().rstrip(b"\0")
            if not content.endswith((b"\n", b"\r")):
                raise InputError("Its last row is unfinished and out of order. Was the file cut short?")
    return table


def _only_last_is_out_of_order(times: Floats) -> bool:
    steps = np.diff(times)
    return bool(len(steps) > 1 and steps[-1] < 0 and (steps[:-1] >= 0).all())
