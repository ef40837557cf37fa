"""How far drifting weights may be off, once the uncertainty of a learnt drift is counted.

For each weight in turn, its drift runs over a grid, with a flat prior on sigma and the other drifts held.
The paths' variances, and their spread about the fitted path, are averaged by the evidence of each.
What that adds changes slowly, so it is found on a condensed walk.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.models.dynamic.condensed import CondensedWalk
from trialwise.models.dynamic.drift_scale import TINY, expected_stiffness, least_visible_drift
from trialwise.models.dynamic.walk import ORDINARY_STEP, SESSION_STEP, Walk

_MOST_REFITTED = 6  # With more weights than this, those least related to the one in hand stay on their paths.
FEWEST_STRETCHES = 100  # In the condensed walk.
STRETCHES_PER_DEGREE = 6  # It also has at least so many for each degree of freedom of its liveliest weight.

# The grid, which is even in the `u` of `drift_scale`.
_STRIDE_IN_SDS = 1.5  # Its spacing, in the SDs that theory expects of `u`.
_LONGEST_STRIDE = 1.2  # For where the data say little of a drift.
_MOST_STRIDES = 12  # To each side of the fitted drift.
_NEGLIGIBLE = 3.5  # The fall in log posterior at which a side ends.
_AT_END = 1e-6  # A side also ends this near to zero drift, or to the ceiling.


def averaged_variance(
    walk: Walk, curvature: Floats, target: Floats, combination: Floats, learnt: Bools, ceiling: Floats
) -> Floats:
    """Return the (T, K + 1) variances of `Walk.spread`, averaged over the `learnt` entries of the drift."""
    path, _ = walk.path(curvature, target)
    variance, _, information = walk.spread(curvature, combination)
    if not learnt.any():
        return variance

    floor = least_visible_drift(walk, curvature, ceiling)
    stride = np.minimum(_STRIDE_IN_SDS / expected_stiffness(walk, information, floor), _LONGEST_STRIDE)
    degrees_of_freedom = np.sum(information * walk.drift, axis=0)
    logits = np.einsum("kt,tk->t", walk.values, path)
    rows = np.arange(len(path))
    has_learnt_drift = learnt[ORDINARY_STEP] | learnt[SESSION_STEP]

    for related, served_weights in _related_weights(walk.values, curvature, has_learnt_drift).items():
        # The other weights stay on their paths, so their part of each logit comes out of the target.
        refitted = np.array(related)
        held_logits = logits - np.einsum("kt,tk->t", walk.values[refitted], path[:, refitted])
        n_stretches = max(FEWEST_STRETCHES, STRETCHES_PER_DEGREE * degrees_of_freedom[refitted].max())
        condensed = CondensedWalk(walk, refitted, curvature, target - curvature * held_logits, n_stretches)
        grid = _Grid(condensed, combination[refitted])

        for k in served_weights:
            for kind in np.flatnonzero(learnt[:, k]).tolist():
                added_to_weight, added_to_combination = grid.added_variance(
                    kind, related.index(k), floor[kind, k], stride[kind, k], ceiling[kind, k]
                )
                _add_to_rows(variance[:, k], rows, condensed.middles, added_to_weight)
                _add_to_rows(variance[:, -1], rows, condensed.middles, added_to_combination)
    return variance


def _add_to_rows(variance: Floats, rows: Ints, middles: Ints, added: Floats) -> None:
    """Add in place what was found at the stretches' middles. It may take away at most half of a variance."""
    variance += np.maximum(np.interp(rows, middles, added), -variance / 2)


def _related_weights(values: Floats, curvature: Floats, wanted: Bools) -> dict[tuple[int, ...], list[int]]:
    """Map each set of weights that are refitted together to the wanted ones that it serves."""
    precision = (values * curvature) @ values.T
    # Within a row, this ranks the other weights as the cosines between their columns would.
    likeness = np.abs(precision) / np.maximum(np.sqrt(precision.diagonal()), TINY)
    np.fill_diagonal(likeness, np.inf)  # A weight is always in its own set.

    served_weights = defaultdict(list)
    for k in np.flatnonzero(wanted).tolist():
        most_related = np.argsort(-likeness[k], kind="stable")[:_MOST_REFITTED]
        related = tuple(sorted(most_related.tolist()))
        served_weights[related].append(k)
    return served_weights


class _Refit(NamedTuple):
    """The posterior of a condensed walk at one drift."""

    log_evidence: float
    means: Floats  # (stretches, weights + 1): of each weight, and then of their combination.
    variances: Floats  # Likewise.


class _Grid:
    """Refits of a few weights, as the drift of one of them changes."""

    def __init__(self, walk: CondensedWalk, combination: Floats) -> None:
        self.walk = walk
        self.combination = combination
        self.fitted = self._refit()

    def added_variance(self, kind: int, k: int, floor: float, stride: float, ceiling: float) -> Floats:
        """Return the (2, stretches) variance that doubt about one drift adds: to weight k, and combined."""
        refits = self._refits_by_drift(kind, k, floor, stride, ceiling)
        drifts = sorted(refits)
        log_evidences = np.array([refits[drift].log_evidence for drift in drifts])
        means = np.array([refits[drift].means for drift in drifts])
        variances = np.array([refits[drift].variances for drift in drifts])

        added = variances - self.fitted.variances + (means - self.fitted.means) ** 2
        return np.einsum("g,gsi->is", _posterior_masses(drifts, log_evidences), added[..., [k, -1]])

    def _refits_by_drift(
        self, kind: int, k: int, floor: float, stride: float, ceiling: float
    ) -> dict[float, _Refit]:
        """Return the refit at each point of one drift's grid, going up from the fitted one and then down."""
        fitted_drift = self.walk.drift[kind, k]
        fitted_u = np.log1p(fitted_drift / floor)
        highest_u = np.log1p(ceiling / floor)
        refits = {fitted_drift: self.fitted}
        for direction, end in ((1, highest_u), (-1, 0.0)):
            u = fitted_u
            for _ in range(_MOST_STRIDES):
                if direction * (end - u) < _AT_END:
                    break
                u = min(max(u + direction * stride, 0), highest_u)
                drift = floor * np.expm1(u)
                self.walk.drift[kind, k] = drift
                refits[drift] = self._refit()

                log_evidence_ratio = refits[drift].log_evidence - self.fitted.log_evidence
                log_prior_ratio = (u - fitted_u) / 2  # A flat prior on sigma grows about so with `u`.
                if log_evidence_ratio + log_prior_ratio < -_NEGLIGIBLE:
                    break
        self.walk.drift[kind, k] = fitted_drift
        return refits

    def _refit(self) -> _Refit:
        """Return the posterior at the drift that the walk now has."""
        walk = self.walk
        path, log_evidence = walk.path(walk.curvature, walk.target)
        variances = walk.spread(walk.curvature, self.combination).variance[walk.one_a_stretch]
        weights = path[walk.one_a_stretch]
        means = np.column_stack([weights, np.einsum("sk,k->s", weights, self.combination)])
        return _Refit(log_evidence, means, variances)


def _posterior_masses(drifts: list[float], log_evidences: Floats) -> Floats:
    """Return each sorted drift's share of the posterior, by the trapezoid rule with a flat prior on sigma."""
    sigmas = np.sqrt([drifts[0], *drifts, drifts[-1]])  # The repeats give each end a gap of zero beyond it.
    gaps = np.diff(sigmas)
    widths = gaps[1:] + gaps[:-1] + TINY
    masses = widths * np.exp(log_evidences - log_evidences.max())
    return masses / masses.sum()
