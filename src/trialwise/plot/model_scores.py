"""A picture of how well each model predicts."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measurement
from trialwise.models.info import BASELINE
from trialwise.plot.rows import Rows, draw_animals, draw_means, estimate_rows, mean_key, mean_rows
from trialwise.plot.sources import (
    Results,
    across,
    chosen,
    has_trials,
    is_several,
    one_unit,
    refuse_unit,
    wrong_kind,
)
from trialwise.plot.style import GREY, GUIDE, axes, line_styles, name_ticks, note_below
from trialwise.results.population import Subject
from trialwise.validation.results import CrossValidation
from trialwise.words.names import split_words

_LABELS = {"bits": "Bits a trial", "gain": f"Bits a trial over {BASELINE}", "auc": "AUC"}
_QUANTITIES = {"bits": q.BITS, "gain": q.BITS_GAIN, "auc": q.AUC}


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
    chosen(measure, _LABELS, "measure")
    if is_several(result, unit):
        source = across(result, "models")
        scores, split = _scores(source.cohort, measure)
        rows = mean_rows(source.cohort, scores)
        return _draw(rows, measure, split, source.cohort.best_model, mean_key(source, rows, "Grey lines"), ax)

    if has_trials(result):
        subject = one_unit(result, unit, "models").unit
        scores, split = _scores(subject, measure)
        rows = estimate_rows(scores)
        best = subject.best_model
    else:
        refuse_unit(unit)
        rows = _cross_validated(result, measure)
        split = "held-out rows"
        best = None
    return _draw(rows, measure, split, best, ["Bars: 95% intervals."] if rows.has_intervals else [], ax)


def _draw(rows: Rows, measure: str, split: str, best: str | None, notes: list[str], ax: Axes | None) -> Axes:
    ax = axes(ax, (max(4.6, 0.4 + 1.2 * len(rows.names)), 4.0), ylabel=f"{_LABELS[measure]}, on {split}")
    places = np.arange(len(rows.names))
    if rows.points is not None:
        draw_animals(ax, np.broadcast_to(places, rows.points.T.shape), rows.points.T)
        ax.plot(np.repeat(places, rows.points.shape[1]), rows.points.ravel(), ".", color=GREY, ms=3, mew=0)
    draw_means(ax, places, rows, [style["color"] for style in line_styles(rows.names)])

    # The line of no skill is left out where it would squeeze the models together.
    no_skill = 0.5 if measure == "auc" else 0.0
    low, high = ax.get_ylim()
    if measure == "gain" or len(places) == 1 or low - no_skill < (high - low) / 5:
        ax.axhline(no_skill, **GUIDE)
        notes = [*notes, f"Dashed: the {BASELINE} model." if measure == "gain" else "Dashed: chance."]
    name_ticks(ax, rows.names)
    if best is not None and best in rows.names:
        ax.get_xticklabels()[list(rows.names).index(best)].set_fontweight("bold")
        notes = [*notes, "Bold: the best model."]
    note_below(ax, notes)
    return ax


def _scores(subject: Subject, measure: str) -> tuple[dict[str, Measurement], str]:
    """Return each model's score, and what the split that it is on is called."""
    split = None if measure == "auc" else subject.verdict_split
    candidates = subject.estimates.select(_QUANTITIES[measure])
    scores = {str(each.measure.model): each for each in candidates if each.measure.split == split}
    if not scores:
        raise InputError(f"These results hold no {measure} for any model. Try measure='auc'.")
    return scores, split_words(subject, split).title


def _cross_validated(result: object, measure: str) -> Rows:
    by_name = {result.model: result} if isinstance(result, CrossValidation) else result
    if not (isinstance(by_name, Mapping) and by_name) or not all(
        isinstance(cv, CrossValidation) for cv in by_name.values()
    ):
        raise wrong_kind("models", result, "cross_validate, fit_table, analyze or load_results")
    if chosen(measure, ("bits", "auc"), "measure") == "bits":
        return Rows.of({str(name): (cv.bits, *cv.bits_interval) for name, cv in by_name.items()})
    return Rows.of({str(name): (cv.auc, *cv.interval) for name, cv in by_name.items()})
