"""What every view of a result that has units gives."""

from functools import cached_property

from trialwise.views.base import WholeResult
from trialwise.views.population import Population
from trialwise.views.unit import UnitRecord


class UnitsView(WholeResult):
    @property
    def unit_names(self) -> list[str]:
        """The sessions or animals that were analysed."""
        return [unit.name for unit in self.core.analysed]

    def unit(self, name: str | None = None) -> UnitRecord:
        """Return one session's or animal's record. The name may be left out if there is only one."""
        return UnitRecord(self._summary, self.core.unit_named(name))

    @cached_property
    def population(self) -> Population | None:
        """Means and contrasts over animals. None unless each animal was fitted on its own."""
        return None if self.core.claims is None else Population(self._summary)
