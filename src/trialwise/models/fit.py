"""A fitted model, and predictions from its weights."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, as_array, as_floats
from trialwise.compiled import kernel, reads, writes
from trialwise.errors import InputError
from trialwise.models.problem import as_design

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The posterior of a model's weights, in the units of X.

    Attributes
    ----------
    model : str
        "static" or "dynamic".
    names : tuple of str
        The columns of X.
    weights, weight_sd : ndarray
        The most probable weights given every scored row, and their SDs: (K,), or (T, K) if dynamic.
    covariance : ndarray
        The (K, K) covariance of the weights on the last row.
    sigma : ndarray
        Each weight's drift SD per row; 0 in the static model.
    session_sigma : ndarray or None
        Each weight's drift SD into a new session, where a dynamic model was given sessions.
    log_evidence : float
        Laplace's approximation to the log probability of the outcomes.
    converged : bool
        Whether the weights and any search for `sigma` both met their tolerances.
    sigma_at_bound : ndarray of bool
        The weights whose learnt drift stopped at the top of its range.
    notes : tuple of str
        Anything that should temper trust in the fit.
    """

    model: str
    names: tuple[str, ...]
    weights: Floats
    weight_sd: Floats
    covariance: Floats
    sigma: Floats
    session_sigma: Floats | None
    log_evidence: float
    converged: bool
    sigma_at_bound: Bools
    notes: tuple[str, ...] = ()

    @property
    def mean_weights(self) -> Floats:
        """The weights averaged over rows."""
        return np.atleast_2d(self.weights).mean(axis=0)

    def to_frame(self) -> "pd.DataFrame":
        """A row a weight. Dynamic weights and their SDs are averaged over time."""
        import pandas as pd

        columns = {"weight": self.mean_weights, "sd": np.atleast_2d(self.weight_sd).mean(axis=0)}
        if self.model == "dynamic":
            columns["sigma"] = self.sigma
        if self.session_sigma is not None:
            columns["session_sigma"] = self.session_sigma
        return pd.DataFrame(columns, index=pd.Index(self.names, name="column"))

    def __repr__(self) -> str:
        title = f"{self.model.capitalize()} fit, log evidence {self.log_evidence:.2f}"
        return "\n".join([title, self.to_frame().to_string(float_format="{:.4g}".format), *self.notes])


def predict_logits(weights: Floats, X: Floats) -> Floats:
    """Each row's `w · x`, NaN where X is blank or infinite. Equal rows give identical results."""
    logits = np.empty(len(X))
    _row_products(np.atleast_2d(weights), X, logits)
    return logits


def sigmoid(logits: Floats) -> Floats:
    odds = np.exp(-np.abs(logits))
    return np.where(logits >= 0, 1.0, odds) / (1 + odds)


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
    design, w = as_design(X), as_floats(as_array(weights, "weights"), "weights")
    if w.shape not in (design.shape, design.shape[1:]):
        raise InputError(
            f"For X of shape {design.shape}, weights must have shape {design.shape[1:]} or {design.shape}, "
            f"not {w.shape}. The order is predict_prob(weights, X)."
        )
    return sigmoid(predict_logits(w, design))


@kernel(reads(ndim=2), reads(ndim=2), writes())
def _row_products(weights: Floats, X: Floats, logits: Floats) -> None:
    last = len(weights) - 1
    for t in range(len(X)):
        row, total = np.uint64(min(t, last)), 0.0
        for k in range(X.shape[1]):
            total += weights[row, k] * X[t, k]
        logits[t] = total if abs(total) < np.inf else np.nan
