"""Match the states of separately fitted animals, so that a state's estimates can be averaged over them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats, Ints
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates

_TEMPLATES = 12  # How many animals' own states the matching starts from, in turn.


class _Matching(NamedTuple):
    cost: float
    orders: Ints  # For each unit, its own index of each matched state.


def matched_numbers(
    units: Sequence[Estimates], model: str, scale: Mapping[str, float]
) -> list[tuple[int, ...]]:
    """Return, for each unit, the number that each of its states has in the whole study.

    Weights are compared in logits, by each column's `scale`. Matched states are numbered by mean occupancy.
    """
    occupancy = np.array([[state.value for state in unit.select(q.OCCUPANCY, model)] for unit in units])
    terms = list(dict.fromkeys(term for unit in units for term in unit.by_term(q.WEIGHT, model, state=1)))
    states = range(1, occupancy.shape[1] + 1)
    weights = [
        [[unit.get(q.WEIGHT, model, term=term, state=state).value for term in terms] for state in states]
        for unit in units
    ]
    # A very steep state differs little in behaviour from a steep one.
    profiles = np.arcsinh(np.nan_to_num(weights) * [scale.get(term, 1.0) for term in terms])

    matchings = (_settle(profiles, template) for template in profiles[:_TEMPLATES])
    orders = min(matchings, key=lambda matching: matching.cost).orders
    mean_occupancy = np.take_along_axis(occupancy, orders, 1).mean(axis=0)
    orders = orders[:, np.argsort(-mean_occupancy, kind="stable")]
    return [tuple((np.argsort(order) + 1).tolist()) for order in orders]


def _settle(profiles: Floats, template: Floats) -> _Matching:
    """Match each unit to a template, make their mean the template, and repeat."""
    from scipy.optimize import linear_sum_assignment

    last_cost = np.inf
    while True:
        distances = ((template[:, np.newaxis] - profiles[:, np.newaxis]) ** 2).sum(axis=-1)
        orders = np.array([linear_sum_assignment(unit)[1] for unit in distances])
        lined_up = np.take_along_axis(profiles, orders[..., np.newaxis], 1)
        template = lined_up.mean(axis=0)
        cost = float(((lined_up - template) ** 2).sum())
        if cost >= last_cost - 1e-12:
            return _Matching(cost, orders)
        last_cost = cost
