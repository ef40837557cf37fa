"""Errors of fixed weights from how much groups, or stretches of time, disagree about them."""

from typing import Any

import numpy as np

from trialwise.arrays import Floats, Ints
from trialwise.metrics.basis import NO_BASIS
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import t_limits
from trialwise.metrics.order import is_sorted
from trialwise.metrics.placements import FEWEST_UNITS
from trialwise.models.problem import Problem
from trialwise.outcomes import has_outcome

_MOST_CORRECTED = 200  # The largest units get the small-sample correction; any others hardly need it.
_MOST_CELLS = 20_000_000
_MANY_UNITS = 20  # Fewer can agree by luck, so their limits are never let fall inside the model's own.


def robust_limits(
    estimates: Floats, root: Floats, slopes: Floats, p: Floats, problem: Problem, dependence: Dependence
) -> dict[str, Any]:
    """Each estimate's error, 95% limits and p-value, and the units that those come from.

    `slopes` is the (K, n) gradient of each row's logit in coordinates where the posterior is standard normal,
    and `root` turns a step in those into one in the estimates. `p` is each row's fitted probability.
    """
    y = problem.outcomes
    scores = slopes * (y - p)
    if dependence.ordered is None and is_sorted(y):
        dependence = dependence._replace(ordered=False)
    # Missing mild dependence costs more here than a wide interval does, hence a laxer test than the AUC's.
    units, basis = dependence.grouping(has_outcome(problem.y), scores, p=0.05)
    found = own = _limits(estimates, (root**2).sum(axis=1), np.full(len(root), np.inf))
    if units is not None and units.max() + 1 < FEWEST_UNITS:
        found, basis = {key: values * np.nan for key, values in own.items()}, NO_BASIS
    elif units is not None:
        found = _limits(estimates, *_bell_mccaffrey(slopes * np.sqrt(p * (1 - p)), scores, units, root))
        if units.max() + 1 < _MANY_UNITS:
            found = {key: (np.minimum if key == "low" else np.maximum)(found[key], own[key]) for key in own}
    return found | {"errors_from": np.full(len(root), str(basis))}


def _limits(estimates: Floats, variance: Floats, degrees: Floats) -> dict[str, Any]:
    sd = np.sqrt(variance)
    low, high, p = np.array([t_limits(*row) for row in zip(estimates, sd, degrees, strict=True)]).T
    return {"sd": sd, "low": low, "high": high, "p": p}


def _bell_mccaffrey(design: Floats, scores: Floats, units: Ints, root: Floats) -> tuple[Floats, Floats]:
    """A unit pulls the fit towards itself by its share of the information, so its score is inflated."""
    width = len(design)
    totals = np.array([np.bincount(units, row) for row in scores]).T
    leverage = np.bincount(units, np.einsum("kt,kt->t", design, design))
    large = np.argsort(-leverage, kind="stable")[: max(min(_MOST_CORRECTED, _MOST_CELLS // width**2), 1)]
    order = np.argsort(units, kind="stable")
    ends = np.cumulative_sum(np.bincount(units), include_initial=True)
    parts = (design[:, order[ends[unit] : ends[unit + 1]]] for unit in large)
    shares, axes = np.linalg.eigh(np.array([part @ part.T for part in parts]))
    alone = shares > 0.98  # No other unit says anything of such a direction, so the model must.
    inflation = np.where(alone, 0.0, 1 / np.sqrt(np.maximum(1 - shares, 0.02)))
    along = root @ axes  # (units, weights, directions)
    pulled = along * inflation[:, np.newaxis]
    influence = totals @ root.T / np.sqrt(1 - np.minimum(leverage / width, 0.98))[:, np.newaxis]
    influence[large] = np.einsum("gwd,gkd,gk->gw", pulled, axes, totals[large], optimize=True)
    prior_share = np.eye(width) - design @ design.T
    variance = (influence**2).sum(axis=0) + np.abs(np.einsum("wj,wj->w", root @ prior_share, root))
    variance += np.einsum("gwd,gd->w", along**2, alone)

    # Satterthwaite's degrees of freedom, were rows independent. The small units add to the mean only.
    own = np.einsum("gwd,gd->gw", pulled**2, shares)
    moved = ((pulled * shares[:, np.newaxis]) @ axes.transpose(0, 2, 1)).transpose(1, 0, 2)
    overlap = -moved @ moved.transpose(0, 2, 1)
    overlap[:, np.arange(len(large)), np.arange(len(large))] += own.T
    rest = np.einsum("wj,wj->w", root, root) - np.einsum("gwd,gd->w", along**2, shares)
    mean = np.trace(overlap, axis1=1, axis2=2) + np.maximum(rest, 0) * (len(large) < len(leverage))
    degrees = mean**2 / np.maximum((overlap**2).sum(axis=(1, 2)), 1e-300)
    return variance, degrees.clip(1, len(leverage) - 1)
