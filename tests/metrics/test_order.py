import numpy as np
import pytest
from hypothesis import given
from naive_metrics import scored

from trialwise.metrics.order import is_sorted, sort_with_order


@given(scored())
def test_order_sorts_even_scores_that_differ_in_their_last_bit(data):
    scores = data[0]
    ranked, order = sort_with_order(scores)
    assert sorted(order) == list(range(len(scores)))
    assert ranked.tolist() == scores[order].tolist() == sorted(scores)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 1, None, 2], True),
        ([np.inf, np.inf, 0, -np.inf], True),
        ([False] * 300 + [True], True),
        ([2**62, 2**62 + 1], True),
        ([*range(300), 0], False),
        ([2, np.nan, 1, np.nan, 3], False),
        ([0.0, -0.0, np.nan], False),
        ([], False),
    ],
)
def test_is_sorted(values, expected):
    assert is_sorted(values) is expected
