"""One licking session's whole analysis: its models under three splits, and the ablation."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.record import UnitRecord, unit_named
from trialwise.analysis.rows import Row, with_ends
from trialwise.analysis.session_settings import SessionSettings
from trialwise.analysis.session_terms import design_with
from trialwise.analysis.unit import Plan, UnitAnalysis, Way, analyse_unit
from trialwise.analysis.words.licking import SPLITS
from trialwise.analysis.words.study import describe_session
from trialwise.arrays import Floats
from trialwise.errors import InputError, counted
from trialwise.metrics.dependence import Dependence, Estimate
from trialwise.metrics.intervals import AucComparison
from trialwise.models.fit import Fit
from trialwise.models.registry import FOR_LICKING
from trialwise.outcomes import has_outcome
from trialwise.tasks.licking.design import STRATEGIES, build_design_matrix, design_name, timing_of
from trialwise.tasks.licking.events import session_from_table
from trialwise.tasks.licking.flags import table_flags
from trialwise.tasks.licking.performance import (
    Performance,
    engaged,
    performance,
    rewards_by_image,
    rolling_rates,
)
from trialwise.tasks.licking.responses import last_bout_rewarded, response_times
from trialwise.tasks.licking.session import Session
from trialwise.validation.ablation import Ablation
from trialwise.validation.comparison import compare_cv
from trialwise.validation.error_bars import known_mean
from trialwise.validation.results import CrossValidation
from trialwise.validation.splits import Blocks, Forecast, RandomFolds

FEWEST_BOUTS = 10
_FIXED, _DRIFTING = FOR_LICKING
# Every summary has these first, even if no session could be analysed.
SUMMARY_COLUMNS = (
    *("session", "mouse", "session_type", "design", "status", "message"),
    *("n_images", "n_scored", "n_bouts", "n_changes", "n_omissions", "bout_rate", "never_lick_accuracy"),
    *(field.name for field in fields(Performance)),
    *("log_evidence", f"{_FIXED}_log_evidence", "strategy_index"),
    *(f"{name}_index" for name in STRATEGIES[1:]),
    *(f"{model}_auc_in_sample" for model in FOR_LICKING),
    *(
        f"{model}_auc{suffix}{end}"
        for suffix in SPLITS.values()
        for model in FOR_LICKING
        for end in ("", "_low", "_high", "_pooled")
    ),
    *(f"gain{suffix}{end}" for suffix in SPLITS.values() for end in ("", "_low", "_high", "_p")),
    *(f"{kind}_{name}" for kind in ("weight", f"{_FIXED}_weight", "sigma") for name in STRATEGIES),
    *("converged", "notes"),
)
_PASSED_ON = ("image_name", "stimulus_presentations_id")


@dataclass(frozen=True, eq=False, repr=False)
class SessionAnalysis:
    """What `analyze` finds.

    Attributes
    ----------
    session : Session
    X, y : ndarray
        The design and the outcomes.
    fits : dict
        The `Fit` to the whole session, under "static", "dynamic" and any other model's name.
    cv : dict
        The `CrossValidation` under (model, split), where split is "blocks", "random" or "forecast".
    gain : dict
        For each split, the dynamic model's held-out AUC minus the static model's.
    ablation : Ablation
        Of the dynamic model.
    performance : Performance
    """

    session: Session
    analysis: UnitAnalysis
    events: pd.DataFrame

    @property
    def X(self) -> Floats:
        return self.analysis.problem.X

    @property
    def y(self) -> Floats:
        return self.analysis.problem.y

    @property
    def fits(self) -> dict[str, Fit]:
        return self.analysis.fits

    @property
    def cv(self) -> dict[tuple[str, str], CrossValidation]:
        return self.analysis.cv

    @cached_property
    def gain(self) -> dict[str, AucComparison]:
        splits = self.analysis.plan.splits
        return {split: compare_cv(self.cv[_DRIFTING, split], self.cv[_FIXED, split]) for split in splits}

    @property
    def ablation(self) -> Ablation:
        return self.analysis.ablations[_DRIFTING]

    @cached_property
    def performance(self) -> Performance:
        return performance(self.session)

    @property
    def strategy_index(self) -> float:
        """Above 0 where the mouse leans on what it sees, below 0 where it leans on timing."""
        return self.ablation.strategy_index

    @property
    def strategy_index_interval(self) -> Estimate:
        """Its 95% interval, as `.low` and `.high`, were the session replayed."""
        return self.ablation.strategy_index_interval

    @property
    def best_model(self) -> str | None:
        """The verdict, by the bits of forecasts."""
        return self.analysis.verdict.best if self.analysis.verdict else None

    @property
    def converged(self) -> bool:
        """Whether every fit converged, those of the folds and the ablation included."""
        return self.analysis.converged

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on the quality of the data and of the fits."""
        notes = [*self.session.notes, *self.analysis.notes]
        if absent := [name for name, column in zip(STRATEGIES, self.X.T, strict=False) if not column.any()]:
            notes.append(f"No weight can be given to what never occurs: {', '.join(absent)}.")
        if dropped := int(self.events["bout_start"].count() - has_outcome(self.y).sum()):
            notes.append(f"Left out for a blank predictor: {counted(dropped, 'image')}.")
        return tuple(dict.fromkeys(notes))

    def summary(self) -> dict[str, Any]:
        """The session's row of `summary.csv`."""
        row = self._counts() | asdict(self.performance) | self.analysis.measures()
        row |= {"log_evidence": self.fits[_DRIFTING].log_evidence, "notes": " ".join(self.notes) or None}
        row[f"{_FIXED}_log_evidence"] = self.fits[_FIXED].log_evidence
        row |= with_ends("strategy_index", self.strategy_index, *self.strategy_index_interval)
        for term, index in self.ablation.index.items():
            row |= with_ends(f"{term}_index", index, *self.ablation.index_interval[term])
        for split, gain in self.gain.items():
            name = f"gain{self.analysis.plan.suffix(split)}"
            row |= with_ends(name, gain.difference, gain.low, gain.high) | {f"{name}_p": gain.p}
        return {column: row[column] for column in (*SUMMARY_COLUMNS, *row)}

    def images(self) -> pd.DataFrame:
        """A row an image: the events, the dynamic weights with their SDs, and held-out probabilities."""
        first = ["image_index", "time", "is_change", "is_omission", "bout_start"]
        splits = self.analysis.plan.splits
        held_out = {
            f"{model}_{split}": self.cv[model, split].scores for model in self.fits for split in splits
        }
        found = dict(self.events[first]) | {"bout_start": self.y} | self.analysis.trial_values() | held_out
        labels = {"session": self.session.name, "mouse": self.session.mouse}
        return pd.DataFrame(found | dict(self.events.drop(columns=first)) | labels)

    def unit(self, name: str | None = None) -> UnitRecord:
        """What a results folder keeps of this analysis."""
        name, blocks = unit_named(name, [self.session.name]), self.analysis.plan.splits["blocks"].split
        details = self.analysis.details() | {"n_blocks": blocks.n_folds}
        return UnitRecord(name, self.summary(), self.analysis.tables(), details, self.images)

    def to_frame(self) -> pd.DataFrame:
        """The summary as a table of one row."""
        return pd.DataFrame([self.summary()])

    def _counts(self) -> Row:
        session, events = self.session, self.events
        n_scored, n_bouts = int(has_outcome(self.y).sum()), int(np.nansum(self.y))
        times, is_engaged = events["response_time"].to_numpy(), events["engaged"].to_numpy(bool)
        return {
            "session": session.name,
            "mouse": session.mouse,
            "session_type": session.session_type,
            "design": design_name(session.table),
            "status": "ok",
            "message": None,
            "n_images": len(self.y),
            "n_scored": n_scored,
            "n_bouts": n_bouts,
            "n_changes": int(events["is_change"].sum()),
            "n_omissions": int(events["is_omission"].sum()),
            "bout_rate": n_bouts / n_scored,
            "never_lick_accuracy": 1 - n_bouts / n_scored,
            "n_rewards": int(events["reward"].sum()),
            "response_time_engaged": known_mean(times[is_engaged]),
            "response_time_disengaged": known_mean(times[~is_engaged]),
        }

    def __repr__(self) -> str:
        return describe_session(self.summary())


