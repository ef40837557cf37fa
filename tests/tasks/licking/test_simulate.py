import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.special import expit

from trialwise.errors import InputError
from trialwise.tasks.licking.design import build_design_matrix
from trialwise.tasks.licking.events import session_from_events
from trialwise.tasks.licking.simulate import genotype_of, simulate_study, simulated_sessions


@pytest.fixture(scope="module")
def study():
    return simulate_study(94, 4, seed=0)


def test_counts_and_drift_are_like_those_of_real_sessions(study):
    counts = pd.DataFrame([session.table[["is_change", "is_omission"]].sum() for session in study])
    assert counts["is_change"].mean() == pytest.approx(230, abs=25)
    assert counts["is_change"].between(230 - 70, 230 + 70).mean() > 0.8
    assert counts["is_change"].between(230 - 140, 230 + 140).mean() > 0.99
    assert 170 <= counts["is_omission"].mean() <= 205  # Allen's session 715887471 has 201.
    drifts = [np.ptp(session.table["time"]) - 0.75 * 4799 for session in study]
    assert 2.5 < min(drifts) < 4 and 12 < max(drifts) < 14


def test_the_rules_of_the_task_hold(study):
    waits = []
    for session in study[::8]:
        onsets, changed, omitted = (
            session.table[name].to_numpy() for name in ("time", "is_change", "is_omission")
        )
        changes = np.flatnonzero(changed)
        assert not (omitted[:-1] & (omitted | changed)[1:]).any() and not (omitted & changed).any()
        licked = np.searchsorted(onsets, session.licks) - 1
        last_lick = np.r_[0, licked][np.searchsorted(licked, changes)]
        waits += list(changes - np.maximum(last_lick, np.r_[0, changes[:-1] + 4]))
        hits = changes[session.table["bout_start"].to_numpy()[changes] == 1]
        assert_array_equal(session.rewards, session.licks[np.searchsorted(licked, hits)])
    shares = np.bincount(waits) / len(waits)
    assert not shares[:5].any()
    assert (np.diff(shares[5:11]) < 0).all()
    assert 0 < shares[13:].sum() < 1 / 8  # Only a sham change makes the wait longer than 12.


def test_bouts_recovered_from_lick_times_are_those_simulated(study):
    short = [session for n_images in (1, 2, 15) for session in simulate_study(5, 4, n_images=n_images)]
    for session in study + short:
        table = session.table
        found = session_from_events(
            table["time"], session.licks, image_names=table["image_name"], rewards=session.rewards
        )
        for column in found.table:
            assert_array_equal(found.table[column], table[column])
        assert found.notes == (() if len(session.licks) else ("The session has no licks.",))
    assert np.isin(study[0].licks, study[0].table["time"]).any()


def test_true_weights_give_the_true_probabilities_and_those_give_the_bouts(study):
    for session in study[:8]:
        X, _ = build_design_matrix(session.table)
        scored = session.table["bout_start"].notna()
        assert_allclose(
            expit((X * session.true_weights).sum(axis=1))[scored], session.table["true_p_lick"][scored]
        )
    rows = pd.concat([session.table[["true_p_lick", "bout_start"]] for session in study[:80]]).dropna()
    bins = rows.groupby(np.ceil(5 * rows["true_p_lick"])).mean()
    assert_allclose(bins["bout_start"], bins["true_p_lick"], atol=0.025)


