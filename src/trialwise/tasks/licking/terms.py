"""Predictors beside the five strategies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError, listing
from trialwise.models.problem import Problem, as_problem
from trialwise.outcomes import has_outcome
from trialwise.tasks.licking.design import STRATEGIES
from trialwise.tasks.licking.leaks import refuse_by_name, refuse_by_values
from trialwise.terms.encoding import Encoding, Trials
from trialwise.terms.formula import parse_terms

OUTCOME = "bout_start"


class Design(NamedTuple):
    problem: Problem
    terms: dict[str, list[int]]  # The columns of each term that is ablated.
    scale: Floats  # What each column's prior SD is divided by.


def design_with(X: Floats, images: pd.DataFrame, predictors: Sequence[str], missing: str) -> Design:
    """Add terms, centred, to the strategies' design."""
    y = images[OUTCOME].to_numpy(np.float64)
    n_strategies = len(STRATEGIES)
    terms = {STRATEGIES[column]: [column] for column in range(1, n_strategies)}  # The bias is never dropped.
    if not predictors:
        return Design(as_problem(X, y, names=list(STRATEGIES)), terms, np.ones(n_strategies))

    parsed = parse_terms(predictors, list(images.columns), [])
    refuse_by_name(parsed, images.columns)
    no_image = {"image_name": images["is_omission"].to_numpy(bool)}
    trials = Trials(images, y, np.zeros(len(y), np.int64), no_image)
    encoding, dropped = Encoding.learn(OUTCOME, parsed, missing, trials)
    for name in encoding.current:
        refuse_by_values(images[name], y, images["is_change"].to_numpy(bool))
    added_names = encoding.names[1:]  # The bias stands for the intercept.
    taken = set(added_names) & set(STRATEGIES)
    if taken:
        raise InputError(f"{listing(taken)} is one of the five strategies already.")
    y = np.where(dropped, np.nan, y)

    def design(training: Bools) -> Floats:
        added = encoding.design(trials, encoding.fills(trials, training))[:, 1:]
        return np.hstack([X, added - added[has_outcome(y)].mean(axis=0)])

    redesign = design if missing == "median" else None
    problem = as_problem(design(has_outcome(y)), y, names=[*STRATEGIES, *added_names], redesign=redesign)
    for term, columns in encoding.columns_by_term.items():
        terms[term] = [n_strategies + column - 1 for column in columns]
    scale = np.r_[np.ones(n_strategies), problem.columns.scale[n_strategies:]]
    return Design(problem.identified, terms, scale)
