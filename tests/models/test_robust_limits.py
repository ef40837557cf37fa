import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import linalg, stats
from scipy.special import expit

import trialwise as tw


def animals(seed, sizes):
    rng, ids = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    X = sm.add_constant(rng.normal([1, 30], [1, 10], (len(ids), 2)))
    weights = rng.normal([-1, 0.8, 0.01], [0.5, 0.5, 0], (len(sizes), 3))
    return X, (rng.random(len(ids)) < expit(np.sum(X * weights[ids], axis=1))).astype(float), ids


def test_independent_rows_match_statsmodels():
    X, y, _ = animals(0, [1] * 3000)
    ours, theirs = tw.StaticModel().fit(X, y).intervals(ordered=False), sm.Logit(y, X).fit(disp=False)
    assert_allclose(ours[["low", "high"]], theirs.conf_int(), atol=1e-3)
    assert_allclose(ours["p"], theirs.pvalues, atol=1e-3)


@pytest.mark.parametrize("count", [150, 600])
def test_many_groups_match_its_clustered_errors(count):
    X, y, ids = animals(1, np.arange(count) % 20 + 20)
    fit = tw.StaticModel().fit(X, y)
    ours = fit.intervals(groups=ids)
    theirs = sm.Logit(y, X).fit(disp=False, cov_type="cluster", cov_kwds={"groups": ids})
    assert_allclose(ours["sd"], theirs.bse, rtol=0.01)
    assert_allclose(ours["high"] - ours["low"], np.ptp(theirs.conf_int(), axis=1), rtol=0.025)
    assert ours["sd"].iloc[1] > 1.3 * fit.weight_sd[1] and set(ours["errors_from"]) == {f"{count} groups"}


def test_few_groups_match_bell_and_mccaffrey_by_dense_matrices():
    X, y, ids = animals(2, [30, 50, 80, 120, 200])
    fit = tw.StaticModel(prior_sd=1e4).fit(X, y)
    p = expit(X @ fit.weights)
    design, residuals = X * np.sqrt(p * (1 - p))[:, None], (y - p) / np.sqrt(p * (1 - p))
    influence = np.linalg.pinv(design)
    left, own = np.eye(len(y)) - design @ influence, ids == np.arange(5)[:, None]
    inflation = linalg.block_diag(*(linalg.inv(linalg.sqrtm(left[np.ix_(g, g)])) for g in own))
    for row, (_, found) in zip(influence, fit.intervals(groups=ids).iterrows(), strict=True):
        parts = own * (row @ inflation)
        sd, sizes = np.linalg.norm(parts @ residuals), np.linalg.eigvalsh(parts @ left @ parts.T)
        half = stats.t.ppf(0.975, sizes.sum() ** 2 / (sizes**2).sum()) * sd
        expected = np.maximum([sd, half], np.linalg.norm(row) * np.array([1, stats.norm.ppf(0.975)]))
        assert_allclose([found["sd"], found["high"] - found["weight"]], expected, rtol=1e-4)


def test_a_few_groups_that_agree_by_luck_give_no_narrower_limits():
    X, y, _ = animals(6, [100])
    fit = tw.StaticModel().fit(np.tile(X, (5, 1)), np.tile(y, 5))
    grouped, plain = fit.intervals(groups=np.arange(500) // 100), fit.intervals(ordered=False)
    assert_allclose(*(table[["sd", "low", "high", "p"]] for table in (grouped, plain)), atol=1e-9)


def test_masked_rows_and_row_order_change_nothing():
    X, y, ids = animals(3, [60] * 8)
    y[::5] = np.nan
    kept = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(y)))
    whole, part = (tw.StaticModel().fit(X[r], y[r]).intervals(groups=ids[r]) for r in (slice(None), kept))
    assert_allclose(whole[["low", "high"]], part[["low", "high"]], rtol=1e-6)


def test_two_groups_give_no_limits():
    X, y, ids = animals(4, [100, 100])
    found = tw.StaticModel().fit(X, y).intervals(groups=ids)
    assert found[["low", "high", "p"]].isna().all(axis=None) and found["weight"].notna().all()


def test_rows_sorted_by_outcome_are_not_taken_for_time():
    X, y, _ = animals(5, [1] * 400)
    found = tw.StaticModel().fit(X[y.argsort()], np.sort(y)).intervals()
    assert set(found["errors_from"]) == {"independent rows"}
