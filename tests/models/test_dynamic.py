import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_models import dense_walk, drifting_problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax

import trialwise as tw
from trialwise.models.dynamic import search
from trialwise.models.dynamic.condensed import CondensedWalk
from trialwise.models.dynamic.posterior import step_counts
from trialwise.models.dynamic.walk import Walk, first_row_prior
from trialwise.models.problem import as_problem
from trialwise.models.solvers import newton


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(2, 50), st.booleans())
def test_matches_a_dense_inverse(seed, n_rows, with_sessions):
    X, y = drifting_problem(seed, n_rows)
    y[n_rows // 2] = 1
    sigma, prior_sd = [0.3, 0.05, 0.1], [2, 4, 1]
    sessions, jump = (np.arange(n_rows) // 7, [0.01, 0.5, 1]) if with_sessions else (None, None)
    model = tw.DynamicModel(sigma=sigma, session_sigma=jump, prior_sd=prior_sd)
    fit, twin = model.fit(X, y, sessions), dense_walk(X, y, sigma, prior_sd, jump, sessions)
    assert fit.converged
    assert_allclose(fit.weights, twin.weights, atol=1e-7)
    assert_allclose(fit.weight_sd.ravel() ** 2, twin.covariance.diagonal(), rtol=1e-7)
    assert_allclose(fit.covariance, twin.covariance[-3:, -3:], atol=1e-7)
    assert fit.log_evidence == pytest.approx(twin.log_evidence, abs=1e-5)

    assert_array_equal(fit.weight_sd, fit.weight_sd_given_sigma)

    mix, marks = np.array([1, -20, 3.0]), np.unique([0, n_rows // 2, n_rows - 1])
    walk, curvature, target = fit.posterior.on_every_row()
    walk.path(curvature, target)
    scale = fit.posterior.columns.scale
    found, spread = walk.spread(curvature, mix / scale, marks), np.kron(np.eye(n_rows), mix)
    assert_allclose(found.variance[:, -1], (spread @ twin.covariance @ spread.T).diagonal(), rtol=1e-7)
    blocks = twin.covariance.reshape(n_rows, 3, n_rows, 3)[marks, :, marks]
    assert_allclose(found.covariances / np.outer(scale, scale), blocks, atol=1e-7)


@pytest.mark.parametrize(("width", "n_rows"), [(9, 40), (18, 25), (64, 8)])
def test_wide_tables_match_a_dense_inverse(width, n_rows):
    X, y = drifting_problem(width, n_rows, width)
    sigma, sessions = np.linspace(0.02, 0.3, width), np.arange(n_rows) // 5
    fit = tw.DynamicModel(sigma=sigma, session_sigma=0.4, prior_sd=1).fit(X, y, sessions)
    twin = dense_walk(X, y, sigma, 1, 0.4, sessions)
    assert_allclose(fit.weights, twin.weights, atol=1e-7)
    assert_allclose(fit.weight_sd.ravel() ** 2, twin.covariance.diagonal(), rtol=1e-7)
    assert_allclose(fit.covariance, twin.covariance[-width:, -width:], atol=1e-7)
    assert fit.log_evidence == pytest.approx(twin.log_evidence, abs=1e-5)


def walk_over(X, y, sessions):
    steps = step_counts(as_problem(X, y, sessions))
    return Walk(np.ascontiguousarray(X.T), steps, first_row_prior(np.full(X.shape[1], 4.0)))


@pytest.mark.parametrize(("width", "condensed"), [(3, False), (10, False), (3, True)])
def test_the_gradient_matches_finite_differences(width, condensed):
    X, y = drifting_problem(width, 400, width, masked=0)
    walk, start = walk_over(X, y, np.arange(400) // 50), newton.base_rate(y)
    if condensed:
        walk = CondensedWalk(walk, np.arange(width), start.curvature, start.target, 30)

    def slope(drift):
        return walk.slope(walk.mode(drift, y, start, 1e-10))

    drift = np.random.default_rng(0).uniform(0.01, 0.3, (2, width)) ** 2
    differences = np.empty(drift.shape)
    for index in np.ndindex(drift.shape):
        nudge = np.zeros(drift.shape)
        nudge[index] = 1e-4 * drift[index]
        rise = slope(drift + nudge).log_evidence - slope(drift - nudge).log_evidence
        differences[index] = rise / (2 * nudge[index])
    assert_allclose(slope(drift).gradient, differences, rtol=1e-4)


@pytest.mark.parametrize("n_stretches", [1, 20, 150, 1000])
def test_condensing_loses_nothing_where_weights_move_only_between_sessions(n_stretches):
    X, y = drifting_problem(0, 300, masked=0)
    walk = walk_over(X, y, np.searchsorted([1, 40, 47, 200, 299], np.arange(300), "right"))
    _, _, curvature, target = walk.mode(np.array([[0] * 3, [0.2] * 3]), y, newton.base_rate(y), 1e-6).at
    condensed = CondensedWalk(walk, np.arange(3), curvature, target, n_stretches)
    path, log_evidence = condensed.path(condensed.curvature, condensed.target)
    expected_path, expected_evidence = walk.path(curvature, target)
    assert_allclose(path[condensed.one_a_stretch], expected_path[condensed.middles], atol=1e-9)
    assert log_evidence == pytest.approx(expected_evidence)


@pytest.mark.parametrize("sessions", [None, np.arange(12_000) // 300])
@pytest.mark.parametrize("sigma", [0.005, 0.1])
def test_a_long_table_reaches_the_same_peak_by_its_shortcut(monkeypatch, sigma, sessions):
    X, y = drifting_problem(0, 12_000, sigma=sigma, masked=0.1)
    fit = tw.DynamicModel(starts=1).fit(X, y, sessions)
    monkeypatch.setattr(search, "LONG_TABLE", np.inf)
    assert fit.converged
    assert fit.log_evidence == pytest.approx(tw.DynamicModel().fit(X, y, sessions).log_evidence, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_bands_match_an_average_over_refits(seed):
    X, y = drifting_problem(seed, 1500, width=1, sigma=0.02)
    fit, grid = tw.DynamicModel().fit(X, y), np.arange(0.001, 0.2, 0.002)
    refits = [tw.DynamicModel(sigma=sigma).fit(X, y) for sigma in grid]
    masses = softmax([refit.log_evidence for refit in refits])
    variance = masses @ [(refit.weight_sd**2 + (refit.weights - fit.weights) ** 2)[:, 0] for refit in refits]
    assert_allclose(fit.weight_sd[:, 0], np.sqrt(variance), rtol=0.1)
    assert np.mean(fit.weight_sd) > 1.05 * np.mean(fit.weight_sd_given_sigma)


@pytest.mark.parametrize("seed", range(3))
def test_a_generic_optimiser_finds_no_better_drift(seed):
    X, y = drifting_problem(seed, 800, sigma=0.06)
    fit = tw.DynamicModel().fit(X, y)
    rival = minimize(
        lambda sigma: -tw.DynamicModel(sigma=np.abs(sigma)).fit(X, y).log_evidence,
        [0.05] * 3,
        method="Nelder-Mead",
    )
    assert fit.converged and fit.log_evidence > -rival.fun - 1e-3
    assert tw.DynamicModel(sigma=fit.sigma).fit(X, y).log_evidence == pytest.approx(
        fit.log_evidence, abs=1e-5
    )


def test_recovers_simulated_drift():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(30_000), rng.normal(size=(30_000, 2))])
    truth = np.cumsum(rng.normal(size=X.shape) * [0.02, 0.01, 0], axis=0) + 0.5
    fit = tw.DynamicModel().fit(X, rng.logistic((X * truth).sum(axis=1)) > 0)
    assert_allclose(fit.sigma, [0.02, 0.01, 0], rtol=0.25, atol=1e-3)
    assert 0.9 < np.mean(np.abs(fit.weights - truth)[:, :2] < 1.96 * fit.weight_sd[:, :2]) < 0.99


def test_no_drift_is_the_static_model():
    X, y = drifting_problem(0, 500)
    still, static = tw.DynamicModel(sigma=0).fit(X, y), tw.StaticModel().fit(X, y)
    assert_allclose(still.weights, np.tile(static.weights, (500, 1)), atol=1e-9)
    assert_allclose(still.weight_sd, np.tile(static.weight_sd, (500, 1)), rtol=1e-5)
    assert still.log_evidence == pytest.approx(static.log_evidence, abs=1e-5)


def test_some_drift_fixed_and_the_rest_learnt():
    X, y = drifting_problem(3, 1500, sigma=0.1)
    fit = tw.DynamicModel(sigma=[None, 0, 0.02]).fit(X, y)
    assert fit.converged and fit.sigma[0] > 0.02
    assert_allclose(fit.sigma[1:], [0, 0.02])
    assert np.ptp(fit.weights[:, 1]) == 0


def test_jumps_between_sessions_are_not_taken_for_drift():
    rng = np.random.default_rng(1)
    sessions = np.arange(8000) // 200
    y = rng.logistic(np.cumsum(rng.normal(0, 0.5, 40))[sessions]) > 0
    fit = tw.DynamicModel().fit(np.ones(8000), y, sessions=[f"day {day}" for day in sessions])
    assert fit.sigma[0] < 0.02 and fit.session_sigma[0] == pytest.approx(0.5, rel=0.3)


def test_drift_at_its_upper_bound_is_flagged():
    X, y = drifting_problem(0, 2000, sigma=0.3)
    fit = tw.DynamicModel(prior_sd=[0.16, 16, 16]).fit(X, y)
    assert fit.converged and fit.sigma[0] == pytest.approx(0.01)
    assert fit.sigma_at_bound.tolist() == [True, False, False]
    assert "'x0' reached its upper bound" in repr(fit)


@pytest.mark.parametrize(("module", "limit"), [(newton, "MAX_STEPS"), (search, "MAX_EVALUATIONS")])
def test_running_out_of_steps_is_reported(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    fit = tw.DynamicModel().fit(*drifting_problem(0, 1000))
    assert not fit.converged and "did not converge" in fit.notes[0]


@pytest.fixture(scope="module")
def mouse():
    table = tw.make_mouse("dynamic", seed=1).table
    return tw.build_design_matrix(table)[0], table["bout_start"].to_numpy(float)


@pytest.mark.parametrize("model", [tw.StaticModel(), tw.DynamicModel()])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize("column", [0, 1, 4])
def test_units_change_no_prediction(mouse, model, unit, column):
    X, y = mouse
    rescaled = X * np.where(np.arange(5) == column, unit, 1)
    expected = tw.predict_prob(model.fit(X, y).weights, X)
    assert_allclose(tw.predict_prob(model.fit(rescaled, y).weights, rescaled), expected, atol=1e-6)


HARD = {
    "never misses": lambda X, y: (X, np.where(X[:, 1] == 1, 1, y)),
    "never licks on omissions": lambda X, y: (X, np.where(X[:, 2] == 1, 0, y)),
    "quits after a third": lambda X, y: (X, np.where(np.arange(len(y)) > len(y) / 3, 0, y)),
    "licks at changes only": lambda X, y: (X, X[:, 1]),
    "never licks": lambda X, y: (X, 0 * y),
    "duplicated column": lambda X, y: (np.column_stack([X, X[:, 4]]), y),
    "all-zero column": lambda X, y: (np.column_stack([X, 0 * y]), y),
    "column far from zero": lambda X, y: (X + np.array([0, 0, 0, 0, 2000]), y),
    "one row": lambda X, y: (X[:1], y[:1]),
    "two scored rows": lambda X, y: (
        X,
        np.where(np.isin(np.arange(len(y)), [9, 4000]), np.arange(len(y)) % 2, np.nan),
    ),
}


@pytest.mark.parametrize("case", HARD)
@pytest.mark.parametrize(
    "model", [tw.StaticModel(), tw.DynamicModel(), tw.DynamicModel(prior_sd=16, starts=1)]
)
def test_hard_mice_get_a_finite_converged_fit(mouse, model, case):
    fit = model.fit(*HARD[case](*mouse))
    assert fit.converged
    assert all(np.isfinite(part).all() for part in (fit.weights, fit.weight_sd, fit.sigma, fit.log_evidence))


def test_an_all_zero_column_changes_nothing(mouse):
    X, y = mouse
    padded, fit = tw.DynamicModel().fit(np.column_stack([X, 0 * y]), y), tw.DynamicModel().fit(X, y)
    assert_allclose(padded.weights[:, :5], fit.weights, atol=1e-6)
    assert_array_equal(padded.weights[:, 5], 0)
    assert padded.log_evidence == pytest.approx(fit.log_evidence)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": -1}, "not negative"),
        ({"sigma": [1, 2]}, "each of the 3 weights"),
        ({"prior_sd": 0}, "above 0"),
        ({"starts": 0}, "starts must be"),
        ({"session_sigma": 0.1}, "needs sessions"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.DynamicModel(**options).fit(*drifting_problem(0))


def test_matches_psytrack_run_here():
    from psytrack.getMAP import getMAP

    X, y = drifting_problem(0, 600, masked=0, sigma=0.05)
    data = {"y": y + 1, "inputs": {"x": X[:, 1:]}, "dayLength": np.array([200, 200, 200])}
    hyper = {"sigInit": 16.0, "sigma": 0.05, "sigDay": 0.4}
    weights, _, log_evidence, _ = getMAP(data, hyper, {"bias": 1, "x": 2})
    fit = tw.DynamicModel(sigma=0.05, session_sigma=0.4, prior_sd=16).fit(X, y, np.arange(600) // 200)
    assert_allclose(fit.weights, weights.reshape(3, -1).T, atol=1e-4)
    assert fit.log_evidence == pytest.approx(log_evidence, abs=1e-4)


@pytest.fixture(scope="module")
def rat(reference_data):
    table = pd.read_csv(reference_data / "rat/W053.csv").assign(bias=1)
    return table[["bias", "c", "h", "s1", "s2", "s_avg"]], table["choice"], table["day"]


def test_the_rat_at_fixed_drift_matches_psytrack(rat):
    X, y, days = rat
    fit = tw.DynamicModel(sigma=2**-5, prior_sd=16).fit(X, y)
    assert fit.log_evidence == pytest.approx(-6264.94542, abs=1e-4)
    assert_allclose(fit.weights[-1], [0.01936, -0.00975, 0.38465, 0.53434, -0.90556, 0.20952], atol=1e-4)
    fit = tw.DynamicModel(sigma=2**-5, session_sigma=0.25, prior_sd=16).fit(X, y, days)
    assert fit.log_evidence == pytest.approx(-6274.29318, abs=1e-4)
    assert_allclose(fit.weights[-1], [0.04027, -0.08444, 0.31902, 0.50912, -0.88637, 0.18063], atol=1e-4)


@pytest.mark.parametrize("starts", [1, 3])
def test_the_rat_with_learnt_drift_beats_psytrack(rat, starts):
    fit = tw.DynamicModel(prior_sd=16, starts=starts).fit(*rat[:2])
    assert fit.converged and fit.log_evidence > -6182.58  # PsyTrack stops at -6182.73.
