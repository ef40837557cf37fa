"""Folds are planned before anything is fitted: for one set of rows, or for every unit of a study."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints, check_lengths
from trialwise.metrics.dependence import Dependence
from trialwise.outcomes import has_outcome
from trialwise.validation.splits import (
    Fold,
    Groups,
    Sees,
    Split,
    folds_of_groups,
    keeps_groups_whole,
    make_folds,
)


class PlannedFold(NamedTuple):
    """A fold as row numbers, which for many folds take far less room than masks."""

    withheld: Ints  # The rows whose outcomes training must not see.
    test: Ints

    def training(self, n_rows: int) -> Bools:
        """Mark the rows to train on."""
        rows = np.ones(n_rows, np.bool_)
        rows[self.withheld] = False
        return rows


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """A split's folds on some rows, and what they mean for predictions and error bars."""

    description: str
    folds: tuple[PlannedFold, ...]
    sees: Sees
    dependence: Dependence
    by_group: bool  # Whether whole groups are held out.
    separate_folds: bool  # Whether the spread between folds measures the error.

    def fold_of_each(self, n_rows: int) -> Floats:
        """Return the fold that tests each row, from 0. It is NaN for a row that none tests."""
        numbers = np.full(n_rows, np.nan)
        for number, fold in enumerate(self.folds):
            numbers[fold.test] = number
        return numbers


@dataclass(frozen=True, eq=False)
class StudyFolds:
    """The folds of every unit of a study, so that a stage across animals can run within each fold.

    Each unit has a plan for each of its splits, by name, and the headline split comes first.
    """

    plans: Mapping[str, Mapping[str, FoldPlan]]

    def rounds(self, place: int = 0) -> list[dict[str, PlannedFold]]:
        """Return, for each k, what every unit withholds in fold k of its split at this `place`.

        A unit with fewer folds withholds nothing there: it trains whole, and is not scored.
        """
        folds = {unit: list(plans.values())[place].folds for unit, plans in self.plans.items()}
        no_rows = np.empty(0, np.int64)
        whole = PlannedFold(no_rows, no_rows)
        return [
            {unit: own[k] if k < len(own) else whole for unit, own in folds.items()}
            for k in range(max(map(len, folds.values()), default=0))
        ]


def plan_folds(
    split: Any, y: Floats, new_session: Bools | None, dependence: Dependence, in_time: bool = False
) -> FoldPlan:
    """Return the folds of one of our splits, or of a scikit-learn splitter.

    Groups are kept whole, unless the rows are ordered or a model takes them to be `in_time`.
    """
    if isinstance(split, Groups):
        dependence = dependence._replace(groups=split.labels)
    groups = dependence.groups
    check_lengths(y=y, groups=groups)

    folds: Iterable[Fold] = make_folds(split, y, new_session, groups)
    if isinstance(split, Split):
        description = str(split)
        sees = split.sees
        by_group = isinstance(split, Groups)
        separate_folds = split.separate_folds
    else:
        folds = list(folds)
        description = type(split).__name__
        sees = Sees.TRAINING
        by_group = groups is not None and keeps_groups_whole(folds, y, groups)
        separate_folds = _are_stretches(folds, y)

    if groups is not None and not (by_group or dependence.ordered or in_time):
        folds = folds_of_groups(split, y, groups)
        description += ", of whole groups"
        sees = Sees.TRAINING
        by_group = True
    planned = tuple(PlannedFold(np.flatnonzero(~fold.train), fold.test) for fold in folds)
    return FoldPlan(description, planned, sees, dependence, by_group, separate_folds)


def _are_stretches(folds: list[Fold], y: Floats) -> bool:
    """Tell whether there are several folds that never overlap, each a stretch of time."""
    if len(folds) < 2 or min(len(fold.test) for fold in folds) < 2:
        return False
    tested = np.concatenate([fold.test for fold in folds])
    if len(np.unique(tested)) < len(tested):
        return False
    place_among_scored = np.cumsum(has_outcome(y))
    return all(np.ptp(place_among_scored[fold.test]) < len(fold.test) for fold in folds)
