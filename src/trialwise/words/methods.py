"""The sentences of a paper's methods that the tasks share, from the settings that a run really had."""

from collections.abc import Sequence

from trialwise.analysis.cohorts import PERMUTATIONS
from trialwise.errors import listing
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Cutoff
from trialwise.metrics.basis import Basis, Source
from trialwise.results.judged import Judged
from trialwise.results.result import Result
from trialwise.text import Methods, joined
from trialwise.words import works
from trialwise.words.names import model_title, split_words

MOST_NAMES = 50
MISSING = {
    "error": "",
    "drop": "Rows with a blank predictor were left out.",
    "zero": "A blank number counted as zero, and a blank label as a level of its own.",
    "median": (
        "A blank predictor took the median, or commonest level, of the training rows, and a further column "
        "marked it."
    ),
}
AUC = (
    "The area under the ROC curve (AUC) is the chance that a positive row is ranked above a negative one, "
    "with ties counting half."
)
MEAN_OVER_FOLDS = "It is given as the mean over folds."
BITS = (
    "Bits are the held-out log-likelihood a row, in base 2, less that of always predicting the training "
    "rows' rate."
)
_SPLITS = {
    "blocks": "the {rows} were cut into {n} contiguous blocks, and each was predicted by a fit to the others",
    "random": (
        "the {rows} were dealt at random into {n} folds, each outcome evenly (seed {seed}), and each fold "
        "was predicted by a fit to the others"
    ),
    "forecast": (
        "the {rows} were cut into {n} blocks in time order, and each but the first was predicted a trial at "
        "a time from earlier trials only"
    ),
    "sessions": (
        "whole sessions were dealt at random into up to {n} folds (seed {seed}), and each trial was "
        "predicted by a fit to the other folds, given the earlier trials of its own session"
    ),
    "groups": (
        "{rows} were held out by their {group!r}, in up to {n} folds, and predicted by a fit to the other "
        "groups"
    ),
    "holdout": "a random {percent:.3g}% of the {rows} (seed {seed}) was predicted by a fit to the rest",
}


def methods_of(result: Result, data: Sequence[str]) -> Methods:
    """Return a result's methods, which open with these sentences on its data."""
    methods = Methods()
    methods.new_paragraph()
    if result.about.simulated:
        methods.say("The data were simulated.")
    methods.say(*data, f"The analysis used the Python package trialwise, version {result.about.version}.")
    if not result.task.write_methods(result, methods) and result.analysed:
        _write_usual_methods(result, methods)
    return methods


def references(result: Result, methods: Methods) -> list[str]:
    of_models = [model.reference for model in result.about.models if model.reference]
    return sorted({*of_models, *(work.reference for work in methods.cited)})


def model_sentences(result: Result) -> list[str]:
    sentences = list(dict.fromkeys(model.methods for model in result.about.models))
    if len(result.about.models) > 1:
        titles = (model_title(result, name) for name in result.model_names)
        sentences.insert(0, f"The models were {joined(titles, MOST_NAMES)}.")
    return sentences


def split_clause(
    name: str, n_folds: int | None, seed: int, rows: str = "rows", group: str | None = None, share: float = 0
) -> str:
    """Return how a split was made. `group` and `share` are for those that hold out groups or a share."""
    return _SPLITS[name].format(rows=rows, n=n_folds, seed=seed, group=group, percent=100 * share)


def verdict_rule(split: str) -> str:
    return (
        f"The best model was that with most bits on {split}, unless a simpler one was not clearly behind it, "
        "that is, unless the paired 95% interval of their difference held 0."
    )


def interval_clause(basis: Basis, methods: Methods) -> str:
    """Return how intervals were made, to follow "The 95% intervals"."""
    between = f"were t intervals from the differences between {basis.parts or 0:,}"
    match basis.source:
        case Source.DELONG:
            return f"took the rows as independent ({methods.cite(works.DELONG)})"
        case Source.ROWS:
            return "took the rows as independent"
        case Source.EXACT_BOUND:
            return "was an exact bound, as a perfect ranking shows no spread"
        case Source.TIME_BLOCKS:
            return f"{between} stretches of consecutive rows"
        case Source.WIDENED_FOLDS:
            cited = methods.cite(works.NADEAU_BENGIO)
            return f"{between} folds, widened because the folds share training rows ({cited})"
        case _:
            return f"were t intervals from the differences between {basis}"


