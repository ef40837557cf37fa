"""A unit's trials, read into memory and asked for by measure."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trialwise.arrays import Floats
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.estimates.quantity import Quantity
from trialwise.models.predictor import sigmoid
from trialwise.results.unit import Unit


class UnitTrials:
    """The table is read when it is first needed, and freed with this object."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.unit.read_trials()

    def values(self, measure: Measure) -> Floats:
        """Return a measure's value on each trial."""
        return self.frame[self.unit.trial_columns[measure]].to_numpy(np.float64, na_value=np.nan)

    def measures(self, quantity: Quantity, model: str | None = None) -> list[Measure]:
        """Return the measures of a quantity that have a value on each trial, or those of one model."""
        return [
            measure
            for measure in self.unit.trial_columns
            if measure.quantity == quantity and model in (None, measure.model)
        ]

    @property
    def outcomes(self) -> Floats:
        return self.values(Measure(q.OUTCOME))

    @property
    def sessions(self) -> NDArray[Any] | None:
        """Each trial's session, if the unit has several."""
        column = self.unit.trial_columns.get(Measure(q.SESSION))
        return None if column is None else self.frame[column].to_numpy()

    @cached_property
    def design(self) -> pd.DataFrame:
        """Those columns of the design that were kept."""
        terms = {self.unit.trial_columns[measure]: measure.term for measure in self.measures(q.PREDICTOR)}
        return self.frame[list(terms)].set_axis(list(terms.values()), axis=1)

    def held_out(self, model: str, split: str | None = None) -> Floats:
        """Return each trial's held-out probability, which is NaN where it has none."""
        probabilities = Measure(q.HELD_OUT_PROBABILITY, model, split)
        if probabilities in self.unit.trial_columns:
            return self.values(probabilities)
        return sigmoid(self.values(Measure(q.HELD_OUT_LOGIT, model, split)))

    def folds(self, split: str | None = None) -> Floats:
        """Return each trial's fold, from 0. It is NaN where the trial was never held out."""
        folds = Measure(q.FOLD, split=split)
        if folds in self.unit.trial_columns:
            return self.values(folds)
        # Contiguous blocks follow from their number, so a table that people open does without the column.
        blocks = np.array_split(np.empty(len(self.frame)), len(self.unit.splits[0].fold_rates))
        return np.repeat(np.arange(len(blocks), dtype=np.float64), [len(block) for block in blocks])

    def state_probabilities(self, model: str) -> Floats:
        """Return the (T, S) probabilities of a model's states, under the unit's own numbers."""
        return np.column_stack([self.values(state) for state in self.measures(q.STATE_PROBABILITY, model)])
