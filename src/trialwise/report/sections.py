"""The sections about one unit or a cohort of them, whichever the task."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from matplotlib.axes import Axes

from trialwise.estimates.names import column_name
from trialwise.options import worded
from trialwise.plot.comparisons import draw_contrast, draw_trend
from trialwise.plot.sources import OneUnit
from trialwise.report import figures
from trialwise.report.page import Section
from trialwise.report.pictures import Picture, picture
from trialwise.report.roster import remarks_on
from trialwise.results.population import Claims, Cohort, Test
from trialwise.results.result import Result
from trialwise.text import Answer, Cell, Jargon, Table, capitalised
from trialwise.words import groups, models
from trialwise.words.answers import further_answers, study_answers
from trialwise.words.names import measure_with_article
from trialwise.words.notes import cohort_note

# For each column that is contrasted or has a trend: figures of its clear measures, within these numbers.
_FEWEST_FIGURES = 2
_MOST_FIGURES = 4
_MOST_SIDE_BY_SIDE = 4


def answer_section(answers: Sequence[Answer], notes: Sequence[str]) -> Section:
    used = {word for answer in answers for word in answer.jargon}
    key = " ".join(word.value for word in Jargon if word in used)
    return Section("The answer", answers, key=key, notes=[worded(note) for note in notes if note])


def model_sections(
    source: OneUnit | Result,
    scores: Sequence[Table | None],
    weights: Sequence[Table | None],
    states: Sequence[Table],
    prefix: str = "",
) -> list[Section]:
    """Return the figures that apply to one unit or to a result's cohort, each group above its tables."""
    shown = figures.Shown.of(source)

    def drawn(group: dict[str, figures.Figure]) -> list[Picture]:
        return figures.pictures(group, shown, prefix)

    doubts = [figures.STATES_LOST] if shown.has_states and not shown.states_won else []
    return [
        Section("Models", pictures=drawn(figures.MODELS), tables=scores),
        Section(shown.result.task.weights_title, pictures=drawn(figures.WEIGHTS), tables=weights),
        Section("States", notes=doubts, pictures=drawn(figures.STATES), tables=states),
        Section("Engagement", pictures=drawn(figures.ENGAGEMENT)),
    ]


def study_sections(result: Result, notes: Sequence[str], prefix: str) -> list[Section]:
    """Return the answer and what follows it, for a result whose units are of one design."""
    assert result.claims is not None
    subject = result.subject
    weights = [*models.weight_tables(result, subject, explained=True), *models.lapse_tables(subject)]
    source: OneUnit | Result
    if isinstance(subject, Cohort):
        source = result
        notes = [cohort_note(result, subject), *notes]
    else:
        source = OneUnit.of(result, subject)
        notes = [*notes, remarks_on(subject)]
        weights += models.unworded_tables(subject)

    scores = [models.model_table(result, subject), *result.task.score_tables(subject)]
    of_models, of_weights, *others = model_sections(
        source, scores, [*weights, models.ablation_table(subject)], models.state_tables(subject), prefix
    )
    return [
        answer_section([*study_answers(result), *further_answers(result)], notes),
        of_models,
        replace(of_weights, notes=groups.means_over_fewer(result, result.claims.cohorts[0])),
        *others,
        _groups_section(result, result.claims, prefix),
    ]


def _groups_section(result: Result, claims: Claims, prefix: str) -> Section:
    tables = []
    pictures = []
    for by in dict.fromkeys(level.by for level in claims.levels()):
        tables.append(_upright(groups.level_table(result, claims.levels(by))))
        contrasts = [contrast for contrast in claims.contrasts if contrast.by == by]
        pictures += _test_pictures(result, contrasts, draw_contrast, f"by {by}", prefix, f"by_{by}")
    for on in dict.fromkeys(trend.on for trend in claims.trends):
        trends = [trend for trend in claims.trends if trend.on == on]
        pictures += _test_pictures(result, trends, draw_trend, f"against {on}", prefix, f"against_{on}")
    tables += [_named_by_measure(table) for table in groups.claim_tables(result, claims)]
    notes = [note for level in claims.levels() for note in groups.means_over_fewer(result, level)]
    return Section("Groups", pictures=pictures, tables=tables, notes=notes)


def _test_pictures(
    result: Result,
    tests: list[Test],
    draw: Callable[..., Axes],
    title_ending: str,
    prefix: str,
    suffix: str,
) -> list[Picture]:
    """Return figures of one column's clearest main measures."""
    main = sorted((test for test in tests if test.main), key=lambda test: groups.p_order(test.estimate))
    clear = {test.estimate.measure for test in main if test.estimate.p_adjusted < groups.CLEAR_P}
    measures = list(dict.fromkeys(test.estimate.measure for test in main))
    pictures = []
    for measure in measures[: _FEWEST_FIGURES if len(clear) <= _FEWEST_FIGURES else _MOST_FIGURES]:
        title = measure_with_article(result, measure)
        if not measure.quantity.gloss:
            title = capitalised(title)
        verdict = "Clear" if measure in clear else "Not clear"
        pictures += picture(
            f"{prefix}{column_name(measure)}_{suffix}",
            f"{title} {title_ending}",
            f"{verdict}, allowing for the number of tests. The tables have every measure.",
            partial(draw, result, [test for test in tests if test.estimate.measure == measure]),
        )
    return pictures


def _upright(table: Table) -> Table:
    """Turn a table of a few levels, which are easier to compare side by side."""
    if len(table.rows) > _MOST_SIDE_BY_SIDE:
        return table
    levels, *columns = zip(*table.rows, strict=True)
    rows = [[Cell(title), *cells] for title, cells in zip(table.head[1:], columns, strict=True)]
    return Table(table.caption, [table.head[0], *(level.text for level in levels)], rows)


def _named_by_measure(table: Table) -> Table:
    """Only the first column stays in sight as a table scrolls, so it must say all of which row is which."""
    rows = [[Cell(measure.text, claim.text), *others] for claim, measure, *others in table.rows]
    return table._replace(head=table.head[1:], rows=rows)
