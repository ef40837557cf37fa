"""Save a run's results, and read them back."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from trialwise.analysis.frames import columns_of
from trialwise.analysis.population import Population, population
from trialwise.analysis.record import UnitRecord, unit_named
from trialwise.analysis.saved_model import SavedModel
from trialwise.analysis.words.fits import left_out_lines
from trialwise.analysis.words.study import describe_session
from trialwise.analysis.words.text import is_missing
from trialwise.arrays import Floats
from trialwise.errors import InputError, counted, plain
from trialwise.models.model import Model
from trialwise.models.registry import BASELINE
from trialwise.store.folder import Folder, located
from trialwise.store.formats import from_json, json_text, read_csv
from trialwise.store.migrations import Run, read_run, unit_files
from trialwise.store.units import MATCHED, load_unit

RESULT, MODEL = "result.json", "model.json"
_SUMMARY_TEXT = (
    "session",
    "mouse",
    "session_type",
    "design",
    "unit",
    "group",
    "status",
    "message",
    "notes",
    "best_model",
)


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What every results folder gives."""

    folder: Path
    run: Run

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.run["settings"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each session or animal, skipped and failed ones included."""
        found = self.table("summary")
        return (
            pd.DataFrame([{"unit": name} | self.unit(name).row for name in self.unit_names])
            if found is None
            else found
        )

    @cached_property
    def population(self) -> Population | None:
        """Means and contrasts over animals. None unless each animal was fitted on its own."""
        if "population.csv" not in self.run["files"]:
            return None
        return population(
            self.summary, self.settings["by"], self.settings["seed"], trend=self.settings.get("trend")
        )

    @cached_property
    def states(self) -> pd.DataFrame | None:
        """Each unit's states under each switching model, with their `matched_state` across units."""
        return self.table("states")

    @property
    def unit_names(self) -> list[str]:
        """The sessions or animals that were analysed."""
        return list(unit_files(self.run))

    def unit(self, name: str | None = None) -> UnitRecord:
        """One session's or animal's record. The name may be left out if there is only one."""
        name = unit_named(name, self.unit_names)
        record = load_unit(self.folder, self.run, name, unit_files(self.run)[name])
        record.row.update(self._summary_rows.get(name, {}))
        record.tables.update(self._matched.get(name, {}))
        return record

    def table(self, name: str) -> pd.DataFrame | None:
        """One of the folder's tables, such as "contrasts" or "transitions", if it has it."""
        if name not in self.run["text_columns"]:
            return None
        try:
            return read_csv(located(self.folder, self.run, f"{name}.csv"), self.run["text_columns"][name])
        except (ValueError, OSError) as error:
            raise error if isinstance(error, InputError) else self._damage(f"{name}.csv", error) from None

    @cached_property
    def _summary_rows(self) -> dict[str, Any]:
        rows = self.summary.to_dict("records") if "summary.csv" in self.run["files"] else []
        return {row["session" if self.run["command"] == "analyze" else "unit"]: row for row in rows}

    @cached_property
    def _matched(self) -> dict[str, Any]:
        return self._json(MATCHED) if MATCHED in self.run["files"] else {}

    def _json(self, name: str) -> Any:
        content = located(self.folder, self.run, name).read_bytes()
        try:
            return json.loads(content) if name == RESULT else from_json(content)
        except ValueError as error:
            raise self._damage(name, error) from None

    def _damage(self, name: str, error: Exception) -> InputError:
        return InputError(
            f"The results in {self.folder} are damaged: {name} ({error}). Run the command again."
        )


class StudyResults(Results):
    """The results of `analyze`.

    Attributes
    ----------
    folder : Path
    run : dict
        The content of `run.json`.
    summary : DataFrame
        A row a session.
    population : Population
        Means and contrasts over mice.
    """

    def images(self, session: str, columns: Sequence[str] = ()) -> pd.DataFrame:
        """A session's per-image table, or some of its columns."""
        trials = self.unit(session).trials
        return columns_of(trials, columns) if columns else trials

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
        counts = ", ".join(f"{n:,} {status}" for status, n in self.summary["status"].value_counts().items())
        lines = [*map(plain, left_out_lines(rows, "session")), f"{counted(len(rows), 'session')}: {counts}."]
        return "\n\n".join([*parts, "\n".join(lines)])


class TableResults(Results):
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
        From `fit`; the second only where weights drift or switch.
    summary, population
        As for a `TableFit`.
    """

    @cached_property
    def result(self) -> dict[str, Any]:
        return dict(self._json(RESULT))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.table("predictions")

    @cached_property
    def weights(self) -> pd.DataFrame | None:
        return self.table("weights")

    @cached_property
    def trial_weights(self) -> pd.DataFrame | None:
        return self.table("trial_weights")

    @cached_property
    def saved_model(self) -> SavedModel:
        if MODEL not in self.run["files"]:
            raise InputError(
                f"{self.folder} holds no saved model. Run `trialwise fit` into it again to save one."
            )
        return SavedModel(self._json(MODEL))

    def predict(self, table: Any, model: str = BASELINE) -> Floats:
        """As `TableFit.predict`, from the saved model."""
        return self.saved_model.predict(table, [model])[model]

    def to_frame(self) -> pd.DataFrame:
        """A row for each score or model."""
        return pd.DataFrame(self.result["models" if self.run["command"] == "fit" else "scores"])

    def __repr__(self) -> str:
        title = f"Results of `trialwise {self.run['command']}` on {plain(self.result['outcome'])}."
        return "\n".join([title, *map(plain, self.to_frame()["sentence"])])


def load_results(out: str | os.PathLike[str]) -> StudyResults | TableResults:
    """Read back a results folder of any release. Names come back as they were given.

    Examples
    --------
    >>> import tempfile, trialwise as tw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     study = tw.write_study(f"{folder}/study", n_mice=1, n_sessions=1, seed=0)
    ...     _ = tw.analyze_study(study, f"{folder}/out", report=False)
    ...     tw.load_results(f"{folder}/out").summary["status"].tolist()
    ['ok']
    """
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"load_results takes the path of a results folder, not a {type(out).__name__}.")
    folder = Path(out).absolute()
    run = finished_run(folder)
    results = _results(folder, run)
    # The main tables are read at once, so that damage shows now and they outlast a temporary folder.
    for name in (
        ["summary"] if run["command"] == "analyze" else ["result", "predictions", "weights", "trial_weights"]
    ):
        getattr(results, name)
    _check_length(results)
    return results


def finished_run(folder: Path) -> Run:
    run = read_run(folder)
    if not run["finished"]:
        raise InputError(f"The run in {folder} has not finished. Run its command again to resume it.")
    return run


def save_run(
    folder: Folder, tables: Mapping[str, pd.DataFrame], models: Sequence[Model] = (), **details: Any
) -> Any:
    """Finish a run with these tables, and whatever was staged before."""
    for name, table in tables.items():
        folder.stage_table(name, table, _SUMMARY_TEXT if name == "summary" else ())
    about = {
        "models": [model.name for model in models],
        "methods": {model.name: model.methods() for model in models},
    }
    folder.finish(details | about)
    return _results(folder.path, json.loads(json_text(folder.run)))


def population_tables(summary: pd.DataFrame, together: Population) -> dict[str, pd.DataFrame]:
    tests = {"contrasts": together.contrasts, "trends": together.trends}
    return {"summary": summary, "population": together.to_frame()} | {
        name: t for name, t in tests.items() if len(t)
    }


def _results(folder: Path, run: Run) -> StudyResults | TableResults:
    return (StudyResults if run["command"] == "analyze" else TableResults)(folder, run)


def _check_length(results: StudyResults | TableResults) -> None:
    """Format 1 has no checksums, but says enough to show that its main table is cut short."""
    if isinstance(results, StudyResults):
        name, whole = "summary.csv", set(results.summary["session"]) >= set(results.unit_names)
    else:
        outcome = "observed" if results.run["command"] == "fit" else results.predictions.columns[0]
        name, whole = "predictions.csv", results.predictions[outcome].count() >= results.result["n"]
    if not whole:
        raise InputError(
            f"The results in {results.folder} are damaged: {name} is cut short. Run the command again."
        )
