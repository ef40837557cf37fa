import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from trialwise.errors import InputError
from trialwise.tasks.licking.course import make_mouse
from trialwise.tasks.licking.design import build_design_matrix
from trialwise.tasks.licking.events import session_from_events, session_from_table
from trialwise.tasks.licking.performance import performance
from trialwise.tasks.licking.simulate import simulate_study

MOUSE = simulate_study(1, 1, seed=3)[0]
ONSETS, NAMES = MOUSE.table["time"].to_numpy(), MOUSE.table["image_name"].to_numpy()
CLEAN = MOUSE.table.loc[:, :"bout_end"]


def build(onsets=ONSETS, licks=MOUSE.licks, image_names=NAMES, **more):
    return session_from_events(onsets, licks, image_names=image_names, **more)


def assert_clean(session, *words):
    assert_frame_equal(session.table.loc[:, :"bout_end"], CLEAN)
    assert len(session.notes) == len(words)
    assert all(word in note for word, note in zip(words, session.notes, strict=True))


@pytest.mark.parametrize(
    ("name", "counts", "evidence"),
    [("715887471", (4786, 206, 201, 846, 3858), -1844.21), ("891635659", (4789, 99, 0, 965, 4362), -1962.62)],
)
def test_allen_sessions(reference_data, name, counts, evidence):
    stimuli, licks, rewards = (
        pd.read_csv(reference_data / "allen" / name / f"{table}.csv")
        for table in ("stimulus_presentations", "licks", "rewards")
    )
    events = {"image_names": stimuli["image_name"], "rewards": rewards["timestamps"]}
    session = session_from_events(stimuli["start_time"], licks["timestamps"], **events)
    table = session.table
    sums = table[["is_change", "is_omission", "bout_start"]].sum()
    assert (len(table), *sums, table["bout_start"].count()) == counts
    assert session.notes == ()

    # The Laplace evidence of a static fit pins down every column of the design.
    scored = table["bout_start"].notna()
    X, y, w = build_design_matrix(table)[0][scored], table["bout_start"][scored].to_numpy(), np.zeros(5)
    for _ in range(15):
        p = 1 / (1 + np.exp(-X @ w))
        precision = (X.T * p * (1 - p)) @ X + np.eye(5) / 256
        w += np.linalg.solve(precision, X.T @ (y - p) - w / 256)
    found = np.log(np.where(y, p, 1 - p)).sum() - w @ w / 512 - np.linalg.slogdet(256 * precision)[1] / 2
    assert found == pytest.approx(evidence, abs=0.01)

    for wrong in (licks["timestamps"] * 1000, licks["timestamps"] - 300, licks["timestamps"] + 5):
        with pytest.raises(InputError, match="another clock"):
            session_from_events(stimuli["start_time"], wrong, **events)


def test_order_does_not_matter_and_inputs_stay():
    rng = np.random.default_rng(0)
    rows, licks, rewards = rng.permutation(len(ONSETS)), rng.permutation(MOUSE.licks), MOUSE.rewards[::-1]
    before = licks.copy()
    session = build(ONSETS[rows], licks, NAMES[rows], rewards=rewards, free_rewards=rewards == rewards.min())
    assert_clean(session)
    assert_array_equal(session.rewards, MOUSE.rewards)
    assert np.flatnonzero(session.free_rewards).tolist() == [0]
    assert_array_equal(licks, before)


@pytest.mark.parametrize(
    "spell",
    [
        lambda flag: flag,
        lambda flag: flag.astype(float).where(flag),
        lambda flag: flag.astype("boolean").where(flag),
        lambda flag: flag.map({True: " TRUE", False: ""}),
    ],
)
def test_flags_in_place_of_names(spell):
    flags = {name: spell(CLEAN[name]) for name in ("is_change", "is_omission")}
    assert_clean(build(image_names=None, **flags))


def test_names_ignore_case_and_spaces_and_fill_in_blank_flags():
    names = [f" {name.upper()}" if row % 3 else name for row, name in enumerate(NAMES)]
    assert_clean(build(image_names=names, is_change=np.full(len(names), np.nan)))


def test_a_given_flag_overrules_the_names():
    session = session_from_events([0, 1, 2], [], image_names=["a", "b", "b"], is_change=[0, 0, 1])
    assert session.table["is_change"].tolist() == [False, False, True]


@pytest.mark.parametrize(("lead", "name", "word"), [(0.75, "omitted", "omission"), (300, "im999", "stray")])
def test_a_false_first_row(lead, name, word):
    onset = ONSETS[0] - lead
    assert_clean(build(np.r_[onset, ONSETS], np.r_[onset + 0.5, MOUSE.licks], [name, *NAMES]), word)


def test_licks_in_a_pause_belong_to_no_image():
    session = session_from_events([0, 0.75, 20, 20.75], [2.2, 2.3, 9, 20], is_change=[0, 0, 0, 0])
    assert session.table["bout_start"].tolist() == [0, 1, 0, 0]
    assert "1 pause, the longest of 19.2 s" in session.notes[0]


def test_many_licks_before_and_after_the_task_are_ordinary():
    extra = np.r_[np.arange(0, ONSETS[0], 0.1), ONSETS[-1] + np.arange(1, 5000, 0.2)]
    assert_clean(build(licks=np.r_[MOUSE.licks, extra], rewards=MOUSE.rewards))


def test_a_mouse_that_quits_is_ordinary():
    licks = np.r_[np.arange(0, 300, 0.2), MOUSE.licks[MOUSE.licks < 1200]]
    session = build(licks=licks, rewards=MOUSE.rewards[MOUSE.rewards < 1200])
    assert_array_equal(session.table["bout_start"][:1100], CLEAN["bout_start"][:1100])


