"""A quick stand-in for a long walk: weights stand still within stretches, under a Gaussian likelihood."""

import numpy as np
from numba import types

from trialwise.arrays import Floats, Ints
from trialwise.compiled import kernel, reads, writes
from trialwise.models.dynamic.walk import SESSION_STEP, Slope, Walk
from trialwise.models.solvers.newton import Expansion, Mode

_LEAST_CURVATURE = 1e-16  # With less, a row's vast target would drown the others in rounding.


class CondensedWalk(Walk):
    """The walk of some `weights` under one expansion, over at least `n_stretches` that span no two sessions.

    A QR rotation of a stretch's rows keeps what they say of fixed weights, and puts it all in as many rows
    as there are weights. Those are this walk's rows, and their `curvature` and `target` are its expansion.
    `one_a_stretch` picks the first row of each stretch, and `middles` has each stretch's middle among the
    original rows.
    """

    def __init__(
        self, walk: Walk, weights: Ints, curvature: Floats, target: Floats, n_stretches: float
    ) -> None:
        n_rows = len(target)
        width = len(weights)

        # Cut the rows at even intervals, and wherever a session starts.
        longest = max(int(n_rows / max(n_stretches, walk.n_steps[SESSION_STEP])), 1)
        session_starts = np.flatnonzero(walk.steps[:, SESSION_STEP])
        starts = np.union1d(np.arange(0, n_rows, longest), session_starts)
        stops = np.append(starts[1:], n_rows)
        self.middles = (starts + stops - 1) // 2

        # Rotate each stretch. The target goes along as a last column, and zeros pad a short stretch.
        tables = np.zeros((len(starts), width + 1, longest))
        _whiten(walk.values, weights, curvature, target, starts, stops, tables)
        rotated = np.asarray(np.linalg.qr(tables.mT, mode="r"))[:, :width]
        values = np.ascontiguousarray(rotated[..., :-1].reshape(-1, width).T)
        self.target = rotated[..., -1].flatten()
        self.curvature = np.ones(len(self.target))
        rows_per_stretch = rotated.shape[1]
        self.one_a_stretch = slice(None, None, rows_per_stretch)

        steps = np.zeros((len(self.target), 2))
        steps[self.one_a_stretch] = _steps_between(walk.steps, self.middles)
        super().__init__(values, steps, _marginal_prior(walk, weights), walk.drift[:, weights])

    def mode(self, drift: Floats, y: Floats, start: Expansion, tolerance: float) -> Mode:
        """Return the mode at this drift, which one solve finds exactly.

        Its log posterior lacks a constant, and its expansions are just `start`.
        """
        self.drift = np.ascontiguousarray(drift)
        logits, penalty = self._smooth(self.curvature, self.target)
        log_likelihood = np.sum(logits * (self.target - logits / 2))
        log_posterior = float(log_likelihood - penalty / 2)
        return Mode(start, start, log_posterior, last_step=0.0, converged=True)

    def slope(self, mode: Mode) -> Slope:
        """Return the gradient at the mode that was found last. Here the curvature does not move with it."""
        _, information = self._logit_variances(self.curvature)
        steps = self.steps[self.one_a_stretch]
        pulls = self._pulls[self.one_a_stretch]
        squared_pulls = np.einsum("ti,tk->ik", steps, pulls**2)
        return Slope(self.log_evidence(mode), (squared_pulls - information) / 2, information)


def _steps_between(steps: Floats, rows: Ints) -> Floats:
    """Return how many steps of each kind lead to each of `rows` from the one before."""
    after_previous = np.append(0, rows[:-1] + 1)
    return np.add.reduceat(steps[: rows[-1] + 1], after_previous)


def _marginal_prior(walk: Walk, weights: Ints) -> Floats:
    """Return the kernels' `prior` for some of a walk's weights."""
    prior = np.ascontiguousarray(walk.prior[:, weights[:, np.newaxis], weights])
    if len(weights) < len(walk.values):
        # A block of the covariance is still a covariance, but a block of the whitening does not whiten it.
        covariance = prior[0]
        prior[1] = np.linalg.inv(np.linalg.cholesky(covariance))
    return prior


@kernel(
    reads(ndim=2),  # values
    reads(types.int64),  # weights
    reads(),  # curvature
    reads(),  # target
    reads(types.int64),  # starts
    reads(types.int64),  # stops
    writes(ndim=3),  # tables
)
def _whiten(
    values: Floats,
    weights: Ints,
    curvature: Floats,
    target: Floats,
    starts: Ints,
    stops: Ints,
    tables: Floats,
) -> None:
    """Fill each stretch's table with its columns and then its targets, rescaled to a curvature of 1."""
    for stretch in range(len(starts)):
        for i in range(stops[stretch] - starts[stretch]):
            row = np.uint64(starts[stretch] + i)
            root_curvature = np.sqrt(max(curvature[row], _LEAST_CURVATURE))
            for k in range(len(weights)):
                tables[stretch, k, i] = values[np.uint64(weights[k]), row] * root_curvature
            tables[stretch, len(weights), i] = target[row] / root_curvature
