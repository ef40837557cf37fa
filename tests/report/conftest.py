import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import trialwise as tw
from trialwise.cli import app


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Six sessions of three oddly named mice, one of the course's design without omissions, and a failure."""
    folder = tmp_path_factory.mktemp("study")
    inputs = tw.write_study(folder / "in", n_mice=3, n_sessions=2, seed=0)
    metadata = pd.read_csv(inputs / "metadata.csv")
    metadata["mouse"] = np.repeat(["$x_$", "</script><script>alert(1)</script>", "_hidden"], 2)
    metadata["<i>line"] = ["[red]", "[red]", "=1+1", "=1+1", "=1+1", None]
    metadata.to_csv(inputs / "metadata.csv", index=False)
    table = tw.make_mouse("visual", n_images=1500).table.assign(is_omission=False, is_post_omission=False)
    table.to_csv(inputs / "a&amp;b {{7}}.csv", index=False)
    shutil.copytree(inputs / "m001_s01", inputs / "broken")
    (inputs / "broken" / "licks.csv").write_text("")
    return tw.analyze_study(inputs, folder / "out", by="<i>line", jobs=1)


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    return pd.DataFrame(
        {
            "y": rng.logistic(x) > 0,
            "$x_$": 1 / (1 + np.exp(-x)),
            "<script>": np.where(np.abs(x) > 2, x * np.inf, 40 * x + rng.normal(0, 40, 3000)),
            "_hidden": rng.integers(5, size=3000),
            "level": [f"L{k}" for k in rng.integers(30, size=3000)],
            "rat": np.repeat(["007", "<b>", "c"], 1000),
        }
    )


@pytest.fixture
def run(tmp_path):
    """Run `score` or `fit` on a table whose outcome is y, and load the results."""

    def run(command, frame, *options):
        frame.to_parquet(tmp_path / "table.parquet")
        arguments = [command, str(tmp_path / "table.parquet"), "--outcome", "y", "-o", str(tmp_path / "out")]
        done = CliRunner().invoke(app, [*arguments, *options], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return tw.load_results(tmp_path / "out")

    return run
