"""Write a simulated study: licking in the form that AllenSDK exports, and choices as one table.

A marker file lists the checksum of everything written. A rerun removes those files and no others, and stops
first if one has been edited since.
"""

import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from trialwise.errors import InputError, listing
from trialwise.readers.find import SIMULATED as MARKER
from trialwise.store.formats import csv_bytes
from trialwise.store.ledger import was_edited, write_whole
from trialwise.tasks.licking.design import STRATEGIES
from trialwise.tasks.licking.session import Session
from trialwise.tasks.licking.simulate import genotype_of, session_names, simulated_sessions
from trialwise.tasks.table.simulate import simulate_choices

TRIALS = "trials.csv"
_HEADING = b"Files of a study simulated by trialwise, each after its CRC-32. A rerun replaces these only.\n"
_ENTRY = re.compile(r"([0-9a-f]{8}) ((?:m\d+_s\d+/)?[a-z_]+\.csv)")
_METADATA = "metadata.csv"
_TABLES = ("stimulus_presentations", "licks", "rewards", "true_weights")
_IMAGE_DURATION = 0.2502  # Seconds.
_REWARD_VOLUME = 0.007  # Millilitres.


def write_study(
    out: str | os.PathLike[str],
    n_mice: int,
    n_sessions: int,
    seed: int,
    *,
    on_session: Callable[[Session], object] | None = None,
    **effects: Mapping[str, float] | None,
) -> Path:
    """Simulate a study into a folder, replacing any that was simulated there before.

    Each session gets a folder with `stimulus_presentations.csv`, `licks.csv`, `rewards.csv` and
    `true_weights.csv`. Beside those, `metadata.csv` has `session, mouse, session_type, disengages`.

    Parameters
    ----------
    out
        The folder. If someone else's files are in the way, nothing is changed and the error names them.
    n_mice, n_sessions, seed
        As for `simulate_study`; `n_sessions` is for each mouse.
    on_session
        Called with each session once it is written.
    **effects
        `group_effect`, `type_effect` and `extra_weights`, as for `simulate_study`. The first adds a column
        `genotype` to the metadata.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sorted(path.name for path in write_study(folder, 2, 1, seed=0).glob("m*"))
    ['m001_s01', 'm002_s01', 'metadata.csv']
    """
    if unknown := effects.keys() - {"group_effect", "type_effect", "extra_weights"}:
        raise InputError(f"There is no setting {listing(unknown)}.")
    sessions = simulated_sessions(n_mice, n_sessions, seed, **effects)  # type: ignore[arg-type]
    grouped = effects.get("group_effect") is not None
    with _cleared(Path(out), [_METADATA], session_names(n_mice, n_sessions)) as folder:
        metadata = ["session,mouse,session_type,disengages" + ",genotype" * grouped]
        for session in sessions:
            for name, columns in _tables(session).items():
                _write(folder, f"{session.name}/{name}.csv", _csv(columns))
            labels = [
                session.name,
                session.mouse,
                session.session_type,
                not session.table["true_engaged"].all(),
            ]
            metadata.append(",".join(map(str, labels + [genotype_of(str(session.mouse))] * grouped)))
            if on_session is not None:
                on_session(session)
        _write(folder, _METADATA, "\n".join([*metadata, ""]).encode())
    return folder


def write_choice_study(out: Path, *sizes: int, **options: Any) -> Path:
    """Write the trials of `simulate_choices`, and each animal's true model as `metadata.csv`."""
    trials, truth = simulate_choices(*sizes, **options)
    with _cleared(out, [TRIALS, _METADATA], []) as folder:
        _write(folder, TRIALS, csv_bytes(trials))
        _write(folder, _METADATA, csv_bytes(truth))
    return folder


@contextmanager
def _cleared(folder: Path, files: list[str], sessions: Iterable[str]) -> Iterator[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _clear(folder, files, sessions)
        yield folder
    except OSError as error:
        raise InputError(f"Cannot write the study to {folder}: {error}") from error


def _clear(folder: Path, wanted: list[str], sessions: Iterable[str]) -> None:
    """Remove the earlier study, once it is certain that the new one harms nothing else."""
    marker = folder / MARKER
    record = marker.read_bytes() if marker.exists() else b""
    listed = {entry[2]: int(entry[1], 16) for entry in _ENTRY.finditer(record.decode(errors="replace"))}
    our_folders = {name.partition("/")[0] for name in listed if "/" in name}

    in_the_way = [MARKER] if record and not record.startswith(_HEADING) else []
    # An empty file, whose checksum is 0, holds nothing to lose.
    in_the_way += [name for name in listed if all(was_edited(folder / name, c) for c in (listed[name], 0))]
    for session in sessions:
        if session in our_folders:  # An interrupted run may have listed only some of its files.
            wanted += [f"{session}/{name}.csv" for name in _TABLES]
        elif not (folder / session).is_dir() or any((folder / session).iterdir()):
            wanted.append(session)
    in_the_way += [name for name in wanted if name not in listed and os.path.lexists(folder / name)]
    if in_the_way:
        raise InputError(
            f"{folder} holds files that trialwise did not write, or that have been edited since: "
            f"{listing(in_the_way)}. Nothing was changed. Move them, or choose another folder."
        )

    for name in listed:
        (folder / name).unlink(missing_ok=True)
    for name in our_folders:
        with suppress(OSError):  # The folder stays if someone has put files of their own in it.
            (folder / name).rmdir()
    marker.write_bytes(_HEADING)


def _write(folder: Path, name: str, content: bytes) -> None:
    """List the file first, so that a run killed at any point leaves nothing unaccounted for."""
    with (folder / MARKER).open("ab") as marker:
        marker.write(f"{zlib.crc32(content):08x} {name}\n".encode())
    write_whole(folder / name, content)


def _tables(session: Session) -> dict[str, dict[str, Any]]:
    table, licks, rewards = session.table, session.licks, session.rewards
    assert licks is not None and rewards is not None and session.true_weights is not None
    index, onsets = table["image_index"].to_numpy(), table["time"].to_numpy()
    stimuli = {
        "stimulus_presentations_id": index,
        "image_name": table["image_name"],
        "start_time": onsets,
        "stop_time": np.round(onsets + _IMAGE_DURATION, 5),
        "omitted": _words(table["is_omission"]),
        "is_change": _words(table["is_change"]),
    }
    lick_table = {"": np.arange(len(licks)), "timestamps": licks}
    reward_table = {
        "": np.arange(len(rewards)),
        "volume": np.full(len(rewards), _REWARD_VOLUME),
        "timestamps": rewards,
        "auto_rewarded": _words(session.free_rewards),
    }
    truth = {
        "image_index": index,
        **dict(zip(STRATEGIES, np.round(session.true_weights.T, 5), strict=True)),
        "engaged": _words(table["true_engaged"]),
    }
    return dict(zip(_TABLES, [stimuli, lick_table, reward_table, truth], strict=True))


def _words(flags: Any) -> pa.Array:
    """Spell flags as pandas does."""
    return pa.array(["False", "True"]).take(np.asarray(flags, dtype=np.int8))


def _csv(columns: dict[str, Any]) -> bytes:
    """Arrow writes numbers many times faster than pandas does."""
    body = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), body, options)
    return ",".join(columns).encode() + b"\n" + body.getvalue().to_pybytes()
