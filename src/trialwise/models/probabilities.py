"""Probabilities from weights that a user holds."""

from numpy.typing import ArrayLike

from trialwise.arrays import Floats, as_array, as_floats, check_aligned
from trialwise.errors import InputError
from trialwise.models.predictor import predict_logits, sigmoid
from trialwise.models.problem import as_design


def predict_prob(weights: ArrayLike, X: ArrayLike) -> Floats:
    """The probability of a positive outcome on each row.

    Parameters
    ----------
    weights : array, (K,) or (T, K)
        One set of weights, or one for each row.
    X : array, (T, K)

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.predict_prob([0.0, 2.0], [[1, 0], [1, 1]]).round(3)
    array([0.5  , 0.881])
    """
    if hasattr(weights, "columns"):
        check_aligned(weights=weights, X=X)
    elif hasattr(weights, "iloc") and hasattr(X, "columns"):
        check_aligned(weights=weights, **{"X.iloc[0]": X.dtypes})  # type: ignore[union-attr]
    design = as_design(X)
    w = as_floats(as_array(weights, "weights"), "weights")
    if w.shape not in (design.shape, design.shape[1:]):
        raise InputError(
            f"For X of shape {design.shape}, weights must have shape {design.shape[1:]} or {design.shape}, "
            f"not {w.shape}. The order is predict_prob(weights, X)."
        )
    return sigmoid(predict_logits(w, design))
