"""What `score` and `fit` both measure of a set of predictions: calibration, cut-offs and differences."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trialwise.arrays import Floats
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Cutoff, Measure, Measurement
from trialwise.estimates.quantity import Quantity
from trialwise.metrics.calibration import Summed, probability_measures
from trialwise.metrics.cutoffs import Cutoffs, Rates
from trialwise.metrics.dependence import Estimate, Grouping
from trialwise.metrics.intervals import AucComparison, holm
from trialwise.metrics.ranking import Tally
from trialwise.outcomes import has_outcome
from trialwise.results.judged import USUAL_THRESHOLD, CutoffRule

# A score is plainly no probability if it is clearly further than this from being calibrated.
_LARGEST_INTERCEPT = 0.5
_SLOPES = (0.5, 2)

Sums = Mapping[Quantity, Summed]  # Each measure of probabilities, with the rows' terms of its error.


class Predictions(NamedTuple):
    """One score for each row of a table, in which higher means positive."""

    name: str
    scores: Any  # Floats, or whole numbers that floats would tie.
    y: Floats
    counts: Tally
    grouping: Grouping  # Of the rows that have an outcome.


def probability_sums(predictions: Predictions) -> Sums:
    """Return how true the scores are as probabilities, or nothing if they lie outside 0 to 1."""
    highest, lowest = predictions.counts.thresholds[[1, -1]]
    if lowest < 0 or highest > 1:
        return {}
    scored = has_outcome(predictions.y)
    rows = slice(None) if scored.all() else scored
    sums = probability_measures(np.asarray(predictions.scores, np.float64)[rows], predictions.y[rows] == 1)
    return {quantity: sums[quantity.name] for quantity in q.OF_PROBABILITIES}


def probability_estimates(predictions: Predictions, sums: Sums) -> dict[Quantity, Measurement]:
    estimates = {}
    for quantity, (value, terms) in sums.items():
        interval = Estimate.of_sum(value, terms, predictions.grouping)
        estimates[quantity] = Measurement.within(Measure(quantity, predictions.name), value, interval)
    return estimates


def only_looks_like_probability(predictions: Predictions, estimates: Mapping[Quantity, Measurement]) -> bool:
    """Tell whether scores between 0 and 1 all lie on one side of a half, and are far from calibrated."""
    highest, lowest = predictions.counts.thresholds[[1, -1]]
    if not estimates or lowest <= USUAL_THRESHOLD <= highest:
        return False
    intercept = estimates[q.CALIBRATION_INTERCEPT]
    slope = estimates[q.CALIBRATION_SLOPE]
    shifted = abs(intercept.value) > _LARGEST_INTERCEPT and not intercept.low <= 0 <= intercept.high
    tilted = not (_SLOPES[0] <= slope.value <= _SLOPES[1] or slope.low <= 1 <= slope.high)
    return shifted or tilted


def cutoff_estimates(
    predictions: Predictions, rule: CutoffRule, *, fixed: bool, best: bool, lower: bool = False
) -> list[Measurement]:
    """Return the rates at the rule's `fixed` threshold and at the `best` one, where each is wanted.

    A `lower` score comes negated, and its thresholds are in its own unit.
    """
    name, scores, y, counts, grouping = predictions
    cutoffs = Cutoffs(scores, y, counts, grouping.codes)
    estimates = []
    if fixed:
        threshold = rule.fixed_threshold
        rates = cutoffs.at(-threshold if lower else threshold)
        n_positive = counts.tp[-1]
        n_negative = counts.fp[-1]
        n_right = rates.sensitivity.value * n_positive + rates.specificity.value * n_negative
        n_rows = n_positive + n_negative
        estimates += [
            Measurement(Measure(q.ACCURACY, name), float(n_right / n_rows)),
            Measurement(Measure(q.BASELINE_ACCURACY, name), float(max(n_positive, n_negative) / n_rows)),
            Measurement(Measure(q.THRESHOLD, name, cutoff=Cutoff.FIXED), threshold),
            *_rate_estimates(name, Cutoff.FIXED, rates),
        ]
    if best:
        chosen = cutoffs.best(rule.sensitivity, rule.specificity)
        threshold = 0 - chosen.threshold if lower else chosen.threshold
        estimates.append(Measurement(Measure(q.THRESHOLD, name, cutoff=Cutoff.BEST), threshold))
        # Limits on the rows that chose it would be too hopeful.
        seen = _rate_estimates(name, Cutoff.BEST, chosen.seen)
        estimates += [Measurement(rate.measure, rate.value) for rate in seen]
        estimates += _rate_estimates(name, Cutoff.BEST_ON_NEW_ROWS, chosen.on_new_rows)
    return estimates


def paired_differences(
    pairs: Sequence[tuple[str, str]],
    compare_aucs: Callable[[str, str], AucComparison],
    sums: Mapping[str, Sums],
    grouping: Grouping,
) -> list[Measurement]:
    """Return the first of each pair minus the second, on the same rows. Holm's adjustment is for the AUCs."""
    gaps = [compare_aucs(a, b) for a, b in pairs]
    differences = []
    for (a, b), gap, p_adjusted in zip(pairs, gaps, holm([gap.p for gap in gaps]).tolist(), strict=True):
        in_auc = Measurement.within(Measure(q.DIFFERENCE_IN[q.AUC], a, versus=b), gap.difference, gap, gap.p)
        differences.append(in_auc._replace(p_adjusted=p_adjusted, note=gap.note))
        if sums[a] and sums[b]:
            for quantity in q.OF_PROBABILITIES:
                measure = Measure(q.DIFFERENCE_IN[quantity], a, versus=b)
                differences.append(
                    _difference_of_sums(measure, sums[a][quantity], sums[b][quantity], grouping)
                )
    return differences


def _difference_of_sums(measure: Measure, first: Summed, second: Summed, grouping: Grouping) -> Measurement:
    with np.errstate(invalid="ignore"):  # Both may be certain and wrong.
        gap = Estimate.of_sum(first.value - second.value, first.terms - second.terms, grouping)
    return Measurement.within(measure, gap.value, gap, gap.p)


def _rate_estimates(name: str, cutoff: Cutoff, rates: Rates) -> list[Measurement]:
    return [
        Measurement(Measure(quantity, name, cutoff=cutoff), rate.value, rate.low, rate.high)
        for quantity, rate in zip(q.RATES, rates, strict=True)
    ]
