"""What a fit needs to predict rows after its own: a few arrays, which JSON can hold."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.errors import InputError


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    @abstractmethod
    def logits(self, X: Floats, y: Floats, new_session: Bools | None) -> Floats:
        """Predict each row before its outcome is seen. NaN where X is blank."""

    def to_dict(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **{name: value.tolist() for name, value in asdict(self).items()}}

    def well_formed(self) -> bool:
        """Whether the arrays' shapes agree, which kernels take on trust."""
        return True

    @staticmethod
    def from_dict(saved: dict[str, Any]) -> "Predictor":
        kinds: dict[str, Any] = {kind.__name__: kind for kind in Predictor.__subclasses__()}
        with suppress(KeyError, TypeError, ValueError):
            arrays = {name: np.array(value, np.float64) for name, value in saved.items() if name != "kind"}
            if (found := kinds[saved["kind"]](**arrays)).well_formed():
                return found
        raise InputError("The saved model is damaged, or of a kind that is not loaded. Fit it again.")


@dataclass(frozen=True, eq=False)
class FixedWeights(Predictor):
    weights: Floats

    def logits(self, X: Floats, y: Floats, new_session: Bools | None) -> Floats:
        return predict_logits(self.weights, X)


def predict_logits(weights: Floats, X: Floats) -> Floats:
    """Each row's `w · x`, NaN where X is blank or infinite. Equal rows give identical results."""
    if weights.shape[-1:] != X.shape[1:]:
        raise InputError(f"Weights of shape {weights.shape} do not suit an X of shape {X.shape}.")
    logits = np.empty(len(X))
    _row_products(np.atleast_2d(weights), X, logits)
    return logits


@kernel(reads(ndim=2), reads(ndim=2), writes())
def _row_products(weights: Floats, X: Floats, logits: Floats) -> None:
    last = len(weights) - 1
    for t in range(len(X)):
        row, total = np.uint64(min(t, last)), 0.0
        for k in range(X.shape[1]):
            total += weights[row, k] * X[t, k]
        logits[t] = total if abs(total) < np.inf else np.nan
