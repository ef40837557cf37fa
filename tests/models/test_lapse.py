import numpy as np
import pytest
from naive_states import choices
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit
from statsmodels.tools.numdiff import approx_hess

import trialwise as tw


def test_the_peak_and_its_errors_match_a_general_optimiser():
    X, y, *_ = choices(0, 3000, [0.5, 4, -1], lapse=(0.05, 0.15))
    y[::11] = np.nan
    fit, seen = tw.LapseModel(prior_sd=5).fit(X, y), ~np.isnan(y)

    def log_likelihood(v):
        floor, drop = expit(v[3:]) / 2
        p = floor + (1 - floor - drop) * expit(X[seen] @ v[:3])
        return np.log(np.where(y[seen], p, 1 - p)).sum()

    def cost(v):
        return v[:3] @ v[:3] / 50 - np.log(expit(v[3:]) ** 0.5 * expit(-v[3:]) ** 2).sum() - log_likelihood(v)

    peak = optimize.minimize(cost, [0, 1, 0, -2, -2]).x
    sd, rates = np.sqrt(np.linalg.inv(approx_hess(peak, cost)).diagonal()), expit(peak[3:]) / 2
    assert_allclose([*fit.weights, *fit.lapse], [*peak[:3], *rates], atol=1e-4)
    assert_allclose([*fit.weight_sd, *fit.lapse_sd], [*sd[:3], *sd[3:] * rates * (1 - 2 * rates)], rtol=1e-3)
    assert fit.log_likelihood == pytest.approx(log_likelihood(peak), abs=1e-3) and fit.converged
    assert np.all(np.abs(fit.lapse - [0.05, 0.15]) < 3 * fit.lapse_sd)


def test_without_lapses_it_is_close_to_the_static_model():
    X, y, *_ = choices(1, 5000, [0.3, 3])
    fit = tw.LapseModel().fit(X, y)
    assert fit.lapse.max() < 0.01
    assert_allclose(fit.weights, tw.fit_static(X, y), atol=0.15)


def test_swapping_the_outcomes_swaps_the_rates():
    X, y, *_ = choices(2, 2000, [0, 4], lapse=(0.02, 0.2))
    fit, swapped = (tw.LapseModel().fit(X, outcomes) for outcomes in (y, 1 - y))
    assert_allclose([*swapped.weights, *swapped.lapse], [*-fit.weights, *fit.lapse[::-1]], atol=1e-4)


@pytest.mark.parametrize(("cut", "note"), [(0, "separates the outcomes"), (-9, "Only one outcome")])
def test_a_perfect_or_one_sided_animal(cut, note):
    X = choices(3, 300)[0]
    fit = tw.LapseModel().fit(X, X[:, 1] > cut)
    assert np.isfinite([fit.weights, fit.weight_sd, fit.lapse, fit.lapse_sd]).all()
    assert np.all((fit.lapse > 0) & (fit.lapse < 0.5)) and note in fit.notes[0]
