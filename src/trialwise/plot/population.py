"""Pictures of many sessions, among them the views of Piet et al. 2024, Fig. 2."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, as_array, as_column, as_floats
from trialwise.errors import InputError, no_such_column
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.estimates.names import column_name
from trialwise.exports.summary import Summary
from trialwise.models.info import BASELINE, DRIFTING
from trialwise.plot.sources import Results, of_one_design
from trialwise.plot.style import (
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    INK,
    OBLONG,
    SQUARE,
    axes,
    dots,
    legend_over_data,
    line_styles,
    literal,
    name_ticks,
    note_below,
    spread,
    swatch,
    width_for,
)
from trialwise.results.result import Result
from trialwise.tasks.licking import quantities as licking
from trialwise.tasks.licking.design import STRATEGIES
from trialwise.validation.results import CrossValidation

_FEWEST_IN_A_BOX = 5
_INDEX = "Strategy index\n← timing · visual →"


def auc_by_group(aucs: Mapping[Any, ArrayLike | CrossValidation], *, ax: Axes | None = None) -> Axes:
    """Draw each group's AUCs as points, over a box of their quartiles where there are five or more.

    Parameters
    ----------
    aucs
        For each group's name, its AUCs, or a `CrossValidation` for those of its folds.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.plot.auc_by_group({"static": [0.85, 0.87, 0.83], "dynamic": [0.70, 0.74]}).get_ylabel()
    'AUC'
    """
    if not hasattr(aucs, "items") or not len(aucs):
        raise InputError("auc_by_group takes a dict with the AUCs of each group, such as {'a': [0.7, 0.8]}.")
    groups = [(str(name), _as_aucs(values, f"The AUCs of {name!r}")) for name, values in aucs.items()]
    ax = axes(ax, (max(4.6, 0.3 * len(groups)), 3.8), ylabel="AUC")
    for place, (name, values) in enumerate(groups):
        _box_and_points(ax, place, values, COLOURS.get(name, BLUE))
    name_ticks(ax, [name for name, _ in groups])
    legend_over_data(ax, [ax.axhline(0.5, label="chance", **GUIDE)])
    return ax


def auc_across_sessions(summary: Results, *, ax: Axes | None = None) -> Axes:
    """Draw each session's held-out AUC, for each model under the three splits.

    Parameters
    ----------
    summary
        A row a session, all of one design, as in `summary.csv`; or results that hold one. Sessions that were
        not analysed are left out.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import trialwise as tw
    >>> summary = tw.analyze(tw.make_mouse("visual", n_images=1000)).to_frame()
    >>> [label.get_text() for label in tw.plot.auc_across_sessions(summary).get_xticklabels()]
    ['blocks', 'random folds', 'forecast']
    """
    result = _having(
        summary, "auc_across_sessions", [Measure(q.AUC, BASELINE, split) for split in licking.SPLITS]
    )
    models = result.analysed[0].estimates.models_with(q.AUC)
    ax = axes(
        ax,
        (max(OBLONG[0], 1.2 * len(models)), OBLONG[1]),
        xlabel="Split",
        ylabel="Held-out AUC of each session",
    )
    handles: list[Artist] = []
    room = 0.76 / len(models)
    for k, (model, style) in enumerate(zip(models, line_styles(models), strict=True)):
        for place, split in enumerate(licking.SPLITS):
            values = _of_each(result, Measure(q.AUC, model, split))
            _box_and_points(ax, place + (k + 0.5) * room - 0.38, values, style["color"], width=0.8 * room)
        handles.append(swatch(style["color"], literal(model)))
    name_ticks(ax, licking.SPLITS.values())
    legend_over_data(ax, [*handles, ax.axhline(0.5, label="chance", **GUIDE)])
    return ax


def mean_weights(summary: Results, *, ax: Axes | None = None) -> Axes:
    """Draw each session's dynamic weights, averaged over time.

    The arguments are as for `auc_across_sessions`.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.plot.mean_weights(tw.analyze(tw.make_mouse("visual", n_images=1000)).to_frame()).get_xlabel()
    'Strategy'
    """
    result = _having(summary, "mean_weights", [Measure(q.WEIGHT, DRIFTING, term=name) for name in STRATEGIES])
    names = list(
        dict.fromkeys(name for unit in result.analysed for name in unit.estimates.by_term(q.WEIGHT, DRIFTING))
    )
    ax = axes(ax, OBLONG, xlabel="Strategy", ylabel="Mean weight in each session")
    for place, name in enumerate(names):
        _box_and_points(
            ax, place, _of_each(result, Measure(q.WEIGHT, DRIFTING, term=name)), COLOURS.get(name, INK)
        )
    ax.axhline(0, **GUIDE)
    name_ticks(ax, names)
    return ax


def visual_against_timing(summary: Results, *, ax: Axes | None = None) -> Axes:
    """Draw each session's visual index against its timing index, coloured by their difference.

    The arguments are as for `auc_across_sessions`.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> summary = pd.DataFrame({"visual_index": [9.0, 1.0], "timing_index": [2.0, 6.0]})
    >>> tw.plot.visual_against_timing(summary).collections[0].get_offsets().tolist()
    [[2.0, 9.0], [6.0, 1.0]]
    """
    indices = [Measure(q.INDEX, DRIFTING, term=name) for name in ("timing", "visual")]
    timing, visual = _pairs(summary, "visual_against_timing", *indices)
    ax = axes(ax, SQUARE, xlabel="Timing index (% of evidence)", ylabel="Visual index (% of evidence)")
    _scatter_by_index(ax, timing, visual, visual - timing)
    low = np.min([timing, visual], initial=0)
    high = np.max([timing, visual], initial=1)
    limits = low - 0.05 * (high - low), high + 0.05 * (high - low)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    ax.plot(limits, limits, **GUIDE)
    note_below(ax, ["A point is a session. Above the line it leans on vision, and below it on timing."])
    return ax


def index_by_mouse(summary: Results, *, ax: Axes | None = None) -> Axes:
    """Draw each session's strategy index above its mouse, with mice in the order of their means.

    The arguments are as for `auc_across_sessions`. Every session needs a mouse id.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> summary = pd.DataFrame({"mouse": ["a", "a", "b"], "strategy_index": [4.0, 6.0, -3.0]})
    >>> [label.get_text() for label in tw.plot.index_by_mouse(summary).get_xticklabels()]
    ['b', 'a']
    """
    result = _having(summary, "index_by_mouse", [Measure(licking.STRATEGY_INDEX)])
    mice = [unit.animal for unit in result.analysed]
    sessions = pd.DataFrame({"mouse": mice, "index": _of_each(result, Measure(licking.STRATEGY_INDEX))})
    sessions = sessions.dropna(subset="index")
    if sessions.empty or sessions["mouse"].isna().any():
        raise InputError("This needs sessions with a strategy index, and the mouse id of each (metadata=).")
    index = sessions["index"]
    means = index.groupby(sessions["mouse"].to_numpy()).mean().sort_values(kind="stable")
    ax = axes(ax, (width_for(means.index, OBLONG[0]), 4.2), xlabel="Mouse", ylabel=_INDEX)
    places = means.index.get_indexer(sessions["mouse"])
    _scatter_by_index(ax, places, index.to_numpy(), index.to_numpy())
    ranks = np.arange(len(means))
    ax.hlines(means, ranks - 0.35, ranks + 0.35, color=INK, linewidth=1.5, zorder=3)
    ax.axhline(0, **GUIDE)
    name_ticks(ax, means.index)
    note_below(ax, ["Points: sessions. Bars: each mouse's mean."])
    return ax


def engagement_against_strategy(summary: Results, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each session for which the mouse was engaged, against its strategy index.

    The arguments are as for `auc_across_sessions`.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> summary = pd.DataFrame({"strategy_index": [9.0, -4.0], "fraction_engaged": [0.9, 0.5]})
    >>> tw.plot.engagement_against_strategy(summary).collections[0].get_offsets().tolist()
    [[9.0, 0.9], [-4.0, 0.5]]
    """
    index, engaged = _pairs(
        summary,
        "engagement_against_strategy",
        Measure(licking.STRATEGY_INDEX),
        Measure(licking.FRACTION_ENGAGED),
    )
    ax = axes(ax, OBLONG, xlabel=_INDEX, ylabel="Share of the session engaged")
    _scatter_by_index(ax, index, engaged, index)
    ax.axvline(0, **GUIDE)
    ax.set_ylim(-0.03, 1.03)
    note_below(ax, ["A point is a session."])
    return ax


