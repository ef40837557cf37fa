"""Judge, and compare, predictions that were made elsewhere."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.frames import as_frame, as_names, outcomes_of, require_both_outcomes
from trialwise.analysis.judgement import Judgement, check_threshold, comparison_record, describe_judgements
from trialwise.arrays import Floats, as_floats, outgrows_floats
from trialwise.errors import counted, listing, plain, warn
from trialwise.metrics.curves import roc_curve
from trialwise.metrics.intervals import auc_interval, compare_auc, holm
from trialwise.metrics.order import is_sorted
from trialwise.metrics.thresholds import accuracy


@dataclass(frozen=True, eq=False, repr=False)
class TableScores:
    """What `score_table` finds: a `Judgement` of each score, and a paired comparison of each two."""

    outcome: str
    y: Floats
    values: dict[str, Any]
    rows_left_out: int
    threshold: float
    scores: tuple[Judgement, ...]
    comparisons: tuple[dict[str, Any], ...]

    def to_dict(self) -> dict[str, Any]:
        """What `trialwise score --json` prints."""
        return {
            "outcome": self.outcome,
            "n": int(np.count_nonzero(self.y == self.y)),
            "positives": int(np.count_nonzero(self.y == 1)),
            "rows_left_out": self.rows_left_out,
            "threshold": self.threshold,
            "scores": [asdict(judgement) for judgement in self.scores],
            "comparisons": list(self.comparisons),
        }

    def to_frame(self) -> pd.DataFrame:
        """A row a score."""
        return pd.DataFrame(map(asdict, self.scores))

    def predictions(self) -> pd.DataFrame:
        """The rows that were judged: the outcome as 1 or 0, then each score."""
        return pd.DataFrame({self.outcome: self.y, **self.values})[self.y == self.y]

    def __repr__(self) -> str:
        found = self.to_dict()
        title = f"{plain(self.outcome)}: {counted(found['n'], 'row')}, {found['positives']:,} positive."
        if self.rows_left_out:
            title += f" Left out for a blank score: {counted(self.rows_left_out, 'row')}."
        return f"{title}\n\n{describe_judgements(self.scores, self.comparisons, self.threshold)}"


def score_table(
    table: Any,
    outcome: str,
    scores: str | Iterable[str],
    *,
    positive: object = None,
    negative: object = None,
    ordered: bool | None = None,
    group: str | None = None,
    threshold: float = 0.5,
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
    threshold : float
        For the accuracy of scores that lie between 0 and 1.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.score_table({"won": [0, 0, 1, 1], "p": [0.1, 0.4, 0.35, 0.8]}, "won", "p").scores[0].auc
    0.75
    """
    names = as_names(scores, "score")
    check_threshold(threshold)
    frame = as_frame(table, [outcome, *names, group])
    y = outcomes_of(frame[outcome], positive, negative)
    values = {name: _scores(frame[name]) for name in names}
    scored = y == y
    blanks = {name: np.asarray(pd.isna(column)) & scored for name, column in values.items()}
    blank = np.logical_or.reduce(list(blanks.values()))
    if left_out := int(np.count_nonzero(blank)):
        lacking = listing(name for name in names if blanks[name].any())
        warn(f"Left out {counted(left_out, 'row')} with an outcome but no score in {lacking}.")
        y, scored = np.where(blank, np.nan, y), scored & ~blank
    require_both_outcomes(y, outcome)

    if ordered is None and len(names) > 1 and any(map(is_sorted, values.values())):
        ordered = False  # Sorting by one score says nothing about time for the others either.
    how: dict[str, Any] = {"ordered": ordered, "groups": None if group is None else frame[group]}
    judgements = []
    for name, column in values.items():
        probabilities = column.dtype == float and not np.any(((column < 0) | (column > 1)) & scored)
        right = accuracy(column, y, threshold) if probabilities else None
        interval = auc_interval(column, y, **how)
        judgements.append(Judgement.of(name, repr(name), interval, roc_curve(column, y).area, right))
    pairs = {(a, b): compare_auc(values[a], values[b], y, **how) for a, b in combinations(names, 2)}
    adjusted = holm([pair.p for pair in pairs.values()]).tolist()
    comparisons = [comparison_record(a, b, pairs[a, b], p) for (a, b), p in zip(pairs, adjusted, strict=True)]
    return TableScores(outcome, y, values, left_out, threshold, tuple(judgements), tuple(comparisons))


def _scores(column: pd.Series) -> Any:
    """Floats, unless those would round whole numbers into ties."""
    floats = as_floats(column.to_numpy(), f"The column {column.name!r}")
    return column.array if pd.api.types.is_integer_dtype(column) and outgrows_floats(floats) else floats
