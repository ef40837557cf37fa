"""Fit any table: its units on any number of workers, and its results folder."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trialwise.analysis.frames import as_frame, as_list, as_names, check_roles
from trialwise.analysis.population import Population
from trialwise.analysis.record import UnitRecord
from trialwise.analysis.scores import TableScores
from trialwise.analysis.table_fit import TableFit
from trialwise.analysis.table_metadata import with_metadata
from trialwise.analysis.table_settings import TableSettings
from trialwise.analysis.table_task import TableTask
from trialwise.analysis.table_units import PreparedTable, Unit, prepare
from trialwise.errors import InputError
from trialwise.models.model import Model
from trialwise.readers.find import SIMULATED
from trialwise.readers.sessions import plain_name
from trialwise.readers.tables import UNNAMED, StrPath
from trialwise.readers.trials import FILE, Origin
from trialwise.store.folder import REPORT, Folder, opened
from trialwise.store.formats import json_text
from trialwise.store.results import MODEL, RESULT, TableResults, population_tables, save_run
from trialwise.store.units import UNITS, UnitStore, pack
from trialwise.study.runner import Job, Workers, complete, run_units

Names = str | Iterable[str] | None
# A unit's record does not depend on these.
_AFTERWARDS = ("by", "trend", "threshold", "sensitivity", "specificity")


def fit_table(
    table: Any,
    outcome: str,
    predictors: str | Iterable[str],
    *,
    positive: object = None,
    negative: object = None,
    missing: str = "error",
    cv: str | None = None,
    folds: int | None = None,
    test_fraction: float | None = None,
    seed: int = 0,
    ordered: bool | None = None,
    session: str | None = None,
    group: str | None = None,
    time: Names = None,
    by: Names = None,
    trend: Names = None,
    metadata: Any = None,
    models: str | Model | Iterable[str | Model] | None = None,
    states: int | Iterable[int] | None = None,
    ablate: bool = False,
    sigma: ArrayLike | None = None,
    session_sigma: ArrayLike | None = None,
    prior_sd: ArrayLike | None = None,
    center: bool = True,
    threshold: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], object] | None = None,
    out: StrPath | None = None,
    report: bool = True,
    origin: Origin | None = None,
) -> TableFit:
    """Fit logistic models with an intercept, and judge them on held-out rows.

    Parameters
    ----------
    table : DataFrame
    outcome, predictors
        Column names. A predictor holds numbers or labels, or is a term such as "C(ward)" or "prev(choice)".
    positive, negative
        The outcome's labels, unless they are 0/1, -1/+1, true/false or yes/no. If both are given, rows with
        any other label are masked, as are rows with a blank outcome.
    missing : {"error", "drop", "zero", "median"}
        What a blank or infinite predictor means.
    cv : {"blocks", "random", "forecast", "sessions", "groups", "holdout"}, optional
        By default it follows from `ordered`, `session` and `group`.
    folds, test_fraction, seed
        For the split.
    ordered : bool, optional
        True if rows are in time order, which fits the dynamic and lapse models too; False if independent.
    session : str, optional
        A column that marks days. It implies `ordered`, as do `time`, `prev()` and a model that needs order.
    group : str, optional
        A column of animals or other groups. With `ordered`, each is fitted and split on its own.
    time : str or several, optional
        Columns by which to put each animal's rows in order, such as a date and then a trial number.
    by, trend : str or several, optional
        Columns whose levels to contrast over animals, and columns of numbers to give slopes on.
    metadata : DataFrame, optional
        More columns, with a row for each value of `group`.
    models : optional
        "static", "dynamic", "lapse", "switching", "all", or instances. The static model is always fitted.
    states : int or several, optional
        For the switching model. By default 2, 3 and 4.
    ablate : bool
        Whether to measure the held-out bits that each model loses without each term.
    sigma, session_sigma, prior_sd
        As for `DynamicModel`, the intercept's first. Either drift implies `ordered`.
    center : bool
        Whether drift and a given prior apply at the predictors' means. Weights are on the table's own scale.
    threshold, sensitivity, specificity
        As for `score_table`.
    jobs, executor, progress
        As for `analyze_study`, with animals for sessions.
    out, report
        A folder to save the results in, from which a rerun resumes; and whether to write `report.html` there.
    origin
        The command sets this, to record which files the table came from and how they were read.

    Examples
    --------
    >>> import numpy as np, trialwise as tw
    >>> rng = np.random.default_rng(0)
    >>> gap = rng.normal(0, 5, 2000)
    >>> games = {"gap": gap, "home_win": rng.logistic(0.3 + 0.2 * gap) > 0}
    >>> tw.fit_table(games, "home_win", ["gap"]).predict({"gap": [-10, 10]}).round(1)
    array([0.2, 0.9])
    """
    columns = {"predictors": as_names(predictors, "predictor"), "time": time, "by": by, "trend": trend}
    for names in ([outcome, group, session], *map(as_list, columns.values())):
        check_roles(*names)
    given: dict[str, Any] = locals() | {key: [*map(str, as_list(names))] for key, names in columns.items()}
    given |= {key: None if given[key] is None else str(given[key]) for key in ("outcome", "group", "session")}
    given |= {"models": as_list(models), "states": as_list(states)}
    settings = TableSettings(**{name: given[name] for name in TableSettings.__dataclass_fields__})
    workers, frame = Workers(jobs, executor, progress), as_frame(table)
    origin = origin or Origin()
    unused = [
        name
        for name in frame
        if not name.startswith(UNNAMED) and not (name == FILE and len(origin.files) > 1)
    ]
    whole = frame if metadata is None else with_metadata(frame, metadata, settings.group)
    prepared = prepare(whole, settings, unused, carried=[name for name in whole if name not in frame])
    needed = [RESULT, MODEL, "predictions.csv", "weights.csv", *[REPORT] * report]
    needed += ["summary.csv", "population.csv"] * prepared.settings.apart
    with nullcontext() if out is None else _opened(out, "fit", needed, origin) as folder:
        store = None if folder is None else UnitStore(folder, UNITS)
        fit = _fitted(prepared, workers, store)
        if store is not None:
            _save_fit(store, fit, frame, origin, report)
    return fit


def save_scores(
    out: StrPath, settings: dict[str, Any], scores: Callable[[], TableScores], origin: Origin, report: bool
) -> TableScores:
    """Check the folder, and only then work the scores out."""
    with _opened(out, "score", [RESULT, "predictions.csv", *[REPORT] * report], origin) as folder:
        found = scores()
        tables = {"predictions": found.predictions()}
        _save(folder, found.to_dict(), tables, settings, origin, report, terms=[], n_rows=len(found.y))
    return found


def _fitted(table: PreparedTable, workers: Workers, store: UnitStore | None) -> TableFit:
    settings, models, alone = table.settings, table.settings.all_models(), None
    if len(table.units) == 1:  # Its faults are the caller's, and there is nothing to share out or resume.
        alone = TableTask.of(table, table.units[0])
        records = [alone.record()]
        rows = {alone.name: records[0].row}
        if store is not None:
            store.reserve(alone.name, alone.name, "", {})
            store.save(alone.name, pack(records[0], UNITS))
        complete(records, models, store)
    else:
        recipe = {key: value for key, value in settings.to_dict().items() if key not in _AFTERWARDS}
        shared = json_text([recipe, table.encoding.to_dict()]).encode()
        records, rows = run_units([_job(table, unit, shared) for unit in table.units], models, workers, store)
    if not records:
        name, row = next(iter(rows.items()))
        raise InputError(f"No {settings.group} can be scored. The first, {name!r}: {row['message']}")
    if alone is None and len(records) == 1:
        alone = TableTask.of(table, next(unit for unit in table.units if unit.name == records[0].name))
    return TableFit(table, records, rows, alone)


def _job(table: PreparedTable, unit: Unit, recipe: bytes) -> Job:
    task = TableTask.of(table, unit)

    def content() -> Iterator[bytes]:
        yield recipe
        yield from task.content()

    work = len(unit.rows) * len(table.settings.all_models())
    return Job(unit.name, unit.name, content, partial(_analyse, task), work, InputError, {})


def _analyse(task: TableTask) -> UnitRecord:
    return replace(task).record()  # A copy, so that its fits are freed with its record.


def _save_fit(store: UnitStore, fit: TableFit, frame: pd.DataFrame, origin: Origin, report: bool) -> None:
    table, folder = fit.table, store.folder
    if fit.records[0].details["values"]:  # The largest table, so it is written before the others are made.
        sessions = {} if table.timeline.sessions is None else {"session": table.timeline.sessions.texts()}
        folder.stage_table("trial_weights", fit.trial_weights().assign(**sessions, row=np.arange(len(frame))))
    folder.stage({MODEL: json_text(fit.saved_model.saved).encode()})
    result = fit.to_dict()
    tables = {"predictions": fit.predictions(beside=frame), **fit.parameter_tables()}
    if fit.population is not None:
        tables |= population_tables(fit.summary, fit.population)
    _save(
        folder,
        result,
        tables,
        table.settings.to_dict() | fit.claims,
        origin,
        report,
        fit.population,
        models=table.settings.all_models(),
        terms=list(table.encoding.columns_by_term),
        units={name: store.tables[name] for name in fit.unit_names},
    )


def _save(
    folder: Folder,
    result: Mapping[str, Any],
    tables: dict[str, pd.DataFrame],
    settings: dict[str, Any],
    origin: Origin,
    report: bool,
    population: Population | None = None,
    **details: Any,
) -> None:
    paths = [path.absolute() for path in origin.files]
    name = paths[0].name if len(paths) == 1 else "table"
    if len(paths) > 1:
        name = plain_name(Path(os.path.commonpath(paths)))
    simulated = bool(paths) and all(os.path.lexists(path.parent / SIMULATED) for path in paths)
    folder.stage({RESULT: json_text(result).encode()})
    reading = {"table": name, "case": origin.case, "na": origin.na, "header": origin.header}
    about: dict[str, Any] = {"settings": reading | settings, "name": name, "simulated": simulated}
    results: TableResults = save_run(folder, tables, **about, **details)
    # Spares the report reading the one back, and working the other out again.
    vars(results).update(predictions=tables["predictions"], population=population)
    if report:
        from trialwise.report.build import write_report

        write_report(results)


@contextmanager
def _opened(out: StrPath, command: str, names: list[str], origin: Origin) -> Iterator[Folder]:
    path = Path(out).absolute()
    with opened(path, command, names) as folder:
        ours = {os.path.realpath(path / name) for name in folder.run["files"]}
        if replaced := [file.name for file in origin.files if os.path.realpath(file) in ours]:
            raise InputError(f"Saving to {out} would replace the input {replaced[0]}. Choose another folder.")
        yield folder
