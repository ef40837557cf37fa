"""What fitting a table gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.exports.fit_json import fit_json
from trialwise.exports.judged_json import comparison_entries, score_entry
from trialwise.exports.parameters import parameter_frames
from trialwise.exports.trials import prediction_frame, trial_weight_frame
from trialwise.frames import as_frame
from trialwise.models.fit import Fit
from trialwise.models.info import BASELINE
from trialwise.results.judged import Judged
from trialwise.results.result import Result
from trialwise.tasks.table.draws import simulate_table
from trialwise.tasks.table.study import FittedTable
from trialwise.text import Json
from trialwise.validation.results import CrossValidation
from trialwise.views.scores import Judgement
from trialwise.views.units_view import UnitsView
from trialwise.words import notes
from trialwise.words.names import splits_used

if TYPE_CHECKING:
    from trialwise.store.saved import SavedRun


@dataclass(frozen=True, eq=False)
class ModelResult:
    """One model: its `Fit` to each unit, its cross-validation, and the `Judgement` of that."""

    cv: CrossValidation
    judgement: Judgement
    solve: Callable[[], tuple[Fit, ...]]

    @cached_property
    def fits(self) -> tuple[Fit, ...]:
        return self.solve()


class TableFit(UnitsView):
    """What `fit_table` finds."""

    def __init__(self, fitted: FittedTable, saved: "SavedRun | None" = None) -> None:
        self._fitted = fitted
        self.saved = saved

    @property
    def core(self) -> Result:
        return self._fitted.result

    @property
    def y(self) -> Floats:
        return self._fitted.table.timeline.y

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each animal, or one for the whole table."""
        return self._summary.to_frame()

    @property
    def split(self) -> str:
        """The split's short name."""
        return splits_used(self.core.subject)[0]

    @property
    def split_reason(self) -> str:
        """Why that split was chosen, if it is not the usual one."""
        return notes.split_reason(self.core)

    @cached_property
    def models(self) -> dict[str, ModelResult]:
        """For each model, by name: its `.fits`, one a unit; its `.cv`; and the `.judgement` of that."""
        models = {}
        for name, cv in self._fitted.cross_validations[None].items():
            entry = score_entry(self.core, self._judged, self._judged.score(name))
            models[name] = ModelResult(
                cv, Judgement({"name": name} | entry), partial(self._fitted.fits, name)
            )
        return models

    @cached_property
    def comparisons(self) -> tuple[Json, ...]:
        """Each later model minus each earlier one, dynamic minus static first."""
        return tuple(comparison_entries(self._judged))

    @property
    def best_model(self) -> str | None:
        """The verdict, by held-out bits."""
        return self.core.subject.best_model

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(notes.table_notes(self.core))

    def predict(self, table: Any, model: str = BASELINE) -> Floats:
        """Return the probability of a positive outcome on new rows.

        A model of ordered trials carries on from its last fitted trial, and learns from any outcomes that the
        new rows have, each after predicting it. A row with a blank predictor, or a level or group that was
        not fitted, gets NaN and a warning.
        """
        return self._fitted.saved_model.predict(table, [model])[model]

    def simulate(self, table: Any = None, seed: int = 0, model: str = BASELINE) -> Floats:
        """Draw an outcome, 1 or 0, for each row of a table, by default the one that was fitted.

        `prev()` of the outcome is fed the draws. Other columns, such as a reward, stay as they are.
        """
        fitted = self._fitted
        fitted.saved_model.check([model])
        frame = fitted.table.timeline.frame if table is None else as_frame(table)
        fits = dict(zip(self.unit_names, self.models[model].fits, strict=True))
        return simulate_table(fitted.table, fitted.saved_model, fits, frame, seed)

    def predictions(self, beside: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return a row for each of the table's: the outcome, and each model's probability.

        That is held out where there is an outcome, and the full fit's where there is none. The columns of
        `beside` come first, with "input_" before any name that these would repeat.
        """
        return prediction_frame(self._fitted, pd.DataFrame() if beside is None else as_frame(beside))

    def trial_weights(self) -> pd.DataFrame:
        """Return, for each row of the table, dynamic weights and their SDs, and any state probabilities."""
        weights = trial_weight_frame(self._fitted)
        if weights is None:
            raise InputError("Weights for each trial need the dynamic model: pass ordered=True.")
        return weights

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each model and weight, and for each group if they were fitted apart."""
        return parameter_frames(self.core)["weights"]

    def to_dict(self) -> Json:
        """Return what `trialwise fit --json` prints."""
        return fit_json(self.core, self._judged, self._summary)

    @property
    def _judged(self) -> Judged:
        assert self.core.judged is not None
        return self.core.judged
