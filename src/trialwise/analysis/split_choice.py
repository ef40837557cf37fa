"""Choose how to split a table, so that the default is honest however its rows are arranged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialwise.errors import InputError, listing
from trialwise.metrics.order import is_sorted
from trialwise.models.problem import Problem
from trialwise.validation.splits import Blocks, Forecast, Groups, Holdout, RandomFolds, Split

SPLIT_NAMES = ("blocks", "random", "forecast", "groups", "holdout")


class Choice(NamedTuple):
    name: str
    split: Split
    reason: str
    ordered: bool | None  # For intervals that come from the rows.


def choose_split(
    problems: Sequence[Problem],
    predictors: pd.DataFrame,
    groups: Any,
    ordered: bool | None,
    name: str | None,
    folds: int | None,
    test_fraction: float | None,
    seed: int,
) -> Choice:
    """Unordered rows make one problem, which `predictors` and `groups` describe."""
    size = {} if folds is None else {"n_folds": folds}
    key = None if ordered else _sorting_column(predictors)
    if key is not None and predictors.shape[1] == 1:
        ordered = False  # Among several predictors it may be a trial counter, so the interval still checks.

    reason = ""
    if name is None and test_fraction is not None:
        name = "holdout"
    elif name is None and groups is not None:
        name = "groups"
    elif name is None and key is not None:
        name, reason = "random", f"Rows are sorted by {key!r}, so each block would hold a narrow range of it."
    elif name is None and not all(_blocks_are_mixed(problem, Blocks(**size)) for problem in problems):
        name, reason = "random", "A contiguous block would lack one of the outcomes."
    name = name or "blocks"

    if name not in SPLIT_NAMES:
        raise InputError(f"cv must be one of {listing(SPLIT_NAMES)}, not {name!r}.")
    if (folds if name == "holdout" else test_fraction) is not None:
        raise InputError("--test-fraction goes with --cv holdout, and --folds with every other split.")
    if name == "groups" and groups is None:
        raise InputError(
            "--cv groups needs --group COL, and no --ordered: an unseen group has no drifting weights."
        )
    if ordered and all(is_sorted(problem.y) for problem in problems):
        raise InputError("The rows are sorted by outcome, so they are not in time order. Drop --ordered.")
    splits = {
        "blocks": lambda: Blocks(**size),
        "random": lambda: RandomFolds(**size, seed=seed),
        "forecast": lambda: Forecast(**size),
        "groups": lambda: Groups(groups, **size),
        "holdout": lambda: Holdout(seed=seed) if test_fraction is None else Holdout(test_fraction, seed),
    }
    return Choice(name, splits[name](), reason, ordered)


def _sorting_column(predictors: pd.DataFrame) -> str | None:
    for name, column in predictors.items():
        if is_sorted(column if pd.api.types.is_numeric_dtype(column) else pd.factorize(column)[0]):
            return str(name)
    return None


def _blocks_are_mixed(problem: Problem, blocks: Blocks) -> bool:
    if len(problem.y) < blocks.n_folds:
        return False
    outcomes = (problem.y[fold.test] for fold in blocks.folds(problem.y))
    return all(np.any(y == 1) and np.any(y == 0) for y in outcomes)
