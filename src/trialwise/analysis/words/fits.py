"""What `fit` finds, from its JSON."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from trialwise.analysis.verdict import phrase
from trialwise.analysis.words.scores import (
    Entries,
    Entry,
    auc_table,
    comparison_table,
    counts_sentence,
    cutoff_sentences,
    entry_notes,
    probability_table,
    short_cutoffs,
)
from trialwise.analysis.words.study import describe_population
from trialwise.analysis.words.text import (
    Answer,
    Cell,
    Table,
    against_chance,
    estimate,
    is_missing,
    joined,
    limits_in,
    number,
    p_value,
    screen,
    with_limits,
)
from trialwise.errors import counted
from trialwise.models.registry import BASELINE
from trialwise.options import worded
from trialwise.terms.encoding import INTERCEPT

if TYPE_CHECKING:
    from trialwise.analysis.population import Population

_MOST_NOTES = 6


def entries_of(result: Entry) -> Entries:
    return {found["model"]: found for found in result["models"]}


def fit_answers(result: Entry) -> list[Answer]:
    """How well the outcome is predicted, which model does it best, and where to cut."""
    entries, outcome = entries_of(result), result["outcome"]
    first, other = entries[BASELINE], result.get("other_split")
    auc, low, high = limits_in(first, "auc")
    short = f"{outcome} is predicted {against_chance(low, high)}: held-out AUC {with_limits(auc, low, high)}"
    sentences = [first["sentence"]]
    if not is_missing(within := first.get("auc_within_groups")):
        sentences.append(f"That is for two rows from any groups. Within one group, the AUC is {within:.3f}.")
    if other:
        both = [(found["cv_description"], limits_in(found, "auc")) for found in (first, other)]
        agreed = {against_chance(*limits[1:]) for _, limits in both}
        how = agreed.pop() if len(agreed) == 1 else "not clearly better than chance"
        aucs = ", but ".join(f"{with_limits(*limits)} on {split}" for split, limits in both)
        short = f"{outcome} is predicted {how}: held-out AUC {aucs}"
        sentences = [
            worded(
                "Which holds depends on what the order of the rows means. If it is time, pass ordered=True, "
                "and go by the blocks. If it is not, pass ordered=False, and go by the random folds."
            )
        ]
    answers = [Answer(f"How well is {outcome} predicted?", short, sentences)]
    if result.get("verdict"):
        best = result["best_model"]
        named = phrase(best).capitalize() if best else "Cannot tell"
        named += f", tied with {joined(tied)}" if (tied := result.get("tied_models")) else ""
        answers.append(Answer("Which model predicts best?", named, result["verdict"]))
    name = result.get("best_model") or BASELINE
    if (
        not is_missing(low)
        and low > 0.5
        and (sentences := cutoff_sentences("a probability of", entries[name]))
    ):
        threshold = number(entries[name]["best_threshold"]["threshold"], ".15g")
        answers.append(Answer("Where should the cut-off be?", threshold, sentences))
    return answers


def split_sentences(result: Entry) -> list[str]:
    first = result["models"][0]
    where = " within each group" if "groups" in first else ""
    held_out = f"{counted(first['n_test'], 'row')} held out, {first['positives_test']:,} positive"
    return [f"Judged on {first['cv_description']}{where}: {held_out}. {first['cv_reason']}".strip()]


def odds_table(found: Entry) -> Table:
    """One model's weights. One that the prior sets is no finding, and is marked."""
    rows = []
    for name, weight in found["weights"].items():
        low, high, p, odds, odds_low, odds_high = (
            (found.get(key) or {}).get(name)
            for key in (
                "weight_low",
                "weight_high",
                "weight_p",
                "odds_ratio",
                "odds_ratio_low",
                "odds_ratio_high",
            )
        )
        cells = [
            estimate(weight, low, high, "+#.3g"),
            estimate(odds, odds_low, odds_high, "#.3g"),
            p_value(p),
        ]
        if name == INTERCEPT:
            cells[1] = Cell("")
        if is_missing(weight):
            cells = [Cell("none", "redundant or constant"), Cell(""), Cell("")]
        elif name in found.get("set_by_prior", ()):
            cells = [Cell(cells[0].text, "set by the prior"), Cell(""), Cell("")]
        rows.append([Cell(name), *cells])
    source = f" Errors come from {found['errors_from']}." if found.get("errors_from") else ""
    caption = (
        f"The {found['model']} model's weights, with 95% intervals. An odds ratio is for one unit "
        f"more.{source}"
    )
    return Table(caption, ["Predictor", "Weight (95% interval)", "Odds ratio", "p"], rows, len(rows) > 20)


