import numpy as np
import pytest
from naive_models import drifting_problem
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm

import trialwise as tw
from trialwise.models.predictor import sigmoid
from trialwise.models.problem import as_problem


def test_matches_an_exact_filter_on_a_grid():
    X, y = drifting_problem(0, 400, width=1, sigma=0.1)
    sessions = np.arange(400) // 100
    fit = tw.DynamicModel(sigma=0.1, session_sigma=0.6).fit(X[:200], y[:200], sessions[:200])
    later = as_problem(X, y, sessions).rows(slice(200, None))
    found = sigmoid(fit.forecaster().logits(later.X, later.y, later.new_session))

    grid = np.linspace(-8, 8, 801)
    belief, expected = norm.pdf(grid, fit.weights[-1], fit.weight_sd[-1]), []
    steps = {sd: norm.pdf(grid[:, None], grid, sd) for sd in (0.1, 0.6)}
    for t in range(200, 400):
        belief = steps[0.1 if t % 100 else 0.6] @ belief
        belief /= belief.sum()
        expected.append(belief @ expit(grid))
        belief *= 1 if np.isnan(y[t]) else expit(grid * (2 * y[t] - 1))
    assert_allclose(found, expected, atol=0.005)


def test_the_static_model_updates_towards_a_refit():
    X, y = drifting_problem(1, 3000, sigma=0)
    y[:300] = np.random.default_rng(0).random(300) < 0.5
    found = tw.StaticModel().fit(X[:300], y[:300]).forecaster().logits(X[300:], y[300:], None)
    assert found[-1] == pytest.approx(X[-1] @ tw.fit_static(X[:-1], y[:-1]), abs=0.15)
    assert abs(found[-1] - X[-1] @ tw.fit_static(X[:300], y[:300])) > 0.3
