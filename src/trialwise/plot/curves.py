"""Pictures of how scores match outcomes: ROC, precision-recall and calibration."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trialwise.analysis.words.text import Limits, is_missing, number, with_limits
from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.metrics.curves import precision_recall_curve, roc_curve
from trialwise.metrics.intervals import auc_interval
from trialwise.metrics.probabilities import calibration_curve
from trialwise.metrics.thresholds import threshold_table
from trialwise.plot.mean_curve import mean_curve
from trialwise.plot.predictions import Predictions, Scored, as_scored
from trialwise.plot.style import (
    GUIDE,
    INK,
    SQUARE,
    axes,
    legend,
    legend_beside_diagonal,
    literal,
    note_below,
    stroke,
)
from trialwise.plot.thinning import curve_points


def roc(
    scores: Predictions,
    y: ArrayLike | None = None,
    *,
    unit: str | None = None,
    threshold: float | None = None,
    ordered: bool | None = None,
    groups: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw ROC curves over the chance line, with each AUC and its 95% interval in the legend.

    Parameters
    ----------
    scores
        Scores, a `CrossValidation`, a dict of either by name, or the result of `fit_table`, `analyze` or
        `load_results`. Where the AUC is a mean over folds or animals, the curve is the mean of theirs, so
        that its area is the AUC in the legend.
    y
        The outcomes, for plain scores.
    unit
        The animal or session to draw, for results. By default all of them.
    threshold
        A score to mark on each curve, at the rates of all the rows together.
    ordered, groups
        As for `auc_interval`, for plain scores.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import trialwise as tw
    >>> ax = tw.plot.roc({"p": [1, 5, 2, 7, 4, 8, 3, 6]}, [0, 0, 0, 1, 1, 1, 0, 1], threshold=5)
    >>> ax.get_legend().get_texts()[-1].get_text()
    'p: AUC 0.938 (0.764 to 1.000)'
    """
    scored = as_scored(scores, y, unit)
    if any(s.is_held_out for s in scored) and (ordered is not None or groups is not None):
        raise InputError(
            "Held-out predictions have their own interval: ordered and groups are for plain scores."
        )

    def limits(s: Scored) -> Limits:
        found = s.cv.interval if s.cv else auc_interval(s.scores, s.y, ordered=ordered, groups=groups)
        return found.auc, found.low, found.high

    return draw_roc(scored, [s.auc or limits(s) for s in scored], threshold, ax)


def draw_roc(
    scored: Sequence[Scored], aucs: Sequence[Limits], threshold: float | None, ax: Axes | None
) -> Axes:
    """Draw `roc`, given each AUC with its limits."""
    curves = [roc_points(s) for s in scored]
    marks = [] if threshold is None else [threshold_table(s.scores, s.y, threshold) for s in scored]
    ax = _unit_square(ax, xlabel="False-positive rate", ylabel="True-positive rate")
    handles: list[Artist] = []
    for s, (fpr, tpr, is_mean), auc in zip(scored, curves, aucs, strict=True):
        label = _named(s, f"{'mean ' * is_mean}AUC {with_limits(*auc)}")
        handles += ax.plot(fpr, tpr, label=label, linewidth=1.3, **s.style)
    for s, mark in zip(scored, marks, strict=False):
        ax.plot(mark["fpr"], mark["tpr"], "o", color=s.style["color"], markeredgecolor=INK, zorder=3)
    keys: list[Artist] = [*ax.plot([0, 1], [0, 1], label="chance", **GUIDE)]
    held_out = scored[0].held_out
    over = "folds and animals" if held_out and len(held_out.folds) > 1 else "folds"
    notes = [f"Curves: means over {over}."] * any(is_mean for _, _, is_mean in curves)
    notes += ["Brackets: 95% interval."] * any(not is_missing(low) for _, low, _ in aucs)
    note_below(ax, notes + [f"Circles: threshold {threshold}."] * bool(marks))
    above = all(not is_missing(auc) and auc < 0.5 for auc, _, _ in aucs)
    # The long labels go where the corner is widest.
    legend_beside_diagonal(ax, handles + keys if above else keys + handles, above)
    return ax


def roc_points(scored: Scored, points: int = 2001) -> tuple[Floats, Floats, bool]:
    """The curve whose area is the AUC, and whether it is a mean of several."""
    parts = scored.parts()
    if len(parts) != 1:
        return *mean_curve(parts, points), True
    fpr, tpr = roc_curve(*parts[0][0])
    keep = curve_points(fpr, tpr, points - 1)
    return fpr[keep], tpr[keep], False


def precision_recall(
    scores: Predictions, y: ArrayLike | None = None, *, unit: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw precision against recall, with the average precision (AP) in the legend.

    The arguments are those of `roc`. Chance is the share of positive rows.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.plot.precision_recall([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]).get_legend().get_texts()[0].get_text()
    'AP 0.833'
    """
    scored = as_scored(scores, y, unit)
    curves = [precision_recall_curve(s.scores, s.y) for s in scored]
    ax = _unit_square(ax, xlabel="Recall", ylabel="Precision")
    handles: list[Artist] = []
    for s, curve in zip(scored, curves, strict=True):
        precision, recall = curve[0].copy(), curve[1]
        precision[0] = precision[1]  # No row is predicted positive there, so its 1 is only a convention.
        keep = curve_points(recall, precision)
        label = _named(s, f"{'pooled ' * _has_folds(s)}AP {number(curve.area)}")
        handles += ax.plot(recall[keep], precision[keep], drawstyle="steps-pre", label=label, **s.style)
    shares = sorted({float(curve.precision[-1]) for curve in curves})
    handles += [ax.axhline(share, label=f"chance {share:.3f}", **GUIDE) for share in shares]
    legend(ax, handles, loc="best")
    return ax


def calibration(
    probabilities: Predictions,
    y: ArrayLike | None = None,
    *,
    unit: str | None = None,
    n_bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often the outcome was positive against its predicted probability, as in `calibration_curve`.

    The arguments are those of `roc`. The bars are 95% limits that take rows as independent.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.plot.calibration([0.2, 0.2, 0.8, 0.8], [0, 1, 1, 1]).lines[0].get_xydata().tolist()
    [[0.2, 0.5], [0.8, 1.0]]
    """
    return draw_calibration(as_scored(probabilities, y, unit), n_bins, ax)


def draw_calibration(scored: Sequence[Scored], n_bins: int, ax: Axes | None) -> Axes:
    tables = [calibration_curve(s.scores, s.y, n_bins) for s in scored]
    ax = _unit_square(ax, xlabel="Predicted probability", ylabel="Observed rate")
    handles: list[Artist] = []
    for s, bins in zip(scored, tables, strict=True):
        ax.plot(bins["predicted"], bins["observed"], marker="o", markersize=4, **s.style)
        handles.append(stroke(literal(s.name) or "bins", **s.style))
        ax.vlines(bins["predicted"], bins["low"], bins["high"], color=s.style["color"], linewidth=1)
    handles += ax.plot([0, 1], [0, 1], label="perfect", **GUIDE)
    above = np.mean([(bins["observed"] - bins["predicted"]).mean() for bins in tables]) > 0.05
    legend(ax, handles, loc="lower right" if above else "upper left")
    note_below(ax, ["Bars: 95% limits, if rows are independent."])
    return ax


def _unit_square(ax: Axes | None, **labels: str) -> Axes:
    ax = axes(ax, SQUARE, **labels)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax


def _has_folds(scored: Scored) -> bool:
    return len(scored.parts()) > 1


def _named(scored: Scored, text: str) -> str:
    return f"{literal(scored.name)}: {text}" if scored.name else text
