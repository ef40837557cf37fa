"""The one rule that chooses a unit's splits, and plans their folds, from its own rows alone."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError, counted
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.order import is_sorted
from trialwise.outcomes import has_outcome
from trialwise.tasks.table.design import UnitDesign
from trialwise.tasks.table.settings import TableSettings
from trialwise.tasks.table.time_order import is_time
from trialwise.validation.plan import FoldPlan, plan_folds
from trialwise.validation.splits import Blocks, Forecast, Groups, Holdout, RandomFolds, Split, WholeSessions

FEWEST_SESSIONS = 3
_FEWEST_OF_EACH = 5  # Outcomes of an animal among others, whose mean it would otherwise only blur.
_NEXT_TRIAL_SPLITS = ("sessions", "forecast")


class SplitChoice(NamedTuple):
    headline: str
    reason: str = ""  # Why it is not the usual one.
    other_reading: str | None = None  # The split that suits if the rows' order is not what it was taken for.


class UnitSplits(NamedTuple):
    choice: SplitChoice
    plans: dict[str, FoldPlan]  # The headline, and then any that only the verdict needs.


def plan_unit(unit: UnitDesign) -> UnitSplits:
    """Return a unit's folds. For ordered rows that takes only their outcomes and sessions, and no design."""
    settings = unit.settings
    y = unit.y[unit.fitted]
    if settings.fits_each_animal:
        _require_enough_outcomes(y)
    sorted_by = None if settings.ordered else _sorting_column(unit)
    choice = _choose(settings, y, unit.new_session, sorted_by)

    ordered = settings.ordered
    by_only_predictor = sorted_by is not None and len(unit.encoding.current) == 1
    if not ordered and (is_sorted(y) or by_only_predictor):
        ordered = False  # The order then says nothing but the outcome's, or the one predictor's.
    groups = None if unit.groups is None else np.asarray(unit.groups[unit.fitted], object)
    dependence = Dependence(ordered, groups)

    names = [choice.headline]
    has_verdict = len(settings.all_models()) > 1
    if has_verdict and ordered and settings.cv is None and choice.headline not in _NEXT_TRIAL_SPLITS:
        names.append("forecast")
    return UnitSplits(choice, {name: plan_split(name, unit, dependence) for name in names})


def plan_split(name: str, unit: UnitDesign, dependence: Dependence) -> FoldPlan:
    return plan_folds(
        _split(name, unit.settings, dependence), unit.y[unit.fitted], unit.new_session, dependence
    )


def _choose(
    settings: TableSettings, y: Floats, new_session: Bools | None, sorted_by: str | None
) -> SplitChoice:
    """A split that is named is used. Otherwise it follows from what is known of the rows."""
    if settings.cv == "sessions" or (settings.cv is None and settings.session is not None):
        if _sessions_with_outcomes(y, new_session) < FEWEST_SESSIONS:
            return SplitChoice(
                "forecast", "With under three sessions, forecasts stand in for held-out sessions."
            )
        return SplitChoice("sessions")
    if settings.cv is not None:
        return SplitChoice(settings.cv)
    if settings.ordered:
        return SplitChoice("blocks")
    if settings.group is not None:
        return SplitChoice("groups")
    if settings.ordered is False:
        return SplitChoice("random")
    if sorted_by is not None:
        reason = f"Rows are sorted by {sorted_by!r}, so each block would hold a narrow range of it."
        return SplitChoice("random", reason, other_reading="blocks")
    if not _blocks_are_mixed(y, settings.n_folds("blocks")):
        reason = "A contiguous block would lack one of the outcomes."
        return SplitChoice("random", reason, other_reading=None if is_sorted(y) else "blocks")
    return SplitChoice("blocks", other_reading="random")


def _split(name: str, settings: TableSettings, dependence: Dependence) -> Split:
    n_folds = settings.n_folds(name)
    match name:
        case "blocks":
            return Blocks(n_folds)
        case "random":
            return RandomFolds(n_folds, settings.seed)
        case "forecast":
            return Forecast(n_folds)
        case "sessions":
            return WholeSessions(n_folds, settings.seed)
        case "groups":
            assert dependence.groups is not None
            return Groups(dependence.groups, n_folds)
        case _:
            return Holdout(settings.test_share, settings.seed)


def _require_enough_outcomes(y: Floats) -> None:
    n_trials = int(np.count_nonzero(has_outcome(y)))
    n_positive = int(np.count_nonzero(y == 1))
    if min(n_positive, n_trials - n_positive) < _FEWEST_OF_EACH:
        raise InputError(
            f"It has {counted(n_trials, 'trial')}, {n_positive:,} positive, and a score needs "
            f"{_FEWEST_OF_EACH} of each outcome."
        )


def _sorting_column(unit: UnitDesign) -> str | None:
    """Return a predictor or term that the rows are sorted by, unless they are sorted by time."""
    predictors = unit.context.frame[unit.encoding.current].iloc[unit.own[unit.fitted]]
    sorted_columns = [
        column
        for _, column in predictors.items()
        if is_sorted(column if pd.api.types.is_numeric_dtype(column) else pd.factorize(column)[0])
    ]
    if any(map(is_time, sorted_columns)):
        return None
    if sorted_columns:
        return str(sorted_columns[0].name)
    problem = unit.problem
    return next(
        (name for name, column in zip(problem.names, problem.X.T, strict=True) if is_sorted(column)), None
    )


def _blocks_are_mixed(y: Floats, n_folds: int) -> bool:
    blocks = np.array_split(y, min(n_folds, len(y) + 1))
    return all(np.any(block == 1) and np.any(block == 0) for block in blocks)


def _sessions_with_outcomes(y: Floats, new_session: Bools | None) -> int:
    if new_session is None:
        return 1
    return len(np.unique(np.cumsum(new_session)[has_outcome(y)]))
