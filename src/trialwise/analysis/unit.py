"""One unit's whole analysis: every model under every split. It knows no task, and names no model."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import pandas as pd
from numpy.typing import ArrayLike

from trialwise.analysis.by_name import own_measures, own_series, own_tables
from trialwise.analysis.verdict import choose
from trialwise.arrays import Floats
from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Limits, Measure, Measurement
from trialwise.estimates.parameter_tables import Tables
from trialwise.estimates.reading import read_tables
from trialwise.metrics.dependence import Dependence, Estimate
from trialwise.models.fit import Fit
from trialwise.models.info import BASELINE
from trialwise.models.model import Model
from trialwise.models.problem import Problem
from trialwise.results.unit import Convergence, SplitUsed, TrialColumns, Unit, Verdict
from trialwise.validation.ablation import Ablation, ablate_fit
from trialwise.validation.cross_validate import validate
from trialwise.validation.plan import FoldPlan
from trialwise.validation.results import CrossValidation, quiet_auc


@dataclass(frozen=True)
class Plan:
    """What to do with one unit."""

    models: Sequence[Model]
    splits: Mapping[str, FoldPlan]  # The first is the headline, and the verdict rests on the last.
    ablated: Sequence[str] = ()  # Models, by name.
    terms: Mapping[str, Sequence[int]] = field(default_factory=dict)  # The columns of each that is ablated.
    ablate_held_out: bool = False  # Whether even a model that has evidence is ablated by held-out bits.

    @property
    def headline(self) -> str:
        return next(iter(self.splits))

    @property
    def verdict_split(self) -> str:
        return list(self.splits)[-1]

    @property
    def dependence(self) -> Dependence:
        """What the errors of parameters take the rows to be."""
        return self.splits[self.headline].dependence

    def key(self, split: str) -> str | None:
        """Return a split as a measure's field has it."""
        return None if split == self.headline else split


