"""A session as a folder of the tables that AllenSDK exports."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from trialwise.errors import InputError, listing
from trialwise.readers.allen import STIMULUS_FLAGS, STIMULUS_TEXTS, read_flags, task_stimuli
from trialwise.readers.request import Request, name_key
from trialwise.readers.tables import TABLE_SUFFIXES, faults_of, kinds_of, read_request, read_table
from trialwise.tasks.licking.events import session_from_events
from trialwise.tasks.licking.session import Session

STIMULI, LICKS, REWARDS = "stimulus_presentations", "licks", "rewards"
_ROLES = {name_key(role): role for role in (STIMULI, LICKS, REWARDS)}
_FREE = ("autorewarded", "auto_rewarded")


def session_tables(entries: Iterable[Path]) -> dict[str, list[Path]]:
    """Pick a session's tables from the entries of a folder. A table may be there in several formats."""
    tables: dict[str, list[Path]] = {}
    for path in sorted(entries):
        role = _ROLES.get(name_key(path.stem))
        if role and path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir():
            tables.setdefault(role, []).append(path)
    return tables


def read_folder(folder: Path, name: str, open_loop: bool) -> Session:
    """Read the stimuli, the licks and, if they are there, the rewards."""
    with faults_of(folder):
        tables = session_tables(folder.iterdir())
    # A passive session is known by its stimuli, and need not have licks.
    stimuli = task_stimuli(_one_table(tables[STIMULI], _read_stimuli)) if STIMULI in tables else {}
    absent = [role for role in (STIMULI, LICKS) if role not in tables]
    if absent:
        raise InputError(
            f"The folder {name!r} has no {' or '.join(absent)} table. "
            f"A session needs {STIMULI}.csv and {LICKS}.csv, or the same as Parquet or xlsx."
        )
    licks = _one_table(tables[LICKS], _read_events)["timestamps"]
    if licks.isna().all():
        raise InputError(f"{tables[LICKS][0].name}: It is empty below its header, so there are no licks.")
    rewards = free = None
    if REWARDS in tables:
        table = _one_table(tables[REWARDS], lambda path: _read_events(path, _FREE))
        rewards = table["timestamps"]
        free = np.zeros(len(table), dtype=bool)
        for column in table.columns.intersection(_FREE):
            free |= read_flags(table[column], column) == 1
    return session_from_events(
        **stimuli, licks=licks, rewards=rewards, free_rewards=free, name=name, open_loop=open_loop
    )


def _one_table(paths: list[Path], read: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    """Read a table. Copies in other formats must agree with it, or nobody can say which is meant."""
    first, *copies = map(read, paths)
    if not all(_agree(first, copy) for copy in copies):
        raise InputError(f"The files {listing(path.name for path in paths)} differ. Remove all but one.")
    return first


def _agree(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    def same(name: str) -> bool:
        if name not in a or name not in b:
            return name not in a and name not in b
        if name in STIMULUS_TEXTS:
            return bool(a[name].astype(str).equals(b[name].astype(str)))
        x, y = (t[name] if t[name].dtype == float else read_flags(t[name], name) for t in (a, b))
        return np.allclose(x, y, rtol=1e-12, atol=0, equal_nan=True)

    used = ("start_time", "timestamps", *STIMULUS_TEXTS, *STIMULUS_FLAGS, *_FREE)
    return len(a) == len(b) and all(map(same, used))


def _read_stimuli(path: Path) -> pd.DataFrame:
    kinds = kinds_of(numbers=["start_time"], labels=STIMULUS_TEXTS, outcomes=STIMULUS_FLAGS)
    optional = frozenset(STIMULUS_TEXTS + STIMULUS_FLAGS)
    return read_request(path, Request(kinds, optional, rest=True, case="fold", numbers_in_rest=True))


def _read_events(path: Path, flags: tuple[str, ...] = ()) -> pd.DataFrame:
    table = read_table(path, numbers=["timestamps"], outcomes=flags, optional=flags)
    # A file cut inside its last number still parses, but that time is then out of order.
    steps = np.diff(table["timestamps"].to_numpy())
    if (
        len(steps) > 1
        and steps[-1] < 0
        and (steps[:-1] >= 0).all()
        and path.suffix.lower() in (".csv", ".tsv")
    ):
        with faults_of(path):
            if not path.read_bytes().rstrip(b"\0").endswith((b"\n", b"\r")):
                raise InputError("Its last row is unfinished and out of order. Was the file cut short?")
    return table
