import math

import numpy as np
import pytest
from naive_states import choices

import trialwise as tw
from trialwise.analysis.verdict import choose
from trialwise.models.info import ModelInfo
from trialwise.models.model import ModelOptions
from trialwise.models.registry import chosen_models, info_named


def verdict(margin=0.01, noisy=None, **bits):
    """Every paired interval reaches `margin` either way, and ten times as far if it involves `noisy`."""

    def lead(a, b):
        gap, half = bits[a] - bits[b], margin * (10 if noisy in (a, b) else 1)
        return gap, gap - half, gap + half

    return choose([info_named(name) or ModelInfo(name) for name in bits], bits, lead)


@pytest.mark.parametrize(
    ("bits", "best", "tied"),
    [
        ({"lapse": 0.304, "dynamic": 0.305}, "static", ["lapse", "dynamic"]),
        ({"lapse": 0.345, "dynamic": 0.35}, "lapse", ["dynamic"]),
        ({"lapse": 0.33, "dynamic": 0.35}, "dynamic", []),
        ({"dynamic": 0.4, "switching_2": 0.395}, "dynamic", ["switching_2"]),
        ({"dynamic": 0.395, "switching_2": 0.4}, "switching_2", ["dynamic"]),
        ({"switching_2": 0.37, "switching_3": 0.395, "switching_4": 0.4}, "switching_3", ["switching_4"]),
        ({"toy": 0.4, "dynamic": 0.395}, "toy", ["dynamic"]),
        ({"toy": 0.4, "lapse": 0.395}, "lapse", ["toy"]),
    ],
)
def test_the_leader_is_named_unless_a_plainer_model_is_close(bits, best, tied):
    found = verdict(static=0.3, **bits)
    assert (found.best, found.tied) == (best, tuple(tied))


def test_the_static_model_is_not_named_while_another_clearly_beats_it():
    found = verdict(noisy="switching_4", static=0.3, lapse=0.33, switching_4=0.335)
    assert (found.best, found.tied, found.leader) == ("lapse", ("switching_4",), "switching_4")


def test_a_model_that_does_harm_is_said_to():
    found = verdict(static=0.3, dynamic=0.25, lapse=0.299)
    assert (found.best, found.tied, found.harmful) == ("static", ("lapse",), ("dynamic",))


def test_no_interval_names_no_model():
    found = verdict(math.nan, static=0.3, dynamic=0.5)
    assert found.best is None and found.leader == "dynamic"
    assert verdict(static=0.3) is None and verdict(static=0.3, dynamic=math.nan) is None


@pytest.mark.parametrize("kind", ["static", "lapse", "dynamic", "switching_2"])
def test_a_simulated_animal_is_named_for_what_it_is(kind):
    settings = {"lapse": {"weights": [0, 5], "lapse": (0.1, 0.1)}, "switching_2": {}}
    X, y, sessions, _ = choices(0, 5000, **settings.get(kind, {"weights": [0, 2]}))
    if kind == "dynamic":
        rng = np.random.default_rng(0)
        y = rng.logistic(np.sum(X * rng.normal(0, 0.05, X.shape).cumsum(axis=0), axis=1)) > 0
    models = chosen_models(["all"], ModelOptions(states=[2, 3]))
    cv = {m.name: tw.cross_validate(m, X, y, tw.WholeSessions(), sessions=sessions) for m in models}

    def lead(a, b):
        found = tw.compare_cv(cv[a], cv[b], measure="bits")
        return found.difference, found.low, found.high

    bits = {name: result.bits for name, result in cv.items()}
    assert choose([model.info() for model in models], bits, lead).best == kind
