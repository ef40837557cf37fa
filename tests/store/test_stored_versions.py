"""Folders written in each released format keep opening. Never regenerate them: add a migration."""

import shutil
from pathlib import Path

import pytest

import trialwise as tw

FORMAT_1 = Path(__file__).with_name("format_1")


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
