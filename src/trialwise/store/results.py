"""Save a run's results, and read them back."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from trialwise.analysis.population import Population, population
from trialwise.analysis.words import describe_session, is_missing
from trialwise.errors import InputError, counted, listing, plain
from trialwise.store.folder import REPORT, claim, finish, read_run
from trialwise.store.formats import csv_bytes, json_text, read_csv, text_columns
from trialwise.store.sessions import Slot, replace_outdated

STUDY_FILES = ("summary.csv", "population.csv")
_TABLE_FILES = ("predictions.csv", "weights.csv", "trial_weights.csv", REPORT)
_SUMMARY_TEXT = ("session", "mouse", "session_type", "design", "status", "message", "notes")


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults:
    """The results of `analyze`.

    Attributes
    ----------
    folder : Path
    run : dict
        The content of `run.json`.
    summary : DataFrame
        A row a session.
    """

    folder: Path
    run: dict[str, Any]
    summary: pd.DataFrame

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.run["settings"])

    @cached_property
    def population(self) -> Population:
        """Means and intervals over mice, for the whole study and for each value of its `by` column."""
        return population(self.summary, self.settings["by"], self.settings["seed"])

    def images(self, session: str, columns: Sequence[str] = ()) -> pd.DataFrame:
        """A session's per-image table, or some of its columns."""
        tables = self.run["sessions"]
        if session not in tables:
            raise InputError(f"No session {session!r} was analysed. There are {listing(tables) or 'none'}.")
        with _damage_explained(self.folder):
            return read_csv(self.folder / tables[session], columns=columns)

    def to_frame(self) -> pd.DataFrame:
        """A copy of the summary."""
        return self.summary.copy()

    def __repr__(self) -> str:
        rows = self.summary.to_dict("records")
        analysed = [row for row in rows if row["status"] == "ok"]
        parts = [describe_session(row) for row in analysed] if len(analysed) <= 3 else []
        if len(analysed) > 1:
            parts.append(repr(self.population))
            if noted := sum(not is_missing(row["notes"]) for row in analysed):
                parts.append(f"summary.csv has notes on the data or fit of {counted(noted, 'session')}.")
        lines = [plain(f"{r['status']}: {r['session']}: {r['message']}") for r in rows if r["status"] != "ok"]
        counts = ", ".join(f"{n:,} {status}" for status, n in self.summary["status"].value_counts().items())
        return "\n\n".join([*parts, "\n".join([*lines, f"{counted(len(rows), 'session')}: {counts}."])])


@dataclass(frozen=True, eq=False, repr=False)
class TableResults:
    """The results of `fit -o` or `score -o`.

    Attributes
    ----------
    folder : Path
    run : dict
        The content of `run.json`.
    result : dict
        What the command prints under `--json`.
    predictions : DataFrame
    weights, trial_weights : DataFrame or None
        From `fit`; the second only where the dynamic model was fitted.
    """

    folder: Path
    run: dict[str, Any]
    result: dict[str, Any]
    predictions: pd.DataFrame
    weights: pd.DataFrame | None = None
    trial_weights: pd.DataFrame | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.run["settings"])

    def to_frame(self) -> pd.DataFrame:
        """A row for each score or model."""
        return pd.DataFrame(self.result["models" if self.run["command"] == "fit" else "scores"])

    def __repr__(self) -> str:
        title = f"Results of `trialwise {self.run['command']}` on {plain(self.result['outcome'])}."
        return "\n".join([title, *map(plain, self.to_frame()["sentence"])])


def load_results(out: str | os.PathLike[str]) -> StudyResults | TableResults:
    """Read back a results folder. Names come back as they were given.

    Examples
    --------
    >>> import tempfile, trialwise as tw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     study = tw.write_study(f"{folder}/study", n_mice=1, n_sessions=1, seed=0)
    ...     _ = tw.analyze_study(study, f"{folder}/out", report=False)
    ...     tw.load_results(f"{folder}/out").summary["status"].tolist()
    ['ok']
    """
    folder = Path(out).absolute()
    run = read_run(folder)
    if not run["finished"]:
        raise InputError(f"The run in {folder} has not finished. Run its command again to resume it.")
    with _damage_explained(folder):
        tables = {name: read_csv(folder / f"{name}.csv", text) for name, text in run["text_columns"].items()}
        if run["command"] == "analyze":
            return StudyResults(folder, run, tables["summary"])
        return TableResults(folder, run, json.loads((folder / "result.json").read_bytes()), **tables)


def save_study(
    folder: Path, settings: dict[str, Any], summary: pd.DataFrame, slots: Sequence[Slot]
) -> StudyResults:
    """Finish a claimed folder, whose sessions are saved already."""
    analysed = set(summary["session"][summary["status"] == "ok"])
    tables = {slot.source.name: f"{slot.stem}.csv" for slot in slots if slot.source.name in analysed}
    together = population(summary, settings["by"], settings["seed"])
    files = {"summary.csv": csv_bytes(summary), "population.csv": csv_bytes(together.to_frame())}
    text = list(dict.fromkeys([*_SUMMARY_TEXT, *text_columns(summary)]))
    replace = partial(replace_outdated, folder, slots, analysed)
    finish(
        folder, files, [REPORT], replace, settings=settings, text_columns={"summary": text}, sessions=tables
    )
    results = StudyResults(folder, read_run(folder), read_csv(folder / "summary.csv", text))
    vars(results)["population"] = together  # Spares a second permutation test.
    return results


def save_table(
    folder: Path,
    command: str,
    settings: dict[str, Any],
    result: dict[str, Any],
    tables: Mapping[str, pd.DataFrame],
    source: Path | None = None,
) -> TableResults:
    """Write the results of `fit` or `score`, unless that would replace `source`, the table they came from."""
    if source and os.path.realpath(source) in (os.path.realpath(folder / name) for name in _TABLE_FILES):
        raise InputError(f"Saving to {folder} would replace the input {source.name}. Choose another folder.")
    files = {"result.json": json_text(result).encode()}
    files |= {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    claim(folder, command, files)
    text = {name: text_columns(table) for name, table in tables.items()}
    finish(folder, files, _TABLE_FILES, settings=settings, text_columns=text)
    return TableResults(folder, read_run(folder), json.loads(files["result.json"]), **tables)


@contextmanager
def _damage_explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"The results in {folder} are damaged ({error}). Run the command again.") from error
