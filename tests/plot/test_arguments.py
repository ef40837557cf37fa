"""Whatever a plot is given, it draws or explains."""

import inspect
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawn import rendered_text
from matplotlib.figure import Figure

import trialwise as tw
from trialwise.plot.style import new_axes

PLOTS = [getattr(tw.plot, name) for name in tw.plot.__all__]
FORMAT_1 = Path(__file__).parents[1] / "store" / "format_1"


@pytest.fixture(scope="module")
def shared():
    """Most calls are refused before they draw, and new Axes for each would take most of the time."""
    return Figure().subplots()


def drawn(plot, result, ax, **keywords):
    with suppress(tw.InputError):
        plot(result, ax=ax, **keywords)
        ax.clear()
        return True
    return False


def test_every_result_is_drawn_or_explained(shared, mouse, analysis, choices, loaded):
    old = {name: tw.load_results(FORMAT_1 / name) for name in ("analyze", "fit", "score")}
    scores = {"roc", "precision_recall", "calibration", "models", "weights", "ablation"}
    licking = {"bout_rate", "auc_across_sessions", "mean_weights", "visual_against_timing"}
    licking |= {"engagement_against_strategy"}
    across = {"models", "weights", "ablation", "state_weights", "contrast", "trend"}
    for result, expected in [
        (analysis, scores | licking | {"engagement"}),
        (old["analyze"], (scores | licking) - {"models"}),
        (old["fit"], (scores | {"bout_rate"}) - {"models", "ablation"}),
        (old["score"], set()),
        (loaded, scores | across | {"psychometric", "transitions"}),
        (choices.population, across),
        (choices.summary, across - {"contrast", "trend"}),
        (analysis.fits["static"], {"weights", "psychometric"}),
        (analysis.ablation, {"ablation"}),
        (analysis.cv["static", "blocks"], (scores | {"bout_rate"}) - {"weights", "ablation"}),
        (mouse, {"licks"}),
    ]:
        found = {plot.__name__ for plot in PLOTS if drawn(plot, result, shared)}
        assert found - {"index_by_mouse", "auc_by_group"} == expected, type(result)


@pytest.mark.parametrize("plot", PLOTS)
def test_the_wrong_kind_of_result_is_refused(shared, plot):
    frames = [pd.DataFrame(), pd.DataFrame({"unit": ["a"], "status": ["ok"], 0: ["b"]})]
    for wrong in [
        None,
        3,
        "out",
        Path("out"),
        [],
        {},
        {"a": "b"},
        np.eye(2),
        tw.StaticModel(),
        tw.TableFit,
        *frames,
    ]:
        with pytest.raises(tw.InputError):
            plot(wrong, ax=shared)


@pytest.mark.parametrize("plot", PLOTS)
def test_the_wrong_kind_of_option_is_refused(shared, plot, mouse, analysis, choices):
    results = [
        choices.unit("a001"),
        choices,
        analysis,
        mouse,
        {"a": [0.7]},
        analysis.to_frame().assign(mouse="a"),
    ]
    result = next(result for result in results if drawn(plot, result, shared))
    for keyword in list(inspect.signature(plot).parameters)[1:-1]:
        for wrong in ("nonsense", [["nonsense"]], np.eye(2)):
            assert not drawn(plot, result, shared, **{keyword: wrong}), keyword
    with pytest.raises(tw.InputError, match="one matplotlib Axes"):
        plot(result, ax=Figure())


def test_a_figure_of_one_animal_asks_which(ax, choices):
    with pytest.raises(tw.InputError, match="unit=: 'a001'"):
        tw.plot.states(choices, ax=ax)


@dataclass(frozen=True, kw_only=True)
class Timid(tw.StaticModel):
    name = "_my $model$"

    def solve(self, problem):
        fit = super().solve(problem)
        return replace(fit, model=self.name, weights=fit.weights / 2)


def test_a_users_own_model_and_names_appear_as_they_are(trials):
    table = trials[trials["animal"] == "a001"].rename(columns={"signed_contrast": "_$x_$"})
    table["session"] = "$day_" + table["session"].astype(str) + "_$"
    fit = tw.fit_table(
        table, "choice", "_$x_$", session="session", models=[Timid(), "switching_2"], ablate=True
    )
    for plot, keywords, expected in [
        (tw.plot.models, {}, [Timid.name]),
        (tw.plot.psychometric, {}, [Timid.name, "_$x_$"]),
        (tw.plot.roc, {}, [Timid.name]),
        (tw.plot.weights, {"model": Timid.name}, [Timid.name, "_$x_$"]),
        (tw.plot.ablation, {"model": Timid.name}, [Timid.name, "_$x_$"]),
        (tw.plot.state_weights, {}, ["_$x_$"]),
        (tw.plot.states, {}, ["$day_"]),
    ]:
        text = " ".join(rendered_text(plot(fit, **keywords, ax=new_axes())))
        assert all(name in text for name in expected), plot