def test_an_independent_fit_recovers_the_mean_weights(study):
    # With one intercept, timing comes out too low: long waits gather where the bias has drifted down.
    intercepts = np.eye(8)[np.arange(4800) // 600]
    fitted, truth = [], []
    for session in [session for session in study if session.table["true_engaged"].all()][::2]:
        X = np.column_stack([build_design_matrix(session.table)[0][:, 1:], intercepts])
        fitted.append(sm.Logit(session.table["bout_start"].to_numpy(), X, missing="drop").fit(disp=0).params)
        truth.append(session.true_weights[:, 1:].mean(axis=0))
    fitted, truth = np.array(fitted), np.array(truth)
    for column in (0, 3):  # Visual and timing.
        assert np.corrcoef(fitted[:, column], truth[:, column])[0, 1] > 0.9
        assert np.mean(fitted[:, column] - truth[:, column]) == pytest.approx(0, abs=0.15)


def test_weights_vary_as_stated(study):
    steady = [session for session in study if session.table["true_engaged"].all()]
    means = np.array([session.true_weights[:, [1, 4]].mean(axis=0) for session in steady]).reshape(47, 4, 2)
    assert_allclose(np.sqrt(means.var(axis=1, ddof=1).mean(axis=0)), 0.4, atol=0.07)
    assert_allclose(means.mean(axis=1).std(axis=0, ddof=1), 0.82, atol=0.2)
    assert_allclose(np.diff(steady[0].true_weights[:, 1:], axis=0).std(axis=0), 0.02, rtol=0.05)


def test_every_second_mouse_disengages_unless_told_not_to(study):
    assert [not session.table["true_engaged"].all() for session in study] == ([False] * 4 + [True] * 4) * 47
    assert all(session.table["true_engaged"].all() for session in simulate_study(2, 2, disengagement=False))


def test_a_session_depends_on_the_seed_but_not_on_the_size_of_the_study(study):
    session = simulate_study(2, 2, seed=0)[3]
    assert (session.name, session.mouse, session.session_type) == ("m002_s02", "m002", "novel")
    assert_frame_equal(session.table, study[5].table)
    assert not simulate_study(2, 2, seed=1)[3].table.equals(session.table)


def test_planted_effects_reach_the_knock_outs_and_the_novel_sessions():
    options = {"n_images": 300, "disengagement": False}
    planted = simulate_study(2, 2, group_effect={"visual": 1}, type_effect={"timing": -0.5}, **options)
    for session, plain in zip(planted, simulate_study(2, 2, **options), strict=True):
        added = [genotype_of(int(session.mouse[1:])) == "ko", 0, 0, -0.5 * (session.session_type == "novel")]
        assert_allclose(session.true_weights[:, 1:], plain.true_weights[:, 1:] + added)
    assert [genotype_of(int(session.mouse[1:])) for session in planted] == ["wt", "wt", "ko", "ko"]


def test_disengagement_is_no_part_of_a_planted_genotype():
    sessions = simulate_study(8, 1, n_images=50, group_effect={})
    spells = [
        genotype_of(int(session.mouse[1:])) for session in sessions if not session.table["true_engaged"].all()
    ]
    assert spells == ["wt", "ko", "wt", "ko"]


def test_extra_weights_give_the_true_probabilities():
    extra = {"last_bout_rewarded": 0.8, "im003": 1.0, "im012": -1.5}
    for session in simulate_study(2, 2, extra_weights=extra):
        table, rewarded, paid, latest = session.table, [], False, False
        reward_images = set(np.searchsorted(table["time"], session.rewards) - 1)
        for t, (starts, ends) in enumerate(zip(table["bout_start"] == 1, table["bout_end"], strict=True)):
            rewarded.append(latest)
            paid = t in reward_images if starts else paid
            latest = paid if ends else latest
        added = table["image_name"].map(lambda name: extra.get(name, 0)) + 0.8 * np.array(rewarded)
        logits = (build_design_matrix(table)[0] * session.true_weights).sum(axis=1)
        scored = table["bout_start"].notna()
        assert_allclose(expit(logits + added * table["true_engaged"])[scored], table["true_p_lick"][scored])
        assert {name: weight for name, weight in session.true_extra_weights.items() if weight} == extra


BAD_EFFECTS = [
    {"group_effect": {"vision": 1}},
    {"type_effect": {"bias": "1"}},
    {"extra_weights": {"im099": 1}},
]


@pytest.mark.parametrize(
    "argument", [{"n_mice": 0}, {"n_sessions": 1.5}, {"seed": -1}, {"n_images": 0}, *BAD_EFFECTS]
)
def test_bad_arguments_are_refused_at_once(argument):
    with pytest.raises(InputError, match=next(iter(argument))):
        simulated_sessions(**argument)
