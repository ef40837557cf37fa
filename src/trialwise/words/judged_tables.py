"""Tables that judge the predictions for all of a table's rows. A `brief` one is for a terminal."""

from collections.abc import Sequence

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Cutoff, Measurement
from trialwise.estimates.quantity import Quantity
from trialwise.results.judged import USUAL_THRESHOLD, Judged, Score
from trialwise.text import Cell, Table, count_cell, number, number_cell, p_cell
from trialwise.words.models import bare_cell, cell

_MANY_PAIRS = 15
_SHORT_HEADINGS = {q.POSITIVE_PREDICTIVE_VALUE: "PPV", q.NEGATIVE_PREDICTIVE_VALUE: "NPV"}


def auc_table(judged: Judged, noun: str, brief: bool = False) -> Table:
    """Return each score's AUC and accuracy. A brief table leaves out the checks on the AUC."""

    def of_each(quantity: Quantity) -> list[Measurement]:
        return [judged.estimates.get(quantity, name) for name in judged.names]

    caption = "The AUC by ranks, and again by trapezoids as a check."
    columns = [
        (noun, [Cell(score.name, "lower is positive" if score.lower else "") for score in judged.scores]),
        ("AUC (95% interval)", [cell(auc) for auc in of_each(q.AUC)]),
    ]
    if judged.estimates.select(q.BITS):
        caption += " Bits are the log-likelihood gained over always guessing the overall rate."
        columns.append(("Bits a row", [cell(bits) for bits in of_each(q.BITS)]))
    for quantity in [q.AUC_POOLED] if brief else [q.AUC_BY_TRAPEZOIDS, q.AUC_POOLED, q.AUC_WITHIN_GROUPS]:
        if of_each(quantity)[0].is_known:
            columns.append((quantity.heading, [bare_cell(auc) for auc in of_each(quantity)]))
    if not brief:
        columns.append(("Interval from", [Cell(str(auc.basis)) for auc in of_each(q.AUC)]))
    if any(accuracy.is_known for accuracy in of_each(q.ACCURACY)):
        caption += " The baseline always guesses the commoner outcome."
        heading = f"Accuracy at {judged.rule.fixed_threshold:g}"
        columns.append(
            (heading, list(map(_accuracy_cell, of_each(q.ACCURACY), of_each(q.BASELINE_ACCURACY))))
        )
    return Table.of_columns(caption, columns)


def probability_table(judged: Judged, names: Sequence[str]) -> Table | None:
    rows = [
        [Cell(name), *(cell(judged.estimates.get(quantity, name)) for quantity in q.OF_PROBABILITIES)]
        for name in names
        if judged.gives_probabilities(name)
    ]
    caption = (
        "How true the probabilities are, with 95% intervals. A lower Brier score or log loss is better. The "
        "intercept should be 0, and the slope 1: a slope under 1 means over-confidence."
    )
    return (
        Table(caption, ["", *(quantity.heading for quantity in q.OF_PROBABILITIES)], rows) if rows else None
    )


def cutoff_table(judged: Judged, names: Sequence[str], brief: bool = False) -> Table | None:
    """Return the best cut-offs as they should do on new rows, and the fixed one.

    A brief table has the fixed one only if it is not the usual one.
    """
    kinds = {Cutoff.BEST: "held out" if brief else "best"}
    if not brief or judged.rule.fixed_threshold != USUAL_THRESHOLD:
        kinds[Cutoff.FIXED] = "fixed"
    rows = []
    for name in names:
        for cutoff, kind in kinds.items():
            threshold = judged.estimates.get(q.THRESHOLD, name, cutoff=cutoff)
            if threshold.is_known:
                judged_as = Cutoff.BEST_ON_NEW_ROWS if cutoff is Cutoff.BEST else cutoff
                rates = [judged.estimates.get(rate, name, cutoff=judged_as) for rate in q.RATES]
                title = Cell(_cutoff_title(judged.score(name), threshold), kind)
                rows.append([title, *(_rate_cell(rate, brief) for rate in rates)])

    headings = [_SHORT_HEADINGS.get(rate, rate.heading) if brief else rate.heading for rate in q.RATES]
    caption = (
        "Rates with 95% intervals. For a best cut-off they are those to expect on new rows, since the rows "
        "that chose it flatter it. The last two hold where the outcome is as common as here."
    )
    return Table(caption, ["Cut-off", *headings], rows) if rows else None


def comparison_table(
    judged: Judged,
    pairs: Sequence[tuple[str, str]],
    quantities: Sequence[Quantity] = (q.BITS, q.BRIER, q.LOG_LOSS),
    with_p: bool = True,
) -> Table | None:
    """Return each pair's difference in AUC, and in any of these other quantities that it has."""

    def differences(quantity: Quantity) -> list[Measurement]:
        return [judged.estimates.get(q.DIFFERENCE_IN[quantity], a, versus=b) for a, b in pairs]

    if not pairs:
        return None
    in_auc = differences(q.AUC)
    caption = "Differences on the same rows, with 95% intervals."
    columns = [
        ("Paired", [Cell(f"{a} minus {b}") for a, b in pairs]),
        ("AUC difference", [cell(gap) for gap in in_auc]),
    ]
    if with_p:
        caption += " The p-values are for the AUC, adjusted by Holm's method."
        columns.append(("p", [p_cell(gap.p) for gap in in_auc]))
        columns.append(("Adjusted p", [p_cell(gap.p_adjusted) for gap in in_auc]))
    for quantity in quantities:
        if any(gap.is_known for gap in differences(quantity)):
            columns.append((quantity.heading, [cell(gap) for gap in differences(quantity)]))
    return Table.of_columns(caption, columns).sortable_over(_MANY_PAIRS)


def subgroup_tables(judged: Judged) -> list[Table]:
    levels = [
        [
            Cell(f"{auc.measure.model}, {subgroup.by} = {subgroup.level}"),
            count_cell(subgroup.estimates.count(q.N_SCORED)),
            count_cell(subgroup.estimates.count(q.N_POSITIVE)),
            cell(auc),
        ]
        for subgroup, auc in judged.subgroup_aucs()
    ]
    tests = [
        [
            Cell(f"{contrast.difference.measure.model}, {contrast.a} minus {contrast.b}"),
            number_cell(*contrast.difference.limits, "+.3f"),
            p_cell(contrast.difference.p),
            p_cell(contrast.difference.p_adjusted),
        ]
        for contrast in judged.subgroup_contrasts
    ]
    tables = [
        Table("Each subgroup on its own.", ["Subgroup", "Rows", "Positive", "AUC (95% interval)"], levels),
        Table(
            "Differences between subgroups, with 95% intervals.",
            ["Unpaired", "AUC difference", "p", "Adjusted p"],
            tests,
        ),
    ]
    return [table for table in tables if table.rows]


def _accuracy_cell(accuracy: Measurement, baseline: Measurement) -> Cell:
    if not accuracy.is_known:
        return Cell("n/a", "not probabilities")
    return Cell(f"{accuracy.value:.1%}", f"baseline {baseline.value:.1%}")


def _cutoff_title(score: Score, threshold: Measurement) -> str:
    return f"{score.name} {'≤' if score.lower else '≥'} {number(threshold.value, q.THRESHOLD.form)}"


def _rate_cell(rate: Measurement, brief: bool) -> Cell:
    in_full = number_cell(*rate.limits, ".0%")
    if brief and rate.has_interval:
        return in_full._replace(detail=f"{100 * rate.low:.0f}-{rate.high:.0%}")
    return in_full
