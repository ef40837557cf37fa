"""Pictures of a fitted model: its weights, and what each term contributes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trialwise.analysis.frames import as_list
from trialwise.analysis.measures import models_in, weights_in
from trialwise.analysis.population import Cohort
from trialwise.analysis.words.licking import ablated_terms, evidence_losses
from trialwise.analysis.words.text import joined
from trialwise.arrays import Floats, as_array, as_floats
from trialwise.errors import InputError
from trialwise.metrics.intervals import SDS_IN_95
from trialwise.models.registry import BASELINE
from trialwise.plot.estimates import (
    Estimates,
    across_words,
    clearest,
    draw_rows,
    from_cohort,
    from_weights,
    interval_words,
)
from trialwise.plot.hidden_states import draw_state_weights, state_weights
from trialwise.plot.paths import Lane, draw_lanes, path_names, paths_to_draw, session_starts
from trialwise.plot.sources import (
    BareFit,
    Results,
    Unit,
    chosen,
    cohort_of,
    is_licking,
    is_results,
    is_several,
    models_with,
    numbers,
    one_unit,
    refuse_unit,
    step_name,
    why_absent,
    wrong_kind,
)
from trialwise.plot.style import INK, line_styles, literal, literals, note_below
from trialwise.validation.ablation import Ablation

# Each measure of a loss: its column in a table of ablation, and its name.
_LOSSES = {
    "bits": ("bits_loss", "Held-out bits a trial lost without it"),
    "index": ("index", "Log evidence lost without it (%)"),
    "evidence": ("evidence_loss", "Log evidence lost without it"),
}


def weights(
    fit: Results,
    names: Sequence[str] | None = None,
    *,
    unit: str | None = None,
    model: str | None = None,
    truth: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw drifting weights with their 95% bands, fixed ones with their intervals, or every animal's.

    Each path has a scale of its own. Of more than seven, those whose drift moves the log odds most are drawn.

    Parameters
    ----------
    fit
        A `Fit`; the result of `fit_table`, `analyze` or `load_results`; or a summary or `Population`.
    names
        The columns' names, such as `cols` from `build_design_matrix`. By default the fit's own.
    unit
        The animal or session to draw. By default, all of them and their mean.
    model
        By default the one whose weights drift, if there is one. Across a table's animals, the static model.
    truth
        The true weights, (K,) or (T, K), such as a simulated session's `true_weights`.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import trialwise as tw
    >>> sess = tw.make_mouse("dynamic", seed=0)
    >>> X, cols = tw.build_design_matrix(sess.table)
    >>> fit = tw.DynamicModel().fit(X, sess.table["bout_start"])
    >>> tw.plot.weights(fit, cols, truth=sess.true_weights).get_ylabel()
    'Weight, with 95% band'
    """
    if is_several(fit, unit):
        if names is not None or truth is not None:
            raise InputError("names= and truth= are for one fit. Choose an animal or session with unit=.")
        return _weights_across(fit, model, ax)
    own = one_unit(fit, unit, "weights")
    may_drift = model is None or _has_paths(own, chosen(model, own.models, "model"))
    if may_drift and (paths := path_names(own)):
        return _draw_paths(own, paths, names, truth, ax)
    model = model or (BASELINE if BASELINE in own.models else own.models[0])
    table = own.tables[model]["weights"] if own.tables else _weights_in_row(own.row, model)
    if "state" in table:
        if truth is not None:
            raise InputError("truth= is for fixed or drifting weights: states come in no set order.")
        return draw_state_weights(own, model, _renamed(list(dict.fromkeys(table["column"])), names), ax)
    found = from_weights(table)
    found = found._replace(names=_renamed(found.names, names))
    true = _checked_truth(truth, len(found.names))
    whose = "" if isinstance(own, BareFit) else f" in the {literal(model)} model"
    label = f"Weight{whose}{interval_words(found)}"
    if true is not None:
        label += "\nCrosses: truth" + ", averaged over time" * bool(np.ptp(np.atleast_2d(true), axis=0).any())
    ax = draw_rows(found, label, why_absent(own), ax)
    if true is not None:
        means = np.atleast_2d(true).mean(axis=0)[clearest(found)]
        ax.plot(means, range(len(means)), "x", color=INK, label="truth")
    return ax


