"""What differs between groups of animals, and what changes with a number."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure, Measurement
from trialwise.results.population import Claims, Cohort, Contrast, Trend
from trialwise.results.result import Result
from trialwise.text import (
    Answer,
    Cell,
    Jargon,
    Table,
    capitalised,
    count_cell,
    joined,
    number_cell,
    p_cell,
    with_limits,
)
from trialwise.words.names import level_name, measure_phrase, measure_title, measure_with_article

CLEAR_P = 0.05
MOST_CLAIMS = 5
LONG_TABLE = 20  # A reader can sort a table of more rows than this.


class _Claim(NamedTuple):
    p_adjusted: float
    text: str
    animals: str  # How many it rests on.


def main_measures(result: Result, cohort: Cohort) -> list[Measure]:
    """Return the measures that the answer speaks of: the weights, the task's own, and then the AUC."""
    order = [q.WEIGHT, *result.task.measures, q.POSITIVE_RATE, q.AUC]

    def place(measure: Measure) -> int:
        return order.index(measure.quantity) if measure.quantity in order else len(order)

    return sorted((measure for measure in cohort.members if result.is_main(measure)), key=place)


def what_differs(result: Result, claims: Claims) -> Answer | None:
    """Return the clearest of the main contrasts and trends of one design."""
    columns = [
        *dict.fromkeys(level.by for level in claims.levels()),
        *dict.fromkeys(t.on for t in claims.trends),
    ]
    if not columns:
        return None
    asked = joined(columns)
    question = f"What differs with {asked}?"
    every_claim = [_contrast_claim(result, contrast) for contrast in claims.contrasts if contrast.main]
    every_claim += [_trend_claim(result, trend) for trend in claims.trends if trend.main]
    tested = sorted(claim for claim in every_claim if not math.isnan(claim.p_adjusted))
    if not tested:
        reason = (
            f"Nothing can be tested for {asked}: that needs at most 20 levels, each with three known animals."
        )
        return Answer(question, "Cannot tell", [reason])

    clear = [claim for claim in tested if claim.p_adjusted < CLEAR_P]
    if not clear:
        sentence = (
            f"None of {len(tested):,} tests for {asked} is clear, allowing for their number. That does not "
            "show that there is no difference."
        )
        return Answer(question, "Nothing clearly", [sentence])
    sentences = [
        f"{capitalised(claim.text)}; adjusted p = {p_cell(claim.p_adjusted).text}, {claim.animals}."
        for claim in clear[:MOST_CLAIMS]
    ]
    return Answer(
        question, f"{len(clear):,} of {counted(len(tested), 'measure')}", sentences, [Jargon.INTERVAL]
    )


def level_table(result: Result, levels: Sequence[Cohort]) -> Table:
    """Return the main means at each level of one `by` column."""
    by = str(levels[0].by)
    columns = [
        (by, [Cell(str(level.level)) for level in levels]),
        ("Animals", [count_cell(None if level.animals is None else len(level.animals)) for level in levels]),
    ]
    if not result.task.units_are_animals:
        heading = f"{result.task.unit_noun.capitalize()}s"
        columns.append((heading, [count_cell(len(level.units)) for level in levels]))
    for measure in main_measures(result, levels[0]):
        means = [number_cell(*level.estimates[measure].limits, "#.3g") for level in levels]
        columns.append((measure_title(result, measure), means))
    caption = f"Means for each {by}, with 95% intervals where there are three known animals."
    return Table.of_columns(caption, columns)._replace(sortable=True)


def claim_tables(result: Result, claims: Claims, most: int | None = None) -> list[Table]:
    """Return the main contrasts and the main trends: all of them, or so many of the clearest."""
    contrasts = [
        (f"{each.by}: {each.a} minus {each.b}", each.difference) for each in claims.contrasts if each.main
    ]
    trends = [(each.on, each.slope) for each in claims.trends if each.main]
    rule = "over animals, with 95% intervals. Holm's adjustment allows for the number of rows."
    tables = []
    for tests, caption, head in (
        (contrasts, f"Differences {rule}", ["Contrast", "Measure", "Difference", "p", "Adjusted p"]),
        (trends, f"Slopes {rule}", ["Trend on", "Measure", "Slope", "p", "Adjusted p"]),
    ):
        clearest = sorted(range(len(tests)), key=lambda row: p_order(tests[row][1]))[:most]
        rows = [_test_row(result, *tests[row]) for row in sorted(clearest)]
        if rows:
            tables.append(Table(caption, head, rows).sortable_over(LONG_TABLE))
    return tables


def means_over_fewer(result: Result, cohort: Cohort) -> list[str]:
    """Return sentences that name the main means in which some units have no part."""
    lacking: dict[int, list[str]] = {}
    for measure in main_measures(result, cohort):
        count = cohort.estimates[measure].n_units or 0
        if 0 < count < len(cohort.units):
            lacking.setdefault(count, []).append(measure_with_article(result, measure))
    units = counted(len(cohort.units), result.unit_noun)
    if cohort.by is not None:
        units += f" with {level_name(cohort)}"
    return [
        f"Only {count:,} of the {units} can give {joined(titles)}, so those means are over fewer."
        for count, titles in lacking.items()
    ]


def p_order(test: Measurement) -> float:
    """Return a key that sorts tests by their p-values, and those that have none last."""
    return math.inf if math.isnan(test.p) else test.p


def _test_row(result: Result, name: str, test: Measurement) -> list[Cell]:
    return [
        Cell(name),
        Cell(measure_title(result, test.measure)),
        number_cell(*test.limits, "+#.3g"),
        p_cell(test.p),
        p_cell(test.p_adjusted),
    ]


def _contrast_claim(result: Result, contrast: Contrast) -> _Claim:
    gap = contrast.difference
    if gap.value > 0:
        higher, lower = contrast.a, contrast.b
        sizes = f"{contrast.n_a} and {contrast.n_b}"
        amount = with_limits(*gap.limits, "#.3g")
    else:
        higher, lower = contrast.b, contrast.a
        sizes = f"{contrast.n_b} and {contrast.n_a}"
        amount = with_limits(-gap.value, -gap.high, -gap.low, "#.3g")
    measure = measure_phrase(result, gap.measure)
    text = f"{measure} is higher for {contrast.by} {higher} than for {lower}, by {amount}"
    animals = f"{contrast.n_a} animals, paired" if contrast.paired else f"{sizes} animals"
    return _Claim(gap.p_adjusted, text, animals)


def _trend_claim(result: Result, trend: Trend) -> _Claim:
    slope = trend.slope
    amount = with_limits(*slope.limits, "+#.3g")
    text = f"{measure_phrase(result, slope.measure)} changes by {amount} for each unit of {trend.on}"
    animals = f"{'within' if trend.within_animals else 'across'} {slope.n_animals} animals"
    return _Claim(slope.p_adjusted, text, animals)
