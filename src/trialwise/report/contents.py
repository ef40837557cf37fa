"""What goes on the page, for the results of each command."""

from dataclasses import replace

from trialwise.analysis.population import Cohort
from trialwise.analysis.words.fits import entries_of, fit_answers, split_sentences
from trialwise.analysis.words.scores import (
    counts_sentence,
    entry_notes,
    ranked,
    score_answers,
    subgroup_tables,
)
from trialwise.analysis.words.text import Answer, is_missing, joined
from trialwise.errors import counted
from trialwise.labels import cell_text
from trialwise.models.registry import BASELINE
from trialwise.options import worded
from trialwise.report.cohorts import Members, cohort_sections, shared_sections
from trialwise.report.figures import unit_traits
from trialwise.report.judged import (
    curve_pictures,
    cutoff_section,
    leading_predictor,
    score_tables,
    weight_tables,
)
from trialwise.report.methods import fit_methods, licking_methods, methods_section, score_methods
from trialwise.report.page import Page, Section
from trialwise.report.parameters import state_tables, unworded_tables
from trialwise.report.views import Roster, counts, roster_section, views
from trialwise.store.results import Results, TableResults


def page_of(results: Results) -> Page:
    if not isinstance(results, TableResults) or len(results.unit_names) > 1:
        return _study(results)
    return _fit(results) if results.run["command"] == "fit" else _scores(results)


def wholes(results: Results) -> list[Cohort]:
    """All the units of each design."""
    return (
        [cohort for cohort in results.population.cohorts if cohort.by is None] if results.population else []
    )


def _scores(results: TableResults) -> Page:
    result, table = results.result, results.predictions
    entries, y = {found["name"]: found for found in result["scores"]}, table[result["outcome"]]
    facts = _table_facts(results)
    sections = [
        Section("The answer", score_answers(result), notes=entry_notes(entries, result["comparisons"])),
        Section("Scores", pictures=curve_pictures(entries, table, y), tables=score_tables(entries, result)),
        cutoff_section(entries, table, y, ranked(entries)[0], _asked(results)),
        Section("Subgroups", tables=subgroup_tables(result)),
    ]
    methods = methods_section(results.run, facts, score_methods(results.settings, result))
    return Page(f"Scores for {result['outcome']} in {results.run['name']}", facts, sections, methods)


def _fit(results: TableResults) -> Page:
    """Of one table, or one animal. Format 1 kept no record of it, so there the curves are from its columns."""
    result, table, entries = results.result, results.predictions, entries_of(results.result)
    scores = {name: table[f"{name}_prediction"] for name in entries}
    y = table["observed"].mask(scores[BASELINE].isna())
    models, weights = score_tables(entries, result), weight_tables(result)
    if results.unit_names:
        record = results.unit()
        has = unit_traits(record) | (set() if results.settings["ordered"] else {"whole"})
        shared = shared_sections(record, has, models, weights + unworded_tables(record), state_tables(record))
    else:
        pictures = curve_pictures(entries, scores, y)
        shared = [Section("Models", pictures=pictures, tables=models), Section("Weights", tables=weights)]
    first, *others = fit_answers(result)
    lost = [f"Not analysed: {row['unit']}. {row['message']}" for row in result.get("left_out", ())]
    notes = [*entry_notes(entries, result["comparisons"]), *lost, *result["notes"]]
    facts = _table_facts(results)
    sections = [
        Section(
            "The answer",
            [
                first,
                *others[: bool(result.get("verdict"))],
                *leading_predictor(entries[BASELINE]),
                *others[bool(result.get("verdict")) :],
            ],
            notes=[worded(note) for note in notes if note not in facts],
        ),
        *shared,
        cutoff_section(entries, scores, y, result.get("best_model") or BASELINE, _asked(results)),
    ]
    methods = methods_section(results.run, facts, fit_methods(results.run, result, None))
    return Page(_fit_title(results), [*facts, *split_sentences(result)], sections, methods)


