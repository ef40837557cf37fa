"""What fitting a table gives: a view of its units' records."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.frames import as_frame
from trialwise.analysis.judgement import Judgement
from trialwise.analysis.measures import SPLIT_TITLES
from trialwise.analysis.population import Population, population
from trialwise.analysis.record import UnitRecord, parameter_frames, unit_named
from trialwise.analysis.rows import Row
from trialwise.analysis.saved_model import SavedModel
from trialwise.analysis.table_result import (
    bits_difference,
    bits_entry,
    fit_entry,
    held_out_entry,
    judge,
    mean_fit_entry,
    rebuilt_cv,
)
from trialwise.analysis.table_simulation import simulate_table
from trialwise.analysis.table_task import TableTask
from trialwise.analysis.table_units import PreparedTable, Unit
from trialwise.analysis.verdict import Verdict
from trialwise.analysis.words.fits import describe_fit
from trialwise.arrays import Floats
from trialwise.errors import InputError, counted, listing
from trialwise.labels import kept_apart
from trialwise.models.fit import Fit, sigmoid
from trialwise.models.registry import BASELINE
from trialwise.outcomes import has_outcome
from trialwise.validation.results import CrossValidation, join


@dataclass(frozen=True, eq=False)
class ModelResult:
    """One model: its `Fit` to each unit, its cross-validation, and the `Judgement` of that."""

    cv: CrossValidation
    judgement: Judgement
    solve: Callable[[], tuple[Fit, ...]]

    @cached_property
    def fits(self) -> tuple[Fit, ...]:
        return self.solve()


@dataclass(frozen=True, eq=False, repr=False)
class TableFit:
    """What `fit_table` finds.

    Attributes
    ----------
    models : dict
        For each model, by name: its `.fits`, one a unit; its `.cv`; and the `.judgement` of that.
    comparisons : tuple of dict
        Each later model minus each earlier one, dynamic minus static first.
    split, split_reason : str
        The split's short name, and why it was chosen if it is not the usual one.
    best_model : str or None
        The verdict, by held-out bits.
    summary : DataFrame
        A row for each animal, or one for the whole table.
    population : Population or None
        Means and contrasts over animals, if each was fitted on its own.
    """

    table: PreparedTable
    records: list[UnitRecord]
    rows: Mapping[str, Row]
    alone: TableTask | None  # The only unit that could be analysed, whose own error bars then hold.

    @property
    def y(self) -> Floats:
        return self.table.timeline.y

    @property
    def unit_names(self) -> list[str]:
        return [record.name for record in self.records]

    def unit(self, name: str | None = None) -> UnitRecord:
        """One animal's record, or the whole table's."""
        record = self.records[self.unit_names.index(unit_named(name, self.unit_names))]
        return replace(record, row=self.summary[self.summary["unit"] == record.name].to_dict("records")[0])

    @cached_property
    def summary(self) -> pd.DataFrame:
        first = dict.fromkeys(key for record in self.records for key in record.row)
        rows = [
            {"unit": unit.name, "group": unit.animal}
            | {self._label_name(key): label for key, label in unit.labels.items()}
            | (first | self.rows[unit.name])
            for unit in self.table.units
        ]
        frame = pd.DataFrame(rows)
        empty = [
            name
            for name in frame
            if frame[name].isna().all() and name not in ("message", "notes", "best_model")
        ]
        return frame.astype(dict.fromkeys(empty, float))

    @cached_property
    def population(self) -> Population | None:
        if not self.table.settings.apart:
            return None
        return population(
            self.summary, self.claims["by"], self.table.settings.seed, trend=self.claims["trend"]
        )

    @property
    def claims(self) -> dict[str, list[str]]:
        """The `by` and `trend` columns, as the summary names them."""
        settings = self.table.settings
        return {
            key: [*map(self._label_name, names)]
            for key, names in (("by", settings.by), ("trend", settings.trend))
        }

    @property
    def split(self) -> str:
        return str(pd.Series([record.splits[0] for record in self.records]).value_counts().index[0])

    @property
    def split_reason(self) -> str:
        reasons = {
            record.name: record.details["reason"] for record in self.records if record.details["reason"]
        }
        whose = f" That is so for {listing(reasons)}." if 0 < len(reasons) < len(self.records) else ""
        return " ".join(dict.fromkeys(reasons.values())) + whose

    @cached_property
    def models(self) -> dict[str, ModelResult]:
        cvs, judgements = self._cvs[0], self._judged[0]
        return {
            name: ModelResult(cv, judgements[name], partial(self._fits, name)) for name, cv in cvs.items()
        }

    @cached_property
    def comparisons(self) -> tuple[Row, ...]:
        found = [dict(pair) for pair in self._judged[1]]
        for name, cvs in zip(self._bits_names, self._cvs, strict=True):
            for pair in found:
                pair |= bits_difference(name, cvs[pair["a"]], cvs[pair["b"]])
        return tuple(found)

    @cached_property
    def verdict(self) -> Verdict | None:
        if self.alone is not None:
            return self.alone.analysis.verdict
        return self.population.cohorts[0].verdict if self.population else None

    @property
    def best_model(self) -> str | None:
        return self.verdict.best if self.verdict else None

    @cached_property
    def notes(self) -> tuple[str, ...]:
        table, notes = self.table, list(self.table.notes)
        if table.dropped:
            notes.append(f"Left out for a blank or infinite predictor: {counted(table.dropped, 'row')}.")
        notes += [
            f"Weights of {name!r} are relative to {levels[0]!r}."
            for name, levels in table.encoding.levels.items()
            if levels
        ]
        whose: dict[str, list[str]] = {}
        for record in self.records:
            for note in record.details["notes"]:
                whose.setdefault(note, []).append(record.name)
        return (
            *notes,
            *(
                f"{listing(names, 4)}: {note}" if table.settings.apart else note
                for note, names in whose.items()
            ),
        )

    @cached_property
    def saved_model(self) -> SavedModel:
        return SavedModel.of(self.table, self.records)

    def predict(self, table: Any, model: str = BASELINE) -> Floats:
        """The probability of a positive outcome on new rows.

        A model of ordered trials carries on from its last fitted trial, and learns from any outcomes that the
        new rows have, each after predicting it. A row with a blank predictor, or a level or group that was
        not fitted, gets NaN and a warning.
        """
        return self.saved_model.predict(table, [model])[model]

    def simulate(self, table: Any = None, seed: int = 0, model: str = BASELINE) -> Floats:
        """Draw an outcome, 1 or 0, for each row of a table, by default the one that was fitted.

        `prev()` of the outcome is fed the draws. Other columns, such as a reward, stay as they are.
        """
        self.saved_model.check([model])
        frame = self.table.timeline.frame if table is None else as_frame(table)
        fits = dict(zip(self.unit_names, self.models[model].fits, strict=True))
        return simulate_table(self.table, self.saved_model, fits, frame, seed)

    def predictions(self, beside: pd.DataFrame | None = None) -> pd.DataFrame:
        """A row for each of the table's: the outcome, and each model's probability.

        That is held out where there is an outcome, and the full fit's where there is none. The columns of
        `beside` come first, with "input_" before any name that these would repeat.
        """
        scored, cvs = has_outcome(self.y), self._cvs[0]
        full = self._gathered([f"{name}_full_logit" for name in cvs])
        columns = {
            f"{name}_prediction": sigmoid(np.where(scored, cv.logits, full[f"{name}_full_logit"]))
            for name, cv in cvs.items()
        }
        source = np.where(np.isnan(columns[f"{BASELINE}_prediction"]), -1, scored)
        fold = np.full(len(self.y), np.nan)
        for index, test in enumerate(cvs[BASELINE].folds):
            fold[test[scored[test]]] = index
        how = {"prediction_from": pd.Categorical.from_codes(source, ["full fit", "held out"]), "fold": fold}
        ours = pd.DataFrame({"observed": self.y, **columns, **how}, copy=False)
        theirs = pd.DataFrame() if beside is None else as_frame(beside)
        theirs = theirs.rename(columns=lambda name: kept_apart(name, ours.columns, "input_"))
        return pd.concat([theirs, ours], axis=1)

    def trial_weights(self) -> pd.DataFrame:
        """On each row of the table: the dynamic weights and their SDs, and any state probabilities."""
        if not (names := self.records[0].details["values"]):
            raise InputError("Weights for each trial need the dynamic model: pass ordered=True.")
        frame, settings = pd.DataFrame(self._gathered(names), copy=False), self.table.settings
        if settings.apart:
            codes = np.full(len(self.y), -1)
            for code, rows in enumerate(self.table.timeline.animals.values()):
                codes[rows] = code
            frame["group"] = pd.Categorical.from_codes(codes, list(self.table.timeline.animals))
        return frame

    def to_frame(self) -> pd.DataFrame:
        """A row for each model and weight, and for each group if they were fitted apart."""
        return self.parameter_tables()["weights"]

    def parameter_tables(self) -> dict[str, pd.DataFrame]:
        """The weights and, where a model has them, lapses, states, transitions and the ablation."""
        divided = len({unit.animal for unit in self._units}) < len(self._units)
        labels = {
            unit.name: {"group": unit.animal} | ({"unit": unit.name} if divided else {})
            if self.table.settings.apart
            else {}
            for unit in self._units
        }
        found = parameter_frames(self.records, lambda record: labels[record.name])
        first = [
            key
            for key in ("model", "group", "unit", "column", "weight", "sd", "sigma", "session_sigma")
            if key in found["weights"]
        ]
        return found | {"weights": found["weights"][list(dict.fromkeys([*first, *found["weights"]]))]}

    def to_dict(self) -> dict[str, Any]:
        """What `trialwise fit --json` prints."""
        return deepcopy(self._result)

    @cached_property
    def _result(self) -> dict[str, Any]:
        settings, verdict = self.table.settings, self.verdict
        judged_on = " or ".join(dict.fromkeys(SPLIT_TITLES[record.splits[-1]] for record in self.records))
        found = {
            "outcome": settings.outcome,
            "n": sum(record.row["n_scored"] for record in self.records),
            "positives": sum(int(np.nansum(self.y[unit.rows])) for unit in self._units),
            "threshold": settings.rule.value,
            "best_model": self.best_model,
            "tied_models": verdict.tied if verdict else [],
            "verdict": verdict.sentences(judged_on) if verdict else [],
            "models": [self._model_entry(name) for name in self.models],
            "comparisons": list(self.comparisons),
            "other_split": self.records[0].details["rival"],
            "left_out": [{"unit": name, **row} for name, row in self.rows.items() if row["status"] != "ok"],
            "notes": list(self.notes),
        }
        if self.population is not None:
            tests = {"contrasts": self.population.contrasts, "trends": self.population.trends}
            found |= {
                key: table[table["main"].astype(bool)].to_dict("records") for key, table in tests.items()
            }
        return found

    def _model_entry(self, name: str) -> Row:
        cv, judged = self.models[name].cv, dict(self.models[name].judgement)
        del judged["name"]
        description = " or ".join(
            dict.fromkeys(r.details["cv"][r.splits[0]]["description"] for r in self.records)
        )
        found: Row = {
            "model": name,
            "cv": self.split,
            "cv_description": description,
            "cv_reason": self.split_reason,
        }
        found |= judged | held_out_entry(cv)
        for key, cvs in zip(self._bits_names, self._cvs, strict=True):
            found |= bits_entry(key, cvs[name])
        if self.population is None or self.alone is not None:
            found |= fit_entry(self.records[0], name)
        else:
            animals = [unit.animal for unit in self._units]
            found |= mean_fit_entry(self.records, name, self.population.cohorts[0].estimates, animals)
        if self.population is not None:
            found["groups"] = {
                r.name: fit_entry(r, name)
                | {"cv": r.splits[0]}
                | {key: r.row[f"{name}_{key}"] for key in ("auc", "bits")}
                for r in self.records
            }
        return found | {"converged": found["converged"] and cv.converged}

    def _label_name(self, name: str) -> str:
        return kept_apart(name, {"unit", "group", "design", *self.records[0].row}, "input_")

    @cached_property
    def _units(self) -> list[Unit]:
        return [unit for unit in self.table.units if self.rows[unit.name]["status"] == "ok"]

    @property
    def _bits_names(self) -> list[str]:
        return ["bits", *(f"bits_{split}" for split in self.records[0].splits[1:])]

    @cached_property
    def _cvs(self) -> list[dict[str, CrossValidation]]:
        """Each model's predictions over the whole table: under the headline split, then any other."""
        names, places = self.records[0].models, range(len(self.records[0].splits))
        parts: dict[tuple[int, str], list[CrossValidation]] = {
            (k, name): [] for k in places for name in names
        }
        rows = [unit.rows if self.alone is None else unit.rows[self.alone.fitted] for unit in self._units]
        for record in self.records:
            trials = record.read_trials() if self.alone is None else None
            for (k, name), own in parts.items():
                split = record.splits[k]
                own.append(
                    self.alone.analysis.cv[name, split]
                    if self.alone
                    else rebuilt_cv(record, trials, name, split)
                )
        animals = pd.factorize(pd.Series([unit.animal for unit in self._units]))[0]
        return [{name: join(parts[k, name], rows, animals, self.y) for name in names} for k in places]

    @cached_property
    def _judged(self) -> tuple[dict[str, Judgement], list[Row]]:
        return judge(self._cvs[0], self.table.settings.rule, self.table.settings.apart)

    def _fits(self, name: str) -> tuple[Fit, ...]:
        """Whole fits are large, so those of many animals are made again if they are asked for."""
        if self.alone is not None:
            return (self.alone.analysis.fits[name],)
        model = next(model for model in self.table.settings.all_models() if model.name == name)
        return tuple(model.solve(TableTask.of(self.table, unit).problem) for unit in self._units)

    def _gathered(self, names: list[str]) -> dict[str, Floats]:
        columns = {name: np.full(len(self.y), np.nan) for name in names}
        for unit, record in zip(self._units, self.records, strict=True):
            trials = record.read_trials()
            for name, column in columns.items():
                column[unit.rows] = trials[name].to_numpy()
        return columns

    def __repr__(self) -> str:
        return describe_fit(self.to_dict(), self.population, self.table.settings.positive)
