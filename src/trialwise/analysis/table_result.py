"""What a table's units say together, as `trialwise fit --json` prints it."""

from collections.abc import Mapping, Sequence
from itertools import combinations, compress
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.judgement import (
    CutoffRule,
    Judgement,
    Units,
    auc_entry,
    decision_entry,
    paired_entries,
)
from trialwise.analysis.record import UnitRecord, rows_of
from trialwise.analysis.rows import Row, with_ends
from trialwise.analysis.words.text import odds_ratio
from trialwise.arrays import Floats
from trialwise.metrics.calibration import Summed
from trialwise.metrics.curves import trapezoid_area
from trialwise.metrics.ranking import sorted_sides, tally
from trialwise.models.registry import BASELINE
from trialwise.validation.comparison import compare_cv
from trialwise.validation.error_bars import ErrorModel, known_mean
from trialwise.validation.results import CrossValidation

Table = dict[str, list[Any]]

_BY_COLUMN = {
    "weights": "weight",
    "weight_sd": "sd",
    "weight_low": "low",
    "weight_high": "high",
    "weight_p": "p",
}
_BY_COLUMN |= {
    name: name for name in ("odds_ratio", "odds_ratio_low", "odds_ratio_high", "sigma", "session_sigma")
}


def rebuilt_cv(record: UnitRecord, trials: pd.DataFrame, model: str, split: str) -> CrossValidation:
    """An animal's held-out predictions from its record, to be joined with those of the others."""
    about, fold = record.details["cv"][split], trials[f"fold_{split}"].to_numpy()
    tests = tuple(np.flatnonzero(fold == k) for k in range(len(about["fold_rates"])))
    return CrossValidation(
        model=model,
        split=about["description"],
        y=trials["observed"].to_numpy(copy=True),  # A view would keep the whole table alive.
        folds=tests,
        fold_logits=tuple(map(trials[f"{model}_{split}_logit"].to_numpy().take, tests)),
        fold_rates=np.array(about["fold_rates"]),
        converged=record.details["fits"][model]["folds_converged"],
        calibrated=True,
        error_model=ErrorModel("rows"),
    )


def judge(
    cvs: Mapping[str, CrossValidation], rule: CutoffRule, animals: bool
) -> tuple[dict[str, Judgement], list[Row]]:
    """Each model's held-out scores, and each pair's differences."""
    first = cvs[BASELINE].in_own_order
    errors = (first.y - first.scores)[first.tested]
    units: Units = first.error_model.grouping(first.tested, errors - errors.mean())
    if first.error_model.source == "subjects":  # Numbered by name, so that the table's order changes nothing.
        units = units._replace(codes=np.asarray(first.error_model.dependence.groups)[first.tested])
    judgements, measures = {}, dict[str, dict[str, Summed]]()
    for name, cv in ((name, cv.in_own_order) for name, cv in cvs.items()):
        counts, choose = tally(sorted_sides(cv.scores, cv.y_test)), name == BASELINE or not animals
        entry, measures[name] = decision_entry(
            cv.scores, cv.y_test, counts, units, rule, fitted=True, choose=choose
        )
        head = auc_entry(
            f"the {name} model", cv.interval, _trapezoid(cv), ": what it learns does not carry to other rows"
        )
        judgements[name] = Judgement({"name": name} | head | entry)
    pairs = [(later, earlier) for earlier, later in combinations(cvs, 2)]
    return judgements, paired_entries(pairs, lambda a, b: compare_cv(cvs[a], cvs[b]), measures, units)


def held_out_entry(cv: CrossValidation) -> Row:
    return {
        "n_test": cv.n_test,
        "positives_test": int(np.count_nonzero(cv.y_test == 1)),
        "auc_pooled": cv.pooled_auc,
        "auc_within_groups": cv.within_group_auc if cv.by_group else np.nan,
        "fold_auc": cv.fold_auc.tolist(),
        "log_likelihood": cv.log_likelihood,
    }


def bits_entry(name: str, cv: CrossValidation) -> Row:
    return with_ends(name, cv.bits, *cv.bits_interval)


