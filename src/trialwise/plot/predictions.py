"""The forms in which plots take predictions: scores, a cross-validation, several by name, or results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from trialwise.analysis.words.text import Limits, limits_in
from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.plot.mean_curve import Part, by_fold, rankable
from trialwise.plot.sources import Results, animal_codes, cohort_of, every_unit, is_results, refuse_unit
from trialwise.plot.style import line_styles
from trialwise.validation.results import CrossValidation

Predictions = ArrayLike | CrossValidation | Mapping[Any, ArrayLike | CrossValidation] | Results


class Scored(NamedTuple):
    name: str
    scores: Any
    y: Any
    style: dict[str, Any]
    cv: CrossValidation | None = None
    units: Sequence[Any] = ()  # The records that held-out predictions are from.
    auc: Limits | None = None  # Theirs, as the results give it.

    @property
    def is_held_out(self) -> bool:
        return self.cv is not None or bool(self.units)

    def parts(self) -> list[tuple[Part, float]]:
        """The sets of rows whose AUCs the whole's is a mean of, each with its weight in that mean."""
        if self.cv is not None:
            units = _folds_of_cv(self.cv)
        else:
            units = [_folds_of_record(own, self.name) for own in self.units]
        kept = list(map(rankable, units))
        animals = animal_codes(self.units).tolist() if self.units else range(len(kept))
        sizes = Counter(animal for animal, parts in zip(animals, kept, strict=True) if parts)
        return [
            (part, 1 / len(parts) / sizes[animal])
            for animal, parts in zip(animals, kept, strict=True)
            for part in parts
        ]


def as_scored(predictions: Predictions, y: ArrayLike | None, unit: object = None) -> list[Scored]:
    named: Any = predictions
    if is_results(named):
        if y is not None:
            raise InputError("Results bring their own outcomes, so leave out y. Choose an animal with unit=.")
        return _of_results(named, unit)
    refuse_unit(unit)
    if isinstance(named, CrossValidation):
        named = {named.model: named}
    elif hasattr(named, "columns") and hasattr(named, "__getitem__"):
        named = {name: named[name] for name in named.columns}
    elif not isinstance(named, Mapping):
        named = {"": named}
    if not named:
        raise InputError("There is nothing to plot: give at least one set of scores.")
    found = []
    for (name, scores), style in zip(named.items(), line_styles(list(map(str, named))), strict=True):
        if isinstance(scores, CrossValidation):
            found.append(Scored(str(name), scores.scores, scores.y_test, style, scores))
        elif y is None:
            raise InputError(
                "Scores need their outcomes: pass y too. Only a CrossValidation, or results, bring their own."
            )
        else:
            found.append(Scored(str(name), scores, y, style))
    return found


def _of_results(result: Results, unit: object) -> list[Scored]:
    units = every_unit(result, unit, "This plot")
    models, outcomes = list(units[0].models), np.concatenate([own.outcomes for own in units])
    means = cohort_of(result, "This plot").estimates if len(units) > 1 else None
    found = []
    for model, style in zip(models, line_styles(models), strict=True):
        scores = np.concatenate([own.held_out(model) for own in units])
        auc = means[f"{model}_auc"][:3] if means else limits_in(units[0].row, f"{model}_auc")
        found.append(
            Scored(model, scores, np.where(np.isnan(scores), np.nan, outcomes), style, None, units, auc)
        )
    return found


def _folds_of_cv(cv: CrossValidation) -> list[list[Part]]:
    if cv.by_group:
        return [[(cv.lifts, cv.y_test)]]
    parts = [(logits, cv.y[rows]) for logits, rows in zip(cv.fold_logits, cv.folds, strict=True)]
    subjects = cv.error_model.subjects
    if subjects is None:
        return [parts]
    return [[parts[k] for k in np.flatnonzero(subjects == subject)] for subject in np.unique(subjects)]


def _folds_of_record(own: Any, model: str) -> list[Part]:
    scores, folds = own.held_out(model), np.asarray(own.folds(), float)
    y = np.where(np.isnan(scores), np.nan, own.outcomes)
    return [(_lifts(scores, y, folds), y)] if own.row.get("cv") == "groups" else by_fold(scores, y, folds)


def _lifts(scores: Floats, y: Floats, folds: Floats) -> Floats:
    """As `CrossValidation.lifts`: held-out groups are ranked together, each less its training rate."""
    lifts = logit(scores)
    for fold in np.unique(folds[~np.isnan(folds)]):
        lifts[folds == fold] -= logit(np.nanmean(y[folds != fold]))
    return lifts
