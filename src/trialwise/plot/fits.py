"""Pictures of a fitted model: its weights, and what each column contributes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trialwise.analysis.session import SessionAnalysis
from trialwise.arrays import Floats, as_array, as_floats
from trialwise.errors import InputError
from trialwise.models.fit import Fit
from trialwise.plot.style import (
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    INK,
    WIDE,
    axes,
    legend_over_data,
    line_styles,
    literal,
)
from trialwise.plot.thinning import series_points
from trialwise.validation.ablation import Ablation

SDS_IN_95 = 1.96
_ABSENT = "never occurs"


def weights(
    fit: Fit | SessionAnalysis,
    names: Sequence[str] | None = None,
    *,
    truth: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a dynamic fit's weight paths with their 95% bands, or a static fit's weights with 95% bars.

    Parameters
    ----------
    fit
        A `Fit`, or the result of `analyze`, whose dynamic fit is drawn.
    names
        The columns' names, such as `cols` from `build_design_matrix`. By default the fit's own.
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
    step = "Image" if isinstance(fit, SessionAnalysis) else "Trial"
    fit = fit.fits["dynamic"] if isinstance(fit, SessionAnalysis) else fit
    if not isinstance(fit, Fit):
        raise InputError(f"weights takes the result of model.fit or of analyze, not a {type(fit).__name__}.")
    names = fit.names if names is None else [str(name) for name in names]
    if len(names) != len(fit.names):
        raise InputError(f"The fit has {len(fit.names)} weights, but there are {len(names)} names.")
    true = None if truth is None else as_floats(as_array(truth, "truth"), "truth")
    if true is not None and (true.shape[-1] != len(names) or true.ndim > 2):
        raise InputError(
            f"truth needs a column for each of {len(names)} weights, but its shape is {true.shape}."
        )
    # An all-zero column leaves its weight at exactly 0, with the prior's SD, which would swamp the rest.
    values = np.where(np.atleast_2d(fit.weights).any(axis=0), fit.weights, np.nan)
    if values.ndim == 2:
        if true is not None and true.ndim == 2 and len(true) != len(values):
            raise InputError(f"The fit has {len(values):,} rows, but truth has {len(true):,}.")
        return draw_paths(names, values, fit.weight_sd, true, step, ax)
    ax = draw_estimates(names, values, fit.weight_sd, ax)
    if true is not None:
        label = "truth" if np.ptp(np.atleast_2d(true), axis=0).max() == 0 else "truth, averaged over time"
        marks = ax.plot(np.atleast_2d(true).mean(axis=0), range(len(names)), "x", color=INK, label=label)
        legend_over_data(ax, marks)
    return ax


def draw_paths(
    names: Sequence[str], values: Floats, sd: Floats, truth: Floats | None, step: str, ax: Axes | None
) -> Axes:
    """Draw (T, K) weights over time. A column of NaN is a weight of which nothing is known."""
    ax = axes(ax, WIDE, xlabel=step, ylabel="Weight, with 95% band")
    handles: list[Artist] = []
    absent = []
    for k, (name, style) in enumerate(zip(names, line_styles(names), strict=True)):
        path, colour = values[:, k], style["color"]
        if np.isnan(path).all():
            absent.append(literal(name))
            continue
        low, high = path - SDS_IN_95 * sd[:, k], path + SDS_IN_95 * sd[:, k]
        keep = series_points(path, low, high)
        ax.fill_between(keep, low[keep], high[keep], color=colour, alpha=0.18, linewidth=0)
        handles += ax.plot(keep, path[keep], label=literal(name), zorder=3, **style)
        if truth is not None:
            true = np.broadcast_to(truth, values.shape)[:, k]
            keep = series_points(true)
            ax.plot(keep, true[keep], color=colour, linestyle=":", linewidth=1.2)
    if truth is not None:
        handles += ax.plot([], [], color=INK, linestyle=":", linewidth=1.2, label="truth")
    ax.axhline(0, color="#cccccc", linewidth=0.8, zorder=0)
    ax.margins(x=0)
    legend_over_data(ax, handles, title=f"{_ABSENT.capitalize()}: {', '.join(absent)}" if absent else None)
    return ax


def draw_estimates(names: Sequence[str], values: Floats, sd: Floats, ax: Axes | None) -> Axes:
    """Draw a row for each weight."""
    ax = _rows(ax, names, values, "Weight, with 95% interval")
    colours, rows = _colours(names), np.arange(len(names))
    ax.hlines(rows, values - SDS_IN_95 * sd, values + SDS_IN_95 * sd, colors=colours)
    ax.scatter(values, rows, c=colours, s=25)
    return ax


def ablation(result: Ablation | SessionAnalysis, *, ax: Axes | None = None) -> Axes:
    """Draw the log evidence that is lost without each column, from `ablate` or `analyze`.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("visual", seed=0).table
    >>> X, cols = tw.build_design_matrix(table)
    >>> len(tw.plot.ablation(tw.ablate(tw.StaticModel(), X, table["bout_start"], cols)).patches)
    4
    """
    result = result.ablation if isinstance(result, SessionAnalysis) else result
    if not isinstance(result, Ablation):
        raise InputError(f"ablation takes the result of ablate or of analyze, not a {type(result).__name__}.")
    names, losses = list(result.evidence_loss), np.array(list(result.evidence_loss.values()))
    ax = _rows(ax, names, losses, "Log evidence lost without it")
    ax.barh(range(len(names)), np.nan_to_num(losses), height=0.6, color=_colours(names))
    for row in np.flatnonzero(~np.isnan(losses)).tolist():
        _beside(ax, f"{losses[row]:.1f}", max(losses[row], 0), row, INK)
    ax.margins(x=0.15)
    return ax


def _rows(ax: Axes | None, names: Sequence[str], values: Floats, xlabel: str) -> Axes:
    ax = axes(ax, (5.0, 1.2 + 0.3 * len(names)), xlabel=xlabel)
    ax.set_yticks(range(len(names)), map(literal, names))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.axvline(0, **GUIDE)
    for row in np.flatnonzero(np.isnan(values)).tolist():
        _beside(ax, _ABSENT, 0, row, GREY)
    return ax


def _beside(ax: Axes, text: str, x: float, row: float, colour: str) -> None:
    ax.annotate(text, (x, row), (4, 0), textcoords="offset points", va="center", size="small", color=colour)


def _colours(names: Sequence[str]) -> list[str]:
    return [COLOURS.get(name, BLUE) for name in names]
