"""Fit and cross-validate on any table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trialwise.analysis.encoding import Encoding, unusable_rows
from trialwise.analysis.frames import as_frame, as_names, outcomes_of, require_both_outcomes
from trialwise.analysis.judgement import Judgement, check_threshold, comparison_record
from trialwise.analysis.split_choice import choose_split
from trialwise.analysis.table_fit import ModelResult, Subject, TableFit
from trialwise.arrays import Floats, as_codes
from trialwise.errors import InputError, counted
from trialwise.metrics.curves import roc_curve
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.thresholds import accuracy
from trialwise.models.dynamic import DynamicModel
from trialwise.models.model import Model
from trialwise.models.problem import as_problem
from trialwise.models.static import StaticModel
from trialwise.validation.comparison import compare_cv
from trialwise.validation.cross_validate import validate
from trialwise.validation.results import CrossValidation, join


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
    sigma: ArrayLike | None = None,
    session_sigma: ArrayLike | None = None,
    prior_sd: ArrayLike | None = None,
    center: bool = True,
    threshold: float = 0.5,
) -> TableFit:
    """Fit a logistic model with an intercept, and judge it on held-out rows.

    Parameters
    ----------
    table : DataFrame
    outcome, predictors
        Column names. A predictor may be numeric or categorical.
    positive, negative
        The outcome's labels, unless they are 0/1, -1/+1, true/false or yes/no. If both are given, rows with
        any other label are masked, as are rows with a blank outcome.
    missing : {"error", "drop", "zero"}
        What a blank or infinite predictor means.
    cv : {"blocks", "random", "forecast", "groups", "holdout"}, optional
        By default blocks; groups if `group` is given; or random folds where blocks would mislead.
    folds, test_fraction, seed
        For the split.
    ordered : bool, optional
        True if rows are in time order, which fits the dynamic model too; False if they are independent.
    session : str, optional
        A column that marks days. It implies `ordered`.
    group : str, optional
        A column of animals or other groups. With `ordered`, each is fitted and split on its own.
    sigma, session_sigma, prior_sd
        As for `DynamicModel`, the intercept's first. Either drift implies `ordered`.
    center : bool
        Whether to centre the predictors for fitting. Either way, weights are on the table's own scale.
    threshold : float
        For the accuracy.

    Examples
    --------
    >>> import numpy as np, trialwise as tw
    >>> rng = np.random.default_rng(0)
    >>> gap = rng.normal(0, 5, 2000)
    >>> games = {"gap": gap, "home_win": rng.logistic(0.3 + 0.2 * gap) > 0}
    >>> tw.fit_table(games, "home_win", ["gap"]).predict({"gap": [-10, 10]}).round(1)
    array([0.2, 0.9])
    """
    names = as_names(predictors, "predictor")
    check_threshold(threshold)
    frame = as_frame(table, [outcome, *names, group, session])
    if any(setting is not None for setting in (session, sigma, session_sigma)):
        if ordered is False:
            raise InputError(
                "Sessions and drift need rows in time order, so they do not go with --independent."
            )
        if session is None and session_sigma is not None:
            raise InputError("--session-sigma needs --session COL, a column that marks days.")
        ordered = True
    y = outcomes_of(frame[outcome], positive, negative)
    dropped = unusable_rows(frame[names], y == y, missing)
    y = np.where(dropped, np.nan, y)
    require_both_outcomes(y, outcome)
    encoding = Encoding.learn(frame[names], y == y, fill_blanks=missing == "zero")
    X = encoding.design(frame[names])

    apart = bool(ordered) and group is not None
    subjects = _subjects(frame, y, group if apart else None)
    # Rows without an outcome keep their place in time. Where there is no time, they must not move the folds.
    used = [rows if ordered else rows[~np.isnan(y[rows])] for _, rows in subjects]
    problems = [
        as_problem(
            X[rows], y[rows], _sessions(frame, session, rows), encoding.names, centred=center
        ).identified
        for rows in used
    ]
    groups = None if apart or group is None else _labels(frame[group].iloc[used[0]])
    choice = choose_split(
        problems, frame[names].iloc[used[0]], groups, ordered, cv, folds, test_fraction, seed
    )

    models: list[Model] = [StaticModel(prior_sd=prior_sd)]
    if ordered:
        models.append(DynamicModel(prior_sd=prior_sd, sigma=sigma, session_sigma=session_sigma))
    results = {}
    for model in models:
        fits, parts = [], []
        for subject, problem in zip(subjects, problems, strict=True):
            try:
                parts += validate([model], problem, choice.split, Dependence(choice.ordered, groups))
                fits.append(model.solve(problem))
            except InputError as error:
                raise InputError(f"{group} {subject.label!r}: {error}" if apart else str(error)) from None
        held_out = join(parts, used, np.arange(len(parts)), y)
        results[model.name] = ModelResult(tuple(fits), held_out, _judge(held_out, threshold))

    gains = [compare_cv(results["dynamic"].cv, results["static"].cv)] if ordered else []
    return TableFit(
        outcome=outcome,
        y=y,
        X=X,
        encoding=encoding,
        group=group if apart else None,
        subjects=subjects,
        split=choice.name,
        split_reason=choice.reason,
        threshold=threshold,
        models=results,
        comparisons=tuple(comparison_record("dynamic", "static", gain, gain.p) for gain in gains),
        notes=_notes(results, subjects, encoding, int(dropped.sum())),
    )


def _labels(column: pd.Series) -> Any:
    as_codes(column, f"The column {column.name!r}")  # Refuses blanks.
    return column.to_numpy()


def _subjects(frame: pd.DataFrame, y: Floats, group: str | None) -> tuple[Subject, ...]:
    """The groups that have outcomes, by name, so that their order in the table changes nothing."""
    if group is None:
        return (Subject(None, np.arange(len(y))),)
    _labels(frame[group][y == y])
    members = sorted(frame.groupby(frame[group].astype(str).to_numpy()).indices.items())
    return tuple(Subject(label, rows) for label, rows in members if not np.isnan(y[rows]).all())


def _sessions(frame: pd.DataFrame, session: str | None, rows: Any) -> Any:
    if session is None:
        return None
    codes = as_codes(frame[session].iloc[rows], f"The column {session!r}")
    if (back := np.flatnonzero(np.diff(codes) < 0)).size:
        row = rows[back[0] + 1]
        raise InputError(
            f"The session {str(frame[session].iloc[row])!r} comes back on row {row + 1:,}, after another. "
            "Put the rows in time order and, if there are several animals, name their column with --group."
        )
    return codes


def _judge(cv: CrossValidation, threshold: float) -> Judgement:
    if np.isnan(cv.auc):
        raise InputError(f"No fold holds both outcomes under {cv.split}. Try --cv random, or fewer --folds.")
    counted_folds = [test for test, auc in zip(cv.folds, cv.fold_auc, strict=True) if not np.isnan(auc)]
    trapezoid = float(np.mean([roc_curve(cv.logits[test], cv.y[test]).area for test in counted_folds]))
    right = accuracy(cv.scores, cv.y_test, threshold)
    return Judgement.of(cv.model, f"the {cv.model} model", cv.interval, trapezoid, right)


def _notes(
    results: dict[str, ModelResult], subjects: tuple[Subject, ...], encoding: Encoding, dropped: int
) -> tuple[str, ...]:
    notes = [f"Left out for a blank or infinite predictor: {counted(dropped, 'row')}."] if dropped else []
    notes += [
        f"Weights of {name!r} are relative to {levels[0]!r}."
        for name, levels in encoding.levels.items()
        if levels
    ]
    if left_out := results["static"].cv.folds_left_out:
        notes.append(f"The mean AUC leaves out {counted(left_out, 'fold')} with only one outcome.")
    for name, result in results.items():
        for (label, _), fit in zip(subjects, result.fits, strict=True):
            notes += [note if label is None else f"{label}: {note}" for note in fit.notes]
        if not result.cv.converged:
            notes.append(f"The {name} fit did not converge in every fold.")
    return tuple(dict.fromkeys(notes))
