"""The sections that are made from the JSON of `score` and `fit`: scores, weights and cut-offs."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from trialwise.analysis.words.fits import ablation_table, entries_of, odds_table, parameter_tables
from trialwise.analysis.words.scores import (
    Entries,
    Entry,
    auc_table,
    comparison_table,
    cutoff_table,
    probability_table,
    ranked,
)
from trialwise.analysis.words.text import Answer, Table, is_missing, joined, limits_in, with_limits
from trialwise.errors import counted, plain
from trialwise.metrics.thresholds import negated
from trialwise.models.registry import BASELINE
from trialwise.plot.curves import calibration, draw_roc, precision_recall
from trialwise.plot.predictions import as_scored
from trialwise.plot.style import GREY, line_styles
from trialwise.report.figures import MODELS
from trialwise.report.page import Section
from trialwise.report.pictures import Picture, drawn, picture
from trialwise.report.slider import slider_stops
from trialwise.terms.encoding import INTERCEPT

Columns = Mapping[str, pd.Series]
_MOST_CURVES = 7  # As many as there are colours.
_MOST_CLAIMS = 4


def score_tables(entries: Entries, result: Entry) -> list[Table | None]:
    return [
        auc_table(entries, result["threshold"]),
        comparison_table(result["comparisons"]),
        probability_table(entries),
    ]


def weight_tables(result: Entry) -> list[Table | None]:
    """The baseline's odds ratios, what the other models have beside them but for states, and the ablation."""
    entries = entries_of(result)
    others = [
        table for found in entries.values() if not found.get("states") for table in parameter_tables(found)
    ]
    return [odds_table(entries[BASELINE]), *others, ablation_table(entries)]


def leading_predictor(found: Entry, scale: Mapping[str, float]) -> list[Answer]:
    """Of the clear weights, the largest for its column's spread, which no predictor's unit can change."""
    tested = {name: p for name, p in (found.get("weight_p") or {}).items() if not is_missing(p)}
    tested.pop(INTERCEPT, None)
    if not tested:
        return []
    question, clear = "Which predictor stands out?", [name for name, p in tested.items() if p < 0.05]
    if not clear:
        return [Answer(question, "None clearly", ["Every weight has 0 inside its 95% interval."])]
    name = max(clear, key=lambda name: abs(found["weights"][name]) * scale.get(name, 1))
    ratio, low, high = (found[f"odds_ratio{end}"][name] for end in ("", "_low", "_high"))
    odds = with_limits(ratio, low, high, "#,.3g")
    likelier = "more" if found["weights"][name] > 0 else "less"
    sentences = [
        f"A positive outcome gets {likelier} likely with it: one unit more multiplies the odds by {odds}."
    ]
    if len(tested) > 1:
        sentences.append(
            f"For its spread, it has the largest effect. The interval leaves out 0 for {len(clear):,} of "
            f"{len(tested):,} weights, with no allowance for their number."
        )
    return [Answer(question, name, sentences)]


def subgroup_answers(result: Entry) -> list[Answer]:
    tests = [test for test in result.get("subgroup_comparisons", ()) if not is_missing(test["p_adjusted"])]
    if not (levels := result.get("subgroups")):
        return []
    clear = sorted((test for test in tests if test["p_adjusted"] < 0.05), key=lambda test: test["p_adjusted"])
    sentences = [
        "{name} ranks better where {by} is {0} than where it is {1}".format(
            *(test[side] for side in ("ab" if test["difference"] > 0 else "ba")), **test
        )
        + f", by {abs(test['difference']):.3f} in AUC."
        for test in clear[:_MOST_CLAIMS]
    ]
    short = f"Yes, in {len(clear):,} of {counted(len(tests), 'test')}"
    if not clear:
        short = "Not clearly" if tests else "Cannot tell"
        sentences = ["That does not show that there is no difference."] * bool(tests)
    unsure = [f"{r['name']} where {r['by']} is {r['level']}" for r in levels if not (r["auc_low"] or 0) > 0.5]
    sentences += [f"Not clearly better than chance: {joined(unsure, _MOST_CLAIMS)}."] * bool(unsure)
    return [
        Answer(
            f"Does the AUC differ with {joined(dict.fromkeys(r['by'] for r in levels))}?", short, sentences
        )
    ]


def curve_pictures(entries: Entries, scores: Columns, y: pd.Series) -> list[Picture]:
    shown = {name: entries[name] for name in _shown(entries)}
    rising = {name: negated(scores[name]) if e.get("lower") else scores[name] for name, e in shown.items()}
    aucs = [limits_in(found, "auc") for found in shown.values()]
    # Format 1 did not tell probabilities from markers, so it gets no calibration.
    probabilities = {name: scores[name] for name, found in shown.items() if found.get("probabilities")}
    which = f" These are the {len(shown)} with the highest AUC." * (len(shown) < len(entries))

    def figure(name: str, *drawing: Any) -> Picture | None:
        title = MODELS[name].title.removeprefix("Held-out ")
        return picture(name, title, MODELS[name].caption + which, *drawing)

    return drawn(
        [
            figure("roc", draw_roc, as_scored(rising, y), aucs, None),
            figure("precision_recall", precision_recall, rising, y),
            figure("calibration", calibration, probabilities, y),
        ]
    )


def cutoff_section(entries: Entries, scores: Columns, y: pd.Series, first: str, settings: Entry) -> Section:
    """The slider opens on `first`: at the run's threshold if one was given, and else at the best."""
    order = -1 if settings.get("threshold") is not None else 1
    shown = _shown(entries)
    colours = {name: style["color"] for name, style in zip(shown, line_styles(shown), strict=True)}
    sliders = []
    for name in dict.fromkeys([first, *entries]):
        found = entries[name]
        cutoffs = [("Best", found.get("best_threshold")), ("Fixed", found.get("at_threshold"))]
        named = {title: cutoff["threshold"] for title, cutoff in cutoffs[::order] if cutoff}
        named = {title: value for title, value in named.items() if not is_missing(value)}
        stops = slider_stops(scores[name], y, named, found.get("lower", False))
        sliders.append({"name": plain(name), "colour": colours.get(name, GREY)} | stops)
    return Section("Cut-offs", tables=[cutoff_table(entries, fixed=True)], sliders=sliders)


def _shown(entries: Entries) -> list[str]:
    highest = ranked(entries)[:_MOST_CURVES]
    return [name for name in entries if name in highest]
