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
from trialwise.analysis.words.text import Answer, Table, is_missing, limits_in, with_limits
from trialwise.errors import plain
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


def leading_predictor(found: Entry) -> list[Answer]:
    """The weight with the least p, which no predictor's unit can change."""
    tested = {name: p for name, p in (found.get("weight_p") or {}).items() if not is_missing(p)}
    tested.pop(INTERCEPT, None)
    if not tested:
        return []
    question, clear = "Which predictor stands out?", [name for name, p in tested.items() if p < 0.05]
    if not clear:
        return [Answer(question, "None clearly", ["Every weight has 0 inside its 95% interval."])]
    name = min(clear, key=lambda name: (tested[name], -abs(found["weights"][name])))
    odds = with_limits(*(found[f"odds_ratio{end}"][name] for end in ("", "_low", "_high")), "#,.3g")
    likelier = "more" if found["weights"][name] > 0 else "less"
    sentences = [
        f"A positive outcome gets {likelier} likely with it: one unit more multiplies the odds by {odds}."
    ]
    if len(tested) > 1:
        sentences.append(
            f"The interval leaves out 0 for {len(clear):,} of {len(tested):,} weights, with no allowance for "
            "their number."
        )
    return [Answer(question, name, sentences)]


def curve_pictures(entries: Entries, scores: Columns, y: pd.Series) -> list[Picture]:
    """Curves of whole columns. Where an AUC is a mean over folds, the curve and its label are both pooled."""
    shown = {name: entries[name] for name in _shown(entries)}
    rising = {
        name: negated(scores[name]) if found.get("lower") else scores[name] for name, found in shown.items()
    }
    pooled = any(len(found.get("fold_auc", ())) > 1 for found in shown.values())
    aucs = [
        (found["auc_pooled"], None, None) if pooled else limits_in(found, "auc") for found in shown.values()
    ]
    probabilities = {name: scores[name] for name, found in shown.items() if _gives_probabilities(found)}
    which = f" These are the {len(shown)} with the highest AUC." * (len(shown) < len(entries))
    which += " All folds are pooled." * pooled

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


def cutoff_section(entries: Entries, scores: Columns, y: pd.Series, first: str, asked: bool) -> Section:
    """The slider opens on `first`, and at the run's own threshold only if that was `asked` for."""
    shown = _shown(entries)
    colours = {name: style["color"] for name, style in zip(shown, line_styles(shown), strict=True)}
    sliders = []
    for name in dict.fromkeys([first, *entries]):
        found = entries[name]
        cutoffs = [("Best", found.get("best_threshold")), ("Fixed", found.get("at_threshold"))]
        named = {title: cutoff["threshold"] for title, cutoff in cutoffs[:: -1 if asked else 1] if cutoff}
        named = {title: value for title, value in named.items() if not is_missing(value)}
        stops = slider_stops(scores[name], y, named, found.get("lower", False))
        sliders.append({"name": plain(name), "colour": colours.get(name, GREY)} | stops)
    return Section("Cut-offs", tables=[cutoff_table(entries, fixed=True)], sliders=sliders)


def _shown(entries: Entries) -> list[str]:
    highest = ranked(entries)[:_MOST_CURVES]
    return [name for name in entries if name in highest]


def _gives_probabilities(found: Entry) -> bool:
    """Format 1 did not tell probabilities from markers, so there only a model's count."""
    return bool(found.get("probabilities", "model" in found))
