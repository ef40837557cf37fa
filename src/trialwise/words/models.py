"""Tables of what each model scores and has: weights, drifts, lapses, states, and losses without a term."""

from collections.abc import Sequence
from itertools import takewhile

from trialwise.analysis.population import mean_scale
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measurement
from trialwise.estimates.parameter_tables import TABLE_NAMES, Columns
from trialwise.estimates.quantity import Quantity
from trialwise.labels import cell_text
from trialwise.models.info import BASELINE
from trialwise.results.population import Cohort, Subject
from trialwise.results.result import Result
from trialwise.results.unit import Unit
from trialwise.terms.encoding import INTERCEPT
from trialwise.text import EMPTY, Answer, Cell, Jargon, Table, count_cell, number_cell, p_cell, with_limits
from trialwise.words.groups import CLEAR_P, LONG_TABLE
from trialwise.words.names import measure_title, split_words
from trialwise.words.verdict import bits_gain


def cell(estimate: Measurement) -> Cell:
    """Return an estimate with its limits, in its quantity's own form."""
    return number_cell(*estimate.limits, estimate.measure.quantity.form)


def bare_cell(estimate: Measurement) -> Cell:
    """Return an estimate without its limits."""
    return number_cell(estimate.value, form=estimate.measure.quantity.form)


def model_table(result: Result, subject: Subject) -> Table:
    models = result.model_names
    estimates = subject.estimates
    caption = f"AUCs are on {split_words(subject).title}."
    columns = [
        ("Model", [Cell(model) for model in models]),
        ("AUC (95% interval)", [cell(estimates.get(q.AUC, model)) for model in models]),
    ]
    if not estimates.select(q.BITS):
        return Table.of_columns(caption, columns)

    split = subject.verdict_split
    caption += (
        f" Bits are on {split_words(subject, split).title}: the log-likelihood gained over always guessing "
        "the overall rate."
    )
    gains = [EMPTY if model == BASELINE else cell(bits_gain(subject, model)) for model in models]
    columns.append(("Bits a trial", [cell(estimates.get(q.BITS, model, split=split)) for model in models]))
    columns.append((f"Gain over {BASELINE}", gains))
    if len(subject.units) > 1 and len(models) > 1:
        caption += f" The last column counts the {result.unit_noun}s whose own verdict names the model."
        columns.append(("Best in", [cell(estimates.get(q.N_NAMED_BEST, model)) for model in models]))
    return Table.of_columns(caption, columns)


def weight_tables(result: Result, subject: Subject, explained: bool = False) -> list[Table]:
    """Return the weights that claims are made of, and the task's own measures."""
    in_task_words = result.task.weight_table(subject, explained)
    if in_task_words is not None:
        return [in_task_words]
    tables = [_weight_table(subject, result.task.weights_model), _task_table(result, subject)]
    return [table for table in tables if table.rows]


def leading_predictor(result: Result, subject: Subject) -> Answer | None:
    """Name the clear weight that is largest for its column's spread, which no predictor's unit can change."""
    odds_ratios = subject.estimates.by_term(q.ODDS_RATIO, BASELINE)
    weights = subject.estimates.by_term(q.WEIGHT, BASELINE)
    tested = [term for term in odds_ratios if term != INTERCEPT and weights[term].p >= 0]
    if not tested:
        return None
    question = "Which predictor stands out?"
    clear = [term for term in tested if weights[term].p < CLEAR_P]
    if not clear:
        return Answer(question, "None clearly", ["Every weight has 0 inside its 95% interval."])

    scale = mean_scale(subject.units)
    leader = max(clear, key=lambda term: abs(weights[term].value) * scale.get(term, 1))
    direction = "more" if weights[leader].value > 0 else "less"
    odds = with_limits(*odds_ratios[leader].limits, "#,.3g")
    sentences = [
        f"A positive outcome gets {direction} likely with it: one unit more multiplies the odds by {odds}."
    ]
    if len(tested) > 1:
        sentences.append(
            f"For its spread, it has the largest effect. The interval leaves out 0 for {len(clear):,} of "
            f"{len(tested):,} weights, with no allowance for their number."
        )
    return Answer(question, leader, sentences, [Jargon.INTERVAL])


def ablation_table(subject: Subject, models: Sequence[str] | None = None) -> Table | None:
    """Return the bits lost without each term, by each model that was ablated or by those of `models`."""
    ablated = [
        model for model in subject.estimates.models_with(q.BITS_LOSS) if models is None or model in models
    ]
    if not ablated:
        return None
    losses = {model: subject.estimates.by_term(q.BITS_LOSS, model) for model in ablated}
    rows = [[Cell(term), *(cell(losses[model][term]) for model in ablated)] for term in losses[ablated[0]]]
    caption = (
        "The held-out bits a trial that each model loses when it is refitted without a term, with 95% "
        "intervals."
    )
    return Table(caption, ["Bits lost without", *ablated], rows)


def drift_tables(subject: Subject, only: str | None = None) -> list[Table]:
    tables = []
    for model in _models_with(subject, q.DRIFT, only):
        weights = subject.estimates.by_term(q.WEIGHT, model)
        drifts = subject.estimates.by_term(q.DRIFT, model)
        rows = [[Cell(term), bare_cell(weights[term]), bare_cell(drift)] for term, drift in drifts.items()]
        head = [f"In the {model} model", "Mean weight", "Drift a trial (SD)"]
        tables.append(Table("Drifting weights, averaged over trials.", head, rows))
    return tables


