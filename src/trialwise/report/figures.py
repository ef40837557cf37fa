"""Which figures of `trialwise.plot` a report shows, and in which section."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from trialwise import plot
from trialwise.analysis.measures import models_in
from trialwise.analysis.population import Cohort
from trialwise.analysis.record import UnitRecord
from trialwise.models.registry import BASELINE
from trialwise.plot.paths import path_names
from trialwise.plot.sources import models_with
from trialwise.report.pictures import Picture, drawn, picture


class Figure(NamedTuple):
    title: str
    caption: str
    draw: Callable[..., Any]
    needs: str  # Each word must be a trait of what is drawn.


# A "unit" is one session, animal or table; a "cohort" is several, and an "animal" is one's several units.
MODELS = {
    "models": Figure(
        "How much each model predicts",
        "Bits are what a model gains, on trials that it never saw, over always guessing the overall rate. "
        "Higher is better, and 1 is the most there can be.",
        plot.models,
        "compared",
    ),
    "gain": Figure(
        f"What each model adds to the {BASELINE} one",
        "The same bits as differences on the same trials, which are surer than either score alone.",
        partial(plot.models, measure="gain"),
        "compared",
    ),
    "auc_across_sessions": Figure(
        "Held-out AUC across sessions",
        "The chance that an image with a bout start is ranked above one without. Guessing gives 0.5.",
        plot.auc_across_sessions,
        "licking several",
    ),
    "psychometric": Figure(
        "The outcome against a predictor",
        "A psychometric curve. A model fits where its line passes through the bars.",
        plot.psychometric,
        "table trials",
    ),
    "roc": Figure(
        "Held-out ROC",
        "Positives caught against false alarms, as the cut-off falls. The AUC is the area beneath.",
        plot.roc,
        "unit",
    ),
    "precision_recall": Figure(
        "Precision and recall",
        "The share of rows called positive that are so (precision), against the share of positives caught "
        "(recall). AP is the average precision.",
        plot.precision_recall,
        "unordered",
    ),
    "calibration": Figure(
        "Calibration",
        "Rows in bins of about equal size. On the diagonal, predictions come true as often as they say.",
        plot.calibration,
        "unit",
    ),
    "bout_rate": Figure(
        "Bout rate",
        "What the mouse did, and what each model predicts on held-out blocks. The timing strategy raises "
        "the prediction while the mouse pauses, so the lines can part there.",
        plot.bout_rate,
        "licking unit",
    ),
}
WEIGHTS = {
    "weights": Figure(
        "Weights",
        "The change in log odds for one unit more of each predictor. Above 0, it makes a positive likelier.",
        partial(plot.weights, model=BASELINE),
        "table",
    ),
    "mean_weights": Figure(
        "Weights across the study",
        "Above 0, a strategy makes a bout likelier.",
        plot.weights,
        "licking cohort",
    ),
    "session_weights": Figure(
        "Weights across sessions",
        "Above 0, a strategy makes a bout likelier.",
        plot.mean_weights,
        "licking animal",
    ),
    "ablation": Figure(
        "What each term adds",
        "What is lost when the model is fitted again without that term. Near 0, the others can stand in.",
        plot.ablation,
        "",
    ),
    "weight_paths": Figure(
        "Weights through time",
        "Each has a scale of its own. Above 0, a predictor makes a positive outcome likelier.",
        plot.weights,
        "paths",
    ),
    "visual_against_timing": Figure(
        "Visual against timing",
        "An index is the share of log evidence lost without that strategy. Above the line a session leans "
        "on what the mouse sees; below it, on timing.",
        plot.visual_against_timing,
        "licking several",
    ),
    "index_by_mouse": Figure(
        "Strategy by mouse",
        "The visual index minus the timing index. Sessions cluster where a mouse keeps to its strategy.",
        plot.index_by_mouse,
        "licking cohort",
    ),
}
STATES = {
    "state_weights": Figure(
        "Each state's weights",
        "A state is a way of behaving that lasts for a run of trials. The commonest is state 1.",
        plot.state_weights,
        "states",
    ),
    "psychometric_by_state": Figure(
        "The outcome against a predictor, by state",
        "A steep curve follows the predictor; a flat one ignores it.",
        partial(plot.psychometric, by_state=True),
        "states table unit",
    ),
    "transitions": Figure(
        "Moves between states",
        "The chance of each state on the next trial. The diagonal is that of staying.",
        plot.transitions,
        "states",
    ),
    "states": Figure(
        "States through time",
        "The chance of being in each state, given all the trials.",
        plot.states,
        "states unit",
    ),
}
ENGAGEMENT = {
    "engagement": Figure(
        "Engagement through the session",
        "A mouse is engaged while it earns rewards, or licks, at a working rate.",
        plot.engagement,
        "licking unit",
    ),
    "engagement_against_strategy": Figure(
        "Engagement against strategy",
        "A mouse is engaged while it earns rewards, or licks, at a working rate.",
        plot.engagement_against_strategy,
        "licking several",
    ),
}
FIGURES = MODELS | WEIGHTS | STATES | ENGAGEMENT
STATES_LOST = "No model with states was named the best, so these states may not be real."


def traits(kind: str, columns: Collection[str]) -> set[str]:
    """What is true of a "unit", "cohort" or "animal" whose summary has these columns."""
    found = {
        "licking": "design" in columns,
        "table": "design" not in columns,
        "several": kind != "unit",
        "trials": kind != "animal",
        "compared": len(models_in(columns)) > 1,
    }
    return {kind, *(name for name, holds in found.items() if holds)}


def unit_traits(record: UnitRecord) -> set[str]:
    states = _state_traits(models_with(record, "states"), record.row.get("best_model"))
    return traits("unit", record.row) | states | ({"paths"} if path_names(record) else set())


def cohort_traits(cohort: Cohort) -> set[str]:
    known, verdict = cohort.estimates, cohort.verdict
    with_states = [model for model in models_in(known) if f"{model}_state_1_occupancy" in known]
    return traits("cohort", cohort.units.columns) | _state_traits(with_states, verdict and verdict.best)


def _state_traits(with_states: list[str], best: object) -> set[str]:
    return {"states"} if best in with_states else {"states", "states_lost"} if with_states else set()


def pictures(figures: dict[str, Figure], source: Any, has: set[str], prefix: str = "") -> list[Picture]:
    return drawn(
        picture(prefix + name, figure.title, figure.caption, figure.draw, source)
        for name, figure in figures.items()
        if has.issuperset(figure.needs.split())
    )
