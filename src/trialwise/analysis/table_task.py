"""One unit of a table, from its own rows to its record. This is what a worker is sent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from trialwise.analysis.record import DESIGN, UnitRecord
from trialwise.analysis.rows import Row
from trialwise.analysis.split_choice import Choice, choose_split
from trialwise.analysis.table_result import with_odds
from trialwise.analysis.table_settings import TableSettings
from trialwise.analysis.table_units import PreparedTable, Unit
from trialwise.analysis.unit import Plan, UnitAnalysis, analyse_unit
from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import InputError, counted
from trialwise.models.problem import Problem, as_problem
from trialwise.models.registry import BASELINE
from trialwise.outcomes import has_outcome
from trialwise.terms.encoding import Encoding, Trials
from trialwise.terms.values import Labels
from trialwise.validation.cross_validate import validate
from trialwise.validation.results import CrossValidation, quiet_auc

TELLING_GAP = 0.02  # In AUC, between two splits that the rows' order leaves open.
_FEWEST_OF_EACH = 5  # Outcomes of an animal among others, whose mean it would otherwise only blur.
_FLAT_PRIOR_SD, _PRIOR_UNFELT = 1e4, 100_000  # The second is in rows.
_MOST_COLUMNS_KEPT = 30
_AMPLE = 1000  # With so many of each outcome for each weight, random folds give the in-sample AUC.


@dataclass(frozen=True, eq=False)
class TableTask:
    name: str
    settings: TableSettings
    encoding: Encoding
    trials: Trials
    shown: Ints  # The unit's own rows among those.
    sessions: Any  # Their labels, or None.
    groups: Any  # Those of rows that are not fitted apart, or None.

    @classmethod
    def of(cls, table: PreparedTable, unit: Unit) -> Self:
        timeline, settings = table.timeline, table.settings
        shown = (
            np.arange(len(unit.rows))
            if len(unit.rows) == len(unit.context)
            else np.flatnonzero(np.isin(unit.context, unit.rows))
        )
        sessions = (
            None
            if timeline.sessions is None
            else timeline.sessions.texts()[unit.rows].remove_unused_categories()
        )
        grouped = settings.group is not None and not settings.apart
        groups = Labels.of(timeline.frame[settings.group]).texts() if grouped else None
        trials = timeline.trials(unit.context, table.encoding.columns)
        return cls(unit.name, settings, table.encoding, trials, shown, sessions, groups)

    @cached_property
    def fitted(self) -> Ints:
        """Among those shown. A row with no outcome keeps its place in time, but must not move other folds."""
        y = self.trials.y[self.shown]
        return np.arange(len(y)) if self.settings.ordered else np.flatnonzero(has_outcome(y))

    @cached_property
    def X(self) -> Floats:
        return self._design(has_outcome(self.trials.y[self.shown][self.fitted]))

    @cached_property
    def problem(self) -> Problem:
        def redesign(training: Bools) -> Floats:
            return self._design(training)[self.fitted]

        every_row = len(self.fitted) == len(self.X)
        return as_problem(
            self.X if every_row else self.X[self.fitted],
            self.trials.y[self.shown][self.fitted],
            None if self.sessions is None else self.sessions.codes,
            self.encoding.names,
            centred=self.settings.center,
            redesign=redesign if self.settings.missing == "median" else None,
        ).identified

    @cached_property
    def choice(self) -> Choice:
        predictors = self.trials.frame[self.encoding.current].iloc[self.shown[self.fitted]]
        groups = None if self.groups is None else np.asarray(self.groups[self.fitted], object)
        return choose_split(
            self.problem, predictors, groups, self.settings, len(self.settings.all_models()) > 1
        )

    @cached_property
    def analysis(self) -> UnitAnalysis:
        positives, n = int(self.problem.outcomes.sum()), len(self.problem.outcomes)
        if self.settings.apart and min(positives, n - positives) < _FEWEST_OF_EACH:
            raise InputError(
                f"It has {counted(n, 'trial')}, {positives:,} positive, and a score needs "
                f"{_FEWEST_OF_EACH} of each outcome."
            )
        models, splits = self.settings.all_models(), self.choice.splits
        ablated = [model.name for model in models if self.settings.ablate]
        plan = Plan(models, splits, list(splits)[-1], ablated, ablate_held_out=True)
        found = analyse_unit(self.problem, self.encoding.columns_by_term, plan)
        if np.isnan((cv := found.cv[BASELINE, plan.headline]).auc):
            advice = "fewer folds=" if self.settings.ordered else 'cv="random", or fewer folds='
            raise InputError(f"No fold holds both outcomes under {cv.split}. Try {advice}.")
        return found

    def record(self) -> UnitRecord:
        analysis, y, headline = self.analysis, self.problem.outcomes, self.analysis.plan.headline
        tables = analysis.tables()
        for own in tables.values():
            own["weights"] = with_odds(own["weights"])
        tables[BASELINE]["weights"] |= self._odds_ratios(tables[BASELINE]["weights"])
        row: Row = {
            "status": "ok",
            "message": None,
            "cv": headline,
            "n_trials": len(self.X),
            "n_scored": len(y),
        }
        row |= {
            "n_sessions": 1 if self.sessions is None else len(self.sessions.categories),
            "positive_rate": y.mean(),
        }
        row |= analysis.measures() | dict.fromkeys(self._not_findings(tables[BASELINE]["weights"]), np.nan)
        row["notes"] = " ".join(analysis.notes) or None
        details = analysis.details() | {
            "reason": self.choice.reason,
            "rival": self._rival(),
            "notes": analysis.notes,
            "fills": self._fills(has_outcome(self.problem.y)),
            "unseen": [
                name
                for name, column in zip(self.encoding.names, self.X.T, strict=True)
                if not column[self.fitted][self.problem.scored].any()
            ],
            "last_session": None if self.sessions is None else self.sessions[-1],
            "cv": {split: self._about(analysis.cv[BASELINE, split]) for split in analysis.plan.splits},
            "predictors": {name: fit.predictor().to_dict() for name, fit in analysis.fits.items()},
        }
        return UnitRecord(
            self.name, row, tables, details | {"values": list(analysis.trial_values())}, self._trials
        )

    def content(self) -> Iterator[bytes]:
        """Whatever the result depends on, beside the settings and the encoding."""
        columns = [self.trials.frame, *(pd.Series(c) for c in (self.sessions, self.groups) if c is not None)]
        yield from (
            pd.util.hash_pandas_object(c, index=False).to_numpy().tobytes() for c in columns if c.size
        )
        yield from (
            values.tobytes()
            for values in (np.nan_to_num(self.trials.y, nan=2), self.trials.first, self.shown)
        )

    def _fills(self, training: Bools) -> Any:
        rows = np.zeros(len(self.trials.y), np.bool_)
        rows[self.shown[self.fitted[training]]] = True
        return self.encoding.fills(self.trials, rows)

    def _design(self, training: Bools) -> Floats:
        X = self.encoding.design(self.trials, self._fills(training))
        return X if len(X) == len(self.shown) else X[self.shown]

    def _odds_ratios(self, weights: dict[str, Any]) -> dict[str, Any]:
        """By maximum likelihood, as other software gives them, where the prior is ours and barely felt."""
        plan, problem = self.analysis.plan, self.problem
        if (
            self.settings.prior_sd is None
            and not any(weights["set_by_prior"])
            and len(problem.y) < _PRIOR_UNFELT
        ):
            flat = replace(plan.models[0], prior_sd=_FLAT_PRIOR_SD / problem.columns.scale)
            fit = flat.solve(replace(problem, centred=True))
            weights = (
                fit.tables(plan.splits[plan.headline].dependence)["weights"] if fit.converged else weights
            )
        return {key: values for key, values in with_odds(weights).items() if key.startswith("odds_ratio")}

    def _not_findings(self, weights: dict[str, Any]) -> list[str]:
        """Weights that the prior sets, or that stand in for a redundant column's too, stay out of means."""
        intercept = self.problem.columns.intercept
        aliased = {k for others in self.problem.left_out.values() if others != [intercept] for k in others}
        names = enumerate(zip(weights["column"], weights["set_by_prior"], strict=True))
        return [f"{BASELINE}_weight_{name}" for k, (name, by_prior) in names if by_prior or k in aliased]

    def _rival(self) -> Row | None:
        """The baseline's AUC under the other reading of the rows' order, if that matters."""
        if self.choice.rival is None:
            return None
        (name, way), problem, fit = self.choice.rival, self.problem, self.analysis.fits[BASELINE]
        auc = self.analysis.cv[BASELINE, self.analysis.plan.headline].auc
        rarer = min(problem.outcomes.sum(), (1 - problem.outcomes).sum())
        ample = name == "random" and rarer > _AMPLE * len(problem.names)
        if ample and abs(quiet_auc(fit.logits(problem.scored), problem.outcomes) - auc) < TELLING_GAP / 2:
            return None
        try:
            (cv,) = validate([self.analysis.plan.models[0]], problem, *way)
        except InputError:  # Too few rows for its folds.
            return None
        found = {
            "cv": name,
            "cv_description": cv.split,
            "auc": cv.auc,
            "auc_low": cv.interval.low,
            "auc_high": cv.interval.high,
        }
        return found if abs(cv.auc - auc) > TELLING_GAP else None

    @staticmethod
    def _about(cv: CrossValidation) -> Row:
        return {"description": cv.split, "fold_rates": cv.fold_rates.tolist()}

    def _trials(self) -> pd.DataFrame:
        analysis, y, n = self.analysis, self.trials.y[self.shown], len(self.shown)

        def placed(values: Floats) -> Floats:
            if len(values) == n:
                return values
            column = np.full(n, np.nan)
            column[self.fitted] = values
            return column

        columns: dict[str, Any] = {"observed": y} | (
            {} if self.sessions is None else {"session": self.sessions}
        )
        design = dict(zip(self.encoding.names[1:], self.X.T[1:], strict=True))
        kept = sorted(design, key=lambda name: "[" in name)[:_MOST_COLUMNS_KEPT]  # Numbers before levels.
        columns |= {DESIGN + name: x for name, x in design.items() if name in kept}
        for split in analysis.plan.splits:
            fold = np.full(len(self.fitted), np.nan)
            for number, test in enumerate(analysis.cv[BASELINE, split].folds):
                fold[test] = number
            columns[f"fold_{split}"] = placed(fold)
            columns |= {
                f"{name}_{split}_logit": placed(analysis.cv[name, split].logits) for name in analysis.fits
            }
        blank = np.flatnonzero(~has_outcome(y))
        for name, fit in analysis.fits.items():
            columns[f"{name}_full_logit"] = full = np.full(n, np.nan)
            if len(blank):
                full[blank] = (
                    fit.logits(blank)
                    if self.settings.ordered
                    else fit.predictor().logits(self.X[blank], y[blank], None)
                )
        return pd.DataFrame(
            columns | {name: placed(v) for name, v in analysis.trial_values().items()}, copy=False
        )
