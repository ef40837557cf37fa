"""The JSON of `fit`."""

from itertools import compress
from typing import Any

from trialwise.estimates import quantities as q
from trialwise.estimates.parameter_tables import WEIGHTS, Columns, rows_of, table_of
from trialwise.exports.judged_json import (
    bits_key,
    comparison_entries,
    counts_entry,
    score_entry,
    with_ends,
)
from trialwise.exports.parameters import unit_tables
from trialwise.exports.population import contrast_frame, trend_frame
from trialwise.exports.summary import Summary
from trialwise.models.info import BASELINE
from trialwise.results.judged import Judged, Score
from trialwise.results.population import Cohort
from trialwise.results.result import Result
from trialwise.results.unit import Unit
from trialwise.text import Json
from trialwise.words import notes
from trialwise.words.names import splits_used
from trialwise.words.verdict import verdict_sentences

# Each key that holds a number for every column of the design, and its heading in the table of weights.
BY_COLUMN = {
    "weights": "weight",
    "weight_sd": "sd",
    "weight_low": "low",
    "weight_high": "high",
    "weight_p": "p",
    "odds_ratio": "odds_ratio",
    "odds_ratio_low": "odds_ratio_low",
    "odds_ratio_high": "odds_ratio_high",
    "sigma": "sigma",
    "session_sigma": "session_sigma",
}


def fit_json(result: Result, judged: Judged, summary: Summary) -> Json:
    """Return what `trialwise fit --json` prints."""
    subject = result.subject
    printed = {
        **counts_entry(result, judged),
        "threshold": judged.rule.fixed_threshold,
        "best_model": subject.best_model,
        "tied_models": list(subject.verdict.tied) if subject.verdict else [],
        "verdict": verdict_sentences(result, subject),
        "models": [_model_entry(result, judged, score) for score in judged.scores],
        "comparisons": comparison_entries(judged),
        "other_split": _other_split(judged),
        "left_out": [
            {"unit": unit.name, "status": str(unit.status), "message": unit.message}
            for unit in result.left_out
        ],
        "notes": notes.table_notes(result),
    }
    if result.claims is not None:
        tests = {
            "contrasts": contrast_frame(result.claims, summary),
            "trends": trend_frame(result.claims, summary),
        }
        printed |= {key: table[table["main"]].to_dict("records") for key, table in tests.items()}
    return printed


def _model_entry(result: Result, judged: Judged, score: Score) -> Json:
    model = score.name
    estimates = judged.estimates
    entry = {
        "model": model,
        "cv": splits_used(result.subject)[0],
        "cv_description": notes.split_description(result),
        "cv_reason": notes.split_reason(result),
        **score_entry(result, judged, score),
        "n_test": estimates.count(q.N_HELD_OUT),
        "positives_test": estimates.count(q.N_HELD_OUT_POSITIVE),
        "auc_pooled": estimates.get(q.AUC_POOLED, model).value,
        "auc_within_groups": estimates.get(q.AUC_WITHIN_GROUPS, model).value,
        "fold_auc": list(score.fold_auc),
        "log_likelihood": estimates.get(q.LOG_LIKELIHOOD, model).value,
    }
    for bits in estimates.select(q.BITS, model):
        entry |= with_ends(bits_key(bits.measure.split), bits)
    subject = result.subject
    entry |= _unit_fit(subject, model) if isinstance(subject, Unit) else _mean_fit(subject, model)
    convergences = [unit.convergence[model] for unit in result.analysed]
    entry["converged"] = all(each.whole and each.folds for each in convergences)
    if result.about.has_animals:
        entry["groups"] = {
            unit.name: _unit_fit(unit, model) | _unit_scores(unit, model) for unit in result.analysed
        }
    return entry


def _unit_fit(unit: Unit, model: str) -> Json:
    """Return one unit's weights by column, and the model's other tables as rows."""
    tables = unit_tables(unit, model)
    weights = tables.pop(WEIGHTS.name)
    return {
        **{key: _by_column(weights, heading) for key, heading in BY_COLUMN.items()},
        "set_by_prior": list(compress(weights["column"], weights.get("set_by_prior", ()))),
        "errors_from": weights.get("errors_from", [None])[0],
        "log_evidence": unit.estimates.get(q.LOG_EVIDENCE, model).value,
        "converged": unit.convergence[model].whole,
        **{name: rows_of(table) for name, table in tables.items()},
    }


def _unit_scores(unit: Unit, model: str) -> Json:
    auc = unit.estimates.get(q.AUC, model).value
    return {"cv": unit.splits[0].name, "auc": auc, "bits": unit.estimates.get(q.BITS, model).value}


def _mean_fit(cohort: Cohort, model: str) -> Json:
    weights = table_of(WEIGHTS, cohort.estimates, model)
    del weights["sd"]  # A mean has limits over animals instead.
    evidence = sum(unit.estimates.get(q.LOG_EVIDENCE, model).value for unit in cohort.units)
    return {key: _by_column(weights, heading) for key, heading in BY_COLUMN.items()} | {
        "log_evidence": evidence
    }


def _by_column(weights: Columns, heading: str) -> dict[str, Any] | None:
    """Return a number for each column of the design or, where there are states, a list."""
    if heading not in weights:
        return None
    if "state" not in weights:
        return dict(zip(weights["column"], weights[heading], strict=True))
    by_state: dict[str, list[float]] = {}
    for column, value in zip(weights["column"], weights[heading], strict=True):
        by_state.setdefault(column, []).append(value)
    return by_state


def _other_split(judged: Judged) -> Json | None:
    split = judged.other_split
    if split is None:
        return None
    auc = judged.estimates.get(q.AUC, BASELINE, split=split.name)
    return {"cv": split.name, "cv_description": split.description, **with_ends("auc", auc)}
