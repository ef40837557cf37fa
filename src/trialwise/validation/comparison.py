"""Two models on the same folds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from trialwise.errors import InputError
from trialwise.metrics.intervals import AucComparison, compare_auc, t_limits
from trialwise.validation.error_bars import SHARED_NOISE, Spread, spread_of_mean
from trialwise.validation.results import CrossValidation


@dataclass(frozen=True)
class BitsComparison(AucComparison):
    """The first model's bits minus the second's. The fields are those of `AucComparison`."""

    def __str__(self) -> str:
        return super().__str__().replace("AUC difference", "Bits difference", 1)


def compare_cv(a: CrossValidation, b: CrossValidation, measure: str = "auc") -> AucComparison:
    """The held-out score of `a` minus that of `b`, paired on the same folds, with its interval and p-value.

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
    return (compare_bits if measure == "bits" else _compare_aucs)(a.in_own_order, b.in_own_order)


def compare_bits(a: CrossValidation, b: CrossValidation) -> BitsComparison:
    with np.errstate(invalid="ignore"):  # Two classifiers may both be certain and wrong.
        gaps = a.row_bits - b.row_bits
    # A model that fits only noise predicts much as a coin does, so it brings little of the gap's variance.
    variance = a.mean_over_rows(gaps).se ** 2
    shared = max(cv.noise_share * min(cv.mean_over_rows(cv.row_bits).se ** 2, variance) for cv in (a, b))
    found = a.mean_over_rows(gaps, shared / variance if variance > 0 else 0.0)
    return BitsComparison(
        found.value, found.low, found.high, found.p, found.basis, found.se, "", found.degrees
    )


def _compare_aucs(a: CrossValidation, b: CrossValidation) -> AucComparison:
    how, difference, spread = a.error_model, a.auc - b.auc, None
    if how.spread_over is not None:
        spread = spread_of_mean(
            a.unit_auc - b.unit_auc, how.spread_over, max(a.bridging_variance, b.bridging_variance)
        )
    if spread is None or spread.se < 1e-12:
        rows = compare_auc(a.ranked, b.ranked, a.y_test, **how.dependence._asdict())
        if not rows.se > 0:
            return replace(rows, difference=difference)
        spread = Spread(rows.se, rows.degrees, rows.basis, rows.note)
    se = spread.se * math.sqrt(1 + SHARED_NOISE * max(a.noise_share, b.noise_share))
    low, high, p = t_limits(difference, se, spread.degrees)
    low, high = np.clip([low, high], -1, 1).tolist()
    return AucComparison(difference, low, high, p, spread.basis, se, spread.note, spread.degrees)