def _has_paths(own: Unit, model: str) -> bool:
    """Paths carry no model's name. They are of the one whose weights have a step size."""
    if isinstance(own, BareFit):
        return True
    return "sigma" in own.tables[model]["weights"] if own.tables else model != BASELINE


def _weights_in_row(row: Mapping[str, Any], model: str) -> dict[str, Any]:
    prefix = f"{model}_weight_"
    found = {name.removeprefix(prefix): value for name, value in row.items() if name.startswith(prefix)}
    if not found:
        raise InputError("These results hold no weights to draw.")
    return {"column": list(found), "weight": list(found.values()), "sd": [None] * len(found)}


def _draw_paths(
    own: Unit, columns: list[str], names: Sequence[str] | None, truth: ArrayLike | None, ax: Axes | None
) -> Axes:
    values, sd = (
        own.trials[[f"{kind}_{name}" for name in columns]].to_numpy(float) for kind in ("weight", "sd")
    )
    shown_names, true = _renamed(columns, names), _checked_truth(truth, len(columns))
    if true is not None and true.ndim == 2 and len(true) != len(values):
        raise InputError(f"The fit has {len(values):,} rows, but truth has {len(true):,}.")
    kept, absent = [*map(columns.index, paths_to_draw(own))], np.isnan(values).all(axis=0)
    if not kept:
        raise InputError("No weight was estimated, so there is nothing to plot.")
    labels, styles = literals(shown_names), line_styles(shown_names)
    truths = [None] * len(columns) if true is None else np.broadcast_to(true, values.shape).T
    lanes = [Lane(labels[k], values[:, k], styles[k], SDS_IN_95 * sd[:, k], truths[k]) for k in kept]
    starts = session_starts(own.sessions)
    notes = ["Grey lines part the sessions."] * bool(len(starts)) + ["Dotted: truth."] * (true is not None)
    if len(kept) < (known := np.count_nonzero(~absent)):
        notes.append(f"These {len(kept)} of {known} weights drift most.")
    if absent.any():
        missing = joined((labels[k] for k in np.flatnonzero(absent)), most=2)
        notes.append(f"{why_absent(own).capitalize()}: {missing}.")
    ax = draw_lanes(lanes, starts, ax, xlabel=step_name(own), ylabel="Weight, with 95% band")
    note_below(ax, notes)
    return ax


def _renamed(own: Sequence[str], names: Sequence[str] | None) -> list[str]:
    given = [str(name) for name in (own if names is None else as_list(names))]
    if len(given) != len(own):
        raise InputError(f"The fit has {len(own)} weights, but there are {len(given)} names.")
    return given


def _checked_truth(truth: ArrayLike | None, width: int) -> Floats | None:
    true = None if truth is None else as_floats(as_array(truth, "truth"), "truth")
    if true is not None and (true.shape[-1] != width or true.ndim > 2):
        raise InputError(f"truth needs a column for each of {width} weights, but its shape is {true.shape}.")
    return true


def _weights_across(result: Results, model: str | None, ax: Axes | None) -> Axes:
    cohort = cohort_of(result, "weights")
    known = cohort.estimates
    if model is None:
        measures, model = weights_in(known), None if cohort.design else BASELINE
    elif f"{chosen(model, models_in(known), 'model')}_state_1_occupancy" in known:
        return state_weights(cohort, model=model, ax=ax)
    else:  # The means of paths carry no model's name.
        measures = _prefixed(known, f"{model}_weight_") or _prefixed(known, "weight_")
    if not measures:
        raise InputError("This summary holds no weights to draw.")
    found = from_cohort(cohort, measures)
    label = "Weight, averaged over time" if model is None else f"Weight in the {literal(model)} model"
    ax = draw_rows(found, label, "never estimated", ax)
    note_below(ax, across_words(cohort, found))
    return ax


