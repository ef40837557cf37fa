"""The choices behind fitting a table, checked against each other before any row is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from trialwise.analysis.judgement import CutoffRule
from trialwise.arrays import check_whole
from trialwise.errors import InputError, listing
from trialwise.models.model import Model
from trialwise.models.registry import FOR_ORDERED_TABLES, chosen_models
from trialwise.terms.formula import Term

SPLIT_NAMES = ("blocks", "random", "forecast", "sessions", "groups", "holdout")


@dataclass(frozen=True, kw_only=True)
class TableSettings:
    """The keywords of `fit_table` that its results depend on."""

    outcome: str
    predictors: Sequence[str]
    positive: object
    negative: object
    missing: str
    cv: str | None
    folds: int | None
    test_fraction: float | None
    seed: int
    ordered: bool | None
    session: str | None
    group: str | None
    time: Sequence[str]
    by: Sequence[str]
    trend: Sequence[str]
    models: Sequence[str | Model]
    states: Sequence[int]
    ablate: bool
    sigma: ArrayLike | None
    session_sigma: ArrayLike | None
    prior_sd: ArrayLike | None
    center: bool
    threshold: float | None
    sensitivity: float | None
    specificity: float | None

    @property
    def apart(self) -> bool:
        """Whether each animal is fitted on its own."""
        return bool(self.ordered) and self.group is not None

    @property
    def rule(self) -> CutoffRule:
        return CutoffRule(self.threshold, self.sensitivity, self.specificity)

    def all_models(self) -> tuple[Model, ...]:
        options = {
            name: getattr(self, name) for name in ("prior_sd", "sigma", "session_sigma", "seed", "states")
        }
        wanted = [*(self.models or FOR_ORDERED_TABLES * bool(self.ordered))]
        found = chosen_models(wanted, **options)
        everything = list(self.models) == ["all"] and not self.states and self.ordered is False
        return tuple(model for model in found if not (everything and model.needs_order))

    def completed(self, terms: Sequence[Term]) -> Self:
        """Fill in what some options imply, and refuse those that contradict each other."""
        check_whole(0, seed=self.seed)
        check_whole(2, **{} if self.folds is None else {"folds": self.folds})
        if not (self.ordered is None or isinstance(self.ordered, bool | np.bool_)):
            raise InputError(f"ordered must be True, False or None, not {self.ordered!r}.")
        if self.session is None and self.session_sigma is not None:
            raise InputError("session_sigma= needs session=COL, a column that marks days.")
        needs = {
            "session=": self.session is not None,
            "time=": bool(self.time),
            "prev()": any(factor.lagged for term in terms for factor in term),
        } | {f"The {model.name} model": model.needs_order for model in self.all_models()}
        implied = next((what for what, wanted in needs.items() if wanted), None)
        if implied and self.ordered is not None and not self.ordered:
            raise InputError(f"{implied} needs rows in time order, so it does not go with ordered=False.")
        done = replace(
            self,
            ordered=True if implied else None if self.ordered is None else bool(self.ordered),
            cv="holdout" if self.cv is None and self.test_fraction is not None else self.cv,
        )
        done._check_split()
        if (done.by or done.trend) and not done.apart:
            raise InputError(
                "by= and trend= make claims about animals, so they need ordered=True and group=COL."
            )
        if not 0 <= done.rule.value <= 1:
            raise InputError(f"threshold= is a probability here, from 0 to 1, not {self.threshold!r}.")
        return done

    def to_dict(self) -> dict[str, Any]:
        labels = {
            name: None if (label := getattr(self, name)) is None else str(label)
            for name in ("positive", "negative")
        }
        numbers = {
            name: None if (v := getattr(self, name)) is None else np.asarray(v, float)
            for name in ("sigma", "session_sigma", "prior_sd")
        }
        models = [name if isinstance(name, str) else repr(name) for name in self.models]
        return vars(self) | labels | numbers | {"models": models}

    def _check_split(self) -> None:
        if self.cv not in (None, *SPLIT_NAMES):
            raise InputError(f"cv must be one of {listing(SPLIT_NAMES)}, not {self.cv!r}.")
        if (self.folds if self.cv == "holdout" else self.test_fraction) is not None:
            raise InputError('test_fraction= goes with cv="holdout", and folds= with every other split.')
        if self.cv == "groups" and (self.group is None or self.ordered):
            raise InputError(
                'cv="groups" needs group=COL, and no ordered=True: an unseen group has no drifting weights.'
            )
        if self.cv == "sessions" and self.session is None:
            raise InputError('cv="sessions" needs session=COL, a column that marks days.')
