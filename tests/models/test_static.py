import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from naive_models import dense_regression, drifting_problem
from numpy.testing import assert_allclose, assert_array_equal

import trialwise as tw
from trialwise.models.columns import scaled_columns


@given(st.integers(0, 10**6), st.integers(5, 1200), st.integers(1, 7))
def test_matches_dense_newton(seed, n_rows, width):
    X, y = drifting_problem(seed, n_rows, width, sigma=0, masked=0.1)
    y[0] = 1
    prior_sd = np.linspace(0.5, 3, width)
    fit = tw.StaticModel(prior_sd=prior_sd).fit(X, y)
    twin = dense_regression(X[~np.isnan(y)], y[~np.isnan(y)], np.diag(prior_sd**-2))
    assert fit.converged
    assert_allclose(fit.weights, twin.weights, atol=1e-8)
    assert_allclose(fit.covariance, twin.covariance, atol=1e-5)
    assert_allclose(fit.weight_sd**2, twin.covariance.diagonal(), rtol=1e-5)
    assert fit.log_evidence == pytest.approx(twin.log_evidence, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_rows", [500, 30_000])
def test_a_heavy_tailed_predictor_is_barely_shrunk(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.ones(n_rows), rng.lognormal(0, 2, n_rows)])
    y = rng.logistic(X @ [-1, 0.3]) > 0
    with np.errstate(all="ignore"):
        free = sm.Logit(y, X).fit(disp=0)
    assert np.abs((tw.fit_static(X, y) - free.params) / free.bse).max() < 0.2


def test_a_long_table_whose_sample_misleads():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(31_000), rng.normal(size=31_000)])
    y = rng.logistic(X @ [0.5, -1]) > 0
    y[::31] = X[::31, 1] > 0
    assert_allclose(tw.fit_static(X, y), sm.Logit(y, X).fit(disp=0).params, atol=1e-4)


def test_column_scales():
    X = np.array([[0, -3, 1, 1], [0, -3, 5, 2], [0, -3, 5, 6], [9, 9, 9, 9]], dtype=float)
    columns = scaled_columns(X, np.arange(3))
    assert_allclose(columns.scale, [1, 3, 4, 4])
    assert columns.constant.tolist() == [True, True, False, False]
    assert_allclose(columns.centring(False).values.T * columns.scale, X[:3])
    assert_allclose(columns.values.T, X[:3] @ columns.basis, atol=1e-15)


def test_masked_rows_may_hold_anything():
    X, y = drifting_problem(0, 300)
    spoilt = np.where(np.isnan(y)[:, None], [np.nan, np.inf, 1e9], X)
    assert_array_equal(tw.fit_static(spoilt, y), tw.fit_static(X[~np.isnan(y)], y[~np.isnan(y)]))


def test_any_container_works_and_none_is_changed():
    X, y = drifting_problem(1, 200, masked=0)
    X = X.round()
    expected, frozen = tw.fit_static(X, y), np.asfortranarray(X)
    frozen.flags.writeable = False
    for design, outcomes in [
        (X.tolist(), y.tolist()),
        (frozen, y.astype(bool)),
        (X.astype(np.int8), 2 * y - 1),
        (pd.DataFrame(X).astype("Float32"), pd.Series(y).astype("boolean")),
        (pl.DataFrame(X), pl.Series(y)),
    ]:
        assert_array_equal(tw.fit_static(design, outcomes), expected)
    assert_array_equal(X, frozen)


def test_equal_rows_get_identical_scores():
    rng = np.random.default_rng(0)
    for width in (3, 8, 21):
        X = np.tile(rng.normal(size=width), (1003, 1))
        assert len(set(tw.predict_prob(rng.normal(size=width), X))) == 1


def test_a_separating_column_is_named():
    X, y = drifting_problem(2, 400)
    y[X[:, 1] == 1] = 0
    fit = tw.StaticModel().fit(pd.DataFrame(X, columns=["bias", "omission", "other"]), y)
    assert fit.converged and -16 < fit.weights[1] < -4
    assert len(fit.notes) == 1 and "'omission' separates" in repr(fit)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (pd.DataFrame({"a": [1, np.nan, np.inf], "b": [1, 2, 3]}), [0, 1, 1], "'a' on 2 rows"),
        ([[np.inf], [np.inf]], [0, 1], "'x0' on 2 rows"),
        ([[1], [2]], [0, 1, 1], "X has 2, y has 3"),
        ([[1], [2]], [np.nan, np.nan], "nothing to fit"),
        ([["a"], ["b"]], [0, 1], "must hold numbers"),
        (np.empty((0, 2)), [], "shape"),
        (np.ones((2, 1001)), [0, 1], "limit is 1,000"),
    ],
)
def test_bad_input(X, y, message):
    with pytest.raises(tw.InputError, match=message):
        tw.fit_static(X, y)


def test_swapped_arguments_to_predict():
    with pytest.raises(tw.InputError, match=r"predict_prob\(weights, X\)"):
        tw.predict_prob(np.ones((10, 3)), np.ones(3))
