"""The methods, to be pasted into a paper, from the settings that a run really had."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trialwise.analysis.population import PERMUTATIONS, Population
from trialwise.analysis.verdict import titled
from trialwise.analysis.words.text import is_missing, joined
from trialwise.errors import listing
from trialwise.models.registry import BASELINE
from trialwise.report.page import Section
from trialwise.report.references import references
from trialwise.tasks.licking.bouts import BOUT_GAP

Settings = Mapping[str, Any]

_DESIGNS = {
    "paper": (
        "In the paper design, images inside a bout were not scored, timing counted images from the end of "
        "the last bout, and every strategy but bias was centred. Where lick times were given, a gap over "
        f"{BOUT_GAP:g} s started a new bout."
    ),
    "course": "In the course design, timing counted images since a bout started, and nothing was centred.",
}
_MISSING = {
    "error": "",
    "drop": "Rows with a blank predictor were left out.",
    "zero": "A blank number counted as zero, and a blank label as a level of its own.",
    "median": (
        "A blank predictor took the median, or commonest level, of the training rows, and a further column "
        "marked it."
    ),
}
_SPLITS = {
    "blocks": "the rows were cut into {n} contiguous blocks, and each was predicted by a fit to the others",
    "random": (
        "the rows were dealt at random into {n} folds, each outcome evenly (seed {seed}), and each fold was "
        "predicted by a fit to the others"
    ),
    "forecast": (
        "the rows were cut into {n} blocks in time order, and each but the first was predicted a trial at a "
        "time from earlier trials only"
    ),
    "sessions": (
        "whole sessions were dealt at random into up to {n} folds (seed {seed}), and each trial was "
        "predicted by a fit to the other folds, given the earlier trials of its own session"
    ),
    "groups": (
        "rows were held out by their {group!r}, in up to {n} folds, and predicted by a fit to the other "
        "groups"
    ),
    "holdout": "a random {share:.3g}% of the rows (seed {seed}) was predicted by a fit to the rest",
}
_FOLDS = {"random": 10, "groups": 10}  # The rest have five.
_AUC = (
    "The area under the ROC curve (AUC) is the chance that a positive row is ranked above a negative one, "
    "with ties counting half."
)
_BITS = (
    "Bits are the held-out log-likelihood a row, in base 2, less that of always predicting the training "
    "rows' rate."
)
_OWN_INTERVALS = (
    "One animal's 95% intervals are t intervals from the differences between its folds, runs of sessions or "
    "stretches of time."
)
# Each pattern of an interval's short name, and what it means.
_INTERVALS = {
    r"DeLong": "took the rows as independent (DeLong et al. 1988)",
    r"independent rows|rows": "took the rows as independent",
    r"(\S+) time blocks?": r"were t intervals from the differences between \1 stretches of consecutive rows",
    r"(\S+) (fold|group|session)s?": r"were t intervals from the differences between \1 \2s",
    r"(\S+) runs of sessions": r"were t intervals from the differences between \1 runs of sessions",
    r"(\S+) folds, widened": (
        r"were t intervals from the differences between \1 folds, widened because the folds share training "
        "rows (Nadeau and Bengio 2003)"
    ),
    r"exact bound": "was an exact bound, as a perfect ranking shows no spread",
}


def methods_section(run: Mapping[str, Any], data: Sequence[str], paragraphs: Iterable[str]) -> Section:
    software = f"The analysis used the Python package trialwise, version {run['package_version']}."
    text = [
        _run_on("The data were simulated." * run["simulated"], *data, software),
        *filter(None, paragraphs),
    ]
    return Section(
        "Methods", paragraphs=text, references=references(" ".join(text), run["models"]), pasteable=True
    )


def score_methods(settings: Settings, result: Mapping[str, Any]) -> list[str]:
    entries = {found["name"]: found for found in result["scores"]}
    lower = [name for name, found in entries.items() if found.get("lower")]
    scores = _run_on(
        f"The scores in {listing(entries, most=50)} were judged against {result['outcome']!r}.",
        lower and f"A lower value of {listing(lower, most=50)} counted as more likely positive.",
        _AUC,
        _dependence(settings),
        _intervals(entries),
        result["comparisons"]
        and "Scores were compared on the same rows, with p-values adjusted for their number (Holm 1979).",
        result.get("subgroup_comparisons")
        and "Subgroups were compared by unpaired tests of their AUCs, adjusted for their number (Holm 1979).",
        "Whether the scores were made without sight of these outcomes cannot be told from the table.",
    )
    return [scores, _decisions(entries.values())]


def fit_methods(run: Mapping[str, Any], result: Mapping[str, Any], together: Population | None) -> list[str]:
    settings, entries = run["settings"], {found["model"]: found for found in result["models"]}
    first = entries[BASELINE]
    models = _run_on(
        f"The probability of a positive {settings['outcome']!r} was modelled from "
        f"{joined(['an intercept', *map(repr, run['terms'])], most=50)}.",
        any("prev(" in term for term in run["terms"])
        and "prev() is a column's value on an earlier trial of the same session, or 0 if there is none.",
        _MISSING[settings["missing"]],
        settings["center"] and "Predictors were centred for fitting; weights are given on their own scale.",
        "groups" in first and f"Each value of {settings['group']!r} was fitted and split on its own.",
        settings["session"] and f"The column {settings['session']!r} marked sessions.",
        *_models(run),
        settings.get("ablate") and "A term's contribution is the held-out bits lost by refitting without it.",
        first.get("errors_from") and _weight_errors(first["errors_from"]),
    )
    splits = [first["cv"], *(own.get("cv", first["cv"]) for own in first.get("groups", {}).values())]
    judged_by = ["forecast"] if "bits_forecast" in first else []
    if other := result.get("other_split"):
        splits.append(other["cv"])
    ways = [_split(name, settings["folds"], settings) for name in dict.fromkeys([*splits, *judged_by])]
    several = together is not None and together.cohorts[0].n_sessions > 1
    validation = _run_on(
        f"Predictions were judged on outcomes that the fit had not seen: {ways[0]}.",
        first["cv_reason"],
        *(f"In a further split, {way}." for way in ways[1:]),
        _AUC,
        len(first["fold_auc"]) > 1 and first["cv"] != "groups" and "It is given as the mean over folds.",
        "bits" in first and _BITS,
        _OWN_INTERVALS if several else _intervals(entries),
        result.get("verdict") and _verdict("forecasts" if judged_by else "those predictions"),
    )
    return [
        models,
        validation,
        _population(together, settings) if together and several else _decisions(entries.values()),
    ]


def licking_methods(run: Mapping[str, Any], together: Population) -> list[str]:
    settings, wholes = run["settings"], [cohort for cohort in together.cohorts if cohort.by is None]
    columns, added = wholes[0].units.columns, settings.get("predictors")
    models = _run_on(
        "The probability that a licking bout starts on an image was modelled from five strategies: bias, "
        "visual, omission, post-omission and timing (Piet et al. 2024).",
        added and f"Beside them stood {listing(added, most=50)}.",
        added and _MISSING[settings["missing"]],
        *(_DESIGNS[str(cohort.design)] for cohort in wholes),
        "Each session was fitted on its own.",
        *_models(run),
        "A strategy's index is the percentage by which the log evidence of the model with drifting weights "
        "falls when it is refitted without that strategy; the strategy index is visual's minus timing's.",
        "A mouse was engaged where it got over one reward in 120 s or started over one bout in 10 s, both "
        "smoothed by a Gaussian with an SD of 60 images.",
    )
    folds = {
        "blocks": settings["n_blocks"],
        "random": settings["n_random_folds"],
        "forecast": settings["n_blocks"],
    }
    blocks, random, forecast = (
        _split(name, n, settings).replace("rows", "images") for name, n in folds.items()
    )
    validation = _run_on(
        f"Every model was judged on the same held-out images, in three ways. For the main AUC, {blocks}.",
        f"Secondly, {random}. Thirdly, for forecasts, {forecast}.",
        _AUC,
        "It is given as the mean over folds.",
        "A session's 95% intervals are t intervals from the differences between its folds or, under random "
        "folds, between stretches of time. Where weights drift across a held-out block they are widened "
        "(Nadeau and Bengio 2003).",
        "best_model" in columns and f"{_BITS} {_verdict('forecasts')}",
    )
    return [
        models,
        validation,
        _population(together, settings) if len(wholes[0].units) > 1 or wholes[1:] else "",
    ]


def _run_on(*sentences: Any) -> str:
    return " ".join(filter(None, sentences))


def _models(run: Mapping[str, Any]) -> list[str]:
    listed = f"The models were {joined(map(titled, run['models']), most=50)}." * (len(run["models"]) > 1)
    return [listed, *dict.fromkeys(run["methods"].values())]


def _split(name: str, folds: int | None, settings: Settings) -> str:
    share = 100 * (settings.get("test_fraction") or 0.25)
    n = folds or _FOLDS.get(name, 5)
    return _SPLITS[name].format(n=n, seed=settings["seed"], group=settings.get("group"), share=share)


def _verdict(split: str) -> str:
    return (
        f"The best model was that with most bits on {split}, unless a simpler one was not clearly behind it, "
        "that is, unless the paired 95% interval of their difference held 0."
    )


def _dependence(settings: Settings) -> str:
    if settings["group"] is not None:
        return f"Rows that share a value of {settings['group']!r} were taken as related."
    if settings["ordered"] is None:
        return "Neighbouring rows were checked for dependence."
    return "Rows were taken to be in time order." if settings["ordered"] else ""


def _in_words(method: str) -> str:
    known = (
        found.expand(words)
        for pattern, words in _INTERVALS.items()
        if (found := re.fullmatch(pattern, method))
    )
    return next(known, f"came from {method}")


def _intervals(entries: Mapping[str, Mapping[str, Any]]) -> str:
    whose: dict[str, list[str]] = {}
    for name, found in entries.items():
        if not is_missing(found["auc_low"]):
            whose.setdefault(_in_words(found["interval_method"]), []).append(name)
    return " ".join(
        f"The AUC's 95% intervals{f' for {joined(names)}' * (len(whose) > 1)} {words}."
        for words, names in whose.items()
    )


def _weight_errors(method: str) -> str:
    if method == "none":
        return ""
    corrected = ", with a correction for their small number (Bell and McCaffrey 2002)" * method[0].isdigit()
    return f"The 95% intervals of the {BASELINE} model's weights {_in_words(method)}{corrected}."


def _decisions(entries: Iterable[Mapping[str, Any]]) -> str:
    found = list(entries)
    best = next(filter(None, (entry.get("best_threshold") for entry in found)), None)
    rule = "maximised sensitivity plus specificity (Youden 1950)"
    if best and best["rule"] != "youden":
        rule = f"reached a {best['rule']} of {best['required']:.4g} with the other rate at its best"
    return _run_on(
        best
        and f"The best cut-off {rule}. Its rates on new rows came from choosing it again, many times "
        "over, on a random nine tenths of the data and testing it on the rest. Their 95% intervals are score "
        "intervals (Wilson 1927), widened to allow for that choice and for related rows.",
        any(entry.get("probabilities") for entry in found)
        and "Probabilities were also judged by the Brier score, the log loss, and the intercept and slope of "
        "a logistic regression of the outcome on their log odds.",
    )


def _population(together: Population, settings: Settings) -> str:
    wholes = [cohort for cohort in together.cohorts if cohort.by is None and cohort.n_sessions > 1]
    contrasts, trends = together.contrasts, together.trends
    return _run_on(
        any(cohort.n_mice for cohort in wholes)
        and "The animal was the unit of inference: each counted once in a mean, by its own mean, and 95% "
        "intervals are t intervals over three or more animals.",
        any(not cohort.n_mice for cohort in wholes)
        and "Where mouse ids were unknown, means are over sessions, and have no intervals.",
        any(name.endswith("_state_1_occupancy") for cohort in wholes for name in cohort.estimates)
        and "States were matched across animals by the likeness of their weights, after fitting.",
        len(contrasts)
        and f"Levels of {listing(contrasts['by'].unique())} were compared by a t test over animals: paired "
        "if each had both levels, and with unequal variances if each had one. For a mixture, the variances "
        "of paired and unpaired animals were added, and degrees of freedom estimated (Satterthwaite 1946).",
        len(trends)
        and f"A slope on {listing(trends['trend'].unique())} is the mean of each animal's own slope or, "
        "where that column does not vary within animals, the least-squares slope across their means.",
        (len(contrasts) or len(trends)) and "P-values were adjusted for the number of tests (Holm 1979).",
        any(cohort.identity for cohort in wholes)
        and "The share of variance in the strategy index that lies between mice was tested against "
        f"{PERMUTATIONS:,} shuffles of their ids (seed {settings['seed']}).",
    )
