"""One-step-ahead prediction: each row is predicted before its outcome updates the weights."""

from dataclasses import dataclass

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.models.predictor import Predictor, predict_logits

_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(24)


@dataclass(frozen=True, eq=False)
class UpdatedWeights(Predictor):
    """Gaussian weights on scaled columns, which `basis` turns into weights on X.

    The posterior is kept Gaussian by matching its moments after each outcome. A filter linearised at the
    smoothed weights would be simpler, but would have seen the future.
    """

    basis: Floats
    mean: Floats
    covariance: Floats
    drift: Floats  # (2, K): the variance of an ordinary step, and of one into a new session.

    def well_formed(self) -> bool:
        k = self.mean.size
        shapes = self.mean.shape, self.basis.shape, self.covariance.shape, self.drift.shape
        return shapes == ((k,), (k, k), (k, k), (2, k))

    def logits(self, X: Floats, y: Floats, new_session: Bools | None) -> Floats:
        if np.isnan(y).all():
            return predict_logits(self.basis @ self.mean, X)
        kinds = np.zeros(len(y), np.intp) if new_session is None else new_session.astype(np.intp)
        return self.filtered(X, y, self.drift[kinds])

    def filtered(self, X: Floats, y: Floats, steps: Floats) -> Floats:
        """Predict, given the (T, K) variances of the step into each row."""
        scaled, logits = np.einsum("tj,jk->tk", X, self.basis, order="C"), np.empty(len(y))
        _filter(scaled, y, steps, self.mean.copy(), self.covariance.copy(), np.empty(len(self.mean)), logits)
        return logits


@kernel(reads(ndim=2), reads(), reads(ndim=2), writes(), writes(ndim=2), writes(), writes())
def _filter(X: Floats, y: Floats, drift: Floats, mean: Floats, P: Floats, g: Floats, logits: Floats) -> None:
    width = len(mean)
    for t in range(len(y)):
        centre = variance = 0.0
        for j in range(width):
            P[j, j] += drift[t, j]
            g[j] = 0.0
            for k in range(width):
                g[j] += P[j, k] * X[t, k]
            centre += mean[j] * X[t, j]
            variance += g[j] * X[t, j]
        if variance <= 0 or not np.isfinite(centre + variance):
            logits[t] = centre if variance <= 0 else np.nan
            continue

        sd = np.sqrt(variance)
        yes = no = first = second = 0.0
        for i in range(len(_NODES)):
            odds = np.exp(min(max(centre + sd * _NODES[i], -600.0), 600.0))
            mass_no = _MASSES[i] / (1 + odds)
            yes += mass_no * odds
            no += mass_no
            seen = mass_no * odds if y[t] == 1 else mass_no
            first += seen * _NODES[i]
            second += seen * _NODES[i] ** 2
        logits[t] = np.log(yes / no)
        if np.isnan(y[t]):
            continue

        shift = first / (yes if y[t] == 1 else no)
        kept = min(max(second / (yes if y[t] == 1 else no) - shift**2, 1e-6), 1.0)
        for j in range(width):
            mean[j] += g[j] * (shift / sd)
            for k in range(width):
                P[j, k] -= g[j] * g[k] * ((1 - kept) / variance)
