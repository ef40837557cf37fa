"""The choices behind a licking session's analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from numpy.typing import ArrayLike

from trialwise.arrays import check_whole, is_number
from trialwise.errors import InputError, listing
from trialwise.frames import as_list
from trialwise.models.model import Model, ModelOptions
from trialwise.models.registry import chosen_models, model_setting
from trialwise.tasks.licking.leaks import check_terms
from trialwise.tasks.licking.quantities import PAPERS_MODELS
from trialwise.terms.encoding import MISSING

_WIDEST_PRIOR = 1000


@dataclass(frozen=True)
class SessionSettings:
    prior_sd: float = 16.0
    starts: int = 3
    n_blocks: int = 5
    n_random_folds: int = 10
    seed: int = 0
    models: Sequence[str | Model] = ()
    states: Sequence[int] = ()
    predictors: Sequence[str] = ()
    missing: str = "error"

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Return the settings as a user gave them, once they are checked."""
        known = [field.name for field in fields(cls)]
        unknown = [name for name in keywords if name not in known]
        if unknown:
            raise InputError(
                f"There is no setting {listing(unknown)}. The settings are {listing(known, 20)}."
            )
        given = cls(**keywords)
        settings = replace(
            given,
            models=as_list(given.models),
            states=as_list(given.states),
            predictors=as_list(given.predictors),
        )
        settings._check()
        return settings

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Return the settings that were saved, in which models are only words."""
        return cls(**{field.name: saved[field.name] for field in fields(cls) if field.name in saved})

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as `run.json` has them."""
        plain = replace(self, models=[model_setting(model) for model in self.models])
        return {field.name: getattr(plain, field.name) for field in fields(self)}

    def all_models(self, prior_sd: ArrayLike | None = None) -> tuple[Model, ...]:
        """Return the paper's two models under its prior, or this one, and any others under their own."""
        prior_sd = self.prior_sd if prior_sd is None else prior_sd
        papers = chosen_models(PAPERS_MODELS, ModelOptions(prior_sd, starts=self.starts))
        return chosen_models([*papers, *self.models], ModelOptions(states=self.states, seed=self.seed))

    def _check(self) -> None:
        if not (is_number(self.prior_sd) and 0 < self.prior_sd <= _WIDEST_PRIOR):
            raise InputError(
                f"prior_sd must be above 0 and at most {_WIDEST_PRIOR:,}, but it is {self.prior_sd!r}."
            )
        if self.missing not in MISSING:
            raise InputError(f"missing must be one of {listing(MISSING)}, not {self.missing!r}.")
        check_whole(0, seed=self.seed)
        check_whole(1, starts=self.starts)
        check_whole(2, n_blocks=self.n_blocks, n_random_folds=self.n_random_folds)
        check_terms(self.predictors)
        self.all_models()