def write_auc_intervals(judged: Judged, methods: Methods) -> None:
    whose: dict[str, list[str]] = {}
    for name in judged.names:
        auc = judged.estimates.get(q.AUC, name)
        if auc.has_interval and auc.basis is not None:
            whose.setdefault(interval_clause(auc.basis, methods), []).append(name)
    for clause, names in whose.items():
        which = f" for {joined(names)}" if len(whose) > 1 else ""
        methods.say(f"The AUC's 95% intervals{which} {clause}.")


def write_decisions(judged: Judged, methods: Methods) -> None:
    """Write the paragraph on cut-offs and calibration."""
    methods.new_paragraph()
    if any(threshold.measure.cutoff is Cutoff.BEST for threshold in judged.estimates.select(q.THRESHOLD)):
        required = judged.rule.required
        if required is None:
            rule = f"maximised sensitivity plus specificity ({methods.cite(works.YOUDEN)})"
        else:
            rule = f"reached a {required[0]} of {required[1]:.4g} with the other rate at its best"
        methods.say(
            f"The best cut-off {rule}. Its rates on new rows came from choosing it again, many times over, "
            "on a random nine tenths of the data and testing it on the rest. Their 95% intervals are score "
            f"intervals ({methods.cite(works.WILSON)}), widened to allow for that choice and for related "
            "rows."
        )
    if any(map(judged.gives_probabilities, judged.names)):
        methods.say(
            "Probabilities were also judged by the Brier score, the log loss, and the intercept and slope of "
            "a logistic regression of the outcome on their log odds."
        )


def write_population(result: Result, methods: Methods) -> None:
    """Write the paragraph on means, contrasts and trends, if there are several units."""
    claims = result.claims
    if claims is None or len(result.analysed) < 2:
        return
    task = result.task
    wholes = [cohort for cohort in claims.wholes if len(cohort.units) > 1]
    methods.new_paragraph()
    if any(cohort.animals is not None for cohort in wholes):
        methods.say(
            "The animal was the unit of inference: each counted once in a mean, by its own mean, and 95% "
            "intervals are t intervals over three or more animals."
        )
    if any(cohort.animals is None for cohort in wholes):
        methods.say(
            f"Where {task.animal_noun} ids were unknown, means are over {task.unit_noun}s, "
            "and have no intervals."
        )
    if any(cohort.estimates.select(q.OCCUPANCY) for cohort in wholes):
        methods.say("States were matched across animals by the likeness of their weights, after fitting.")
    if claims.contrasts:
        methods.say(
            f"Levels of {listing(dict.fromkeys(each.by for each in claims.contrasts))} were compared by a t "
            "test over animals: paired if each had both levels, and with unequal variances if each had one. "
            "For a mixture, the variances of paired and unpaired animals were added, and degrees of freedom "
            f"estimated ({methods.cite(works.SATTERTHWAITE)})."
        )
    if claims.trends:
        methods.say(
            f"A slope on {listing(dict.fromkeys(each.on for each in claims.trends))} is the mean of each "
            "animal's own slope or, where that column does not vary within animals, the least-squares slope "
            "across their means."
        )
    if claims.contrasts or claims.trends:
        methods.say(f"P-values were adjusted for the number of tests ({methods.cite(works.HOLM)}).")
    if task.consistent_within_animals and any(cohort.estimates.select(q.VARIANCE_SHARE) for cohort in wholes):
        methods.say(
            f"The share of variance in the {task.consistent_within_animals.words} that lies between "
            f"{task.animals_noun} was tested against {PERMUTATIONS:,} shuffles of their ids "
            f"(seed {result.about.seed})."
        )


def _write_usual_methods(result: Result, methods: Methods) -> None:
    """Write what can be said of any task's units."""
    unit = result.analysed[0]
    terms = listing(result.about.terms, MOST_NAMES)
    methods.new_paragraph()
    methods.say(
        f"The probability of {result.about.outcome} was modelled from {terms}.",
        f"Each {result.task.unit_noun} was fitted on its own.",
        *model_sentences(result),
    )
    methods.new_paragraph()
    splits = joined(split.description for split in unit.splits)
    methods.say(f"Predictions were judged on outcomes that the fit had not seen, under {splits}.", AUC, BITS)
    if len(result.about.models) > 1:
        methods.say(verdict_rule(split_words(unit, unit.verdict_split).title))
    write_population(result, methods)
