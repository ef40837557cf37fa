"""A picture of how well each model predicts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from trialwise.analysis.measures import models_in, verdict_suffix
from trialwise.analysis.words.text import limits_in
from trialwise.errors import InputError
from trialwise.models.registry import BASELINE
from trialwise.plot.estimates import (
    Estimates,
    across_words,
    draw_animals,
    draw_means,
    from_cohort,
    interval_words,
)
from trialwise.plot.sources import (
    Results,
    chosen,
    cohort_of,
    is_results,
    is_several,
    numbers,
    one_unit,
    refuse_unit,
    split_title,
    wrong_kind,
)
from trialwise.plot.style import (
    GREY,
    GUIDE,
    axes,
    line_styles,
    name_ticks,
    note_below,
)
from trialwise.validation.results import CrossValidation

_SCORES = {"bits": "Bits a trial", "gain": f"Bits a trial over {BASELINE}", "auc": "AUC"}


def models(
    result: Results, *, unit: str | None = None, measure: str = "bits", ax: Axes | None = None
) -> Axes:
    """Draw each model's held-out score: a line an animal and their mean, or one animal's with its interval.

    Parameters
    ----------
    result
        From `fit_table`, `analyze` or `load_results`; a summary or `Population`; or a dict of
        `CrossValidation` by name.
    unit
        The animal or session to draw. By default all of them.
    measure
        "bits"; "gain", the bits over the static model's, whose intervals are paired; or "auc". Bits are on
        the split that the verdict rests on.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.plot.models(tw.analyze(tw.make_mouse("visual", n_images=1000))).get_ylabel()
    'Bits a trial, on forecasts'
    """
    chosen(measure, _SCORES, "measure")
    best, notes = None, []
    if is_several(result, unit):
        cohort = cohort_of(result, "models")
        columns, split = _score_columns(cohort.estimates, measure, cohort.units)
        found, best = from_cohort(cohort, columns), cohort.verdict.best if cohort.verdict else None
        notes += across_words(cohort, found, "Grey lines")
    elif is_results(result):
        row = one_unit(result, unit, "models").row
        (columns, split), best = _score_columns(row, measure, row), row.get("best_model")
        found = Estimates(list(columns), *numbers([limits_in(row, name) for name in columns.values()]).T)
    else:
        refuse_unit(unit)
        found, split = _cross_validated(result, measure), "held-out rows"

    ax = axes(ax, (max(4.6, 0.4 + 1.2 * len(found.names)), 4.0), ylabel=f"{_SCORES[measure]}, on {split}")
    places, colours = np.arange(len(found.names)), [style["color"] for style in line_styles(found.names)]
    if found.points is not None:
        draw_animals(ax, np.broadcast_to(places, found.points.T.shape), found.points.T)
        ax.plot(np.repeat(places, found.points.shape[1]), found.points.ravel(), ".", color=GREY, ms=3, mew=0)
    elif interval_words(found):
        notes.append("Bars: 95% intervals.")
    draw_means(ax, places, found.value, found.low, found.high, colours)
    chance, (low, high) = 0.5 * (measure == "auc"), ax.get_ylim()
    if measure == "gain" or len(places) == 1 or low - chance < (high - low) / 5:
        ax.axhline(chance, **GUIDE)
        notes.append(f"Dashed: {f'the {BASELINE} model' if measure == 'gain' else 'chance'}.")
    name_ticks(ax, found.names)
    if best is not None and best in found.names:
        ax.get_xticklabels()[list(found.names).index(best)].set_fontweight("bold")
        notes.append("Bold: the best model.")
    note_below(ax, notes)
    return ax


def _score_columns(known: Mapping[str, Any], measure: str, rows: Any) -> tuple[dict[str, str], str]:
    """Each model's measure, and the split that it is on."""
    suffix = "" if measure == "auc" else verdict_suffix(known)
    ending = "_bits_gain" if measure == "gain" else f"_{measure}{suffix}"
    columns = {model: model + ending for model in models_in(known) if model + ending in known}
    if not columns:
        raise InputError(f"These results hold no {measure} for any model. Try measure='auc'.")
    return columns, split_title(rows, suffix)


def _cross_validated(result: Any, measure: str) -> Estimates:
    named = {result.model: result} if isinstance(result, CrossValidation) else result
    if not (
        isinstance(named, Mapping) and named and all(isinstance(v, CrossValidation) for v in named.values())
    ):
        raise wrong_kind("models", result, "cross_validate, fit_table, analyze or load_results")
    chosen(measure, ("bits", "auc"), "measure")
    limits = [
        (cv.bits, *cv.bits_interval) if measure == "bits" else (cv.auc, *cv.interval) for cv in named.values()
    ]
    return Estimates(list(map(str, named)), *numbers(limits).T)
