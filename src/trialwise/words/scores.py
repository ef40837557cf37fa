"""The answers of `score`, and the one on cut-offs that `fit` shares."""

import math

from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Cutoff, Measurement
from trialwise.estimates.quantity import Quantity
from trialwise.results.judged import Judged, Score
from trialwise.results.result import Result
from trialwise.text import Answer, Jargon, joined, number, with_limits
from trialwise.words.groups import CLEAR_P
from trialwise.words.headline import CHANCE, against_chance, beats_chance, ranking_sentence

_MOST_NAMED = 4


def score_answers(result: Result, judged: Judged) -> list[Answer]:
    """Return how well the top score predicts, whether the scores differ, and where to cut."""
    top = judged.ranked()[0]
    answers = [
        _how_well(result, judged, top),
        _whether_scores_differ(judged),
        where_to_cut(judged, top, top.name),
    ]
    return [answer for answer in answers if answer is not None]


def where_to_cut(judged: Judged, score: Score, called: str) -> Answer | None:
    """Return a score's best cut-off. The sentence speaks of the score as it is `called`."""

    def rate(quantity: Quantity, cutoff: Cutoff) -> Measurement:
        return judged.estimates.get(quantity, score.name, cutoff=cutoff)

    best = judged.estimates.get(q.THRESHOLD, score.name, cutoff=Cutoff.BEST)
    if not best.is_known:
        return None
    threshold = number(best.value, q.THRESHOLD.form)
    required = judged.rule.required
    rule = "by Youden's index" if required is None else f"for a {required[0]} of {required[1]:.4g}"
    sensitivity, specificity = (rate(quantity, Cutoff.BEST).value for quantity in q.RATES[:2])
    expected = [
        with_limits(*rate(quantity, Cutoff.BEST_ON_NEW_ROWS).limits, ".1%") for quantity in q.RATES[:2]
    ]
    sentence = (
        f"Best cut-off, {rule}: {called} {'at most' if score.lower else 'at least'} {threshold}, with "
        f"sensitivity {sensitivity:.1%} and specificity {specificity:.1%} on these rows. On new rows, expect "
        f"{expected[0]} and {expected[1]}."
    )
    return Answer("Where should the cut-off be?", threshold, [sentence], [Jargon.INTERVAL])


def whether_subgroups_differ(judged: Judged) -> Answer | None:
    if not judged.subgroups:
        return None
    tested = [each for each in judged.subgroup_contrasts if not math.isnan(each.difference.p_adjusted)]
    clear = [each for each in tested if each.difference.p_adjusted < CLEAR_P]
    clear.sort(key=lambda each: each.difference.p_adjusted)

    sentences = []
    for contrast in clear[:_MOST_NAMED]:
        gap = contrast.difference
        better, worse = _in_order(contrast.a, contrast.b, gap.value > 0)
        sentences.append(
            f"{gap.measure.model} ranks better where {contrast.by} is {better} than where it is {worse}, by "
            f"{abs(gap.value):.3f} in AUC."
        )
    if tested and not clear:
        sentences.append("That does not show that there is no difference.")
    unsure = [
        f"{auc.measure.model} where {subgroup.by} is {subgroup.level}"
        for subgroup, auc in judged.subgroup_aucs()
        if not beats_chance(auc)
    ]
    if unsure:
        sentences.append(f"Not clearly better than chance: {joined(unsure, _MOST_NAMED)}.")

    columns = joined(dict.fromkeys(subgroup.by for subgroup in judged.subgroups))
    short = _tally(len(clear), counted(len(tested), "test"), any_tested=bool(tested))
    return Answer(f"Does the AUC differ with {columns}?", short, sentences)


def _how_well(result: Result, judged: Judged, top: Score) -> Answer:
    aucs = {score: judged.estimates.get(q.AUC, score.name) for score in judged.scores}
    backwards = [score for score, auc in aucs.items() if score != top and auc.high < CHANCE]
    sentences = [ranking_sentence(result, score, aucs[score]) for score in (top, *backwards)]
    auc = aucs[top]
    question = f"How well does the {'score' if len(aucs) == 1 else 'top score'} predict?"
    short = (
        f"{top.name} predicts {result.about.outcome} {against_chance(auc)}: AUC {with_limits(*auc.limits)}"
    )
    return Answer(
        question, short, sentences, [Jargon.AUC, Jargon.INTERVAL] if auc.has_interval else [Jargon.AUC]
    )


def _whether_scores_differ(judged: Judged) -> Answer | None:
    in_auc = judged.estimates.select(q.DIFFERENCE_IN[q.AUC])
    if not in_auc:
        return None
    sentences = []
    n_differing = 0
    for gap in sorted(in_auc, key=lambda gap: 1 if math.isnan(gap.p_adjusted) else gap.p_adjusted):
        clear = _clear_differences(judged, gap, len(in_auc))
        sentences += clear
        n_differing += bool(clear)
    any_tested = any(not math.isnan(gap.p_adjusted) for gap in in_auc)
    if any_tested and not sentences:
        sentences = ["No pair differs clearly, allowing for their number."]
    short = _tally(n_differing, counted(len(in_auc), "pair"), any_tested)
    return Answer("Do the scores differ?", short, sentences[:_MOST_NAMED])


def _clear_differences(judged: Judged, in_auc: Measurement, n_pairs: int) -> list[str]:
    """Return a sentence for each way in which one pair of scores clearly differs."""
    a = str(in_auc.measure.model)
    b = str(in_auc.measure.versus)
    sentences = []
    if in_auc.p_adjusted < CLEAR_P:
        better, worse = _in_order(a, b, in_auc.value > 0)
        sentences.append(f"{better} ranks better than {worse}, by {abs(in_auc.value):.3f} in AUC.")
    in_loss = judged.estimates.get(q.DIFFERENCE_IN[q.LOG_LOSS], a, versus=b)
    if in_loss.p * n_pairs < CLEAR_P:
        better, worse = _in_order(a, b, in_loss.value < 0)
        sentences.append(
            f"{better} gives truer probabilities than {worse}, by {abs(in_loss.value):.3f} in log loss."
        )
    return sentences


def _in_order(a: str, b: str, a_is_better: bool) -> tuple[str, str]:
    return (a, b) if a_is_better else (b, a)


def _tally(n_clear: int, out_of: str, any_tested: bool) -> str:
    if n_clear:
        return f"Yes, in {n_clear:,} of {out_of}"
    return "Not clearly" if any_tested else "Cannot tell"
