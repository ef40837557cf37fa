import time
import tracemalloc

import numpy as np
import pytest
from naive_states import TWO_STATES, choices, filtered, over_all_paths
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import trialwise as tw
from trialwise.models.problem import as_problem
from trialwise.models.solvers.ascent import Climb


def short_problem(n_rows, repeated):
    """Three sessions, with masked rows in the middle of one and at the end of another."""
    X, y, *_ = choices(1, n_rows)
    y[[1, 3]] = np.nan
    return np.sign(X) if repeated else X, y, np.digitize(np.arange(n_rows), [4, 5])


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize(("n_states", "n_rows"), [(2, 12), (3, 8), (4, 6)])
def test_the_likelihood_is_the_sum_over_all_paths(n_states, n_rows, repeated):
    X, y, sessions = short_problem(n_rows, repeated)
    model, problem = tw.SwitchingModel(n_states), as_problem(X, y, sessions)
    point = np.random.default_rng(0).normal(size=n_states * (n_states + 3))
    weights = problem.columns.weights_on_x(point[: 2 * n_states].reshape(n_states, 2))
    moves = softmax(point[2 * n_states :].reshape(-1, n_states), axis=1)
    log_likelihood, probabilities = over_all_paths(X, y, sessions, weights, moves[:-1], moves[-1])
    for every_row in (False, True):
        states = model.posterior(problem, every_row)
        states.evaluate(point)
        assert states.log_likelihood == pytest.approx(log_likelihood, abs=1e-8)
    assert_allclose(states.occupancy.T, probabilities, atol=1e-8)


def test_a_fit_reports_the_likelihood_and_states_of_its_own_parameters():
    X, y, sessions = short_problem(12, False)
    fit = tw.SwitchingModel(2).fit(X, y, sessions)
    log_likelihood, states = over_all_paths(X, y, sessions, fit.weights, fit.transitions, fit.initial)
    assert fit.log_likelihood == pytest.approx(log_likelihood, abs=1e-8)
    assert_allclose(fit.state_probabilities, states, atol=1e-8)


@pytest.mark.parametrize(("n_states", "rounded"), [(1, False), (2, True), (3, False), (4, True)])
def test_the_gradient_matches_finite_differences(n_states, rounded):
    X, y, sessions, _ = choices(2, 2500, [[0, 2, 1], [1, 0, -1]], session_rows=37)
    y[::7] = np.nan
    model = tw.SwitchingModel(n_states, transition_prior=3)
    states = model.posterior(as_problem(X.round() if rounded else X, y, sessions))
    point = np.random.default_rng(0).normal(size=n_states * (n_states + 4))
    slopes = [
        states.evaluate(point + h)[0] - states.evaluate(point - h)[0] for h in 1e-5 * np.eye(len(point))
    ]
    assert_allclose(states.evaluate(point)[1], np.divide(slopes, 2e-5), atol=1e-4)


@pytest.mark.parametrize("prior_sd", [None, 0.5])
def test_one_state_is_the_static_model(prior_sd):
    X, y, sessions, _ = choices(3, 600)
    y[::9] = np.nan
    one = tw.SwitchingModel(1, prior_sd=prior_sd).fit(X, y, sessions)
    static = tw.StaticModel(prior_sd=prior_sd).fit(X, y)
    assert_allclose([one.weights[0], one.weight_sd[0]], [static.weights, static.weight_sd], atol=1e-6)
    assert one.log_likelihood == pytest.approx(static.log_likelihood) and one.notes == ()


@pytest.fixture(scope="module")
def planted():
    X, y, sessions, states = choices(4, 6000)
    return tw.SwitchingModel(2).fit(X, y, sessions), X, y, sessions, states


def test_planted_states_are_recovered(planted):
    fit, *_, states = planted
    order = np.argsort(-fit.weights[:, 1])
    assert fit.converged and fit.notes == () and fit.occupancy[0] > fit.occupancy[1]
    assert np.all(np.abs(fit.weights[order] - TWO_STATES) < 3 * fit.weight_sd[order])
    assert np.all(np.abs(fit.transitions.diagonal() - 0.97) < 3 * fit.transition_sd.diagonal())
    assert np.mean(fit.state_probabilities[:, order].argmax(axis=1) == states) > 0.85
    assert_allclose(fit.dwell_times * fit.transitions[[0, 1], [1, 0]], 1)


def test_errors_come_from_the_curvature_of_the_likelihood():
    X, y, sessions, _ = choices(5, 300, session_rows=20)
    fit = tw.SwitchingModel(2, prior_sd=3).fit(X, y, sessions)

    def log_posterior(v):
        leave, first = expit(v[4:6]), expit(v[6])
        moves = np.array([[1 - leave[0], leave[0]], [leave[1], 1 - leave[1]]])
        p = filtered(X, y, sessions, v[:4].reshape(2, 2), moves, np.array([first, 1 - first]))
        prior = np.log(moves).sum() + 0.01 * np.log(first * (1 - first)) - v[:4] @ v[:4] / 18
        return np.log(np.where(y, p, 1 - p)).sum() + prior

    shares = np.append(fit.transitions[[0, 1], [1, 0]], fit.initial[0])
    peak, steps = np.append(fit.weights, np.log(shares / (1 - shares))), 1e-3 * np.eye(7)
    curvature = np.zeros((7, 7))
    for i, j in zip(*np.triu_indices(7), strict=True):
        corners = (
            a * b * log_posterior(peak + a * steps[i] + b * steps[j]) for a in (1, -1) for b in (1, -1)
        )
        curvature[i, j] = curvature[j, i] = -sum(corners) / 4e-6
    sd = np.sqrt(np.linalg.inv(curvature).diagonal())
    assert_allclose(fit.weight_sd.ravel(), sd[:4], rtol=0.01)
    assert_allclose(fit.transition_sd.diagonal(), (sd[4:] * shares * (1 - shares))[:2], rtol=0.01)


