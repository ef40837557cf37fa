"""A task that is neither licking nor a table needs only its declaration and its units."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trialwise as tw
from trialwise.analysis.population import completed, with_claims
from trialwise.analysis.unit import Plan, analyse_unit
from trialwise.estimates.measures import Measure, Measurement
from trialwise.estimates.quantity import Quantity, Scale
from trialwise.metrics.dependence import Dependence
from trialwise.models.problem import as_problem
from trialwise.results.result import About, Result
from trialwise.results.task import Task
from trialwise.store.saving import POPULATION_FILES, save_result
from trialwise.store.units import UNITS, UnitStore, pack
from trialwise.study.output import results_folder
from trialwise.validation.plan import plan_folds

FLIGHT_TIME = Quantity("flight_time", "flight time", scale=Scale.LOG, main=True)
BEES = Task(
    name="bees",
    unit_noun="foray",
    unit_column="foray",
    animal_noun="bee",
    animals_noun="bees",
    animal_column="bee",
    trial_noun="flower",
    measures=(FLIGHT_TIME,),
    listed=(FLIGHT_TIME,),
)
MODELS = (tw.StaticModel(), tw.LapseModel())
FLIGHT_TIMES = [2.0, 3.0, 5.0, 4.0, 200.0, 250.0, 230.0, 260.0]


def foray(number):
    """Its predictors have names that mean something to the other tasks."""
    rng = np.random.default_rng(number)
    X = {"design": np.ones(300), "visual": rng.normal(size=300), "timing": rng.normal(size=300)}
    problem = as_problem(pd.DataFrame(X), rng.logistic(2 * X["visual"]) > 0, None)
    folds = plan_folds(tw.Blocks(), problem.y, None, Dependence(True))
    analysis = analyse_unit(problem, Plan(MODELS, {"blocks": folds}))
    flight_time = Measurement(Measure(FLIGHT_TIME), FLIGHT_TIMES[number])
    unit = analysis.record(f"f{number}", [*analysis.counts(), flight_time, *analysis.estimates()])
    return replace(unit, animal=f"b{number}", labels={"hive": "near" if number < 4 else "far"})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Even the command is that of another task."""
    out = tmp_path_factory.mktemp("bees")
    about = About(outcome="landing", name="meadow", models=tuple(m.info() for m in MODELS), by=("hive",))
    about = replace(about, terms=("visual", "timing"))
    with results_folder(out, "analyze", POPULATION_FILES, report=False) as folder:
        store = UnitStore(folder, UNITS)
        units = []
        for unit in map(foray, range(8)):
            store.reserve(unit.name, unit.name, "", {})
            store.save(unit.name, pack(unit, UNITS, {}))
            units.append(unit)
        save_result(folder, with_claims(Result(BEES, about, completed(units, MODELS))), store)
    return tw.load_results(out)


@pytest.fixture(scope="module")
def report(saved):
    page = tw.write_report(saved).read_text(encoding="utf-8")
    body = re.sub(r"(?s)<(script|style).*?</\1>", "", page)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_its_own_measure_is_averaged_on_its_own_scale(saved):
    means = saved.estimates.query("kind == 'mean' and quantity == 'flight_time' and level.isna()")
    limits = np.exp(stats.ttest_1samp(np.log(FLIGHT_TIMES), 0).confidence_interval())
    assert means[["value", "low", "high"]].iloc[0].tolist() == pytest.approx(
        [stats.gmean(FLIGHT_TIMES), *limits]
    )
    assert list(saved.summary)[:2] == ["foray", "bee"]


def test_it_reaches_the_report_in_its_own_words(saved, report):
    for text in (report, " ".join(repr(saved).split())):
        assert "8 forays from 8 bees" in text
        assert "The flight time is higher for hive far than for near" in text
    assert "How well is landing predicted?" in report and "300 flowers" in report


def test_it_is_taken_for_neither_of_the_others(saved, report):
    for text in (report, repr(saved)):
        assert not re.findall(
            r"(?i)\b(?:lick\w*|mouse|mice|bouts?|images?|strateg\w+|Piet|sessions?)\b", text
        )
        assert not re.findall(r"(?i)\b(?:rows held out|within each group|intercept|parts?)\b", text)
