"""What goes on the page, for the results of each command."""

from dataclasses import replace

from trialwise.analysis.record import mean_scale
from trialwise.analysis.words.fits import entries_of, fit_answers, split_sentences
from trialwise.analysis.words.scores import entry_notes, ranked, score_answers, subgroup_tables
from trialwise.analysis.words.text import Answer
from trialwise.models.registry import BASELINE
from trialwise.report import format_1, judged
from trialwise.report.cohorts import answer_section, cohort_sections, of_design, shared_sections
from trialwise.report.facts import exclusions, study_facts, table_facts
from trialwise.report.figures import unit_traits
from trialwise.report.methods import fit_methods, licking_methods, methods_section, score_methods
from trialwise.report.page import Page, Section
from trialwise.report.parameters import plain_table, state_tables, unworded_tables
from trialwise.report.roster import Roster, roster_section
from trialwise.report.views import views
from trialwise.store.results import Results, TableResults


def page_of(results: Results) -> Page:
    if not isinstance(results, TableResults):
        return _licking(Roster(results))
    if results.run["command"] == "score":
        return _scores(results)
    return _animals(results) if len(results.unit_names) > 1 else _table(results)


def _scores(results: TableResults) -> Page:
    result, table, facts = results.result, results.predictions, table_facts(results)
    entries, y = {found["name"]: found for found in result["scores"]}, table[result["outcome"]]
    answers = [*score_answers(result), *judged.subgroup_answers(result)]
    pictures = judged.curve_pictures(entries, table, y)
    sections = [
        answer_section(answers, entry_notes(entries, result["comparisons"])),
        Section("Scores", pictures=pictures, tables=judged.score_tables(entries, result)),
        judged.cutoff_section(entries, table, y, ranked(entries)[0], results.settings),
        Section("Subgroups", tables=subgroup_tables(result)),
    ]
    methods = methods_section(results.run, facts, score_methods(results.settings, result))
    return Page(f"Scores for {result['outcome']} in {results.run['name']}", facts, sections, methods)


def _table(results: TableResults) -> Page:
    """The fit of one table, or of one animal."""
    result, table, facts = results.result, results.predictions, table_facts(results)
    record, entries = (
        results.unit() if results.unit_names else format_1.record_of(results),
        entries_of(result),
    )
    if results.population is not None:  # Of several animals, or of one named as such.
        facts = [*study_facts(Roster(results)), *facts]
    has = unit_traits(record) | (set() if results.settings["ordered"] else {"unordered"})
    weights = [*judged.weight_tables(result), *unworded_tables(record)]
    if not record.tables and results.weights is not None:
        weights = [plain_table("Each group's weights.", results.weights.to_dict("list"))]
    scores = {name: table[f"{name}_prediction"] for name in entries}
    y = table["observed"].mask(scores[BASELINE].isna())
    lost = [f"Not analysed: {row['unit']}. {row['message']}" for row in result.get("left_out", ())]
    notes = [*entry_notes(entries, result["comparisons"]), *lost, *result["notes"]]
    answers = [*fit_answers(result), *judged.leading_predictor(entries[BASELINE], record.details["scale"])]
    sections = [
        answer_section(answers, [note for note in notes if note not in facts]),
        *shared_sections(
            record, has, judged.score_tables(entries, result), weights, state_tables(record, entries)
        ),
        judged.cutoff_section(entries, scores, y, result.get("best_model") or BASELINE, results.settings),
    ]
    methods = methods_section(results.run, facts, fit_methods(results.run, result, None))
    return Page(_fit_title(results), [*facts, *split_sentences(result)], sections, methods)


def _animals(results: TableResults) -> Page:
    result, roster = results.result, Roster(results)
    facts = [*study_facts(roster), *table_facts(results)]
    scale = mean_scale(map(results.unit, results.unit_names))
    more = judged.leading_predictor(entries_of(result)[BASELINE], scale)
    notes = [note for note in result["notes"] if note not in facts]
    sections = cohort_sections(of_design(results, roster.designs[0]), result["outcome"], more, notes)
    paragraphs = fit_methods(results.run, result, results.population)
    methods = methods_section(results.run, facts + exclusions(roster), paragraphs)
    return Page(_fit_title(results), facts, [*sections, roster_section(roster)], methods, views(roster))


def _licking(roster: Roster) -> Page:
    results, facts, mixed, parts = roster.results, study_facts(roster), len(roster.designs) > 1, []
    for whole in roster.designs:
        own = cohort_sections(of_design(results, whole), "licking", prefix=f"{whole.design}_" * mixed)
        parts.append([replace(s, title=s.title + f": {whole.design} design" * mixed) for s in own])
    # Every design's answer comes before any figure.
    sections = [*(own[0] for own in parts), *(section for own in parts for section in own[1:])]
    if not parts:
        answer = Answer("What was found?", "No session was analysed", ["The table gives each one's reason."])
        sections = [Section("The answer", [answer])]
    paragraphs = licking_methods(results.run, results.population) if parts and results.population else []
    methods = methods_section(results.run, facts + exclusions(roster), paragraphs)
    name = f"session {roster.rows[0]['session']}" if len(roster.rows) == 1 else results.run["name"]
    return Page(f"Licking in {name}", facts, [*sections, roster_section(roster)], methods, views(roster))


def _fit_title(results: TableResults) -> str:
    return f"Predicting {results.result['outcome']} in {results.run['name']}"
