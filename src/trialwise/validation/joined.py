"""Cross-validations of a table's units, with their rows put back where the table has them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.metrics.basis import Source
from trialwise.metrics.dependence import Dependence, Estimate, Grouping
from trialwise.metrics.intervals import AucInterval, mean_interval
from trialwise.validation.error_bars import ErrorModel, spread_of_mean
from trialwise.validation.results import CrossValidation


class HeldOutUnit(NamedTuple):
    """One unit's held-out predictions under one model and split."""

    animal: int
    folds: tuple[Ints, ...]  # Rows of the table.
    fold_logits: tuple[Floats, ...]
    fold_rates: Floats
    converged: bool


@dataclass(frozen=True, eq=False, repr=False)
class InTable(CrossValidation):
    """The result for a table's only unit. Intervals need its rows in their own order, as in `original`."""

    original: CrossValidation

    @classmethod
    def of(cls, original: CrossValidation, rows: Ints, y: Floats) -> "InTable":
        """Return the result, given its rows in the table and the table's outcomes."""
        return cls(
            model=original.model,
            split=original.split,
            y=y,
            folds=tuple(rows[test] for test in original.folds),
            fold_logits=original.fold_logits,
            fold_rates=original.fold_rates,
            converged=original.converged,
            calibrated=original.calibrated,
            error_model=original.error_model,
            original=original,
        )

    @cached_property
    def interval(self) -> AucInterval:
        return self.original.interval

    @cached_property
    def bits_interval(self) -> Estimate:
        return self.original.bits_interval

    @cached_property
    def within_group_auc(self) -> float:
        return self.original.within_group_auc

    @property
    def in_own_order(self) -> CrossValidation:
        return self.original


@dataclass(frozen=True, eq=False, repr=False)
class AcrossAnimals(CrossValidation):
    """The result for several units. Each animal counts once, by the scores that the population averages."""

    units: Sequence[HeldOutUnit]
    animal_auc: Floats
    animal_bits: Floats

    @classmethod
    def of(
        cls, model: str, split: str, y: Floats, units: Sequence[HeldOutUnit], auc: Floats, bits: Floats
    ) -> "AcrossAnimals":
        """Return the result, given the table's outcomes and each animal's scores."""
        animal_of_row = np.full(len(y), -1)
        for unit in units:
            for test in unit.folds:
                animal_of_row[test] = unit.animal
        return cls(
            model=model,
            split=split,
            y=y,
            folds=tuple(test for unit in units for test in unit.folds),
            fold_logits=tuple(logits for unit in units for logits in unit.fold_logits),
            fold_rates=np.concatenate([unit.fold_rates for unit in units]),
            converged=all(unit.converged for unit in units),
            calibrated=True,
            error_model=ErrorModel(Dependence(groups=animal_of_row), spread_over=Source.GROUPS),
            units=units,
            animal_auc=auc,
            animal_bits=bits,
        )

    @property
    def unit_auc(self) -> Floats:
        return self.animal_auc

    @cached_property
    def auc(self) -> float:
        return self.interval.auc

    @cached_property
    def interval(self) -> AucInterval:
        mean = mean_interval(self.animal_auc)
        spread = spread_of_mean(self.animal_auc, Source.GROUPS)
        low, high = np.clip([mean.low, mean.high], 0, 1).tolist()
        return AucInterval(mean.mean, low, high, spread.basis, spread.se, spread.note, spread.degrees)

    @cached_property
    def bits_interval(self) -> Estimate:
        return _mean_over_animals(self.animal_bits)

    def bits_minus(self, other: CrossValidation) -> Estimate:
        if not isinstance(other, AcrossAnimals):
            return super().bits_minus(other)
        return _mean_over_animals(self.animal_bits - other.animal_bits)

    @cached_property
    def noise_share(self) -> float:
        return 0.0  # Animals share no training rows.

    @cached_property
    def fold_shares(self) -> Floats:
        ends = np.cumsum([len(unit.folds) for unit in self.units])
        has_auc = np.split(~np.isnan(self.fold_auc), ends[:-1])
        return shares_of_folds(has_auc, [unit.animal for unit in self.units])

    def row_grouping(self, terms: Floats) -> Grouping:
        """Animals are numbered by name, so that the table's order changes nothing."""
        animals = np.asarray(self.error_model.dependence.groups)[self.tested]
        return super().row_grouping(terms)._replace(codes=animals)


def shares_of_folds(has_auc: Sequence[Bools], animals: Sequence[int]) -> Floats:
    """Return each fold's share in a mean over folds, then over an animal's units, and then over animals.

    `has_auc` marks, for each unit, the folds that count.
    """
    n_units = Counter(animal for animal, counts in zip(animals, has_auc, strict=True) if counts.any())
    shares = [
        counts / max(counts.sum() * n_units[animal] * len(n_units), 1)
        for animal, counts in zip(animals, has_auc, strict=True)
    ]
    return np.concatenate(shares)


def _mean_over_animals(values: Floats) -> Estimate:
    spread = spread_of_mean(values, Source.GROUPS)
    return Estimate(*mean_interval(values), spread.basis, spread.se, spread.degrees)
