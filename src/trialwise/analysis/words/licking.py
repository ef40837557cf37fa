"""What only the licking task says: strategies, and the AUC under its three splits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from trialwise.analysis.measures import models_in, weights_in
from trialwise.analysis.words.text import Answer, Cell, Limits, Table, estimate, with_limits
from trialwise.errors import counted

Row = Mapping[str, Any]
Measures = Mapping[str, Limits]

# Each split, and what it adds to the name of a summary column. Blocks are the headline.
SPLITS = {"blocks": "", "random folds": "_random", "forecast": "_forecast"}
# A strategy matters where dropping it costs this much log evidence: a Bayes factor of 20.
TELLING_EVIDENCE = 3.0
_MEANINGS = {
    "bias": "licks whatever is shown",
    "visual": "licks at a change",
    "omission": "licks at an omitted image",
    "post_omission": "licks just after one",
    "timing": "licks after a wait",
}


def ablated_terms(columns: Any) -> list[str]:
    """The strategies and added terms that have an index."""
    terms = [name.removesuffix("_index") for name in columns if name.endswith("_index")]
    weighted = " ".join(weights_in(columns))
    return [
        term
        for term in terms
        if all(factor in weighted for factor in term.split(":")) and "weight_" not in term
    ]


def evidence_losses(row: Row) -> dict[str, float]:
    """The log evidence that a session loses without each term, from its summary row."""
    indices = {name: row[f"{name}_index"] for name in ablated_terms(row)}
    return {
        name: -index * row["log_evidence"] / 100
        for name, index in indices.items()
        if isinstance(index, float)
    }


def telling_strategies(row: Row) -> list[str]:
    """Those that matter in a session, most first."""
    losses = evidence_losses(row)
    return sorted((name for name in losses if losses[name] > TELLING_EVIDENCE), key=lambda n: -losses[n])


def leading_strategy(row: Row) -> str:
    return next(iter(telling_strategies(row)), "none clearly")


def split_table(measures: Measures) -> Table:
    models = models_in(measures)[:2]
    rows = [
        [
            Cell(title),
            *(estimate(*measures[f"{model}_auc{suffix}"]) for model in models),
            estimate(*measures[f"gain{suffix}"], "+.3f"),
        ]
        for title, suffix in SPLITS.items()
    ]
    rows.append(
        [Cell("in-sample"), *(estimate(*measures[f"{model}_auc_in_sample"]) for model in models), Cell("")]
    )
    caption = (
        "The AUC under each split, with 95% intervals. Blocks predict an unseen stretch, random folds "
        "a missing "
        "image, and a forecast the next image. In-sample scores are not held out, so they flatter."
    )
    return Table(caption, ["AUC under", *models, " minus ".join(models[::-1])], rows)


def strategy_table(measures: Measures, explained: bool = True) -> Table:
    weights, terms, rows = weights_in(measures), ablated_terms(measures), []
    for name in dict.fromkeys([*weights, *terms]):
        weight = estimate(*measures[weights[name]], "+.2f") if name in weights else Cell("")
        index = estimate(*measures[f"{name}_index"], "+.2f") if name in terms else Cell("")
        cells = [Cell("never occurs"), Cell("")] if weight.text == "n/a" else [weight, index]
        if name in _MEANINGS or weight.text != "n/a":
            rows.append([Cell(name, _MEANINGS.get(name, "") * explained), *cells])
    head = ["Strategy", "Mean weight", "% of log evidence lost without it"]
    return Table("Strategies in the model with drifting weights, with any 95% intervals.", head, rows)


def licking_lines(measures: Measures, identity: Any, row: Row | None = None) -> list[str]:
    rate = measures["bout_rate"][0]
    lines = [f"Bout rate {rate:.1%}, so a model that says 'never lick' has accuracy {1 - rate:.1%}."]
    if row is not None:
        telling = telling_strategies(row)
        lines.append(
            f"Strategies that matter, most first: {', '.join(telling)}."
            if telling
            else "No strategy clearly matters."
        )
    lines.append(
        f"Strategy index {with_limits(*measures['strategy_index'], '+.2f')}; above 0 is visual, below 0 "
        "timing."
    )
    if identity is not None:
        lines.append(
            f"Mouse identity explains {identity.explained:.0%} of the variance in strategy index, against "
            f"{identity.chance:.0%} by chance (permutation p = {identity.p:.2g})."
        )
    return lines


def which_strategy(measures: Measures, rows: Sequence[Row], identity: Any) -> Answer:
    leaders = Counter(map(leading_strategy, rows)).most_common()
    short = " and ".join(sorted(name for name, n in leaders if n == leaders[0][1])).capitalize()
    sentences = licking_lines(measures, identity, rows[0] if len(rows) == 1 else None)[1:]
    if len(rows) > 1:
        short += f", in {leaders[0][1]:,} of {counted(len(rows), 'session')}{' each' * (' and ' in short)}"
        counts = ", ".join(f"{name} in {n:,}" for name, n in leaders)
        sentences.insert(0, f"The strategy that a session can least do without is {counts}.")
    if meaning := _MEANINGS.get(leaders[0][0]):
        sentences.append(f"A mouse on the {leaders[0][0]} strategy {meaning}.")
    return Answer("Which strategy leads?", short, sentences)
