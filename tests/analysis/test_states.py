import numpy as np

from trialwise.analysis.states import matched_numbers
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement

KINDS = [{"bias": 0, "x": 6}, {"bias": 2, "x": 1}, {"bias": -2, "x": 1}]  # The commonest first.


def animal(kinds, rng):
    estimates = []
    for state, kind in enumerate(kinds, 1):
        estimates.append(Measurement(Measure(q.OCCUPANCY, "m", state=state), 0.5 - kind / 6))
        for term, weight in KINDS[kind].items():
            measure = Measure(q.WEIGHT, "m", term=term, state=state)
            estimates.append(Measurement(measure, rng.normal(weight, 0.3)))
    return Estimates(estimates)


def test_states_are_matched_across_animals():
    rng = np.random.default_rng(0)
    orders = [rng.permutation(3) for _ in range(8)]
    numbers = matched_numbers([animal(order, rng) for order in orders], "m", {})
    np.testing.assert_array_equal(numbers, np.add(orders, 1))
