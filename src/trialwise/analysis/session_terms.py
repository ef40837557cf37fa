"""Predictors beside the five strategies, and the refusal of any that give the outcome away."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError, listing
from trialwise.metrics.auc import auc_score
from trialwise.models.problem import Problem, as_problem
from trialwise.outcomes import has_outcome
from trialwise.tasks.licking.design import STRATEGIES
from trialwise.terms.encoding import Encoding, Trials
from trialwise.terms.formula import Term, mentioned, parse_terms
from trialwise.terms.values import Labels, values_of

OUTCOME = "bout_start"
_SAFE = ("last_bout_rewarded", "is_change", "is_omission", "is_post_omission", "image_name", "timing", "time")
# These are smoothed over the future too, or come from a fit that saw it.
_HINDSIGHT = re.compile(
    r".*(engaged|rolling|(lick|bout|reward|hit|alarm)s?_rate|_state_\d+$|_(blocks|random|forecast|prediction)$)"
    r"|(weight|sd)_",
    re.IGNORECASE,
)
_OWN_RESPONSE = re.compile(
    r"(.*_)?(licks?|licked|licking|bouts?|rewards?|rewarded|response|hits?|miss|false_alarm|correct_reject)(_|$)",
    re.IGNORECASE,
)
_CERTAIN = -20.0  # The log probability, by chance, of a run of licks that can only be a leak.


class Design(NamedTuple):
    problem: Problem
    terms: dict[str, list[int]]  # The columns of each term that is ablated.
    scale: Floats  # What each column's prior SD is divided by.


def check_terms(predictors: Sequence[str]) -> None:
    """Refuse what is wrong in any session, before one is read."""
    names = [name for name in mentioned(map(str, predictors)) if not re.search(r"[()+:*`{}^]", name)]
    if "." in names:
        raise InputError("Name each predictor: '.' would take in columns that give the outcome away.")
    _refuse_by_name(parse_terms(predictors, names, []))


def design_with(X: Floats, images: pd.DataFrame, predictors: Sequence[str], missing: str) -> Design:
    """Add terms, centred, to the strategies' design. An omission is no image."""
    y, terms = images[OUTCOME].to_numpy(np.float64), {name: [k] for k, name in enumerate(STRATEGIES) if k}
    if not predictors:
        return Design(as_problem(X, y, names=list(STRATEGIES)), terms, np.ones(len(STRATEGIES)))
    parsed = parse_terms(predictors, list(images.columns), [])
    _refuse_by_name(parsed)
    trials = Trials(
        images, y, np.zeros(len(y), np.int64), {"image_name": images["is_omission"].to_numpy(bool)}
    )
    encoding, dropped = Encoding.learn(OUTCOME, parsed, missing, trials)
    for name in encoding.current:
        if name not in _SAFE and _gives_away(images[name], y, images["is_change"].to_numpy(bool)):
            raise _only_earlier(name, "tells for certain where bouts start")
    if taken := set(encoding.names[1:]) & set(STRATEGIES):
        raise InputError(f"{listing(taken)} is one of the five strategies already.")
    y = np.where(dropped, np.nan, y)

    def design(training: Bools) -> Floats:
        added = encoding.design(trials, encoding.fills(trials, training))[:, 1:]
        return np.hstack([X, added - added[has_outcome(y)].mean(axis=0)])

    names, redesign = [*STRATEGIES, *encoding.names[1:]], design if missing == "median" else None
    problem = as_problem(design(has_outcome(y)), y, names=names, redesign=redesign)
    terms |= {name: [k + X.shape[1] - 1 for k in own] for name, own in encoding.columns_by_term.items()}
    scale = np.r_[np.ones(X.shape[1]), problem.columns.scale[X.shape[1] :]]
    return Design(problem.identified, terms, scale)


def _refuse_by_name(terms: list[Term]) -> None:
    for factor in (factor for term in terms for factor in term):
        for name in (name for name in factor.columns if name not in _SAFE):
            if _HINDSIGHT.match(name):
                raise InputError(
                    f"{name!r} is worked out from later images too, so it gives the outcome away, "
                    "even inside prev(). It cannot be a predictor."
                )
            if name in factor.current and _OWN_RESPONSE.match(name):
                raise _only_earlier(name, "comes from an image's own licks or rewards")


def _only_earlier(name: str, why: str) -> InputError:
    return InputError(
        f"{name!r} {why}, so it gives the outcome away. For the image before, write prev({name})."
    )


def _gives_away(column: pd.Series, y: Floats, is_change: Bools) -> bool:
    """Whether a column, by whatever name, marks only images with a bout start, or ranks them all first."""
    scored = has_outcome(y)
    values, y, is_change = values_of(column[scored], coded=True), y[scored], is_change[scored]
    codes = values.codes + 2 if isinstance(values, Labels) else pd.factorize(values)[0] + 1
    marked = codes != np.bincount(codes).argmax()
    rates = np.bincount(is_change, y) / np.maximum(np.bincount(is_change), 1)
    if y[marked].all() and np.log(rates[is_change[marked].astype(np.intp)]).sum() < _CERTAIN:
        return True
    if isinstance(values, Labels) or len(np.unique(y[~np.isnan(values)])) < 2:
        return False
    return abs(auc_score(values, y) - 0.5) > 0.49 and abs(auc_score(is_change, y) - 0.5) < 0.45
