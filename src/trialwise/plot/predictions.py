"""The forms in which plots take predictions: scores, a cross-validation, several by name, or results."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Limits
from trialwise.plot.mean_curve import Part
from trialwise.plot.sources import OneUnit, Results, across, animal_codes, every_unit, has_trials, refuse_unit
from trialwise.plot.style import Style, line_styles
from trialwise.validation.joined import AcrossAnimals, shares_of_folds
from trialwise.validation.results import CrossValidation

Predictions = ArrayLike | CrossValidation | Mapping[Any, ArrayLike | CrossValidation] | Results
_Fold = tuple[Floats, Floats]  # Its scores and outcomes.


class Scored(NamedTuple):
    """One line of a plot."""

    name: str
    scores: ArrayLike
    y: ArrayLike
    style: Style
    parts: Sequence[Part]  # The sets of rows whose AUCs the whole's is a mean of.
    auc: Limits | None = None  # If the predictions are held out, and so bring their own.
    cv: CrossValidation | None = None
    over_animals: bool = False


def as_scored(predictions: Predictions, y: ArrayLike | None, unit: object = None) -> list[Scored]:
    if has_trials(predictions):
        if y is not None:
            raise InputError("Results bring their own outcomes, so leave out y. Choose an animal with unit=.")
        return _of_results(predictions, unit)
    refuse_unit(unit)
    by_name = _by_name(predictions)
    if not by_name:
        raise InputError("There is nothing to plot: give at least one set of scores.")

    lines = []
    for (name, scores), style in zip(by_name.items(), line_styles(list(by_name)), strict=True):
        if isinstance(scores, CrossValidation):
            lines.append(_of_cross_validation(name, scores, style))
        elif y is None:
            raise InputError(
                "Scores need their outcomes: pass y too. Only a CrossValidation, or results, bring their own."
            )
        else:
            lines.append(Scored(name, scores, y, style, [Part(scores, y)]))
    return lines


def _by_name(predictions: Any) -> dict[str, Any]:
    if isinstance(predictions, CrossValidation):
        return {predictions.model: predictions}
    if hasattr(predictions, "columns") and hasattr(predictions, "__getitem__"):
        return {str(name): predictions[name] for name in predictions.columns}
    if isinstance(predictions, Mapping):
        return {str(name): scores for name, scores in predictions.items()}
    return {"": predictions}


def _of_cross_validation(name: str, cv: CrossValidation, style: Style) -> Scored:
    if cv.by_group:
        parts = [Part(cv.lifts, cv.y_test)]
    else:
        folds = zip(cv.fold_logits, cv.folds, cv.fold_shares.tolist(), strict=True)
        parts = [Part(logits, cv.y[rows], share) for logits, rows, share in folds if share]
    auc = cv.auc, cv.interval.low, cv.interval.high
    return Scored(name, cv.scores, cv.y_test, style, parts, auc, cv, isinstance(cv, AcrossAnimals))


def _of_results(source: Results, unit: object) -> list[Scored]:
    rows: dict[str, list[_Fold]] = {}
    folds: dict[str, list[list[_Fold]]] = {}
    for each in every_unit(source, unit, "This plot"):
        estimates = each.estimates
        for model in each.models:
            scores = each.trials.held_out(model).copy()  # A view would keep the whole table alive.
            y = np.where(np.isnan(scores), np.nan, each.trials.outcomes)
            rows.setdefault(model, []).append((scores, y))
            folds.setdefault(model, []).append(_folds_of(each, scores, y))
    animals = animal_codes(source, unit)
    if len(animals) > 1:
        estimates = across(source, "This plot").cohort.estimates

    lines = []
    for model, style in zip(rows, line_styles(list(rows)), strict=True):
        scores, y = map(np.concatenate, zip(*rows[model], strict=True))
        auc = estimates.get(q.AUC, model).limits
        lines.append(
            Scored(model, scores, y, style, _parts(folds[model], animals), auc, None, len(animals) > 1)
        )
    return lines


def _folds_of(source: OneUnit, scores: Floats, y: Floats) -> list[_Fold]:
    folds = source.trials.folds()
    headline = source.unit.splits[0]
    if headline.name == "groups" and headline.fold_rates:
        # As in `CrossValidation.lifts`, held-out groups are ranked together, each less its training rate.
        rates = np.array(headline.fold_rates)[np.nan_to_num(folds).astype(int)]
        return [(logit(scores) - logit(rates), y)]
    return [(scores[folds == fold], y[folds == fold]) for fold in np.unique(folds[~np.isnan(folds)])]


def _parts(folds_of_each_unit: list[list[_Fold]], animals: list[int]) -> list[Part]:
    has_auc = [
        np.array([(y == 0).any() and (y == 1).any() for _, y in folds], np.bool_)
        for folds in folds_of_each_unit
    ]
    every_fold = [fold for folds in folds_of_each_unit for fold in folds]
    shares = shares_of_folds(has_auc, animals).tolist()
    return [Part(scores, y, share) for (scores, y), share in zip(every_fold, shares, strict=True) if share]