def test_units_and_seeds_change_nothing(planted):
    fit, X, y, sessions, _ = planted
    other = tw.SwitchingModel(2, seed=5).fit(X * [1, 1000] + [0, 2020], y, sessions)
    assert_allclose(other.state_probabilities, fit.state_probabilities, atol=2e-3)
    assert_allclose(other.weights[:, 1] * 1000, fit.weights[:, 1], atol=2e-3)


def test_new_rows_are_filtered_on_from_the_last_state(planted):
    fit, X, y, sessions, _ = planted
    more, outcomes, *_ = choices(6, 50)
    outcomes[10] = np.nan
    days = np.append(sessions, sessions[-1] + np.arange(50) // 30)
    whole = np.vstack([X, more]), np.append(y, outcomes), days
    expected = filtered(*whole, fit.weights, fit.transitions, fit.initial)[-50:]
    assert_allclose(expit(fit.predictor().logits(more, outcomes, np.arange(50) == 30)), expected, atol=1e-8)


def test_more_states_than_the_data_hold():
    X, y, sessions, _ = choices(7, 1500, [0.3, 1.5])
    fit = tw.SwitchingModel(4).fit(X, y, sessions)
    assert np.isfinite([fit.weights, fit.weight_sd]).all() and np.isfinite(fit.transition_sd).all()
    assert any("the data hold fewer states" in note for note in fit.notes)


def degenerate(case):
    X, y, sessions, _ = choices(8, 400)
    return {
        "perfect": (X, X[:, 1] > 0, sessions),
        "one outcome": (X, np.ones(400), sessions),
        "single trials": (X, y, np.arange(400)),
        "blank session": (X, np.where(sessions == 2, np.nan, y), sessions),
        "blank ends": (X, np.where(sessions % 3 == 0, np.nan, y), sessions),
        "few trials": (X[:12], y[:12], None),
        "one trial": (X[:1], y[:1], None),
    }[case]


@pytest.mark.parametrize(
    ("case", "note"),
    [
        ("perfect", "'x1' separates the outcomes"),
        ("one outcome", "Only one outcome occurs"),
        ("single trials", "Every session has one trial"),
        ("blank session", "1 session with no outcome"),
        ("blank ends", "2 sessions with no outcome"),
        ("few trials", "hardly ever visited"),
        ("one trial", "hardly ever visited"),
    ],
)
def test_degenerate_data_give_a_finite_fit_and_a_note(case, note):
    fit = tw.SwitchingModel(3).fit(*degenerate(case))
    parts = fit.weights, fit.transitions, fit.transition_sd, fit.initial, fit.state_probabilities
    assert all(np.isfinite(part).all() for part in (*parts, fit.weight_sd, fit.log_likelihood))
    assert_allclose(fit.state_probabilities.sum(axis=1), 1)
    assert note in " ".join(fit.notes) and note in repr(fit)


def test_a_state_that_is_never_visited():
    X, y, *_ = choices(9, 2000, [0, 6])
    fit = tw.SwitchingModel(2, transition_prior=1).fit(X, y)
    assert fit.occupancy[1] < 0.005 and np.isfinite([fit.weights, fit.weight_sd]).all()
    assert "State 2 of switching_2 is hardly ever visited" in " ".join(fit.notes)


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(Climb.advance, "__defaults__", (1, 1e-6))
    fit = tw.SwitchingModel(2, starts=1).fit(*choices(4, 500)[:3])
    assert not fit.converged and "did not converge" in fit.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_states": 9}, "at most 8 states"),
        ({"n_states": 10**12}, "at most 8 states"),
        ({"n_states": 0}, "n_states"),
        ({"n_states": 2.5}, "n_states"),
        ({"starts": 0}, "starts"),
        ({"seed": -1}, "seed"),
        ({"transition_prior": 0.5}, "transition_prior"),
        ({"transition_prior": np.nan}, "transition_prior"),
    ],
)
def test_bad_settings_are_refused_before_any_data(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.SwitchingModel(**options)


def test_time_and_memory_grow_no_faster_than_the_trials():
    def cost(n_rows):
        X, y, *_ = choices(10, n_rows)
        tracemalloc.start()
        start = time.process_time()
        fit = tw.SwitchingModel(2, starts=1).fit(X, y)
        spent = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert fit.converged and abs(fit.weights[:, 1].max() - 4) < 0.4
        return np.array(spent) / n_rows

    cost(50_000)
    assert np.all(cost(1_000_000) < [4, 1.2] * cost(50_000))