def _having(summary: Results, plot: str, needed: list[Measure]) -> Result:
    """Return a result whose sessions are of one design, and have these measures."""
    result = of_one_design(summary, plot)
    for measure in needed:
        if not any(measure in unit.estimates for unit in result.analysed):
            raise InputError(no_such_column(column_name(measure), Summary(result).names.values()))
    return result


def _of_each(result: Result, measure: Measure) -> Floats:
    return np.array([unit.estimates[measure].value for unit in result.analysed], np.float64)


def _pairs(summary: Results, plot: str, x: Measure, y: Measure) -> Floats:
    """Return the values of two measures, in the sessions that have both."""
    result = _having(summary, plot, [x, y])
    values = np.array([_of_each(result, x), _of_each(result, y)])
    has_both = ~np.isnan(values).any(axis=0)
    if not has_both.any():
        raise InputError(
            f"No session has both {column_name(x)} and {column_name(y)}, so there is nothing to plot."
        )
    return values[:, has_both]


def _as_aucs(values: ArrayLike | CrossValidation, name: str) -> Floats:
    if isinstance(values, CrossValidation):
        return values.fold_auc
    return as_floats(as_column(np.atleast_1d(as_array(values, name)), name), name)


def _box_and_points(ax: Axes, place: float, values: Floats, colour: str, width: float = 0.55) -> None:
    values = values[~np.isnan(values)]
    if not len(values):
        ax.text(
            place,
            0.5,
            "no values",
            transform=ax.get_xaxis_transform(),
            rotation=90,
            ha="center",
            va="center",
            color=GREY,
        )
        return
    ax.plot(place + 0.8 * width * spread(len(values)), values, color=colour, **dots(len(values)))
    if len(values) >= _FEWEST_IN_A_BOX:
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        left = place - width / 2
        right = place + width / 2
        ax.plot([left, right, right, left, left], [low, low, high, high, low], color=INK, linewidth=0.8)
        ax.plot([left, right], [median, median], color=INK, linewidth=1.8, solid_capstyle="butt")


def _scatter_by_index(ax: Axes, x: Floats, y: Floats, index: Floats) -> None:
    shades = LinearSegmentedColormap.from_list("index", [COLOURS["timing"], "#bbbbbb", COLOURS["visual"]])
    reach = float(np.median(np.abs(index))) * 1.5 if index.any() else 1.0
    size = 10 if len(x) > 100 else 28
    ax.scatter(x, y, size, index, cmap=shades, vmin=-reach, vmax=reach, linewidths=0, zorder=2)
