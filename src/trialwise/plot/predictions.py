"""The forms in which plots take predictions: scores, a cross-validation, or several of either by name."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from trialwise.errors import InputError
from trialwise.plot.style import line_styles
from trialwise.validation.results import CrossValidation

Predictions = ArrayLike | CrossValidation | Mapping[Any, ArrayLike | CrossValidation]


class Scored(NamedTuple):
    name: str
    scores: Any
    y: Any
    style: dict[str, Any]
    cv: CrossValidation | None = None


def as_scored(predictions: Predictions, y: ArrayLike | None) -> list[Scored]:
    named: Any = predictions
    if isinstance(named, CrossValidation):
        named = {named.model: named}
    elif hasattr(named, "columns"):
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
            raise InputError("Scores need their outcomes: pass y too. Only a CrossValidation brings its own.")
        else:
            found.append(Scored(str(name), scores, y, style))
    return found
