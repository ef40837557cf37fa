import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import minimize
from scipy.special import expit

from trialwise.errors import InputError
from trialwise.tasks.table.simulate import KINDS, WEIGHTS, simulate_choices


def design(trials):
    """The four columns and the choice, on the trials that have one."""
    before = trials.groupby(["animal", "session"])[["choice", "reward"]].shift()
    choice, reward = ((2 * before[name] - 1).fillna(0) for name in ("choice", "reward"))
    X = np.column_stack([np.ones(len(trials)), trials["signed_contrast"], choice, choice * reward])
    chose = trials["choice"].notna().to_numpy()
    return X[chose], trials["choice"].to_numpy()[chose]


def named(truth, prefix):
    return truth[[f"{prefix}_{name}" for name in WEIGHTS]].to_numpy()


def test_the_table_is_a_study_of_unequal_sessions():
    trials, truth = simulate_choices()
    assert list(trials) == ["animal", "genotype", "session", "trial", "signed_contrast", "choice", "reward"]
    lengths = trials.groupby(["animal", "session"]).size()
    assert len(lengths) == 240 and lengths.between(140, 260).all() and lengths.nunique() > 50
    assert lengths.mean() == pytest.approx(200, abs=6)
    assert (trials["trial"] == trials.groupby(["animal", "session"]).cumcount() + 1).all()
    assert trials["choice"].isna().mean() == pytest.approx(0.02, abs=0.003)
    shown = trials[trials["signed_contrast"] != 0]
    assert (shown["reward"] == (shown["choice"] == (shown["signed_contrast"] > 0))).all()
    assert truth["kind"].tolist() == 3 * list(KINDS)
    assert (pd.crosstab(truth["kind"], truth["genotype"]) > 0).all(axis=None)
    assert truth["genotype"].value_counts().tolist() == [6, 6]


def test_a_static_animal_has_its_weights():
    trials, truth = simulate_choices(2, 2000, 20, kinds="static")
    for (_, animal), weights in zip(trials.groupby("animal"), named(truth, "weight"), strict=True):
        X, y = design(animal)
        fit = sm.Logit(y, X).fit(disp=0)
        assert (np.abs(fit.params - weights) < 3.5 * fit.bse).all()


def test_a_lapsing_animal_has_its_floor_and_ceiling():
    trials, truth = simulate_choices(1, 300, kinds=["lapse"])
    X, y = design(trials)

    def loss(p):
        chance = p[4] + (1 - p[4] - p[5]) * expit(X @ p[:4])
        return -np.log(np.where(y == 1, chance, 1 - chance)).sum()

    found = minimize(loss, [0, 4, 0, 0, 0.05, 0.05], bounds=[(None, None)] * 4 + [(1e-3, 0.4)] * 2).x
    assert_allclose(found[:4], named(truth, "weight")[0], atol=0.05, rtol=0.06)
    assert_allclose(found[4:], truth.loc[0, ["lapse_low", "lapse_high"]].astype(float), atol=0.012)


def test_a_drifting_animals_bias_walks_at_the_stated_rate():
    trials, truth = simulate_choices(12, 10, 400, kinds=["dynamic"])
    steps = []
    for _, animal in trials.groupby("animal"):
        fits = [sm.Logit(*design(day)[::-1]).fit(disp=0) for _, day in animal.groupby("session")]
        bias, noise = np.array([(fit.params[0], fit.bse[0] ** 2) for fit in fits]).T
        steps += list(np.diff(bias) ** 2 - noise[1:] - noise[:-1])
    # The means of a walk over neighbouring stretches of n steps differ with a variance of 2n/3 steps.
    assert np.sqrt(np.mean(steps) / (400 * 2 / 3)) == pytest.approx(truth["sigma_intercept"][0], rel=0.25)


def test_a_switching_animals_choices_are_likeliest_under_its_own_states():
    trials, truth = simulate_choices(1, 1, 20_000, kinds=["switching"])
    X, y = design(trials)
    weights, stay = np.vstack([named(truth, "weight"), named(truth, "state_2_weight")]), truth.iloc[0, -2:]

    def log_likelihood(weights, a, b):
        moves, belief, total = np.array([[a, 1 - a], [1 - b, b]]), np.array([0.5, 0.5]), 0.0
        for chance in expit((2 * y[:, None] - 1) * (X @ weights.T)):
            belief = belief @ moves * chance
            total += np.log(belief.sum())
            belief /= belief.sum()
        return total

    others = [(weights, 0.95, stay["stay_2"]), (weights, stay["stay_1"], 0.88)]
    others += [(weights * [[1], [scale]], *stay) for scale in (0.75, 1.3)]
    assert log_likelihood(weights, *stay) > 5 + max(log_likelihood(*other) for other in others)


def test_the_effect_is_added_to_the_knock_outs_only():
    plain, default, chosen = (
        simulate_choices(8, 1, 5, group_effect=effect)[1] for effect in ({}, None, {"signed_contrast": -2})
    )
    knocked_out = (plain["genotype"] == "ko").to_numpy()
    for truth, effect in ((default, [0, 0, 0.6, 0]), (chosen, [0, -2, 0, 0])):
        assert_allclose(named(truth, "weight") - named(plain, "weight"), np.outer(knocked_out, effect))


def test_an_animal_depends_on_the_seed_but_not_on_the_size_of_the_study():
    small, large, other = (simulate_choices(n, 2, 30, seed)[0] for n, seed in ((3, 0), (9, 0), (3, 1)))
    assert_frame_equal(small, large[: len(small)])
    assert not small.equals(other)
    assert len(simulate_choices(4, 1, 1)[0]) == 4


@pytest.mark.parametrize(
    "argument",
    [
        {"n_animals": 0},
        {"n_trials": 2.5},
        {"seed": -1},
        {"kinds": []},
        {"kinds": ["drifting"]},
        {"group_effect": {"visual": 1}},
        {"group_effect": {"intercept": np.nan}},
        {"group_effect": 0.5},
    ],
)
def test_bad_arguments_are_refused(argument):
    with pytest.raises(InputError, match=next(iter(argument))):
        simulate_choices(**argument)
