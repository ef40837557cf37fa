"""One session's or animal's part of a result."""

from functools import cached_property
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from trialwise.arrays import Floats
from trialwise.errors import InputError, listing
from trialwise.estimates.parameter_tables import Tables
from trialwise.exports.parameters import unit_tables
from trialwise.exports.summary import Summary
from trialwise.results.result import Result
from trialwise.results.trials import UnitTrials
from trialwise.results.unit import Unit
from trialwise.views.base import View
from trialwise.words.screen import Block


class UnitRecord(View):
    """One analysed unit: a licking session, an animal, or a whole table.

    Attributes
    ----------
    name : str
    """

    def __init__(self, summary: Summary, unit: Unit) -> None:
        self.name = unit.name
        self._of_study = summary
        self._unit = unit
        self._trials = UnitTrials(unit)

    @cached_property
    def core(self) -> Result:
        return self._of_study.result.of_unit(self._unit)

    @cached_property
    def row(self) -> dict[str, Any]:
        """Its row of the summary."""
        return self._of_study.row(self._unit)

    @cached_property
    def tables(self) -> dict[str, Tables]:
        """For each model, its tables of parameters, each a dict of columns."""
        return {model: unit_tables(self._unit, model) for model in self.models}

    @property
    def trials(self) -> pd.DataFrame:
        """A row a trial."""
        return self._trials.frame

    @property
    def models(self) -> list[str]:
        return self.core.model_names

    @property
    def splits(self) -> list[str]:
        """The names of its splits, the headline first."""
        return [split.name for split in self._unit.splits]

    @property
    def outcomes(self) -> Floats:
        return self._trials.outcomes

    @property
    def sessions(self) -> NDArray[Any] | None:
        """Each trial's session, if the unit has several."""
        return self._trials.sessions

    @property
    def design(self) -> pd.DataFrame:
        """A table's design, on the user's own scale. Licking has none, and at most 30 columns are kept."""
        return self._trials.design

    def held_out(self, model: str, split: str | None = None) -> Floats:
        """Return each trial's held-out probability, which is NaN where it has none."""
        if model not in self.models or split not in (None, *self.splits):
            raise InputError(
                f"There are the models {listing(self.models)} and splits {listing(self.splits)}."
            )
        return self._trials.held_out(model, None if split is None else self._unit.split_key(split))

    def folds(self) -> Floats:
        """Return each trial's fold in the headline split, from 0. It is NaN if it was never held out."""
        return self._trials.folds()

    def _blocks(self) -> list[Block]:
        return [[f"The unit {self.name!r}, with the models {listing(self.models)}"]]
