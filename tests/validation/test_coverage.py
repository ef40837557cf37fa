"""Quick guards on the tables of docs/coverage.md. Where there is a plain interval, it must fail each."""

import numpy as np
import pytest
from naive_states import TWO_STATES, choices
from scipy.special import expit

import trialwise as tw
from trialwise.metrics.dependence import Dependence


def covered(repeats):
    """For each kind of (value, low, high), the share of repeats that hold the mean value."""
    value, low, high = np.array(repeats).T
    truth = value.mean(axis=-1, keepdims=True)
    return np.mean((low <= truth) & (truth <= high), axis=-1)


def test_bands_on_drifting_weights():
    rng, held = np.random.default_rng(0), []
    for _ in range(60):
        X = np.column_stack([np.ones(2000), rng.random((2000, 2)) < 0.1])
        truth = rng.normal(0, 0.015, X.shape).cumsum(axis=0)
        fit = tw.DynamicModel().fit(X, rng.logistic(np.sum(X * truth, axis=1)) > 0)
        errors = np.abs(fit.weights - truth)
        held.append([np.mean(errors < 1.96 * sd) for sd in (fit.weight_sd, fit.weight_sd_given_sigma)])
    ours, plain = np.mean(held, axis=0)
    assert ours > 0.92 and plain < 0.89


def test_the_held_out_auc_of_noise():
    rng, found = np.random.default_rng(0), []
    for _ in range(250):
        X, y = np.column_stack([np.ones(200), rng.normal(size=(200, 3))]), np.arange(200) < 60
        cv = tw.cross_validate(tw.StaticModel(), X, y, tw.RandomFolds(5), ordered=False)
        plain = tw.auc_interval(cv.logits, y, ordered=False)
        found.append([(cv.auc, *cv.interval), (plain.auc, *plain)])
    ours, plain = covered(found)
    assert ours > 0.92 and plain < 0.89


def test_strong_signal_costs_little_width():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(1000), rng.normal(size=(1000, 3))])
    y = rng.random(1000) < expit(1.5 * X[:, 1] - 1)
    cv = tw.cross_validate(tw.StaticModel(), X, y, tw.RandomFolds(), ordered=False)
    assert 1 <= np.ptp(list(cv.interval)) / np.ptp(list(tw.auc_interval(cv.logits, y, ordered=False))) < 1.15


def test_static_weights_of_animals_whose_slopes_differ():
    rng, ids, found = np.random.default_rng(0), np.repeat(np.arange(8), 400), []
    for _ in range(250):
        X = np.column_stack([np.ones(len(ids)), rng.normal(size=len(ids))])
        fit = tw.StaticModel().fit(X, rng.logistic(rng.normal(1, 0.6, 8)[ids] * X[:, 1]) > 0)
        tables = (fit.tables(how)["weights"] for how in (Dependence(groups=ids), Dependence(ordered=False)))
        found.append([[table[key][1] for key in ("weight", "low", "high")] for table in tables])
    ours, plain = covered(found)
    assert ours > 0.91 and plain < 0.5


def test_the_strategy_index_and_each_index():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        X = np.column_stack([np.ones(1500), rng.random(1500) < 0.1, rng.random(1500)])
        y = rng.logistic(X @ [-2, 1.6, 1.1]) > 0
        result = tw.ablate(tw.StaticModel(), X, y, ["bias", "visual", "timing"])
        found.append(
            [(e.value, *e) for e in (result.strategy_index_interval, *result.index_interval.values())]
        )
    assert np.all((covered(found) > 0.92) & (covered(found) < 0.995))


def test_lapse_rates():
    held = []
    for seed in range(150):
        fit = tw.LapseModel().fit(*choices(seed, 1000, [0, 4], lapse=(0.05, 0.1))[:2])
        table = fit.tables(Dependence(ordered=True))["lapses"]
        held.append((table["low"] <= [0.05, 0.1]) & (table["high"] >= [0.05, 0.1]))
    assert 0.9 < np.mean(held) < 0.995


def test_the_weights_of_states():
    held = []
    for seed in range(100):
        fit = tw.SwitchingModel(2, starts=2).fit(*choices(seed, 1500)[:3])
        order = np.argsort(-fit.weights[:, 1])
        held.append(np.abs(fit.weights[order] - TWO_STATES) < 1.96 * fit.weight_sd[order])
    assert 0.9 < np.mean(held) < 0.99


@pytest.mark.parametrize("split", [tw.WholeSessions(), tw.Forecast()], ids=str)
def test_bits_of_an_animal_that_switches(split):
    found = []
    for seed in range(150):
        X, y, sessions, _ = choices(seed, 1000, [[0, 4], [0, 0]], stay=0.98)
        cv = tw.cross_validate(tw.StaticModel(), X, y, split, sessions=sessions)
        half = 1.96 * cv.row_bits.std() / np.sqrt(cv.n_test)
        found.append([(cv.bits, *cv.bits_interval), (cv.bits, cv.bits - half, cv.bits + half)])
    ours, plain = covered(found)
    assert ours > 0.9 and plain < 0.85
