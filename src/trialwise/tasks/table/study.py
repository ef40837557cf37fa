"""A table's units together: their folds before they are fitted, and their result afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from trialwise.analysis.population import with_claims
from trialwise.analysis.unit import UnitAnalysis
from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.frames import optional_text
from trialwise.labels import cell_text
from trialwise.models.fit import Fit
from trialwise.outcomes import has_outcome
from trialwise.results.judged import Judged, Score
from trialwise.results.result import About, Result
from trialwise.results.trials import UnitTrials
from trialwise.results.unit import Failure, Status, Unit
from trialwise.tasks.table.analysis import analyse_rows, record_of
from trialwise.tasks.table.declaration import TABLE
from trialwise.tasks.table.design import UnitDesign
from trialwise.tasks.table.judging import judge_models, under_other_reading
from trialwise.tasks.table.saved_model import SavedModel
from trialwise.tasks.table.split_choice import UnitSplits, plan_unit
from trialwise.tasks.table.units import PreparedTable, UnitRows
from trialwise.validation.joined import AcrossAnimals, HeldOutUnit, InTable
from trialwise.validation.plan import StudyFolds
from trialwise.validation.results import CrossValidation
from trialwise.words.notes import blank_predictor_notes


@dataclass(frozen=True, eq=False)
class PlannedUnit:
    """One unit's rows and folds. It keeps its analysis, which is large."""

    design: UnitDesign
    splits: UnitSplits

    @cached_property
    def analysis(self) -> UnitAnalysis:
        return analyse_rows(self.design, self.splits)

    def record(self) -> Unit:
        return record_of(self.design, self.splits, self.analysis)

    def record_afresh(self) -> Unit:
        """Return the record, and keep nothing of the analysis."""
        return self.fresh().record()

    def fresh(self) -> "PlannedUnit":
        """Return a copy that has worked nothing out, and whose fits are freed with it."""
        return PlannedUnit(replace(self.design), self.splits)


@dataclass(frozen=True, eq=False)
class StudyPlan:
    """Every unit's folds, settled before any is fitted; and the reason for each that can have none."""

    units: dict[str, PlannedUnit]
    skipped: dict[str, Failure]

    @classmethod
    def of(cls, table: PreparedTable) -> "StudyPlan":
        units = {}
        skipped = {}
        for rows in table.units:
            design = UnitDesign.of(table, rows)
            try:
                units[rows.name] = PlannedUnit(design, plan_unit(design))
            except InputError as reason:
                if len(table.units) == 1:  # Its faults are the caller's.
                    raise
                skipped[rows.name] = Failure(Status.SKIPPED, str(reason))
        return cls(units, skipped)

    @property
    def folds(self) -> StudyFolds:
        return StudyFolds({name: unit.splits.plans for name, unit in self.units.items()})


