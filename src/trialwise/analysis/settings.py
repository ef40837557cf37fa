"""The choices behind a session's analysis, and the names that its results go by."""

from dataclasses import dataclass

from trialwise.arrays import check_whole, is_number
from trialwise.errors import InputError

MODELS = ("static", "dynamic")
# Each split, and what it adds to the name of a summary column. Blocks are the headline.
SPLITS = {"blocks": "", "random": "_random", "forecast": "_forecast"}
SPLIT_TITLES = {"blocks": "blocks", "random": "random folds", "forecast": "forecast"}


@dataclass(frozen=True)
class Settings:
    prior_sd: float = 16.0
    starts: int = 3
    n_blocks: int = 5
    n_random_folds: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        if not (is_number(self.prior_sd) and 0 < self.prior_sd <= 1000):
            raise InputError(f"prior_sd must be above 0 and at most 1,000, but it is {self.prior_sd!r}.")
        check_whole(0, seed=self.seed)
        check_whole(1, starts=self.starts)
        check_whole(2, n_blocks=self.n_blocks, n_random_folds=self.n_random_folds)
