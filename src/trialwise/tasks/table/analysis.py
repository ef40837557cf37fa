"""One unit of a table, from its design and folds to its record."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from trialwise.analysis.cohorts import odds_ratio_of
from trialwise.analysis.unit import Plan, UnitAnalysis, analyse_unit
from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure, Measurement
from trialwise.models.fit import Fit
from trialwise.models.info import BASELINE
from trialwise.outcomes import has_outcome
from trialwise.results.unit import NextTrials, Unit
from trialwise.tasks.table.design import UnitDesign
from trialwise.tasks.table.split_choice import UnitSplits

_FLAT_PRIOR_SD = 1e4
_PRIOR_UNFELT = 100_000  # With so many rows, the usual prior gives maximum likelihood already.
_MOST_COLUMNS_KEPT = 30


def analyse_rows(unit: UnitDesign, splits: UnitSplits) -> UnitAnalysis:
    settings = unit.settings
    models = settings.all_models()
    ablated = [model.name for model in models] if settings.ablate else []
    plan = Plan(models, splits.plans, ablated, unit.encoding.columns_by_term, ablate_held_out=True)
    analysis = analyse_unit(unit.problem, plan)
    baseline = analysis.cv[BASELINE, plan.headline]
    if np.isnan(baseline.auc):
        advice = "fewer folds=" if settings.ordered else 'cv="random", or fewer folds='
        raise InputError(f"No fold holds both outcomes under {baseline.split}. Try {advice}.")
    return analysis


def record_of(unit: UnitDesign, splits: UnitSplits, analysis: UnitAnalysis) -> Unit:
    n_scored, positive_rate = analysis.counts()
    sizes = [
        Measurement(Measure(q.N_TRIALS), len(unit.own)),
        n_scored,
        Measurement(Measure(q.N_SESSIONS), 1 if unit.sessions is None else len(unit.sessions.categories)),
    ]
    estimates = [_marked_if_no_finding(estimate, analysis) for estimate in analysis.estimates()]
    odds_ratios = _odds_ratios(
        [each for each in estimates if each.measure.quantity == q.WEIGHT], unit, analysis
    )
    record = analysis.record(
        unit.name, [*sizes, positive_rate, *estimates, *odds_ratios], _trials(unit, analysis)
    )
    return replace(record, split_reason=splits.choice.reason, next_trials=_next_trials(unit, analysis))


def _marked_if_no_finding(estimate: Measurement, analysis: UnitAnalysis) -> Measurement:
    """Keep out of means a baseline weight that the prior sets, or that carries a redundant column's too."""
    measure = estimate.measure
    if measure.quantity != q.WEIGHT or measure.model != BASELINE:
        return estimate
    problem = analysis.problem
    stands_in = any(
        measure.term == problem.names[column]
        for others in problem.left_out.values()
        if others != [problem.columns.intercept]
        for column in others
    )
    return estimate._replace(in_means=not (estimate.set_by_prior or stands_in))


def _odds_ratios(weights: list[Measurement], unit: UnitDesign, analysis: UnitAnalysis) -> list[Measurement]:
    """The baseline's are by maximum likelihood, as other software gives them, if our prior is barely felt."""
    by_measure = {weight.measure: weight for weight in weights}
    problem = analysis.problem
    prior_sets_one = any(weight.set_by_prior for weight in weights if weight.measure.model == BASELINE)
    if unit.settings.prior_sd is None and not prior_sets_one and len(problem.y) < _PRIOR_UNFELT:
        flat = replace(analysis.plan.models[0], prior_sd=_FLAT_PRIOR_SD / problem.columns.scale)
        fit = flat.solve(replace(problem, centred=True))
        if fit.converged:
            refitted = fit.estimates(analysis.plan.dependence)
            by_measure |= {each.measure: each for each in refitted if each.measure in by_measure}
    return [odds_ratio_of(weight) for weight in by_measure.values()]


def _next_trials(unit: UnitDesign, analysis: UnitAnalysis) -> NextTrials:
    scored = has_outcome(unit.y)
    columns = zip(unit.encoding.names, unit.X.T, strict=True)
    return NextTrials(
        fills=dict(unit.fills(scored[unit.fitted])),
        unseen=[name for name, column in columns if not column[scored].any()],
        last_session=None if unit.sessions is None else unit.sessions[-1],
        predictors={
            name: fit.predictor().to_dict() for name, fit in analysis.fits.items() if fit.has_predictor
        },
    )


def _trials(unit: UnitDesign, analysis: UnitAnalysis) -> dict[Measure, ArrayLike]:
    trials: dict[Measure, ArrayLike] = {Measure(q.OUTCOME): unit.y}
    if unit.sessions is not None:
        trials[Measure(q.SESSION)] = unit.sessions
    for column in _kept_columns(unit):
        trials[Measure(q.PREDICTOR, term=unit.encoding.names[column])] = unit.X[:, column]
    for measure, values in analysis.predictions().items():
        trials[measure] = unit.on_own_rows(values)
    for name, fit in analysis.fits.items():
        trials[Measure(q.FULL_FIT_LOGIT, name)] = _logits_without_outcome(unit, fit)
    for measure, values in analysis.series().items():
        trials[measure] = unit.on_own_rows(values)
    return trials


def _kept_columns(unit: UnitDesign) -> list[int]:
    """Return the design's columns that are kept for plots: numbers first, and levels if there is room."""
    encoding = unit.encoding
    of_levels = set()
    for term, columns in zip(encoding.terms, encoding.columns_by_term.values(), strict=False):
        if any(factor.text in encoding.levels for factor in term):
            of_levels.update(columns)
    numbers_first = sorted(range(1, len(encoding.names)), key=lambda column: column in of_levels)
    return sorted(numbers_first[:_MOST_COLUMNS_KEPT])


def _logits_without_outcome(unit: UnitDesign, fit: Fit) -> Floats:
    """Return the full fit's logit on each row that has no outcome, and so is never held out."""
    y = unit.y
    blank = np.flatnonzero(~has_outcome(y))
    logits = np.full(len(y), np.nan)
    if len(blank) and unit.settings.ordered:
        logits[blank] = fit.logits(blank)
    elif len(blank) and fit.has_predictor:
        logits[blank] = fit.predictor().logits(unit.X[blank], y[blank], None)
    return logits
