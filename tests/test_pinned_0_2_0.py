"""What 0.2.0 wrote, printed and answered still holds, but for what the changelog lists."""

import json
import re
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from commands import run
from pinned_outputs import flattened
from stored_runs import RUNS, answer_in, write_inputs

STORED = Path(__file__).with_name("store") / "format_2"
PINNED = Path(__file__).with_name("pinned_0_2_0")
NUMBER = re.compile(r"[+-]?\d[\d,]*(?:\.\d+)?(?:e[+-]\d+)?")
CLOSE = {"rel": 1e-4, "abs": 1e-6}

# The tables, keys and lines that were wrong. `test_renaming.py` and `test_estimates.py` have them right.
MEANS = ["auc", "auc_trapezoid", "auc_low", "auc_high", "sentence", "bits", "bits_low", "bits_high"]
WRONG_IN_0_2_0 = {
    "fit_by_within": [f"/models/0/{key}" for key in MEANS],
    "fit_clashing_names": ["summary.csv", "population.csv", "contrasts.csv", "  tone_high           -0.0058"],
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pinned")
    write_inputs(folder)
    return folder


def assert_same_text(text, pinned):
    """Another processor may round a number's last digit the other way."""
    assert NUMBER.sub("#", text).split() == NUMBER.sub("#", pinned).split()
    now, then = ([float(n.replace(",", "")) for n in NUMBER.findall(part)] for part in (text, pinned))
    assert now == pytest.approx(then, rel=0.02, abs=0.0011)


def assert_same_json(path, stored, but):
    now, then = (flattened(json.loads(file.read_text())) for file in (path, stored))
    assert now.keys() == then.keys()
    for key, value in then.items():
        assert key in but or now[key] == (
            pytest.approx(value, **CLOSE) if isinstance(value, float) else value
        ), key


def assert_same_table(path, stored):
    now, then = pd.read_csv(path), pd.read_csv(stored)
    pd.testing.assert_frame_equal(now, then, check_dtype=False, rtol=CLOSE["rel"], atol=CLOSE["abs"])


@pytest.mark.parametrize("name", RUNS)
def test_the_outputs_of_0_2_0(name, inputs):
    with chdir(inputs):
        printed = run(*RUNS[name], "-o", name, "--no-report").stdout
        run("report", name)
    out, stored = inputs / name, STORED / name
    wrong = WRONG_IN_0_2_0.get(name, [])
    for table in stored.rglob("*.csv"):
        if table.name not in wrong:
            assert_same_table(out / table.relative_to(stored), table)
    for file in {"result.json", "model.json"} & {path.name for path in stored.iterdir()}:
        assert_same_json(out / file, stored / file, but=wrong)
    right_lines = [line for line in printed.splitlines() if not line.startswith(tuple(wrong))]
    assert_same_text("\n".join(right_lines), (PINNED / f"{name}.terminal.txt").read_text(encoding="utf-8"))
    answer = answer_in((out / "report.html").read_text(encoding="utf-8"))
    assert_same_text(answer, (PINNED / f"{name}.answer.txt").read_text(encoding="utf-8"))
