"""Match the states of separately fitted animals, so that a state's weights can be averaged over them."""

from collections.abc import Mapping

import numpy as np

from trialwise.arrays import Floats, Ints
from trialwise.models.fit import Tables

_TEMPLATES = 12


def match_states(model: str, tables: list[Tables], scale: Mapping[str, float]) -> list[dict[str, float]]:
    """Add `matched_state` to each unit's tables, and give its measures under the matched numbers.

    Weights are compared in logits, by each column's `scale`. Matched states are numbered by mean occupancy.
    """
    columns = list(dict.fromkeys(name for own in tables for name in own["weights"]["column"]))
    n_states = len(tables[0]["states"]["state"])
    weights = np.full((len(tables), n_states, len(columns)), np.nan)
    for unit, own in zip(weights, tables, strict=True):
        rows = own["weights"]
        places = np.array(rows["state"]) - 1, [*map(columns.index, rows["column"])]
        unit[places] = np.array(rows["weight"], float)
    occupancy = np.array([own["states"]["occupancy"] for own in tables], float)
    # A very steep state differs little in behaviour from a steep one.
    profiles = np.arcsinh(np.nan_to_num(weights) * [scale.get(name, 1.0) for name in columns])
    orders = min((_settle(profiles, first) for first in profiles[:_TEMPLATES]), key=lambda found: found[0])[1]
    orders = orders[:, np.argsort(-np.take_along_axis(occupancy, orders, 1).mean(axis=0), kind="stable")]

    measures = []
    for own, unit, order in zip(tables, weights, orders, strict=True):
        matched, found = np.argsort(order) + 1, dict[str, float]()
        for table in own.values():
            for key in [key for key in ("state", "to_state") if key in table]:
                table[f"matched_{key}"] = matched[np.array(table[key]) - 1].tolist()
        for number, state in enumerate(order.tolist(), 1):
            prefix = f"{model}_state_{number}"
            found |= {f"{prefix}_{key}": own["states"][key][state] for key in ("occupancy", "dwell_time")}
            found |= {
                f"{prefix}_weight_{name}": w for name, w in zip(columns, unit[state].tolist(), strict=True)
            }
        measures.append(found)
    return measures


def _settle(profiles: Floats, template: Floats) -> tuple[float, Ints]:
    """Match each unit to a template, make their mean the template, and repeat. Gives a cost and orders."""
    from scipy.optimize import linear_sum_assignment

    cost = np.inf
    while True:
        distances = ((template[:, np.newaxis] - profiles[:, np.newaxis]) ** 2).sum(axis=-1)
        orders = np.array([linear_sum_assignment(unit)[1] for unit in distances])
        lined_up = np.take_along_axis(profiles, orders[..., np.newaxis], 1)
        template = lined_up.mean(axis=0)
        cost, before = float(((lined_up - template) ** 2).sum()), cost
        if cost >= before - 1e-12:
            return cost, orders
