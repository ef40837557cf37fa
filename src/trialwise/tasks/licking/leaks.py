"""Refuse any added predictor that gives the outcome away.

A stimulus table says nothing of its columns but their names. So we know those that AllenSDK gives to
responses and smoothed rates, and those that our own per-image tables export.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError
from trialwise.metrics.auc import auc_score
from trialwise.models.registry import MODELS
from trialwise.outcomes import has_outcome
from trialwise.tasks.licking.design import STRATEGIES
from trialwise.terms.formula import Term, mentioned, parse_terms
from trialwise.terms.values import NONE, Labels, values_of

_SAFE = ("last_bout_rewarded", "is_change", "is_omission", "is_post_omission", "image_name", "timing", "time")
_SMOOTHED = re.compile(r"engaged|rolling|(lick|bout|reward|hit|alarm)s?_rate", re.IGNORECASE)
_OWN_RESPONSE = re.compile(
    r"(.*_)?(licks?|licked|licking|bouts?|rewards?|rewarded|response|hits?|miss|false_alarm|correct_reject)(_|$)",
    re.IGNORECASE,
)
_OF_A_MODEL = re.compile(r"(?P<model>.+)_(state_\d+|blocks|random|forecast|prediction)", re.IGNORECASE)
_OF_A_TERM = re.compile(r"(weight|sd)_(?P<term>.+)", re.IGNORECASE)
_OUR_MODEL = re.compile(rf"({'|'.join(MODELS)})(_\d+)?", re.IGNORECASE)
_FORMULA = re.compile(r"[()+:*`{}^]")

_CERTAIN = -20.0  # The log probability, by chance, of a run of licks that can only be a leak.
_NEAR_PERFECT = 0.49  # An AUC's distance from a half.
_UNLESS_CHANGES_REACH = 0.45  # A mouse that licks at every change makes any mark of changes near perfect.


def check_terms(predictors: Sequence[str]) -> None:
    """Refuse what is wrong in any session, before one is read."""
    names = [name for name in mentioned(map(str, predictors)) if not _FORMULA.search(name)]
    if "." in names:
        raise InputError("Name each predictor: '.' would take in columns that give the outcome away.")
    refuse_by_name(parse_terms(predictors, names, []), columns=())


def refuse_by_name(terms: list[Term], columns: Collection[str]) -> None:
    """Refuse a column that is known to have seen the outcome. `columns` are all those of its table."""
    for factor in (factor for term in terms for factor in term):
        for name in factor.columns:
            if name in _SAFE:
                continue
            if _SMOOTHED.search(name) or _is_from_a_fit(name, columns):
                raise InputError(
                    f"{name!r} is worked out from later images too, so it gives the outcome away, "
                    "even inside prev(). It cannot be a predictor."
                )
            if name in factor.current and _OWN_RESPONSE.match(name):
                raise _only_earlier(name, "comes from an image's own licks or rewards")


def refuse_by_values(column: pd.Series, y: Floats, is_change: Bools) -> None:
    """Refuse a column, by whatever name, that marks only images with a bout start or ranks them all first."""
    if column.name not in _SAFE and _gives_away(column, y, is_change):
        raise _only_earlier(str(column.name), "tells for certain where bouts start")


def _is_from_a_fit(name: str, columns: Collection[str]) -> bool:
    """Tell whether a column is one that we export: of a model or term of ours, or beside its companions."""
    of_model = _OF_A_MODEL.fullmatch(name)
    if of_model:
        model = of_model["model"]
        if _OUR_MODEL.fullmatch(model) or all(
            f"{model}_{split}" in columns for split in ("blocks", "forecast")
        ):
            return True
    of_term = _OF_A_TERM.fullmatch(name)
    if of_term:
        term = of_term["term"]
        has_band = f"weight_{term}" in columns and f"sd_{term}" in columns
        return term.lower() in STRATEGIES or term in _SAFE or has_band
    return False


def _only_earlier(name: str, why: str) -> InputError:
    return InputError(
        f"{name!r} {why}, so it gives the outcome away. For the image before, write prev({name})."
    )


def _gives_away(column: pd.Series, y: Floats, is_change: Bools) -> bool:
    scored = has_outcome(y)
    values = values_of(column[scored], coded=True)
    y = y[scored]
    is_change = is_change[scored]

    # Both kinds of code are moved up to start from 0.
    codes = values.codes - NONE if isinstance(values, Labels) else pd.factorize(values)[0] + 1
    marked = codes != np.bincount(codes).argmax()
    bout_rates = np.bincount(is_change, y) / np.maximum(np.bincount(is_change), 1)
    if y[marked].all() and np.log(bout_rates[is_change[marked].astype(np.intp)]).sum() < _CERTAIN:
        return True
    if isinstance(values, Labels) or len(np.unique(y[~np.isnan(values)])) < 2:
        return False
    ranks_perfectly = abs(auc_score(values, y) - 0.5) > _NEAR_PERFECT
    return ranks_perfectly and abs(auc_score(is_change, y) - 0.5) < _UNLESS_CHANGES_REACH
