import base64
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

import trialwise as tw
from trialwise.analysis import population
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.report.build import write_report
from trialwise.report.page import narrowed
from trialwise.results.unit import Status, Unit
from trialwise.text import Cell, Table


def source(results):
    return (results.folder / "report.html").read_text(encoding="utf-8")


def words(results, start="<body", stop="<footer"):
    """The text between two marks of the page."""
    part = start + source(results).split(start, 1)[1].split(stop, 1)[0]
    text = " ".join(html.unescape(re.sub("<[^>]*>", " ", part)).split())
    assert not re.search(r"\b(nan|None)\b(?! clearly| of)", text)
    return text


def first_screen(results):
    return words(results, stop='<section id="section-2"')


def methods(results):
    return words(results, start='<section id="methods"')


def figure_text(results):
    images = map(base64.b64decode, re.findall(r'svg\+xml;base64,([^"]+)', source(results)))
    return [node.text for svg in images for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def figure_names(results):
    return re.findall('<figure[^>]* data-name="([^"]*)"', source(results).split("<footer")[0])


def copied(results, tmp_path):
    return tw.load_results(shutil.copytree(results.folder, tmp_path / "copy"))


def reported(results, units, figures=None):
    """The text of a report on these units alone."""
    results.core = population.narrowed(results.core, units)
    write_report(results, figures)
    return words(results)


def test_the_answer_takes_the_mouse_as_the_unit_and_keeps_designs_apart(study):
    means = study.summary[study.summary["design"] == "paper"].groupby("mouse")["static_auc"].mean()
    mean, half = means.mean(), 4.302653 * means.sem()
    top, course, paper = words(study).split("The answer: ")[2:]
    assert top.startswith("paper design")
    assert f"AUC {mean:.3f} ({mean - half:.3f} to {mean + half:.3f})" in paper.split("Models:")[0]
    assert "Which strategy leads? Visual " in course
    assert "never occurs" in paper
    assert "Failed, and left out: 1 session (broken)" in first_screen(study)
    assert "The reasons were: licks.csv" in methods(study)


def test_the_first_screen_names_the_data_the_difference_and_an_animal_at_chance(animals, trials):
    text, used = first_screen(animals), trials[trials["animal"] != "brief"]
    assert (
        f"Of {len(used):,} rows used, {(used['choice'] == 'right').sum():,} were positive (choice = right)"
        in text
    )
    assert "left out: 1 animal (brief)" in text
    assert "better than chance for 1 animal: guesser" in text
    assert "The weight of prev(choice) is higher for genotype ko than for wt" in text
    assert re.search("Clearly worse than fixed weights: [^.]*timid", text)
    assert "Simulated" not in text
    assert ("states may not be real" in words(animals)) == (animals.result["best_model"] != "switching_2")


def test_a_simulated_study_says_so(tmp_path):
    inputs = tw.write_study(tmp_path / "in", n_mice=1, n_sessions=1, seed=0)
    results = tw.analyze_study(inputs, tmp_path / "out", seed=41, n_blocks=7, prior_sd=2.5, jobs=1)
    row = results.summary.iloc[0]
    assert "Simulated data Licking in session m001_s01" in first_screen(results)
    assert all(part in methods(results) for part in ("simulated", "7 contiguous", "SD 2.5", "(seed 41)"))
    label = f"static: mean AUC {row.static_auc:.3f} ({row.static_auc_low:.3f} to {row.static_auc_high:.3f})"
    assert label in figure_text(results)
    assert {"weight_paths", "ablation", "engagement", "bout_rate"} <= set(figure_names(results))


def test_a_model_from_outside_the_package_is_reported_like_any_other(animals):
    assert f"timid {animals.summary['timid_auc'].mean():.3f}" in words(animals)
    assert "timid" in figure_text(animals)
    assert "The timid model shrank every weight tenfold." in methods(animals)
    assert "The timid model's nerves. part tremble knees 0.4321" in words(animals, "<template", "<script")


def test_a_study_of_animals_has_every_figure(animals):
    wanted = {"models", "psychometric", "weights", "state_weights", "transitions"}
    assert {*wanted, "static_weight_prev(choice)_by_genotype"} <= set(figure_names(animals))


def test_one_animal_has_its_own_states_and_paths_drawn(trials, tmp_path):
    own, roles = trials[trials["animal"] == "up"], {"session": "session", "positive": "right"}
    tw.fit_table(own, "choice", "signed_contrast", **roles, states=2, out=tmp_path / "out")
    wanted = {"psychometric_by_state", "states", "state_weights", "transitions", "weight_paths"}
    assert wanted <= set(figure_names(tw.load_results(tmp_path / "out")))


@pytest.mark.parametrize("name", ["study", "animals", "markers"])
def test_the_methods_cite_each_reference_and_no_other(name, request):
    text, listed = methods(request.getfixturevalue(name)).split(" References ")
    assert f"trialwise, version {tw.__version__}" in text
    cited = set(re.findall(r"([A-Z]\w+)(?: et al\.| and \w+)? (\d{4})\)", text))
    assert cited == set(re.findall(r"(?:^|\d\. )([A-Z]\w+) [A-Z]+\b[^(]*\((\d{4})\)", listed))
    assert len(cited) > 2


def test_awkward_names_stay_text(study):
    assert {"$x_$", "_hidden", "[red]", "=1+1"} <= set(figure_text(study))
    for name in ["$x_$", "[red]", "</script><script>alert(1)</script>", "<i>line", "a&amp;b {{7}}"]:
        assert name in words(study)
    assert source(study).count("<script") == 1
    assert "<i>" not in source(study)


def test_a_rebuilt_report_is_the_same_whatever_the_users_style(animals, tmp_path):
    copy = copied(animals, tmp_path)
    (copy.folder / "report.html").unlink()
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True}):
        before = dict(matplotlib.rcParams)
        write_report(copy)
        assert dict(matplotlib.rcParams) == before
    assert source(copy) == source(animals)


