from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from trialwise.tasks.licking.events import session_from_events
from trialwise.tasks.licking.performance import engaged, performance
from trialwise.tasks.licking.simulate import simulate_study

ONSETS = 0.75 * np.arange(10)


@pytest.mark.parametrize("free_reward_at", [0.74, 0.9])
def test_rates_leave_out_free_rewards_and_images_inside_bouts(free_reward_at):
    session = session_from_events(
        ONSETS,
        licks=[1.0, 2.5, 4.0, 4.6],  # Bouts on images 1, 3 and 5; the last runs into image 6.
        is_change=[0, 1, 0, 1, 0, 0, 1, 0, 1, 0],
        rewards=[free_reward_at, 2.5],
        free_rewards=[True, False],
    )
    result = performance(session)
    assert (result.hit_rate, result.false_alarm_rate) == (1 / 2, 1 / 6)
    assert result.d_prime == pytest.approx(-NormalDist().inv_cdf(1 / 6))
    assert performance(replace(session, rewards=None)).hit_rate == 2 / 3


def test_d_prime_is_finite_for_a_perfect_mouse():
    result = performance(session_from_events(ONSETS, [1.0], is_change=ONSETS == 0.75))
    assert result.to_frame()["d_prime"].item() == pytest.approx(2 * NormalDist().inv_cdf(0.99))


def test_no_changes_means_no_hit_rate():
    result = performance(session_from_events(ONSETS, [1.0], is_change=np.zeros(10)))
    assert np.isnan([result.hit_rate, result.d_prime]).all()
    assert "hit rate unknown" in str(result)


@pytest.mark.parametrize("seed", range(3))
def test_engagement_matches_a_weighted_average_and_the_truth(seed):
    session = simulate_study(2, 1, seed)[1]
    table, images = session.table, np.arange(4800)
    bouts = (table["bout_start"] == 1).to_numpy()
    rewards = bouts & table["is_change"].to_numpy()
    expected = []
    for image in images[::7]:
        weights = np.exp(-0.5 * ((images - image) / 60) ** 2)
        reward_rate, bout_rate = (np.average(events, weights=weights) / 0.75 for events in (rewards, bouts))
        expected.append(reward_rate > 1 / 120 or bout_rate > 0.1)
    found = engaged(session)
    assert_array_equal(found[::7], expected)
    assert_array_equal(engaged(replace(session, rewards=None)), found)
    truth = table["true_engaged"].to_numpy()
    assert found[truth].mean() > 0.8 and found[~truth].mean() < 0.5
