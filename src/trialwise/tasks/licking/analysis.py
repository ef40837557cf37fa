"""One licking session's whole analysis: its models under three splits, and the ablation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.unit import Plan, UnitAnalysis, analyse_unit
from trialwise.errors import InputError, counted
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure, Measurement
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import AucComparison
from trialwise.models.info import BASELINE, DRIFTING
from trialwise.results.result import About
from trialwise.results.unit import TrialColumns, Unit
from trialwise.tasks.licking import quantities as licking
from trialwise.tasks.licking.declaration import SESSION_TYPE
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
from trialwise.tasks.licking.settings import SessionSettings
from trialwise.tasks.licking.terms import OUTCOME, design_with
from trialwise.validation.comparison import compare_cv
from trialwise.validation.error_bars import known_mean
from trialwise.validation.plan import plan_folds
from trialwise.validation.splits import Blocks, Forecast, RandomFolds

FEWEST_BOUTS = 10
_FIRST_COLUMNS = ["image_index", "time", "is_change", "is_omission", OUTCOME]
_PASSED_ON = ("image_name", "stimulus_presentations_id")


@dataclass(frozen=True, eq=False, repr=False)
class AnalysedSession:
    session: Session
    events: pd.DataFrame  # A row an image.
    analysis: UnitAnalysis

    @cached_property
    def gain(self) -> dict[str, AucComparison]:
        cv = self.analysis.cv
        return {
            split: compare_cv(cv[DRIFTING, split], cv[BASELINE, split]) for split in self.analysis.plan.splits
        }

    @cached_property
    def performance(self) -> Performance:
        return performance(self.session)

    @property
    def notes(self) -> tuple[str, ...]:
        problem = self.analysis.problem
        notes = [*self.session.notes, *self.analysis.notes]
        absent = [name for name, column in zip(STRATEGIES, problem.X.T, strict=False) if not column.any()]
        if absent:
            notes.append(f"No weight can be given to what never occurs: {', '.join(absent)}.")
        n_dropped = int(self.events[OUTCOME].count()) - len(problem.scored)
        if n_dropped:
            notes.append(f"Left out for a blank predictor: {counted(n_dropped, 'image')}.")
        return tuple(dict.fromkeys(notes))

    def record(self) -> Unit:
        """Return what is kept of the session. Its trials are the per-image table that people open."""
        analysis = self.analysis
        fitted = analysis.series()
        for model in analysis.fits:
            for split in analysis.plan.splits:
                held_out = Measure(q.HELD_OUT_PROBABILITY, model, analysis.plan.key(split))
                fitted[held_out] = analysis.cv[model, split].scores
        unit = analysis.record(self.session.name, self._estimates(), fitted)
        return replace(
            unit,
            animal=self.session.mouse,
            design=design_name(self.session.table),
            labels={SESSION_TYPE: self.session.session_type},
            notes=self.notes,
            trial_columns=TrialColumns({Measure(q.OUTCOME): OUTCOME} | unit.trial_columns),
            read_trials=partial(self._images, unit),
        )

    def _images(self, fitted: Unit) -> pd.DataFrame:
        first = self.events[_FIRST_COLUMNS].assign(**{OUTCOME: self.analysis.problem.y})
        last = self.events.drop(columns=_FIRST_COLUMNS)
        table = pd.concat([first, fitted.read_trials().set_axis(first.index), last], axis=1)
        return table.assign(session=self.session.name, mouse=self.session.mouse)

    def _estimates(self) -> list[Measurement]:
        """Return the mouse's behaviour, the models' estimates, and last the paper's own measures."""
        of_models = self.analysis.estimates()
        indices = [each for each in of_models if each.measure.quantity == q.INDEX]
        others = [each for each in of_models if each.measure.quantity != q.INDEX]
        return [*self._behaviour(), *others, *self._strategy_and_gains(), *indices]

    def _behaviour(self) -> list[Measurement]:
        events = self.events
        y = self.analysis.problem.outcomes
        n_bouts = int(y.sum())
        times = events["response_time"].to_numpy()
        is_engaged = events["engaged"].to_numpy(bool)
        values = {
            licking.N_IMAGES: len(events),
            q.N_SCORED: len(y),
            licking.N_BOUTS: n_bouts,
            licking.N_CHANGES: int(events["is_change"].sum()),
            licking.N_OMISSIONS: int(events["is_omission"].sum()),
            licking.BOUT_RATE: n_bouts / len(y),
            licking.NEVER_LICK_ACCURACY: 1 - n_bouts / len(y),
            licking.N_REWARDS: int(events["reward"].sum()),
            licking.RESPONSE_TIME_ENGAGED: known_mean(times[is_engaged]),
            licking.RESPONSE_TIME_DISENGAGED: known_mean(times[~is_engaged]),
            licking.HIT_RATE: self.performance.hit_rate,
            licking.FALSE_ALARM_RATE: self.performance.false_alarm_rate,
            licking.D_PRIME: self.performance.d_prime,
            licking.FRACTION_ENGAGED: self.performance.fraction_engaged,
        }
        return [Measurement(Measure(quantity), value) for quantity, value in values.items()]

    def _strategy_and_gains(self) -> list[Measurement]:
        ablation = self.analysis.ablations[DRIFTING]
        index = Measure(licking.STRATEGY_INDEX)
        estimates = [Measurement.within(index, ablation.strategy_index, ablation.strategy_index_interval)]
        for split, gain in self.gain.items():
            measure = Measure(licking.AUC_GAIN, split=self.analysis.plan.key(split))
            estimates.append(Measurement.within(measure, gain.difference, gain, gain.p))
        return estimates


