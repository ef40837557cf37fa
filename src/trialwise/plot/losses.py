"""A picture of what each term contributes."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates
from trialwise.estimates.quantity import Quantity
from trialwise.models.info import BASELINE
from trialwise.plot.rows import Rows, draw_rows, estimate_rows, mean_key, mean_rows
from trialwise.plot.sources import (
    Across,
    Results,
    across,
    chosen,
    has_trials,
    is_several,
    one_unit,
    refuse_unit,
    wrong_kind,
)
from trialwise.plot.style import literal, note_below
from trialwise.validation.ablation import Ablation


class _Loss(NamedTuple):
    quantity: Quantity
    label: str


_LOSSES = {
    "bits": _Loss(q.BITS_LOSS, "Held-out bits a trial lost without it"),
    "index": _Loss(q.INDEX, "Log evidence lost without it (%)"),
    "evidence": _Loss(q.EVIDENCE_LOSS, "Log evidence lost without it"),
}
_NONE_ABLATED = "No term was ablated in these results. Fit again with ablate=True."


def ablation(
    result: Results,
    *,
    unit: str | None = None,
    model: str | None = None,
    measure: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw what a model loses without each term, with 95% intervals.

    Parameters
    ----------
    result
        From `ablate`, `analyze`, `fit_table(ablate=True)` or `load_results`; or a summary or `Population`.
    unit, ax
        As for `weights`.
    model
        One that was ablated. By default, for licking, that of the strategy index; for a table, the best.
    measure
        "bits" for held-out bits a trial, "index" for the percentage of log evidence, or "evidence" for the
        log evidence itself. By default the first of these that there is; for `ablate`'s result, the last.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("visual", seed=0).table
    >>> X, cols = tw.build_design_matrix(table)
    >>> len(tw.plot.ablation(tw.ablate(tw.StaticModel(), X, table["bout_start"], cols)).patches)
    4
    """
    if measure is not None:
        chosen(measure, _LOSSES, "measure")
    if is_several(result, unit):
        return _draw_means(across(result, "ablation"), model, measure, ax)
    if isinstance(result, Ablation):
        refuse_unit(unit)
        if model is not None:
            raise InputError("The result of ablate is of one model, so leave out model=.")
        estimates = Estimates(result.estimates(model=""))
        return _draw_losses(estimates, "", measure, list(reversed(_LOSSES)), "never occurs", ax)
    if not has_trials(result):
        raise wrong_kind("ablation", result, "ablate, analyze, fit_table or load_results")

    source = one_unit(result, unit, "ablation")
    task = source.result.task
    ablated = source.estimates.models_with(q.INDEX)
    if not ablated:
        raise InputError(_NONE_ABLATED)
    # A task that makes its claims of another model shows that one in every unit, to compare them.
    usual = source.unit.best_model if task.weights_model == BASELINE else task.weights_model
    model = _model_to_show(model, ablated, usual)
    ax = _draw_losses(source.estimates, model, measure, list(_LOSSES), task.absent_weight, ax)
    note_below(ax, [_refitted(model)])
    return ax


def _draw_losses(
    estimates: Estimates, model: str, measure: str | None, preferred: list[str], absent: str, ax: Axes | None
) -> Axes:
    present = [
        name
        for name in preferred
        if any(loss.is_known for loss in estimates.select(_LOSSES[name].quantity, model))
    ]
    if not present:
        raise InputError("No term was ablated, so there is nothing to plot.")
    loss = _LOSSES[chosen(measure or present[0], present, "measure")]
    rows = estimate_rows(estimates.by_term(loss.quantity, model))
    if loss.quantity == q.EVIDENCE_LOSS:
        rows = _with_limits_of(rows, estimate_rows(estimates.by_term(q.INDEX, model)))
    return draw_rows(rows, loss.label + rows.interval_words, absent, ax, bars=True)


def _with_limits_of(losses: Rows, indices: Rows) -> Rows:
    """An index is the loss of evidence in another unit, and has the limits."""
    unknown = np.full(len(losses.value), np.nan)
    ratio = np.divide(losses.value, indices.value, out=unknown, where=indices.value != 0)
    return losses._replace(low=indices.low * ratio, high=indices.high * ratio)


def _draw_means(source: Across, model: str | None, measure: str | None, ax: Axes | None) -> Axes:
    result, cohort = source
    indices = cohort.estimates.by_term(q.INDEX, result.task.weights_model)
    by_bits = cohort.estimates.models_with(q.BITS_LOSS)
    present = []
    if any(result.task.is_summarised(index.measure) for index in indices.values()):
        present.append("index")
    if by_bits:
        present.append("bits")
    if not present:
        raise InputError(_NONE_ABLATED)

    usual = present[0] if model is None else present[-1]
    measure = chosen(measure or usual, present, "measure")
    means = indices
    notes = []
    if measure == "bits":
        model = _model_to_show(model, by_bits, cohort.best_model)
        means = cohort.estimates.by_term(q.BITS_LOSS, model)
        notes.append(_refitted(model))
    rows = mean_rows(cohort, means)
    ax = draw_rows(rows, _LOSSES[measure].label, "never estimated", ax)
    note_below(ax, [*notes, *mean_key(source, rows)])
    return ax


def _model_to_show(asked: str | None, ablated: list[str], usual: str | None) -> str:
    if asked is not None:
        return chosen(asked, ablated, "model")
    return usual if usual is not None and usual in ablated else ablated[0]


def _refitted(model: str) -> str:
    return f"The {literal(model)} model was refitted without each term."
