"""Average ROC curves so that the area of the mean is the mean of the areas."""

from collections.abc import Iterable, Sequence

import numpy as np

from trialwise.arrays import Floats
from trialwise.metrics.curves import roc_curve

Part = tuple[Floats, Floats]  # Some rows' scores and outcomes.


def by_fold(scores: Floats, y: Floats, folds: Floats) -> list[Part]:
    return [(scores[folds == fold], y[folds == fold]) for fold in np.unique(folds[~np.isnan(folds)])]


def rankable(parts: Iterable[Part]) -> list[Part]:
    """Those that have both outcomes."""
    return [(scores, y) for scores, y in parts if all(((y == k) & ~np.isnan(scores)).any() for k in (0, 1))]


def mean_curve(parts: Sequence[tuple[Part, float]], points: int = 2001) -> tuple[Floats, Floats]:
    """The weighted mean of ROC curves, taken along lines of equal fpr + tpr, which each crosses just once."""
    along, total = np.linspace(0, 2, points), np.zeros(points)
    for part, weight in parts:
        fpr, tpr = roc_curve(*part)
        total += weight * np.interp(along, fpr + tpr, tpr)
    mean = total / (sum(weight for _, weight in parts) or np.nan)
    return along - mean, mean
