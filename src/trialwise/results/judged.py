"""What `score` and `fit` find when they judge the predictions for all of a table's rows together."""

import math
from dataclasses import dataclass

from trialwise.arrays import is_number
from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measurement
from trialwise.metrics.thresholds import check_required
from trialwise.results.population import Contrast
from trialwise.results.unit import SplitUsed

USUAL_THRESHOLD = 0.5


@dataclass(frozen=True)
class CutoffRule:
    """A threshold to judge at, and what the best cut-off must reach."""

    threshold: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None

    def __post_init__(self) -> None:
        if not (self.threshold is None or (is_number(self.threshold) and math.isfinite(self.threshold))):
            raise InputError(f"threshold must be a number, but it is {self.threshold!r}.")
        check_required(self.sensitivity, self.specificity)

    @property
    def fixed_threshold(self) -> float:
        return USUAL_THRESHOLD if self.threshold is None else self.threshold

    @property
    def required(self) -> tuple[str, float] | None:
        """The rate that the best cut-off must reach, and its value. None if it maximises Youden's index."""
        if self.sensitivity is not None:
            return q.SENSITIVITY.name, self.sensitivity
        if self.specificity is not None:
            return q.SPECIFICITY.name, self.specificity
        return None


@dataclass(frozen=True)
class Score:
    """A column of predictions: a model's, or one that was made elsewhere."""

    name: str
    lower: bool = False  # Whether a lower value means positive.
    mistaken_for_probability: bool = False  # Whether it lies between 0 and 1, and yet is no probability.
    fold_auc: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Subgroup:
    """The rows at one level of a column."""

    by: str
    level: str
    estimates: Estimates


@dataclass(frozen=True, eq=False, repr=False)
class Judged:
    """Each score's estimates, under its name as the measure's `model`, and the differences of each two."""

    rule: CutoffRule
    scores: tuple[Score, ...]
    estimates: Estimates
    other_split: SplitUsed | None = None  # The other reading of the rows' order, where that changes the AUC.
    subgroups: tuple[Subgroup, ...] = ()
    subgroup_contrasts: tuple[Contrast, ...] = ()

    @property
    def names(self) -> list[str]:
        return [score.name for score in self.scores]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The scores that were compared: in each pair, the first minus the second."""
        measures = [each.measure for each in self.estimates.select(q.DIFFERENCE_IN[q.AUC])]
        return [(str(measure.model), str(measure.versus)) for measure in measures]

    def ranked(self) -> list[Score]:
        """Return the scores, the highest AUC first."""
        return sorted(self.scores, key=lambda score: -self.estimates.get(q.AUC, score.name).value)

    def score(self, name: str) -> Score:
        return self.scores[self.names.index(name)]

    def subgroup_aucs(self) -> list[tuple[Subgroup, Measurement]]:
        """Return each subgroup with each score's AUC in it: by column, then by score, and then by level."""
        return [
            (subgroup, subgroup.estimates.get(q.AUC, name))
            for by in dict.fromkeys(subgroup.by for subgroup in self.subgroups)
            for name in self.names
            for subgroup in self.subgroups
            if subgroup.by == by
        ]

    def gives_probabilities(self, name: str) -> bool:
        return self.estimates.get(q.BRIER, name).is_known
