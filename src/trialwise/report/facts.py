"""What was analysed and what was left out, for the top of the page and for the methods."""

from collections import Counter

from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.report.roster import label_columns, labels_text, remarks_on
from trialwise.results.judged import Judged
from trialwise.results.result import Result
from trialwise.results.unit import Status
from trialwise.text import joined
from trialwise.words.names import animals_counted
from trialwise.words.notes import blank_predictor_notes, blank_score_notes, unit_counts

_MOST_REASONS = 6
_MOST_NAMED = 3


def row_facts(result: Result, judged: Judged) -> list[str]:
    """Return how many of a table's rows were used, and why the others were not."""
    about = result.about
    count = judged.estimates.count
    positive = about.positive or about.positive_seen
    label = f"for {about.outcome}" if positive is None else f"({about.outcome} = {positive})"
    facts = [f"Of {counted(count(q.N_SCORED), 'row')} used, {count(q.N_POSITIVE):,} were positive {label}."]
    if about.negative is not None:
        facts.append(f"Only {about.negative} counted as negative.")
    facts += blank_score_notes(count(q.N_BLANK_SCORE))
    facts += blank_predictor_notes(count(q.N_BLANK_PREDICTOR))

    n_unused = count(q.N_TRIALS) - count(q.N_SCORED) - count(q.N_BLANK_SCORE)
    if n_unused and (count(q.N_BLANK_PREDICTOR) or result.left_out):
        facts.append(f"In all, {n_unused:,} of {counted(count(q.N_TRIALS), 'row')} went unused.")
    elif n_unused:
        facts.append(f"Left out for want of an outcome: {counted(n_unused, 'row')}.")
    return facts


def study_facts(result: Result) -> list[str]:
    """Return how many units were analysed, and which were not."""
    noun = result.unit_noun
    analysed = result.analysed
    if len(result.units) == len(analysed) == 1 and not result.task.units_are_animals:
        labels = labels_text(result, analysed, label_columns(result))
        whose = f" ({labels})" if labels else ""
        return [f"One {noun} was analysed{whose}: {unit_counts(result, analysed[0])}"]

    facts = [f"{_size(result)} {'was' if len(analysed) == 1 else 'were'} analysed."]
    if result.task.units_are_animals and result.is_divided:
        facts.append(f"A part is one animal's trials at one value of {joined(label_columns(result))}.")
    for status in (Status.SKIPPED, Status.FAILED):
        names = [unit.name for unit in result.units if unit.status is status]
        if names:
            which = f"{counted(len(names), noun)} ({joined(names, _MOST_NAMED)})"
            facts.append(f"{status.capitalize()}, and left out: {which}.")
    n_designs = len({unit.design for unit in analysed})
    if n_designs > 1:
        facts.append(f"There are {n_designs} designs, whose results are never mixed.")
    return facts


def exclusions(result: Result) -> list[str]:
    """Return a sentence on the commonest reasons for leaving a unit out, each cut to its first sentence."""
    reasons = Counter(remarks_on(unit).partition(". ")[0].rstrip(".") for unit in result.left_out)
    if not reasons:
        return []
    listed = [f"{reason} ({count:,})" for reason, count in reasons.most_common(_MOST_REASONS)]
    if len(reasons) > _MOST_REASONS:
        listed.append("and others")
    return [f"The reasons were: {'; '.join(listed)}."]


def _size(result: Result) -> str:
    """Return a phrase such as "6 sessions from 3 mice, with 24,000 scored images,"."""
    task = result.task
    analysed = result.analysed
    size = counted(len(analysed), result.unit_noun)
    if not analysed:
        return size
    animals = {unit.animal for unit in analysed}
    if len(analysed) == 1:
        size += f" ({analysed[0].name})"
    elif result.is_divided and None not in animals:
        size += f" from {animals_counted(task, len(animals))}"

    if not task.units_are_animals:
        n_scored = sum(unit.estimates.count(q.N_SCORED) for unit in analysed)
        return f"{size}, with {n_scored:,} scored {task.trial_noun}s,"
    if Measure(q.SESSION) in analysed[0].trial_columns and not result.is_divided:
        n_sessions = sum(unit.estimates.count(q.N_SESSIONS) for unit in analysed)
        return f"{size}, with {counted(n_sessions, 'session')},"
    return size
