"""What was measured, what was found, and a collection of both that is searched by field."""

import math
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cached_property
from typing import NamedTuple, Protocol

from trialwise.estimates.quantity import Quantity
from trialwise.metrics.basis import Basis

Limits = tuple[float, float, float]  # A value, and its 95% limits.


class Cutoff(Enum):
    """Which cut-off a threshold or a rate belongs to."""

    FIXED = "fixed"
    BEST = "best"  # On the rows that chose it, which flatter it.
    BEST_ON_NEW_ROWS = "best, on new rows"


class Measure(NamedTuple):
    """What a number is a measure of. A field that does not apply is None."""

    quantity: Quantity
    model: str | None = None  # Or the column of a score that was made elsewhere.
    split: str | None = None  # None for the headline split, which may differ from one animal to the next.
    term: str | None = None
    state: int | None = None
    to_state: int | None = None
    versus: str | None = None  # In a difference, the model that is taken away.
    cutoff: Cutoff | None = None


class Interval(Protocol):
    """Any result that has limits, such as an `AucInterval` or an `Estimate`."""

    @property
    def low(self) -> float: ...

    @property
    def high(self) -> float: ...

    @property
    def basis(self) -> Basis: ...


class Measurement(NamedTuple):
    """One estimate: a measure's value with its 95% limits. Whatever is unknown is NaN."""

    measure: Measure
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan  # Two-sided, against 0.
    p_adjusted: float = math.nan
    sd: float = math.nan
    basis: Basis | None = None  # None where no interval was sought, or the limits are the model's own.
    note: str = ""  # Why the interval has that basis, or why there is none.
    n_animals: int | None = None  # Of a mean: how many had a value.
    n_units: int | None = None
    set_by_prior: bool | None = None  # None where the model cannot tell.
    in_means: bool = True  # False if it says too little of its animal to be averaged.

    @classmethod
    def within(
        cls, measure: Measure, value: float, interval: Interval, p: float = math.nan, note: str = ""
    ) -> "Measurement":
        """Return a measurement that takes its limits from another result."""
        return cls(measure, value, interval.low, interval.high, p, basis=interval.basis, note=note)

    @property
    def limits(self) -> Limits:
        return self.value, self.low, self.high

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.value)

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)


class Estimates:
    """Measurements in a fixed order, at most one for each measure. Of two, the later one counts."""

    def __init__(self, measurements: Iterable[Measurement] = ()) -> None:
        self._by_measure = {measurement.measure: measurement for measurement in measurements}

    def __iter__(self) -> Iterator[Measurement]:
        return iter(self._by_measure.values())

    def __len__(self) -> int:
        return len(self._by_measure)

    def __contains__(self, measure: Measure) -> bool:
        return measure in self._by_measure

    def __getitem__(self, measure: Measure) -> Measurement:
        """Return a measure's estimate, which is all NaN if there is none."""
        return self._by_measure.get(measure) or Measurement(measure)

    def get(
        self,
        quantity: Quantity,
        model: str | None = None,
        *,
        split: str | None = None,
        term: str | None = None,
        state: int | None = None,
        versus: str | None = None,
        cutoff: Cutoff | None = None,
    ) -> Measurement:
        """Return the estimate that has exactly these fields, which is all NaN if there is none."""
        return self[Measure(quantity, model, split, term, state, None, versus, cutoff)]

    def count(self, quantity: Quantity, model: str | None = None) -> int:
        """Return a number of things, which is 0 if they were not counted."""
        counted = self.get(quantity, model)
        return int(counted.value) if counted.is_known else 0

    def select(self, quantity: Quantity, model: str | None = None) -> list[Measurement]:
        """Return every estimate of a quantity, or those of one model."""
        candidates = self._by_quantity.get(quantity, [])
        return [each for each in candidates if model is None or each.measure.model == model]

    def by_term(self, quantity: Quantity, model: str, state: int | None = None) -> dict[str, Measurement]:
        """Return a model's estimates of a quantity that each term has, such as its weights."""
        chosen = (each for each in self.select(quantity, model) if each.measure.state == state)
        return {each.measure.term: each for each in chosen if each.measure.term is not None}

    def models_with(self, quantity: Quantity) -> list[str]:
        """Return the models that have an estimate of a quantity."""
        models = (each.measure.model for each in self.select(quantity))
        return list(dict.fromkeys(model for model in models if model is not None))

    @cached_property
    def _by_quantity(self) -> dict[Quantity, list[Measurement]]:
        by_quantity: dict[Quantity, list[Measurement]] = {}
        for measurement in self:
            by_quantity.setdefault(measurement.measure.quantity, []).append(measurement)
        return by_quantity
