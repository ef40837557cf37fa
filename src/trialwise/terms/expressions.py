"""A factor of a term: a column, or an expression such as `tanh(5*c)`.

An expression is parsed (`syntax`), checked (`language`) and worked out (`evaluation`), and never run. Terms
are saved with results, and people pass results around.
"""

import ast
from functools import cached_property

import numpy as np

from trialwise.terms.evaluation import Evaluator
from trialwise.terms.language import checked_uses
from trialwise.terms.syntax import Expression
from trialwise.terms.trials import ColumnReader
from trialwise.terms.values import Values


class Factor:
    """A column, or an expression of columns. Making one checks it."""

    def __init__(self, text: str, is_column: bool = False) -> None:
        self.text = text
        self.is_column = is_column
        self._expression = Expression(text, is_column)
        self._uses = list(checked_uses(self._expression, self._expression.tree))

    @cached_property
    def key(self) -> str:
        """What two spellings of one factor have in common."""
        if self.is_column:
            return repr(self.text)
        return self._expression.spelling(self._expression.tree)

    @cached_property
    def columns(self) -> list[str]:
        """The columns that it reads, each once."""
        return list(dict.fromkeys(use.name for use in self._uses))

    @property
    def current(self) -> list[str]:
        """The columns that it reads on the row itself, outside `prev`."""
        return list(dict.fromkeys(use.name for use in self._uses if not use.lagged))

    @property
    def lagged(self) -> bool:
        """Whether it reads any column inside `prev`."""
        return any(use.lagged for use in self._uses)

    @property
    def coded(self) -> str | None:
        """The column of a plain `C(column)`, or None for any other factor."""
        tree = self._expression.tree
        if isinstance(tree, ast.Call) and self._expression.function_name(tree) == "C":
            return self._expression.column_name(tree.args[0])
        return None

    def values(self, reader: ColumnReader) -> Values:
        """Return its value on each row of the reader's table."""
        with np.errstate(all="ignore"):
            return Evaluator(self._expression, reader).values(self._expression.tree)
