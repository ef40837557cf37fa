"""What one session, or a cohort of them, says: as answers in words and as tables."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from trialwise.analysis.population import Cohort
from trialwise.analysis.settings import MODELS, SPLIT_TITLES, SPLITS
from trialwise.analysis.words import (
    gain_verdict,
    is_missing,
    number,
    strategy_sentence,
    telling_strategies,
    with_limits,
)
from trialwise.errors import counted
from trialwise.licking.design import STRATEGIES
from trialwise.report.page import Answer, Cell, Table, estimate

Row = Mapping[str, Any]
Limits = tuple[Any, Any, Any]
Measures = Callable[[str], Limits]  # From a summary column's name to its value and 95% limits.

_QUESTIONS = {"blocks": "an unseen stretch", "random": "a missing image", "forecast": "the next image"}
_MEANINGS = {
    "bias": "licks whatever is shown",
    "visual": "licks at a change",
    "omission": "licks at an omitted image",
    "post_omission": "licks just after one",
    "timing": "licks after a wait",
}


def of_session(row: Row) -> Measures:
    return lambda name: (row[name], row.get(f"{name}_low"), row.get(f"{name}_high"))


def of_cohort(cohort: Cohort) -> Measures:
    return lambda name: cohort.estimates[name][:3]


def leading_strategy(row: Row) -> str | None:
    return next(iter(telling_strategies(row)), None)


def session_answers(row: Row) -> list[Answer]:
    measures, leader = of_session(row), leading_strategy(row)
    basis = "The intervals are for more data from this mouse, not for other mice."
    return [
        _how_well(measures, ""),
        how_sure(
            {model: measures(f"{model}_auc") for model in MODELS},
            [basis],
            ["Too few folds hold both outcomes."],
        ),
        _drift(measures),
        Answer("Which strategy leads?", (leader or "none clearly").capitalize(), [strategy_sentence(row)]),
    ]


def cohort_answers(cohort: Cohort, rows: Sequence[Row]) -> list[Answer]:
    measures = of_cohort(cohort)
    basis = "Each mouse counts once, so the intervals are for other mice like these."
    lacking = [cohort.note, "Each session has intervals of its own, below."]
    leaders = Counter(map(leading_strategy, rows)).most_common()
    first = " and ".join(sorted(name or "none clearly" for name, n in leaders if n == leaders[0][1]))
    each = " each" if len(leaders) > 1 and leaders[1][1] == leaders[0][1] else ""
    share = f"{leaders[0][1]:,} of {counted(len(rows), 'session')}{each}"
    counts = ", ".join(f"{name or 'none clearly'} in {n:,}" for name, n in leaders)
    strategies = [
        f"The strategy whose removal costs a session the most evidence is {counts}.",
        f"The mean strategy index is {with_limits(*measures('strategy_index'), '+.2f')}; "
        "above 0 is visual, below 0 timing.",
    ]
    if not is_missing(measures("static_auc")[1]) or cohort.identity:
        strategies.append(cohort.identity_sentence())
    return [
        _how_well(measures, " on average"),
        how_sure({model: measures(f"{model}_auc") for model in MODELS}, [basis], lacking),
        _drift(measures, rows),
        Answer("Which strategy leads?", f"{first.capitalize()}, in {share}", strategies),
    ]


def how_sure(aucs: Mapping[str, Limits], basis: Sequence[str], lacking: Sequence[str]) -> Answer:
    """Set each interval against chance. `basis` says what they rest on; `lacking`, why there are none."""
    verdicts = {name: _against_chance(low, high) for name, (_, low, high) in aucs.items()}
    if set(verdicts.values()) == {"no interval"}:
        return Answer("How sure is that?", "No interval can be given", lacking)
    limits = {name: f"{number(low)} to {number(high)}" for name, (_, low, high) in aucs.items()}
    if len(set(verdicts.values())) == 1:
        short = next(iter(verdicts.values())).capitalize()
    else:
        short = f"Better than chance: {list(verdicts.values()).count('better than chance')} of {len(aucs)}"
        limits = {n: v if v == "no interval" else f"{limits[n]} ({v})" for n, v in verdicts.items()}
    listed = "; ".join(f"{name}, {text}" for name, text in limits.items())
    return Answer("How sure is that?", short, [f"95% interval of the AUC: {listed}.", *basis])


def auc_table(measures: Measures) -> Table:
    rows = []
    for split, suffix in SPLITS.items():
        gain = measures(f"gain{suffix}")
        aucs = [estimate(*measures(f"{model}_auc{suffix}")) for model in MODELS]
        title = Cell(SPLIT_TITLES[split], f"predicts {_QUESTIONS[split]}")
        rows.append([title, *aucs, estimate(*gain, "+.3f"), Cell(gain_verdict(*gain[1:]))])
    fitted = [estimate(*measures(f"{model}_auc_in_sample")) for model in MODELS]
    rows.append([Cell("in-sample", "not held out, so it flatters"), *fitted, Cell(""), Cell("")])
    return Table(
        f"AUC under each split{_intervals(rows)}",
        ["Split", "Static", "Dynamic", "Dynamic − static", "Verdict"],
        rows,
    )


def strategy_table(measures: Measures) -> Table:
    rows = []
    for name in STRATEGIES:
        weight = measures(f"weight_{name}")
        cells = [
            estimate(*weight, "+.2f"),
            Cell("") if name == "bias" else estimate(*measures(f"{name}_index"), "+.2f"),
        ]
        rows.append(
            [
                Cell(name, _MEANINGS[name]),
                *([Cell("never occurs"), Cell("")] if is_missing(weight[0]) else cells),
            ]
        )
    head = ["Strategy", "Mean weight", "Index: % of log evidence lost without it"]
    return Table(f"Strategies in the dynamic model{_intervals(rows)}", head, rows)


def group_label(by: str, cohort: Cohort) -> str:
    return str(cohort.group).removeprefix(f"{by} = ")


def group_table(by: str, cohorts: Sequence[Cohort]) -> Table:
    head = [
        by,
        "Sessions",
        "Mice",
        "Static AUC",
        "Dynamic AUC",
        *(f"Gain: {t}" for t in SPLIT_TITLES.values()),
    ]
    head += ["Strategy index", *(f"Weight: {name}" for name in STRATEGIES), "Index variance between mice"]
    rows = []
    for cohort in cohorts:
        measures, identity = of_cohort(cohort), Cell("n/a")
        if cohort.identity:
            explained, chance, p = cohort.identity
            identity = Cell(f"{explained:.0%}", f"chance {chance:.0%}, p = {p:.2g}", explained)
        rows.append(
            [
                Cell(group_label(by, cohort)),
                *(estimate(count, form=",") for count in (cohort.n_sessions, cohort.n_mice)),
                *(estimate(*measures(f"{model}_auc")) for model in MODELS),
                *(estimate(*measures(f"gain{suffix}"), "+.3f") for suffix in SPLITS.values()),
                *(
                    estimate(*measures(m), "+.2f")
                    for m in ["strategy_index", *(f"weight_{s}" for s in STRATEGIES)]
                ),
                identity,
            ]
        )
    caption = (
        f"Means for each {by}, with 95% intervals where there are three known mice. "
        "AUCs are under blocks; a gain is the dynamic AUC minus the static."
    )
    return Table(caption, head, rows, sortable=True)


def _how_well(measures: Measures, averaged: str) -> Answer:
    static, dynamic = (measures(f"{model}_auc")[0] for model in MODELS)
    rate = measures("bout_rate")[0]
    meaning = (
        f"In stretches it never saw, the model with fixed weights (static) ranks an image with a bout start "
        f"above one without {number(static, '.1%')} of the time{averaged}, and the model with "
        "drifting weights "
        f"(dynamic) {number(dynamic, '.1%')}. Guessing gives 50%."
    )
    if is_missing(static):
        meaning = "No held-out block holds both outcomes, so there is no AUC under blocks."
    accuracy = (
        f"Bouts start on {rate:.1%} of scored images, so 'never lick' already has accuracy {1 - rate:.1%}."
    )
    short = f"AUC {number(static)} static, {number(dynamic)} dynamic"
    return Answer("How well is held-out licking predicted?", short, [meaning, accuracy])


def _drift(measures: Measures, rows: Sequence[Row] = ()) -> Answer:
    """Where a cohort has no interval, count the sessions whose own intervals show a gain."""
    lines, helped, tested = [], [], False
    for split, suffix in SPLITS.items():
        title, (gain, low, high) = SPLIT_TITLES[split], measures(f"gain{suffix}")
        amount = with_limits(gain, low, high, "+.3f")
        line = f"{title.capitalize()}: {gain_verdict(low, high)}; AUC gain {amount}"
        if not is_missing(low):
            tested = True
            helped += [title] if low > 0 else []
        elif rows:
            clear = sum(row[f"gain{suffix}_low"] > 0 for row in rows)
            line += f", and a clear gain in {clear:,} of {counted(len(rows), 'session')}"
        lines.append(f"{line}.")
    if len(helped) == len(SPLITS):
        short = "Yes, under every split"
    elif helped:
        short = f"Clearly only under {' and '.join(helped)}"
    else:
        short = "No clear gain" if tested else "Cannot tell"
    return Answer("Do drifting weights help?", short, lines)


def _against_chance(low: Any, high: Any) -> str:
    if is_missing(low):
        return "no interval"
    return "better than chance" if low > 0.5 else "worse than chance" if high < 0.5 else "could be chance"


def _intervals(rows: Sequence[Sequence[Cell]]) -> str:
    return ", with 95% intervals beneath." if any(cell.detail for row in rows for cell in row[1:]) else "."
