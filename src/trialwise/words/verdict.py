"""Which model predicts best."""

from collections import Counter

from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measurement
from trialwise.models.info import BASELINE
from trialwise.results.population import Cohort, Subject
from trialwise.results.result import Result
from trialwise.text import Answer, Jargon, joined, with_limits
from trialwise.words.names import model_phrase, model_title, split_words

_QUESTION = "Which model predicts best?"


def bits_gain(subject: Subject, model: str) -> Measurement:
    """Return a model's bits over the baseline's, on the split that the verdict rests on."""
    return subject.estimates.get(q.BITS_GAIN, model, split=subject.verdict_split)


def verdict_sentences(result: Result, subject: Subject) -> list[str]:
    """Return the verdict, and then which models are tied with it and which do harm."""
    verdict = subject.verdict
    if verdict is None:
        return []
    split = split_words(subject, subject.verdict_split).title
    baseline = model_phrase(result, BASELINE)
    named = verdict.best or verdict.leader
    title = model_title(result, named)
    gain = f"{with_limits(*bits_gain(subject, named).limits, '+.3f')} bits a trial over {baseline}"
    if verdict.best is None:
        margin = "" if named == BASELINE else f", by {gain}"
        return [f"No model can be named, for want of an interval. On {split}, {title} is ahead{margin}."]

    reason = "no other model clearly predicts better" if named == BASELINE else f"it gains {gain}"
    sentences = [f"Best model: {title}. On {split}, {reason}."]
    if verdict.tied:
        why_not_named = "" if verdict.best == verdict.leader else ", but less simple"
        sentences.append(f"Not clearly behind{why_not_named}: {joined(verdict.tied)}.")
    if verdict.harmful:
        sentences.append(f"Clearly worse than {baseline}: {joined(verdict.harmful)}.")
    return sentences


def brief_verdict(result: Result, subject: Subject) -> str:
    """Return the one sentence that names a model, or nothing if none can be named."""
    return verdict_sentences(result, subject)[0] if subject.best_model else ""


def which_model(result: Result, subject: Subject) -> Answer | None:
    if len(result.about.models) < 2:
        return None
    if not subject.estimates.select(q.BITS):
        reason = "These results have no bits, which a verdict needs. Run the analysis again."
        return Answer(_QUESTION, "Cannot tell", [reason])
    verdict = subject.verdict
    if verdict is None:
        return Answer(_QUESTION, "Cannot tell", [])

    short = "Cannot tell" if verdict.best is None else model_phrase(result, verdict.best).capitalize()
    if verdict.tied:
        short += f", tied with {joined(verdict.tied)}"
    sentences = verdict_sentences(result, subject)
    if isinstance(subject, Cohort):
        sentences += _each_unit_alone(result, subject)

    jargon = list(split_words(subject, subject.verdict_split).jargon)
    if (verdict.best or verdict.leader) != BASELINE:
        jargon.append(Jargon.BITS)
    return Answer(_QUESTION, short, sentences, jargon)


def _each_unit_alone(result: Result, cohort: Cohort) -> list[str]:
    wins = Counter(unit.best_model or "none" for unit in cohort.units)
    tally = joined(f"{name} in {count:,}" for name, count in wins.most_common())
    sentences = [f"Taking each {result.unit_noun} alone: {tally}."]
    if cohort.best_model is not None:
        harmed = [unit.name for unit in cohort.units if bits_gain(unit, cohort.best_model).high < 0]
        if harmed:
            sentences.append(
                f"It is clearly worse than {model_phrase(result, BASELINE)} for "
                f"{counted(len(harmed), result.unit_noun)}: {joined(harmed)}."
            )
    return sentences
