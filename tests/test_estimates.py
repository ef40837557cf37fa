"""There is one result: what is shown is among its estimates, which are the same fresh or loaded."""

import pickle
import re
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from commands import run, short_sessions
from stored_runs import RUNS, animals, answer_in, patients, write_inputs

import trialwise as tw

# A number with a point or a percent sign. Whole numbers are counts, names of states, or settings.
NUMBER = re.compile(r"(?<![\w.])(\d[\d,]*(?:\.(\d+))?)(?:e([+-]\d+))?(%|-\d+%)?")
FIXED_WORDING = r"95%|guessing gives 50%|from 0\.5, for guessing|of 80%|< ?0\.0+1"
ROLES = {"group": "animal", "session": "day", "jobs": 1}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("estimates")
    write_inputs(folder)
    return folder


def strangers(text, estimates):
    """The numbers in a text that no estimate rounds to, in size. A claim may give a difference either way."""
    sizes = estimates[["value", "low", "high", "p", "p_adjusted"]].abs().to_numpy().ravel()
    found = []
    for match in NUMBER.finditer(re.sub(FIXED_WORDING, "", text)):
        digits, decimals, exponent, percent = match.groups("")
        if decimals or percent or exponent:
            unit = 10.0 ** int(exponent or 0) / (100 if percent else 1)
            rounding = 0.501 * unit / 10 ** len(decimals)
            if not (np.abs(sizes - float(digits.replace(",", "")) * unit) <= rounding).any():
                found.append(match[0])
    return found


def test_a_number_that_is_no_estimate_is_noticed():
    estimates = pd.DataFrame({"value": [0.2914], "low": -0.1, "high": 0.5, "p": 2e-5, "p_adjusted": np.nan})
    assert strangers("0.291 (-0.100 to 0.500), 29%, p = 2e-05; but 0.254 and 29.3%", estimates) == [
        "0.254",
        "29.3%",
    ]


@pytest.mark.parametrize("name", RUNS)
def test_each_number_of_the_terminal_and_the_answer_is_an_estimate(name, inputs):
    with chdir(inputs):
        printed = run(*RUNS[name], "-o", name).stdout
    estimates = pd.read_csv(inputs / name / "estimates.csv")
    answer = answer_in((inputs / name / "report.html").read_text(encoding="utf-8"))
    assert len(NUMBER.findall(printed)) > 20
    assert strangers(printed, estimates) == []
    assert strangers(answer, estimates) == []


def test_a_column_that_varies_within_animals_leaves_one_mean():
    fit = tw.fit_table(animals(), "choice", "tone", **ROLES, models="static", by="laser")
    parts = fit.estimates.query("kind == 'unit' and quantity == 'bits'")
    expected = parts.groupby("animal")["value"].mean().mean()
    (mean,) = fit.estimates.query("kind == 'mean' and quantity == 'bits' and level.isna()")["value"]
    population = fit.population.to_frame().set_index(["group", "measure"])["mean"]
    everywhere = [
        mean,
        fit.to_dict()["models"][0]["bits"],
        fit.models["static"].cv.bits,
        population["all", "static_bits"],
    ]
    assert everywhere == pytest.approx([expected] * 4)
    assert f" {expected:.3f} (" in repr(fit)


def test_estimates_are_those_of_the_fits_themselves():
    table = animals().query("animal == 'r1'")
    estimates = tw.fit_table(table, "choice", "tone", session="day").estimates
    own = estimates.query("kind == 'unit' and model == 'static'").set_index("quantity")
    X = table[["tone"]].assign(intercept=1.0)
    cv = tw.cross_validate(tw.StaticModel(), X, table["choice"], tw.WholeSessions(3), sessions=table["day"])
    assert own.loc["auc", ["value", "low", "high"]].tolist() == pytest.approx(
        [cv.auc, cv.interval.low, cv.interval.high]
    )
    assert own.loc["auc", "split"] == "sessions"
    weights = own.loc["weight"].set_index("term")["value"]
    assert weights[list(X)].tolist() == pytest.approx(tw.fit_static(X, table["choice"]), abs=1e-4)


@pytest.mark.parametrize("task", ["animals", "table", "licking"])
def test_a_result_is_the_same_fresh_loaded_or_pickled(task, inputs, tmp_path):
    if task == "animals":
        fresh = tw.fit_table(
            animals(),
            "choice",
            "tone",
            **ROLES,
            states=2,
            by="genotype",
            trend="age",
            ablate=True,
            out=tmp_path,
        )
    elif task == "table":
        fresh = tw.fit_table(patients(), "ill", ["marker", "ward"], sensitivity=0.8, out=tmp_path)
    else:
        fresh = tw.analyze_study(inputs / "sessions", tmp_path, by="session_type", jobs=1)
    page = (tmp_path / "report.html").read_bytes()
    loaded = tw.load_results(tmp_path)
    for other in (loaded, pickle.loads(pickle.dumps(fresh))):
        pd.testing.assert_frame_equal(other.estimates, fresh.estimates, check_exact=True)
        assert (repr(other), other._repr_html_()) == (repr(fresh), fresh._repr_html_())
    assert tw.write_report(loaded).read_bytes() == page
    np.testing.assert_array_equal(loaded.table("estimates")["value"], fresh.estimates["value"])


def test_every_task_has_the_same_columns_and_no_two_rows_mean_the_same():
    results = [
        tw.analyze(short_sessions(1)[0]),
        tw.score_table(patients(), "ill", ["risk", "guess"], by="ward"),
        tw.fit_table(animals(), "choice", "tone", **ROLES, states=2, by=["genotype", "laser"], trend="age"),
    ]
    for result in results:
        estimates = result.estimates
        assert estimates.dtypes.equals(results[0].estimates.dtypes)
        assert not estimates.loc[:, :"to_state"].duplicated().any()


def test_a_notebook_gets_the_answer_and_tables_with_names_as_text():
    name = "<img src=x onerror=alert(1)>"
    fit = tw.fit_table(
        patients().rename(columns={"ill": name}).replace({"west": name}), name, ["marker", "ward"]
    )
    shown = fit._repr_html_()
    assert "<img" not in shown and shown.count("&lt;img src=x onerror=alert(1)&gt;") >= 3
    assert "<table>" in shown and f"held-out AUC {fit.models['static'].cv.auc:.3f}" in shown


def test_only_a_mean_that_could_be_0_is_tested_against_it():
    estimates = tw.fit_table(animals(), "choice", "tone", **ROLES).estimates
    tested = set(estimates.query("kind == 'mean' and p.notna()")["quantity"])
    assert tested == {"weight", "bits", "bits_gain"}
