"""Judge, and compare, predictions that were made elsewhere."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.frames import (
    as_frame,
    as_list,
    check_roles,
    columns_of,
    outcomes_of,
    require_both_outcomes,
)
from trialwise.analysis.judgement import (
    CutoffRule,
    Judgement,
    Units,
    auc_entry,
    decision_entry,
    paired_entries,
)
from trialwise.analysis.rows import Row
from trialwise.analysis.words.scores import describe_scores
from trialwise.arrays import Floats, as_floats, outgrows_floats
from trialwise.errors import InputError, counted, listing, warn
from trialwise.metrics.basis import NO_BASIS
from trialwise.metrics.curves import trapezoid_area
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import AucInterval, auc_interval, compare_auc, holm, t_limits
from trialwise.metrics.order import is_sorted
from trialwise.metrics.ranking import sorted_sides, tally
from trialwise.metrics.thresholds import negated
from trialwise.options import worded
from trialwise.outcomes import has_outcome
from trialwise.terms.values import Labels

MOST_SUBGROUPS = 50


@dataclass(frozen=True, eq=False, repr=False)
class TableScores:
    """What `score_table` finds: a `Judgement` of each score, and a paired comparison of each two."""

    outcome: str
    y: Floats
    values: dict[str, Any]
    rows_left_out: int
    threshold: float
    scores: tuple[Judgement, ...]
    comparisons: tuple[Row, ...]
    subgroups: tuple[Row, ...]
    subgroup_comparisons: tuple[Row, ...]

    def to_dict(self) -> dict[str, Any]:
        """What `trialwise score --json` prints."""
        return {
            "outcome": self.outcome,
            "n": int(np.count_nonzero(has_outcome(self.y))),
            "positives": int(np.count_nonzero(self.y == 1)),
            "rows_left_out": self.rows_left_out,
            "threshold": self.threshold,
            "scores": list(map(dict, self.scores)),
            "comparisons": list(self.comparisons),
            "subgroups": list(self.subgroups),
            "subgroup_comparisons": list(self.subgroup_comparisons),
        }

    def to_frame(self) -> pd.DataFrame:
        """A row a score."""
        return pd.DataFrame(map(dict, self.scores))

    def predictions(self) -> pd.DataFrame:
        """The rows that were judged: the outcome as 1 or 0, then each score."""
        return pd.DataFrame({self.outcome: self.y, **self.values})[has_outcome(self.y)]

    def __repr__(self) -> str:
        return describe_scores(self.to_dict())


def score_table(
    table: Any,
    outcome: str,
    scores: str | Iterable[str] = (),
    *,
    positive: object = None,
    negative: object = None,
    ordered: bool | None = None,
    group: str | None = None,
    threshold: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    lower: str | Iterable[str] = (),
    by: str | Iterable[str] | None = None,
    labels: Any = None,
    key: str | None = None,
) -> TableScores:
    """Judge each score column against the outcome, on the rows that have every score.

    Parameters
    ----------
    table : DataFrame
    outcome, scores
        Column names.
    positive, negative
        The outcome's labels, unless they are 0/1, -1/+1, true/false or yes/no. If both are given, rows with
        any other label are left out.
    ordered, group
        As for `auc_interval`; `group` names a column.
    threshold : float, optional
        A cut-off to judge at, in the scores' own unit. By default 0.5, for probabilities only.
    sensitivity, specificity : float, optional
        What the best cut-off must reach. By default it maximises Youden's index.
    lower
        Scores in which lower means positive. Results stay in their own unit.
    by
        Columns of subgroups, for each of which to give the AUC, with unpaired tests.
    labels, key
        A second table that holds the outcome, and the column that matches its rows to the first's.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.score_table({"won": [0, 0, 1, 1], "p": [0.1, 0.4, 0.35, 0.8]}, "won", "p").scores[0].auc
    0.75
    """
    lows, subgroups = [*map(str, as_list(lower))], [*map(str, as_list(by))]
    names = [*map(str, as_list(scores))]
    names += [name for name in lows if name not in names]
    if not names:
        raise InputError("Name at least one score column.")
    rule, frame = CutoffRule(threshold, sensitivity, specificity), as_frame(table)
    check_roles(outcome, *names, group)
    if labels is not None or key is not None:
        frame = _with_labels(
            frame, labels, key, [outcome, *(name for name in (group, *subgroups) if name not in frame)]
        )
    frame, outcome = columns_of(frame, [outcome, *names, group, *subgroups]), str(outcome)
    y = outcomes_of(frame[outcome], positive, negative)
    values = {name: _scores(frame[name]) for name in names}
    scored = has_outcome(y)
    blanks = {name: np.asarray(pd.isna(column)) & scored for name, column in values.items()}
    blank = np.logical_or.reduce(list(blanks.values()))
    if left_out := int(np.count_nonzero(blank)):
        lacking = listing(name for name in names if blanks[name].any())
        warn(f"Left out {counted(left_out, 'row')} with an outcome but no score in {lacking}.")
        y, scored = np.where(blank, np.nan, y), scored & ~blank
    require_both_outcomes(y, outcome)

    if ordered is None and len(names) > 1 and any(map(is_sorted, values.values())):
        ordered = False  # Sorting by one score says nothing about time for the others either.
    dependence = Dependence(ordered, None if group is None else frame[str(group)])
    rising = {name: negated(column) if name in lows else column for name, column in values.items()}
    intervals = {name: auc_interval(column, y, **dependence._asdict()) for name, column in rising.items()}
    units, judgements, measures = _units(dependence, intervals.values(), rising.values(), y), [], {}
    for name, column in rising.items():
        counts, flipped = tally(sorted_sides(column, y)), name in lows
        own = CutoffRule(-threshold, sensitivity, specificity) if flipped and threshold is not None else rule
        entry, measures[name] = decision_entry(column, y, counts, units, own, lower=flipped)
        advice = ": check which outcome is the positive one, or whether lower means positive (lower=)"
        head = auc_entry(
            repr(name),
            intervals[name],
            trapezoid_area(counts),
            worded(": should it be without lower=?" if flipped else advice),
        )
        judgements.append(Judgement({"name": name, "lower": flipped} | head | entry))
    pairs = paired_entries(
        list(combinations(names, 2)),
        lambda a, b: compare_auc(rising[a], rising[b], y, **dependence._asdict()),
        measures,
        units,
    )
    parts = [
        _subgroups(name, rising[name], y, frame[column], dependence) for column in subgroups for name in names
    ]
    tests = [test for _, found in parts for test in found]
    tests = [
        test | {"p_adjusted": p}
        for test, p in zip(tests, holm([t["p"] for t in tests]).tolist(), strict=True)
    ]
    levels = tuple(row for found, _ in parts for row in found)
    return TableScores(
        outcome, y, values, left_out, rule.value, tuple(judgements), tuple(pairs), levels, tuple(tests)
    )


def _units(
    dependence: Dependence, intervals: Iterable[AucInterval], columns: Iterable[Any], y: Floats
) -> Units:
    """Time counts if it did for an AUC, or if the rate of the outcome wanders, which calibration feels."""
    scored, ordered = has_outcome(y), dependence.ordered
    if ordered is None and any(math.isfinite(interval.degrees) for interval in intervals):
        ordered = True
    elif ordered is None and any(map(is_sorted, [y, *columns])):
        ordered = False
    outcomes = y if scored.all() else y[scored]
    return dependence._replace(ordered=ordered).grouping(scored, outcomes - outcomes.mean())


def _subgroups(
    name: str, scores: Any, y: Floats, column: pd.Series, dependence: Dependence
) -> tuple[list[Row], list[Row]]:
    """Each level's AUC, and the tests of their differences."""
    labels, found, rows = Labels.of(column), {}, []
    if len(labels.names) > MOST_SUBGROUPS:
        raise InputError(
            f"The column {column.name!r} has {len(labels.names):,} values. The limit is "
            f"{MOST_SUBGROUPS} subgroups."
        )
    for code, level in enumerate(labels.names):
        own = np.where(labels.codes == code, y, np.nan)
        counts = {"n": int(np.count_nonzero(has_outcome(own))), "positives": int(np.count_nonzero(own == 1))}
        interval = AucInterval(math.nan, math.nan, math.nan, NO_BASIS, math.nan, "Only one outcome occurs.")
        if 0 < counts["positives"] < counts["n"]:
            interval = found[level] = auc_interval(scores, own, **dependence._asdict())
        limits = {"auc": interval.auc, "auc_low": interval.low, "auc_high": interval.high}
        rows.append(
            {
                "name": name,
                "by": column.name,
                "level": level,
                **counts,
                **limits,
                "interval_method": interval.method,
            }
        )
    tests = []
    for (a, first), (b, second) in combinations(found.items(), 2):
        parts = np.array([first.se, second.se]) ** 2
        pull = (parts**2 / [first.degrees, second.degrees]).sum()
        se = math.sqrt(parts.sum()) if parts.all() else math.nan  # A perfect ranking shows no spread.
        low, high, p = t_limits(first.auc - second.auc, se, parts.sum() ** 2 / pull if pull > 0 else math.inf)
        tests.append({"name": name, "by": column.name, "a": a, "b": b, "difference": first.auc - second.auc})
        tests[-1] |= {"low": max(low, -1), "high": min(high, 1), "p": p}
    return rows, tests