def analyse_session(session: Session, settings: SessionSettings) -> AnalysedSession:
    checked = session_from_table(session.table)  # A Session may have been made by hand.
    session = replace(session, table=checked.table, notes=tuple(dict.fromkeys(session.notes + checked.notes)))
    events = _events(session)
    n_bouts = int(events[OUTCOME].sum())
    if n_bouts < FEWEST_BOUTS:
        raise InputError(
            f"The session has {counted(n_bouts, 'bout')}: fewer than {FEWEST_BOUTS} bouts cannot be fitted."
        )
    if n_bouts == events[OUTCOME].count():
        raise InputError("A bout starts on every scored image, so there is nothing to predict.")

    offered = session.table.assign(**events) if settings.predictors else events
    strategies, _ = build_design_matrix(session.table)
    problem, terms, scale = design_with(strategies, offered, settings.predictors, settings.missing)
    splits = {
        "blocks": Blocks(settings.n_blocks),
        "random": RandomFolds(settings.n_random_folds, settings.seed),
        "forecast": Forecast(settings.n_blocks),
    }
    folds = {
        name: plan_folds(split, problem.y, None, Dependence(ordered=True)) for name, split in splits.items()
    }
    models = settings.all_models(settings.prior_sd / scale)
    ablated = [model.name for model in models if model.name != BASELINE]
    return AnalysedSession(session, events, analyse_unit(problem, Plan(models, folds, ablated, terms)))


def about_licking(
    settings: SessionSettings,
    name: str,
    simulated: bool = False,
    by: Sequence[str] = (),
    trend: Sequence[str] = (),
) -> About:
    return About(
        outcome="licking",
        name=name,
        simulated=simulated,
        models=tuple(model.info() for model in settings.all_models()),
        terms=(*STRATEGIES, *map(str, settings.predictors)),
        by=tuple(by),
        trend=tuple(trend),
        seed=settings.seed,
        settings=settings.to_dict(),
    )


def _events(session: Session) -> pd.DataFrame:
    """Return what happened on each image."""
    table = session.table
    flags = table_flags(table)
    reward_rate, bout_rate = rolling_rates(session)
    marks = [name for name in ("is_change", "is_omission", "bout_end") if name in flags]
    columns: dict[str, Any] = {
        "image_index": np.arange(len(table)),
        "time": table["time"],
        OUTCOME: flags[OUTCOME],
        **{name: flags[name].astype(np.int64) for name in marks},
        "timing": timing_of(table),
        "reward": rewards_by_image(session),
        "response_time": response_times(session),
        "last_bout_rewarded": last_bout_rewarded(session).astype(np.int64),
        "engaged": engaged(session).astype(np.int64),
        "rolling_reward_rate": reward_rate,
        "rolling_bout_rate": bout_rate,
        **{name: table[name] for name in _PASSED_ON if name in table},
    }
    return pd.DataFrame(columns)