@pytest.mark.parametrize(
    "licks",
    [
        MOUSE.licks * 1000,
        np.r_[0.4, 2.9, MOUSE.licks] * 1000,  # Two land among the stimuli.
        MOUSE.licks * 60,
        MOUSE.licks / 60,
        MOUSE.licks + 1.7e9,
        MOUSE.licks + 1000,
        MOUSE.licks - 1000,
    ],
)
def test_licks_on_another_clock(licks):
    with pytest.raises(InputError, match="milliseconds, or on another clock") as error:
        build(licks=licks)
    for time in (licks[0], licks[-1], ONSETS[0], ONSETS[-1]):
        assert f"{time:,.1f}" in str(error.value)


@pytest.mark.parametrize(
    ("lick_shift", "reward_shift", "culprit"),
    [(-300, 0, "licks"), (-300, -300, "licks"), (0, -300, "rewards")],
)
def test_rewards_give_a_short_shift_away(lick_shift, reward_shift, culprit):
    with pytest.raises(InputError, match=f"The {culprit} run from"):
        build(licks=MOUSE.licks + lick_shift, rewards=MOUSE.rewards + reward_shift)


def test_no_licks():
    session = build(licks=[], rewards=[])
    assert (session.table["bout_start"] == 0).all()
    assert "no licks" in repr(session)


def test_repeated_rows_and_blanks():
    onsets, names = np.r_[ONSETS, ONSETS[:9], np.nan], [*NAMES, *NAMES[:9], np.nan]
    licks = [*MOUSE.licks, MOUSE.licks[0], None]
    assert_clean(build(onsets, licks, names), "9 repeated rows", "1 lick with no time", "1 repeated lick")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"onsets": np.r_[ONSETS[:-1], np.nan]}, "blank or infinite for 1 image, first on row 4,800"),
        ({"onsets": np.r_[ONSETS, ONSETS[5]], "image_names": [*NAMES, "other"]}, "share an onset"),
        ({"onsets": ONSETS * 1000, "licks": MOUSE.licks * 1000}, "in seconds"),
        ({"onsets": [], "image_names": []}, "no images"),
        ({"onsets": ONSETS[1:]}, "numbers of rows differ"),
        ({"image_names": None}, "needs is_change or the name"),
        ({"image_names": ["omitted"] * len(ONSETS)}, "marked as omitted"),
        ({"is_change": np.arange(len(ONSETS))}, "is_change must hold true/false"),
        ({"licks": ["soon"]}, "licks must hold numbers"),
        ({"rewards": MOUSE.rewards * 1000}, "The rewards run from"),
        ({"rewards": [400, 500], "free_rewards": [True]}, "numbers of rows differ"),
        ({"free_rewards": [True]}, "needs rewards"),
    ],
)
def test_bad_events(arguments, message):
    with pytest.raises(InputError, match=message):
        build(**arguments)


TIMES = st.integers(-5, 40).map(lambda tick: tick * 0.35) | st.sampled_from([np.nan, np.inf, 1e12, -300])


@given(
    images=st.lists(st.tuples(TIMES, st.sampled_from(["a", "b", "omitted", None])), max_size=6),
    licks=st.lists(TIMES, max_size=12),
    rewards=st.lists(TIMES, max_size=2),
)
def test_odd_events_give_a_usable_session_or_our_error(images, licks, rewards):
    try:
        session = build([time for time, _ in images], licks, [name for _, name in images], rewards=rewards)
    except InputError:
        return
    assert (np.diff(session.table["time"]) > 0).all()
    assert np.isfinite(build_design_matrix(session.table)[0]).all()
    assert 0 <= performance(session).fraction_engaged <= 1


def test_a_table_is_completed():
    full = make_mouse("mixed", 300).table
    bare = full[["is_change", "is_omission", "bout_start", "image_id"]].astype(float)
    table = session_from_table(bare).table
    columns = full.columns.drop("true_p_lick")
    assert_frame_equal(table[columns], full[columns].astype({"bout_start": float, "image_id": float}))
    assert bare.shape == (300, 4)


def test_a_table_is_put_in_order_without_its_empty_rows():
    shuffled = CLEAN.reindex(range(len(CLEAN) + 3)).sample(frac=1, random_state=0)
    table = session_from_table(shuffled).table
    assert_frame_equal(table.astype({"image_index": int}), CLEAN)


def test_images_inside_bouts_are_masked_where_a_table_gives_zeros():
    assert_clean(session_from_table(CLEAN.fillna(0)), "inside bouts")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN.rename(columns={"bout_start": "bout_starts"}), "Did you mean 'bout_starts'"),
        (CLEAN.assign(bout_start=2), "bout_start must hold true/false"),
        (CLEAN.assign(bout_end=np.nan), "bout_end marks no image"),
        (CLEAN.assign(time=CLEAN["time"].shift()), "time is blank or infinite on 1 row"),
        (pd.concat([CLEAN, CLEAN]), "more than one session"),
        (pd.concat([CLEAN, CLEAN["is_change"]], axis=1), "one value a row"),
        (CLEAN[:0], "no row with a value"),
        (MOUSE, "session.table"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(InputError, match=message):
        session_from_table(table)


def test_pandas_columns_in_different_orders_are_refused():
    shuffled = MOUSE.table.sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="same index in different orders"):
        build(onsets=MOUSE.table["time"], image_names=shuffled["image_name"])
    assert_clean(build(onsets=shuffled["time"], image_names=shuffled["image_name"]))
