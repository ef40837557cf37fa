import shutil
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from commands import run as command

import trialwise as tw
from trialwise.models.fit import Fit
from trialwise.models.model import Model
from trialwise.tasks.table.simulate import simulate_choices


@dataclass(frozen=True, kw_only=True)
class Timid(Model):
    """A model that the package has never heard of: a tenth of the static weights."""

    name: ClassVar[str] = "timid"

    def solve(self, problem):
        return TimidFit(
            model=self.name, problem=problem, weights=tw.StaticModel().solve(problem).weights / 10
        )

    def methods(self):
        return "The timid model shrank every weight tenfold."


class TimidFit(Fit):
    def tables(self, dependence=None):
        return super().tables() | {"nerves": {"part": ["knees"], "tremble": [0.4321]}}


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Six sessions of three oddly named mice, one of the course's design without omissions, and a failure."""
    folder = tmp_path_factory.mktemp("study")
    inputs = tw.write_study(folder / "in", n_mice=3, n_sessions=2, seed=0)
    metadata = pd.read_csv(inputs / "metadata.csv")
    metadata["mouse"] = np.repeat(["$x_$", "</script><script>alert(1)</script>", "_hidden"], 2)
    metadata["session_type"] = "OPHYS_4_images_B_with_a_name_that_runs_on_and_on_and_on_without_a_break"
    metadata["<i>line"] = ["[red]", "[red]", "=1+1", "=1+1", "=1+1", None]
    metadata.to_csv(inputs / "metadata.csv", index=False)
    table = tw.make_mouse("visual", n_images=1500).table.assign(is_omission=False, is_post_omission=False)
    table.to_csv(inputs / "a&amp;b {{7}}.csv", index=False)
    shutil.copytree(inputs / "m001_s01", inputs / "broken")
    (inputs / "broken" / "licks.csv").write_text("")
    return tw.analyze_study(inputs, folder / "out", by="<i>line", jobs=1)


@pytest.fixture(scope="session")
def trials():
    """Eight animals whose genotypes differ. "guesser" chooses at random, and "brief" has four trials."""
    table, _ = simulate_choices(8, 4, 150, kinds=["switching"], group_effect={"prev(choice)": 1.5})
    names = ["../up", "up", "CON", "<b>", "007", "a b#c&d=e", "guesser", "brief"]
    table["animal"] = table["animal"].astype(str).map(dict(zip(table["animal"].unique(), names, strict=True)))
    guesses = np.random.default_rng(0).integers(2, size=len(table))
    table["choice"] = np.where(
        np.where(table["animal"] == "guesser", guesses, table["choice"]), "right", "left"
    )
    return table[(table["animal"] != "brief") | (table.groupby("animal").cumcount() < 4)]


@pytest.fixture(scope="session")
def animals(trials, tmp_path_factory):
    out = tmp_path_factory.mktemp("animals") / "out"
    roles = {"group": "animal", "session": "session", "by": "genotype", "positive": "right"}
    models = ["dynamic", "switching_2", Timid()]
    tw.fit_table(
        trials, "choice", ["signed_contrast", "prev(choice)"], **roles, models=models, jobs=1, out=out
    )
    return tw.load_results(out)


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
            "falling": np.round(100 - 10 * x + rng.normal(0, 10, 3000), 1),
            "faint": 0.01 / (1 + np.exp(-x)),
            "level": [f"L{k}" for k in rng.integers(30, size=3000)],
            "rat": np.repeat(["007", "<b>", "c"], 1000),
        }
    )


def run_on(folder, name, frame, *options):
    frame.to_parquet(folder / "table.parquet")
    command(name, folder / "table.parquet", "--outcome", "y", "-o", folder / "out", *options)
    return tw.load_results(folder / "out")


@pytest.fixture
def run(tmp_path):
    """Run `score` or `fit` on a table whose outcome is y, and load the results."""
    return lambda *arguments: run_on(tmp_path, *arguments)


@pytest.fixture(scope="session")
def markers(table, tmp_path_factory):
    scores = [word for name in ("$x_$", "<script>", "_hidden", "faint") for word in ("--score", name)]
    return run_on(
        tmp_path_factory.mktemp("markers"), "score", table, *scores, "--lower", "falling", "--by", "rat"
    )