@dataclass(frozen=True, eq=False)
class FittedTable:
    """A table with its units' records. It has what a saved result lacks: the rows and the fits."""

    table: PreparedTable
    plan: StudyPlan
    units: Sequence[Unit]
    name: str = "table"
    simulated: bool = False

    @cached_property
    def result(self) -> Result:
        return with_claims(Result(TABLE, self._about(), tuple(self.units), judge=self._judge))

    @cached_property
    def analysed(self) -> list[tuple[UnitRows, Unit]]:
        pairs = zip(self.table.units, self.units, strict=True)
        return [(rows, unit) for rows, unit in pairs if unit.status is Status.OK]

    @cached_property
    def cross_validations(self) -> dict[str | None, dict[str, CrossValidation]]:
        """Each model's predictions over the whole table: under the headline split, and then any other."""
        return self._of_only_unit() if len(self.analysed) == 1 else self._across_animals()

    @cached_property
    def saved_model(self) -> SavedModel:
        return SavedModel.of(self.table, self.result.analysed)

    def fits(self, name: str) -> tuple[Fit, ...]:
        """Return a model's fit to each unit. Fits are large, so those of many units are made again."""
        if len(self.analysed) == 1:
            return (self._only_unit.analysis.fits[name],)
        model = next(model for model in self.table.settings.all_models() if model.name == name)
        return tuple(
            model.solve(self.plan.units[unit.name].fresh().design.problem) for _, unit in self.analysed
        )

    def on_table_rows(self, measures: Sequence[Measure]) -> dict[Measure, Floats]:
        """Return some of the values that units have for each trial, on the table's own rows."""
        columns = {measure: np.full(len(self.table.timeline.y), np.nan) for measure in measures}
        for rows, unit in self.analysed:
            trials = UnitTrials(unit)
            for measure, column in columns.items():
                column[rows.rows] = trials.values(measure)
        return columns

    @property
    def _only_unit(self) -> PlannedUnit:
        return self.plan.units[self.analysed[0][1].name]

    def _about(self) -> About:
        table = self.table
        settings = table.settings
        notes = [*table.order_notes, *blank_predictor_notes(table.n_dropped)]
        for name, levels in table.encoding.levels.items():
            if levels:
                notes.append(f"Weights of {name!r} are relative to {levels[0]!r}.")
        first_positive = int(np.argmax(table.timeline.y == 1))
        return About(
            outcome=settings.outcome,
            name=self.name,
            simulated=self.simulated,
            positive=optional_text(settings.positive),
            positive_seen=cell_text(table.timeline.frame[settings.outcome].iloc[first_positive]),
            negative=optional_text(settings.negative),
            models=tuple(model.info() for model in settings.all_models()),
            terms=tuple(table.encoding.columns_by_term),
            uses_history=any(factor.lagged for factor in table.encoding.factors),
            ordered=bool(settings.ordered),
            has_animals=settings.fits_each_animal,
            by=tuple(settings.by),
            trend=tuple(settings.trend),
            seed=settings.seed,
            notes=tuple(notes),
            settings=settings.to_dict(),
        )

    def _judge(self) -> Judged:
        settings = self.table.settings
        cvs = self.cross_validations
        estimates = self._counts() + judge_models(
            cvs, settings.rule, every_cutoff=not settings.fits_each_animal
        )
        other_split = None
        only = self._only_unit
        if only.splits.choice.other_reading is not None:
            other = under_other_reading(only.splits.choice.other_reading, only.design, only.analysis)
            if other is not None:
                other_split, auc = other
                estimates.append(auc)
        scores = tuple(Score(name, fold_auc=tuple(cv.fold_auc.tolist())) for name, cv in cvs[None].items())
        return Judged(settings.rule, scores, Estimates(estimates), other_split)

    def _counts(self) -> list[Measurement]:
        y = self.table.timeline.y
        used = np.concatenate([y[rows.rows] for rows, _ in self.analysed])
        counts = {
            q.N_TRIALS: len(y),
            q.N_SCORED: int(np.count_nonzero(has_outcome(used))),
            q.N_POSITIVE: int(np.count_nonzero(used == 1)),
            q.N_BLANK_PREDICTOR: self.table.n_dropped,
        }
        return [Measurement(Measure(quantity), count) for quantity, count in counts.items()]

    def _of_only_unit(self) -> dict[str | None, dict[str, CrossValidation]]:
        """The only unit keeps its own error bars."""
        analysis = self._only_unit.analysis
        rows = self.analysed[0][0].rows[self._only_unit.design.fitted]
        y = self.table.timeline.y
        return {
            analysis.plan.key(split): {
                name: InTable.of(analysis.cv[name, split], rows, y) for name in analysis.fits
            }
            for split in analysis.plan.splits
        }

    def _across_animals(self) -> dict[str | None, dict[str, CrossValidation]]:
        assert self.result.claims is not None
        by_animal = self.result.claims.cohorts[0].members
        first = self.analysed[0][1]
        cvs: dict[str | None, dict[str, CrossValidation]] = {}
        for (place, model), held_out in self._held_out_units().items():
            split = first.splits[place]
            key = first.split_key(split.name)
            auc = by_animal[Measure(q.AUC, model, key)]
            bits = by_animal[Measure(q.BITS, model, key)]
            joined = AcrossAnimals.of(model, split.description, self.table.timeline.y, held_out, auc, bits)
            cvs.setdefault(key, {})[model] = joined
        return cvs

    def _held_out_units(self) -> Mapping[tuple[int, str], list[HeldOutUnit]]:
        """Return each unit's predictions, by the split's place and the model. Its trials are read once."""
        animals = pd.factorize(pd.Series([rows.animal for rows, _ in self.analysed]))[0].tolist()
        plans = self.plan.folds.plans
        held_out: dict[tuple[int, str], list[HeldOutUnit]] = {}
        for animal, (rows, unit) in zip(animals, self.analysed, strict=True):
            trials = UnitTrials(unit)
            for place, split in enumerate(unit.splits):
                tests = [fold.test for fold in plans[unit.name][split.name].folds]
                in_table = tuple(rows.rows[test] for test in tests)
                for model, convergence in unit.convergence.items():
                    logits = trials.values(Measure(q.HELD_OUT_LOGIT, model, unit.split_key(split.name)))
                    fold_logits = tuple(logits[test] for test in tests)
                    held_out.setdefault((place, model), []).append(
                        HeldOutUnit(
                            animal, in_table, fold_logits, np.array(split.fold_rates), convergence.folds
                        )
                    )
        return held_out
