"""The parts of a page that judge all of a table's rows: scores, their curves, and cut-offs."""

import math
from collections.abc import Mapping
from functools import partial

from numpy.typing import ArrayLike

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Cutoff
from trialwise.metrics.thresholds import negated
from trialwise.plot.curves import calibration, draw_roc, precision_recall
from trialwise.plot.predictions import as_scored
from trialwise.plot.style import GREY, line_styles
from trialwise.report.figures import MODELS
from trialwise.report.page import Section
from trialwise.report.pictures import Picture, picture
from trialwise.report.slider import slider
from trialwise.results.judged import Judged, Score
from trialwise.text import Table
from trialwise.words.judged_tables import auc_table, comparison_table, cutoff_table, probability_table

Columns = Mapping[str, ArrayLike]  # Each score's, by its name.

_MOST_CURVES = 7  # As many as there are colours.


def score_tables(judged: Judged, noun: str) -> list[Table | None]:
    return [
        auc_table(judged, noun),
        comparison_table(judged, judged.pairs),
        probability_table(judged, judged.names),
    ]


def curve_pictures(judged: Judged, columns: Columns, y: ArrayLike) -> list[Picture]:
    scores = _with_curves(judged)
    rising = {
        score.name: negated(columns[score.name]) if score.lower else columns[score.name] for score in scores
    }
    aucs = [judged.estimates.get(q.AUC, name).limits for name in rising]
    probabilities = {name: columns[name] for name in rising if judged.gives_probabilities(name)}
    which = f" These are the {len(scores)} with the highest AUC." if len(scores) < len(judged.scores) else ""
    drawings = {
        "roc": ("ROC", partial(draw_roc, as_scored(rising, y), aucs, None)),
        "precision_recall": (MODELS["precision_recall"].title, partial(precision_recall, rising, y)),
        "calibration": (MODELS["calibration"].title, partial(calibration, probabilities, y)),
    }
    pictures = []
    for name, (title, draw) in drawings.items():
        pictures += picture(name, title, MODELS[name].caption + which, draw)
    return pictures


def cutoff_section(judged: Judged, columns: Columns, y: ArrayLike, first: str) -> Section:
    """Return a slider for each score. The page opens on that of the `first`."""
    with_curves = [score.name for score in _with_curves(judged)]
    colours = {
        name: style["color"] for name, style in zip(with_curves, line_styles(with_curves), strict=True)
    }
    sliders = [
        slider(
            name,
            colours.get(name, GREY),
            columns[name],
            y,
            _named_cutoffs(judged, name),
            judged.score(name).lower,
        )
        for name in dict.fromkeys([first, *judged.names])
    ]
    return Section("Cut-offs", tables=[cutoff_table(judged, judged.names)], sliders=sliders)


def _named_cutoffs(judged: Judged, name: str) -> dict[str, float]:
    """A slider opens at the first of these: the run's threshold if one was given, and else the best."""
    kinds = [("Best", Cutoff.BEST), ("Fixed", Cutoff.FIXED)]
    if judged.rule.threshold is not None:
        kinds.reverse()
    thresholds = {
        title: judged.estimates.get(q.THRESHOLD, name, cutoff=cutoff).value for title, cutoff in kinds
    }
    return {title: threshold for title, threshold in thresholds.items() if math.isfinite(threshold)}


def _with_curves(judged: Judged) -> list[Score]:
    """Return the scores with the highest AUCs, in their own order."""
    highest = judged.ranked()[:_MOST_CURVES]
    return [score for score in judged.scores if score in highest]
