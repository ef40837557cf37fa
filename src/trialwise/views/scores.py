"""Judge, and compare, predictions that were made elsewhere."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from trialwise.exports.judged_json import scores_json
from trialwise.results.result import Result
from trialwise.signatures import with_keywords_of
from trialwise.tasks.scores.analysis import judge_scores
from trialwise.tasks.scores.settings import ScoreSettings
from trialwise.text import Json
from trialwise.views.base import WholeResult


class Judgement(dict[str, Any]):
    """One score's entry in the JSON. Its keys are also attributes, such as `.auc` and `.best_threshold`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"A Judgement has no {name!r}. It has {', '.join(self)}.")
        return self[name]


class TableScores(WholeResult):
    """What `score_table` finds: a `Judgement` of each score, and a paired comparison of each two."""

    def __init__(self, result: Result) -> None:
        self._result = result
        printed = self.to_dict()
        self.outcome: str = printed["outcome"]
        self.rows_left_out: int = printed["rows_left_out"]
        self.threshold: float = printed["threshold"]
        self.scores = tuple(map(Judgement, printed["scores"]))
        self.comparisons: tuple[Json, ...] = tuple(printed["comparisons"])
        self.subgroups: tuple[Json, ...] = tuple(printed["subgroups"])
        self.subgroup_comparisons: tuple[Json, ...] = tuple(printed["subgroup_comparisons"])

    @property
    def core(self) -> Result:
        return self._result

    def to_dict(self) -> Json:
        """Return what `trialwise score --json` prints."""
        assert self.core.judged is not None
        return scores_json(self.core, self.core.judged)

    def to_frame(self) -> pd.DataFrame:
        """Return a row a score."""
        return pd.DataFrame(map(dict, self.scores))

    def predictions(self) -> pd.DataFrame:
        """Return the rows that were judged: the outcome as 1 or 0, then each score."""
        assert self.core.read_scores is not None
        return self.core.read_scores()


@with_keywords_of(ScoreSettings)
def score_table(
    table: Any, outcome: str, scores: str | Iterable[str] = (), *, labels: Any = None, **settings: Any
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
    return TableScores(judge_scores(table, ScoreSettings.of(outcome, scores, settings), labels))
