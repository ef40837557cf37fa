"""What a result shows at a glance: runs of sentences and tables, for a terminal or a notebook."""

from collections import Counter
from collections.abc import Sequence

from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.models.info import BASELINE
from trialwise.results.judged import Judged
from trialwise.results.population import Subject
from trialwise.results.result import Result
from trialwise.results.unit import Unit
from trialwise.text import Table, joined
from trialwise.words import judged_tables, models, notes
from trialwise.words.answers import study_answers, table_answers
from trialwise.words.groups import MOST_CLAIMS, claim_tables
from trialwise.words.headline import how_well
from trialwise.words.names import cohort_title
from trialwise.words.scores import score_answers
from trialwise.words.verdict import brief_verdict, verdict_sentences

Block = Table | Sequence[str] | None  # One that is None or empty is left out.

_MOST_NOTES = 6
_MOST_UNITS_IN_FULL = 3
_MOST_LEVELS_NAMED = 8
_MOST_MODELS_ACROSS = 2


def result_blocks(result: Result) -> list[Block]:
    judged = result.judged
    if judged is None:
        return _units_then_population(result)
    if not result.about.models:
        return _scores(result, judged)
    counts = [notes.rows_sentence(result, judged), notes.split_sentence(result, judged)]
    ending = [*notes.left_out_lines(result), *_first_notes(result)]
    if len(result.analysed) > 1:
        return [*population_blocks(result), [*counts, *ending]]
    return _one_table(result, judged, counts, ending)


def population_blocks(result: Result) -> list[Block]:
    """Return what the animals of each design say together."""
    wholes = result.claims.wholes if result.claims else []
    return [block for whole in wholes for block in design_blocks(result.of_design(whole.design))]


def unit_blocks(result: Result, unit: Unit) -> list[Block]:
    task = result.task
    heading = (
        task.unit_heading(unit)
        or f"{task.unit_noun.capitalize()} {unit.name}: {notes.unit_counts(result, unit)}"
    )
    remarks = [f"Notes: {' '.join(unit.notes)}"] if unit.notes else []
    return [
        [heading, f"{how_well(result, unit).short}.", brief_verdict(result, unit)],
        *_model_tables(result, unit),
        models.ablation_table(unit),
        [*task.closing_lines(unit), *remarks],
    ]


def _model_tables(result: Result, subject: Subject) -> list[Table]:
    scores = [models.model_table(result, subject), *result.task.score_tables(subject)]
    return [*scores, *models.weight_tables(result, subject)]


def design_blocks(result: Result) -> list[Block]:
    """Return what the first cohort says, given a result that has no units but its own."""
    assert result.claims is not None
    task = result.task
    whole = result.claims.cohorts[0]
    headline, *others = study_answers(result)
    lines = [f"{cohort_title(task, whole)}. {headline.short}.", *headline.sentences[1:]]
    lines += [sentence for answer in others for sentence in answer.sentences]

    ablated = whole.estimates.models_with(q.BITS_LOSS)
    if len(ablated) > _MOST_MODELS_ACROSS:
        ablated = [ablated[0], whole.best_model or BASELINE]
    sizes = [cohort_title(task, level, with_design=False) for level in result.claims.levels()]
    ending = [f"{joined(sizes, _MOST_LEVELS_NAMED)}."] if sizes else []
    return [
        lines,
        *_model_tables(result, whole),
        models.ablation_table(whole, ablated),
        *claim_tables(result, result.claims, most=MOST_CLAIMS),
        [*ending, *task.closing_lines(whole), notes.cohort_note(result, whole)],
    ]


def _units_then_population(result: Result) -> list[Block]:
    blocks: list[Block] = []
    noun = result.unit_noun
    if len(result.analysed) <= _MOST_UNITS_IN_FULL:
        blocks += [block for unit in result.analysed for block in unit_blocks(result, unit)]
    if len(result.analysed) > 1:
        blocks += population_blocks(result)
        n_noted = sum(bool(unit.notes) for unit in result.analysed)
        if n_noted:
            blocks.append([f"summary.csv has notes on the data or fit of {counted(n_noted, noun)}."])
    statuses = Counter(unit.status for unit in result.units).most_common()
    tally = ", ".join(f"{count:,} {status}" for status, count in statuses)
    return [*blocks, [*notes.left_out_lines(result), f"{counted(len(result.units), noun)}: {tally}."]]


def _one_table(result: Result, judged: Judged, counts: list[str], ending: list[str]) -> list[Block]:
    unit = result.subject
    best = unit.best_model or BASELINE
    headline = table_answers(result, judged)[0]
    against_baseline = [(a, b) for a, b in judged.pairs if b == BASELINE]
    return [
        [f"{headline.short}.", *headline.sentences, *verdict_sentences(result, unit), *counts],
        judged_tables.auc_table(judged, "Model", brief=True),
        judged_tables.comparison_table(judged, against_baseline, [q.BITS], with_p=False),
        *models.weight_tables(result, unit),
        *models.drift_tables(unit, only=best),
        *models.lapse_tables(unit, only=best),
        *models.state_tables(unit, only=best),
        models.ablation_table(unit, [BASELINE, best]),
        judged_tables.probability_table(judged, [best]),
        judged_tables.cutoff_table(judged, [best], brief=True),
        [*notes.interval_notes(judged), *ending],
    ]


def _scores(result: Result, judged: Judged) -> list[Block]:
    answers = score_answers(result, judged)
    sentences = [sentence for answer in answers for sentence in answer.sentences]
    return [
        [f"{answers[0].short}.", *sentences, notes.rows_sentence(result, judged)],
        judged_tables.auc_table(judged, "Score"),
        judged_tables.probability_table(judged, judged.names),
        judged_tables.cutoff_table(judged, judged.names, brief=True),
        judged_tables.comparison_table(judged, judged.pairs, [q.LOG_LOSS]),
        *judged_tables.subgroup_tables(judged),
        notes.interval_notes(judged),
    ]


def _first_notes(result: Result) -> list[str]:
    every_note = notes.table_notes(result)
    if len(every_note) <= _MOST_NOTES:
        return every_note
    first = every_note[: _MOST_NOTES - 1]
    return [*first, f"The JSON has {len(every_note) - len(first):,} more notes."]