def test_a_mean_over_fewer_sessions_or_unknown_mice_says_so(study, tmp_path):
    first, second, *_ = (replace(unit, animal=None) for unit in study.core.analysed if unit.design == "paper")
    unknown = Measurement(Measure(q.WEIGHT, "dynamic", term="omission"))
    first = replace(first, estimates=Estimates([*first.estimates, unknown]))
    text = reported(copied(study, tmp_path), [first, second])
    assert "Mouse ids are unknown" in text
    assert "Strategy by mouse" not in text
    assert "Only 1 of the 2 sessions can give the weight of omission" in text


def test_a_study_with_nothing_analysed_gives_the_reasons_without_machine_paths(study, tmp_path):
    messages = ["There is no file '/home/some one/data/licks.csv'.", r"Denied: 'C:\\Users\\one\\a.nwb'"]
    copy = copied(study, tmp_path)
    failed = Unit(name="a", status=Status.FAILED, message=messages[0])
    text = reported(copy, [failed, Unit(name="b", status=Status.SKIPPED, message=messages[1])])
    assert "No session was analysed" in text
    assert "There is no file 'licks.csv'." in text
    assert "Denied: 'a.nwb'" in text
    assert "some one" not in source(copy)
    assert str(tmp_path) not in source(copy)


def test_each_animal_gets_its_figures_under_a_safe_name_of_its_own(trials, tmp_path):
    few = trials[trials["animal"].isin(["../up", "CON"])]
    few = pd.concat([few, few[few["animal"] == "CON"].assign(animal="..?up")])
    roles = {"group": "animal", "ordered": True, "positive": "right", "models": "static"}
    tw.fit_table(few, "choice", "signed_contrast", **roles, jobs=1, out=tmp_path / "out", report=False)
    write_report(results := tw.load_results(tmp_path / "out"), "svg")
    curves = {file.name: file.read_text() for file in (results.folder / "figures/animals").glob("*-roc.svg")}
    assert sorted(curves) == ["_CON-roc.svg", "_up-2-roc.svg", "_up-roc.svg"]
    for auc in results.summary["static_auc"]:
        assert any(f"AUC {auc:.3f}" in curve for curve in curves.values())
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_sessions_and_mice_get_figures_too(study, tmp_path):
    copy = copied(study, tmp_path)
    reported(copy, [unit for unit in study.core.units if unit.name in ("m001_s01", "broken")], "svg")
    names = {file.relative_to(copy.folder / "figures").as_posix() for file in copy.folder.rglob("*.svg")}
    assert {"sessions/m001_s01-weight_paths.svg", "animals/_x__-session_weights.svg"} <= names


def test_saved_figures_replace_ours_and_spare_the_users(run, table):
    results = run("score", table, "--score", "$x_$")
    folder = results.folder / "figures"
    folder.mkdir()
    (folder / "mine.svg").write_text("mine")
    for form, opening in [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]:
        write_report(results, form)
        ours = sorted(set(folder.iterdir()) - {folder / "mine.svg"})
        assert [file.name for file in ours] == [
            f"{n}.{form}" for n in ("calibration", "precision_recall", "roc")
        ]
        assert all(file.read_bytes().startswith(opening) for file in ours)
    results = run("score", table, "--score", "_hidden")
    assert [file.name for file in folder.iterdir()] == ["mine.svg"]
    (folder / "roc.svg").write_text("mine")
    with pytest.raises(tw.InputError, match="did not write"):
        write_report(results, "svg")
    assert (folder / "roc.svg").read_text() == "mine"


