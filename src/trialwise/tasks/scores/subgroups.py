"""Each score's AUC within subgroups of the rows, and unpaired tests between those."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.metrics.basis import NO_BASIS
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import AucInterval, auc_interval, holm, t_limits
from trialwise.outcomes import has_outcome
from trialwise.results.judged import Subgroup
from trialwise.results.population import Contrast
from trialwise.terms.values import Labels

MOST_SUBGROUPS = 50


class _Level(NamedTuple):
    name: str
    n_rows: int
    n_positive: int
    aucs: dict[str, AucInterval]  # By score. Empty if only one outcome occurs.


def judge_subgroups(
    columns: Sequence[pd.Series], scores: Mapping[str, Any], y: Floats, dependence: Dependence
) -> tuple[tuple[Subgroup, ...], tuple[Contrast, ...]]:
    """Return the subgroups of each column, and their differences, adjusted over them all."""
    subgroups = []
    contrasts = []
    for column in columns:
        by = str(column.name)
        levels = _levels(column, scores, y, dependence)
        subgroups += [Subgroup(by, level.name, _estimates(level, list(scores))) for level in levels]
        ranked = [level for level in levels if level.aucs]
        contrasts += [_contrast(by, name, a, b) for name in scores for a, b in combinations(ranked, 2)]

    p_values = holm([contrast.difference.p for contrast in contrasts]).tolist()
    adjusted = [
        replace(contrast, difference=contrast.difference._replace(p_adjusted=p))
        for contrast, p in zip(contrasts, p_values, strict=True)
    ]
    return tuple(subgroups), tuple(adjusted)


def _levels(column: pd.Series, scores: Mapping[str, Any], y: Floats, dependence: Dependence) -> list[_Level]:
    labels = Labels.of(column)
    if len(labels.names) > MOST_SUBGROUPS:
        raise InputError(
            f"The column {column.name!r} has {len(labels.names):,} values. "
            f"The limit is {MOST_SUBGROUPS} subgroups."
        )
    levels = []
    for code, level in enumerate(labels.names):
        outcomes = np.where(labels.codes == code, y, np.nan)
        n_rows = int(np.count_nonzero(has_outcome(outcomes)))
        n_positive = int(np.count_nonzero(outcomes == 1))
        aucs = {}
        if 0 < n_positive < n_rows:
            for name, values in scores.items():
                aucs[name] = auc_interval(
                    values, outcomes, ordered=dependence.ordered, groups=dependence.groups
                )
        levels.append(_Level(level, n_rows, n_positive, aucs))
    return levels


def _estimates(level: _Level, names: list[str]) -> Estimates:
    estimates = [
        Measurement(Measure(q.N_SCORED), level.n_rows),
        Measurement(Measure(q.N_POSITIVE), level.n_positive),
    ]
    for name in names:
        measure = Measure(q.AUC, name)
        if name in level.aucs:
            estimates.append(Measurement.within(measure, level.aucs[name].auc, level.aucs[name]))
        else:
            estimates.append(Measurement(measure, basis=NO_BASIS))
    return Estimates(estimates)


def _contrast(by: str, name: str, a: _Level, b: _Level) -> Contrast:
    """Return Welch's test of two levels' AUCs."""
    first = a.aucs[name]
    second = b.aucs[name]
    variances = np.array([first.se, second.se]) ** 2
    se = math.sqrt(variances.sum()) if variances.all() else math.nan  # A perfect ranking shows no spread.
    uncertainty = (variances**2 / [first.degrees, second.degrees]).sum()
    degrees = variances.sum() ** 2 / uncertainty if uncertainty > 0 else math.inf
    gap = first.auc - second.auc
    low, high, p = t_limits(gap, se, degrees)
    difference = Measurement(Measure(q.AUC, name), gap, max(low, -1.0), min(high, 1.0), p)
    return Contrast(by, a.name, b.name, difference, a.n_rows, b.n_rows)
