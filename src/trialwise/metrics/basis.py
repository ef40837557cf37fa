"""What an interval rests on: which parts of the data were taken to be independent, and how many."""

from enum import Enum
from typing import NamedTuple

from trialwise.errors import counted


class Source(Enum):
    """Where an error comes from. Each value is its wording, which follows any count of parts."""

    NONE = "none"
    DELONG = "DeLong"
    EXACT_BOUND = "exact bound"
    ROWS = "independent rows"
    TIME_BLOCKS = "time block"
    GROUPS = "group"
    SESSIONS = "session"
    RUNS_OF_SESSIONS = "runs of sessions"
    FOLDS = "fold"
    WIDENED_FOLDS = "folds, widened"


_ALWAYS_PLURAL = (Source.RUNS_OF_SESSIONS, Source.WIDENED_FOLDS)


class Basis(NamedTuple):
    """The source of an interval, and how many independent parts there were if they are counted."""

    source: Source
    parts: int | None = None

    def __str__(self) -> str:
        if self.parts is None:
            return self.source.value
        if self.source in _ALWAYS_PLURAL:
            return f"{self.parts:,} {self.source.value}"
        return counted(self.parts, self.source.value)

    def __repr__(self) -> str:
        return f"<{self}>"


NO_BASIS = Basis(Source.NONE)
INDEPENDENT_ROWS = Basis(Source.ROWS)
