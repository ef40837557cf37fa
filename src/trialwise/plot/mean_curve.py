"""Average ROC curves so that the area of the mean is the mean of the areas."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats
from trialwise.metrics.curves import roc_curve


class Part(NamedTuple):
    """Some rows, and the share of their AUC in the whole's."""

    scores: ArrayLike
    y: ArrayLike
    share: float = 1.0


def mean_curve(parts: Sequence[Part], points: int = 2001) -> tuple[Floats, Floats]:
    """Return the mean of ROC curves, taken along lines of equal fpr + tpr, which each crosses just once."""
    along = np.linspace(0, 2, points)
    mean_tpr = np.zeros(points) if parts else np.full(points, np.nan)
    for part in parts:
        fpr, tpr = roc_curve(part.scores, part.y)
        mean_tpr += part.share * np.interp(along, fpr + tpr, tpr)
    return along - mean_tpr, mean_tpr
