"""Sentences on what was analysed, and on what should temper trust in it."""

from trialwise.errors import counted, listing
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.metrics.placements import FEWEST_UNITS
from trialwise.options import worded
from trialwise.results.judged import Judged, Score
from trialwise.results.population import Cohort
from trialwise.results.result import Result
from trialwise.results.unit import Unit
from trialwise.text import Unbroken

_MOST_UNITS_NAMED = 4


def rows_sentence(result: Result, judged: Judged) -> str:
    """Return how many rows were used, and how many of them were positive."""
    counts = judged.estimates
    label = "" if result.about.positive is None else f" ({result.about.positive})"
    rows = counted(counts.count(q.N_SCORED), "row")
    sentence = f"{result.about.outcome}: {rows}, {counts.count(q.N_POSITIVE):,} positive{label}."
    return " ".join([sentence, *blank_score_notes(counts.count(q.N_BLANK_SCORE))])


def blank_score_notes(n_rows: int) -> list[str]:
    return [f"Left out for a blank score: {counted(n_rows, 'row')}."] if n_rows else []


def blank_predictor_notes(n_rows: int) -> list[str]:
    return [f"Left out for a blank or infinite predictor: {counted(n_rows, 'row')}."] if n_rows else []


def split_description(result: Result) -> str:
    return " or ".join(dict.fromkeys(unit.splits[0].description for unit in result.analysed))


def split_reason(result: Result) -> str:
    """Return why the split is not the usual one, and for whom if not for all."""
    reasons = {unit.name: unit.split_reason for unit in result.analysed if unit.split_reason}
    sentences = list(dict.fromkeys(reasons.values()))
    if 0 < len(reasons) < len(result.analysed):
        sentences.append(f"That is so for {listing(reasons)}.")
    return " ".join(sentences)


def split_sentence(result: Result, judged: Judged) -> str:
    where = " within each group" if result.about.has_animals else ""
    rows = counted(judged.estimates.count(q.N_HELD_OUT), "row")
    n_positive = judged.estimates.count(q.N_HELD_OUT_POSITIVE)
    sentence = f"Judged on {split_description(result)}{where}: {rows} held out, {n_positive:,} positive."
    return f"{sentence} {split_reason(result)}".strip()


def table_notes(result: Result) -> list[str]:
    """Return the notes on a table as a whole, and then each note on its units once, with whose it is."""
    return [*result.about.notes, *unit_notes(result.analysed, named=result.about.has_animals)]


def unit_notes(units: list[Unit], named: bool) -> list[str]:
    whose = units_by_note(units)
    if not named:
        return list(whose)
    return [f"{listing(names, _MOST_UNITS_NAMED)}: {note}" for note, names in whose.items()]


def units_by_note(units: list[Unit]) -> dict[str, list[str]]:
    whose: dict[str, list[str]] = {}
    for unit in units:
        for note in unit.notes:
            whose.setdefault(note, []).append(unit.name)
    return whose


def marker_note(score: Score) -> str:
    if not score.mistaken_for_probability:
        return ""
    return (
        "Its values lie between 0 and 1, but they are far from the chances of the outcome, so it counts as a "
        "marker."
    )


def interval_notes(judged: Judged) -> list[str]:
    """Return why the AUCs' intervals are as they are, and which scores are no probabilities."""
    notes = [judged.estimates.get(q.AUC, name).note for name in judged.names]
    notes += [gap.note for gap in judged.estimates.select(q.DIFFERENCE_IN[q.AUC])]
    notes += [
        f"{score.name}: {marker_note(score)}" for score in judged.scores if score.mistaken_for_probability
    ]
    return [note for note in dict.fromkeys(notes) if note]


def left_out_lines(result: Result) -> list[str]:
    """Return a line for each unit that was skipped or failed, with the reason."""
    return [Unbroken(f"{unit.status}: {unit.name}: {unit.message}") for unit in result.left_out]


def unit_counts(result: Result, unit: Unit) -> str:
    """Return a sentence on a unit's size."""
    in_task_words = result.task.unit_counts(unit)
    if in_task_words is not None:
        return in_task_words
    counts = unit.estimates
    size = counted(counts.count(q.N_SCORED), result.task.trial_noun)
    if counts.count(q.N_SESSIONS) > 1:
        size += f" in {counted(counts.count(q.N_SESSIONS), 'session')}"
    return f"{size}, {counts.get(q.POSITIVE_RATE).value:.1%} positive."


def cohort_note(result: Result, cohort: Cohort) -> str:
    """Return why a cohort has no intervals or tests, where it lacks some."""
    task = result.task
    tests_identity = task.consistent_within_animals is not None
    if cohort.animals is None:
        unknown = [unit.name for unit in cohort.units if unit.animal is None]
        which = "" if len(unknown) == len(cohort.units) else f" for {listing(unknown, most=3)}"
        lacking = "intervals or contrasts"
        if tests_identity:
            lacking = f"intervals, contrasts or a test of {task.animal_noun} identity"
        return (
            f"{task.animal_noun.capitalize()} ids are unknown{which}, so these are means over "
            f"{task.unit_noun}s, without {lacking}. Give the ids with {worded('metadata=.')}"
        )

    sentences = []
    if len(cohort.animals) < FEWEST_UNITS:
        sentences.append(f"Intervals need three {task.animals_noun}.")
    measured = task.consistent_within_animals and Measure(task.consistent_within_animals) in cohort.members
    if measured and not cohort.estimates.get(q.VARIANCE_SHARE).is_known:
        sentences.append(
            f"A test of {task.animal_noun} identity needs two {task.animals_noun}, and a {task.animal_noun} "
            f"with several {task.unit_noun}s."
        )
    return " ".join(sentences)
