"""The methods paragraphs, from the settings that a run really had."""

from collections.abc import Mapping, Sequence
from typing import Any

from trialwise.analysis.population import PERMUTATIONS, Cohort
from trialwise.analysis.words import is_missing
from trialwise.errors import counted, listing
from trialwise.licking.bouts import BOUT_GAP

_DESIGNS = {
    "paper": (
        "In the paper design (Piet et al. 2024), images inside a bout were not scored, timing counted images "
        "from the end of the last bout, and every strategy but bias was centred. Where lick "
        "times were given, "
        f"a gap over {BOUT_GAP:g} s started a new bout."
    ),
    "course": "In the course design, timing counted images since a bout started, and nothing was centred.",
}
_AUC = "The AUC is the chance that a positive row outranks a negative one, with ties counting half."
_MISSING = {
    "error": "",
    "drop": "Rows with a blank predictor were left out.",
    "zero": "A blank number counted as zero, and a blank label as a level of its own.",
}


def study_methods(settings: Mapping[str, Any], cohorts: Sequence[Cohort]) -> list[str]:
    blocks, seed = settings["n_blocks"], settings["seed"]
    models = _joined(
        "The probability that a licking bout starts on an image was modelled by logistic regression on five "
        "strategies: bias, visual, omission, post-omission and timing.",
        *(_DESIGNS[cohort.design] for cohort in cohorts),
        f"Weights had a Gaussian prior with SD {settings['prior_sd']:g}. They were fixed in the static model "
        "and followed a random walk in the dynamic model (Roy et al. 2021), with each weight's drift chosen "
        f"to maximise the Laplace evidence from {counted(settings['starts'], 'starting point')} (one inside "
        "folds).",
        "A strategy's index is the percentage by which the dynamic model's log evidence falls when it is "
        "refitted without that strategy; the strategy index is visual's minus timing's.",
    )
    validation = _joined(
        f"Both models were refitted and judged on the same folds under three splits: {blocks} contiguous "
        f"blocks; {settings['n_random_folds']} stratified random folds (seed {seed}); and forecasts, in "
        "which each block but the first was predicted image by image from earlier images only.",
        "AUCs are means over folds. A session's 95% intervals are t intervals over folds under blocks and "
        "forecasts, widened for the dynamic model under blocks; under random folds they come from blocks of "
        "time.",
        any(c.n_mice and c.n_sessions > 1 for c in cohorts)
        and "Population values are means of each mouse's own mean, with t intervals over three or more mice.",
        any(not c.n_mice and c.n_sessions > 1 for c in cohorts)
        and "Where mouse ids were unknown, population values are means over sessions, without intervals.",
        any(c.identity for c in cohorts)
        and f"The variance explained by mouse identity was tested against {PERMUTATIONS:,} "
        f"shuffles (seed {seed}).",
    )
    return [models, validation]


def score_methods(settings: Mapping[str, Any], result: Mapping[str, Any]) -> list[str]:
    paragraph = _joined(
        f"The scores in {listing(settings['scores'], most=50)} were judged against {_outcome(settings)}.",
        result["rows_left_out"]
        and f"{counted(result['rows_left_out'], 'row')} with a blank score went unused.",
        _AUC,
        "It was computed by ranks, and again as the trapezoid area under the ROC curve.",
        _dependence(settings),
        _intervals(result["scores"], "name"),
        result["comparisons"]
        and "Scores were compared on the same rows, with Holm's adjustment of p-values.",
        "A row counts as predicted positive when its score is at least the threshold.",
        "Whether the scores were made without sight of these outcomes cannot be told from the table.",
    )
    return [paragraph]


def fit_methods(settings: Mapping[str, Any], result: Mapping[str, Any]) -> list[str]:
    first, dynamic = result["models"][0], len(result["models"]) > 1
    apart, prior = "groups" in first, settings["prior_sd"]
    models = _joined(
        f"Logistic regression with an intercept predicted {_outcome(settings)}, from "
        f"{listing(settings['predictors'], most=50)}.",
        _MISSING[settings["missing"]],
        "Predictors were centred for fitting; weights are given on the table's own scale."
        if settings["center"]
        else "Predictors were not centred.",
        "Each weight had a Gaussian prior with SD "
        + ("16 divided by its column's scale." if prior is None else f"{_per_weight(prior, 'default')}."),
        dynamic
        and "Weights were fixed in the static model and followed a random walk in the dynamic model "
        f"(Roy et al. 2021), whose drift per row was {_drift(settings['sigma'])}.",
        settings["session"]
        and f"Between values of {settings['session']!r}, the drift was {_drift(settings['session_sigma'])}.",
        apart and f"Each value of {settings['group']!r} was fitted and split on its own.",
    )
    seed = f" (seed {settings['seed']})" if first["cv"] in ("random", "holdout") else ""
    groups = f", the values of {settings['group']!r}" if first["cv"] == "groups" else ""
    validation = _joined(
        f"Predictions were judged on {first['cv_description']}{groups}{seed}, by fits that "
        "never saw those outcomes.",
        first["cv_reason"],
        _AUC,
        len(first["fold_auc"]) > 1 and "It is given as the mean over folds.",
        _intervals(result["models"], "model"),
        f"Accuracy counts a row as predicted positive at a probability of {settings['threshold']:g} or more.",
    )
    return [models, validation]


def _joined(*sentences: Any) -> str:
    return " ".join(filter(None, sentences))


def _outcome(settings: Mapping[str, Any]) -> str:
    labels = [
        f"{settings[side]!r} as {side}" for side in ("positive", "negative") if settings[side] is not None
    ]
    return f"{settings['outcome']!r} in {settings['table']}" + (
        f", with {' and '.join(labels)}" if labels else ""
    )


def _dependence(settings: Mapping[str, Any]) -> str:
    if settings["group"] is not None:
        return f"Rows that share a value of {settings['group']!r} were taken as related."
    if settings["ordered"] is None:
        return "Neighbouring rows were checked for dependence."
    return f"Rows were taken as {'in time order' if settings['ordered'] else 'independent'}."


def _intervals(judgements: Sequence[Mapping[str, Any]], key: str) -> str:
    methods = {j[key]: j["interval_method"] for j in judgements if not is_missing(j["auc_low"])}
    if len(set(methods.values())) > 1:
        return f"95% intervals come from: {'; '.join(f'{m} for {name}' for name, m in methods.items())}."
    return next((f"95% intervals come from {method}." for method in methods.values()), "")


def _drift(given: Sequence[float | None] | None) -> str:
    return (
        "chosen to maximise the Laplace evidence"
        if given is None
        else f"set to {_per_weight(given, 'learnt')}"
    )


def _per_weight(values: Sequence[float | None], blank: str) -> str:
    listed = ", ".join(blank if value is None else f"{value:g}" for value in values)
    return listed + (" (the intercept's first)" if len(values) > 1 else "")