def _with_labels(frame: pd.DataFrame, labels: Any, key: str | None, wanted: list[str | None]) -> pd.DataFrame:
    """Add columns from a second table. A repeated key is an error, and unmatched ones are named."""
    if labels is None or key is None:
        raise InputError("labels= and key= go together: the second names the column that both tables have.")
    other = columns_of(as_frame(labels), [key, *wanted])
    keys = [
        pd.Series(Labels.of(columns_of(table, [key])[key]).texts()).astype(object) for table in (frame, other)
    ]
    for own, which in zip(keys, ("scores", "labels"), strict=True):
        if len(repeated := own[own.duplicated() & own.notna()].unique()):
            raise InputError(
                f"The {which} have several rows for the {key} {listing(repeated)}. Keep one for each."
            )
    place = pd.Series(np.arange(len(other)), keys[1].to_numpy())[keys[1].notna().to_numpy()]
    rows = keys[0].map(place)
    if rows.isna().all():
        found = f"The scores have {listing(keys[0], 3)}, and the labels {listing(keys[1], 3)}"
        raise InputError(f"No {key} is in both tables. {found}.")
    for lone, lacking in (
        (keys[0][rows.isna()], "label"),
        (keys[1][~keys[1].isin(keys[0].dropna())], "score"),
    ):
        if len(lone):
            warn(
                f"Left out {counted(len(lone), 'row')} with no {lacking}: {key} "
                f"{listing(lone.fillna('(blank)'))}."
            )
    added = other.drop(columns=key).reindex(rows.fillna(-1).astype(int)).reset_index(drop=True)
    return frame.drop(columns=added.columns, errors="ignore").join(added)


def _scores(column: pd.Series) -> Any:
    """Floats, unless those would round whole numbers into ties."""
    floats = as_floats(column.to_numpy(), f"The column {column.name!r}")
    return column.array if pd.api.types.is_integer_dtype(column) and outgrows_floats(floats) else floats
