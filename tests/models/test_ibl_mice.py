"""The mice of Ashwood et al. 2022, against figures on which other solvers agree."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import trialwise as tw

PAPER = ["paper_stimulus", "paper_previous", "paper_wsls", "bias"]
LEAK_FREE = ["paper_stimulus", "previous", "wsls", "bias"]
MODELS = [tw.StaticModel(), tw.LapseModel(), tw.DynamicModel()]
MODELS += [tw.SwitchingModel(n, prior_sd=2) for n in (2, 3, 4)]


@pytest.fixture(scope="module")
def mice(reference_data):
    table = pd.read_parquet(reference_data / "ibl_mice/trials.parquet").astype({"choice": float})
    signs = table.assign(previous=2 * table["choice"] - 1, won=np.where(table["reward"] > 0, 1, -1))
    before = signs.groupby(["animal", "session"])[["previous", "won"]].shift().fillna(0)
    table = table.assign(bias=1.0, previous=before["previous"], wsls=before["previous"] * before["won"])
    return dict(list(table.groupby("animal")))


def bits(rows, columns, models):
    split = tw.WholeSessions(assignment=rows["paper_fold"])
    data = rows[columns], rows["choice"], split
    return [tw.cross_validate(model, *data, sessions=rows["session"]).bits for model in models]


def assert_bits(found, expected):
    """A dynamic model may do better than the reference, which starts sessions from a diagonal covariance."""
    assert_allclose(np.delete(found, 2), np.delete(expected, 2), atol=0.003)
    assert -0.003 < found[2] - expected[2] < 0.01


def test_the_three_states_of_the_example_mouse(mice):
    rows = mice["CSHL_008"]
    fit = tw.SwitchingModel(3, prior_sd=2).fit(rows[PAPER], rows["choice"], rows["session"])
    order = [0, *1 + np.argsort(-fit.weights[1:, 3])]
    expected = [[6.39, 0.13, 0.09, -0.04], [1.60, 0.48, 0.31, 2.14], [1.53, -0.27, 0.30, -2.67]]
    assert_allclose(fit.weights[order], expected, atol=0.03)
    assert fit.log_likelihood == pytest.approx(-1964.92, abs=0.05)
    assert_allclose(fit.transitions.diagonal()[order], [0.980, 0.950, 0.947], atol=0.002)
    assert_allclose(fit.tables()["states"]["most_probable"][order], [0.69, 0.16, 0.15], atol=0.01)
    assert_bits(bits(rows, PAPER, MODELS[:5]), [0.299, 0.340, 0.417, 0.392, 0.431])


def test_mean_bits_over_the_37_mice(mice):
    found = np.mean([bits(rows, LEAK_FREE, MODELS) for rows in mice.values()], axis=0)
    assert_bits(found, [0.295, 0.342, 0.389, 0.378, 0.398, 0.406])
