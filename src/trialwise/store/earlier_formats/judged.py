"""What an earlier `score` or `fit` found of all the rows together, from its JSON."""

import re
from collections.abc import Iterator

import pandas as pd

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Cutoff, Estimates, Measure, Measurement
from trialwise.estimates.reading import number, read_basis, read_tables
from trialwise.exports.judged_json import RATE_KEYS, bits_key
from trialwise.models.info import BASELINE
from trialwise.results.judged import CutoffRule, Judged, Score, Subgroup
from trialwise.results.population import Contrast
from trialwise.results.unit import SplitUsed
from trialwise.store.saved import SavedRun
from trialwise.text import Json

_DROPPED = re.compile(r"Left out for a blank or infinite predictor: ([\d,]+) rows?\.")
_SPLITS_WITH_BITS = (None, "forecast")
_PLAIN_KEYS = {
    "auc_trapezoid": q.AUC_BY_TRAPEZOIDS,
    "auc_pooled": q.AUC_POOLED,
    "auc_within_groups": q.AUC_WITHIN_GROUPS,
    "log_likelihood": q.LOG_LIKELIHOOD,
    "accuracy": q.ACCURACY,
    "baseline_accuracy": q.BASELINE_ACCURACY,
    **{quantity.name: quantity for quantity in q.OF_PROBABILITIES},
}


def judged_of(saved: SavedRun, printed: Json, predictions: pd.DataFrame) -> Judged:
    is_fit = "models" in printed
    entries = {
        entry["model" if is_fit else "name"]: entry for entry in printed["models" if is_fit else "scores"]
    }
    estimates = list(_counts(saved, printed, len(predictions)))
    for name, entry in entries.items():
        estimates += _score_estimates(name, entry)
    for comparison in printed["comparisons"]:
        estimates += _differences(comparison)

    other_split = None
    other = printed.get("other_split")
    if other:
        other_split = SplitUsed(other["cv"], other["cv_description"], ())
        estimates.append(_with_ends(Measure(q.AUC, BASELINE, other["cv"]), other, "auc"))
    scores = tuple(
        Score(
            name,
            entry.get("lower", False),
            bool(entry.get("probabilities_note")),
            tuple(map(number, entry.get("fold_auc", ()))),
        )
        for name, entry in entries.items()
    )
    settings = saved.run["settings"]
    rule = CutoffRule(settings.get("threshold"), settings.get("sensitivity"), settings.get("specificity"))
    subgroups = _weights_of_groups(saved) if is_fit else _subgroups(printed)
    return Judged(
        rule, scores, Estimates(estimates), other_split, subgroups, _subgroup_contrasts(printed, subgroups)
    )


def _counts(saved: SavedRun, printed: Json, n_saved_rows: int) -> Iterator[Measurement]:
    counts = {q.N_SCORED: printed["n"], q.N_POSITIVE: printed["positives"]}
    if "models" in printed:
        first = printed["models"][0]
        dropped = [match for match in map(_DROPPED.fullmatch, printed["notes"]) if match]
        counts[q.N_TRIALS] = n_saved_rows
        counts[q.N_BLANK_PREDICTOR] = int(dropped[0][1].replace(",", "")) if dropped else 0
        counts[q.N_HELD_OUT] = first["n_test"]
        counts[q.N_HELD_OUT_POSITIVE] = first["positives_test"]
    else:
        counts[q.N_TRIALS] = saved.run.get("n_rows", n_saved_rows + printed["rows_left_out"])
        counts[q.N_BLANK_SCORE] = printed["rows_left_out"]
    return (Measurement(Measure(quantity), count) for quantity, count in counts.items())


def _score_estimates(name: str, entry: Json) -> Iterator[Measurement]:
    yield _auc(name, entry)
    for key, quantity in _PLAIN_KEYS.items():
        if entry.get(key) is not None:
            yield _with_ends(Measure(quantity, name), entry, key)
    for split in _SPLITS_WITH_BITS:
        if bits_key(split) in entry:
            yield _with_ends(Measure(q.BITS, name, split), entry, bits_key(split))

    fixed = entry.get("at_threshold")
    if fixed:
        yield Measurement(Measure(q.THRESHOLD, name, cutoff=Cutoff.FIXED), fixed["threshold"])
        yield from _rates(name, Cutoff.FIXED, fixed)
    best = entry.get("best_threshold")
    if best:
        # JSON had null for a cut-off beyond every score.
        beyond = float("-inf" if entry.get("lower") else "inf")
        threshold = beyond if best["threshold"] is None else best["threshold"]
        yield Measurement(Measure(q.THRESHOLD, name, cutoff=Cutoff.BEST), threshold)
        yield from _rates(name, Cutoff.BEST, best)
        yield from _rates(name, Cutoff.BEST_ON_NEW_ROWS, best["held_out"])


