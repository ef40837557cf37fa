"""Claims across animals, under the names that the summary gives to measures."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from trialwise.analysis.population import with_claims
from trialwise.arrays import check_whole
from trialwise.errors import InputError, no_such_column
from trialwise.estimates import quantities as q
from trialwise.exports.population import contrast_frame, named_means, population_frame, trend_frame
from trialwise.exports.summary import Summary
from trialwise.frames import as_texts
from trialwise.results.population import Claims, Cohort
from trialwise.results.result import Result
from trialwise.views.base import View
from trialwise.words.names import cohort_title, level_name
from trialwise.words.notes import cohort_note
from trialwise.words.rendering import as_text
from trialwise.words.screen import Block, design_blocks, population_blocks


class Mean(NamedTuple):
    """The mean of each animal's own mean, with its 95% t interval. Without animals' ids, that of sessions."""

    mean: float
    low: float
    high: float
    n_mice: int | None
    n_sessions: int | None
    p: float


class Identity(NamedTuple):
    """The share of variance in the strategy index that lies between mice, and what shuffled ids give."""

    explained: float
    chance: float
    p: float


class CohortView:
    """The units of one design: all of them, or those with one `level` of a `by` column."""

    def __init__(self, summary: Summary, cohort: Cohort) -> None:
        result = summary.result
        self._summary = summary
        self._cohort = cohort
        self.core = replace(result, units=cohort.units, claims=Claims((cohort,)), judge=None)
        self.design = cohort.design
        self.by = cohort.by
        self.level = cohort.level
        self.group = level_name(cohort)
        self.title = cohort_title(result.task, cohort)
        self.note = cohort_note(result, cohort)
        self.verdict = cohort.verdict
        self.n_sessions = len(cohort.units)
        self.n_mice = None if cohort.animals is None else len(cohort.animals)

    @cached_property
    def estimates(self) -> dict[str, Mean]:
        return {
            name: Mean(*mean.limits, mean.n_animals, mean.n_units, mean.p)
            for name, mean in named_means(self._cohort, self._summary).items()
        }

    @property
    def identity(self) -> Identity | None:
        share = self._cohort.estimates.get(q.VARIANCE_SHARE)
        by_chance = self._cohort.estimates.get(q.VARIANCE_SHARE_BY_CHANCE)
        return Identity(share.value, by_chance.value, share.p) if share.is_known else None

    def __repr__(self) -> str:
        return as_text(design_blocks(self.core))


class Population(View):
    """Claims across animals."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._claims = summary.result.claims or Claims()

    @property
    def core(self) -> Result:
        return self._summary.result

    @cached_property
    def cohorts(self) -> tuple[CohortView, ...]:
        """A cohort for each design, and then for each value of each `by` column within it."""
        return tuple(CohortView(self._summary, cohort) for cohort in self._claims.cohorts)

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """As in `contrasts.csv`."""
        return contrast_frame(self._claims, self._summary)

    @cached_property
    def trends(self) -> pd.DataFrame:
        """As in `trends.csv`."""
        return trend_frame(self._claims, self._summary)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each cohort and measure, as in `population.csv`."""
        return population_frame(self._claims, self._summary)

    def _blocks(self) -> list[Block]:
        return population_blocks(self.core) or [["Nothing was analysed."]]


def population(
    summary: pd.DataFrame,
    by: str | Iterable[str] | None = None,
    seed: int = 0,
    *,
    trend: str | Iterable[str] | None = None,
) -> Population:
    """Return means, contrasts and trends over animals, for every measure in a summary.

    Designs are never mixed.

    Parameters
    ----------
    summary : DataFrame
        As in `summary.csv`. The column `mouse`, or else `group`, names the animal.
    by : str or several, optional
        Columns, such as the session type or genotype, whose values to summarise and contrast.
    seed : int
        For the permutation test.
    trend : str or several, optional
        Columns of numbers, such as days of training, on which to give each measure's slope.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> sessions = tw.simulate_study(n_mice=3, n_sessions=2, n_images=1000)
    >>> summary = pd.concat(tw.analyze(session).to_frame() for session in sessions)
    >>> tw.population(summary).cohorts[0].title
    'All: 6 sessions from 3 mice (paper design)'
    """
    from trialwise.exports.summary_reading import read_summary, task_of

    if not isinstance(summary, pd.DataFrame):
        raise InputError(
            f"summary must be a DataFrame such as results.summary, not a {type(summary).__name__}."
        )
    check_whole(0, seed=seed)
    task = task_of(summary)
    labels = (*as_texts(by), *as_texts(trend))
    for name in (task.animal_column, "status", *labels):
        if name not in summary.columns.astype(str):
            raise InputError(no_such_column(name, summary.columns))
    result = read_summary(summary, task, labels)
    about = replace(result.about, by=as_texts(by), trend=as_texts(trend), seed=seed)
    return Population(Summary(with_claims(replace(result, about=about))))
