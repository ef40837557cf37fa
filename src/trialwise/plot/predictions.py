"""The forms in which plots take predictions: scores, a cross-validation, several by name, or results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from trialwise.analysis.record import UnitRecord
from trialwise.analysis.words.text import Limits, limits_in
from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.plot.mean_curve import Part, by_fold, rankable
from trialwise.plot.sources import (
    Results,
    animal_codes,
    cohort_of,
    every_unit,
    is_results,
    refuse_unit,
)
from trialwise.plot.style import line_styles
from trialwise.validation.results import CrossValidation

Predictions = ArrayLike | CrossValidation | Mapping[Any, ArrayLike | CrossValidation] | Results


class HeldOut(NamedTuple):
    folds: list[list[Part]]  # Each unit's.
    animals: Sequence[int]


class Scored(NamedTuple):
    name: str
    scores: Any
    y: Any
    style: dict[str, Any]
    cv: CrossValidation | None = None
    held_out: HeldOut | None = None
    auc: Limits | None = None  # As the results give it.

    @property
    def is_held_out(self) -> bool:
        return self.cv is not None or self.held_out is not None

    def parts(self) -> list[tuple[Part, float]]:
        """The sets of rows whose AUCs the whole's is a mean of, each with its weight in that mean."""
        held_out = self.held_out if self.cv is None else _held_out_of_cv(self.cv)
        if held_out is None:
            return [((self.scores, self.y), 1.0)]
        units, animals = held_out
        kept = list(zip(animals, map(rankable, units), strict=True))
        sizes = Counter(animal for animal, parts in kept if parts)
        return [(part, 1 / len(parts) / sizes[animal]) for animal, parts in kept for part in parts]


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
    columns: dict[str, list[Part]] = {}
    folds: dict[str, list[list[Part]]] = {}
    own: Any
    for own in every_unit(result, unit, "This plot"):
        for model in own.models:
            scores = own.held_out(model).copy()
            y = np.where(np.isnan(scores), np.nan, own.outcomes)
            columns.setdefault(model, []).append((scores, y))
            folds.setdefault(model, []).append(_folds_of_record(own, scores, y))
    animals, found = animal_codes(result, unit).tolist(), []
    means = cohort_of(result, "This plot").estimates if len(animals) > 1 else None
    for model, style in zip(columns, line_styles(list(columns)), strict=True):
        scores, y = map(np.concatenate, zip(*columns[model], strict=True))
        auc = means[f"{model}_auc"][:3] if means else limits_in(own.row, f"{model}_auc")
        found.append(Scored(model, scores, y, style, None, HeldOut(folds[model], animals), auc))
    return found


def _held_out_of_cv(cv: CrossValidation) -> HeldOut:
    if cv.by_group:
        return HeldOut([[(cv.lifts, cv.y_test)]], [0])
    parts = [(logits, cv.y[rows]) for logits, rows in zip(cv.fold_logits, cv.folds, strict=True)]
    subjects = np.zeros(len(parts)) if cv.error_model.subjects is None else cv.error_model.subjects
    units = [[parts[k] for k in np.flatnonzero(subjects == subject)] for subject in np.unique(subjects)]
    return HeldOut(units, range(len(units)))


def _folds_of_record(own: UnitRecord, scores: Floats, y: Floats) -> list[Part]:
    folds = own.folds()
    if own.splits[0] != "groups":
        return by_fold(scores, y, folds)
    # As in `CrossValidation.lifts`, held-out groups are ranked together, each less its training rate.
    rates = np.array(own.details["cv"]["groups"]["fold_rates"])[np.nan_to_num(folds).astype(int)]
    return [(logit(scores) - logit(rates), y)]
