"""The sentences, from estimates that are set by hand."""

from dataclasses import replace

import numpy as np
import pytest
from commands import short_sessions

import trialwise as tw
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.results.unit import Verdict
from trialwise.words.headline import how_well
from trialwise.words.verdict import verdict_sentences


@pytest.fixture(scope="module")
def session():
    return tw.analyze(short_sessions(1)[0]).core


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    return tw.fit_table({"x": x, "y": rng.logistic(x) > 0}, "y", "x", ordered=True).core


def with_aucs(unit, **limits):
    aucs = [Measurement(Measure(q.AUC, model), *values) for model, values in limits.items()]
    return replace(unit, estimates=Estimates([*unit.estimates, *aucs]))


@pytest.mark.parametrize("task", ["session", "table"])
def test_the_headline_does_not_hide_a_model_that_beats_chance(task, request):
    result = request.getfixturevalue(task)
    at_chance = with_aucs(result.subject, **dict.fromkeys(result.model_names, (0.55, 0.45, 0.7)))
    answer = how_well(result, at_chance, result.judged)
    assert "not clearly better than chance" in answer.short.lower() and "fixed weights" not in answer.short

    answer = how_well(result, with_aucs(at_chance, dynamic=(0.7, 0.6, 0.8)), result.judged)
    assert answer.short.startswith("With fixed weights, ")
    assert answer.sentences[1] == "It is better than chance with drifting weights, at 0.700 (0.600 to 0.800)."


@pytest.mark.parametrize(
    ("verdict", "opening", "rest"),
    [
        (Verdict("dynamic", "dynamic"), "Best model: dynamic", []),
        (Verdict(None, "dynamic"), "No model can be named", []),
        (
            Verdict("static", "dynamic", tied=("dynamic",)),
            "Best model: static",
            ["Not clearly behind, but less simple: dynamic."],
        ),
        (
            Verdict("static", "static", harmful=("dynamic",)),
            "Best model: static",
            ["Clearly worse than fixed weights: dynamic."],
        ),
    ],
)
def test_a_verdict_is_worded_whole(session, verdict, opening, rest):
    first, *others = verdict_sentences(session, replace(session.subject, verdict=verdict))
    assert first.startswith(opening) and others == rest
