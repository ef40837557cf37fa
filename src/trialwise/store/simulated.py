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
from numpy.typing import ArrayLike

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
# A line of the marker. Only names that a study has are matched, so that no other file is ever removed.
_ENTRY = re.compile(r"(?P<checksum>[0-9a-f]{8}) (?P<name>(?:m\d+_s\d+/)?[a-z_]+\.csv)")
_EMPTY_CHECKSUM = 0  # The CRC-32 of no bytes.
_METADATA = "metadata.csv"
_TABLES = ("stimulus_presentations", "licks", "rewards", "true_weights")
_IMAGE_DURATION = 0.2502  # Seconds.
_REWARD_VOLUME = 0.007  # Millilitres.
_DECIMALS = 5  # Of the times and weights that are worked out here.

_Columns = dict[str, ArrayLike]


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
    unknown = effects.keys() - {"group_effect", "type_effect", "extra_weights"}
    if unknown:
        raise InputError(f"There is no setting {listing(unknown)}.")
    sessions = simulated_sessions(
        n_mice,
        n_sessions,
        seed,
        group_effect=effects.get("group_effect"),
        type_effect=effects.get("type_effect"),
        extra_weights=effects.get("extra_weights"),
    )
    has_genotypes = effects.get("group_effect") is not None
    header = "session,mouse,session_type,disengages"
    if has_genotypes:
        header += ",genotype"

    with _cleared(Path(out), [_METADATA], session_names(n_mice, n_sessions)) as folder:
        metadata_lines = [header]
        for place, session in enumerate(sessions):
            for name, columns in _tables(session).items():
                _write(folder, f"{session.name}/{name}.csv", _csv(columns))
            genotype = genotype_of(place // n_sessions + 1) if has_genotypes else None
            metadata_lines.append(_metadata_line(session, genotype))
            if on_session is not None:
                on_session(session)
        metadata = "\n".join(metadata_lines) + "\n"
        _write(folder, _METADATA, metadata.encode())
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
    """Make a folder ready for these files and sessions, and turn a failure to write into an `InputError`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _clear(folder, files, sessions)
        yield folder
    except OSError as error:
        raise InputError(f"Cannot write the study to {folder}: {error}") from error


def _clear(folder: Path, files: list[str], sessions: Iterable[str]) -> None:
    """Remove the earlier study, once it is certain that the new one harms nothing else."""
    marker = folder / MARKER
    record = marker.read_bytes() if marker.exists() else b""
    checksums = _checksums(record)
    our_folders = {name.partition("/")[0] for name in checksums if "/" in name}

    in_the_way = []
    if record and not record.startswith(_HEADING):
        in_the_way.append(MARKER)
    for name, checksum in checksums.items():
        # An empty file holds nothing to lose.
        if was_edited(folder / name, checksum) and was_edited(folder / name, _EMPTY_CHECKSUM):
            in_the_way.append(name)
    for name in files + _names_needed(folder, sessions, our_folders):
        if name not in checksums and os.path.lexists(folder / name):
            in_the_way.append(name)
    if in_the_way:
        raise InputError(
            f"{folder} holds files that trialwise did not write, or that have been edited since: "
            f"{listing(in_the_way)}. Nothing was changed. Move them, or choose another folder."
        )

    for name in checksums:
        (folder / name).unlink(missing_ok=True)
    for name in our_folders:
        with suppress(OSError):  # The folder stays if someone has put files of their own in it.
            (folder / name).rmdir()
    marker.write_bytes(_HEADING)


def _checksums(record: bytes) -> dict[str, int]:
    """Return the checksum of each file that a marker lists, by its path within the study."""
    entries = _ENTRY.finditer(record.decode(errors="replace"))
    return {entry["name"]: int(entry["checksum"], 16) for entry in entries}


def _names_needed(folder: Path, sessions: Iterable[str], our_folders: set[str]) -> list[str]:
    """Return the paths within the study that must be free, or ours, for these sessions to be written."""
    names = []
    for session in sessions:
        if session in our_folders:  # An interrupted run may have listed only some of its files.
            names += [f"{session}/{table}.csv" for table in _TABLES]
        elif not _is_empty_folder(folder / session):
            names.append(session)
    return names


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _write(folder: Path, name: str, content: bytes) -> None:
    """Write a file of the study. It is listed first, so that a killed run leaves nothing unaccounted for."""
    with (folder / MARKER).open("ab") as marker:
        marker.write(f"{zlib.crc32(content):08x} {name}\n".encode())
    write_whole(folder / name, content)


def _metadata_line(session: Session, genotype: str | None) -> str:
    """Return a session's row of `metadata.csv`."""
    disengages = not session.table["true_engaged"].all()
    line = f"{session.name},{session.mouse},{session.session_type},{disengages}"
    if genotype is not None:
        line += f",{genotype}"
    return line


def _tables(session: Session) -> dict[str, _Columns]:
    """Return the columns of each table in a simulated session's folder, by the table's name."""
    assert session.licks is not None
    assert session.rewards is not None
    assert session.free_rewards is not None
    assert session.true_weights is not None
    table = session.table
    index = table["image_index"].to_numpy()
    onsets = table["time"].to_numpy()

    stimuli: _Columns = {
        "stimulus_presentations_id": index,
        "image_name": table["image_name"],
        "start_time": onsets,
        "stop_time": np.round(onsets + _IMAGE_DURATION, _DECIMALS),
        "omitted": _as_words(table["is_omission"]),
        "is_change": _as_words(table["is_change"]),
    }
    # In an export, the column without a name is pandas' index.
    licks: _Columns = {"": np.arange(len(session.licks)), "timestamps": session.licks}
    rewards: _Columns = {
        "": np.arange(len(session.rewards)),
        "volume": np.full(len(session.rewards), _REWARD_VOLUME),
        "timestamps": session.rewards,
        "auto_rewarded": _as_words(session.free_rewards),
    }
    true_weights: _Columns = {"image_index": index}
    for strategy, weights in zip(STRATEGIES, session.true_weights.T, strict=True):
        true_weights[strategy] = np.round(weights, _DECIMALS)
    true_weights["engaged"] = _as_words(table["true_engaged"])
    return dict(zip(_TABLES, [stimuli, licks, rewards, true_weights], strict=True))


def _as_words(flags: ArrayLike) -> pa.Array:
    """Spell flags as pandas does."""
    return pa.array(["False", "True"]).take(np.asarray(flags, dtype=np.int8))


def _csv(columns: _Columns) -> bytes:
    """Return the columns as CSV, through Arrow, which writes numbers many times faster than pandas does."""
    header = ",".join(columns) + "\n"
    body = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), body, options)
    return header.encode() + body.getvalue().to_pybytes()
