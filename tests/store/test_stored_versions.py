"""Folders written in each released format keep opening. Never regenerate them: add a migration."""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from stored_runs import RUNS, answer_in, write_inputs

import trialwise as tw

FORMAT_1 = Path(__file__).with_name("format_1")
FORMAT_2 = Path(__file__).with_name("format_2")
FORMAT_3 = Path(__file__).with_name("format_3")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The inputs of the stored runs, and each run's results as they are made today."""
    folder = tmp_path_factory.mktemp("stored")
    write_inputs(folder)
    with chdir(folder):
        for name, arguments in RUNS.items():
            run(*arguments, "-o", name)
    return folder


def by_meaning(estimates):
    """Format 2 kept no p-value of a gain in bits. Its second AUC of a study could be a mean over parts."""
    estimates = estimates.assign(p=estimates["p"].mask(estimates["quantity"] == "bits_gain"))
    estimates = estimates[estimates["quantity"] != "auc_trapezoid"]
    keys = estimates.loc[:, :"to_state"].astype(object).fillna("")
    return estimates.set_index(pd.MultiIndex.from_frame(keys))[["value", "low", "high", "p"]].sort_index(
        key=lambda level: level.astype(str)
    )


def test_a_study():
    results = tw.load_results(FORMAT_1 / "analyze")
    (row,) = results.summary.to_dict("records")
    assert [row[key] for key in ("session", "mouse", "cage", "n_images")] == ["day1", "007", "=1+1", 120]
    assert results.images("day1")["bout_start"].sum() == row["n_bouts"]


def test_a_fit_and_its_score():
    fit, score = tw.load_results(FORMAT_1 / "fit"), tw.load_results(FORMAT_1 / "score")
    assert len(fit.predictions) == len(fit.trial_weights) == len(score.predictions) == 60
    assert fit.weights["column"].tolist() == ["intercept", "is_change"] * 2
    assert fit.result["models"][0]["auc_pooled"] == pytest.approx(score.result["scores"][0]["auc"])


@pytest.mark.parametrize("command", ["analyze", "fit", "score"])
def test_their_reports_can_be_rebuilt(command, tmp_path):
    results = tw.load_results(shutil.copytree(FORMAT_1 / command, tmp_path / command))
    assert "Methods" in tw.write_report(results).read_text(encoding="utf-8")


def test_format_1_gives_its_numbers_as_estimates():
    for command, key in (("fit", "models"), ("score", "scores")):
        results = tw.load_results(FORMAT_1 / command)
        aucs = results.estimates.query("quantity == 'auc'")
        assert aucs["value"].tolist() == [entry["auc"] for entry in results.result[key]]
    study = tw.load_results(FORMAT_1 / "analyze")
    weights = study.estimates.query("quantity == 'weight' and model == 'dynamic'").set_index("term")
    assert weights["value"]["visual"] == study.summary["weight_visual"][0]


@pytest.mark.parametrize("name", RUNS)
def test_format_2_loads_as_the_result_that_its_run_gives_today(name, inputs):
    stored, today = tw.load_results(FORMAT_2 / name), tw.load_results(inputs / name)
    pd.testing.assert_frame_equal(
        by_meaning(stored.estimates), by_meaning(today.estimates), rtol=1e-3, atol=1e-5
    )
    for unit in today.unit_names:
        trials = stored.unit(unit).trials
        pd.testing.assert_frame_equal(trials, today.unit(unit).trials, check_like=True, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", RUNS)
def test_format_2_rebuilds_its_report_and_takes_a_new_run(name, inputs, tmp_path):
    out = shutil.copytree(FORMAT_2 / name, tmp_path / name)
    stored = {path: path.read_bytes() for path in out.rglob("*.csv")}
    run("report", out)
    answers = [
        answer_in((folder / "report.html").read_text(encoding="utf-8")) for folder in (out, inputs / name)
    ]
    assert answers[0] == answers[1]
    assert {path: path.read_bytes() for path in out.rglob("*.csv")} == stored
    assert tw.load_results(out).estimates.equals(tw.load_results(FORMAT_2 / name).estimates)

    with chdir(inputs):
        run(*RUNS[name], "-o", out, "--no-report")
    assert not (out / "edited").exists() and (out / "findings.json").exists()
    pd.testing.assert_frame_equal(tw.load_results(out).estimates, tw.load_results(inputs / name).estimates)


@pytest.mark.parametrize("name", ["fit", "fit_one_animal", "fit_states", "fit_by_within"])
@pytest.mark.filterwarnings("ignore:No prediction")
def test_format_2_predicts(name, inputs):
    table = pd.read_csv(inputs / RUNS[name][1])
    stored, today = tw.load_results(FORMAT_2 / name), tw.load_results(inputs / name)
    for model in stored.run["models"]:
        predicted = stored.predict(table, model)
        assert np.isfinite(predicted).mean() > 0.99
        np.testing.assert_allclose(predicted, today.predict(table, model), atol=1e-4)


@pytest.mark.parametrize("name", ["analyze", "score", "fit_one_animal"])
def test_format_3_loads_whole_and_rebuilds_its_report(name, tmp_path):
    results = tw.load_results(shutil.copytree(FORMAT_3 / name, tmp_path / name))
    loaded = by_meaning(results.estimates)
    written = by_meaning(results.table("estimates").astype({"state": "Int64", "to_state": "Int64"}))
    pd.testing.assert_frame_equal(loaded.loc[written.index], written, check_index_type=False)
    answer = answer_in(tw.write_report(results).read_text(encoding="utf-8"))
    auc = results.estimates.query("quantity == 'auc'")["value"].iloc[0]
    assert f"AUC {auc:.3f}" in answer
