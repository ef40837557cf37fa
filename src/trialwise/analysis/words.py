"""Results in plain words, for the terminal and the report alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trialwise.analysis.settings import MODELS, SPLIT_TITLES, SPLITS
from trialwise.errors import plain
from trialwise.licking.design import STRATEGIES

# A strategy matters where dropping it costs this much log evidence: a Bayes factor of 20.
TELLING_EVIDENCE = 3.0


def is_missing(value: Any) -> bool:
    return value is None or value != value


def number(value: Any, form: str = ".3f") -> str:
    return "n/a" if is_missing(value) else format(value, form)


def with_limits(value: Any, low: Any, high: Any, form: str = ".3f") -> str:
    """Write '0.694 (0.660 to 0.728)', or the value alone where there is no interval."""
    return number(value, form) + ("" if is_missing(low) else f" ({low:{form}} to {high:{form}})")


def aligned(rows: Iterable[Sequence[str]]) -> str:
    """Lay rows of text out in columns."""
    table = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def auc_sentence(subject: str, auc: float, low: Any, high: Any) -> str:
    """Say what an AUC means."""
    sureness = "" if is_missing(low) else f" (95% interval {low:.1%} to {high:.1%})"
    sentence = (
        f"Given one positive and one negative row at random, {subject} ranks the positive higher "
        f"{auc:.1%} of the time{sureness}; guessing gives 50%."
    )
    if not is_missing(low) and high < 0.5:
        return sentence + " That is worse than guessing: check which outcome is the positive one."
    return sentence


def gain_verdict(low: Any, high: Any) -> str:
    """What an interval for dynamic minus static says of drifting weights."""
    if is_missing(low):
        return "cannot tell"
    return "drift helps" if low > 0 else "drift hurts" if high < 0 else "no clear difference"


def evidence_losses(row: Mapping[str, Any]) -> dict[str, float]:
    """The log evidence that a session loses without each strategy, from its summary row."""
    return {name: -row[f"{name}_index"] * row["log_evidence"] / 100 for name in STRATEGIES[1:]}


def telling_strategies(row: Mapping[str, Any]) -> list[str]:
    """Those that matter in a session, most first."""
    losses = evidence_losses(row)
    return sorted((name for name in losses if losses[name] > TELLING_EVIDENCE), key=lambda n: -losses[n])


def strategy_sentence(row: Mapping[str, Any]) -> str:
    """Say which strategies matter in a session, from its summary row."""
    telling = telling_strategies(row)
    found = (
        f"Strategies that matter, most first: {', '.join(telling)}."
        if telling
        else "No strategy clearly matters."
    )
    return (
        f"{found} Strategy index {number(row['strategy_index'], '+.2f')} (above 0 is visual, below 0 timing)."
    )


def describe_session(row: Mapping[str, Any]) -> str:
    """A session's summary row as text."""
    aucs = [["AUC (95% interval)", *MODELS, "dynamic minus static", ""]]
    aucs.append(["in-sample", *(number(row[f"{model}_auc_in_sample"]) for model in MODELS), "", ""])
    for split, suffix in SPLITS.items():
        *scores, gain = (
            [row[f"{name}{suffix}{end}"] for end in ("", "_low", "_high")]
            for name in ("static_auc", "dynamic_auc", "gain")
        )
        cells = [with_limits(*score) for score in scores]
        title = f"held out: {SPLIT_TITLES[split]}"
        aucs.append([title, *cells, with_limits(gain[0], gain[1], gain[2], "+.3f"), gain_verdict(*gain[1:])])
    strategies = [["strategy", "mean weight", "drift (sigma)", "evidence lost without it"]]
    for name in STRATEGIES:
        lost = "" if name == "bias" else number(row[f"{name}_index"] / 100, "+.2%")
        strategies.append([name, number(row[f"weight_{name}"], "+.2f"), number(row[f"sigma_{name}"]), lost])
    lines = [
        f"Session {plain(row['session'])}: {row['n_images']:,} images, {row['n_scored']:,} scored, "
        f"{row['n_bouts']:,} bouts ({row['design']} design).",
        f"Bout rate {row['bout_rate']:.1%}, so a model that says 'never lick' has accuracy "
        f"{row['never_lick_accuracy']:.1%}.",
        "",
        aligned(aucs),
        "",
        aligned(strategies),
        "",
        strategy_sentence(row),
    ]
    return "\n".join(lines if is_missing(row["notes"]) else [*lines, f"Notes: {plain(row['notes'])}"])
