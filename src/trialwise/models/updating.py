"""One-step-ahead prediction: each row is predicted before its outcome updates the weights."""

from dataclasses import dataclass

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.models.predictor import Predictor, predict_logits

# Gauss-Hermite quadrature, for averages over a standard normal. The masses do not sum to 1.
_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(24)
_LARGEST_LOGIT = 600.0  # Its odds do not overflow.
_LEAST_VARIANCE_KEPT = 1e-6  # One outcome leaves at least this share of a logit's variance.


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
        if np.isnan(y).all():  # Nothing can be learnt, so the last weights stand.
            return predict_logits(self.basis @ self.mean, X)
        scaled = np.einsum("tj,jk->tk", X, self.basis, order="C")
        steps = self.step_variances(len(y), new_session)
        logits = np.empty(len(y))
        _filter(scaled, y, steps, self.mean.copy(), self.covariance.copy(), np.empty(len(self.mean)), logits)
        return logits

    def step_variances(self, n_rows: int, new_session: Bools | None) -> Floats:
        """Return the (T, K) variances of the step into each row."""
        kinds = np.zeros(n_rows, np.intp) if new_session is None else new_session.astype(np.intp)
        return self.drift[kinds]


@kernel(reads(ndim=2), reads(), reads(ndim=2), writes(), writes(ndim=2), writes(), writes())
def _filter(
    X: Floats, y: Floats, drift: Floats, mean: Floats, covariance: Floats, gain: Floats, logits: Floats
) -> None:
    """Fill each row's predicted logit, and then update the weights' `mean` and `covariance` on its outcome.

    `drift` has the (T, K) variances of the step into each row, and `gain` is working memory.
    """
    width = len(mean)
    for t in range(len(y)):
        # Let the weights drift, and find the Gaussian that they give this row's logit.
        logit_mean = logit_variance = 0.0
        for j in range(width):
            covariance[j, j] += drift[t, j]
            gain[j] = 0.0  # The covariance of weight j with the logit.
            for k in range(width):
                gain[j] += covariance[j, k] * X[t, k]
            logit_mean += mean[j] * X[t, j]
            logit_variance += gain[j] * X[t, j]
        if logit_variance <= 0 or not np.isfinite(logit_mean + logit_variance):
            # The logit is certain, or X is blank here. Either way there is nothing to learn.
            logits[t] = logit_mean if logit_variance <= 0 else np.nan
            continue

        # Average over that Gaussian: for the chance of each outcome, and for the moments of the
        # standardised logit, given the outcome that was seen.
        logit_sd = np.sqrt(logit_variance)
        total_yes = total_no = 0.0
        first_moment = second_moment = 0.0
        for i in range(len(_NODES)):
            odds = np.exp(min(max(logit_mean + logit_sd * _NODES[i], -_LARGEST_LOGIT), _LARGEST_LOGIT))
            mass_no = _MASSES[i] / (1 + odds)
            total_yes += mass_no * odds
            total_no += mass_no
            mass_seen = mass_no * odds if y[t] == 1 else mass_no
            first_moment += mass_seen * _NODES[i]
            second_moment += mass_seen * _NODES[i] ** 2
        logits[t] = np.log(total_yes / total_no)
        if np.isnan(y[t]):
            continue

        # Move the weights so that the logit has those moments.
        total_seen = total_yes if y[t] == 1 else total_no
        shift_in_sds = first_moment / total_seen
        variance_kept = second_moment / total_seen - shift_in_sds**2
        variance_kept = min(max(variance_kept, _LEAST_VARIANCE_KEPT), 1.0)
        for j in range(width):
            mean[j] += gain[j] * (shift_in_sds / logit_sd)
            for k in range(width):
                covariance[j, k] -= gain[j] * gain[k] * ((1 - variance_kept) / logit_variance)
