"""The bout finder and the paper's timing against slow twins that work in exact whole ticks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from trialwise.tasks.licking.bouts import find_bouts
from trialwise.tasks.licking.design import build_design_matrix
from trialwise.tasks.licking.events import image_table

TICKS = 20  # A second. So coarse a grid makes every kind of tie common.


def slow_bouts(licks, onsets):
    bouts = []
    for lick in sorted(licks):
        earlier = [image for image, onset in enumerate(onsets) if onset < lick]
        if not earlier:
            continue
        image = earlier[-1]
        if lick - onsets[image] > (15 if image == len(onsets) - 1 else 30):
            continue
        if not bouts or lick - bouts[-1][-1][0] > 14:
            bouts.append([])
        bouts[-1].append((lick, image))
    spans = [(bout[0][1], bout[-1][1]) for bout in bouts]
    starts, ends = [], []
    for image in range(len(onsets)):
        if any(first == image for first, _ in spans):
            starts.append(1)
        else:
            starts.append(np.nan if any(first < image <= last for first, last in spans) else 0)
        ends.append(any(last == image for _, last in spans))
    return np.array(starts, dtype=float), np.array(ends)


def slow_timing(ends):
    waits = [image - max([0, *(i for i in range(image) if ends[i])]) for image in range(len(ends))]
    return np.array([1 / (1 + (4 / max(wait, 1)) ** 5) for wait in waits])


@given(
    periods=st.lists(st.sampled_from([1, 14, 15, 15, 15, 16, 30, 31, 90]), min_size=1, max_size=30),
    gaps=st.lists(st.sampled_from([0, 1, 3, 13, 14, 14, 15, 15, 30, 70]), max_size=50),
    origin=st.sampled_from([0, -700, 6001, 72_003, 1_700_000_000 * TICKS]),
)
def test_bouts_and_timing_match_their_twins(periods, gaps, origin):
    onsets, licks = origin + np.cumsum(periods), origin + np.cumsum(gaps)
    starts, ends = find_bouts(licks / TICKS, onsets / TICKS)
    slow_starts, slow_ends = slow_bouts(licks, onsets)
    assert_array_equal(starts, slow_starts)
    assert_array_equal(ends, slow_ends)

    never = np.zeros(len(onsets), dtype=bool)
    X, _ = build_design_matrix(image_table(onsets / TICKS, never, never, starts, bout_end=ends))
    timing, scored = slow_timing(slow_ends), ~np.isnan(slow_starts)
    assert_allclose(X[scored, 4], timing[scored] - timing[scored].mean(), atol=1e-12)


@pytest.mark.parametrize(
    ("licks", "starts", "ends"),
    [
        ([10.1, 10.8], [1, np.nan, 0], [0, 1, 0]),  # In floats this gap is just over 0.7.
        ([10.1, 10.80001], [1, 1, 0], [1, 1, 0]),
        ([10.75], [1, 0, 0], [1, 0, 0]),
        ([10.0], [0, 0, 0], [0, 0, 0]),
        ([12.25], [0, 0, 1], [0, 0, 1]),
        ([12.26], [0, 0, 0], [0, 0, 0]),
    ],
)
def test_times_on_a_boundary(licks, starts, ends):
    assert_array_equal(find_bouts(np.array(licks), np.array([10, 10.75, 11.5])), [starts, ends])
