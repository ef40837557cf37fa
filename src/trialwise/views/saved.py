"""Results that are in a folder."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.frames import columns_of
from trialwise.models.info import BASELINE
from trialwise.results.result import Result
from trialwise.store.loading import load_result
from trialwise.store.migrations import Run, unit_files
from trialwise.store.saved import FINDINGS, RESULT, SavedRun
from trialwise.views.units_view import UnitsView

if TYPE_CHECKING:
    from trialwise.tasks.table.saved_model import SavedModel


class SavedResults(UnitsView):
    """What every results folder gives. Its tables are those of its files.

    The main files are read at once, so that damage shows now and they outlast a temporary folder.
    """

    def __init__(self, saved: SavedRun, fresh: Result | None = None) -> None:
        self.saved: SavedRun = saved
        self.folder: Path = saved.folder
        self.run: Run = saved.run
        self._fresh = fresh
        self._stored_summary = saved.table("summary")
        self._findings = saved.content(FINDINGS) if fresh is None and saved.has(FINDINGS) else None

    @cached_property
    def core(self) -> Result:
        return self._fresh or load_result(self.saved, self._findings)

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.run["settings"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each session or animal, skipped and failed ones included."""
        return self._summary.to_frame() if self._stored_summary is None else self._stored_summary

    @cached_property
    def states(self) -> pd.DataFrame | None:
        """Each unit's states under each switching model, with their `matched_state` across units."""
        return self.table("states")

    def table(self, name: str) -> pd.DataFrame | None:
        """Return one of the folder's tables, such as "contrasts" or "transitions", if it has it."""
        return self.saved.table(name)


class StudyResults(SavedResults):
    """The results of `analyze`.

    Attributes
    ----------
    folder : Path
    run : dict
        The content of `run.json`.
    """

    def images(self, session: str, columns: Sequence[str] = ()) -> pd.DataFrame:
        """Return a session's per-image table, or some of its columns."""
        trials = self.core.unit_named(session).read_trials()
        return columns_of(trials, columns) if columns else trials

    def to_frame(self) -> pd.DataFrame:
        """Return a copy of the summary."""
        return self.summary.copy()


class TableResults(SavedResults):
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
    """

    def __init__(self, saved: SavedRun) -> None:
        super().__init__(saved)
        self.result: dict[str, Any] = saved.json(RESULT)
        self.predictions: pd.DataFrame = saved.table("predictions")
        self.weights = saved.table("weights")
        self.trial_weights = saved.table("trial_weights")

    def predict(self, table: Any, model: str = BASELINE) -> Floats:
        """As `TableFit.predict`, from the saved model."""
        return self._model.predict(table, [model])[model]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each score or model."""
        return pd.DataFrame(self.result["models" if self.run["command"] == "fit" else "scores"])

    @cached_property
    def _model(self) -> "SavedModel":
        return self.saved.model()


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
    saved = SavedRun.of(Path(out).absolute())
    results = TableResults(saved) if saved.run["command"] in ("fit", "score") else StudyResults(saved)
    _check_length(results)
    return results


def _check_length(results: StudyResults | TableResults) -> None:
    """Format 1 has no checksums, but says enough to show that its main table is cut short."""
    if isinstance(results, StudyResults):
        if not set(results.summary.iloc[:, 0]) >= set(unit_files(results.run)):
            raise results.saved.damage("summary.csv is cut short")
        return
    outcome = "observed" if results.run["command"] == "fit" else results.predictions.columns[0]
    if results.predictions[outcome].count() < results.result["n"]:
        raise results.saved.damage("predictions.csv is cut short")
