"""Fit any table: its units on any number of workers, and its results folder."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.population import completed
from trialwise.errors import InputError
from trialwise.exports.trials import prediction_frame, trial_weight_frame
from trialwise.frames import as_frame
from trialwise.readers.tables import UNNAMED, StrPath
from trialwise.readers.trials import FILE, Origin
from trialwise.results.unit import Failure, Status, Unit
from trialwise.signatures import with_keywords_of
from trialwise.store.folder import Folder
from trialwise.store.formats import json_text
from trialwise.store.saved import MODEL, RESULT
from trialwise.store.saving import POPULATION_FILES, save_result
from trialwise.store.units import UNITS, UnitStore, pack
from trialwise.study.output import add_report, reading_settings, results_folder
from trialwise.study.runner import Job, Workers, as_unit, in_users_terms, run_units
from trialwise.tasks.table.metadata import with_metadata
from trialwise.tasks.table.settings import TableSettings
from trialwise.tasks.table.study import FittedTable, PlannedUnit, StudyPlan
from trialwise.tasks.table.units import PreparedTable, UnitRows, prepare
from trialwise.views.table_fit import TableFit


@with_keywords_of(TableSettings)
def fit_table(
    table: Any,
    outcome: str,
    predictors: str | Iterable[str],
    *,
    metadata: Any = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], object] | None = None,
    out: StrPath | None = None,
    report: bool = True,
    origin: Origin | None = None,
    **settings: Any,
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
    chosen = TableSettings.of(outcome, predictors, settings)
    workers = Workers(jobs, executor, progress)
    frame = as_frame(table)
    origin = origin or Origin()
    whole = frame if metadata is None else with_metadata(frame, metadata, chosen.group)
    from_metadata = [name for name in whole if name not in frame]
    prepared = prepare(whole, chosen, _own_columns(frame, origin), from_metadata)
    if out is None:
        return TableFit(_fit(prepared, workers, None, origin))

    files = [RESULT, MODEL, "predictions.csv", "weights.csv"]
    if prepared.settings.fits_each_animal:
        files += POPULATION_FILES
    with results_folder(out, "fit", files, report, origin.files) as folder:
        store = UnitStore(folder, UNITS)
        fitted = _fit(prepared, workers, store, origin)
        _stage_trials(folder, fitted, frame)
        folder.stage({MODEL: json_text(fitted.saved_model.to_dict()).encode()})
        folder.stage({RESULT: json_text(TableFit(fitted).to_dict()).encode()})
        saved = save_result(folder, fitted.result, store, reading_settings(origin))
        if report:
            add_report(fitted.result, folder)
    return TableFit(fitted, saved)


def _own_columns(frame: pd.DataFrame, origin: Origin) -> list[str]:
    """Return the columns that the user named, and that reading did not add."""
    added = [FILE] if len(origin.files) > 1 else []
    return [name for name in frame if not name.startswith(UNNAMED) and name not in added]


def _fit(table: PreparedTable, workers: Workers, store: UnitStore | None, origin: Origin) -> FittedTable:
    plan = StudyPlan.of(table)
    outcomes: dict[str, Unit | Failure] = {name: in_users_terms(why) for name, why in plan.skipped.items()}
    if len(table.units) == 1:
        outcomes |= _fit_only_unit(plan, store)
    else:
        recipe = json_text([table.settings.for_one_unit().to_dict(), table.encoding.to_dict()]).encode()
        n_models = len(table.settings.all_models())
        jobs = [_job(name, unit, recipe, n_models) for name, unit in plan.units.items()]
        outcomes |= run_units(jobs, workers, store)

    units = [_labelled(rows, outcomes[rows.name]) for rows in table.units]
    if not any(unit.status is Status.OK for unit in units):
        first = units[0]
        raise InputError(
            f"No {table.settings.group} can be scored. The first, {first.name!r}: {first.message}"
        )
    return FittedTable(
        table, plan, completed(units, table.settings.all_models()), origin.name, origin.simulated
    )


def _fit_only_unit(plan: StudyPlan, store: UnitStore | None) -> dict[str, Unit]:
    """Its faults are the caller's, and there is nothing to share out or resume."""
    ((name, planned),) = plan.units.items()
    unit = planned.record()
    if store is not None:
        store.reserve(name, source=name, fingerprint="", labels={})
        store.save(name, pack(unit, UNITS, {}))
    return {name: unit}


def _job(name: str, unit: PlannedUnit, recipe: bytes, n_models: int) -> Job:
    def content() -> Iterator[bytes]:
        yield recipe
        yield from unit.design.content()

    return Job(name, name, content, unit.record_afresh, len(unit.design.own) * n_models, InputError, {})


def _labelled(rows: UnitRows, outcome: Unit | Failure) -> Unit:
    return replace(as_unit(rows.name, outcome), animal=rows.animal, labels=rows.labels)


def _stage_trials(folder: Folder, fitted: FittedTable, frame: pd.DataFrame) -> None:
    """Stage the two largest tables. Each is written before the next is made."""
    weights = trial_weight_frame(fitted)
    if weights is not None:
        sessions = fitted.table.timeline.sessions
        if sessions is not None:
            weights["session"] = sessions.texts()
        weights["row"] = np.arange(len(frame))
        folder.stage_table("trial_weights", weights)
        del weights
    folder.stage_table("predictions", prediction_frame(fitted, frame))