def test_the_report_never_imports_pyplot(markers, tmp_path):
    script = """
import sys, trialwise as tw
tw.write_report(tw.load_results(sys.argv[1]))
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, copied(markers, tmp_path).folder], check=True)


def test_scores_are_drawn_and_worded_in_their_own_terms(markers):
    drawn, text = figure_text(markers), words(markers)
    for found in markers.result["scores"]:
        assert "{name}: AUC {auc:.3f} ({auc_low:.3f} to {auc_high:.3f})".format(**found) in drawn
    assert "$x_$" in drawn  # The key of the calibration figure, which no marker is in.
    assert not {"faint", "falling", "<script>"} & set(drawn)
    assert "falling ≤" in text
    assert "faint ≥ 0.5" not in text
    assert "Does the AUC differ with rat? Not clearly" in first_screen(markers)


def test_a_subgroup_that_is_not_predicted_is_on_the_first_screen(run, table):
    noise = np.random.default_rng(1).random(len(table))
    results = run(
        "score",
        table.assign(s=table["$x_$"].where(table["rat"] != "c", noise)),
        "--score",
        "s",
        "--by",
        "rat",
    )
    assert "s ranks better where rat is 007 than where it is c" in first_screen(results)
    assert "Not clearly better than chance: s where rat is c." in first_screen(results)


def test_scores_without_an_interval_say_why(run):
    results = run(
        "score", pd.DataFrame({"y": [0, 1, 0], "a": [1, 3, 2], "b": 7}), "--score", "a", "--score", "b"
    )
    assert results.result["scores"][0]["interval_note"] in first_screen(results)
    assert "Do the scores differ? Cannot tell" in first_screen(results)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--cv", "holdout", "--seed", "74"], "a random 25% of the rows (seed 74)"),
        (["--group", "rat", "--predictor", "level"], "rows were held out by their 'rat'"),
        (["--sigma", "0.01,", "--cv", "forecast", "--folds", "4"], "cut into 4 blocks in time order"),
    ],
)
def test_a_fit_is_reported_as_it_was_run(run, table, options, expected):
    frame = table.assign(y=table["y"].astype(float).mask(table.index % 50 == 0))
    frame.loc[1:3, "$x_$"] = np.nan
    results = run("fit", frame, "--predictor", "$x_$", "--missing", "drop", *options)
    assert expected in methods(results)
    assert "predictor: 3 rows. In all, 63 of 3,000 rows went unused." in first_screen(results)
    odds = np.exp(results.result["models"][0]["weights"]["$x_$"])
    assert re.search(rf"stands out\? \$x_\$ [^.]* multiplies the odds by {odds:.3g}", first_screen(results))
    assert ("Which model predicts best?" in words(results)) == (len(results.result["models"]) > 1)
    for found in results.result["models"]:
        assert f"AUC {found['auc']:.3f} ({found['auc_low']:.3f} to" in " ".join(figure_text(results))


@pytest.mark.parametrize(
    ("command", "expected", "figure"),
    [("fit", "AUC 0.800", "weight_paths"), ("score", "AUC 0.680", "roc"), ("analyze", "AUC 0.846", "roc")],
)
def test_a_folder_of_format_1_rebuilds_its_report(tmp_path, command, expected, figure):
    stored = Path(__file__).parents[1] / "store" / "format_1" / command
    write_report(results := tw.load_results(shutil.copytree(stored, tmp_path / "out")))
    assert expected in first_screen(results)
    assert any(expected in label for label in figure_text(results) if label)
    assert figure in figure_names(results)
    assert "trialwise, version 0.1.0" in methods(results)


def test_the_report_for_many_scores_is_small(run):
    rng = np.random.default_rng(0)
    p = rng.random(300_000)
    results = run("score", pd.DataFrame({"y": rng.random(len(p)) < p, "p": p}), "--score", "p")
    assert len(source(results).encode()) < 500_000


def test_a_wide_table_is_dealt_into_several_without_losing_a_column():
    head = [str(k) * 3 for k in range(30)]
    parts = narrowed(Table("", head, [[Cell(title) for title in head]]))
    assert [title for part in parts for title in part.head[1:]] == head[1:]
    assert all(part.head[0] == "000" and len(part.head) < 30 for part in parts)
    assert all([cell.text for cell in part.rows[0]] == part.head for part in parts)
