"""What `score` and `fit` both say about a set of predictions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialwise.analysis.rows import Row, with_ends
from trialwise.analysis.words.text import is_missing
from trialwise.arrays import Floats, is_number
from trialwise.errors import InputError
from trialwise.metrics.basis import NO_BASIS
from trialwise.metrics.calibration import MEASURES, Summed, probability_measures
from trialwise.metrics.cutoffs import Cutoffs
from trialwise.metrics.dependence import Estimate, Grouping
from trialwise.metrics.intervals import AucComparison, AucInterval, holm
from trialwise.metrics.ranking import Tally
from trialwise.metrics.thresholds import check_required
from trialwise.outcomes import has_outcome

USUAL_THRESHOLD = 0.5
Units = Grouping  # The independent units of the scored rows, and what they are.


@dataclass(frozen=True)
class CutoffRule:
    """A threshold to judge at, and what the best cut-off must reach."""

    threshold: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None

    def __post_init__(self) -> None:
        if not (self.threshold is None or (is_number(self.threshold) and math.isfinite(self.threshold))):
            raise InputError(f"threshold must be a number, but it is {self.threshold!r}.")
        check_required(self.sensitivity, self.specificity)

    @property
    def value(self) -> float:
        return USUAL_THRESHOLD if self.threshold is None else self.threshold


class Judgement(dict[str, Any]):
    """One score's entry in the JSON. Its keys are also attributes, such as `.auc` and `.best_threshold`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"A Judgement has no {name!r}. It has {', '.join(self)}.")
        return self[name]


def auc_entry(subject: str, interval: AucInterval, trapezoid: float, advice: str = "") -> Row:
    """The AUC by ranks with its interval, the same by trapezoids, and what it means."""
    auc, low, high = interval.auc, interval.low, interval.high
    sureness = "" if is_missing(low) else f" (95% interval {low:.1%} to {high:.1%})"
    sentence = (
        f"Given one positive and one negative row at random, {subject} ranks the positive higher "
        f"{auc:.1%} of the time{sureness}; guessing gives 50%."
    )
    if not is_missing(low) and high < 0.5:
        sentence += f" That is worse than guessing{advice}."
    how = {"interval_method": interval.method, "interval_note": interval.note}
    return {
        "auc": auc,
        "auc_trapezoid": trapezoid,
        "auc_low": low,
        "auc_high": high,
        **how,
        "sentence": sentence,
    }


def decision_entry(
    scores: Any,
    y: Floats,
    counts: Tally,
    units: Units,
    rule: CutoffRule,
    *,
    fitted: bool = False,
    choose: bool = True,
    lower: bool = False,
) -> tuple[Row, dict[str, Summed]]:
    """Cut-offs and, for probabilities, how true they are; with the rows' terms, for paired comparisons.

    A `lower` score comes negated, and its thresholds go back in its own unit.
    """
    highest, lowest = counts.thresholds[[1, -1]]
    measures, entry, note = dict[str, Summed](), dict[str, Any](), ""
    if lowest >= 0 and highest <= 1 and not lower:
        scored = has_outcome(y)
        rows = slice(None) if scored.all() else scored
        measures = probability_measures(np.asarray(scores, np.float64)[rows], y[rows] == 1)
    found = {name: Estimate.of_sum(value, terms, units) for name, (value, terms) in measures.items()}
    if (
        found
        and not fitted
        and (highest < USUAL_THRESHOLD or lowest > USUAL_THRESHOLD)
        and _miscalibrated(found)
    ):
        measures, found = {}, {}
        note = (
            "Its values lie between 0 and 1, but they are far from the chances of the outcome, so it "
            "counts as a marker."
        )
    for name in MEASURES:
        entry |= with_ends(name, *((found[name].value, *found[name]) if found else [math.nan] * 3))

    cutoffs, (positives, negatives) = Cutoffs(scores, y, counts, units[0]), (counts.tp[-1], counts.fp[-1])
    at = cutoffs.at(rule.value) if found or rule.threshold is not None else None
    total = positives + negatives
    accuracy = (at["sensitivity"] * positives + at["specificity"] * negatives) / total if at else math.nan
    entry = {
        "accuracy": float(accuracy),
        "baseline_accuracy": float(max(positives, negatives) / total) if at else math.nan,
    } | entry
    best = cutoffs.best(rule.sensitivity, rule.specificity) if choose else None
    for cutoff in filter(None, [at, best] if lower else []):
        cutoff["threshold"] = 0 - cutoff["threshold"]
    return entry | {
        "probabilities": bool(found),
        "probabilities_note": note,
        "at_threshold": at,
        "best_threshold": best,
    }, measures


def _miscalibrated(found: Mapping[str, Estimate]) -> bool:
    intercept, slope = found["calibration_intercept"], found["calibration_slope"]
    shifted = abs(intercept.value) > 0.5 and not intercept.low <= 0 <= intercept.high
    return shifted or not (0.5 <= slope.value <= 2 or slope.low <= 1 <= slope.high)


def paired_entries(
    pairs: list[tuple[str, str]],
    compare: Callable[[str, str], AucComparison],
    measures: Mapping[str, Mapping[str, Summed]],
    units: Units,
) -> list[Row]:
    """The first of each pair minus the second, on the same rows. Holm's adjustment is for the AUCs."""
    found, entries = [compare(a, b) for a, b in pairs], []
    for (a, b), pair, p in zip(pairs, found, holm([pair.p for pair in found]).tolist(), strict=True):
        entry = {"a": a, "b": b} | {
            key: getattr(pair, key) for key in ("difference", "low", "high", "p", "method", "note")
        }
        for name in MEASURES:
            gap = Estimate(math.nan, math.nan, math.nan, math.nan, NO_BASIS)
            if measures[a] and measures[b]:
                first, second = measures[a][name], measures[b][name]
                with np.errstate(invalid="ignore"):
                    gap = Estimate.of_sum(first.value - second.value, first.terms - second.terms, units)
            entry |= {
                f"{name}_difference": gap.value,
                f"{name}_low": gap.low,
                f"{name}_high": gap.high,
                f"{name}_p": gap.p,
            }
        entries.append(entry | {"p_adjusted": p})
    return entries
