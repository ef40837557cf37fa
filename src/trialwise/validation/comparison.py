"""Two models on the same folds."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from trialwise.errors import InputError
from trialwise.metrics.intervals import AucComparison, compare_auc, t_limits
from trialwise.validation.error_bars import NO_SPREAD, SHARED_NOISE, Spread, spread_of_mean
from trialwise.validation.results import CrossValidation


@dataclass(frozen=True)
class BitsComparison(AucComparison):
    """The first model's bits minus the second's. The fields are those of `AucComparison`."""

    compared: ClassVar[str] = "Bits"


def compare_cv(a: CrossValidation, b: CrossValidation, measure: str = "auc") -> AucComparison:
    """Return the held-out score of `a` minus that of `b` on the same folds, with its interval and p-value.

    `measure` is "auc" or "bits". Bits see over-confidence, and tell close models apart far sooner.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("dynamic", seed=0).table
    >>> X, y = tw.build_design_matrix(table)[0], table["bout_start"]
    >>> dynamic, static = (tw.cross_validate(m, X, y) for m in (tw.DynamicModel(), tw.StaticModel()))
    >>> tw.compare_cv(dynamic, static).difference > 0
    True
    """
    if not (isinstance(a, CrossValidation) and isinstance(b, CrossValidation)):
        raise InputError(
            "compare_cv takes two results of cross_validate, or the `cv` of two of a TableFit's models."
        )
    if measure not in ("auc", "bits"):
        raise InputError(f"measure must be 'auc' or 'bits', not {measure!r}.")
    same_folds = len(a.folds) == len(b.folds) and all(map(np.array_equal, a.folds, b.folds))
    if not same_folds or not np.array_equal(a.y_test, b.y_test, equal_nan=True):
        raise InputError("A paired comparison needs the same outcomes and folds: use one split and seed.")
    if measure == "auc":
        return _compare_aucs(a.in_own_order, b.in_own_order)
    gap = a.in_own_order.bits_minus(b.in_own_order)
    return BitsComparison(gap.value, gap.low, gap.high, gap.p, gap.basis, gap.se, "", gap.degrees)


def _compare_aucs(a: CrossValidation, b: CrossValidation) -> AucComparison:
    difference = a.auc - b.auc
    spread = None
    if a.error_model.spread_over is not None:
        bridging = max(a.bridging_variance, b.bridging_variance)
        spread = spread_of_mean(a.unit_auc - b.unit_auc, a.error_model.spread_over, bridging)
    if spread is None or spread.se < NO_SPREAD:
        ordered, groups = a.error_model.dependence
        rows = compare_auc(a.ranked, b.ranked, a.y_test, ordered=ordered, groups=groups)
        if not rows.se > 0:
            return replace(rows, difference=difference)
        spread = Spread(rows.se, rows.degrees, rows.basis, rows.note)

    se = spread.se * math.sqrt(1 + SHARED_NOISE * max(a.noise_share, b.noise_share))
    low, high, p = t_limits(difference, se, spread.degrees)
    low, high = np.clip([low, high], -1, 1).tolist()
    return AucComparison(difference, low, high, p, spread.basis, se, spread.note, spread.degrees)
