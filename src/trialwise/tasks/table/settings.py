"""The choices behind fitting a table, checked against each other before any row is looked at."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import check_whole
from trialwise.errors import InputError, listing
from trialwise.frames import as_list, as_texts, check_roles, optional_text
from trialwise.models.model import Model, ModelOptions
from trialwise.models.registry import EVERY_MODEL, FOR_ORDERED_TABLES, chosen_models, model_setting
from trialwise.results.judged import CutoffRule

SPLIT_NAMES = ("blocks", "random", "forecast", "sessions", "groups", "holdout")
_USUAL_FOLDS = {"blocks": 5, "random": 10, "forecast": 5, "sessions": 5, "groups": 10}
_USUAL_TEST_FRACTION = 0.25


@dataclass(frozen=True, kw_only=True)
class TableSettings:
    """The keywords of `fit_table` that its results depend on. They and their defaults stand here only."""

    outcome: str
    predictors: Sequence[str]
    positive: object = None
    negative: object = None
    missing: str = "error"
    cv: str | None = None
    folds: int | None = None
    test_fraction: float | None = None
    seed: int = 0
    ordered: bool | None = None
    session: str | None = None
    group: str | None = None
    time: Sequence[str] = ()
    by: Sequence[str] = ()
    trend: Sequence[str] = ()
    models: Sequence[str | Model] = ()
    states: Sequence[int] = ()
    ablate: bool = False
    sigma: ArrayLike | None = None
    session_sigma: ArrayLike | None = None
    prior_sd: ArrayLike | None = None
    center: bool = True
    threshold: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None

    @classmethod
    def of(cls, outcome: str, predictors: str | Iterable[str], keywords: Mapping[str, Any]) -> Self:
        """Return the settings as a user gave them, with each name as text, and one thing as a list of one."""
        given = cls(outcome=outcome, predictors=as_list(predictors), **keywords)
        if not given.predictors:
            raise InputError("Name at least one predictor column.")
        time, by, trend = (as_list(names) for names in (given.time, given.by, given.trend))
        for names in ([given.outcome, given.group, given.session], given.predictors, time, by, trend):
            check_roles(*names)
        return replace(
            given,
            outcome=str(given.outcome),
            predictors=as_texts(given.predictors),
            session=optional_text(given.session),
            group=optional_text(given.group),
            time=as_texts(time),
            by=as_texts(by),
            trend=as_texts(trend),
            models=as_list(given.models),
            states=as_list(given.states),
        )

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Return the settings that were saved, in which models are only words."""
        return cls(**{field.name: saved[field.name] for field in fields(cls) if field.name in saved})

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as `run.json` has them."""
        plain = replace(
            self,
            positive=optional_text(self.positive),
            negative=optional_text(self.negative),
            models=[model_setting(model) for model in self.models],
            sigma=_numbers(self.sigma),
            session_sigma=_numbers(self.session_sigma),
            prior_sd=_numbers(self.prior_sd),
        )
        return {field.name: getattr(plain, field.name) for field in fields(self)}

    @property
    def fits_each_animal(self) -> bool:
        return bool(self.ordered) and self.group is not None

    @property
    def rule(self) -> CutoffRule:
        return CutoffRule(self.threshold, self.sensitivity, self.specificity)

    @property
    def test_share(self) -> float:
        return _USUAL_TEST_FRACTION if self.test_fraction is None else self.test_fraction

    def n_folds(self, split: str) -> int:
        return self.folds or _USUAL_FOLDS.get(split, 1)

    def for_one_unit(self) -> Self:
        """Return the settings without those that a unit's own analysis does not depend on."""
        return replace(self, by=(), trend=(), threshold=None, sensitivity=None, specificity=None)

    def all_models(self) -> tuple[Model, ...]:
        wanted = self.models
        if not wanted and self.ordered:
            wanted = FOR_ORDERED_TABLES
        options = ModelOptions(
            self.prior_sd, self.sigma, self.session_sigma, states=self.states, seed=self.seed
        )
        models = chosen_models(wanted, options)
        if list(self.models) == [EVERY_MODEL] and not self.states and self.ordered is False:
            return tuple(model for model in models if not model.needs_order)
        return models

    def completed(self, uses_history: bool) -> Self:
        """Fill in what some options imply, and refuse those that contradict each other."""
        check_whole(0, seed=self.seed)
        if self.folds is not None:
            check_whole(2, folds=self.folds)
        if self.session is None and self.session_sigma is not None:
            raise InputError("session_sigma= needs session=COL, a column that marks days.")
        cv = "holdout" if self.cv is None and self.test_fraction is not None else self.cv
        settings = replace(self, ordered=self._is_ordered(uses_history), cv=cv)

        settings._check_split()
        if (settings.by or settings.trend) and not settings.fits_each_animal:
            raise InputError(
                "by= and trend= make claims about animals, so they need ordered=True and group=COL."
            )
        if not 0 <= settings.rule.fixed_threshold <= 1:
            raise InputError(f"threshold= is a probability here, from 0 to 1, not {self.threshold!r}.")
        return settings

    def _is_ordered(self, uses_history: bool) -> bool | None:
        if not (self.ordered is None or isinstance(self.ordered, bool | np.bool_)):
            raise InputError(f"ordered must be True, False or None, not {self.ordered!r}.")
        needs_order = {"session=": self.session is not None, "time=": bool(self.time), "prev()": uses_history}
        needs_order |= {f"The {model.name} model": model.needs_order for model in self.all_models()}
        reasons = [reason for reason, holds in needs_order.items() if holds]
        if self.ordered is None:
            return True if reasons else None
        if reasons and not self.ordered:
            raise InputError(f"{reasons[0]} needs rows in time order, so it does not go with ordered=False.")
        return bool(self.ordered)

    def _check_split(self) -> None:
        if self.cv not in (None, *SPLIT_NAMES):
            raise InputError(f"cv must be one of {listing(SPLIT_NAMES)}, not {self.cv!r}.")
        misplaced = self.folds if self.cv == "holdout" else self.test_fraction
        if misplaced is not None:
            raise InputError('test_fraction= goes with cv="holdout", and folds= with every other split.')
        if self.cv == "groups" and (self.group is None or self.ordered):
            raise InputError(
                'cv="groups" needs group=COL, and no ordered=True: an unseen group has no drifting weights.'
            )
        if self.cv == "sessions" and self.session is None:
            raise InputError('cv="sessions" needs session=COL, a column that marks days.')


def _numbers(setting: ArrayLike | None) -> ArrayLike | None:
    return None if setting is None else np.asarray(setting, float).tolist()
