"""Pictures of many sessions, among them the views of Piet et al. 2024, Fig. 2."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike

from trialwise.analysis.settings import MODELS, SPLIT_TITLES, SPLITS
from trialwise.arrays import Floats, as_array, as_column, as_floats
from trialwise.errors import InputError, no_such_column
from trialwise.licking.design import STRATEGIES
from trialwise.plot.style import (
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    INK,
    SQUARE,
    axes,
    legend_over_data,
    name_ticks,
)
from trialwise.validation.results import CrossValidation

_SIZE = (5.6, 3.8)
_FEWEST_IN_A_BOX = 5
_MOST_NAMED_MICE = 24
_GOLDEN = 0.6180339887  # Its multiples spread points evenly, with no random draw.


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


def auc_across_sessions(summary: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each session's held-out AUC, for both models under the three splits.

    Parameters
    ----------
    summary
        A row a session, all of one design, as in `summary.csv`. Sessions that were not analysed are left out.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import trialwise as tw
    >>> summary = tw.analyze(tw.make_mouse("visual", n_images=1000)).to_frame()
    >>> [label.get_text() for label in tw.plot.auc_across_sessions(summary).get_xticklabels()]
    ['blocks', 'random folds', 'forecast']
    """
    sessions = _analysed(summary, [f"{model}_auc{suffix}" for model in MODELS for suffix in SPLITS.values()])
    ax = axes(ax, _SIZE, xlabel="Split", ylabel="Held-out AUC of each session")
    handles: list[Artist] = []
    for model, shift in zip(MODELS, (-0.19, 0.19), strict=True):
        for place, suffix in enumerate(SPLITS.values()):
            values = sessions[f"{model}_auc{suffix}"].to_numpy(float)
            _box_and_points(ax, place + shift, values, COLOURS[model], width=0.3)
        handles += ax.plot([], [], "o", color=COLOURS[model], markersize=5, label=model)
    name_ticks(ax, SPLIT_TITLES.values())
    legend_over_data(ax, [*handles, ax.axhline(0.5, label="chance", **GUIDE)])
    return ax


def mean_weights(summary: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each session's dynamic weights, averaged over time.

    The arguments are as for `auc_across_sessions`.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.plot.mean_weights(tw.analyze(tw.make_mouse("visual", n_images=1000)).to_frame()).get_xlabel()
    'Strategy'
    """
    sessions = _analysed(summary, [f"weight_{name}" for name in STRATEGIES])
    ax = axes(ax, _SIZE, xlabel="Strategy", ylabel="Mean weight in each session")
    for place, name in enumerate(STRATEGIES):
        _box_and_points(ax, place, sessions[f"weight_{name}"].to_numpy(float), COLOURS[name])
    ax.axhline(0, **GUIDE)
    ax.tick_params(axis="x", labelsize="small")
    name_ticks(ax, STRATEGIES)
    return ax


def visual_against_timing(summary: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each session's visual index against its timing index, coloured by their difference.

    The arguments are as for `auc_across_sessions`.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> summary = pd.DataFrame({"visual_index": [9.0, 1.0], "timing_index": [2.0, 6.0]})
    >>> tw.plot.visual_against_timing(summary).collections[0].get_offsets().tolist()
    [[2.0, 9.0], [6.0, 1.0]]
    """
    columns = ["timing_index", "visual_index"]
    timing, visual = _analysed(summary, columns)[columns].dropna().to_numpy(float).T
    ax = axes(ax, SQUARE, xlabel="Timing index (% of evidence)", ylabel="Visual index (% of evidence)")
    _scatter_by_index(ax, timing, visual, visual - timing)
    low, high = np.min([timing, visual], initial=0), np.max([timing, visual], initial=1)
    limits = low - 0.05 * (high - low), high + 0.05 * (high - low)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    legend_over_data(ax, ax.plot(limits, limits, label="strategy index 0", **GUIDE))
    return ax


def index_by_mouse(summary: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each session's strategy index above its mouse, with mice in the order of their means.

    The arguments are as for `auc_across_sessions`. Every session needs a mouse id.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> summary = pd.DataFrame({"mouse": ["a", "a", "b"], "strategy_index": [4.0, 6.0, -3.0]})
    >>> [label.get_text() for label in tw.plot.index_by_mouse(summary).get_xticklabels()]
    ['b', 'a']
    """
    sessions = _analysed(summary, ["mouse", "strategy_index"]).dropna(subset="strategy_index")
    if sessions.empty or sessions["mouse"].isna().any():
        raise InputError("This needs sessions with a strategy index, and the mouse id of each (--metadata).")
    index = sessions["strategy_index"].astype(float)
    means = index.groupby(sessions["mouse"].to_numpy()).mean().sort_values(kind="stable")
    ax = axes(ax, _SIZE, ylabel="Strategy index\n← timing · visual →")
    places = means.index.get_indexer(sessions["mouse"])
    _scatter_by_index(ax, places, index.to_numpy(), index.to_numpy())
    ranks = np.arange(len(means))
    ax.hlines(means, ranks - 0.35, ranks + 0.35, color=INK, linewidth=1.5, zorder=3)
    ax.axhline(0, **GUIDE)
    if len(means) <= _MOST_NAMED_MICE:
        ax.set_xlabel("Mouse")
        name_ticks(ax, means.index)
    else:
        ax.set(xticks=[], xlabel=f"{len(means):,} mice, in the order of their means")
    handles = ax.plot([], [], "o", color=GREY, markersize=4, label="session")
    legend_over_data(ax, handles + ax.plot([], [], color=INK, label="mouse's mean"))
    return ax


def _analysed(summary: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    if not isinstance(summary, pd.DataFrame):
        raise InputError(f"Expected a DataFrame such as results.summary, not a {type(summary).__name__}.")
    if absent := [name for name in columns if name not in summary]:
        raise InputError(no_such_column(absent[0], summary.columns))
    sessions = summary[summary["status"] == "ok"] if "status" in summary else summary
    if sessions.empty:
        raise InputError("No session was analysed, so there is nothing to plot.")
    if "design" in sessions and sessions["design"].nunique() > 1:
        raise InputError(
            "The two designs cannot be mixed. Pick one, as in summary[summary.design == 'paper']."
        )
    return sessions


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
    spread = (np.arange(len(values)) * _GOLDEN + 0.5) % 1 - 0.5
    size, alpha = (2.5, 0.5) if len(values) > 100 else (4.5, 0.85)
    ax.plot(place + 0.8 * width * spread, values, "o", color=colour, ms=size, mew=0, alpha=alpha)
    if len(values) >= _FEWEST_IN_A_BOX:
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        left, right = place - width / 2, place + width / 2
        ax.plot([left, right, right, left, left], [low, low, high, high, low], color=INK, linewidth=0.8)
        ax.plot([left, right], [median, median], color=INK, linewidth=1.8, solid_capstyle="butt")


def _scatter_by_index(ax: Axes, x: Floats, y: Floats, index: Floats) -> None:
    shades = LinearSegmentedColormap.from_list("index", [COLOURS["timing"], "#bbbbbb", COLOURS["visual"]])
    reach = float(np.median(np.abs(index))) * 1.5 if index.any() else 1.0
    size = 10 if len(x) > 100 else 28
    ax.scatter(x, y, size, index, cmap=shades, vmin=-reach, vmax=reach, linewidths=0, zorder=2)
