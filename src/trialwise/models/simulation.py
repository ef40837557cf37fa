"""Draw outcomes from a predictor, each given the draws before it."""

from collections.abc import Callable

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError
from trialwise.models.predictor import Predictor, sigmoid


def draw_outcomes(
    predictor: Predictor,
    design: Floats | Callable[[Floats], Floats],
    new_session: Bools | None,
    chances: Floats,
) -> Floats:
    """Return an outcome for each row: 1 where its uniform number in `chances` is under its probability.

    `design` is X, or a function that makes X from the outcomes. With the random numbers held fixed, each
    pass over all the rows settles at least one more trial, and most passes settle many.
    """
    feeds_back = callable(design) or predictor.uses_outcomes
    outcomes = np.zeros(len(chances))
    for _ in range(len(chances) + 1):
        X = design(outcomes) if callable(design) else design
        probabilities = sigmoid(predictor.logits(X, outcomes, new_session))
        drawn = np.where(np.isnan(probabilities), np.nan, chances < probabilities)
        if not feeds_back or np.array_equal(drawn, outcomes, equal_nan=True):
            return drawn
        outcomes = drawn
    raise InputError(
        f"{type(predictor).__name__} cannot be simulated: it uses a row's own or a later outcome."
    )
