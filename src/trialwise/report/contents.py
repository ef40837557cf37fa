"""What goes on the page: for scores, for the fit of one table, and for a study of any task."""

from dataclasses import replace

import numpy as np

from trialwise.models.info import BASELINE
from trialwise.plot.sources import OneUnit
from trialwise.report import judged as judged_parts
from trialwise.report.facts import exclusions, row_facts, study_facts
from trialwise.report.page import Page, Section
from trialwise.report.roster import roster_section
from trialwise.report.sections import answer_section, model_sections, study_sections
from trialwise.report.unit_views import unit_views
from trialwise.results.judged import Judged
from trialwise.results.result import Result
from trialwise.text import Answer
from trialwise.words import models, notes
from trialwise.words.answers import further_answers, table_answers
from trialwise.words.judged_tables import subgroup_tables
from trialwise.words.methods import methods_of, references
from trialwise.words.scores import score_answers, whether_subgroups_differ


def page_of(result: Result) -> Page:
    judged = result.judged
    if judged is not None and not result.about.models:
        return _scores_page(result, judged)
    if judged is not None and len(result.analysed) == 1:
        return _table_page(result, judged)
    return _study_page(result)


def _scores_page(result: Result, judged: Judged) -> Page:
    assert result.read_scores is not None
    rows = result.read_scores()
    y = rows[result.about.outcome]
    answers = [*score_answers(result, judged), whether_subgroups_differ(judged)]
    pictures = judged_parts.curve_pictures(judged, rows, y)
    sections = [
        answer_section([answer for answer in answers if answer is not None], notes.interval_notes(judged)),
        Section("Scores", pictures=pictures, tables=judged_parts.score_tables(judged, "Score")),
        judged_parts.cutoff_section(judged, rows, y, first=judged.ranked()[0].name),
        Section("Subgroups", tables=subgroup_tables(judged)),
    ]
    facts = row_facts(result, judged)
    return Page(result.task.page_title(result), facts, sections, _methods_section(result, facts))


def _table_page(result: Result, judged: Judged) -> Page:
    """Return the page of one table, or of one animal."""
    unit = result.analysed[0]
    source = OneUnit.of(result, unit)
    facts = row_facts(result, judged)
    if result.about.has_animals:
        facts = [*study_facts(result), *facts]
    not_analysed = [f"Not analysed: {each.name}. {each.message}" for each in result.left_out]
    remarks = [*notes.interval_notes(judged), *not_analysed, *notes.table_notes(result)]
    answers = [*table_answers(result, judged), *further_answers(result)]

    weights = [
        *models.weight_tables(result, unit),
        *models.drift_tables(unit),
        *models.lapse_tables(unit),
        models.ablation_table(unit),
        *models.unworded_tables(unit),
    ]
    held_out = {name: source.trials.held_out(name) for name in judged.names}
    y = np.where(np.isnan(held_out[BASELINE]), np.nan, source.trials.outcomes)
    sections = [
        answer_section(answers, [note for note in remarks if note not in facts]),
        *model_sections(
            source, judged_parts.score_tables(judged, "Model"), weights, models.state_tables(unit)
        ),
        judged_parts.cutoff_section(judged, held_out, y, first=unit.best_model or BASELINE),
    ]
    top = [*facts, notes.split_sentence(result, judged)]
    return Page(result.task.page_title(result), top, sections, _methods_section(result, facts))


def _study_page(result: Result) -> Page:
    facts = study_facts(result)
    remarks = []
    if result.judged is not None:
        facts += row_facts(result, result.judged)
        remarks = [note for note in notes.table_notes(result) if note not in facts]

    designs = [whole.design for whole in result.claims.wholes] if result.claims else []
    answers = []
    others = []
    for design in designs:
        prefix = f"{design}_" if len(designs) > 1 else ""
        sections = study_sections(result.of_design(design), remarks, prefix)
        if len(designs) > 1:
            sections = [replace(section, title=f"{section.title}: {design} design") for section in sections]
        answers.append(sections[0])  # Every design's answer comes before any figure.
        others += sections[1:]
    if not designs:
        short = f"No {result.unit_noun} was analysed"
        answers = [
            Section("The answer", [Answer("What was found?", short, ["The table gives each one's reason."])])
        ]

    methods = _methods_section(result, facts + exclusions(result))
    sections = [*answers, *others, roster_section(result)]
    return Page(result.task.page_title(result), facts, sections, methods, unit_views(result))


def _methods_section(result: Result, data: list[str]) -> Section:
    methods = methods_of(result, data)
    paragraphs = [" ".join(sentences) for sentences in methods.paragraphs if sentences]
    return Section("Methods", paragraphs=paragraphs, references=references(result, methods), pasteable=True)
