"""Pictures of how scores match outcomes: ROC, precision-recall and calibration."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.estimates.measures import Limits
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
from trialwise.text import number, with_limits


class RocPoints(NamedTuple):
    """The curve whose area is the AUC."""

    fpr: Floats
    tpr: Floats
    is_mean: bool  # Whether it is a mean of several.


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
    lines = as_scored(scores, y, unit)
    if any(line.auc is not None for line in lines) and (ordered is not None or groups is not None):
        raise InputError(
            "Held-out predictions have their own interval: ordered and groups are for plain scores."
        )

    def auc_of(line: Scored) -> Limits:
        if line.auc is not None:
            return line.auc
        interval = auc_interval(line.scores, line.y, ordered=ordered, groups=groups)
        return interval.auc, interval.low, interval.high

    return draw_roc(lines, [auc_of(line) for line in lines], threshold, ax)


def draw_roc(
    lines: Sequence[Scored], aucs: Sequence[Limits], threshold: float | None, ax: Axes | None
) -> Axes:
    """Draw `roc`, given each AUC with its limits."""
    curves = [roc_points(line) for line in lines]
    marks = [] if threshold is None else [threshold_table(line.scores, line.y, threshold) for line in lines]
    ax = _unit_square(ax, xlabel="False-positive rate", ylabel="True-positive rate")
    handles: list[Artist] = []
    for line, curve, auc in zip(lines, curves, aucs, strict=True):
        label = _named(line, f"{'mean AUC' if curve.is_mean else 'AUC'} {with_limits(*auc)}")
        handles += ax.plot(curve.fpr, curve.tpr, label=label, linewidth=1.3, **line.style)
    for line, mark in zip(lines, marks, strict=False):
        ax.plot(mark["fpr"], mark["tpr"], "o", color=line.style["color"], markeredgecolor=INK, zorder=3)
    chance: list[Artist] = [*ax.plot([0, 1], [0, 1], label="chance", **GUIDE)]

    notes = []
    if any(curve.is_mean for curve in curves):
        notes.append(f"Curves: means over {'folds and animals' if lines[0].over_animals else 'folds'}.")
    if any(not math.isnan(low) for _, low, _ in aucs):
        notes.append("Brackets: 95% interval.")
    if marks:
        notes.append(f"Circles: threshold {threshold}.")
    note_below(ax, notes)
    # The legend takes the empty corner, with its long labels where that is widest.
    above = all(auc < 0.5 for auc, _, _ in aucs)
    legend_beside_diagonal(ax, handles + chance if above else chance + handles, above)
    return ax


def roc_points(line: Scored, points: int = 2001) -> RocPoints:
    if len(line.parts) != 1:
        return RocPoints(*mean_curve(line.parts, points), is_mean=True)
    fpr, tpr = roc_curve(line.parts[0].scores, line.parts[0].y)
    keep = curve_points(fpr, tpr, points - 1)
    return RocPoints(fpr[keep], tpr[keep], is_mean=False)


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
    lines = as_scored(scores, y, unit)
    curves = [precision_recall_curve(line.scores, line.y) for line in lines]
    ax = _unit_square(ax, xlabel="Recall", ylabel="Precision")
    handles: list[Artist] = []
    for line, curve in zip(lines, curves, strict=True):
        precision, recall = curve
        precision = precision.copy()
        precision[0] = precision[1]  # No row is predicted positive there, so its 1 is only a convention.
        keep = curve_points(recall, precision)
        label = _named(line, f"{'pooled AP' if len(line.parts) > 1 else 'AP'} {number(curve.area)}")
        handles += ax.plot(recall[keep], precision[keep], drawstyle="steps-pre", label=label, **line.style)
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
    lines = as_scored(probabilities, y, unit)
    tables = [calibration_curve(line.scores, line.y, n_bins) for line in lines]
    ax = _unit_square(ax, xlabel="Predicted probability", ylabel="Observed rate")
    handles: list[Artist] = []
    for line, bins in zip(lines, tables, strict=True):
        ax.plot(bins["predicted"], bins["observed"], marker="o", markersize=4, **line.style)
        handles.append(stroke(literal(line.name) or "bins", **line.style))
        ax.vlines(bins["predicted"], bins["low"], bins["high"], color=line.style["color"], linewidth=1)
    handles += ax.plot([0, 1], [0, 1], label="perfect", **GUIDE)
    above = np.mean([(bins["observed"] - bins["predicted"]).mean() for bins in tables]) > 0.05
    legend(ax, handles, loc="lower right" if above else "upper left")
    note_below(ax, ["Bars: 95% limits, if rows are independent."])
    return ax


def _unit_square(ax: Axes | None, **labels: str) -> Axes:
    ax = axes(ax, SQUARE, **labels)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax


def _named(line: Scored, text: str) -> str:
    return f"{literal(line.name)}: {text}" if line.name else text
