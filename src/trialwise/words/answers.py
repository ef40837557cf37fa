"""The questions that a result answers, in order."""

from trialwise.estimates import quantities as q
from trialwise.models.info import BASELINE
from trialwise.results.judged import Judged
from trialwise.results.result import Result
from trialwise.text import Answer
from trialwise.words.groups import what_differs
from trialwise.words.headline import beats_chance, how_well
from trialwise.words.models import leading_predictor
from trialwise.words.scores import where_to_cut
from trialwise.words.verdict import which_model


def study_answers(result: Result) -> list[Answer]:
    """Return how well the units of one design are predicted, by which model, and what differs."""
    subject = result.subject
    differs = None if result.claims is None else what_differs(result, result.claims)
    return _given(how_well(result, subject), which_model(result, subject), differs)


def table_answers(result: Result, judged: Judged) -> list[Answer]:
    """Return how well a table's only unit is predicted, by which model, and where to cut."""
    unit = result.subject
    cutoff = None
    if beats_chance(unit.estimates.get(q.AUC, BASELINE)):
        cutoff = where_to_cut(judged, judged.score(unit.best_model or BASELINE), "a probability of")
    return _given(how_well(result, unit, judged), which_model(result, unit), cutoff)


def further_answers(result: Result) -> list[Answer]:
    """Return those for which only the report has room: what stands out, and the task's own."""
    return [*_given(leading_predictor(result, result.subject)), *result.task.answers(result.subject)]


def _given(*answers: Answer | None) -> list[Answer]:
    return [answer for answer in answers if answer is not None]
