"""One unit's whole analysis: every model under every split. It knows no task, and names no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from trialwise.analysis.rows import Row, with_ends
from trialwise.analysis.verdict import Verdict, choose
from trialwise.analysis.words.text import Limits
from trialwise.arrays import Floats
from trialwise.errors import counted
from trialwise.metrics.dependence import Dependence
from trialwise.models.fit import Fit, Tables
from trialwise.models.model import Model
from trialwise.models.problem import Problem
from trialwise.models.registry import BASELINE
from trialwise.validation.ablation import Ablation, ablate_fit
from trialwise.validation.comparison import compare_bits
from trialwise.validation.cross_validate import validate
from trialwise.validation.results import CrossValidation, quiet_auc


class Way(NamedTuple):
    """A split, with what its error bars should take the rows to be."""

    split: Any
    dependence: Dependence


@dataclass(frozen=True)
class Plan:
    models: tuple[Model, ...]
    splits: dict[str, Way]  # The first is the headline.
    verdict_split: str
    ablated: Sequence[str] = ()  # Models, by name.
    ablate_held_out: bool = False  # Whether even a model that has evidence is ablated by held-out bits.

    @property
    def headline(self) -> str:
        return next(iter(self.splits))

    def suffix(self, split: str) -> str:
        """What a split adds to the name of a measure."""
        return "" if split == self.headline else f"_{split}"


@dataclass(frozen=True, eq=False, repr=False)
class UnitAnalysis:
    plan: Plan
    fits: dict[str, Fit]
    cv: dict[tuple[str, str], CrossValidation]
    ablations: dict[str, Ablation]

    @property
    def problem(self) -> Problem:
        return self.fits[BASELINE].problem

    @cached_property
    def verdict(self) -> Verdict | None:
        return choose({name: self.cv[name, self.plan.verdict_split].bits for name in self.fits}, self._lead)

    @property
    def converged(self) -> bool:
        parts: list[Any] = [*self.fits.values(), *self.cv.values(), *self.ablations.values()]
        return all(part.converged for part in parts)

    @property
    def notes(self) -> list[str]:
        notes = [note for fit in self.fits.values() for note in fit.notes]
        for split in self.plan.splits:
            if left_out := self.cv[BASELINE, split].folds_left_out:
                notes.append(f"The {split} AUC leaves out {counted(left_out, 'fold')} with only one outcome.")
        notes += [
            f"The {name} fit did not converge in every fold."
            for (name, _), cv in self.cv.items()
            if not cv.converged
        ]
        notes += [
            f"A {name} fit without a term did not converge."
            for name, a in self.ablations.items()
            if not a.converged
        ]
        return list(dict.fromkeys(notes))

    def measures(self) -> Row:
        """The unit's part of its summary row."""
        row: Row = {"best_model": self.verdict.best if self.verdict else None}
        for name, fit in self.fits.items():
            row[f"{name}_auc_in_sample"] = quiet_auc(fit.logits(fit.problem.scored), fit.problem.outcomes)
            for split in self.plan.splits:
                cv, suffix = self.cv[name, split], self.plan.suffix(split)
                row |= with_ends(f"{name}_auc{suffix}", cv.auc, *cv.interval)
                row[f"{name}_auc{suffix}_pooled"] = cv.pooled_auc
                row |= with_ends(f"{name}_bits{suffix}", cv.bits, *cv.bits_interval)
            if name != BASELINE:
                row |= with_ends(f"{name}_bits_gain", *self._lead(name, BASELINE))
            row |= fit.measures()
        for name, ablation in self.ablations.items():
            for term, lost in ablation.bits_loss.items():
                row |= with_ends(f"{name}_bits_lost_{term}", lost.value, *lost)
        return row | {"converged": self.converged}

    def tables(self) -> dict[str, Tables]:
        """Each model's tables of parameters, as lists."""
        dependence = self.plan.splits[self.plan.headline].dependence
        found = {name: fit.tables(dependence) for name, fit in self.fits.items()}
        for name, ablation in self.ablations.items():
            found[name]["ablation"] = ablation.columns()
        return {
            model: {
                name: {key: np.asarray(v).tolist() for key, v in table.items()}
                for name, table in tables.items()
            }
            for model, tables in found.items()
        }

    def details(self) -> Row:
        scale = dict(zip(self.problem.names, self.problem.columns.scale.tolist(), strict=True))
        fits = {
            name: {
                "log_evidence": fit.log_evidence,
                "converged": bool(fit.converged),
                "folds_converged": all(self.cv[name, split].converged for split in self.plan.splits),
            }
            for name, fit in self.fits.items()
        }
        return {"splits": list(self.plan.splits), "scale": scale, "fits": fits}

    def trial_values(self) -> dict[str, Floats]:
        return {key: values for fit in self.fits.values() for key, values in fit.trial_values().items()}

    def _lead(self, a: str, b: str) -> Limits:
        found = compare_bits(*(self.cv[name, self.plan.verdict_split] for name in (a, b)))
        return found.difference, found.low, found.high


def analyse_unit(problem: Problem, terms: Mapping[str, Sequence[int]], plan: Plan) -> UnitAnalysis:
    cv = {
        (found.model, name): found
        for name, way in plan.splits.items()
        for found in validate(list(plan.models), problem, *way)
    }
    fits, ablations = {model.name: model.solve(problem) for model in plan.models}, {}
    for model in plan.models:
        if model.name in plan.ablated:
            fit, (split, dependence) = fits[model.name], plan.splits[plan.verdict_split]
            held_out = plan.ablate_held_out or np.isnan(fit.log_evidence)
            baseline = cv[model.name, plan.verdict_split] if held_out else None
            ablations[model.name] = ablate_fit(model, fit, terms, dependence, split, baseline)
    return UnitAnalysis(plan, fits, cv, ablations)
