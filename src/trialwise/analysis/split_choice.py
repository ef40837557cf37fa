"""The one rule that chooses a unit's split, from its own rows alone."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialwise.analysis.table_settings import TableSettings
from trialwise.analysis.time_order import is_time
from trialwise.analysis.unit import Way
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.order import is_sorted
from trialwise.models.problem import Problem
from trialwise.validation.splits import Blocks, Forecast, Groups, Holdout, RandomFolds, WholeSessions

FEWEST_SESSIONS = 3
_NEXT_TRIAL = ("sessions", "forecast")


class Choice(NamedTuple):
    splits: dict[str, Way]  # The headline, and then any that only the verdict needs.
    reason: str
    rival: tuple[str, Way] | None  # The other reading, where nothing says whether the order is time's.


def choose_split(
    problem: Problem, predictors: pd.DataFrame, groups: Any, settings: TableSettings, verdict: bool
) -> Choice:
    """A split that is named is used. Otherwise it follows from what is known of the rows."""
    ordered, rival, reason = settings.ordered, None, ""
    key = None if ordered else _sorting_column(predictors, problem)
    if settings.cv is not None:
        name = settings.cv
    elif ordered:
        name = "blocks" if settings.session is None else "sessions"
    elif groups is not None:
        name = "groups"
    elif ordered is False:
        name = "random"
    elif key is not None:
        name, rival = "random", "blocks"
        reason = f"Rows are sorted by {key!r}, so each block would hold a narrow range of it."
    elif not _blocks_are_mixed(problem, settings.folds or Blocks().n_folds):
        name, rival = "random", None if is_sorted(problem.y) else "blocks"
        reason = "A contiguous block would lack one of the outcomes."
    else:
        name, rival = "blocks", "random"
    if name == "sessions" and _sessions_with_outcomes(problem) < FEWEST_SESSIONS:
        name, reason = "forecast", "With under three sessions, forecasts stand in for held-out sessions."
    if not ordered and (is_sorted(problem.y) or (key is not None and predictors.shape[1] == 1)):
        ordered = False  # The order then says nothing but the outcome's, or the one predictor's.

    def way(split: str) -> Way:
        size, seed = {} if settings.folds is None else {"n_folds": settings.folds}, settings.seed
        splits = {
            "blocks": lambda: Blocks(**size),
            "random": lambda: RandomFolds(**size, seed=seed),
            "forecast": lambda: Forecast(**size),
            "sessions": lambda: WholeSessions(**size, seed=seed),
            "groups": lambda: Groups(groups, **size),
            "holdout": lambda: Holdout(
                0.25 if settings.test_fraction is None else settings.test_fraction, seed
            ),
        }
        return Way(splits[split](), Dependence(ordered, groups))

    forecast = verdict and ordered and settings.cv is None and name not in _NEXT_TRIAL
    ways = {split: way(split) for split in [name, *["forecast"] * bool(forecast)]}
    return Choice(ways, reason, None if rival is None else (rival, way(rival)))


def _sorting_column(predictors: pd.DataFrame, problem: Problem) -> str | None:
    """A predictor or term that the rows are sorted by, unless they are sorted by time."""
    found = [
        column
        for _, column in predictors.items()
        if is_sorted(column if pd.api.types.is_numeric_dtype(column) else pd.factorize(column)[0])
    ]
    if any(map(is_time, found)):
        return None
    terms = (name for name, column in zip(problem.names, problem.X.T, strict=True) if is_sorted(column))
    return str(found[0].name) if found else next(terms, None)


def _blocks_are_mixed(problem: Problem, n_folds: int) -> bool:
    return all(
        np.any(y == 1) and np.any(y == 0) for y in np.array_split(problem.y, min(n_folds, len(problem.y) + 1))
    )


def _sessions_with_outcomes(problem: Problem) -> int:
    return (
        1 if problem.new_session is None else len(np.unique(np.cumsum(problem.new_session)[problem.scored]))
    )
