import re

import numpy as np
import pytest

from trialwise.errors import InputError, PassiveSession
from trialwise.readers.sessions import read_session
from trialwise.tasks.licking.events import session_from_events
from trialwise.tasks.licking.simulate import simulate_study
from trialwise.tasks.licking.task import play

MOUSE, OTHER = simulate_study(2, 1, seed=11, disengagement=False)


def build(session=MOUSE, **changes):
    events = {"licks": session.licks, "rewards": session.rewards}
    events["free_rewards"] = None if "rewards" in changes else session.free_rewards
    table = session.table
    return session_from_events(table["time"], is_change=table["is_change"], **events | changes)


def offset_found(session, **changes):
    with pytest.raises(InputError, match="another clock") as error:
        build(session, **changes)
    size, way = re.search(r"about ([\d.]+) s (early|late)", str(error.value)).groups()
    return float(size) if way == "late" else -float(size)


@pytest.mark.parametrize("shift", [-1, 1, 5, -40, 300])
def test_rewards_give_the_offset_of_the_licks(shift):
    assert offset_found(MOUSE, licks=MOUSE.licks + shift) == pytest.approx(shift, abs=0.1)


@pytest.mark.parametrize("shift", [-1, -2, 2, 5, -40, 300])
def test_without_rewards_the_changes_give_it(shift):
    assert offset_found(MOUSE, licks=MOUSE.licks + shift, rewards=None) == pytest.approx(shift, abs=0.3)


@pytest.mark.parametrize("name", ["715887471", "891635659"])
def test_real_sessions_pass_until_they_are_shifted(reference_data, name):
    session = read_session(reference_data / "allen" / name)
    assert build(session, rewards=None).table["bout_start"].equals(session.table["bout_start"])
    for shift in (-1, 5):
        assert offset_found(session, licks=session.licks + shift) == pytest.approx(shift, abs=0.15)
    assert offset_found(session, licks=session.licks + 5, rewards=None) == pytest.approx(5, abs=0.75)


@pytest.mark.parametrize("open_loop", [False, True])
def test_earned_rewards_must_come_with_a_lick(open_loop):
    with pytest.raises(InputError, match=r"only \d+% of the earned rewards .* another session"):
        build(licks=OTHER.licks, open_loop=open_loop)
    half = MOUSE.licks[: len(MOUSE.licks) // 2]
    with pytest.raises(InputError, match=f"licks end at {half[-1]:,.1f} s.*cut short"):
        build(licks=half, open_loop=open_loop)


def test_changes_that_wait_for_no_lick_may_be_another_task():
    with pytest.raises(InputError, match=r"changes come just after a lick.*open_loop=True"):
        build(licks=OTHER.licks, rewards=None)
    bouts = build(licks=OTHER.licks, rewards=None, open_loop=True).table["bout_start"].sum()
    assert bouts == pytest.approx(OTHER.table["bout_start"].sum(), rel=0.01)


@pytest.mark.parametrize(
    ("weights", "quits"),
    [([-4, 0, 0, 0, 4], 4800), ([-2, 1.6, -0.6, 1, 1.1], 500), ([-6, 1.5, 0, 0, 0], 4800)],
    ids=["only times", "quits early", "hardly licks"],
)
def test_odd_mice_are_not_refused(weights, quits):
    rng = np.random.default_rng(5)
    for _ in range(5):
        record = play(np.where(np.arange(4800)[:, None] < quits, weights, [-30.0, 0, 0, 0, 0]), rng)
        for rewards in (record.rewards, None):
            session = session_from_events(
                record.onsets, record.licks, is_change=record.is_change, rewards=rewards
            )
            np.testing.assert_array_equal(session.table["bout_start"], record.bout_start)


def test_static_gratings_are_skipped_but_other_units_are_an_error():
    changes = np.cumsum(np.random.default_rng(0).uniform(3, 20, 80))
    with pytest.raises(PassiveSession, match="static gratings"):
        session_from_events(changes, changes + 0.4, is_change=np.ones(80))
    for unit in (1000, 60, 1 / 60):
        with pytest.raises(InputError, match="in seconds") as error:
            session_from_events(
                MOUSE.table["time"] * unit, MOUSE.licks * unit, is_change=MOUSE.table["is_change"]
            )
        assert not isinstance(error.value, PassiveSession)


def test_an_open_loop_task_with_its_rewards_needs_no_option():
    changes = MOUSE.table["time"][MOUSE.table["is_change"]].to_numpy()
    starts = OTHER.licks[np.diff(OTHER.licks, prepend=0) > 0.7]
    lags = starts - changes[np.searchsorted(changes, starts) - 1]
    rewards = starts[(lags > 0.15) & (lags < 0.75)]
    assert len(build(licks=OTHER.licks, rewards=rewards).rewards) == len(rewards) > 20


def test_a_handful_of_rewards_is_tested_too():
    missed = MOUSE.table["time"][MOUSE.table["is_change"] & (MOUSE.table["bout_start"] == 0)]
    assert len(build(rewards=missed[:5] + 0.167).rewards) == 5  # Free, as Allen's are timed, but not marked.
    with pytest.raises(InputError, match="only 0% of the earned rewards come with a lick"):
        build(licks=MOUSE.licks + 1, rewards=MOUSE.rewards[:5], open_loop=True)
