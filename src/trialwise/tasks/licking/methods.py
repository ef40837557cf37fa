"""The methods of a licking study."""

from trialwise.errors import listing
from trialwise.estimates import quantities as q
from trialwise.results.result import Result
from trialwise.tasks.licking.bouts import BOUT_GAP
from trialwise.tasks.licking.settings import SessionSettings
from trialwise.text import Methods
from trialwise.words import methods as shared
from trialwise.words import works

_DESIGNS = {
    "paper": (
        "In the paper design, images inside a bout were not scored, timing counted images from the end of "
        "the last bout, and every strategy but bias was centred. Where lick times were given, a gap over "
        f"{BOUT_GAP:g} s started a new bout."
    ),
    "course": "In the course design, timing counted images since a bout started, and nothing was centred.",
}


def write_licking_methods(result: Result, methods: Methods) -> None:
    settings = SessionSettings.from_dict(result.about.settings)
    _write_models(result, settings, methods)
    _write_validation(result, settings, methods)
    shared.write_population(result, methods)


def _write_models(result: Result, settings: SessionSettings, methods: Methods) -> None:
    methods.new_paragraph()
    methods.say(
        "The probability that a licking bout starts on an image was modelled from five strategies: bias, "
        f"visual, omission, post-omission and timing ({methods.cite(works.PIET)})."
    )
    if settings.predictors:
        methods.say(
            f"Beside them stood {listing(settings.predictors, shared.MOST_NAMES)}.",
            shared.MISSING[settings.missing],
        )
    designs = sorted({str(unit.design) for unit in result.analysed})
    methods.say(
        *(_DESIGNS[design] for design in designs),
        "Each session was fitted on its own.",
        *shared.model_sentences(result),
        "A strategy's index is the percentage by which the log evidence of the model with drifting weights "
        "falls when it is refitted without that strategy; the strategy index is visual's minus timing's.",
        "A mouse was engaged where it got over one reward in 120 s or started over one bout in 10 s, both "
        "smoothed by a Gaussian with an SD of 60 images.",
    )


def _write_validation(result: Result, settings: SessionSettings, methods: Methods) -> None:
    blocks = shared.split_clause("blocks", settings.n_blocks, settings.seed, "images")
    random = shared.split_clause("random", settings.n_random_folds, settings.seed, "images")
    forecast = shared.split_clause("forecast", settings.n_blocks, settings.seed, "images")
    methods.new_paragraph()
    methods.say(
        f"Every model was judged on the same held-out images, in three ways. For the main AUC, {blocks}.",
        f"Secondly, {random}. Thirdly, for forecasts, {forecast}.",
        shared.AUC,
        shared.MEAN_OVER_FOLDS,
        "A session's 95% intervals are t intervals from the differences between its folds or, under random "
        "folds, between stretches of time. Where weights drift across a held-out block they are widened "
        f"({methods.cite(works.NADEAU_BENGIO)}).",
    )
    if result.analysed[0].estimates.select(q.BITS):
        methods.say(shared.BITS, shared.verdict_rule("forecasts"))
