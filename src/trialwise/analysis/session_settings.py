"""The choices behind a licking session's analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from numpy.typing import ArrayLike

from trialwise.analysis.frames import as_list
from trialwise.analysis.session_terms import check_terms
from trialwise.arrays import check_whole, is_number
from trialwise.errors import InputError, listing
from trialwise.models.model import Model
from trialwise.models.registry import FOR_LICKING, chosen_models
from trialwise.terms.encoding import MISSING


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
    def of(cls, given: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise InputError(
                f"There is no setting {listing(unknown)}. The settings are {listing(known, 20)}."
            )
        lists = {name: as_list(given.get(name)) for name in ("models", "states", "predictors")}
        return cls(**{**given, **lists})

    def __post_init__(self) -> None:
        if not (is_number(self.prior_sd) and 0 < self.prior_sd <= 1000):
            raise InputError(f"prior_sd must be above 0 and at most 1,000, but it is {self.prior_sd!r}.")
        if self.missing not in MISSING:
            raise InputError(f"missing must be one of {listing(MISSING)}, not {self.missing!r}.")
        check_whole(0, seed=self.seed)
        check_whole(1, starts=self.starts)
        check_whole(2, n_blocks=self.n_blocks, n_random_folds=self.n_random_folds)
        check_terms(self.predictors)
        self.all_models()

    def all_models(self, prior_sd: ArrayLike | None = None) -> tuple[Model, ...]:
        """The paper's two, under its prior, and any others under their own."""
        prior_sd = self.prior_sd if prior_sd is None else prior_sd
        papers = chosen_models(FOR_LICKING, prior_sd=prior_sd, starts=self.starts)
        return chosen_models([*papers, *self.models], states=self.states, seed=self.seed)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "models": [name if isinstance(name, str) else repr(name) for name in self.models]
        }
