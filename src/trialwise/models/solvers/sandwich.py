"""Errors of fixed weights from how much groups, or stretches of time, disagree about them."""

from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats, Ints
from trialwise.estimates.measures import Measurement
from trialwise.metrics.basis import NO_BASIS, Basis
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import t_limits
from trialwise.metrics.order import is_sorted
from trialwise.metrics.placements import FEWEST_UNITS
from trialwise.models.problem import Problem
from trialwise.outcomes import has_outcome

_MOST_CORRECTED = 200  # The largest units get the small-sample correction; any others hardly need it.
_MOST_CELLS = 20_000_000
_MANY_UNITS = 20  # Fewer can agree by luck, so their limits are never let fall inside the model's own.
# Missing mild dependence costs more here than a wide interval does, hence a laxer test than the AUC's.
_DEPENDENCE_P = 0.05
# With this share of the information on a direction, no other unit says anything of it, so the model must.
_SOLE_SHARE = 0.98


class RobustLimits(NamedTuple):
    """Each parameter's error, 95% limits and p-value, and what those rest on."""

    sd: Floats
    low: Floats
    high: Floats
    p: Floats
    basis: Basis

    def applied_to(self, parameter: Measurement, place: int) -> Measurement:
        """Return a parameter's estimate with these errors. One that is unknown gets none."""
        if not parameter.is_known:
            return parameter._replace(basis=self.basis)
        sd, low, high, p = (float(values[place]) for values in (self.sd, self.low, self.high, self.p))
        return parameter._replace(sd=sd, low=low, high=high, p=p, basis=self.basis)


def robust_limits(
    estimates: Floats, root: Floats, slopes: Floats, p: Floats, problem: Problem, dependence: Dependence
) -> RobustLimits:
    """Return errors for the estimates that allow for the rows' dependence.

    `slopes` is the (K, n) gradient of each row's logit in coordinates where the posterior is standard normal,
    and `root` turns a step in those into one in the estimates. `p` is each row's fitted probability.
    """
    y = problem.outcomes
    scores = slopes * (y - p)
    if dependence.ordered is None and is_sorted(y):
        dependence = dependence._replace(ordered=False)
    units, basis = dependence.grouping(has_outcome(problem.y), scores, p=_DEPENDENCE_P)

    independent = _limits(estimates, (root**2).sum(axis=1), np.full(len(root), np.inf), basis)
    if units is None:
        return independent
    n_units = units.max() + 1
    if n_units < FEWEST_UNITS:
        unknown = np.full(len(root), np.nan)
        return RobustLimits(unknown, unknown, unknown, unknown, NO_BASIS)

    variance, degrees = _bell_mccaffrey(slopes * np.sqrt(p * (1 - p)), scores, units, root)
    clustered = _limits(estimates, variance, degrees, basis)
    if n_units >= _MANY_UNITS:
        return clustered
    return RobustLimits(
        sd=np.maximum(clustered.sd, independent.sd),
        low=np.minimum(clustered.low, independent.low),
        high=np.maximum(clustered.high, independent.high),
        p=np.maximum(clustered.p, independent.p),
        basis=basis,
    )


def _limits(estimates: Floats, variance: Floats, degrees: Floats, basis: Basis) -> RobustLimits:
    sd = np.sqrt(variance)
    low, high, p = np.array([t_limits(*row) for row in zip(estimates, sd, degrees, strict=True)]).T
    return RobustLimits(sd, low, high, p, basis)


def _bell_mccaffrey(design: Floats, scores: Floats, units: Ints, root: Floats) -> tuple[Floats, Floats]:
    """Return each estimate's variance and degrees of freedom.

    A unit pulls the fit towards itself by its share of the information, so its score is inflated. In the
    subscripts, g is a unit, w an estimate, and d one of the directions in which a unit has a share.
    """
    width = len(design)
    unit_scores = np.array([np.bincount(units, row) for row in scores]).T
    leverage = np.bincount(units, np.einsum("kt,kt->t", design, design))
    n_corrected = max(min(_MOST_CORRECTED, _MOST_CELLS // width**2), 1)
    large = np.argsort(-leverage, kind="stable")[:n_corrected]

    shares, directions = np.linalg.eigh(_information_of(large, design, units))
    sole_source = shares > _SOLE_SHARE
    inflation = np.where(sole_source, 0.0, 1 / np.sqrt(np.maximum(1 - shares, 0.02)))
    along = root @ directions
    inflated = along * inflation[:, np.newaxis]
    influence = unit_scores @ root.T / np.sqrt(1 - np.minimum(leverage / width, _SOLE_SHARE))[:, np.newaxis]
    influence[large] = np.einsum("gwd,gkd,gk->gw", inflated, directions, unit_scores[large], optimize=True)
    prior_share = np.eye(width) - design @ design.T
    variance = (influence**2).sum(axis=0) + np.abs(np.einsum("wj,wj->w", root @ prior_share, root))
    variance += np.einsum("gwd,gd->w", along**2, sole_source)

    # Satterthwaite's degrees of freedom, were rows independent. The small units add to the mean only.
    moved = ((inflated * shares[:, np.newaxis]) @ directions.transpose(0, 2, 1)).transpose(1, 0, 2)
    overlap = -moved @ moved.transpose(0, 2, 1)
    diagonal = np.arange(len(large))
    overlap[:, diagonal, diagonal] += np.einsum("gwd,gd->gw", inflated**2, shares).T
    mean = np.trace(overlap, axis1=1, axis2=2)
    if len(large) < len(leverage):
        of_small_units = np.einsum("wj,wj->w", root, root) - np.einsum("gwd,gd->w", along**2, shares)
        mean += np.maximum(of_small_units, 0)
    degrees = mean**2 / np.maximum((overlap**2).sum(axis=(1, 2)), 1e-300)
    return variance, degrees.clip(1, len(leverage) - 1)


def _information_of(chosen: Ints, design: Floats, units: Ints) -> Floats:
    """Return the (K, K) information in the rows of each chosen unit."""
    order = np.argsort(units, kind="stable")
    ends = np.cumulative_sum(np.bincount(units), include_initial=True)
    blocks = (design[:, order[ends[unit] : ends[unit + 1]]] for unit in chosen)
    return np.array([block @ block.T for block in blocks])
