"""What a unit, or a cohort of them, says. Models and measures are found from the summary's columns."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from trialwise.analysis.measures import SPLIT_TITLES, main_measures, models_in, verdict_suffix, weights_in
from trialwise.analysis.verdict import phrase, titled
from trialwise.analysis.words.licking import Measures, Row, licking_lines, split_table, strategy_table
from trialwise.analysis.words.text import (
    Answer,
    Cell,
    Table,
    against_chance,
    estimate,
    is_missing,
    joined,
    limits_in,
    odds_ratio,
    p_value,
    screen,
    with_limits,
)
from trialwise.errors import counted
from trialwise.models.registry import BASELINE
from trialwise.terms.encoding import INTERCEPT

if TYPE_CHECKING:
    from trialwise.analysis.population import Cohort

_MOST_CLAIMS = 5
_TITLES = {
    "d_prime": "d' (how well changes are told from repeats)",
    "fraction_engaged": "the share of time engaged",
    "positive_rate": "the share of positive outcomes",
    f"{BASELINE}_auc": "the held-out AUC",
}


def of_unit(row: Row) -> Measures:
    return {name: limits_in(row, name) for name in row}


def of_cohort(cohort: "Cohort") -> Measures:
    return {name: mean[:3] for name, mean in cohort.estimates.items()}


def noun_of(row: Row) -> str:
    """What a row of the summary is. An animal that `by` or `trend` divides has several."""
    return "session" if "design" in row else "animal" if row.get("unit") == row.get("group") else "part"


def measure_title(name: str, columns: Any) -> str:
    predictor = next((key for key, measure in weights_in(columns).items() if measure == name), None)
    return f"the weight of {predictor}" if predictor else _TITLES.get(name, f"the {name.replace('_', ' ')}")


def split_titles(rows: Sequence[Row]) -> tuple[str, str]:
    """What the headline scores are on, and what the verdict is on."""
    used = [SPLIT_TITLES[name] for name, _ in Counter(row.get("cv", "blocks") for row in rows).most_common()]
    return " or ".join(used), SPLIT_TITLES["forecast"] if verdict_suffix(rows[0]) else " or ".join(used)


def model_table(measures: Measures, rows: Sequence[Row]) -> Table:
    (headline, judged), suffix = split_titles(rows), verdict_suffix(measures)
    bits, wins = f"{BASELINE}_bits" in measures, Counter(row.get("best_model") for row in rows)
    counts = bits and len(rows) > 1 and len(models_in(measures)) > 1
    body = []
    for model in models_in(measures):
        gain = estimate(*measures[key], "+.3f") if (key := f"{model}_bits_gain") in measures else Cell("")
        scores = [estimate(*measures[f"{model}_bits{suffix}"]), gain] if bits else []
        body.append(
            [
                Cell(model),
                estimate(*measures[f"{model}_auc"]),
                *scores,
                *[estimate(wins[model], form=",")] * counts,
            ]
        )
    head = [
        "Model",
        "AUC (95% interval)",
        *["Bits a trial", f"Gain over {BASELINE}"] * bits,
        *["Best in"] * counts,
    ]
    caption = f"AUCs are on {headline}."
    caption += (
        f" Bits are on {judged}: the log-likelihood gained over always guessing the overall rate." * bits
    )
    caption += f" The last column counts the {noun_of(rows[0])}s whose own verdict names the model." * counts
    return Table(caption, head, body)


def weight_table(cohort: "Cohort") -> Table:
    rows = []
    for name, measure in weights_in(cohort.estimates).items():
        mean = cohort.estimates[measure]
        odds = (
            Cell("")
            if name == INTERCEPT
            else estimate(odds_ratio(mean.mean), odds_ratio(mean.low), odds_ratio(mean.high), "#.3g")
        )
        rows.append(
            [Cell(name), estimate(*mean[:3], "+#.3g"), odds, p_value(mean.p), estimate(mean.n_mice, form=",")]
        )
    caption = (
        f"The {BASELINE} model's weights: means over animals, with 95% intervals. The p-values are against 0."
    )
    return Table(
        caption,
        ["Predictor", "Mean weight (95% interval)", "Odds ratio", "p", "Animals"],
        rows,
        len(rows) > 20,
    )


def lost_bits_table(measures: Measures) -> Table | None:
    models = [m for m in models_in(measures) if any(name.startswith(f"{m}_bits_lost_") for name in measures)]
    prefix = f"{models[0]}_bits_lost_" if models else "\0"
    names = [name for name in measures if name.startswith(prefix)]
    terms = [
        name.removeprefix(prefix)
        for name in names
        if name.rpartition("_")[0] not in names or not name.endswith(("_low", "_high"))
    ]
    rows = [
        [Cell(term), *(estimate(*measures[f"{m}_bits_lost_{term}"], "+.4f") for m in models)]
        for term in terms
    ]
    caption = (
        "The held-out bits a trial that each model loses when it is refitted without a term, with 95% "
        "intervals."
    )
    return Table(caption, ["Bits lost without", *models], rows) if rows else None


def how_well(measures: Measures, rows: Sequence[Row], what: str) -> Answer:
    auc, low, high = measures[f"{BASELINE}_auc"]
    noun, key = noun_of(rows[0]), "session" if "design" in rows[0] else "unit"
    if is_missing(auc):
        return Answer(
            f"How well is {what} predicted?", "There is no AUC", ["No held-out stretch holds both outcomes."]
        )
    sentences = [
        f"On {split_titles(rows)[0]}, {phrase(BASELINE)} rank a positive trial above a negative one "
        f"{auc:.1%} of "
        f"the time{' on average' * (len(rows) > 1)}; guessing gives 50%."
    ]
    lows = {row[key]: [row[f"{model}_auc_low"] for model in models_in(row)] for row in rows}
    at_chance = [
        name for name, own in lows.items() if not any(not is_missing(low) and low > 0.5 for low in own)
    ]
    if len(rows) > 1 and at_chance:
        sentences.append(
            f"No model is clearly better than chance for {counted(len(at_chance), noun)}: "
            f"{joined(at_chance)}."
        )
    elif len(rows) > 1 and is_missing(low):
        sentences.append(
            f"Taken alone, each of the {counted(len(rows), noun)} is predicted better than chance."
        )
    short = f"{against_chance(low, high).capitalize()}: AUC {with_limits(auc, low, high)}"
    if is_missing(low):
        short = f"AUC {auc:.3f}, {against_chance(low, high)}"
    elif low <= 0.5:  # That is the baseline's, which must not speak for a model that does beat chance.
        aucs = {model: measures[f"{model}_auc"] for model in models_in(measures)}
        if better := [model for model, own in aucs.items() if not is_missing(own[1]) and own[1] > 0.5]:
            short = f"With {phrase(BASELINE)}, {short[0].lower()}{short[1:]}"
            named = joined(f"{phrase(model)}, at {with_limits(*aucs[model])}" for model in better)
            sentences.insert(1, f"It is better than chance with {named}.")
    return Answer(f"How well is {what} predicted?", short, sentences)


def which_model(cohort: "Cohort", rows: Sequence[Row]) -> Answer | None:
    question, noun, key = (
        "Which model predicts best?",
        noun_of(rows[0]),
        "session" if cohort.design else "unit",
    )
    if len(models_in(rows[0])) < 2:
        return None
    if "best_model" not in rows[0]:
        return Answer(
            question,
            "Cannot tell",
            ["These results have no bits, which a verdict needs. Run the analysis again."],
        )
    if len(rows) == 1 or not (verdict := cohort.verdict):
        return Answer(
            question,
            "Cannot tell" if is_missing(best := rows[0]["best_model"]) else titled(best),
            [unit_verdict(rows[0])],
        )
    sentences = verdict.sentences(split_titles(rows)[1])
    wins = Counter("none" if is_missing(row["best_model"]) else row["best_model"] for row in rows)
    sentences.append(
        f"Taking each {noun} alone: {joined(f'{name} in {n:,}' for name, n in wins.most_common())}."
    )
    if harmed := [row[key] for row in rows if (row.get(f"{verdict.best}_bits_gain_high") or 0) < 0]:
        sentences.append(
            f"It is clearly worse than {phrase(BASELINE)} for {counted(len(harmed), noun)}: {joined(harmed)}."
        )
    short = "Cannot tell" if verdict.best is None else phrase(verdict.best).capitalize()
    return Answer(
        question, short + (f", tied with {joined(verdict.tied)}" if verdict.tied else ""), sentences
    )


def unit_verdict(row: Row) -> str:
    if is_missing(best := row.get("best_model", math.nan)):
        return ""
    gain = limits_in(row, f"{best}_bits_gain")
    why = "no other model clearly predicts better"
    if best != BASELINE:
        why = f"it gains {with_limits(*gain, '+.3f')} bits a trial over {phrase(BASELINE)}"
    return f"Best model: {titled(best)}. On {split_titles([row])[1]}, {why}."


def what_differs(contrasts: pd.DataFrame, trends: pd.DataFrame, cohorts: Sequence["Cohort"]) -> Answer | None:
    """`cohorts` are those of one design."""
    columns, by = cohorts[0].estimates, list(dict.fromkeys(c.by for c in cohorts if c.by))
    if not by and not len(trends):
        return None
    claims = []
    for c in main_rows(contrasts, cohorts[0]):
        higher, lower, sign = (c["a"], c["b"], 1) if c["difference"] > 0 else (c["b"], c["a"], -1)
        low, high = sorted([sign * c["low"], sign * c["high"]])
        amount = with_limits(sign * c["difference"], low, high, "#.3g")
        sizes = (
            f"{c['n_a']} animals, paired"
            if c["paired"]
            else " and ".join(map(str, [c["n_a"], c["n_b"]][::sign])) + " animals"
        )
        text = (
            f"{measure_title(c['measure'], columns)} is higher for {c['by']} {higher} than for {lower}, by "
            f"{amount}"
        )
        claims.append((c["p_adjusted"], text, sizes))
    for t in main_rows(trends, cohorts[0]):
        amount = with_limits(t["slope"], t["low"], t["high"], "+#.3g")
        text = f"{measure_title(t['measure'], columns)} changes by {amount} for each unit of {t['trend']}"
        claims.append(
            (t["p_adjusted"], text, f"{'within' if t['within_animals'] else 'across'} {t['n']} animals")
        )
    tested = sorted(claim for claim in claims if not is_missing(claim[0]))
    clear = [claim for claim in tested if claim[0] < 0.05]
    sentences = [
        f"{text[0].upper()}{text[1:]}; adjusted p = {p_value(p).text}, {sizes}."
        for p, text, sizes in clear[:_MOST_CLAIMS]
    ]
    asked = joined([*by, *trends["trend"].unique()])
    if not tested:
        sentences = [
            f"Nothing can be tested for {asked}: that needs at most 20 levels, each with three known animals."
        ]
    elif not clear:
        sentences = [
            f"None of {len(tested):,} tests for {asked} is clear, allowing for their number. That does "
            "not show that there is no difference."
        ]
    short = (
        f"{len(clear):,} of {counted(len(tested), 'measure')}"
        if clear
        else "Nothing clearly"
        if tested
        else "Cannot tell"
    )
    return Answer(f"What differs with {asked}?", short, sentences)


def main_rows(table: pd.DataFrame, cohort: "Cohort") -> list[dict[str, Any]]:
    rows = table[table["main"]].to_dict("records")
    return [row for row in rows if cohort.design is None or row["design"] == cohort.design]


def level_table(levels: Sequence["Cohort"]) -> Table:
    """The means of one `by` column."""
    measures = main_measures(levels[0].estimates)
    rows = [
        [
            Cell(str(c.level)),
            estimate(c.n_mice, form=","),
            *[estimate(c.n_sessions, form=",")] * bool(c.design),
        ]
        + [estimate(*c.estimates[name][:3], "#.3g") for name in measures]
        for c in levels
    ]
    titles = [measure_title(name, measures).removeprefix("the ").partition(" (how")[0] for name in measures]
    head = [str(levels[0].by), "Animals", *["Sessions"] * bool(levels[0].design), *titles]
    return Table(
        f"Means for each {levels[0].by}, with 95% intervals where there are three known animals.",
        head,
        rows,
        True,
    )


def claim_tables(contrasts: pd.DataFrame, trends: pd.DataFrame, cohort: "Cohort") -> list[Table]:
    def cells(row: Row, value: str) -> list[Cell]:
        title = measure_title(row["measure"], cohort.estimates).removeprefix("the ").partition(" (how")[0]
        return [
            Cell(title),
            estimate(row[value], row["low"], row["high"], "+#.3g"),
            p_value(row["p"]),
            p_value(row["p_adjusted"]),
        ]

    pairs = [
        [Cell(f"{c['by']}: {c['a']} minus {c['b']}"), *cells(c, "difference")]
        for c in main_rows(contrasts, cohort)
    ]
    slopes = [[Cell(t["trend"]), *cells(t, "slope")] for t in main_rows(trends, cohort)]
    rule = "over animals, with 95% intervals. Holm's adjustment allows for the number of rows."
    tables = [
        Table(
            f"Differences {rule}",
            ["Contrast", "Measure", "Difference", "p", "Adjusted p"],
            pairs,
            len(pairs) > 20,
        ),
        Table(
            f"Slopes {rule}", ["Trend on", "Measure", "Slope", "p", "Adjusted p"], slopes, len(slopes) > 20
        ),
    ]
    return [table for table in tables if table.rows]


def cohort_answers(cohorts: Sequence["Cohort"], contrasts: Any, trends: Any, what: str) -> list[Answer]:
    """`cohorts` are those of one design, the whole first."""
    rows = cohorts[0].units.to_dict("records")
    measures = of_unit(rows[0]) if len(rows) == 1 else of_cohort(cohorts[0])
    differs = None if contrasts is None else what_differs(contrasts, trends, cohorts)
    return [
        answer
        for answer in (how_well(measures, rows, what), which_model(cohorts[0], rows), differs)
        if answer
    ]


def describe_population(cohorts: Sequence["Cohort"], contrasts: Any, trends: Any) -> str:
    parts: list[Any] = []
    for design in dict.fromkeys(cohort.design for cohort in cohorts):
        whole, *levels = own = [cohort for cohort in cohorts if cohort.design == design]
        rows, measures = whole.units.to_dict("records"), of_cohort(whole)
        first, *others = cohort_answers(own, contrasts, trends, "it")
        lines = [
            f"{whole.title}. {first.short}.",
            *first.sentences[1:],
            *(line for a in others for line in a.sentences),
        ]
        parts += [lines, model_table(measures, rows)]
        parts += [split_table(measures), strategy_table(measures, False)] if design else [weight_table(whole)]
        lost, best = lost_bits_table(measures), whole.verdict and whole.verdict.best
        parts.append(lost and (lost if len(lost.head) <= 3 else lost.only(lost.head[1], best or BASELINE)))
        for table in claim_tables(contrasts, trends, whole) if contrasts is not None else ():
            clearest = sorted(table.rows, key=lambda row: 2 if row[3].key is None else row[3].key)[
                :_MOST_CLAIMS
            ]
            parts.append(table._replace(rows=[row for row in table.rows if row in clearest]))
        sizes = (
            [f"{joined((c.title.removesuffix(f' ({design} design)') for c in levels), 8)}."] if levels else []
        )
        parts.append([*sizes, *(licking_lines(measures, whole.identity) if design else []), whole.note])
    return screen(*parts)


def describe_session(row: Row) -> str:
    """A session's summary row as text."""
    measures = of_unit(row)
    title = (
        f"Session {row['session']}: {row['n_images']:,.0f} images, {row['n_scored']:,.0f} scored, "
        f"{row['n_bouts']:,.0f} bouts ({row['design']} design)."
    )
    notes = [] if is_missing(row["notes"]) else [f"Notes: {row['notes']}"]
    return screen(
        [title, f"{how_well(measures, [row], 'it').short}.", unit_verdict(row)],
        model_table(measures, [row]),
        split_table(measures),
        strategy_table(measures, False),
        lost_bits_table(measures),
        [*licking_lines(measures, None, row), *notes],
    )
