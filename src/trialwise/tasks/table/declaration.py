"""What a table of trials calls things."""

from dataclasses import dataclass

from trialwise.estimates import quantities as q
from trialwise.results.result import Result
from trialwise.results.task import Task
from trialwise.tasks.table.methods import write_table_methods
from trialwise.text import Methods


@dataclass(frozen=True, kw_only=True)
class TableTask(Task):
    def write_methods(self, result: Result, methods: Methods) -> bool:
        write_table_methods(result, methods)
        return True


TABLE = TableTask(
    name="table",
    unit_noun="animal",
    unit_column="unit",
    animal_column="group",
    units_are_animals=True,
    listed=(q.N_SCORED, q.N_SESSIONS),
)
