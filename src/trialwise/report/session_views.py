"""Each session's ROC curves and weights, as the few whole numbers from which the browser draws them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from trialwise.analysis.settings import MODELS
from trialwise.arrays import Floats, Ints
from trialwise.fan_out import available_cores
from trialwise.licking.design import STRATEGIES
from trialwise.metrics.curves import roc_curve
from trialwise.plot.fits import SDS_IN_95
from trialwise.store.results import StudyResults

IMAGE_COLUMNS = (
    "bout_start",
    *(f"{model}_blocks" for model in MODELS),
    *(f"{kind}_{name}" for kind in ("weight", "sd") for name in STRATEGIES),
)
WEIGHT_POINTS = 240
_ROC_POINTS = 200
_MOST_READERS = 4


def session_drawings(results: StudyResults, names: Sequence[str]) -> list[dict[str, Any]]:
    """Parsing the tables is most of a large report's time, and it frees the GIL."""
    with ThreadPoolExecutor(min(available_cores(), _MOST_READERS)) as pool:
        return list(pool.map(lambda name: _drawing(results, name), names))


def _drawing(results: StudyResults, name: str) -> dict[str, Any]:
    """Rates are in thousandths, and weights in hundredths."""
    columns = dict(zip(IMAGE_COLUMNS, results.images(name, IMAGE_COLUMNS).to_numpy(float).T, strict=True))
    y = columns["bout_start"]
    rows = np.linspace(0, len(y) - 1, WEIGHT_POINTS).round().astype(int)
    paths = {s: (columns[f"weight_{s}"][rows], SDS_IN_95 * columns[f"sd_{s}"][rows]) for s in STRATEGIES}
    return {
        "images": len(y),
        "roc": {model: _roc(columns[f"{model}_blocks"], y) for model in MODELS},
        "weights": {s: _whole(path, 100) for s, path in paths.items() if np.isfinite(path).all()},
    }


def _roc(scores: Floats, y: Floats) -> Ints:
    """Points evenly spaced along the curve, so that it is as true at a corner as anywhere."""
    curve = roc_curve(scores, np.where(np.isnan(scores), np.nan, y))
    if np.isnan(curve.area):
        return np.empty((2, 0), np.int64)
    along = np.linspace(0, 2, _ROC_POINTS)
    return _whole([np.interp(along, curve.fpr + curve.tpr, rate) for rate in curve], 1000)


def _whole(values: Sequence[Floats], scale: int) -> Ints:
    return np.rint(np.multiply(values, scale)).astype(np.int64)
