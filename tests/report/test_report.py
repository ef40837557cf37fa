import base64
import errno
import html
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trialwise as tw
from trialwise.report.build import write_report
from trialwise.report.session_views import session_drawings
from trialwise.report.slider import slider_stops

SCORES = ["--score", "$x_$", "--score", "<script>", "--score", "_hidden"]


def source(results):
    return (results.folder / "report.html").read_text(encoding="utf-8")


def words(results):
    page = re.sub(r"<(script|style).*?</\1>", "", source(results), flags=re.DOTALL)
    text = " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())
    assert not re.search(r"\b(nan|None)\b(?! clearly)", text)
    return text


def figure_text(results):
    images = map(base64.b64decode, re.findall('base64,([^"]+)', source(results)))
    return [node.text for svg in images for node in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture
def copy(study, tmp_path):
    return tw.load_results(shutil.copytree(study.folder, tmp_path / "copy"))


def reported(results, summary):
    changed = replace(results, summary=summary.reset_index(drop=True))
    write_report(changed)
    return words(changed)


def test_the_answer_takes_the_mouse_as_the_unit_and_keeps_designs_apart(study):
    paper = study.summary[study.summary["design"] == "paper"]
    means = paper.groupby("mouse")[["static_auc", "dynamic_auc"]].mean()
    static, dynamic = means.mean()
    half = 4.302653 * means["static_auc"].sem()
    course, rest = words(study).split("The answer: paper design")[1:]
    assert f"AUC {static:.3f} static, {dynamic:.3f} dynamic" in rest
    assert f"static, {static - half:.3f} to {static + half:.3f}" in rest
    assert "Which strategy leads? Visual " in course
    assert "never occurs" in course
    assert "Failed: broken. licks.csv" in rest


def test_awkward_names_stay_text_in_a_study(study):
    names = {"$x_$", "_hidden", "[red]", "=1+1"}
    assert names <= set(figure_text(study))
    for name in [*names, "</script><script>alert(1)</script>", "<i>line", "a&amp;b {{7}}"]:
        assert name in words(study)
    assert source(study).count("<script") == 2
    assert "<i>" not in source(study)


def test_a_rebuilt_report_is_the_same_whatever_the_users_style(study, copy):
    (copy.folder / "report.html").unlink()
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True}):
        before = dict(matplotlib.rcParams)
        write_report(copy)
        assert dict(matplotlib.rcParams) == before
    assert source(copy) == source(study)


def test_one_session_gets_its_own_intervals_and_figures(copy):
    row = copy.summary.set_index("session").loc["m001_s01"]
    text = reported(copy, copy.summary[copy.summary["session"] == "m001_s01"])
    limits = f"{row.static_auc_low:.3f} to {row.static_auc_high:.3f}"
    assert f"static, {limits}" in text
    assert f"static: mean AUC {row.static_auc:.3f} ({limits})" in figure_text(copy)


def test_unknown_mice_get_no_interval(copy):
    text = reported(copy, copy.summary[copy.summary["design"] == "paper"][:2].assign(mouse=None))
    assert "No interval can be given Mouse ids are unknown" in text
    assert "Strategy by mouse" not in text


def test_a_study_with_nothing_analysed_gives_the_reasons_without_machine_paths(copy):
    messages = ["There is no file '/home/some one/data/licks.csv'.", r"Denied: 'C:\\Users\\one\\a.nwb'"]
    text = reported(copy, copy.summary[:2].assign(status=["failed", "skipped"], message=messages))
    assert "No session was analysed" in text
    assert "There is no file 'licks.csv'." in text
    assert "Denied: 'a.nwb'" in text
    assert str(copy.folder.parent) not in source(copy)


def test_methods_give_the_runs_settings(copy):
    settings = copy.settings | {"n_blocks": 7, "prior_sd": 2.5, "seed": 41}
    write_report(replace(copy, run=copy.run | {"settings": settings}))
    assert all(part in words(copy) for part in ("7 contiguous blocks", "SD 2.5", "(seed 41)"))


def test_a_sessions_view_holds_its_curves_and_weights(study):
    (drawing,) = session_drawings(study, ["m002_s01"])
    row, images = study.summary.set_index("session").loc["m002_s01"], study.images("m002_s01")
    for model, (fpr, tpr) in drawing["roc"].items():
        assert np.trapezoid(tpr, fpr) / 1e6 == pytest.approx(row[f"{model}_auc_pooled"], abs=0.001)
    path, band = drawing["weights"]["timing"][:, [0, -1]] / 100
    np.testing.assert_allclose(path, images["weight_timing"].iloc[[0, -1]], atol=0.005)
    np.testing.assert_allclose(band, 1.96 * images["sd_timing"].iloc[[0, -1]], atol=0.005)