def _prefixed(columns: Mapping[str, Any], prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): name for name in columns if name.startswith(prefix)}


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
        return _ablation_across(cohort_of(result, "ablation"), model, measure, ax)
    table: Mapping[str, Any]
    order, absent = list(_LOSSES), "never occurs"
    if isinstance(result, Ablation):
        refuse_unit(unit)
        if model is not None:
            raise InputError("The result of ablate is of one model, so leave out model=.")
        table, order = result.columns(), order[::-1]
    elif is_results(result):
        own = one_unit(result, unit, "ablation")
        (model, table), absent = _ablation_table(own, model), why_absent(own)
    else:
        raise wrong_kind("ablation", result, "ablate, analyze, fit_table or load_results")
    present = [name for name in order if np.isfinite(numbers(table.get(_LOSSES[name][0], []))).any()]
    if not present:
        raise InputError("No term was ablated, so there is nothing to plot.")
    measure = chosen(measure or present[0], present, "measure")
    found = _losses(table, measure)
    ax = draw_rows(found, _LOSSES[measure][1] + interval_words(found), absent, ax, bars=True)
    note_below(ax, [f"The {literal(model)} model was refitted without each term."] * (model is not None))
    return ax


def _ablation_table(own: Unit, model: str | None) -> tuple[str | None, Mapping[str, Any]]:
    if ablated := models_with(own, "ablation"):
        # Every licking session shows the ablation behind its strategy index, so that they can be compared.
        model = _model_to_show(model, ablated, None if is_licking(own) else own.row.get("best_model"))
        return model, own.tables[model]["ablation"]
    if losses := evidence_losses(own.row) if is_licking(own) else {}:
        return None, {"term": list(losses), "evidence_loss": list(losses.values())}
    raise InputError("No term was ablated in these results. Fit again with ablate=True.")


def _model_to_show(model: str | None, ablated: list[str], best: Any) -> str:
    default = best if best in ablated else ablated[0]
    return chosen(default if model is None else model, ablated, "model")


def _losses(table: Mapping[str, Any], measure: str) -> Estimates:
    key, blank = _LOSSES[measure][0], [None] * len(table["term"])
    value, low, high = (numbers(table.get(key + end, blank)) for end in ("", "_low", "_high"))
    if (
        measure == "evidence" and "index" in table
    ):  # An index is the loss in another unit, and has the limits.
        index = _losses(table, "index")
        unit = np.divide(value, index.value, out=value * np.nan, where=index.value != 0)
        low, high = index.low * unit, index.high * unit
    return Estimates(list(table["term"]), value, low, high)


def _ablation_across(cohort: Cohort, model: str | None, measure: str | None, ax: Axes | None) -> Axes:
    known = cohort.estimates
    by_model = {name: lost for name in models_in(known) if (lost := _prefixed(known, f"{name}_bits_lost_"))}
    indices = {term: f"{term}_index" for term in ablated_terms(known)}
    present = ["index"] * bool(indices) + ["bits"] * bool(by_model)
    if not present:
        raise InputError("No term was ablated in these results. Fit again with ablate=True.")
    measure = chosen(measure or present[0 if model is None else -1], present, "measure")
    notes = []
    if measure == "bits":
        model = _model_to_show(model, list(by_model), cohort.verdict.best if cohort.verdict else None)
        notes.append(f"The {literal(model)} model was refitted without each term.")
    found = from_cohort(cohort, by_model[str(model)] if measure == "bits" else indices)
    ax = draw_rows(found, _LOSSES[measure][1], "never estimated", ax)
    note_below(ax, [*notes, *across_words(cohort, found)])
    return ax
