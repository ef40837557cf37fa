"""What `score` finds, and what `fit` shares with it, from the entries of their JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from trialwise.analysis.words.text import (
    Answer,
    Cell,
    Table,
    against_chance,
    estimate,
    is_missing,
    limits_in,
    number,
    p_value,
    screen,
    with_limits,
)
from trialwise.errors import counted

Entry = Mapping[str, Any]
Entries = Mapping[str, Entry]
_MOST_NAMED = 4
_RATES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "false_alarm_rate": "False alarms",
    "positive_predictive_value": "Right if called positive",
    "negative_predictive_value": "Right if called negative",
}
_PROBABILITIES = {
    "brier": "Brier score",
    "log_loss": "Log loss",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
}


def ranked(entries: Entries) -> list[str]:
    return sorted(entries, key=lambda name: -entries[name]["auc"])


def auc_table(entries: Entries, threshold: float) -> Table:
    first = next(iter(entries.values()))
    optional = {"auc_pooled": "Pooled AUC", "auc_within_groups": "AUC within groups"}
    optional = {key: title for key, title in optional.items() if not is_missing(first.get(key))}
    bits, accurate = "bits" in first, any(not is_missing(found["accuracy"]) for found in entries.values())
    head = [
        "Model" if "model" in first else "Score",
        "AUC (95% interval)",
        *["Bits a row"] * bits,
        "By trapezoids",
    ]
    head += [*optional.values(), "Interval from", *[f"Accuracy at {threshold:g}"] * accurate]
    rows = []
    for name, found in entries.items():
        accuracy = Cell("n/a", "not probabilities")
        if not is_missing(found["accuracy"]):
            accuracy = Cell(f"{found['accuracy']:.1%}", f"baseline {found['baseline_accuracy']:.1%}")
        row = [
            Cell(name, "lower is positive" * found.get("lower", False)),
            estimate(*limits_in(found, "auc")),
        ]
        row += [estimate(*limits_in(found, "bits"))] * bits
        row += [estimate(found[key]) for key in ("auc_trapezoid", *optional)]
        rows.append([*row, Cell(found["interval_method"]), *[accuracy] * accurate])
    caption = "The AUC by ranks, and again by trapezoids as a check."
    caption += " Bits are the log-likelihood gained over always guessing the overall rate." * bits
    return Table(caption + " The baseline always guesses the commoner outcome." * accurate, head, rows)


def probability_table(entries: Entries) -> Table | None:
    rows = [
        [
            Cell(name),
            *(
                estimate(*limits_in(found, key), ".3f" if key in ("brier", "log_loss") else ".2f")
                for key in _PROBABILITIES
            ),
        ]
        for name, found in entries.items()
        if found.get("probabilities")
    ]
    caption = (
        "How true the probabilities are, with 95% intervals. A lower Brier score or log loss is better. The "
        "intercept should be 0, and the slope 1: a slope under 1 means over-confidence."
    )
    return Table(caption, ["", *_PROBABILITIES.values()], rows) if rows else None


def cutoff_table(entries: Entries, fixed: bool) -> Table | None:
    """The best cut-offs as they should do on new rows and, if wanted, the fixed one."""
    rows = []
    for name, found in entries.items():
        best, at = found.get("best_threshold"), found.get("at_threshold") if fixed else None
        for cutoff, rates, kind in ((best, best and best["held_out"], "best"), (at, at, "fixed")):
            if cutoff:
                title = f"{name} {'≤' if found.get('lower') else '≥'} {number(cutoff['threshold'], '.15g')}"
                rows.append([Cell(title, kind), *(estimate(*limits_in(rates, key), ".0%") for key in _RATES)])
    caption = (
        "Rates with 95% intervals. For a best cut-off they are those to expect on new rows, since the rows "
        "that chose it flatter it. The last two hold where the outcome is as common as here."
    )
    return Table(caption, ["Cut-off", *_RATES.values()], rows) if rows else None


def cutoff_sentences(name: str, found: Entry) -> list[str]:
    if not (best := found.get("best_threshold")):
        return []
    rule = (
        "by Youden's index" if best["rule"] == "youden" else f"for a {best['rule']} of {best['required']:.4g}"
    )
    cutoff = f"{name} {'at most' if found.get('lower') else 'at least'} {number(best['threshold'], '.15g')}"
    held = {
        key: with_limits(*limits_in(best["held_out"], key), ".1%") for key in ("sensitivity", "specificity")
    }
    return [
        f"Best cut-off, {rule}: {cutoff}, with sensitivity {best['sensitivity']:.1%} and specificity "
        f"{best['specificity']:.1%} on these rows. On new rows, expect {held['sensitivity']} and "
        f"{held['specificity']}."
    ]


def comparison_table(comparisons: Sequence[Entry]) -> Table | None:
    gaps = {"bits": "Bits", "brier": "Brier score", "log_loss": "Log loss"}
    gaps = {
        key: title
        for key, title in gaps.items()
        if any(not is_missing(c.get(f"{key}_difference")) for c in comparisons)
    }
    rows = [
        [
            Cell(f"{c['a']} minus {c['b']}"),
            estimate(c["difference"], c["low"], c["high"], "+.3f"),
            *(p_value(c[key]) for key in ("p", "p_adjusted")),
            *(estimate(c[f"{key}_difference"], c[f"{key}_low"], c[f"{key}_high"], "+.3f") for key in gaps),
        ]
        for c in comparisons
    ]
    head = ["Paired", "AUC difference", "p", "Adjusted p", *gaps.values()]
    caption = (
        "Differences on the same rows, with 95% intervals. The p-values are for the AUC, adjusted by "
        "Holm's method."
    )
    return Table(caption, head, rows, len(rows) > 15) if rows else None


def subgroup_tables(result: Entry) -> list[Table]:
    levels = [
        [
            Cell(f"{r['name']}, {r['by']} = {r['level']}"),
            *(estimate(r[key], form=",") for key in ("n", "positives")),
            estimate(*limits_in(r, "auc")),
        ]
        for r in result.get("subgroups", ())
    ]
    tests = [
        [
            Cell(f"{t['name']}, {t['a']} minus {t['b']}"),
            estimate(t["difference"], t["low"], t["high"], "+.3f"),
            p_value(t["p"]),
            p_value(t["p_adjusted"]),
        ]
        for t in result.get("subgroup_comparisons", ())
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


def counts_sentence(result: Entry, positive: object = None) -> str:
    label = "" if positive is None else f" ({positive})"
    left_out = (
        f" Left out for a blank score: {counted(n, 'row')}." if (n := result.get("rows_left_out")) else ""
    )
    return (
        f"{result['outcome']}: {counted(result['n'], 'row')}, {result['positives']:,} "
        f"positive{label}.{left_out}"
    )


def score_answers(result: Entry) -> list[Answer]:
    entries = {found["name"]: found for found in result["scores"]}
    best = ranked(entries)[0]
    auc, low, high = limits_in(entries[best], "auc")
    backwards = [
        found["sentence"]
        for name, found in entries.items()
        if name != best and not is_missing(found["auc_high"]) and found["auc_high"] < 0.5
    ]
    question = (
        "How well does the score predict?" if len(entries) == 1 else "How well does the top score predict?"
    )
    short = (
        f"{best} predicts {result['outcome']} {against_chance(low, high)}: AUC {with_limits(auc, low, high)}"
    )
    answers = [Answer(question, short, [entries[best]["sentence"], *backwards])]
    if comparisons := result["comparisons"]:
        answers.append(_differences(comparisons))
    if sentences := cutoff_sentences(best, entries[best]):
        answers.append(
            Answer(
                "Where should the cut-off be?",
                number(entries[best]["best_threshold"]["threshold"], ".15g"),
                sentences,
            )
        )
    return answers


def _differences(comparisons: Sequence[Entry]) -> Answer:
    lines, differing = list[str](), 0
    for c in sorted(comparisons, key=lambda c: 1 if is_missing(c["p_adjusted"]) else c["p_adjusted"]):
        found = []
        if not is_missing(c["p_adjusted"]) and c["p_adjusted"] < 0.05:
            better, worse = (c[side] for side in ("ab" if c["difference"] > 0 else "ba"))
            found.append(f"{better} ranks better than {worse}, by {abs(c['difference']):.3f} in AUC.")
        gap, p = c.get("log_loss_difference", math.nan), c.get("log_loss_p", math.nan)
        if not is_missing(p) and p * len(comparisons) < 0.05:
            better, worse = (c[side] for side in ("ab" if gap < 0 else "ba"))
            found.append(f"{better} gives truer probabilities than {worse}, by {abs(gap):.3f} in log loss.")
        lines, differing = lines + found, differing + bool(found)
    tested = any(not is_missing(c["p_adjusted"]) for c in comparisons)
    short = (
        f"Yes, in {differing:,} of {counted(len(comparisons), 'pair')}"
        if differing
        else "Not clearly"
        if tested
        else "Cannot tell"
    )
    return Answer(
        "Do the scores differ?",
        short,
        lines[:_MOST_NAMED] or ["No pair differs clearly, allowing for their number."] * tested,
    )


def entry_notes(entries: Entries, comparisons: Sequence[Entry]) -> list[str]:
    markers = [
        f"{name}: {found['probabilities_note']}"
        for name, found in entries.items()
        if found.get("probabilities_note")
    ]
    notes = [
        *(found["interval_note"] for found in entries.values()),
        *(c["note"] for c in comparisons),
        *markers,
    ]
    return list(dict.fromkeys(filter(None, notes)))


def short_cutoffs(entries: Entries, threshold: float) -> Table | None:
    """For a terminal, which has no room for a column a rate."""
    if not (
        table := cutoff_table(
            entries, fixed=any(f.get("at_threshold") for f in entries.values()) and threshold != 0.5
        )
    ):
        return None
    return table._replace(
        head=["Cut-off", "Sensitivity", "Specificity", "False alarms", "PPV", "NPV"],
        rows=[
            [
                Cell(row[0].text, "held out" if row[0].detail == "best" else "fixed"),
                *(Cell(c.text, c.detail.replace("% to ", "-")) for c in row[1:]),
            ]
            for row in table.rows
        ],
    )


def describe_scores(result: Entry) -> str:
    entries, answers = {found["name"]: found for found in result["scores"]}, score_answers(result)
    pairs = comparison_table(result["comparisons"])
    return screen(
        [
            f"{answers[0].short}.",
            *(line for answer in answers for line in answer.sentences),
            counts_sentence(result),
        ],
        auc_table(entries, result["threshold"]),
        probability_table(entries),
        short_cutoffs(entries, result["threshold"]),
        pairs and pairs.only("AUC", "p", "Adjusted", "Log loss"),
        *subgroup_tables(result),
        entry_notes(entries, result["comparisons"]),
    )