def _study(results: Results) -> Page:
    roster, together, designs = Roster(results), results.population, wholes(results)
    facts, more, outcome = _study_facts(roster), list[Answer](), "licking"
    if isinstance(results, TableResults):
        result, title = results.result, _fit_title(results)
        facts, more = [*facts, *_table_facts(results)], leading_predictor(entries_of(result)[BASELINE])
        outcome, paragraphs = result["outcome"], fit_methods(results.run, result, together)
    else:
        lone = len(roster.rows) == 1
        title = (
            f"Licking in session {roster.rows[0]['session']}" if lone else f"Licking in {results.run['name']}"
        )
        paragraphs = licking_methods(results.run, together) if together and designs else []

    parts = []
    for whole in designs if together else ():
        prefix = f"{whole.design}_" * (len(designs) > 1)
        own = cohort_sections(Members(results, together, whole), outcome, more, prefix)
        parts.append([_of_design(section, whole) for section in own] if prefix else own)
    # Every design's answer comes before any figure.
    sections = [*(own[0] for own in parts), *(section for own in parts for section in own[1:])]
    if not designs:
        answer = Answer(
            "What was found?", "No session was analysed", ["The table gives the reason for each."]
        )
        sections = [Section("The answer", [answer])]
    listed = roster_section(roster)
    if isinstance(results, TableResults):
        own = {row["notes"] for row in roster.analysed if not is_missing(row["notes"])}
        notes = [
            n
            for n in results.result["notes"]
            if n not in facts and not any(n.partition(": ")[2] in o for o in own if ": " in n)
        ]
        listed = replace(listed, notes=list(map(worded, notes)))
    methods = methods_section(results.run, facts, paragraphs)
    return Page(title, facts, [*sections, listed], methods, views(roster, designs))


def _of_design(section: Section, whole: Cohort) -> Section:
    return replace(section, title=f"{section.title}: {whole.design} design")


def _fit_title(results: TableResults) -> str:
    return f"Predicting {results.result['outcome']} in {results.run['name']}"


def _asked(results: TableResults) -> bool:
    """Whether a threshold was given. Format 1 does not say, and holds no cut-offs to open at."""
    return results.settings.get("threshold") is not None


def _table_facts(results: TableResults) -> list[str]:
    """The counts, the positive label, and every row that was left out."""
    result, settings, table = results.result, results.settings, results.predictions
    positive, outcome = settings["positive"], result["outcome"]
    if positive is None and "observed" in table and outcome in table and outcome != "observed":
        positive = cell_text(table[outcome][table["observed"] == 1].iloc[0])
    facts = [f"Outcome {counts_sentence(result, positive)}"]
    if settings["negative"] is not None:
        facts.append(f"Only {settings['negative']} counted as negative.")
    unused = (results.run.get("n_rows") or len(table)) - result["n"] - result.get("rows_left_out", 0)
    dropped = [note for note in result.get("notes", ()) if note.startswith("Left out")]
    if unused > 0 and not dropped:
        facts.append(f"Left out, having no outcome to judge: {counted(unused, 'row')}.")
    elif unused > 0:
        facts.append(f"In all, {unused:,} of {counted(len(table), 'row')} went unused.")
    return facts + dropped


def _study_facts(roster: Roster) -> list[str]:
    rows = roster.analysed
    if len(roster.rows) == len(rows) == 1:
        labels = roster.labels_of(rows)
        return [f"One session{f' ({labels})' * bool(labels)}: {counts(rows[0])}"]
    animals = {row[roster.animal] for row in rows if not is_missing(row[roster.animal])}
    known = roster.divided and animals and all(not is_missing(row[roster.animal]) for row in rows)
    noun = (
        ("mouse" if len(animals) == 1 else "mice") if roster.licking else f"animal{'s' * (len(animals) > 1)}"
    )
    size = f"{counted(len(rows), roster.kind)}{f' from {len(animals):,} {noun}' * bool(known)}"
    if roster.licking:
        size += f", with {sum(int(row['n_scored']) for row in rows):,} scored images," * bool(rows)
    elif roster.results.settings["session"]:
        size += f", with {counted(sum(int(row['n_sessions']) for row in rows), 'session')},"
    facts = [f"{size} {'was' if len(rows) == 1 else 'were'} analysed."]
    for status in ("skipped", "failed"):
        if names := [row[roster.key] for row in roster.rows if row["status"] == status]:
            facts.append(
                f"{status.capitalize()}, and left out: {counted(len(names), roster.kind)} ({joined(names, 3)})."
            )
    if len(designs := {row.get("design") for row in rows}) > 1:
        facts.append(f"There are {len(designs)} designs, whose results are never mixed.")
    return facts
