"""Names stay text in the terminal, in file names and in spreadsheets."""

import csv
import os
import re

import pandas as pd
import pytest
from commands import allen_tables, refusal, run, short_sessions, trials, write_session

import trialwise as tw

PRINTABLE = ["<script>", "$x_$", "[red]", "=1+1", "@a", "-x", "'q", 'a,"b"', "{0}%s", "мышь", "007", "con"]
NAMES = [*PRINTABLE, "\x1b[2Jgone", "two\nlines", "a\rb"]


def check_terminal(text):
    assert all(name in text for name in PRINTABLE[:6])
    assert r"\x1b[2Jgone" in text and r"two\nlines" in text and not re.search("[\x1b\r]", text)


def check_spreadsheets(folder):
    for path in folder.glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            for cell in (cell for row in csv.reader(file) for cell in row):
                assert not cell.lstrip().startswith(("=", "@", "+", "-")) or re.fullmatch(r"-[\d.e-]+", cell)


def test_sessions_mice_and_metadata(tmp_path):
    tables, out = allen_tables(short_sessions(1)[0]), tmp_path / "out"
    for name in NAMES:
        write_session(tmp_path / "study" / name, tables)
    write_session(tmp_path / "study" / "\x1b[31mbad\n", tables[:1])
    metadata = pd.DataFrame({"session": NAMES, "mouse": NAMES, "=[b]\n": NAMES})
    metadata.to_csv(tmp_path / "study/metadata.csv", quoting=csv.QUOTE_ALL)
    result = run("analyze", tmp_path / "study", "-o", out, "--by", "=[b]", "--no-report", status=1)
    assert r"\x1b[2Jgone" in result.output and not re.search("[\x1b\r]", result.output)
    check_spreadsheets(out)
    assert all(re.fullmatch(r"\w[\w.-]*", path.name, re.ASCII) for path in (out / "sessions").iterdir())
    saved = tw.load_results(out)
    good = saved.summary.query("status == 'ok'")
    for column in ("session", "mouse", "=[b]"):
        assert good[column].tolist() == good["session"].tolist() and set(good[column]) == set(NAMES)
    assert all(len(saved.images(name)) == 600 for name in NAMES)


def test_columns_and_labels(tmp_path):
    table = pd.DataFrame({name: trials(300, seed)["x"] for seed, name in enumerate(NAMES)})
    table = table.assign(**{"=y": trials(300)["y"], "+label": NAMES * 20})
    table.to_csv(tmp_path / "t.csv", index=False, quoting=csv.QUOTE_ALL)
    for command, role in [("score", "score"), ("fit", "predictor")]:
        columns = [f"--{role}={name}" for name in NAMES] + ["--predictor=+label"] * (command == "fit")
        out = tmp_path / command
        check_terminal(
            run(command, tmp_path / "t.csv", "--outcome==y", *columns, "-o", out, "--no-report").output
        )
        check_spreadsheets(out)
        assert {*NAMES, "=y"} <= set(tw.load_results(out).predictions)
    saved = tw.load_results(tmp_path / "fit")
    assert saved.predictions["+label"].tolist() == NAMES * 20
    assert saved.weights["column"][1 : len(NAMES) + 1].tolist() == NAMES


def test_errors(tmp_path):
    (tmp_path / "\x1b[2J\n.csv").write_text("y,\x1b[31ms\n1,2\n")
    message = refusal("score", tmp_path / "\x1b[2J\n.csv", "--outcome", "y", "--score", "[red]")
    assert "[red]" in message and "\x1b" not in message and message.count("\n") == 1


def test_file_names_that_are_not_text(tmp_path):
    study = tmp_path / "study"
    try:
        write_session(study / os.fsdecode(b"caf\xe9"), allen_tables(short_sessions(1)[0]))
    except OSError:
        pytest.skip("This file system takes only UTF-8 names")
    (study / os.fsdecode(b"cut\xe9.nwb")).touch()
    run("analyze", study, "-o", tmp_path / os.fsdecode(b"r\xe9sultats"), "--no-report", status=1)
    summary = tw.load_results(tmp_path / os.fsdecode(b"r\xe9sultats")).summary
    assert summary[["session", "status"]].to_numpy().tolist() == [
        ["caf\ufffd", "ok"],
        ["cut\ufffd", "failed"],
    ]