def ablation_table(entries: Entries) -> Table | None:
    ablated = {name: found["ablation"] for name, found in entries.items() if found.get("ablation")}
    rows = [
        [Cell(parts[0]["term"]), *(estimate(*limits_in(part, "bits_loss"), "+.4f") for part in parts)]
        for parts in zip(*ablated.values(), strict=True)
    ]
    caption = (
        "The held-out bits a row that each model loses when it is refitted without a term, with 95% "
        "intervals."
    )
    return Table(caption, ["Bits lost without", *ablated], rows) if rows else None


def parameter_tables(found: Entry) -> list[Table]:
    """What a model has beside one set of weights: drifts, lapses or states."""
    name, tables = found["model"], []
    if found.get("sigma"):
        rows = [
            [Cell(column), estimate(weight, form="+#.3g"), estimate(found["sigma"][column], form=".3g")]
            for column, weight in found["weights"].items()
        ]
        head = [f"In the {name} model", "Mean weight", "Drift a trial (SD)"]
        tables.append(Table("Drifting weights, averaged over trials.", head, rows))
    if lapses := found.get("lapses"):
        rows = [
            [Cell(r["side"].replace("_", " ")), estimate(r["rate"], r.get("low"), r.get("high"))]
            for r in lapses
        ]
        tables.append(
            Table("How far the curve stays from 0 and from 1.", ["Lapses", "Rate (95% interval)"], rows)
        )
    if states := found.get("states"):
        rows = [
            [Cell(column), *(estimate(w, form="+#.3g") for w in weights)]
            for column, weights in found["weights"].items()
        ]
        rows.append([Cell("share of trials"), *(estimate(r["occupancy"], form=".0%") for r in states)])
        rows.append([Cell("trials a visit"), *(estimate(r["dwell_time"], form=",.0f") for r in states)])
        tables.append(
            Table("Each state's weights.", [f"In {name}", *(f"State {r['state']}" for r in states)], rows)
        )
    return tables


def left_out_lines(rows: list[Mapping[str, Any]], key: str) -> list[str]:
    """Each unit that was skipped or failed, with the reason."""
    return [f"{row['status']}: {row[key]}: {row['message']}" for row in rows if row["status"] != "ok"]


def describe_fit(result: Entry, population: "Population | None", positive: object = None) -> str:
    entries, notes = entries_of(result), list(result["notes"])
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"The JSON has {len(notes) - _MOST_NOTES + 1:,} more notes."]
    counts = [counts_sentence(result, positive), *split_sentences(result)]
    ending = [*left_out_lines(result.get("left_out", []), "unit"), *notes]
    if population is not None and population.cohorts[0].n_sessions > 1:
        return "\n\n".join(
            [
                describe_population(population.cohorts, population.contrasts, population.trends),
                screen([*counts, *ending]),
            ]
        )
    answers, best = fit_answers(result), entries[result.get("best_model") or BASELINE]
    pairs = comparison_table([pair for pair in result["comparisons"] if pair["b"] == BASELINE])
    shown = {best["model"]: best}
    return screen(
        [f"{answers[0].short}.", *answers[0].sentences, *result.get("verdict", ()), *counts],
        auc_table(entries, result["threshold"]).only("AUC (", "Bits", "Pooled", "Accuracy"),
        pairs and pairs.only("AUC", "Bits"),
        odds_table(entries[BASELINE]),
        *parameter_tables(best),
        ablation_table({BASELINE: entries[BASELINE]} | shown),
        probability_table(shown),
        short_cutoffs(shown, result["threshold"]),
        [*entry_notes(entries, result["comparisons"]), *ending],
    )