def _differences(comparison: Json) -> Iterator[Measurement]:
    pair = Measure(q.DIFFERENCE_IN[q.AUC], comparison["a"], versus=comparison["b"])
    yield _test(pair, comparison)._replace(basis=read_basis(comparison["method"]), note=comparison["note"])
    keys = {quantity.name: (quantity, None) for quantity in q.OF_PROBABILITIES}
    keys_of_bits = {bits_key(split): (q.BITS, split) for split in _SPLITS_WITH_BITS}
    for key, (quantity, split) in {**keys, **keys_of_bits}.items():
        if comparison.get(f"{key}_difference") is not None:
            yield _test(pair._replace(quantity=q.DIFFERENCE_IN[quantity], split=split), comparison, f"{key}_")


def _subgroups(printed: Json) -> tuple[Subgroup, ...]:
    estimates: dict[tuple[str, str], list[Measurement]] = {}
    for entry in printed.get("subgroups", ()):
        counts = [
            Measurement(Measure(q.N_SCORED), entry["n"]),
            Measurement(Measure(q.N_POSITIVE), entry["positives"]),
        ]
        estimates.setdefault((entry["by"], entry["level"]), counts).append(_auc(entry["name"], entry))
    return tuple(Subgroup(by, level, Estimates(each)) for (by, level), each in estimates.items())


def _subgroup_contrasts(printed: Json, subgroups: tuple[Subgroup, ...]) -> tuple[Contrast, ...]:
    n_rows = {(each.by, each.level): each.estimates.count(q.N_SCORED) for each in subgroups}
    contrasts = []
    for test in printed.get("subgroup_comparisons", ()):
        by, a, b = test["by"], test["a"], test["b"]
        contrasts.append(
            Contrast(by, a, b, _test(Measure(q.AUC, test["name"]), test), n_rows[by, a], n_rows[by, b])
        )
    return tuple(contrasts)


def _weights_of_groups(saved: SavedRun) -> tuple[Subgroup, ...]:
    """Format 1 kept no scores for each animal, and so has no units; but it did keep their weights."""
    weights = None if saved.has("summary.csv") else saved.table("weights")
    if weights is None or "group" not in weights:
        return ()
    by = saved.run["settings"]["group"]
    return tuple(
        Subgroup(by, str(animal), Estimates(weights_in(rows)))
        for animal, rows in weights.groupby("group", sort=False)
    )


def weights_in(table: pd.DataFrame) -> Iterator[Measurement]:
    """Yield the estimates in one unit's rows of `weights.csv`."""
    for model, rows in table.groupby("model", sort=False):
        yield from read_tables({"weights": rows.dropna(axis=1, how="all").to_dict("list")}, str(model))


def _auc(name: str, entry: Json) -> Measurement:
    auc = _with_ends(Measure(q.AUC, name), entry, "auc")
    return auc._replace(basis=read_basis(entry["interval_method"]), note=entry.get("interval_note", ""))


def _rates(name: str, cutoff: Cutoff, entry: Json) -> Iterator[Measurement]:
    return (_with_ends(Measure(rate, name, cutoff=cutoff), entry, key) for rate, key in RATE_KEYS.items())


def _with_ends(measure: Measure, entry: Json, key: str) -> Measurement:
    value, low, high = (number(entry.get(key + end)) for end in ("", "_low", "_high"))
    return Measurement(measure, value, low, high)


def _test(measure: Measure, entry: Json, prefix: str = "") -> Measurement:
    keys = ("difference", "low", "high", "p", "p_adjusted")
    value, low, high, p, p_adjusted = (number(entry.get(prefix + key)) for key in keys)
    return Measurement(measure, value, low, high, p, p_adjusted)
