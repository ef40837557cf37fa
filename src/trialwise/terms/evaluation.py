"""Work a checked expression out on the rows of a table, by walking its tree."""

import ast
import operator
from functools import partial
from typing import Any

import numpy as np

from trialwise.arrays import Floats
from trialwise.terms.language import (
    CONDITIONS,
    FUNCTIONS,
    Operation,
    OperatorNode,
    checked_uses,
    lag_of,
    operands_of,
    operation_of,
)
from trialwise.terms.syntax import Expression, literal
from trialwise.terms.trials import ColumnReader
from trialwise.terms.values import Labels, Values

# A larger whole number could not be made a float.
_LARGEST_CONSTANT = 1e308

# A value for each row, or one constant for them all.
_Operand = Values | np.float64 | str


class Evaluator:
    """Works out the nodes of one expression on one table."""

    def __init__(self, expression: Expression, reader: ColumnReader) -> None:
        self._expression = expression
        self._reader = reader

    def values(self, node: ast.expr, filled: bool = True) -> Any:
        """Return a node's value on each row, or a constant if it reads no column.

        If the node is just a column, `filled` says whether its blanks are filled in.
        """
        name = self._expression.column_name(node)
        if name is not None:
            return self._reader.column(name, filled)
        if isinstance(node, OperatorNode):
            operation = operation_of(node)
            assert operation is not None
            return self._apply(operation, operands_of(node))
        if not isinstance(node, ast.Call):
            return _constant(node)

        function = self._expression.spelling(node.func)
        if function in FUNCTIONS:
            return self._apply(FUNCTIONS[function], node.args)
        columns_used = list(checked_uses(self._expression, node.args[0]))
        if not columns_used:
            raise self._expression.refusal(f"{function} needs a column")
        if function == "prev":
            return self._previous(node)
        return self._categorical(node)

    def _previous(self, call: ast.Call) -> Values:
        argument = call.args[0]
        lag = lag_of(call)
        assert lag is not None
        return self._reader.earlier(
            key=self._expression.spelling(argument),
            column=self._expression.column_name(argument),
            evaluate=partial(self.values, argument, filled=False),
            lag=lag,
        )

    def _categorical(self, call: ast.Call) -> Labels:
        base_if_given = [literal(option.value) for option in call.keywords]
        return Labels.of(self.values(call.args[0]), *base_if_given)

    def _apply(self, operation: Operation, nodes: list[ast.expr]) -> _Operand:
        """Return the result of an operator or a function on the values of these nodes."""
        operands = []
        for node in nodes:  # A comprehension would add a frame to each level of the recursion.
            operands.append(self.values(node))
        if any(isinstance(operand, Labels | str) for operand in operands):
            return self._compare_labels(operation, operands)
        if operation in CONDITIONS.values():
            left, right = operands
            result = np.where(np.isnan(left) | np.isnan(right), np.nan, operation(left, right))
            return result[()]  # Of two constants, this makes a constant. An array stays as it is.
        return operation(*operands)

    def _compare_labels(self, operation: Operation, operands: list[_Operand]) -> Floats:
        """Return 1, 0 or NaN for each row. Nothing but a test of equality can be done with words."""
        if operation is operator.eq or operation is operator.ne:
            left, right = operands
            if not isinstance(left, Labels):
                left, right = right, left
            if isinstance(left, Labels):
                same = left.equals(right)
                return same if operation is operator.eq else 1 - same
        raise self._expression.refusal(
            "it does arithmetic on words. Labels can only be compared, with == or !="
        )


def _constant(node: ast.expr) -> np.float64 | str:
    value = literal(node)
    assert value is not None
    if isinstance(value, str):
        return value
    return np.float64(min(value, _LARGEST_CONSTANT))
