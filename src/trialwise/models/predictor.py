"""The one way to predict the next trial. A predictor is a few arrays, which JSON can hold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.errors import InputError

SavedPredictor = dict[str, Any]  # Its kind, and each of its arrays as lists.

_KINDS: dict[str, type["Predictor"]] = {}


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """What a fit needs to predict each next trial.

    Held-out sessions, forecasts, `predict` and simulation all call `logits`. A subclass is a dataclass
    whose fields are arrays or numbers, and those are what is saved.
    """

    uses_outcomes: ClassVar[bool] = True  # If not, rows can be predicted singly and in any order.

    def __init_subclass__(cls) -> None:
        _KINDS[cls.__name__] = cls

    @abstractmethod
    def logits(self, X: Floats, y: Floats, new_session: Bools | None) -> Floats:
        """Return each row's logit, given the outcomes of the rows before it. It is NaN where X is blank.

        `y` is NaN where there is no outcome. `new_session` marks the rows on which a session starts, and
        is None if there are no sessions. An unmarked first row follows the last one that was fitted.
        """

    def well_formed(self) -> bool:
        """Tell whether the arrays' shapes agree, which kernels take on trust."""
        return True

    def to_dict(self) -> SavedPredictor:
        arrays = {field.name: np.asarray(getattr(self, field.name)).tolist() for field in fields(self)}
        return {"kind": type(self).__name__, **arrays}

    @staticmethod
    def from_dict(saved: SavedPredictor) -> "Predictor":
        refusal = InputError("The saved model is damaged, or of a kind that is not loaded. Fit it again.")
        try:
            arrays = {name: np.array(value, np.float64) for name, value in saved.items() if name != "kind"}
            predictor = _KINDS[saved["kind"]](**arrays)
            well_formed = predictor.well_formed()
        except (KeyError, TypeError, ValueError):
            raise refusal from None
        if not well_formed:
            raise refusal
        return predictor


@dataclass(frozen=True, eq=False)
class FixedWeights(Predictor):
    """Weights that no outcome changes: one set, or a set for each row."""

    uses_outcomes: ClassVar[bool] = False
    weights: Floats

    def logits(self, X: Floats, y: Floats, new_session: Bools | None) -> Floats:
        return predict_logits(self.weights, X)


def sigmoid(logits: Floats) -> Floats:
    """Return the probabilities that have these logits."""
    odds = np.exp(-np.abs(logits))
    return np.where(logits >= 0, 1.0, odds) / (1 + odds)


def predict_logits(weights: Floats, X: Floats) -> Floats:
    """Return each row's `w · x`, NaN where X is blank or infinite. Equal rows give identical results."""
    if weights.shape[-1:] != X.shape[1:]:
        raise InputError(f"Weights of shape {weights.shape} do not suit an X of shape {X.shape}.")
    logits = np.empty(len(X))
    _row_products(np.atleast_2d(weights), X, logits)
    return logits


@kernel(reads(ndim=2), reads(ndim=2), writes())
def _row_products(weights: Floats, X: Floats, logits: Floats) -> None:
    last = len(weights) - 1
    for t in range(len(X)):
        row = np.uint64(min(t, last))
        total = 0.0
        for k in range(X.shape[1]):
            total += weights[row, k] * X[t, k]
        logits[t] = total if abs(total) < np.inf else np.nan