@dataclass(frozen=True, eq=False, repr=False)
class UnitAnalysis:
    """The fits and cross-validations themselves. They are large, so only their `record` is kept."""

    plan: Plan
    fits: dict[str, Fit]
    cv: dict[tuple[str, str], CrossValidation]  # By model and split.
    ablations: dict[str, Ablation]

    @property
    def problem(self) -> Problem:
        return self.fits[BASELINE].problem

    @cached_property
    def verdict(self) -> Verdict | None:
        def lead(a: str, b: str) -> Limits:
            gap = self._bits_minus(a, b)
            return gap.value, gap.low, gap.high

        bits = {name: self.cv[name, self.plan.verdict_split].bits for name in self.fits}
        return choose([model.info() for model in self.plan.models], bits, lead)

    @property
    def converged(self) -> bool:
        return (
            all(fit.converged for fit in self.fits.values())
            and all(cv.converged for cv in self.cv.values())
            and all(ablation.converged for ablation in self.ablations.values())
        )

    @property
    def notes(self) -> list[str]:
        notes = [note for fit in self.fits.values() for note in fit.notes]
        for split in self.plan.splits:
            left_out = self.cv[BASELINE, split].folds_left_out
            if left_out:
                notes.append(f"The {split} AUC leaves out {counted(left_out, 'fold')} with only one outcome.")
        for (name, _), cv in self.cv.items():
            if not cv.converged:
                notes.append(f"The {name} fit did not converge in every fold.")
        for name, ablation in self.ablations.items():
            if not ablation.converged:
                notes.append(f"A {name} fit without a term did not converge.")
        return list(dict.fromkeys(notes))

    def counts(self) -> list[Measurement]:
        """Return how many outcomes there are, and the share that are positive."""
        y = self.problem.outcomes
        return [
            Measurement(Measure(q.N_SCORED), len(y)),
            Measurement(Measure(q.POSITIVE_RATE), float(y.mean())),
        ]

    def estimates(self) -> list[Measurement]:
        """Return each model's scores and parameters, and then what each loses without a term."""
        estimates = []
        for name in self.fits:
            estimates += self._scores(name) + self._parameters(name)
        for name, ablation in self.ablations.items():
            estimates += ablation.estimates(name, self.plan.key(self.plan.verdict_split))
        return estimates

    def series(self) -> dict[Measure, Floats]:
        """Return whatever the fits have a value of on each row."""
        series: dict[Measure, Floats] = {}
        for fit in self.fits.values():
            series |= fit.series() | own_series(fit)
        return series

    def record(
        self, name: str, estimates: Iterable[Measurement], trials: Mapping[Measure, ArrayLike] | None = None
    ) -> Unit:
        """Return what is kept of the analysis: these estimates, and these values for each trial.

        By default those are the outcomes, the held-out predictions and the fits' series.
        """
        if trials is None:
            trials = {Measure(q.OUTCOME): self.problem.y} | self.predictions() | self.series()
        columns = TrialColumns.named(trials, self.plan.headline)
        table = {columns[measure]: values for measure, values in trials.items()}
        return Unit(
            name=name,
            estimates=Estimates(estimates),
            own_tables={model: tables for model, tables in self._own_tables.items() if tables},
            splits=tuple(self._split_used(split) for split in self.plan.splits),
            verdict_split=self.plan.key(self.plan.verdict_split),
            verdict=self.verdict,
            convergence={model: self._convergence(model) for model in self.fits},
            converged=self.converged,
            notes=tuple(self.notes),
            scale=dict(zip(self.problem.names, self.problem.columns.scale.tolist(), strict=True)),
            trial_columns=columns,
            read_trials=partial(pd.DataFrame, table, copy=False),
        )

    def predictions(self) -> dict[Measure, Floats]:
        """Return each row's fold under each split, and each model's held-out logit."""
        predictions = {}
        for split, plan in self.plan.splits.items():
            key = self.plan.key(split)
            predictions[Measure(q.FOLD, split=key)] = plan.fold_of_each(len(self.problem.y))
            for model in self.fits:
                predictions[Measure(q.HELD_OUT_LOGIT, model, key)] = self.cv[model, split].logits
        return predictions

    def _scores(self, model: str) -> list[Measurement]:
        fit = self.fits[model]
        in_sample = quiet_auc(fit.logits(fit.problem.scored), fit.problem.outcomes)
        scores = [Measurement(Measure(q.AUC_IN_SAMPLE, model), in_sample)]
        for split in self.plan.splits:
            cv = self.cv[model, split]
            key = self.plan.key(split)
            scores += [
                Measurement.within(Measure(q.AUC, model, key), cv.auc, cv.interval, note=cv.interval.note),
                Measurement(Measure(q.AUC_POOLED, model, key), cv.pooled_auc),
                Measurement.within(Measure(q.BITS, model, key), cv.bits, cv.bits_interval),
            ]
        if model != BASELINE:
            gain = self._bits_minus(model, BASELINE)
            measure = Measure(q.BITS_GAIN, model, self.plan.key(self.plan.verdict_split))
            scores.append(Measurement.within(measure, gain.value, gain, gain.p))
        return scores

    def _parameters(self, model: str) -> list[Measurement]:
        fit = self.fits[model]
        return [
            *fit.estimates(self.plan.dependence),
            *read_tables(self._own_tables[model], model),
            *own_measures(fit),
            Measurement(Measure(q.LOG_EVIDENCE, model), fit.log_evidence),
        ]

    @cached_property
    def _own_tables(self) -> dict[str, Tables]:
        return {model: own_tables(fit, self.plan.dependence) for model, fit in self.fits.items()}

    def _bits_minus(self, a: str, b: str) -> Estimate:
        return self.cv[a, self.plan.verdict_split].bits_minus(self.cv[b, self.plan.verdict_split])

    def _split_used(self, split: str) -> SplitUsed:
        cv = self.cv[BASELINE, split]
        return SplitUsed(split, cv.split, tuple(cv.fold_rates.tolist()))

    def _convergence(self, model: str) -> Convergence:
        in_folds = all(self.cv[model, split].converged for split in self.plan.splits)
        return Convergence(bool(self.fits[model].converged), in_folds)


def analyse_unit(problem: Problem, plan: Plan) -> UnitAnalysis:
    """Cross-validate every model under every split, fit each to all the rows, and ablate."""
    cv = {}
    for split, folds in plan.splits.items():
        for result in validate(plan.models, problem, folds):
            cv[result.model, split] = result
    fits = {model.name: model.solve(problem) for model in plan.models}

    ablations = {}
    verdict_folds = plan.splits[plan.verdict_split]
    for model in plan.models:
        if model.name in plan.ablated:
            fit = fits[model.name]
            by_bits = plan.ablate_held_out or math.isnan(fit.log_evidence)
            held_out = cv[model.name, plan.verdict_split] if by_bits else None
            ablations[model.name] = ablate_fit(
                model, fit, plan.terms, verdict_folds.dependence, verdict_folds, held_out
            )
    return UnitAnalysis(plan, fits, cv, ablations)
