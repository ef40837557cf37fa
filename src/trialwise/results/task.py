"""A task declares what its units are called, what it measures, and what only it can say."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from trialwise.estimates.measures import Measure
from trialwise.estimates.quantity import Quantity
from trialwise.models.info import BASELINE
from trialwise.results.population import Subject
from trialwise.results.unit import Unit
from trialwise.text import Answer, Cell, Methods, Table

if TYPE_CHECKING:
    from trialwise.results.result import Result


@dataclass(frozen=True, kw_only=True)
class Task:
    """A kind of data. The fields are enough for a summary, an answer and a report.

    A task that has more to say is a subclass, which overrides some of the methods.
    """

    name: str
    unit_noun: str  # What is analysed on its own, such as "session".
    unit_column: str  # The heading of its name in the summary.
    animal_noun: str = "animal"
    animals_noun: str = "animals"
    animal_column: str = "animal"
    trial_noun: str = "trial"
    units_are_animals: bool = False  # If so, a unit that is not a whole animal is called a part.
    usual_labels: dict[str, str] = field(default_factory=dict)  # Those that its units have, with headings.

    measures: tuple[Quantity, ...] = ()  # Its own, which belong to no model.
    listed: tuple[Quantity, ...] = ()  # What the report's list of units shows beside the AUCs.
    listed_note: str = ""  # What the headings of those mean.
    followed: tuple[Quantity, ...] = ()  # What is drawn for each of an animal's units, if not the weights.
    consistent_within_animals: Quantity | None = None  # A measure to test for that.
    weights_model: str = BASELINE  # The model whose weights claims are made of.
    weights_title: str = "Weights"
    absent_weight: str = "constant or redundant"  # Why a column has no weight.
    figures: tuple[str, ...] = ()  # Its own, among those of `report/figures.py`.

    def is_summarised(self, measure: Measure) -> bool:
        """Tell whether a measure has a column in the summary."""
        return measure.quantity.summarised

    def summary_columns(self, ours: list[str], labels: list[str]) -> list[str]:
        """Return the summary's columns, given ours in their usual order and those of the units' labels."""
        return [*ours[:2], *labels, *ours[2:]]

    def page_title(self, result: "Result") -> str:
        return f"Predicting {result.about.outcome} in {result.about.name}"

    def unit_heading(self, unit: Unit) -> str | None:
        """Return the line that opens a unit's part of the terminal, if not the usual one."""
        return None

    def unit_counts(self, unit: Unit) -> str | None:
        """Return the sentence on a unit's size, if not the usual one."""
        return None

    def unit_columns(self, units: Sequence[Unit]) -> list[tuple[str, list[Cell]]]:
        """Return further columns for the report's list of units, each under its heading."""
        return []

    def answers(self, subject: Subject) -> list[Answer]:
        """Return the answers to its own questions."""
        return []

    def closing_lines(self, subject: Subject, brief: bool = False) -> list[str]:
        """Return the sentences that follow the tables."""
        return []

    def score_tables(self, subject: Subject) -> list[Table]:
        """Return its own tables of how well the models predict."""
        return []

    def weight_table(self, subject: Subject, explained: bool) -> Table | None:
        """Return a table of weights that stands in for the usual one and for that of its own measures."""
        return None

    def write_methods(self, result: "Result", methods: Methods) -> bool:
        """Write the paragraphs on the models and their judging. Return False to get the usual ones."""
        return False
