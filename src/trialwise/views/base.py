"""What every view of a result gives."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from trialwise.exports.estimates import estimate_frame
from trialwise.exports.summary import Summary
from trialwise.results.result import Result
from trialwise.words.rendering import as_html, as_text
from trialwise.words.screen import Block, result_blocks

if TYPE_CHECKING:
    from trialwise.store.saved import SavedRun


class View(ABC):
    """Something that shows a result, or a part of one, and can be printed and plotted."""

    @property
    @abstractmethod
    def core(self) -> Result:
        """The result that this is a view of."""

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for every estimate, with fields that say what it is, as in `estimates.csv`."""
        return estimate_frame(self.core)

    @cached_property
    def _summary(self) -> Summary:
        return Summary(self.core)

    def _blocks(self) -> list[Block]:
        return result_blocks(self.core)

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


class WholeResult(View):
    """A view of a whole result, from which a report can be made."""

    saved: "SavedRun | None" = None  # The folder that it is in, if any.
