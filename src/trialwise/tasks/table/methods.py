"""The methods of a table's fit."""

from trialwise.estimates import quantities as q
from trialwise.metrics.basis import Source
from trialwise.models.info import BASELINE
from trialwise.results.judged import Judged
from trialwise.results.result import Result
from trialwise.tasks.table.settings import TableSettings
from trialwise.text import Methods, joined
from trialwise.words import methods as shared
from trialwise.words import works
from trialwise.words.names import splits_used
from trialwise.words.notes import split_reason


def write_table_methods(result: Result, methods: Methods) -> None:
    judged = result.judged
    assert judged is not None
    settings = TableSettings.from_dict(result.about.settings)
    _write_models(result, settings, methods)
    _write_validation(result, judged, settings, methods)
    if len(result.analysed) > 1:
        shared.write_population(result, methods)
    else:
        shared.write_decisions(judged, methods)


def _write_models(result: Result, settings: TableSettings, methods: Methods) -> None:
    terms = joined(["an intercept", *map(repr, result.about.terms)], shared.MOST_NAMES)
    methods.new_paragraph()
    methods.say(f"The probability of a positive {settings.outcome!r} was modelled from {terms}.")
    if result.about.uses_history:
        methods.say(
            "prev() is a column's value on an earlier trial of the same session, or 0 if there is none."
        )
    methods.say(shared.MISSING[settings.missing])
    if settings.center:
        methods.say("Predictors were centred for fitting; weights are given on their own scale.")
    if settings.fits_each_animal:
        methods.say(f"Each value of {settings.group!r} was fitted and split on its own.")
    if settings.session:
        methods.say(f"The column {settings.session!r} marked sessions.")
    methods.say(*shared.model_sentences(result))
    if settings.ablate:
        methods.say("A term's contribution is the held-out bits lost by refitting without it.")
    if len(result.analysed) == 1:
        _write_weight_errors(result, methods)


def _write_weight_errors(result: Result, methods: Methods) -> None:
    basis = next((weight.basis for weight in result.subject.estimates.select(q.WEIGHT, BASELINE)), None)
    if basis is None or basis.source is Source.NONE:
        return
    clause = shared.interval_clause(basis, methods)
    if basis.parts is not None:
        clause += f", with a correction for their small number ({methods.cite(works.BELL_MCCAFFREY)})"
    methods.say(f"The 95% intervals of the {BASELINE} model's weights {clause}.")


def _write_validation(result: Result, judged: Judged, settings: TableSettings, methods: Methods) -> None:
    verdict_split = result.subject.verdict_split
    names = splits_used(result.subject)
    if judged.other_split is not None:
        names.append(judged.other_split.name)
    if verdict_split is not None:
        names.append(verdict_split)
    headline, *others = (
        shared.split_clause(
            name, settings.n_folds(name), settings.seed, "rows", settings.group, settings.test_share
        )
        for name in dict.fromkeys(names)
    )

    methods.new_paragraph()
    methods.say(
        f"Predictions were judged on outcomes that the fit had not seen: {headline}.", split_reason(result)
    )
    methods.say(*(f"In a further split, {clause}." for clause in others), shared.AUC)
    if len(judged.score(BASELINE).fold_auc) > 1 and names[0] != "groups":
        methods.say(shared.MEAN_OVER_FOLDS)
    if judged.estimates.select(q.BITS):
        methods.say(shared.BITS)
    if len(result.analysed) > 1:
        methods.say(
            "One animal's 95% intervals are t intervals from the differences between its folds, runs of "
            "sessions or stretches of time."
        )
    else:
        shared.write_auc_intervals(judged, methods)
    if result.subject.verdict is not None:
        methods.say(shared.verdict_rule("those predictions" if verdict_split is None else "forecasts"))
