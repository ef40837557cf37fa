"""The scale on which drift is searched and averaged, and how sharp the evidence should be on it.

The scale is `u = log1p(variance / floor)`, where the floor is about the least drift that the data could
show. Unlike in log variance, the evidence is not flat near zero there, and zero itself can be reached.
"""

import numpy as np
from numba import types

from trialwise.arrays import Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.models.dynamic.walk import SESSION_STEP, Walk

TINY = 1e-300  # Keeps a divisor above zero, and changes no other number.
# Drift starts to show when, over all the steps, it reaches some three standard errors of the weight.
_VISIBLE_VARIANCE = 10  # In squared standard errors.
_LEAST_FISHER_INFORMATION = 1e-3  # Keeps steps finite where the data say nothing of a drift.


def least_visible_drift(walk: Walk, curvature: float | Floats, ceiling: Floats) -> Floats:
    """Return the (2, K) floors: the least variance of a step that the data could show, up to `ceiling`."""
    curvature = np.broadcast_to(curvature, len(walk.steps))
    weight_precision = np.einsum("kt,kt,t->k", walk.values, walk.values, curvature)
    floor = _VISIBLE_VARIANCE / np.maximum(np.outer(walk.n_steps, weight_precision), TINY)
    return np.minimum(floor, ceiling)


def expected_stiffness(walk: Walk, information: Floats, floor: Floats) -> Floats:
    """Return the (2, K) roots of a random walk's Fisher information on `u`, at the walk's drift."""
    stiffness = np.empty(floor.shape)
    n_session_steps = max(walk.n_steps[SESSION_STEP], 1)
    _stiffness(information, walk.drift, floor, n_session_steps, stiffness)
    return stiffness


@kernel(reads(ndim=2), reads(ndim=2), reads(ndim=2), types.float64, writes(ndim=2))
def _stiffness(
    information: Floats, drift: Floats, floor: Floats, n_session_steps: float, stiffness: Floats
) -> None:
    """Fill `stiffness`. The Fisher information is a share of the square of the information on `u`."""
    for k in range(drift.shape[1]):
        degrees_of_freedom = abs(information[0, k] * drift[0, k]) + abs(information[1, k] * drift[1, k])
        for kind in range(2):
            information_on_u = information[kind, k] * (drift[kind, k] + floor[kind, k])
            # This joins the share's limits: 1/5 for little drift, and 1 / (4 degrees of freedom) for much.
            share = 1 / (5 + 4 * degrees_of_freedom)
            if kind == 1:  # Steps between sessions are few, and so each may also be seen on its own.
                share += 1 / (2 * n_session_steps)
            stiffness[kind, k] = np.sqrt(information_on_u**2 * share + _LEAST_FISHER_INFORMATION)
