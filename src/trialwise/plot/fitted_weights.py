"""Pictures of a fitted model's weights."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, as_array, as_floats
from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.frames import as_texts
from trialwise.metrics.intervals import SDS_IN_95
from trialwise.models.info import BASELINE
from trialwise.plot.hidden_states import draw_mean_state_weights, draw_state_weights
from trialwise.plot.paths import Lane, band_of, draw_lanes, most_drifting, session_starts, weight_paths
from trialwise.plot.rows import clearest, draw_rows, mean_key, mean_rows, weight_rows
from trialwise.plot.sources import Across, OneUnit, Results, across, chosen, is_several, one_unit
from trialwise.plot.style import INK, line_styles, literal, literals, note_below
from trialwise.text import joined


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
        return _draw_means(across(fit, "weights"), model, ax)

    source = one_unit(fit, unit, "weights")
    if model is not None:
        chosen(model, source.models, "model")
    paths = weight_paths(source, model)
    if paths:
        return _draw_paths(source, paths, names, truth, ax)
    if model is None:
        model = BASELINE if BASELINE in source.models else source.models[0]
    if not source.estimates.select(q.OCCUPANCY, model):
        return _draw_fixed(source, model, names, truth, ax)
    if truth is not None:
        raise InputError("truth= is for fixed or drifting weights: states come in no set order.")
    terms = list(source.estimates.by_term(q.WEIGHT, model, state=1))
    return draw_state_weights(source, model, _renamed(terms, names), ax)


def _draw_fixed(
    source: OneUnit, model: str, names: Sequence[str] | None, truth: ArrayLike | None, ax: Axes | None
) -> Axes:
    rows = weight_rows(source.estimates.by_term(q.WEIGHT, model))
    if not rows.names:
        raise InputError("These results hold no weights to draw.")
    rows = rows._replace(names=_renamed(rows.names, names))
    whose = "" if source.is_bare_fit else f" in the {literal(model)} model"
    label = f"Weight{whose}{rows.interval_words}"
    absent = source.result.task.absent_weight
    if truth is None:
        return draw_rows(rows, label, absent, ax)

    true_weights = np.atleast_2d(_checked_truth(truth, len(rows.names)))
    label += "\nCrosses: truth"
    if np.ptp(true_weights, axis=0).any():
        label += ", averaged over time"
    ax = draw_rows(rows, label, absent, ax)
    means = true_weights.mean(axis=0)[clearest(rows)]
    ax.plot(means, range(len(means)), "x", color=INK, label="truth")
    return ax


def _draw_paths(
    source: OneUnit,
    paths: list[Measure],
    names: Sequence[str] | None,
    truth: ArrayLike | None,
    ax: Axes | None,
) -> Axes:
    values = [source.trials.values(path) for path in paths]
    shown_names = _renamed([str(path.term) for path in paths], names)
    true_paths = _true_paths(truth, len(values[0]), len(paths))
    drawn = most_drifting(source, paths)
    if not drawn:
        raise InputError("No weight was estimated, so there is nothing to plot.")
    labels = literals(shown_names)
    styles = line_styles(shown_names)
    lanes = [
        Lane(
            labels[k],
            values[k],
            styles[k],
            SDS_IN_95 * source.trials.values(band_of(paths[k])),
            true_paths[k],
        )
        for k in drawn
    ]

    starts = session_starts(source.trials.sessions)
    absent = [label for label, path in zip(labels, values, strict=True) if np.isnan(path).all()]
    n_known = len(paths) - len(absent)
    notes = []
    if len(starts):
        notes.append("Grey lines part the sessions.")
    if truth is not None:
        notes.append("Dotted: truth.")
    if len(drawn) < n_known:
        notes.append(f"These {len(drawn)} of {n_known} weights drift most.")
    if absent:
        notes.append(f"{source.result.task.absent_weight.capitalize()}: {joined(absent, most=2)}.")
    ax = draw_lanes(lanes, starts, ax, xlabel=source.step_name, ylabel="Weight, with 95% band")
    note_below(ax, notes)
    return ax


def _draw_means(source: Across, model: str | None, ax: Axes | None) -> Axes:
    result, cohort = source
    usual = result.task.weights_model
    if model is not None and cohort.estimates.select(q.OCCUPANCY, chosen(model, result.model_names, "model")):
        return draw_mean_state_weights(source, model, ax)
    means = cohort.estimates.by_term(q.WEIGHT, model or usual)
    if not means:
        raise InputError("This summary holds no weights to draw.")
    label = f"Weight in the {literal(model or usual)} model"
    if model is None and usual != BASELINE:
        label = "Weight, averaged over time"
    rows = mean_rows(cohort, means)
    ax = draw_rows(rows, label, "never estimated", ax)
    note_below(ax, mean_key(source, rows))
    return ax


def _renamed(terms: Sequence[str], names: Sequence[str] | None) -> Sequence[str]:
    if names is None:
        return terms
    given = as_texts(names)
    if len(given) != len(terms):
        raise InputError(f"The fit has {len(terms)} weights, but there are {len(given)} names.")
    return given


def _checked_truth(truth: ArrayLike, width: int) -> Floats:
    weights = as_floats(as_array(truth, "truth"), "truth")
    if weights.shape[-1] != width or weights.ndim > 2:
        raise InputError(
            f"truth needs a column for each of {width} weights, but its shape is {weights.shape}."
        )
    return weights


def _true_paths(truth: ArrayLike | None, n_rows: int, width: int) -> Sequence[Floats | None]:
    if truth is None:
        return [None] * width
    weights = _checked_truth(truth, width)
    if weights.ndim == 2 and len(weights) != n_rows:
        raise InputError(f"The fit has {n_rows:,} rows, but truth has {len(weights):,}.")
    return list(np.broadcast_to(weights, (n_rows, width)).T)
