import numpy as np
import pytest
from sklearn import calibration, metrics
from statsmodels.stats.proportion import proportion_confint

from trialwise.errors import InputError
from trialwise.metrics.probabilities import brier_score, calibration_curve, log_loss

pytestmark = pytest.mark.filterwarnings("error")

P = np.random.default_rng(0).random(1000)
Y = np.random.default_rng(1).random(1000) < P**2
MASKED = np.append(P, [np.nan, 7]), np.append(Y, [np.nan, np.nan])


def test_losses_agree_with_scikit_learn():
    assert brier_score(*MASKED) == pytest.approx(metrics.brier_score_loss(Y, P))
    assert log_loss(*MASKED) == pytest.approx(metrics.log_loss(Y, P))


def test_certainty_costs_nothing_if_right_and_everything_if_wrong():
    assert log_loss([0, 1], [0, 1]) == 0
    assert log_loss([0, 1], [1, 1]) == np.inf


def test_calibration_agrees_with_scikit_learn_and_statsmodels():
    table = calibration_curve(*MASKED)
    expected = calibration.calibration_curve(Y, P, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([table.observed, table.predicted], expected)
    assert table.n.tolist() == [100] * 10
    limits = proportion_confint(table.observed * 100, 100, method="wilson")
    np.testing.assert_allclose([table.low, table.high], limits, atol=1e-12)


def test_ties_share_a_bin_and_do_not_swallow_their_neighbours():
    table = calibration_curve([0.01] * 5 + [0.5] * 90 + [0.9] * 5, np.arange(100) % 2)
    assert table.n.tolist() == [5, 90, 5]


@pytest.mark.parametrize("metric", [brier_score, log_loss, calibration_curve])
@pytest.mark.parametrize("values", [[-2.0, 0.5], [20, 80], [0, 2**62]])
def test_other_scores_are_not_taken_for_probabilities(metric, values):
    with pytest.raises(InputError, match="from 0 to 1"):
        metric(values, [0, 1])


@pytest.mark.parametrize("n_bins", [0, 2.5, "ten"])
def test_bad_bins_are_refused(n_bins):
    with pytest.raises(InputError, match="n_bins"):
        calibration_curve(P, Y, n_bins)
