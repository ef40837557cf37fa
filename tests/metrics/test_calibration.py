import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics

from trialwise.metrics.calibration import probability_measures
from trialwise.metrics.dependence import Estimate, Grouping


def forecasts(n, shift=0.4, boldness=1.8):
    rng = np.random.default_rng(n)
    z = rng.normal(size=n)
    return expit(shift + boldness * z), rng.logistic(z) > 0


def regressions(p, y, **errors):
    designs = {
        "calibration_intercept": (np.ones(len(p)), logit(p)),
        "calibration_slope": (sm.add_constant(logit(p)), None),
    }
    for name, (X, offset) in designs.items():
        fit = sm.GLM(y.astype(float), X, sm.families.Binomial(), offset=offset).fit(**errors)
        yield name, fit.params[-1], fit.bse[-1]


@pytest.mark.parametrize(
    ("n", "shift", "boldness"), [(80, 0.4, 1.8), (900, -6, 0.1), (900, 3, -5), (60_000, 0, 1)]
)
def test_values_and_errors_match_statsmodels(n, shift, boldness):
    p, y = forecasts(n, shift, boldness)
    found = probability_measures(p, y)
    assert found["brier"].value == pytest.approx(metrics.brier_score_loss(y, p))
    assert found["log_loss"].value == pytest.approx(metrics.log_loss(y, p))
    for name, value, se in regressions(p, y, cov_type="HC0"):
        estimate = Estimate.of_sum(*found[name], Grouping())
        assert estimate.value == pytest.approx(value, abs=1e-6)
        assert estimate.se == pytest.approx(se * np.sqrt(n / (n - 1)), rel=1e-3)


def test_groups_give_its_clustered_errors():
    (p, y), groups = forecasts(2000), np.arange(2000) // 20
    found = probability_measures(p, y)
    for name, _, se in regressions(p, y, cov_type="cluster", cov_kwds={"groups": groups}):
        assert Estimate.of_sum(*found[name], Grouping(groups)).se == pytest.approx(se, rel=2e-3)


def test_certain_rows_are_left_out_of_the_line():
    p, y = forecasts(200)
    plain, found = (
        probability_measures(p, y),
        probability_measures(np.append(p, [0, 1]), np.append(y, [True] * 2)),
    )
    assert found["log_loss"].value == np.inf
    for name in ("calibration_intercept", "calibration_slope"):
        assert found[name].value == pytest.approx(plain[name].value) and np.isfinite(found[name].terms).all()


@pytest.mark.parametrize("p", [[0.3] * 4, [0.1, 0.2, 0.8, 0.9], [0.0, 0.0, 1.0, 1.0]])
def test_a_slope_that_does_not_exist_is_nan(p):
    assert np.isnan(probability_measures(np.array(p), np.arange(4) > 1)["calibration_slope"].value)
