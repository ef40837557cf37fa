"""How far drifting weights may be off, once the uncertainty of a learnt drift is counted.

For each weight in turn, its drift runs over a grid, with a flat prior on sigma and the other drifts held.
The paths' variances, and their spread about the fitted path, are averaged by the evidence of each.
"""

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.models.search import expected_stiffness, least_visible_drift
from trialwise.models.walk import Walk

_REFITTED = 6  # With more weights than this, those least related to the one in hand stay on their paths.
_NEGLIGIBLE = 3.5  # The fall in log posterior at which a grid ends.
_MOST_STEPS = 12


def averaged_variance(
    walk: Walk, curvature: Floats, target: Floats, combination: Floats, learnt: Bools, ceiling: Floats
) -> Floats:
    """The (T, K + 1) variances of `Walk.spread`, over the `learnt` entries of the drift."""
    path, _ = walk.path(curvature, target)
    variance, _, information = walk.spread(curvature, combination)
    if not learnt.any():
        return variance
    floor, stride = np.zeros((2, *learnt.shape))
    floor[learnt] = least_visible_drift(walk, curvature, ceiling, learnt)
    stiffness = expected_stiffness(information[learnt], walk.drift[learnt], floor[learnt])
    stride[learnt] = np.minimum(1.5 / stiffness, 1.2)
    logits = np.einsum("kt,tk->t", walk.values, path)
    for k in np.flatnonzero(learnt.any(axis=0)).tolist():
        block = _related(walk.values, curvature, k)
        values = walk.values[block]
        held = logits - np.einsum("kt,tk->t", values, path[:, block])
        prior = np.ascontiguousarray(walk.prior[:, block[:, np.newaxis], block])
        if len(block) < len(walk.values):
            prior[1] = np.linalg.inv(np.linalg.cholesky(prior[0]))
        grid = _Grid(Walk(values, walk.steps, prior, walk.drift[:, block]), int(np.argmax(block == k)))
        grid.centre_on(curvature, target - curvature * held, combination[block])
        for kind in np.flatnonzero(learnt[:, k]).tolist():
            own, combined = grid.added_variance(kind, floor[kind, k], stride[kind, k], ceiling[kind, k])
            variance[:, k] += np.maximum(own, -variance[:, k] / 2)
            variance[:, -1] += np.maximum(combined, -variance[:, -1] / 2)
    return variance


def _related(values: Floats, curvature: Floats, k: int) -> Ints:
    if len(values) <= _REFITTED:
        return np.arange(len(values))
    sizes = np.sqrt(np.einsum("kt,kt,t->k", values, values, curvature))
    likeness = np.abs(np.einsum("kt,t->k", values, values[k] * curvature)) / np.maximum(sizes, 1e-300)
    likeness[k] = np.inf
    return np.sort(np.argsort(-likeness, kind="stable")[:_REFITTED])


class _Grid:
    """Refits of a few weights, as the drift of one of them changes."""

    def __init__(self, walk: Walk, k: int) -> None:
        self.walk, self.k = walk, k

    def centre_on(self, curvature: Floats, target: Floats, combination: Floats) -> None:
        self.curvature, self.target, self.combination = curvature, target, combination
        path, self.log_evidence = self.walk.path(curvature, target)
        self.means, self.variances = self._moments(path)

    def added_variance(self, kind: int, floor: float, stride: float, ceiling: float) -> Floats:
        """(2, T): for the weight itself, and for the combination."""
        fitted = self.walk.drift[kind, self.k]
        start, top = np.log1p(fitted / floor), np.log1p(ceiling / floor)
        drifts, log_evidences, added = [fitted], [0.0], [np.zeros_like(self.means)]
        for direction, end in ((1, top), (-1, 0.0)):
            u = start
            for _ in range(_MOST_STEPS):
                if direction * (end - u) < 1e-6:
                    break
                u = np.clip(u + direction * stride, 0, top)
                self.walk.drift[kind, self.k] = drift = floor * np.expm1(u)
                path, log_evidence = self.walk.path(self.curvature, self.target)
                means, variances = self._moments(path)
                drifts.append(drift)
                log_evidences.append(log_evidence - self.log_evidence)
                added.append(variances - self.variances + (means - self.means) ** 2)
                if log_evidences[-1] + (u - start) / 2 < -_NEGLIGIBLE:
                    break
        self.walk.drift[kind, self.k] = fitted
        order = np.argsort(drifts)
        widths = np.diff(np.sqrt(drifts)[order][[0, *range(len(order)), -1]])
        masses = (widths[1:] + widths[:-1] + 1e-300) * np.exp(
            np.array(log_evidences)[order] - max(log_evidences)
        )
        return np.einsum("g,git->it", masses / masses.sum(), np.array(added)[order])

    def _moments(self, path: Floats) -> tuple[Floats, Floats]:
        variance = self.walk.spread(self.curvature, self.combination).variance
        means = [path[:, self.k], np.einsum("tk,k->t", path, self.combination)]
        return np.array(means), np.array([variance[:, self.k], variance[:, -1]])