@pytest.mark.parametrize(("form", "opening"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_figures_are_saved(run, table, form, opening):
    results = run("score", table, "--score", "$x_$")
    write_report(results, form)
    files = sorted((results.folder / "figures").iterdir())
    assert [file.name for file in files] == [
        f"{n}.{form}" for n in ("calibration", "precision_recall", "roc")
    ]
    assert all(file.read_bytes().startswith(opening) for file in files)


def test_someone_elses_figure_is_never_touched(run, table):
    results = run("score", table, "--score", "$x_$")
    theirs = results.folder / "figures" / "roc.svg"
    theirs.parent.mkdir()
    theirs.write_text("mine")
    with pytest.raises(tw.InputError, match="did not write"):
        write_report(results, "svg")
    assert theirs.read_text() == "mine"


def test_a_full_disk_leaves_the_old_report_whole(run, table, monkeypatch):
    results, write = run("score", table, "--score", "$x_$"), Path.write_bytes
    before, names = source(results), sorted(results.folder.iterdir())

    def filling(path, content):
        write(path, content[:10_000])
        if len(content) > 10_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", filling)
    with pytest.raises(tw.InputError, match="No space"):
        write_report(results)
    assert (source(results), sorted(results.folder.iterdir())) == (before, names)


def test_the_report_never_imports_pyplot(copy):
    script = """
import sys, trialwise as tw
from trialwise.report.build import write_report
write_report(tw.load_results(sys.argv[1]), "svg")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, copy.folder], check=True)


def test_score_legends_give_the_saved_grouped_intervals(run, table):
    results = run("score", table, *SCORES, "--group", "level")
    for found in results.result["scores"]:
        label = "{name}: AUC {auc:.3f} ({auc_low:.3f} to {auc_high:.3f})".format(**found)
        assert label in figure_text(results)
    assert "<script> beats _hidden" in words(results)
    first = source(results)
    write_report(results)
    assert source(results) == first


def test_scores_without_an_interval_say_why(run):
    results = run(
        "score",
        pd.DataFrame({"y": [0, 1, 0], "a": [1, 3, 2], "b": [7, 7, 7]}),
        "--score",
        "a",
        "--score",
        "b",
    )
    assert f"No interval can be given {results.result['scores'][0]['interval_note']}" in words(results)
    assert "Do the scores differ? Cannot tell" in words(results)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--cv", "holdout", "--seed", "74"], "a random holdout of 25% of rows (seed 74)"),
        (["--predictor", "level"], "Of 31, these 20"),
        (["--group", "rat"], "held-out groups, the values of 'rat'"),
        (["--sigma", "0.01,", "--cv", "forecast"], "set to 0.01, learnt"),
        (["--ordered", "--group", "rat"], "Drifting weights: rat <b>"),
    ],
)
def test_a_fit_is_reported_as_it_was_run(run, table, options, expected):
    results = run(
        "fit",
        table.assign(y=table["y"].astype(float).mask(table.index % 50 == 0)),
        "--predictor",
        "$x_$",
        *options,
    )
    text, first = words(results), source(results)
    assert expected in text
    assert "Which predictor stands out? $x_$" in text
    assert ("Do drifting weights help?" in text) == (results.trial_weights is not None)
    for found in results.result["models"]:
        assert f"AUC {found['auc']:.3f} ({found['auc_low']:.3f} to" in " ".join(figure_text(results))
    write_report(results)
    assert source(results) == first


def test_the_report_for_a_million_scores_is_small(run):
    rng = np.random.default_rng(0)
    p = rng.random(1_000_000)
    results = run("score", pd.DataFrame({"y": rng.random(len(p)) < p, "p": p}), "--score", "p")
    assert len(source(results).encode()) < 2_000_000


def check_stops(scores, y, start=None, parse=float):
    stops = slider_stops(scores, y, start)
    for label, tp, fp in zip(stops["thresholds"], stops["tp"], stops["fp"], strict=True):
        passed = np.zeros(len(y), bool) if label == "above every score" else scores >= parse(label)
        assert (tp, fp) == (np.sum(passed & y), np.sum(passed & ~y))
    assert stops["tp"][-1] + stops["fp"][-1] == len(y)
    return stops


@pytest.mark.filterwarnings("ignore::trialwise.TrialwiseWarning")
@given(st.lists(st.floats(allow_nan=False), min_size=2), st.none() | st.floats(0, 1))
def test_every_stop_has_the_counts_of_the_threshold_that_it_shows(scores, start):
    stops = check_stops(np.array(scores), np.arange(len(scores)) % 2 == 0, start)
    assert start is None or float(stops["thresholds"][stops["start"]]) == start


@pytest.mark.parametrize("spread", [1, 1e-11])
def test_thinned_stops_stay_exact(spread):
    x = np.random.default_rng(0).normal(size=20_000)
    stops = check_stops(0.5 + spread * x, np.random.default_rng(1).logistic(x) > 0, 0.5)
    assert 500 < len(stops["tp"]) < 1010


def test_whole_scores_beyond_floats_keep_their_stops():
    assert len(check_stops(2**60 + np.arange(6), np.arange(6) % 2 == 0, parse=int)["tp"]) == 7
