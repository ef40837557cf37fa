"""What every model's fit must do."""

import json

import numpy as np
import pytest
from naive_states import choices
from numpy.testing import assert_allclose, assert_array_equal

import trialwise as tw
from trialwise.models.model import ModelOptions
from trialwise.models.predictor import Predictor
from trialwise.models.registry import chosen_models, info_named

MODELS = chosen_models(["all"], ModelOptions(states=[2]))


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: model.name)
def fitted(request):
    X, y, sessions, _ = choices(0, 6000, lapse=(0.03, 0.03))
    return request.param, request.param.fit(X, y, sessions), X, y, sessions


def test_a_refit_to_simulated_outcomes_finds_the_same_weights(fitted):
    model, fit, X, _, sessions = fitted
    again = model.fit(X, fit.simulate(X, seed=1), sessions)
    if isinstance(model, tw.SwitchingModel):
        assert_allclose(*(np.sort(f.weights, axis=0) for f in (again, fit)), atol=0.5)
        assert_allclose(*(np.sort(f.transitions.diagonal()) for f in (again, fit)), atol=0.015)
    else:
        assert_allclose(again.mean_weights, fit.mean_weights, atol=0.1, rtol=0.15)
    if isinstance(model, tw.LapseModel):
        assert_allclose(again.lapse, fit.lapse, atol=0.04)


def test_simulations_are_seeded_and_take_any_rows(fitted):
    _, fit, X, *_ = fitted
    rows = X[:300].copy()
    rows[5, 1] = np.nan
    first, again, other = (fit.simulate(rows, seed, np.arange(300) // 50) for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert np.isnan(first[5]) and set(np.delete(first, 5)) == {0, 1} and np.sum(first != other) > 20
    with pytest.raises(tw.InputError, match="2 weights, but X has 1 column"):
        fit.simulate(X[:, :1])


def test_the_log_likelihood_is_no_worse_than_the_static_models(fitted):
    _, fit, X, y, _ = fitted
    p = tw.predict_prob(tw.fit_static(X, y), X)
    assert np.log(np.where(y, p, 1 - p)).sum() - 1e-6 <= fit.log_likelihood < 0


def test_a_predictor_survives_json(fitted):
    _, fit, X, y, _ = fitted
    loaded, rows = (
        Predictor.from_dict(json.loads(json.dumps(fit.predictor().to_dict()))),
        (X[:99], y[:99], None),
    )
    assert_array_equal(loaded.logits(*rows), fit.predictor().logits(*rows))


@pytest.mark.parametrize(
    "saved",
    [
        {"kind": "Other", "weights": [1, 2]},
        {"kind": "FixedWeights", "weights": "text"},
        {"kind": "FixedWeights", "weights": [1]},
        {"kind": "FilteredStates", "weights": [[1, 2]], "moves": [[1, 0], [0, 1], [1, 0]], "last": [1]},
    ],
)
def test_a_damaged_predictor_is_refused(saved):
    with pytest.raises(tw.InputError, match=r"damaged|do not suit"):
        Predictor.from_dict(saved).logits(np.ones((3, 2)), np.ones(3), None)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_a_redundant_column_is_named_and_has_no_weight(model):
    X, y, sessions, _ = choices(1, 500)
    plain, fit = (model.fit(design, y, sessions) for design in (X, np.column_stack([X, 3 - 2 * X[:, 1]])))
    assert "'x2' is a sum of multiples of 'x0', 'x1'" in fit.notes[0]
    assert fit.to_frame().query("column == 'x2'")[["weight", "sd"]].isna().all(axis=None)
    assert_allclose(fit.weights[..., :2], plain.weights, atol=0.01)


def test_models_by_name():
    names = [model.name for model in chosen_models(["switching_5", "all"], ModelOptions(states=[3]))]
    assert names == ["static", "dynamic", "lapse", "switching_3", "switching_5"]
    assert info_named("switching_4").size == 4 and info_named("lapse_2") is None
    with pytest.raises(tw.InputError, match="no model 'hmm'"):
        chosen_models(["hmm"])
