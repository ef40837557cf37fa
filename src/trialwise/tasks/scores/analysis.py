"""Judge, and compare, predictions that were made elsewhere."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis import judgement
from trialwise.arrays import Floats, as_floats, outgrows_floats
from trialwise.errors import counted, listing, warn
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.frames import as_frame, columns_of, optional_text, outcomes_of, require_both_outcomes
from trialwise.metrics.curves import trapezoid_area
from trialwise.metrics.dependence import Dependence, Grouping
from trialwise.metrics.intervals import AucComparison, AucInterval, auc_interval, compare_auc
from trialwise.metrics.order import is_sorted
from trialwise.metrics.ranking import sorted_sides, tally
from trialwise.metrics.thresholds import negated
from trialwise.outcomes import has_outcome
from trialwise.results.judged import Judged, Score
from trialwise.results.result import About, AtHand, Result
from trialwise.tasks.scores.declaration import SCORES
from trialwise.tasks.scores.labels import with_labels
from trialwise.tasks.scores.settings import ScoreSettings
from trialwise.tasks.scores.subgroups import judge_subgroups

Columns = Mapping[str, Any]  # Each score: floats, or whole numbers that floats would tie.


def judge_scores(table: Any, settings: ScoreSettings, labels: Any = None) -> Result:
    """Judge each score against the outcome, on the rows that have every score."""
    rule = settings.rule
    frame = as_frame(table)
    if labels is not None or settings.key is not None:
        elsewhere = [name for name in (settings.group, *settings.by) if name not in frame]
        frame = with_labels(frame, labels, settings.key, [settings.outcome, *elsewhere])
    frame = columns_of(frame, [settings.outcome, *settings.names, settings.group, *settings.by])
    y = outcomes_of(frame[settings.outcome], settings.positive, settings.negative)
    columns = {name: _as_scores(frame[name]) for name in settings.names}
    y, n_blank = _without_blank_scores(y, columns)
    require_both_outcomes(y, settings.outcome)

    ordered = settings.ordered
    if ordered is None and len(columns) > 1 and any(map(is_sorted, columns.values())):
        ordered = False  # Sorting by one score says nothing about time for the others either.
    dependence = Dependence(ordered, None if settings.group is None else frame[settings.group])
    rising = {name: negated(column) if name in settings.lower else column for name, column in columns.items()}
    scores, estimates = _judge(rising, y, dependence, settings)
    subgroups, contrasts = judge_subgroups([frame[by] for by in settings.by], rising, y, dependence)
    judged = Judged(rule, scores, Estimates(_counts(y, n_blank) + estimates), None, subgroups, contrasts)

    about = About(
        outcome=settings.outcome,
        positive=optional_text(settings.positive),
        negative=optional_text(settings.negative),
        ordered=bool(settings.ordered),
        has_animals=False,
        by=tuple(settings.by),
        settings=settings.to_dict(),
    )
    read_scores = partial(_judged_rows, settings.outcome, y, columns)
    return Result(SCORES, about, judge=AtHand(judged), read_scores=read_scores)


def _judged_rows(outcome: str, y: Floats, columns: Columns) -> pd.DataFrame:
    return pd.DataFrame({outcome: y, **columns})[has_outcome(y)]


def _judge(
    rising: Columns, y: Floats, dependence: Dependence, settings: ScoreSettings
) -> tuple[tuple[Score, ...], list[Measurement]]:
    ordered, groups = dependence
    aucs = {name: auc_interval(column, y, ordered=ordered, groups=groups) for name, column in rising.items()}
    grouping = _grouping(dependence, aucs.values(), rising.values(), y)
    scores = []
    estimates = []
    sums = {}
    for name, column in rising.items():
        lower = name in settings.lower
        predictions = judgement.Predictions(name, column, y, tally(sorted_sides(column, y)), grouping)
        sums[name] = {} if lower else judgement.probability_sums(predictions)
        as_probabilities = judgement.probability_estimates(predictions, sums[name])
        is_marker = judgement.only_looks_like_probability(predictions, as_probabilities)
        if is_marker:
            sums[name] = {}
            as_probabilities = {}
        has_fixed = bool(as_probabilities) or settings.threshold is not None
        scores.append(Score(name, lower, is_marker))
        estimates += [
            Measurement.within(Measure(q.AUC, name), aucs[name].auc, aucs[name], note=aucs[name].note),
            Measurement(Measure(q.AUC_BY_TRAPEZOIDS, name), trapezoid_area(predictions.counts)),
            *as_probabilities.values(),
            *judgement.cutoff_estimates(predictions, settings.rule, fixed=has_fixed, best=True, lower=lower),
        ]

    def compare(a: str, b: str) -> AucComparison:
        return compare_auc(rising[a], rising[b], y, ordered=ordered, groups=groups)

    estimates += judgement.paired_differences(list(combinations(rising, 2)), compare, sums, grouping)
    return tuple(scores), estimates


def _counts(y: Floats, n_blank: int) -> list[Measurement]:
    counts = {
        q.N_TRIALS: len(y),
        q.N_SCORED: int(np.count_nonzero(has_outcome(y))),
        q.N_POSITIVE: int(np.count_nonzero(y == 1)),
        q.N_BLANK_SCORE: n_blank,
    }
    return [Measurement(Measure(quantity), count) for quantity, count in counts.items()]


def _without_blank_scores(y: Floats, columns: Columns) -> tuple[Floats, int]:
    """Return the outcomes with those of rows that lack a score masked, and how many those are."""
    scored = has_outcome(y)
    blanks = {name: np.asarray(pd.isna(column)) & scored for name, column in columns.items()}
    any_blank = np.logical_or.reduce(list(blanks.values()))
    n_blank = int(np.count_nonzero(any_blank))
    if not n_blank:
        return y, 0
    lacking = listing(name for name, blank in blanks.items() if blank.any())
    warn(f"Left out {counted(n_blank, 'row')} with an outcome but no score in {lacking}.")
    return np.where(any_blank, np.nan, y), n_blank


def _grouping(
    dependence: Dependence, aucs: Iterable[AucInterval], columns: Iterable[Any], y: Floats
) -> Grouping:
    """Time counts if it did for an AUC, or if the rate of the outcome wanders, which calibration feels."""
    ordered = dependence.ordered
    if ordered is None and any(math.isfinite(auc.degrees) for auc in aucs):
        ordered = True
    elif ordered is None and any(map(is_sorted, [y, *columns])):
        ordered = False
    scored = has_outcome(y)
    outcomes = y if scored.all() else y[scored]
    return dependence._replace(ordered=ordered).grouping(scored, outcomes - outcomes.mean())


def _as_scores(column: pd.Series) -> Any:
    """Return floats, unless those would round whole numbers into ties."""
    floats = as_floats(column.to_numpy(), f"The column {column.name!r}")
    return column.array if pd.api.types.is_integer_dtype(column) and outgrows_floats(floats) else floats
