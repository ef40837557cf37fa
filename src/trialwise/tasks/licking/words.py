"""What only the licking task says: strategies, and the AUC under its three splits."""

from collections import Counter

from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.models.info import BASELINE, DRIFTING
from trialwise.results.population import Subject
from trialwise.results.unit import Unit
from trialwise.tasks.licking import quantities as licking
from trialwise.text import EMPTY, Answer, Cell, Jargon, Table, number, number_cell, with_limits
from trialwise.words.models import cell

TELLING_EVIDENCE = (
    3.0  # A strategy matters if dropping it costs this much log evidence: a Bayes factor of 20.
)
_MEANINGS = {
    "bias": "licks whatever is shown",
    "visual": "licks at a change",
    "omission": "licks at an omitted image",
    "post_omission": "licks just after one",
    "timing": "licks after a wait",
}


def size(unit: Unit) -> str:
    count = unit.estimates.count
    return (
        f"{count(licking.N_IMAGES):,} images, {count(q.N_SCORED):,} scored, {count(licking.N_BOUTS):,} bouts"
    )


def rates_sentence(unit: Unit) -> str:
    hits = number(unit.estimates.get(licking.HIT_RATE).value, ".1%")
    false_alarms = number(unit.estimates.get(licking.FALSE_ALARM_RATE).value, ".1%")
    return f"Hit rate {hits}, false-alarm rate {false_alarms}."


def bout_rate_sentence(subject: Subject) -> str:
    rate = subject.estimates.get(licking.BOUT_RATE).value
    accuracy = subject.estimates.get(licking.NEVER_LICK_ACCURACY).value
    return f"Bout rate {rate:.1%}, so a model that says 'never lick' has accuracy {accuracy:.1%}."


def telling_strategies(unit: Unit) -> list[str]:
    """Return the strategies that matter in a session, most first."""
    losses = unit.estimates.by_term(q.EVIDENCE_LOSS, DRIFTING)
    telling = [term for term, loss in losses.items() if loss.value > TELLING_EVIDENCE]
    return sorted(telling, key=lambda term: -losses[term].value)


def leading_strategy(unit: Unit) -> str:
    return next(iter(telling_strategies(unit)), "none clearly")


def strategy_sentences(subject: Subject) -> list[str]:
    sentences = []
    if isinstance(subject, Unit):
        telling = ", ".join(telling_strategies(subject))
        sentences.append(
            f"Strategies that matter, most first: {telling}." if telling else "No strategy clearly matters."
        )
    index = with_limits(*subject.estimates.get(licking.STRATEGY_INDEX).limits, "+.2f")
    sentences.append(f"Strategy index {index}; above 0 is visual, below 0 timing.")
    share = subject.estimates.get(q.VARIANCE_SHARE)
    if share.is_known:
        by_chance = subject.estimates.get(q.VARIANCE_SHARE_BY_CHANCE).value
        sentences.append(
            f"Mouse identity explains {share.value:.0%} of the variance in strategy index, against "
            f"{by_chance:.0%} by chance (permutation p = {share.p:.2g})."
        )
    return sentences


def which_strategy(subject: Subject) -> Answer:
    leaders = Counter(map(leading_strategy, subject.units)).most_common()
    commonest, n_sessions = leaders[0]
    tied = sorted(name for name, count in leaders if count == n_sessions)
    short = " and ".join(tied).capitalize()
    sentences = strategy_sentences(subject)
    if len(subject.units) > 1:
        short += f", in {n_sessions:,} of {counted(len(subject.units), 'session')}"
        if len(tied) > 1:
            short += " each"
        tally = ", ".join(f"{name} in {count:,}" for name, count in leaders)
        sentences.insert(0, f"The strategy that a session can least do without is {tally}.")
    if commonest in _MEANINGS:
        sentences.append(f"A mouse on the {commonest} strategy {_MEANINGS[commonest]}.")
    has_interval = subject.estimates.get(licking.STRATEGY_INDEX).has_interval
    return Answer("Which strategy leads?", short, sentences, [Jargon.INTERVAL] if has_interval else [])


def split_table(subject: Subject) -> Table:
    estimates = subject.estimates
    rows = []
    for split, title in licking.SPLITS.items():
        aucs = [cell(estimates.get(q.AUC, model, split=split)) for model in licking.PAPERS_MODELS]
        rows.append([Cell(title), *aucs, cell(estimates.get(licking.AUC_GAIN, split=split))])
    in_sample = [cell(estimates.get(q.AUC_IN_SAMPLE, model)) for model in licking.PAPERS_MODELS]
    rows.append([Cell("in-sample"), *in_sample, EMPTY])
    caption = (
        "The AUC under each split, with 95% intervals. Blocks predict an unseen stretch, random folds a "
        "missing image, and a forecast the next image. In-sample scores are not held out, so they flatter."
    )
    return Table(caption, ["AUC under", BASELINE, DRIFTING, f"{DRIFTING} minus {BASELINE}"], rows)


def strategy_table(subject: Subject, explained: bool) -> Table:
    """Return each weight and each term's index. A term with several levels has a row of its own."""
    weights = subject.estimates.by_term(q.WEIGHT, DRIFTING)
    indices = subject.estimates.by_term(q.INDEX, DRIFTING)
    rows = []
    for term in dict.fromkeys([*weights, *indices]):
        name = Cell(term, _MEANINGS.get(term, "") if explained else "")
        if term in weights and not weights[term].is_known:
            if term in _MEANINGS:
                rows.append([name, Cell("never occurs"), EMPTY])
            continue
        weight = number_cell(*weights[term].limits, "+.2f") if term in weights else EMPTY
        rows.append([name, weight, cell(indices[term]) if term in indices else EMPTY])
    head = ["Strategy", "Mean weight", "% of log evidence lost without it"]
    return Table("Strategies in the model with drifting weights, with any 95% intervals.", head, rows)