def lapse_tables(subject: Subject, only: str | None = None) -> list[Table]:
    caption = "How far the curve stays from 0 and from 1."
    if isinstance(subject, Cohort):
        caption += " These are means."
    tables = []
    for model in _models_with(subject, q.LAPSE_FLOOR, only):
        rows = [[Cell(side.heading), cell(subject.estimates.get(side, model))] for side in q.LAPSES]
        tables.append(Table(caption, ["Lapses", "Rate (95% interval)"], rows))
    return tables


def state_tables(subject: Subject, only: str | None = None) -> list[Table]:
    """Return each state's weights, share of the trials and length of stay."""
    estimates = subject.estimates
    if isinstance(subject, Cohort):
        caption = "Each state's weights and share of trials: means over animals, with 95% intervals."
        shown = cell
    else:
        caption = "Each state's weights."
        shown = bare_cell

    tables = []
    for model in _models_with(subject, q.OCCUPANCY, only):
        terms = list(estimates.by_term(q.WEIGHT, model, state=1))
        titles = [*terms, q.OCCUPANCY.words, q.DWELL_TIME.words]
        columns = [(f"In {model}", [Cell(title) for title in titles])]
        for occupancy in estimates.select(q.OCCUPANCY, model):
            state = occupancy.measure.state
            weights = [estimates.get(q.WEIGHT, model, term=term, state=state) for term in terms]
            dwell_time = estimates.get(q.DWELL_TIME, model, state=state)
            columns.append((f"State {state}", [shown(each) for each in (*weights, occupancy, dwell_time)]))
        tables.append(Table.of_columns(caption, columns))
    return tables


def transition_table(unit: Unit, model: str) -> Table:
    rows: dict[int | None, list[Cell]] = {}
    for move in unit.estimates.select(q.TRANSITION, model):
        origin = move.measure.state
        rows.setdefault(origin, [Cell(f"from state {origin}")]).append(bare_cell(move))
    head = [f"In {model}", *(f"To state {state}" for state in rows)]
    return Table("The chance of each state on the next trial.", head, list(rows.values()))


def unworded_tables(unit: Unit) -> list[Table]:
    """Return any table of a user's model that has no wording of its own, as it stands."""
    return [
        plain_table(f"The {model} model's {name}.", table)
        for model, tables in unit.own_tables.items()
        for name, table in tables.items()
        if name not in TABLE_NAMES
    ]


def plain_table(caption: str, columns: Columns) -> Table:
    """Return any table. Its leading columns of text name a row, so they stay in sight as it scrolls."""
    leading_text = list(takewhile(lambda cells: isinstance(cells[0], str), columns.values()))
    n_naming = max(len(leading_text), 1)
    rows = []
    for row in zip(*columns.values(), strict=True):
        cells = [
            number_cell(value, form=".4g") if isinstance(value, float) else Cell(cell_text(value))
            for value in row
        ]
        rows.append([Cell(", ".join(map(cell_text, row[:n_naming]))), *cells[n_naming:]])
    head = list(columns)
    return Table(caption, [", ".join(head[:n_naming]), *head[n_naming:]], rows).sortable_over(LONG_TABLE)


def _models_with(subject: Subject, quantity: Quantity, only: str | None) -> list[str]:
    return [model for model in subject.estimates.models_with(quantity) if only in (None, model)]


def _weight_table(subject: Subject, model: str) -> Table:
    weights = subject.estimates.by_term(q.WEIGHT, model)
    odds_ratios = subject.estimates.by_term(q.ODDS_RATIO, model)
    is_mean = isinstance(subject, Cohort)
    head = ["Predictor", "Mean weight (95% interval)" if is_mean else "Weight (95% interval)"]
    if odds_ratios:
        head.append("Odds ratio")
    head.append("p")
    if is_mean:
        head.append("Animals")

    rows = []
    for term, weight in weights.items():
        value = cell(weight)
        odds = cell(odds_ratios[term]) if term in odds_ratios and term != INTERCEPT else EMPTY
        p = p_cell(weight.p)
        if not weight.is_known and not is_mean:
            value = Cell("none", "redundant or constant")
            odds = p = EMPTY
        elif weight.set_by_prior:  # That is no finding.
            value = Cell(value.text, "set by the prior")
            odds = p = EMPTY
        row = [Cell(term), value, odds, p] if odds_ratios else [Cell(term), value, p]
        rows.append([*row, count_cell(weight.n_animals)] if is_mean else row)

    if is_mean:
        caption = (
            f"The {model} model's weights: means over animals, with 95% intervals. "
            "The p-values are against 0."
        )
    else:
        caption = f"The {model} model's weights, with 95% intervals."
        if odds_ratios:
            caption += " An odds ratio is for one unit more."
        basis = next((weight.basis for weight in weights.values()), None)
        if basis is not None:
            caption += f" Errors come from {basis}."
    return Table(caption, head, rows).sortable_over(LONG_TABLE)


def _task_table(result: Result, subject: Subject) -> Table:
    estimates = [each for quantity in result.task.measures for each in subject.estimates.select(quantity)]
    rows = [[Cell(measure_title(result, each.measure)), cell(each)] for each in estimates]
    heading = "Mean (95% interval)" if isinstance(subject, Cohort) else "Value"
    return Table("What this task measures beside its models.", ["Measure", heading], rows)