def bits_difference(name: str, a: CrossValidation, b: CrossValidation) -> Row:
    found = compare_cv(a, b, measure="bits")
    ends = {"difference": found.difference, "low": found.low, "high": found.high, "p": found.p}
    return {f"{name}_{end}": value for end, value in ends.items()}


def with_odds(weights: Table) -> Table:
    """Add odds ratios to a table of weights, unless it has its own."""
    names = {"odds_ratio": "weight", "odds_ratio_low": "low", "odds_ratio_high": "high"}
    found = {new: [*map(odds_ratio, weights[old])] for new, old in names.items() if old in weights}
    return weights | found | weights


def fit_entry(record: UnitRecord, model: str) -> Row:
    """One unit's fit: its weights by column, and the model's other tables as rows."""
    about, tables = record.details["fits"][model], record.tables[model]
    weights = with_odds(tables["weights"])
    found: Row = {key: _by_column(weights, column) for key, column in _BY_COLUMN.items()}
    found["set_by_prior"] = list(compress(weights["column"], weights.get("set_by_prior", ())))
    found["errors_from"] = weights.get("errors_from", [None])[0]
    others = {kind: rows_of(table) for kind, table in tables.items() if kind != "weights"}
    return found | {key: about[key] for key in ("log_evidence", "converged")} | others


def mean_fit_entry(
    records: Sequence[UnitRecord], model: str, means: Mapping[str, Any], animals: Sequence[str]
) -> Row:
    """Means over animals. `means` has those of the summary's measures, with their intervals."""
    parts = [
        pd.DataFrame(r.tables[model]["weights"]).assign(animal=a)
        for r, a in zip(records, animals, strict=True)
    ]
    weights = pd.concat(parts)
    keys = [key for key in ("matched_state", "column") if key in weights]
    values = [column for column in ("weight", "sigma", "session_sigma") if column in weights]
    each = weights.groupby([*keys, "animal"], sort=False)[values].mean()
    weights = each.groupby(keys, sort=False).mean().reset_index()
    if "matched_state" in weights:
        weights = weights.sort_values("matched_state", kind="stable").rename(
            columns={"matched_state": "state"}
        )
    states = [f"_state_{state}" for state in weights["state"]] if "state" in weights else [""] * len(weights)
    names = [
        next((key for key in (f"{model}{state}_weight_{column}", f"weight_{column}") if key in means), "")
        for state, column in zip(states, weights["column"], strict=True)
    ]
    if all(names):
        columns = {"weight": "mean", "low": "low", "high": "high", "p": "p"}
        weights = weights.assign(
            **{new: [getattr(means[name], old) for name in names] for new, old in columns.items()}
        )
    weights, fits = with_odds(weights.to_dict("list")), [record.details["fits"][model] for record in records]
    evidence = np.array([fit["log_evidence"] for fit in fits], float).sum()
    found = {key: _by_column(weights, column) for key, column in _BY_COLUMN.items()}
    return found | {"log_evidence": float(evidence), "converged": all(fit["converged"] for fit in fits)}


def _by_column(weights: Table, column: str) -> dict[str, Any] | None:
    """A number for each column of the design or, where there are states, a list."""
    if column not in weights:
        return None
    found: dict[str, list[float]] = {}
    for name, value in zip(weights["column"], weights[column], strict=True):
        found.setdefault(name, []).append(value)
    return {name: values if "state" in weights else values[0] for name, values in found.items()}


def _trapezoid(cv: CrossValidation) -> float:
    def area(scores: Floats, y: Floats) -> float:
        return trapezoid_area(tally(sorted_sides(scores, y)))

    if cv.by_group:
        return area(cv.lifts, cv.y_test)
    folds = zip(cv.fold_logits, cv.folds, cv.fold_auc, strict=True)
    areas = np.array([np.nan if np.isnan(auc) else area(logits, cv.y[test]) for logits, test, auc in folds])
    subjects = cv.error_model.subjects
    return known_mean(
        areas
        if subjects is None
        else np.array([known_mean(areas[subjects == k]) for k in np.unique(subjects)])
    )