def analyze(session: Session | pd.DataFrame, **settings: Any) -> SessionAnalysis:
    """Fit the models to a licking session, judge them on the same folds, and ablate the strategies.

    Parameters
    ----------
    session : Session, or its table
    **settings
        `prior_sd=16`, `starts=3` (fits inside folds take one), `n_blocks=5`, `n_random_folds=10`, `seed=0`.
        `models` and `states` add to the static and dynamic models, and `predictors` to the five strategies;
        these and `missing` are as for `fit_table`.

    Examples
    --------
    >>> import trialwise as tw
    >>> result = tw.analyze(tw.make_mouse("visual", seed=0))
    >>> round(result.cv["static", "blocks"].auc, 3), result.strategy_index > 0
    (0.87, True)
    """
    chosen = SessionSettings.of(settings)
    if isinstance(session, pd.DataFrame):
        session = session_from_table(session)
    if not isinstance(session, Session):
        raise InputError("analyze takes a Session. Use analyze(read_session(path)), or analyze_study.")
    return analyze_with(session, chosen)


def analyze_with(session: Session, settings: SessionSettings) -> SessionAnalysis:
    whole = session_from_table(session.table)  # A Session may have been made by hand.
    session = replace(session, table=whole.table, notes=tuple(dict.fromkeys(session.notes + whole.notes)))
    events = _events(session)
    n_bouts = int(events["bout_start"].sum())
    if n_bouts < FEWEST_BOUTS:
        raise InputError(
            f"The session has {counted(n_bouts, 'bout')}: fewer than {FEWEST_BOUTS} bouts cannot be fitted."
        )
    if n_bouts == events["bout_start"].count():
        raise InputError("A bout starts on every scored image, so there is nothing to predict.")

    offered = session.table.assign(**events) if settings.predictors else events
    problem, terms, scale = design_with(
        build_design_matrix(session.table)[0], offered, settings.predictors, settings.missing
    )
    splits = {
        "blocks": Blocks(settings.n_blocks),
        "random": RandomFolds(settings.n_random_folds, settings.seed),
        "forecast": Forecast(settings.n_blocks),
    }
    models = settings.all_models(settings.prior_sd / scale)
    plan = Plan(
        models,
        {name: Way(split, Dependence(ordered=True)) for name, split in splits.items()},
        verdict_split="forecast",
        ablated=[model.name for model in models if model.name != _FIXED],
    )
    return SessionAnalysis(session, analyse_unit(problem, terms, plan), events)


def _events(session: Session) -> pd.DataFrame:
    table, flags = session.table, table_flags(session.table)
    reward_rate, bout_rate = rolling_rates(session)
    marks: dict[str, Any] = {
        name: flags[name].astype(np.int64)
        for name in ("is_change", "is_omission", "bout_end")
        if name in flags
    }
    return pd.DataFrame(
        {
            "image_index": np.arange(len(table)),
            "time": table["time"],
            "bout_start": flags["bout_start"],
            **marks,
            "timing": timing_of(table),
            "reward": rewards_by_image(session),
            "response_time": response_times(session),
            "last_bout_rewarded": last_bout_rewarded(session).astype(np.int64),
            "engaged": engaged(session).astype(np.int64),
            "rolling_reward_rate": reward_rate,
            "rolling_bout_rate": bout_rate,
            **{name: table[name] for name in _PASSED_ON if name in table},
        }
    )
