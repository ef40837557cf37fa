import json
import os

import numpy as np
import pandas as pd
import pytest
from commands import files_of, python_running_first, refusal, run, run_process, trials, write_short_study

import trialwise as tw
from trialwise.study import runner


@pytest.fixture
def study(tmp_path):
    return write_short_study(tmp_path / "study", 2)


@pytest.fixture
def out(study, tmp_path):
    return tw.analyze_study(study, tmp_path / "out", report=False).folder


def test_results_come_back_as_they_were_computed(study, out):
    saved, analysis = tw.load_results(out), tw.analyze(tw.read_session(study / "m002_s01"))
    numbers = analysis.to_frame().select_dtypes("number").iloc[0]
    np.testing.assert_array_equal(saved.summary.loc[1, numbers.index].astype(float), numbers)
    images = analysis.images().assign(mouse="m002").astype({"image_name": str})
    pd.testing.assert_frame_equal(saved.images("m002_s01"), images, check_dtype=False, rtol=1e-6)
    with pytest.raises(tw.InputError, match="No session or animal 'x'"):
        saved.images("x")


def test_a_newer_format_is_neither_read_nor_written(study, out):
    record = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(record | {"format_version": 4}))
    before = files_of(out)
    with pytest.raises(tw.InputError, match=r"format version 4.*Upgrade"):
        tw.load_results(out)
    assert "Upgrade" in refusal("analyze", study, "-o", out)
    assert files_of(out) == before


@pytest.mark.parametrize("change", [{"files": 3}, {"settings": None}, {"text_columns": []}, {"command": "x"}])
def test_a_damaged_record_is_explained(out, change):
    record = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(record | change))
    with pytest.raises(tw.InputError, match="damaged"):
        tw.load_results(out)


def test_a_lost_file_is_explained_and_made_again(study, out):
    before = files_of(out)
    (out / "summary.csv").unlink()
    (out / "sessions/m001_s01.csv").unlink()
    with pytest.raises(tw.InputError, match="damaged"):
        tw.load_results(out)
    tw.analyze_study(study, out, report=False)
    assert files_of(out) == before


@pytest.mark.parametrize("name", ["summary.csv", "population.csv", "run.json", "report.html"])
def test_a_foreign_file_in_the_way_stops_the_run(study, tmp_path, name):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / name).write_text("{}")
    assert f"did not write: '{name}'" in refusal("analyze", study, "-o", tmp_path / "mine")
    assert files_of(tmp_path / "mine") == {name: b"{}"}


def test_foreign_files_beside_ours_are_never_touched(study, tmp_path):
    out = tmp_path / "out"
    (out / "sessions").mkdir(parents=True)
    mine = dict.fromkeys(["notes.txt", "sessions/m001_s01.csv", "sessions/m002_s01.json"], b"{}")
    for name in mine:
        (out / name).write_bytes(b"{}")
    tw.analyze_study(study, out, report=False)
    (out / "report.html").write_bytes(b"{}")
    saved = tw.analyze_study(study, out, report=False, seed=1)
    assert files_of(out).items() >= (mine | {"report.html": b"{}"}).items()
    assert len(saved.images("m001_s01")) == len(saved.images("m002_s01")) == 600


def test_one_command_never_replaces_anothers_results(study, out):
    trials().to_csv(study / "t.csv")
    message = refusal("score", study / "t.csv", "--outcome", "y", "--score", "x", "-o", out)
    assert "results of `trialwise analyze`" in message


@pytest.mark.parametrize("command", ["analyze", "fit"])
def test_a_full_disk_leaves_earlier_results_whole(study, tmp_path, command):
    trials().to_csv(tmp_path / "t.csv")
    inputs = (
        [study]
        if command == "analyze"
        else [tmp_path / "t.csv", "--outcome=y", "--predictor=x", "--cv=random"]
    )
    arguments = command, *inputs, "-o", tmp_path / "out", "--no-report"
    run(*arguments)
    before = files_of(tmp_path / "out")
    env = python_running_first("resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))", tmp_path / "hook")
    status, errors = run_process(*arguments, "--seed", 1, env=env)
    assert status == 2 and "Cannot write" in errors and "Traceback" not in errors
    assert files_of(tmp_path / "out") == before


def test_an_unfinished_rerun_never_mixes_with_earlier_results(study, out, tmp_path):
    def stop(done, total):
        if done == 1:
            raise KeyboardInterrupt

    before = files_of(out)
    with pytest.raises(KeyboardInterrupt):
        tw.analyze_study(study, out, report=False, seed=1, progress=stop)
    assert files_of(out).items() > before.items()
    resumed = []
    tw.analyze_study(study, out, report=False, seed=1, progress=lambda done, _: resumed.append(done))
    assert resumed == [1, 2]
    assert files_of(out) == files_of(tw.analyze_study(study, tmp_path / "new", report=False, seed=1).folder)


@pytest.mark.parametrize(("mode", "cause"), [(0o500, "Permission denied"), (0o000, "not readable")])
def test_a_closed_folder(study, out, mode, cause):
    before = files_of(out)
    out.chmod(mode)
    try:
        if os.access(out, os.W_OK):
            pytest.skip("Root can write anywhere")
        assert cause in refusal("analyze", study, "-o", out, "--seed", 1, "--no-report")
    finally:
        out.chmod(0o700)
    assert files_of(out) == before


def test_a_rerun_redoes_only_what_changed(study, out, monkeypatch):
    def skipped(where=study, **settings):
        done = []
        tw.analyze_study(where, out, report=False, progress=lambda count, _: done.append(count), **settings)
        return done[0]

    before, licks = files_of(out), study / "m001_s01/licks.csv"
    licks.touch()
    assert skipped() == 2 and files_of(out) == before
    assert skipped(study.rename(study.with_name("moved"))) == 2
    study.with_name("moved").rename(study)
    (study / "metadata.csv").write_text("session,mouse\nm001_s01,a\nm002_s01,b\n")
    assert skipped(by="mouse") == 2 and tw.load_results(out).summary["mouse"].tolist() == ["a", "b"]

    bouts = tw.load_results(out).summary["n_bouts"]
    licks.write_text("".join(licks.read_text().splitlines(keepends=True)[:-30]))
    assert skipped() == 1 and (tw.load_results(out).summary["n_bouts"] < bouts).tolist() == [True, False]
    assert skipped(seed=1) == 0
    monkeypatch.setattr(runner, "code_digest", lambda: "a changed solver")
    assert (skipped(seed=1), skipped(seed=1)) == (0, 2)
