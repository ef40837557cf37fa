"""The choices behind judging a table's scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from trialwise.errors import InputError
from trialwise.frames import as_texts, check_roles, optional_text
from trialwise.results.judged import CutoffRule


@dataclass(frozen=True, kw_only=True)
class ScoreSettings:
    """The keywords of `score_table` that its results depend on. They and their defaults stand here only."""

    outcome: str
    scores: Sequence[str] = ()
    positive: object = None
    negative: object = None
    ordered: bool | None = None
    group: str | None = None
    threshold: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    lower: Sequence[str] = ()
    by: Sequence[str] = ()
    key: str | None = None

    @classmethod
    def of(cls, outcome: str, scores: Any, keywords: Mapping[str, Any]) -> Self:
        """Return the settings as a user gave them, with each name as text, and one name as a list of one."""
        given = cls(outcome=outcome, **keywords)
        given = replace(given, scores=as_texts(scores), lower=as_texts(given.lower), by=as_texts(given.by))
        return replace(given.checked(), outcome=str(given.outcome), group=optional_text(given.group))

    def checked(self) -> Self:
        if not self.names:
            raise InputError("Name at least one score column.")
        check_roles(self.outcome, *self.names, self.group)
        return self

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{field.name: saved[field.name] for field in fields(cls) if field.name in saved})

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as `run.json` has them."""
        plain = replace(self, positive=optional_text(self.positive), negative=optional_text(self.negative))
        return {field.name: getattr(plain, field.name) for field in fields(self)}

    @property
    def names(self) -> list[str]:
        """Every score's column."""
        return [*self.scores, *(name for name in self.lower if name not in self.scores)]

    @property
    def rule(self) -> CutoffRule:
        return CutoffRule(self.threshold, self.sensitivity, self.specificity)
