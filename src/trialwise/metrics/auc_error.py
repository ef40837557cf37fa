"""The standard error of an AUC, or of the difference of two, across whichever units are independent."""

import math
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Ints
from trialwise.errors import counted, warn
from trialwise.metrics.basis import NO_BASIS, Basis, Source
from trialwise.metrics.order import is_sorted
from trialwise.metrics.placements import (
    FEWEST_UNITS,
    Placements,
    RowTerms,
    Units,
    group_units,
    neighbours_are_alike,
    placements,
    time_units,
    to_row_terms,
    unit_variance,
)
from trialwise.metrics.rows import Rows, missing_outcome, warn_of_labels

# A variance across units that is less than this share of the variance across rows is zero, but for rounding.
_ROUNDING = 1e-20


class AucError(NamedTuple):
    """How far an estimate may be off. `se` is NaN if that cannot be told.

    If the terms have no spread at all, `pairs` counts the independent pairs of a positive and a negative.
    """

    basis: Basis
    note: str
    se: float = math.nan
    degrees: float = math.inf
    pairs: int = 0


def aucs_with_error(
    columns: list[Rows], ordered: bool | None, group_codes: Ints | None
) -> tuple[list[float], AucError]:
    """Return the AUC of one or two columns of scores, and the error of the one or of their difference."""
    positive = columns[0].positive
    n_positive = int(np.count_nonzero(positive))
    n_negative = len(positive) - n_positive
    reason = missing_outcome(n_positive, n_negative)
    if reason:
        warn(reason + " The result is NaN.")
        return [math.nan] * len(columns), AucError(NO_BASIS, reason)
    for rows in columns:
        if rows.levels is None:
            warn_of_labels(rows.scores)

    all_placements = [placements(rows.scores, positive) for rows in columns]
    aucs = [placed.total / (2 * n_positive * n_negative) for placed in all_placements]
    if n_positive == 1 or n_negative == 1:
        lone = "positive" if n_positive == 1 else "negative"
        return aucs, AucError(NO_BASIS, f"There is only one {lone} row, and an interval needs two.")

    if len(columns) == 2:
        first, second = all_placements
        all_placements.append(Placements(first.values - second.values, first.total - second.total))
    all_row_terms = [to_row_terms(placed, positive, n_positive) for placed in all_placements]
    terms, row_variance = all_row_terms[-1]  # Those of the only AUC, or of the difference.

    note = ""
    if ordered is None and group_codes is None:
        ordered, note = _detect_order(columns, all_row_terms)
    independent_pairs = min(n_positive, n_negative)
    if group_codes is not None:
        units = group_units(terms, positive, group_codes)
        error = _error_across(units, Source.GROUPS, note, row_variance)
        independent_pairs = units.fewest
    elif ordered:
        error = _error_across(time_units(terms, positive), Source.TIME_BLOCKS, note, row_variance)
    else:
        error = AucError(Basis(Source.DELONG), note, math.sqrt(row_variance))

    if error.se == 0:
        return aucs, _without_spread(error, aucs, independent_pairs)
    return aucs, error


def _detect_order(columns: list[Rows], all_row_terms: list[RowTerms]) -> tuple[bool, str]:
    """Tell whether rows behave as a time series, and why if that is worth saying."""
    if not any(neighbours_are_alike(terms, variance) for terms, variance in all_row_terms):
        return False, ""
    if is_sorted(columns[0].positive):
        return False, _sorted_note("outcome")
    if any(is_sorted(rows.scores) for rows in columns):
        return False, _sorted_note("score")
    note = "Neighbouring rows are more alike than independent rows would be, so blocks of time are the units."
    return True, note


def _sorted_note(key: str) -> str:
    return f"Rows are sorted by {key}, which says nothing about time, so they count as independent."


def _error_across(units: Units, source: Source, note: str, row_variance: float) -> AucError:
    """Return the error across groups or blocks of time, or why it cannot be measured."""
    if units.fewest < FEWEST_UNITS:
        return AucError(NO_BASIS, _too_few_note(units, source))
    variance, degrees = unit_variance(units)
    if variance < _ROUNDING * row_variance:
        reason = f"Every {source.value} gives the same result, so the error cannot be measured."
        return AucError(NO_BASIS, reason)
    return AucError(Basis(source, len(units.counts)), note, math.sqrt(variance), degrees)


def _too_few_note(units: Units, source: Source) -> str:
    n_units = len(units.counts)
    if source is Source.GROUPS and n_units < FEWEST_UNITS:
        return f"An interval needs three groups, and the rows make only {n_units}."
    units_with_negatives, units_with_positives = np.count_nonzero(units.counts, axis=0)
    scarce = "positive" if units_with_positives <= units_with_negatives else "negative"
    too_few = counted(units.fewest, source.value)
    return f"The {scarce} rows lie in only {too_few}, and an interval needs three."


def _without_spread(error: AucError, aucs: list[float], pairs: int) -> AucError:
    """Return an error of 0 with its explanation, and with the pairs that an exact bound can rest on."""
    if len(aucs) == 1:  # This note stands unless the ranking is perfect.
        note = "Every score is the same, so the AUC is 0.5 whatever the outcomes."
        return error._replace(note=note, pairs=pairs)
    if aucs[0] == aucs[1]:
        return error._replace(note="The two scores rank every row alike.", pairs=pairs)
    note = "Every row shows the same difference, so its error cannot be measured."
    return AucError(NO_BASIS, note, pairs=pairs)
