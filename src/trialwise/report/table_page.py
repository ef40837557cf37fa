"""The reports of `score` and `fit`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from trialwise.analysis.words import gain_verdict, is_missing, number, with_limits
from trialwise.errors import counted
from trialwise.plot.curves import draw_calibration, draw_roc, precision_recall
from trialwise.plot.predictions import as_scored
from trialwise.plot.style import GREY
from trialwise.report.findings import Row, how_sure
from trialwise.report.methods import fit_methods, score_methods
from trialwise.report.page import Answer, Cell, Page, Section, Table, estimate
from trialwise.report.pictures import SQUARE, Picture, picture
from trialwise.report.slider import slider_stops
from trialwise.report.study_pictures import CALIBRATION_CAPTION
from trialwise.report.table_weights import leading_predictor, weights_section
from trialwise.store.results import TableResults

_MOST_CURVES = 7  # As many as there are colours.
_MOST_NAMED = 4


def table_page(results: TableResults) -> Page:
    result, settings, predictions = results.result, results.settings, results.predictions
    subtitle = f"{settings['table']}: {counted(result['n'], 'row')}, {result['positives']:,} positive."
    if results.weights is None:
        judged = {found["name"]: found for found in result["scores"]}
        scores, y = {name: predictions[name] for name in judged}, predictions[result["outcome"]]
        title, answers = f"Scores for {result['outcome']}", _score_answers(judged, result["comparisons"])
        weights, methods = [], score_methods(settings, result)
    else:
        judged = {found["model"]: found for found in result["models"]}
        scores = {name: predictions[f"{name}_prediction"] for name in judged}
        y = predictions["observed"].mask(scores["static"].isna())
        title, answers = f"Predicting {result['outcome']}", _fit_answers(judged, result["comparisons"])
        answers.append(leading_predictor(results.weights))
        weights, methods = [weights_section(results, results.weights)], fit_methods(settings, result)

    threshold, comparisons = result["threshold"], result["comparisons"]
    tables = [_judgement_table(judged, threshold), *([_comparison_table(comparisons)] if comparisons else [])]
    notes = [*(c["note"] for c in comparisons), *result.get("notes", [])]
    said = {found["interval_note"] for found in judged.values()}
    highest = _ranked(judged)[:_MOST_CURVES]
    drawn = {name: column for name, column in scores.items() if name in highest}
    sections = [
        Section(
            "The answer",
            answers,
            tables=tables,
            notes=[n for n in dict.fromkeys(notes) if n and n not in said],
        ),
        Section("Figures", pictures=_pictures(judged, drawn, y)),
        Section("Choose a threshold", widget="slider"),
        *weights,
        Section("Methods", paragraphs=methods),
    ]
    colours = {s.name: s.style["color"] for s in as_scored(drawn, y)}
    sliders = [
        {"name": name, "colour": colours.get(name, GREY)}
        | slider_stops(scores[name], y, None if is_missing(found["accuracy"]) else threshold)
        for name, found in judged.items()
    ]
    return Page(title, subtitle, sections, data={"sliders": sliders})


def _limits(found: Row) -> tuple[Any, Any, Any]:
    return found["auc"], found["auc_low"], found["auc_high"]


def _p_value(p: float | None) -> Cell:
    return Cell("under 1e-300", key=0) if p == 0 else estimate(p, form=".3g")._replace(key=p)


def _ranked(judged: Mapping[str, Row]) -> list[str]:
    return sorted(judged, key=lambda name: -judged[name]["auc"])


def _how_sure(judged: Mapping[str, Row]) -> Answer:
    notes = list(dict.fromkeys(filter(None, (found["interval_note"] for found in judged.values()))))
    named = _ranked(judged)[:_MOST_NAMED]
    which = [f"These are the {len(named)} highest of {len(judged)}."] if len(named) < len(judged) else []
    return how_sure({name: _limits(judged[name]) for name in judged if name in named}, which + notes, notes)


def _score_answers(judged: Mapping[str, Row], comparisons: Sequence[Row]) -> list[Answer]:
    best = _ranked(judged)[0]
    question = (
        "How well does the score predict?" if len(judged) == 1 else "How well does the top score predict?"
    )
    short = f"AUC {judged[best]['auc']:.3f} for {best}"
    answers = [Answer(question, short, [judged[best]["sentence"]]), _how_sure(judged)]
    if comparisons:
        tested = [c for c in comparisons if not is_missing(c["p_adjusted"])]
        clear = sorted((c for c in tested if c["p_adjusted"] < 0.05), key=lambda c: c["p_adjusted"])
        short = f"Yes, in {len(clear):,} of {counted(len(comparisons), 'pair')}" if clear else "Not clearly"
        lines = [
            "{} beats {}".format(*(c[side] for side in ("ab" if c["difference"] > 0 else "ba")))
            + f" by {abs(c['difference']):.3f} (adjusted p: {_p_value(c['p_adjusted']).text})."
            for c in clear[:_MOST_NAMED]
        ]
        rule = "A pair differs clearly where p, adjusted for the number of pairs, is under 0.05."
        answers.append(Answer("Do the scores differ?", short if tested else "Cannot tell", [*lines, rule]))
    return answers


def _fit_answers(judged: Mapping[str, Row], comparisons: Sequence[Row]) -> list[Answer]:
    static = judged["static"]
    aucs = ", ".join(f"{found['auc']:.3f} {name}" for name, found in judged.items())
    held_out = (
        f"Judged on {static['cv_description']}{' within each group' if 'groups' in static else ''}: "
        f"{counted(static['n_test'], 'row')} held out, {static['positives_test']:,} positive."
    )
    sentences = [static["sentence"], held_out]
    short = f"AUC {aucs if comparisons else number(static['auc'])}"
    answers = [Answer("How well are held-out rows predicted?", short, sentences), _how_sure(judged)]
    for gain in comparisons:
        difference = with_limits(gain["difference"], gain["low"], gain["high"], "+.3f")
        sentence = (
            f"Letting the weights drift (dynamic) in place of fixing them (static) changes the AUC by "
            f"{difference}. Another split asks another question, and may answer differently."
        )
        answers.append(
            Answer(
                "Do drifting weights help?", gain_verdict(gain["low"], gain["high"]).capitalize(), [sentence]
            )
        )
    return answers


def _has_folds(found: Row) -> bool:
    return len(found.get("fold_auc", ())) > 1


def _judgement_table(judged: Mapping[str, Row], threshold: float) -> Table:
    folds = any(map(_has_folds, judged.values()))
    head = ["Model" if "model" in next(iter(judged.values())) else "Score", "AUC by ranks", "By trapezoids"]
    head += [*(["Pooled AUC"] * folds), "Interval from", f"Accuracy at {threshold:g}"]
    rows = []
    for name, found in judged.items():
        accuracy = Cell("n/a", "not probabilities")
        if not is_missing(found["accuracy"]):
            accuracy = Cell(f"{found['accuracy']:.1%}", f"baseline {found['baseline_accuracy']:.1%}")
        pooled = [estimate(found["auc_pooled"])] if folds else []
        aucs = [estimate(*_limits(found)), estimate(found["auc_trapezoid"]), *pooled]
        rows.append([Cell(name), *aucs, Cell(found["interval_method"]), accuracy])
    caption = "The AUC found in two ways, which should agree, with its 95% interval beneath."
    if folds:
        caption += " Both are means over folds; the pooled AUC ranks all held-out rows together."
    if not all(is_missing(found["accuracy"]) for found in judged.values()):
        caption += " The baseline always guesses the commoner outcome."
    return Table(caption, head, rows)


def _comparison_table(comparisons: Sequence[Row]) -> Table:
    rows = [
        [
            Cell(f"{c['a']} minus {c['b']}"),
            estimate(c["difference"], c["low"], c["high"], "+.3f"),
            *(_p_value(c[key]) for key in ("p", "p_adjusted")),
            Cell(c["method"]),
        ]
        for c in comparisons
    ]
    head = ["Pair", "Difference in AUC", "p", "Adjusted p (Holm)", "Interval from"]
    return Table(
        "Paired comparisons on the same rows, with 95% intervals beneath.", head, rows, len(rows) > 10
    )


def _pictures(judged: Mapping[str, Row], scores: Mapping[str, pd.Series], y: pd.Series) -> list[Picture]:
    """Draw the given scores, which may be fewer than were judged."""
    scored, shown = as_scored(scores, y), [judged[name] for name in scores]
    folds = list(map(_has_folds, shown))
    area = "Each AUC is the mean of the folds' own areas." if any(folds) else "The AUC is the area beneath."
    which = f" These are the {len(shown)} with the highest AUC." if len(shown) < len(judged) else ""
    roc = f"Positives caught against false alarms, as the threshold falls. {area}{which}"
    precision = (
        "The share of predicted positives that are right (precision), against the share of positives caught "
        f"(recall). AP is the average precision{', pooled over folds' * any(folds)}.{which}"
    )
    pictures = [
        picture("roc", "ROC", roc, draw_roc, scored, list(map(_limits, shown)), folds, None, size=SQUARE),
        picture(
            "precision_recall", "Precision and recall", precision, precision_recall, scores, y, size=SQUARE
        ),
    ]
    if probabilities := [s for s in scored if not is_missing(judged[s.name]["accuracy"])]:
        others = " Scores that are not probabilities are left out." if len(probabilities) < len(shown) else ""
        caption = f"{CALIBRATION_CAPTION}{others}{which}"
        pictures.append(
            picture("calibration", "Calibration", caption, draw_calibration, probabilities, 10, size=SQUARE)
        )
    return pictures
