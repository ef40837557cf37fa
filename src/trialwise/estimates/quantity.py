"""A quantity declares what kind of number it is."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from trialwise.arrays import Floats


class Scale(Enum):
    """The scale on which a quantity is averaged over animals."""

    LINEAR = "linear"
    LOG = "log"

    def forward(self, values: Floats) -> Floats:
        """Return the values on this scale. One that it cannot hold becomes NaN."""
        if self is Scale.LINEAR:
            return values
        return np.log(np.where(values > 0, values, np.nan))

    def back(self, value: float) -> float:
        """Return a value of this scale in the quantity's own unit."""
        return value if self is Scale.LINEAR else math.exp(value)


@dataclass(frozen=True, eq=False)
class Quantity:
    """One kind of number, such as an AUC or a weight.

    Attributes
    ----------
    name : str
        What `estimates.csv` calls it.
    words : str
        How a sentence names it. `{term}` stands for the term, where it has one.
    heading : str
        How a table heads it, if not by its words.
    gloss : str
        What it means, if a sentence should say.
    form : str
        How its numbers are formatted.
    bounds : pair of float
        The range in which it lies.
    scale : Scale or None
        The scale on which it is averaged over animals. None if its mean would say nothing.
    main : bool
        Whether the answer speaks of it, and p-values are first adjusted over it.
    held_out : bool
        Whether it comes from a split.
    summarised : bool
        Whether it has a column in the summary. Those that do are contrasted between groups.
    column : str, optional
        The pattern of its column's name in a wide table. See `names.py`.
    column_ends : tuple of str
        Which of "low", "high" and "p" get columns beside that one.
    undeclared : bool
        True for a number that came with a name and nothing else, such as a user's own column.
    """

    name: str
    words: str
    heading: str = ""
    gloss: str = ""
    form: str = "#.3g"
    bounds: tuple[float, float] = (-math.inf, math.inf)
    scale: Scale | None = Scale.LINEAR
    main: bool = False
    held_out: bool = False
    summarised: bool = True
    column: str | None = None
    column_ends: tuple[str, ...] = ()
    undeclared: bool = False

    # A quantity is known by its name, so that one from a worker or a folder equals the declared one.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and (self.name, self.undeclared) == (other.name, other.undeclared)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Quantity({self.name!r})"


def undeclared(name: str, averaged: bool = True) -> Quantity:
    """Return a quantity of which only the name is known."""
    return Quantity(name, name.replace("_", " "), scale=Scale.LINEAR if averaged else None, undeclared=True)
