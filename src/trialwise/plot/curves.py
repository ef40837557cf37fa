"""Pictures of how scores match outcomes: ROC, precision-recall and calibration."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trialwise.analysis.words import is_missing, number, with_limits
from trialwise.errors import InputError
from trialwise.metrics.curves import precision_recall_curve, roc_curve
from trialwise.metrics.intervals import auc_interval
from trialwise.metrics.probabilities import calibration_curve
from trialwise.metrics.thresholds import threshold_table
from trialwise.plot.predictions import Predictions, Scored, as_scored
from trialwise.plot.style import GUIDE, INK, SQUARE, axes, legend, legend_beside_diagonal, literal
from trialwise.plot.thinning import curve_points

Limits = tuple[float, float, float]


def roc(
    scores: Predictions,
    y: ArrayLike | None = None,
    *,
    threshold: float | None = None,
    ordered: bool | None = None,
    groups: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw ROC curves over the chance line, with each AUC and its 95% interval in the legend.

    Parameters
    ----------
    scores
        Scores, a `CrossValidation`, or a dict of either by name. A cross-validation's curve pools its folds,
        and the legend gives its own `auc`, the mean over folds, with its own `interval`.
    y
        The outcomes, for plain scores.
    threshold
        A score to mark on each curve.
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
    scored = as_scored(scores, y)
    if any(s.cv for s in scored) and (ordered is not None or groups is not None):
        raise InputError("A CrossValidation has its own interval: ordered and groups are for plain scores.")
    found = [
        s.cv.interval if s.cv else auc_interval(s.scores, s.y, ordered=ordered, groups=groups) for s in scored
    ]
    return draw_roc(
        scored, [(i.auc, i.low, i.high) for i in found], list(map(_has_folds, scored)), threshold, ax
    )


def draw_roc(
    scored: Sequence[Scored],
    aucs: Sequence[Limits],
    over_folds: Sequence[bool],
    threshold: float | None,
    ax: Axes | None,
) -> Axes:
    """Draw `roc`, given each AUC with its limits, and whether it is a mean over folds."""
    curves = [roc_curve(s.cv.logits if s.cv else s.scores, s.y) for s in scored]
    marks = [] if threshold is None else [threshold_table(s.scores, s.y, threshold) for s in scored]
    ax = _unit_square(ax, xlabel="False-positive rate", ylabel="True-positive rate")
    handles: list[Artist] = []
    for s, (fpr, tpr), auc, mean in zip(scored, curves, aucs, over_folds, strict=True):
        keep = curve_points(fpr, tpr)
        label = _named(s, f"{'mean ' * mean}AUC {with_limits(*auc)}")
        handles += ax.plot(fpr[keep], tpr[keep], label=label, **s.style)
    for s, mark in zip(scored, marks, strict=False):
        ax.plot(mark["fpr"], mark["tpr"], "o", color=s.style["color"], markeredgecolor=INK, zorder=3)
    keys: list[Artist] = [*ax.plot([0, 1], [0, 1], label="chance", **GUIDE)]
    if marks:
        keys += ax.plot([], [], "o", color="white", markeredgecolor=INK, label=f"threshold {threshold}")
    notes = ["Curves pool the folds."] if any(over_folds) else []
    notes += ["Brackets: 95% interval."] if any(not is_missing(low) for _, low, _ in aucs) else []
    above = all(curve.area < 0.5 for curve in curves)
    # The long labels go where the corner is widest.
    legend_beside_diagonal(ax, handles + keys if above else keys + handles, "\n".join(notes), above)
    return ax


def precision_recall(scores: Predictions, y: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw precision against recall, with the average precision (AP) in the legend.

    The arguments are those of `roc`. Chance is the share of positive rows.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.plot.precision_recall([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]).get_legend().get_texts()[0].get_text()
    'AP 0.833'
    """
    scored = as_scored(scores, y)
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
    probabilities: Predictions, y: ArrayLike | None = None, *, n_bins: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw how often the outcome was positive against its predicted probability, as in `calibration_curve`.

    The arguments are those of `roc`. The bars are 95% limits that take rows as independent.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.plot.calibration([0.2, 0.2, 0.8, 0.8], [0, 1, 1, 1]).lines[0].get_xydata().tolist()
    [[0.2, 0.5], [0.8, 1.0]]
    """
    return draw_calibration(as_scored(probabilities, y), n_bins, ax)


def draw_calibration(scored: Sequence[Scored], n_bins: int, ax: Axes | None) -> Axes:
    tables = [calibration_curve(s.scores, s.y, n_bins) for s in scored]
    ax = _unit_square(ax, xlabel="Predicted probability", ylabel="Observed rate")
    handles: list[Artist] = []
    for s, bins in zip(scored, tables, strict=True):
        label = literal(s.name) or "bins"
        handles += ax.plot(
            bins["predicted"], bins["observed"], marker="o", markersize=4, label=label, **s.style
        )
        ax.vlines(bins["predicted"], bins["low"], bins["high"], color=s.style["color"], linewidth=1)
    handles += ax.plot([0, 1], [0, 1], label="perfect", **GUIDE)
    above = np.mean([(bins["observed"] - bins["predicted"]).mean() for bins in tables]) > 0.05
    legend(
        ax,
        handles,
        loc="lower right" if above else "upper left",
        title="Bars: 95% limits,\nif rows are independent.",
    )
    return ax


def _unit_square(ax: Axes | None, **labels: str) -> Axes:
    ax = axes(ax, SQUARE, **labels)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax


def _has_folds(scored: Scored) -> bool:
    return scored.cv is not None and len(scored.cv.folds) > 1


def _named(scored: Scored, text: str) -> str:
    return f"{literal(scored.name)}: {text}" if scored.name else text
