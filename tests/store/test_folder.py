"""Who owns a results folder's files, and what a rerun does with them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import files_of, refusal, run, run_process, start, trials, write_short_study

import trialwise as tw
from trialwise.store.folder import add_files, opened

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture
def study(tmp_path):
    return write_short_study(tmp_path / "study", 2)


@pytest.fixture
def command(study, tmp_path):
    run(*(arguments := ("analyze", study, "-o", tmp_path / "out", "--no-report")))
    return arguments


def test_results_written_among_sessions_hide_none_of_them(tmp_path):
    write_short_study(tmp_path / "data/m001", 1, 2)
    write_short_study(tmp_path / "data/others", 2, 1)
    run("analyze", tmp_path / "data/others", "-o", tmp_path / "data/m001", "--no-report")
    summary = tw.analyze_study(tmp_path / "data", tmp_path / "out", report=False).summary
    assert summary["session"].tolist() == ["m001/m001_s01", "m001_s02", "m002_s01", "others/m001_s01"]


def test_a_second_run_is_refused_and_a_killed_one_leaves_no_lock(command, tmp_path):
    hold = "import pathlib, sys; from trialwise.store.folder import opened\n"
    hold += "with opened(pathlib.Path(sys.argv[1])): print(flush=True); import time; time.sleep(99)"
    holder = start("-c", hold, tmp_path / "out")
    try:
        holder.stdout.readline()
        assert "Another run" in refusal(*command, "--seed", 1)
    finally:
        holder.kill()
        holder.communicate()
    run(*command, "--seed", 1)
    with opened(tmp_path / "out"):
        assert run_process("report", tmp_path / "out")[0] == 2


def test_a_session_that_fails_on_a_rerun_keeps_its_results(study, command, tmp_path):
    before, licks = files_of(tmp_path / "out"), study / "m001_s01/licks.csv"
    licks.rename(tmp_path / "licks.csv")
    assert "had results for 'm001_s01'" in run(*command, status=1).stderr
    assert files_of(tmp_path / "out")["sessions/m001_s01.csv"] == before["sessions/m001_s01.csv"]
    (tmp_path / "licks.csv").rename(licks)
    done = []
    tw.analyze_study(study, tmp_path / "out", report=False, progress=lambda count, _: done.append(count))
    assert done == [2] and files_of(tmp_path / "out") == before


def test_a_rerun_names_what_left_keeps_edits_and_drops_stale_figures(study, command, tmp_path):
    out = tmp_path / "out"
    add_files(out, {"figures/a/roc.svg": b"old", "figures/edited.svg": b"old"})
    mine = {"summary.csv": b"my notes", "figures/edited.svg": b"my colours"}
    for name, content in (mine | {"figures/mine.svg": b"mine"}).items():
        (out / name).write_bytes(content)
    errors = run("analyze", study / "m002_s01", *command[2:]).stderr
    assert "had results for 'm001_s01'" in errors and "summary.csv has changed" in errors
    assert files_of(out / "edited") == mine and files_of(out / "figures") == {"mine.svg": b"mine"}
    (out / "summary.csv").write_bytes(b"more notes")
    run(*command)
    assert files_of(out / "edited") == mine | {"summary-2.csv": b"more notes"}


@pytest.mark.parametrize("name", ["summary.csv", "sessions/m001_s01.csv", "sessions/m001_s01.json"])
def test_a_file_that_is_cut_at_a_rows_end_is_named(command, tmp_path, name):
    path = tmp_path / "out" / name
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    with pytest.raises(tw.InputError, match=f"{name} has been cut short"):
        tw.load_results(tmp_path / "out").images("m001_s01")


@pytest.mark.parametrize("end", ["source", "target"])
def test_a_file_that_another_program_holds_open(command, tmp_path, monkeypatch, end):
    replace, held = os.replace, tmp_path / "out/summary.csv"

    def refuse(source, target):
        if Path({"source": source, "target": target}[end]) == held:
            raise PermissionError(13, "Permission denied", str(held))
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", refuse)
        assert "(summary.csv). Is it open" in refusal(*command, "--seed", 1)
        results = tw.load_results(tmp_path / "out")
        assert results.settings["seed"] == (end == "target") and len(results.images("m002_s01")) == 600
    run(*command, "--seed", 1)
    run(*command[:3], tmp_path / "fresh", "--no-report", "--seed", 1)
    assert files_of(tmp_path / "out") == files_of(tmp_path / "fresh")


def test_new_metadata_relabels_the_per_image_tables_without_a_refit(study, command, tmp_path):
    (study / "metadata.csv").write_text("session,mouse\nm001_s01,007\n")
    done = []
    results = tw.analyze_study(study, tmp_path / "out", report=False, progress=lambda n, _: done.append(n))
    assert done == [2] and set(results.images("m001_s01")["mouse"]) == {"007"}
    assert results.images("m002_s01")["mouse"].isna().all()


def test_fit_saves_before_it_prints_and_checks_before_it_fits(tmp_path, monkeypatch):
    trials().to_csv(tmp_path / "t.csv")
    arguments = "fit", tmp_path / "t.csv", "--outcome=y", "--predictor=x", "--no-report", "-o"
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run(
        [sys.executable, "-m", "trialwise", *arguments, tmp_path / "out"], stdout=writer, check=False
    )
    os.close(writer)
    assert tw.load_results(tmp_path / "out").result["n"] == 600
    monkeypatch.setattr(tw.StaticModel, "solve", lambda *_: pytest.fail("It fitted first."))
    assert "Cannot write" in refusal(*arguments, tmp_path / "t.csv/out")
    trials().assign(ward=range(600)).eval("ward = ward % 100").to_csv(tmp_path / "t.csv")
    assert "at most" in refusal(*arguments, tmp_path / "new", "--predictor=C(ward)", "--ordered")


@pytest.mark.parametrize("kind", ["analyze", "fit", "score"])
def test_a_folder_of_format_1_takes_a_new_run(study, tmp_path, kind):
    out = shutil.copytree(FORMAT_1 / kind, tmp_path / "out", copy_function=shutil.copy)
    os.utime(out / "run.json")
    trials().to_csv(tmp_path / "t.csv")
    column = "--predictor=x" if kind == "fit" else "--score=x"
    run(
        kind,
        *[study] if kind == "analyze" else [tmp_path / "t.csv", "--outcome=y", column],
        "-o",
        out,
        "--no-report",
    )
    results = tw.load_results(out)
    assert results.run["format_version"] == 3 and not (out / "edited").exists()
    assert len(results.summary) == 2 if kind == "analyze" else len(results.predictions) == 600
    assert not (out / "trial_weights.csv").exists() and (out / "sessions/day1.csv").exists() == (
        kind == "analyze"
    )


def test_an_edit_to_a_folder_of_format_1_opens_and_is_kept(study, tmp_path):
    out = shutil.copytree(FORMAT_1 / "analyze", tmp_path / "out")
    os.utime(out / "run.json", (0, 0))
    edited = (out / "summary.csv").read_bytes().replace(b"007", b"008")
    (out / "summary.csv").write_bytes(edited)
    assert tw.load_results(out).summary["mouse"][0] == "008"
    run("analyze", study, "-o", out, "--no-report")
    assert (out / "edited/summary.csv").read_bytes() == edited


def test_a_record_that_points_outside_its_folder_is_refused(command, tmp_path):
    record = tmp_path / "out/run.json"
    record.write_text(record.read_text().replace('"population.csv":', '"../study/metadata.csv":'))
    assert "damaged" in refusal(*command) and (tmp_path / "study/metadata.csv").exists()
