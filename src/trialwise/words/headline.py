"""How well the outcome is predicted."""

from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measurement
from trialwise.models.info import BASELINE
from trialwise.options import worded
from trialwise.results.judged import Judged, Score
from trialwise.results.population import Subject
from trialwise.results.result import Result
from trialwise.results.unit import Unit
from trialwise.text import Answer, Jargon, capitalised, joined, with_limits
from trialwise.words.names import model_phrase, split_words

CHANCE = 0.5
_NOT_CLEARLY = "not clearly better than chance"


def beats_chance(auc: Measurement) -> bool:
    return auc.low > CHANCE


def against_chance(auc: Measurement) -> str:
    if not auc.has_interval:
        return "with no interval to test against chance"
    if beats_chance(auc):
        return "better than chance"
    return "worse than chance" if auc.high < CHANCE else _NOT_CLEARLY


def ranking_sentence(result: Result, score: Score, auc: Measurement) -> str:
    """Return what a score's or a model's AUC over the rows of a table means."""
    is_model = bool(result.about.models)
    subject = f"the {score.name} model" if is_model else repr(score.name)
    interval = f" (95% interval {auc.low:.1%} to {auc.high:.1%})" if auc.has_interval else ""
    sentence = (
        f"Given one positive and one negative row at random, {subject} ranks the positive higher "
        f"{auc.value:.1%} of the time{interval}; guessing gives 50%."
    )
    if not auc.high < CHANCE:
        return sentence
    if is_model:
        advice = "what it learns does not carry to other rows"
    elif score.lower:
        advice = worded("should it be without lower=?")
    else:
        advice = worded("check which outcome is the positive one, or whether lower means positive (lower=)")
    return f"{sentence} That is worse than guessing: {advice}."


def how_well(result: Result, subject: Subject, judged: Judged | None = None) -> Answer:
    """Return the headline. Its first sentence says what the AUC means, and the rest qualify it.

    `judged` is given where the subject is a table's only unit, so that the answer is about the table's rows.
    """
    question = f"How well is {result.about.outcome} predicted?"
    auc = subject.estimates.get(q.AUC, BASELINE)
    if not auc.is_known:
        return Answer(question, "There is no AUC", ["No held-out stretch holds both outcomes."], [Jargon.AUC])
    split = split_words(subject)
    jargon = [Jargon.AUC, *split.jargon]
    if auc.has_interval:
        jargon.append(Jargon.INTERVAL)

    if judged is not None:
        jargon.append(Jargon.HELD_OUT)
        if judged.other_split is not None:
            return Answer(question, *_on_either_split(result, subject, judged), jargon)
        how_well = against_chance(auc)
        short = f"{result.about.outcome} is predicted {how_well}: held-out AUC {with_limits(*auc.limits)}"
        meaning = ranking_sentence(result, judged.score(BASELINE), auc)
        qualifications = _within_groups(judged)
    else:
        short = f"{against_chance(auc)}: AUC {with_limits(*auc.limits)}"
        if not auc.has_interval:
            short = f"AUC {auc.value:.3f}, {against_chance(auc)}"
        on_average = " on average" if len(subject.units) > 1 else ""
        meaning = (
            f"On {split.title}, {model_phrase(result, BASELINE)} rank a positive trial above a negative one "
            f"{auc.value:.1%} of the time{on_average}; guessing gives 50%."
        )
        qualifications = _each_unit_alone(result, subject, auc)

    # That AUC is the baseline's, which must not speak for a model that does beat chance.
    better = _models_that_beat_chance(result, subject)
    if auc.has_interval and not beats_chance(auc) and better:
        short = f"With {model_phrase(result, BASELINE)}, {short}"
        qualifications.insert(0, f"It is better than chance with {joined(better)}.")
    elif judged is None:
        short = capitalised(short)
    return Answer(question, short, [meaning, *qualifications], jargon)


def _models_that_beat_chance(result: Result, subject: Subject) -> list[str]:
    aucs = {model: subject.estimates.get(q.AUC, model) for model in result.model_names}
    return [
        f"{model_phrase(result, model)}, at {with_limits(*auc.limits)}"
        for model, auc in aucs.items()
        if beats_chance(auc)
    ]


def _each_unit_alone(result: Result, subject: Subject, auc: Measurement) -> list[str]:
    def is_predicted(unit: Unit) -> bool:
        return any(beats_chance(unit.estimates.get(q.AUC, model)) for model in result.model_names)

    if len(subject.units) == 1:
        return []
    at_chance = [unit.name for unit in subject.units if not is_predicted(unit)]
    if at_chance:
        units = counted(len(at_chance), result.unit_noun)
        return [f"No model is clearly better than chance for {units}: {joined(at_chance)}."]
    if not auc.has_interval:
        units = counted(len(subject.units), result.unit_noun)
        return [f"Taken alone, each of the {units} is predicted better than chance."]
    return []


def _within_groups(judged: Judged) -> list[str]:
    within = judged.estimates.get(q.AUC_WITHIN_GROUPS, BASELINE)
    if not within.is_known:
        return []
    return [f"That is for two rows from any groups. Within one group, the AUC is {within.value:.3f}."]


def _on_either_split(result: Result, subject: Subject, judged: Judged) -> tuple[str, list[str]]:
    """Return the short answer and its sentence where the AUC depends on whether the rows' order is time's."""
    assert judged.other_split is not None
    used = subject.estimates.get(q.AUC, BASELINE)
    other = judged.estimates.get(q.AUC, BASELINE, split=judged.other_split.name)
    agree = against_chance(used) == against_chance(other)
    how_well = against_chance(used) if agree else _NOT_CLEARLY
    short = (
        f"{result.about.outcome} is predicted {how_well}: held-out AUC "
        f"{with_limits(*used.limits)} on {subject.units[0].splits[0].description}, but "
        f"{with_limits(*other.limits)} on {judged.other_split.description}"
    )
    advice = (
        "Which holds depends on what the order of the rows means. If it is time, pass ordered=True, "
        "and go by the blocks. If it is not, pass ordered=False, and go by the random folds."
    )
    return short, [worded(advice)]
