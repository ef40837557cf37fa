"""`estimates.csv`: a row for every estimate, which says in its fields what it is."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd

from trialwise.estimates.measures import Measurement
from trialwise.results.judged import Judged
from trialwise.results.population import Claims, Contrast, Subject
from trialwise.results.result import Result
from trialwise.words.names import splits_used


class _Scope(NamedTuple):
    """Whose an estimate is."""

    kind: str
    unit: str | None = None
    animal: str | None = None
    design: str | None = None
    by: str | None = None
    level: str | None = None
    versus_level: str | None = None


class _Entry(NamedTuple):
    scope: _Scope
    headline: str | None  # The name of the headline split there.
    estimate: Measurement
    n: int | None = None
    n_versus: int | None = None


_MEASURE_TEXT = ["model", "versus_model", "split", "quantity", "term", "cutoff"]
_STATES = ["state", "to_state"]
_NUMBERS = ["value", "low", "high", "p", "p_adjusted", "sd"]
_COUNTS = ["n", "n_versus"]
_COLUMNS = [*_Scope._fields, *_MEASURE_TEXT, *_STATES, *_NUMBERS, *_COUNTS, "main"]
TEXT_COLUMNS = [*_Scope._fields, *_MEASURE_TEXT]


def estimate_frame(result: Result) -> pd.DataFrame:
    """Return every estimate that is known. States have their matched numbers."""
    rows = [_row(result, entry) for entry in _entries(result) if entry.estimate.is_known]
    frame = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)
    types = dict.fromkeys(_NUMBERS, "float64") | dict.fromkeys([*_STATES, *_COUNTS], "Int64")
    return frame.astype(types | {"main": "bool"})


def _entries(result: Result) -> Iterator[_Entry]:
    for unit in result.analysed:
        animal = unit.animal if result.about.has_animals else None
        scope = _Scope("unit", unit.name, animal, unit.design)
        for estimate in unit.estimates:
            if estimate.measure.state is not None:
                estimate = estimate._replace(measure=unit.as_matched(estimate.measure))
            yield _Entry(scope, unit.splits[0].name, estimate)
    if result.claims is not None and len(result.analysed) > 1:
        yield from _of_claims(result.claims)
    if result.judged is not None:
        yield from _of_all_rows(result, result.judged)


def _of_claims(claims: Claims) -> Iterator[_Entry]:
    for cohort in claims.cohorts:
        scope = _Scope("mean", design=cohort.design, by=cohort.by, level=cohort.level)
        headline = _headline(cohort)
        yield from (_Entry(scope, headline, mean, mean.n_animals) for mean in cohort.estimates)
    headlines = {whole.design: _headline(whole) for whole in claims.wholes}
    yield from _of_contrasts(claims.contrasts, headlines)
    for trend in claims.trends:
        scope = _Scope("trend", design=trend.design, by=trend.on)
        yield _Entry(scope, headlines[trend.design], trend.slope, trend.slope.n_animals)


def _of_all_rows(result: Result, judged: Judged) -> Iterator[_Entry]:
    """An AUC or bits that the only unit has, or that are a mean over animals, stand there and not again."""
    subject = result.subject if result.analysed else None
    headline = None if subject is None else _headline(subject)
    for estimate in judged.estimates:
        if subject is None or estimate.measure not in subject.estimates:
            yield _Entry(_Scope("rows"), headline, estimate)
    for subgroup in judged.subgroups:
        scope = _Scope("rows", by=subgroup.by, level=subgroup.level)
        yield from (_Entry(scope, headline, estimate) for estimate in subgroup.estimates)
    yield from _of_contrasts(judged.subgroup_contrasts, {None: headline})


def _of_contrasts(contrasts: Iterable[Contrast], headlines: dict[str | None, str | None]) -> Iterator[_Entry]:
    for contrast in contrasts:
        scope = _Scope(
            "contrast", design=contrast.design, by=contrast.by, level=contrast.a, versus_level=contrast.b
        )
        yield _Entry(scope, headlines[contrast.design], contrast.difference, contrast.n_a, contrast.n_b)


def _headline(subject: Subject) -> str | None:
    return " or ".join(splits_used(subject))


def _row(result: Result, entry: _Entry) -> tuple[object, ...]:
    estimate = entry.estimate
    measure = estimate.measure
    return (
        *entry.scope,
        measure.model,
        measure.versus,
        (measure.split or entry.headline) if measure.quantity.held_out else None,
        measure.quantity.name,
        measure.term,
        None if measure.cutoff is None else measure.cutoff.value,
        measure.state,
        measure.to_state,
        estimate.value,
        estimate.low,
        estimate.high,
        estimate.p,
        estimate.p_adjusted,
        estimate.sd,
        entry.n,
        entry.n_versus,
        result.is_main(measure),
    )
