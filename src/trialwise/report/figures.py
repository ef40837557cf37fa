"""Which figures of `trialwise.plot` a report shows, and in which section."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, Self

from matplotlib.axes import Axes

from trialwise import plot
from trialwise.estimates import quantities as q
from trialwise.models.info import BASELINE
from trialwise.plot.paths import weight_paths
from trialwise.plot.sources import OneUnit
from trialwise.report.pictures import Picture, picture
from trialwise.results.population import Subject
from trialwise.results.result import Result


class Scope(Enum):
    UNIT = auto()  # One session, animal or table.
    COHORT = auto()  # Several.
    ANIMAL = auto()  # One animal's several units.


ONE = (Scope.UNIT,)
SEVERAL = (Scope.COHORT, Scope.ANIMAL)
NOT_OF_ANIMALS = (Scope.UNIT, Scope.COHORT)


@dataclass(frozen=True, eq=False)
class Shown:
    """What some figures are of."""

    source: OneUnit | Result
    result: Result
    subject: Subject
    scope: Scope

    @classmethod
    def of(cls, source: OneUnit | Result) -> Self:
        if isinstance(source, OneUnit):
            return cls(source, source.result, source.unit, Scope.UNIT)
        return cls(source, source, source.subject, Scope.COHORT)

    @classmethod
    def of_animal(cls, result: Result) -> Self:
        return cls(result, result, result.subject, Scope.ANIMAL)

    def has(self, name: str) -> bool:
        """Tell whether a figure applies."""
        figure = FIGURES[name]
        return self.scope in figure.scopes and (name in self.result.task.figures or figure.suits(self))

    @property
    def compares_models(self) -> bool:
        return len(self.result.about.models) > 1

    @property
    def has_design(self) -> bool:
        return any(measure.quantity == q.PREDICTOR for measure in self.subject.units[0].trial_columns)

    @property
    def has_paths(self) -> bool:
        return isinstance(self.source, OneUnit) and bool(weight_paths(self.source))

    @property
    def has_states(self) -> bool:
        return bool(self.subject.estimates.select(q.OCCUPANCY))

    @property
    def states_won(self) -> bool:
        return self.subject.best_model in self.subject.estimates.models_with(q.OCCUPANCY)


def _always(_: Shown) -> bool:
    return True


def _if_declared(_: Shown) -> bool:
    """Stand for the condition of a figure that only a task that names it gets."""
    return False


class Figure(NamedTuple):
    title: str
    caption: str
    draw: Callable[..., Axes]
    scopes: tuple[Scope, ...]
    suits: Callable[[Shown], bool] = _always


MODELS = {
    "models": Figure(
        "How much each model predicts",
        "Bits are what a model gains, on trials that it never saw, over always guessing the overall rate. "
        "Higher is better, and 1 is the most there can be.",
        plot.models,
        tuple(Scope),
        lambda shown: shown.compares_models,
    ),
    "gain": Figure(
        f"What each model adds to the {BASELINE} one",
        "The same bits as differences on the same trials, which are surer than either score alone.",
        partial(plot.models, measure="gain"),
        tuple(Scope),
        lambda shown: shown.compares_models,
    ),
    "auc_across_sessions": Figure(
        "Held-out AUC across sessions",
        "The chance that an image with a bout start is ranked above one without. Guessing gives 0.5.",
        plot.auc_across_sessions,
        SEVERAL,
        _if_declared,
    ),
    "psychometric": Figure(
        "The outcome against a predictor",
        "A psychometric curve. A model fits where its line passes through the bars.",
        plot.psychometric,
        NOT_OF_ANIMALS,
        lambda shown: shown.has_design,
    ),
    "roc": Figure(
        "Held-out ROC",
        "Positives caught against false alarms, as the cut-off falls. The AUC is the area beneath.",
        plot.roc,
        ONE,
    ),
    "precision_recall": Figure(
        "Precision and recall",
        "The share of rows called positive that are so (precision), against the share of positives caught "
        "(recall). AP is the average precision.",
        plot.precision_recall,
        ONE,
        lambda shown: not shown.result.about.ordered,
    ),
    "calibration": Figure(
        "Calibration",
        "Rows in bins of about equal size. On the diagonal, predictions come true as often as they say.",
        plot.calibration,
        ONE,
    ),
    "bout_rate": Figure(
        "Bout rate",
        "What the mouse did, and what each model predicts on held-out blocks. The timing strategy raises "
        "the prediction while the mouse pauses, so the lines can part there.",
        plot.bout_rate,
        ONE,
        _if_declared,
    ),
}
WEIGHTS = {
    "weights": Figure(
        "Weights",
        "The change in log odds for one unit more of each predictor. Above 0, it makes a positive likelier.",
        partial(plot.weights, model=BASELINE),
        tuple(Scope),
        lambda shown: shown.result.task.weights_model == BASELINE,
    ),
    "mean_weights": Figure(
        "Weights across the study",
        "Above 0, a strategy makes a bout likelier.",
        plot.weights,
        (Scope.COHORT,),
        _if_declared,
    ),
    "session_weights": Figure(
        "Weights across sessions",
        "Above 0, a strategy makes a bout likelier.",
        plot.mean_weights,
        (Scope.ANIMAL,),
        _if_declared,
    ),
    "ablation": Figure(
        "What each term adds",
        "What is lost when the model is fitted again without that term. Near 0, the others can stand in.",
        plot.ablation,
        tuple(Scope),
    ),
    "weight_paths": Figure(
        "Weights through time",
        "Each has a scale of its own. Above 0, a predictor makes a positive outcome likelier.",
        plot.weights,
        ONE,
        lambda shown: shown.has_paths,
    ),
    "visual_against_timing": Figure(
        "Visual against timing",
        "An index is the share of log evidence lost without that strategy. Above the line a session leans "
        "on what the mouse sees; below it, on timing.",
        plot.visual_against_timing,
        SEVERAL,
        _if_declared,
    ),
    "index_by_mouse": Figure(
        "Strategy by mouse",
        "The visual index minus the timing index. Sessions cluster where a mouse keeps to its strategy.",
        plot.index_by_mouse,
        (Scope.COHORT,),
        _if_declared,
    ),
}
STATES = {
    "state_weights": Figure(
        "Each state's weights",
        "A state is a way of behaving that lasts for a run of trials. The commonest is state 1.",
        plot.state_weights,
        NOT_OF_ANIMALS,
        lambda shown: shown.has_states,
    ),
    "psychometric_by_state": Figure(
        "The outcome against a predictor, by state",
        "A steep curve follows the predictor; a flat one ignores it.",
        partial(plot.psychometric, by_state=True),
        ONE,
        lambda shown: shown.has_states and shown.has_design,
    ),
    "transitions": Figure(
        "Moves between states",
        "The chance of each state on the next trial. The diagonal is that of staying.",
        plot.transitions,
        NOT_OF_ANIMALS,
        lambda shown: shown.has_states,
    ),
    "states": Figure(
        "States through time",
        "The chance of being in each state, given all the trials.",
        plot.states,
        ONE,
        lambda shown: shown.has_states,
    ),
}
ENGAGEMENT = {
    "engagement": Figure(
        "Engagement through the session",
        "A mouse is engaged while it earns rewards, or licks, at a working rate.",
        plot.engagement,
        ONE,
        _if_declared,
    ),
    "engagement_against_strategy": Figure(
        "Engagement against strategy",
        "A mouse is engaged while it earns rewards, or licks, at a working rate.",
        plot.engagement_against_strategy,
        SEVERAL,
        _if_declared,
    ),
}
FIGURES = MODELS | WEIGHTS | STATES | ENGAGEMENT
STATES_LOST = "No model with states was named the best, so these states may not be real."


def pictures(figures: dict[str, Figure], shown: Shown, prefix: str = "") -> list[Picture]:
    """Draw each of these figures that applies."""
    drawn = []
    for name, figure in figures.items():
        if shown.has(name):
            drawn += picture(prefix + name, figure.title, figure.caption, partial(figure.draw, shown.source))
    return drawn
