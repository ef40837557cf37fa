import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from commands import allen_tables, files_of, refusal, run, short_sessions, write_session, write_short_study
from nwb_files import LAYOUTS, write_nwb

import trialwise as tw
from trialwise.study import runner


@pytest.fixture
def study(tmp_path):
    return write_short_study(tmp_path / "study", 2, 2)


@pytest.fixture
def analyze(tmp_path):
    def command(*arguments, status=0, out=tmp_path / "out"):
        result = run("analyze", *arguments, "-o", out, "--no-report", status=status)
        return tw.load_results(out).summary.set_index("session"), result.output

    return command


def test_csv_and_each_nwb_layout_give_the_same_summary(tmp_path, analyze):
    tables = allen_tables(short_sessions(1)[0])
    write_session(tmp_path / "study/csv", tables)
    for layout in LAYOUTS:
        write_nwb(tmp_path / f"study/{layout}.nwb", layout, *tables, mouse=f"0{layout}")
    write_nwb(tmp_path / "study/second_plane.nwb", "2023", *tables, mouse="02023")
    summary, _ = analyze(tmp_path / "study")
    assert summary.index.tolist() == ["2021", "2023", "csv", "neuropixels"]
    assert summary["mouse"].dropna().tolist() == ["02021", "02023", "0neuropixels"]
    assert set(summary["status"]) == {"ok"}
    assert len(summary.drop(columns=["mouse", "session_type"]).drop_duplicates()) == 1


def test_bad_sessions_fail_alone_and_passive_ones_are_no_failure(study, analyze):
    stimuli, licks, rewards = allen_tables(short_sessions(1)[0])
    passive = write_nwb(study / "passive.nwb", "2023", stimuli, licks, passive=True)
    good, _ = analyze(study)
    assert good["status"].tolist() == ["ok"] * 4 + ["skipped"]

    (study / "cut.nwb").write_bytes(passive.read_bytes()[:20_000])
    (write_session(study / "empty", [stimuli]) / "licks.csv").touch()
    write_session(study / "ms", [stimuli, licks * 1000, rewards])
    write_session(study / "few", [stimuli, licks.head(5)])
    shutil.rmtree(study.with_name("out"))
    summary, output = analyze(study, status=1)
    for name, cause in {
        "cut": "truncated",
        "empty": "empty",
        "ms": "milliseconds",
        "few": "10 bouts",
    }.items():
        status, message = summary.loc[name, ["status", "message"]]
        assert status == "failed" and cause in message and f"{name}: {message}" in output
    pd.testing.assert_frame_equal(summary.loc[good.index], good, check_dtype=False)


def test_a_study_with_no_good_session(tmp_path, analyze):
    (tmp_path / "cut.nwb").touch()
    summary, output = analyze(tmp_path / "cut.nwb", "--by", "mouse", status=1)
    assert summary["status"].tolist() == ["failed"] and "1 session failed" in output


def test_an_oddity_in_the_stimuli_reaches_the_summary(tmp_path, analyze):
    stimuli, licks, rewards = allen_tables(short_sessions(1)[0])
    stimuli.loc[0, "start_time"] -= 300
    summary, output = analyze(write_session(tmp_path / "early", [stimuli, licks, rewards]))
    assert "30" in summary.loc["early", "notes"] and summary.loc["early", "notes"] in output


def test_namesakes_never_overwrite_each_other(tmp_path, analyze):
    names, sessions = ["a/day1", "b/day1", "a_day1"], short_sessions(3)
    for name, session in zip(names, sessions, strict=True):
        write_session(tmp_path / "study" / name, allen_tables(session))
    analyze(tmp_path / "study")
    saved = tw.load_results(tmp_path / "out")
    for name, session in zip(names, sessions, strict=True):
        assert saved.images(name)["bout_start"].equals(session.table["bout_start"])
    analyze(tmp_path / "study/a")
    first = files_of(tmp_path / "out/sessions")
    analyze(tmp_path / "study/b")
    assert files_of(tmp_path / "out/sessions").items() > first.items()


