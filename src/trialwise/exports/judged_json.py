"""The JSON of `score`, and the entries on scores that the JSON of `fit` shares."""

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Cutoff, Measurement
from trialwise.results.judged import Judged, Score
from trialwise.results.result import Result
from trialwise.text import Json
from trialwise.words.headline import ranking_sentence
from trialwise.words.notes import marker_note

RATE_KEYS = {
    q.SENSITIVITY: "sensitivity",
    q.SPECIFICITY: "specificity",
    q.FALSE_ALARMS: "false_alarm_rate",
    q.POSITIVE_PREDICTIVE_VALUE: "positive_predictive_value",
    q.NEGATIVE_PREDICTIVE_VALUE: "negative_predictive_value",
}


def scores_json(result: Result, judged: Judged) -> Json:
    """Return what `trialwise score --json` prints."""
    return {
        **counts_entry(result, judged),
        "rows_left_out": judged.estimates.count(q.N_BLANK_SCORE),
        "threshold": judged.rule.fixed_threshold,
        "scores": [
            {"name": score.name, "lower": score.lower} | score_entry(result, judged, score)
            for score in judged.scores
        ],
        "comparisons": comparison_entries(judged),
        "subgroups": _subgroup_entries(judged),
        "subgroup_comparisons": _subgroup_comparisons(judged),
    }


def counts_entry(result: Result, judged: Judged) -> Json:
    counts = judged.estimates
    return {
        "outcome": result.about.outcome,
        "n": counts.count(q.N_SCORED),
        "positives": counts.count(q.N_POSITIVE),
    }


def score_entry(result: Result, judged: Judged, score: Score) -> Json:
    """Return how one score ranks, how true it is as a probability, and its cut-offs."""
    estimates = judged.estimates
    auc = estimates.get(q.AUC, score.name)
    entry = {
        "auc": auc.value,
        "auc_trapezoid": estimates.get(q.AUC_BY_TRAPEZOIDS, score.name).value,
        "auc_low": auc.low,
        "auc_high": auc.high,
        "interval_method": str(auc.basis),
        "interval_note": auc.note,
        "sentence": ranking_sentence(result, score, auc),
        "accuracy": estimates.get(q.ACCURACY, score.name).value,
        "baseline_accuracy": estimates.get(q.BASELINE_ACCURACY, score.name).value,
    }
    for quantity in q.OF_PROBABILITIES:
        entry |= with_ends(quantity.name, estimates.get(quantity, score.name))
    return entry | {
        "probabilities": judged.gives_probabilities(score.name),
        "probabilities_note": marker_note(score),
        "at_threshold": _fixed_cutoff(judged, score.name),
        "best_threshold": _best_cutoff(judged, score.name),
    }


def comparison_entries(judged: Judged) -> list[Json]:
    splits = dict.fromkeys(bits.measure.split for bits in judged.estimates.select(q.BITS))
    entries = []
    for a, b in judged.pairs:
        gap = judged.estimates.get(q.DIFFERENCE_IN[q.AUC], a, versus=b)
        entry = {"a": a, "b": b, **_test(gap), "method": str(gap.basis), "note": gap.note}
        for quantity in q.OF_PROBABILITIES:
            entry |= _test(judged.estimates.get(q.DIFFERENCE_IN[quantity], a, versus=b), f"{quantity.name}_")
        entry["p_adjusted"] = gap.p_adjusted
        for split in splits:
            in_bits = judged.estimates.get(q.DIFFERENCE_IN[q.BITS], a, split=split, versus=b)
            entry |= _test(in_bits, f"{bits_key(split)}_")
        entries.append(entry)
    return entries


def bits_key(split: str | None) -> str:
    return "bits" if split is None else f"bits_{split}"


def with_ends(key: str, estimate: Measurement) -> Json:
    return {key: estimate.value, f"{key}_low": estimate.low, f"{key}_high": estimate.high}


def _test(gap: Measurement, prefix: str = "") -> Json:
    ends = {"difference": gap.value, "low": gap.low, "high": gap.high, "p": gap.p}
    return {prefix + key: value for key, value in ends.items()}


def _rates(judged: Judged, name: str, cutoff: Cutoff) -> Json:
    entry: Json = {}
    for quantity, key in RATE_KEYS.items():
        entry |= with_ends(key, judged.estimates.get(quantity, name, cutoff=cutoff))
    return entry


def _fixed_cutoff(judged: Judged, name: str) -> Json | None:
    threshold = judged.estimates.get(q.THRESHOLD, name, cutoff=Cutoff.FIXED)
    if not threshold.is_known:
        return None
    return {"threshold": threshold.value} | _rates(judged, name, Cutoff.FIXED)


def _best_cutoff(judged: Judged, name: str) -> Json | None:
    threshold = judged.estimates.get(q.THRESHOLD, name, cutoff=Cutoff.BEST)
    if not threshold.is_known:
        return None
    rule, required = judged.rule.required or ("youden", None)
    seen = {
        key: judged.estimates.get(rate, name, cutoff=Cutoff.BEST).value for rate, key in RATE_KEYS.items()
    }
    held_out = _rates(judged, name, Cutoff.BEST_ON_NEW_ROWS)
    return {"threshold": threshold.value, "rule": rule, "required": required, **seen, "held_out": held_out}


def _subgroup_entries(judged: Judged) -> list[Json]:
    return [
        {
            "name": auc.measure.model,
            "by": subgroup.by,
            "level": subgroup.level,
            "n": subgroup.estimates.count(q.N_SCORED),
            "positives": subgroup.estimates.count(q.N_POSITIVE),
            **with_ends("auc", auc),
            "interval_method": str(auc.basis),
        }
        for subgroup, auc in judged.subgroup_aucs()
    ]


def _subgroup_comparisons(judged: Judged) -> list[Json]:
    return [
        {
            "name": contrast.difference.measure.model,
            "by": contrast.by,
            "a": contrast.a,
            "b": contrast.b,
            **_test(contrast.difference),
            "p_adjusted": contrast.difference.p_adjusted,
        }
        for contrast in judged.subgroup_contrasts
    ]
