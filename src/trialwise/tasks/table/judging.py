"""Judge each model's held-out predictions for all of a table's rows together."""

import math
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from trialwise.analysis import judgement
from trialwise.analysis.unit import UnitAnalysis
from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure, Measurement
from trialwise.metrics.curves import trapezoid_area
from trialwise.metrics.ranking import sorted_sides, tally
from trialwise.models.info import BASELINE
from trialwise.results.judged import CutoffRule
from trialwise.results.unit import SplitUsed
from trialwise.tasks.table.design import UnitDesign
from trialwise.tasks.table.split_choice import plan_split
from trialwise.validation.comparison import compare_cv
from trialwise.validation.cross_validate import validate
from trialwise.validation.results import CrossValidation, quiet_auc

ByModel = Mapping[str, CrossValidation]

TELLING_GAP = 0.02  # In AUC, between two splits that the rows' order leaves open.
_AMPLE = 1000  # With so many of each outcome for each weight, random folds give the in-sample AUC.


def judge_models(
    by_split: Mapping[str | None, ByModel], rule: CutoffRule, every_cutoff: bool
) -> list[Measurement]:
    """Return each model's held-out scores and each pair's differences. Of other splits, only the bits.

    The best cut-off is found for every model, or for the baseline only.
    """
    cvs = {name: cv.in_own_order for name, cv in by_split[None].items()}
    baseline = cvs[BASELINE]
    grouping = baseline.row_grouping((baseline.y - baseline.scores)[baseline.tested])
    estimates = [
        Measurement(Measure(q.N_HELD_OUT), baseline.n_test),
        Measurement(Measure(q.N_HELD_OUT_POSITIVE), int(np.count_nonzero(baseline.y_test == 1))),
    ]
    sums = {}
    for name, cv in cvs.items():
        counts = tally(sorted_sides(cv.scores, cv.y_test))
        predictions = judgement.Predictions(name, cv.scores, cv.y_test, counts, grouping)
        sums[name] = judgement.probability_sums(predictions)
        estimates += _ranking(name, cv)
        estimates += judgement.probability_estimates(predictions, sums[name]).values()
        estimates += judgement.cutoff_estimates(
            predictions, rule, fixed=True, best=every_cutoff or name == BASELINE
        )

    pairs = [(later, earlier) for earlier, later in combinations(cvs, 2)]
    estimates += judgement.paired_differences(pairs, lambda a, b: compare_cv(cvs[a], cvs[b]), sums, grouping)
    for split, by_model in by_split.items():
        estimates += _bits(split, by_model, pairs)
    return estimates


def under_other_reading(
    split: str, unit: UnitDesign, analysis: UnitAnalysis
) -> tuple[SplitUsed, Measurement] | None:
    """Return the baseline's AUC under the other reading of the rows' order, if that matters."""
    problem = analysis.problem
    auc = analysis.cv[BASELINE, analysis.plan.headline].auc
    n_rarer = min(problem.outcomes.sum(), (1 - problem.outcomes).sum())
    if split == "random" and n_rarer > _AMPLE * len(problem.names):
        in_sample = quiet_auc(analysis.fits[BASELINE].logits(problem.scored), problem.outcomes)
        if abs(in_sample - auc) < TELLING_GAP / 2:
            return None
    try:
        (cv,) = validate(analysis.plan.models[:1], problem, plan_split(split, unit, analysis.plan.dependence))
    except InputError:  # Too few rows for its folds.
        return None
    if not abs(cv.auc - auc) > TELLING_GAP:
        return None
    used = SplitUsed(split, cv.split, tuple(cv.fold_rates.tolist()))
    return used, Measurement.within(Measure(q.AUC, BASELINE, split), cv.auc, cv.interval)


def _ranking(name: str, cv: CrossValidation) -> list[Measurement]:
    estimates = [
        Measurement.within(Measure(q.AUC, name), cv.auc, cv.interval, note=cv.interval.note),
        Measurement(Measure(q.AUC_BY_TRAPEZOIDS, name), _auc_by_trapezoids(cv)),
        Measurement(Measure(q.AUC_POOLED, name), cv.pooled_auc),
        Measurement(Measure(q.LOG_LIKELIHOOD, name), cv.log_likelihood),
    ]
    if cv.by_group:
        estimates.append(Measurement(Measure(q.AUC_WITHIN_GROUPS, name), cv.within_group_auc))
    return estimates


def _bits(split: str | None, cvs: ByModel, pairs: list[tuple[str, str]]) -> list[Measurement]:
    estimates = [
        Measurement.within(Measure(q.BITS, name, split), cv.bits, cv.bits_interval)
        for name, cv in cvs.items()
    ]
    for a, b in pairs:
        gap = cvs[a].in_own_order.bits_minus(cvs[b].in_own_order)
        measure = Measure(q.DIFFERENCE_IN[q.BITS], a, split, versus=b)
        estimates.append(Measurement.within(measure, gap.value, gap, gap.p))
    return estimates


def _auc_by_trapezoids(cv: CrossValidation) -> float:
    def area(scores: Floats, y: Floats) -> float:
        return trapezoid_area(tally(sorted_sides(scores, y)))

    if cv.by_group:
        return area(cv.lifts, cv.y_test)
    folds = zip(cv.fold_shares.tolist(), cv.fold_logits, cv.folds, strict=True)
    return math.fsum(share * area(logits, cv.y[test]) for share, logits, test in folds if share)