def test_results_are_never_input(study, analyze, tmp_path):
    first, _ = analyze(study, out=study / "out")
    assert analyze(study, out=study / "out")[0].equals(first)
    assert analyze(study, out=study / "other")[0].equals(first)
    assert "holds results" in refusal("analyze", study / "out", "-o", tmp_path / "new")
    for paths in (list((study / "out").iterdir()), [study / "out/sessions/m001_s01.csv"]):
        assert "No session was found" in refusal("analyze", *paths, "-o", tmp_path / "new")


def test_paths_that_a_shell_expanded(study, analyze):
    for name in ("m001_s01", "m001_s02"):
        (study / "m001").mkdir(exist_ok=True)
        (study / name).rename(study / "m001" / name)
    (study / "README.md").write_text("Four sessions.\n")
    expected, _ = analyze(study, out=study / "out")
    assert expected["mouse"].tolist() == ["m001", "m001", "m002", "m002"]
    assert analyze(*study.iterdir(), out=study / "out")[0].equals(expected)
    mice = (study / "metadata.csv").rename(study / "mice.csv")
    assert analyze(*study.iterdir(), "--metadata", mice)[0].equals(expected)


def test_metadata_and_by(study, analyze, tmp_path):
    rows = ["m001_s01,007,10,a", "m001_s02,007,2,b", "m002_s01,7,10,", "m002_s02,7,02,d"]
    (tmp_path / "mice.csv").write_text("\n".join(["session,mouse,Dose,notes", *rows]))
    summary, output = analyze(study, "--metadata", tmp_path / "mice.csv", "--by", "dose")
    assert summary["mouse"].tolist() == ["007", "007", "7", "7"]
    assert summary["metadata_notes"].dropna().tolist() == ["a", "b", "d"]
    assert "All: 4 sessions from 2 mice" in output and "Dose = 10: 2 sessions from 2 mice" in output
    means = pd.read_csv(tmp_path / "out/population.csv").query("measure == 'gain'").set_index("group")["mean"]
    gain = summary["gain"].to_numpy()
    expected = {"all": gain.mean(), "Dose = 02": gain[3], "Dose = 2": gain[1], "Dose = 10": gain[::2].mean()}
    assert means.to_dict() == pytest.approx(expected)
    assert repr(tw.load_results(tmp_path / "out").population) in output


def test_unknown_mice(study, analyze):
    (study / "metadata.csv").unlink()
    summary, output = analyze(study)
    assert summary["mouse"].isna().all() and "Mouse ids are unknown" in output


def test_any_executor(study, tmp_path, monkeypatch):
    expected = files_of(tw.analyze_study(study, tmp_path / "one", report=False).folder)
    with ThreadPoolExecutor(3) as pool:
        assert (
            files_of(tw.analyze_study(study, tmp_path / "pool", executor=pool, report=False).folder)
            == expected
        )
        with pytest.raises(tw.InputError, match="does not go with"):
            tw.analyze_study(study, tmp_path / "both", executor=pool, jobs=2)
    with pytest.raises(tw.InputError, match="stopped working"):
        tw.analyze_study(study, tmp_path / "closed", executor=pool)
    with ThreadPoolExecutor(1, initializer=lambda: monkeypatch.setattr(runner, "__version__", "0")) as old:
        summary = tw.analyze_study(study, tmp_path / "old", executor=old, report=False).summary
    assert summary["message"].str.contains("Its worker has trialwise 0.").all()


def test_demo_twice(tmp_path):
    first = run("demo", "-o", tmp_path).stdout
    files = files_of(tmp_path)
    assert "18 sessions from 6 mice" in first and "18 sessions: 18 ok" in first
    assert "prev(choice) is higher for genotype ko than for wt" in first
    assert run("demo", "-o", tmp_path).stdout == first and files_of(tmp_path) == files
    run("demo", "-o", tmp_path, "--no-report")
    assert files.keys() - files_of(tmp_path).keys() == {"report.html", "choice/report.html"}
