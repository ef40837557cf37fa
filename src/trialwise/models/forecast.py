"""One-step-ahead prediction: each row is predicted before its outcome updates the weights."""

import numpy as np

from trialwise.arrays import Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.models.fit import Fit
from trialwise.models.problem import Problem

_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(24)


def forecast_logits(fit: Fit, future: Problem) -> Floats:
    """Predict the rows that follow those fitted, averaging over the weights' uncertainty.

    The posterior is kept Gaussian by matching its moments after each outcome. A filter linearised at the
    smoothed weights would be simpler, but would have seen the future.
    """
    drift = np.tile(fit.sigma**2, (len(future.y), 1))
    if fit.session_sigma is not None:
        drift[future.new_session] = fit.session_sigma**2
    mean, logits = np.atleast_2d(fit.weights)[-1].copy(), np.empty(len(future.y))
    _filter(future.X, future.y, drift, mean, fit.covariance.copy(), np.empty(len(mean)), logits)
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
