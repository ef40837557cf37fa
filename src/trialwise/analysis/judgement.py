"""What `score` and `fit` both say about a set of predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trialwise.analysis.words import aligned, auc_sentence, is_missing, number, with_limits
from trialwise.arrays import is_number
from trialwise.errors import InputError, plain
from trialwise.metrics.intervals import AucComparison, AucInterval
from trialwise.metrics.thresholds import Accuracy


@dataclass(frozen=True)
class Judgement:
    """The AUC by ranks with its 95% interval, the same by trapezoids, and accuracy for probabilities."""

    name: str
    auc: float
    auc_trapezoid: float
    auc_low: float
    auc_high: float
    interval_method: str
    interval_note: str
    accuracy: float
    baseline_accuracy: float
    sentence: str

    @classmethod
    def of(
        cls, name: str, subject: str, interval: AucInterval, trapezoid: float, accuracy: Accuracy | None
    ) -> "Judgement":
        auc, low, high = interval.auc, interval.low, interval.high
        rates = (math.nan, math.nan) if accuracy is None else (accuracy.accuracy, accuracy.baseline)
        sentence = auc_sentence(subject, auc, low, high)
        return cls(name, auc, trapezoid, low, high, interval.method, interval.note, *rates, sentence)


def check_threshold(threshold: float) -> None:
    if not (is_number(threshold) and 0 <= threshold <= 1):
        raise InputError(f"threshold must lie between 0 and 1, but it is {threshold!r}.")


def comparison_record(a: str, b: str, comparison: AucComparison, p_adjusted: float) -> dict[str, Any]:
    found = {key: getattr(comparison, key) for key in ("difference", "low", "high", "p", "method", "note")}
    return {"a": a, "b": b, **found, "p_adjusted": p_adjusted}


def describe_judgements(
    judgements: Sequence[Judgement], comparisons: Sequence[dict[str, Any]], threshold: float
) -> str:
    rows = [
        ["", "AUC by ranks (95% interval)", "by trapezoids", "interval from", f"accuracy at {threshold:g}"]
    ]
    for j in judgements:
        auc, baseline = with_limits(j.auc, j.auc_low, j.auc_high), f"(baseline {j.baseline_accuracy:.1%})"
        accuracy = "n/a: not probabilities" if is_missing(j.accuracy) else f"{j.accuracy:.1%} {baseline}"
        rows.append([j.name, auc, number(j.auc_trapezoid), j.interval_method, accuracy])
    parts = [aligned(rows), "\n".join(plain(j.sentence) for j in judgements)]
    if comparisons:
        rows = [["paired", "difference in AUC (95% interval)", "p", "adjusted p (Holm)", "interval from"]]
        for c in comparisons:
            difference = with_limits(c["difference"], c["low"], c["high"], "+.3f")
            p_values = number(c["p"], ".3g"), number(c["p_adjusted"], ".3g")
            rows.append([f"{c['a']} minus {c['b']}", difference, *p_values, c["method"]])
        parts.append(aligned(rows))
    notes = dict.fromkeys([*(j.interval_note for j in judgements), *(c["note"] for c in comparisons)])
    return "\n\n".join(filter(None, [*parts, "\n".join(filter(None, notes))]))
