"""What an expression may hold. Anything that is not listed here is refused."""

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from trialwise.errors import listing
from trialwise.terms.syntax import Expression, literal

Operation = Callable[..., Any]
OperatorNode = ast.BinOp | ast.UnaryOp | ast.Compare

# How many trials back `prev` may look.
MAX_LAG = 1000
# Beside these there are `C` and `prev`, which are not functions of one row's numbers.
FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "I": np.positive,
    "min": np.minimum,
    "max": np.maximum,
}
_ARITHMETIC: dict[type, Operation] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
# The operations whose result is true or false.
CONDITIONS: dict[type, Operation] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
}
_OPERATIONS = _ARITHMETIC | CONDITIONS


class ColumnUse(NamedTuple):
    """A column that an expression reads, and whether it does so inside `prev`."""

    name: str
    lagged: bool


def operation_of(node: OperatorNode) -> Operation | None:
    """Return what an operator does, or None if it is not allowed."""
    if not isinstance(node, ast.Compare):
        return _OPERATIONS.get(type(node.op))
    if len(node.ops) > 1:  # A chain, such as 0 < x < 1.
        return None
    return CONDITIONS.get(type(node.ops[0]))


def operands_of(node: OperatorNode) -> list[ast.expr]:
    """Return what an operator acts on, from left to right."""
    if isinstance(node, ast.UnaryOp):
        return [node.operand]
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    return [node.left, *node.comparators]


def lag_of(call: ast.Call) -> int | None:
    """Return how many trials back a call of `prev` looks, or None if that is not a whole number."""
    if len(call.args) < 2:
        return 1
    lag = literal(call.args[1])
    if isinstance(lag, int) and not isinstance(lag, bool):
        return lag
    return None


def checked_uses(expression: Expression, node: ast.expr, lagged: bool = False) -> Iterator[ColumnUse]:
    """Yield each use of a column within a node, and raise at anything that is not allowed."""
    name = expression.column_name(node)
    if name is not None:
        yield ColumnUse(name, lagged)
        return
    children = _checked_children(expression, node)
    if expression.function_name(node) == "prev":
        lagged = True
    for child in children:
        yield from checked_uses(expression, child, lagged)


def _checked_children(expression: Expression, node: ast.expr) -> list[ast.expr]:
    """Return the expressions directly within a node, once the node itself is known to be allowed."""
    if isinstance(node, ast.Call):
        return _checked_arguments(expression, node)
    if isinstance(node, OperatorNode) and operation_of(node) is not None:
        return operands_of(node)
    if isinstance(node, ast.Constant) and literal(node) is not None:
        return []

    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor):
        reason = "inside a function, write a power as x**2"
    elif isinstance(node, ast.BoolOp | ast.Compare):
        reason = "join comparisons as in (a > 0) & (b < 1), or with | for either"
    elif isinstance(node, ast.Attribute):
        reason = "a term has no attributes. If a column's name holds a dot, put it in `backticks`"
    else:
        reason = "only columns, numbers, arithmetic, single comparisons and functions are allowed"
    raise expression.refusal(reason)


def _checked_arguments(expression: Expression, call: ast.Call) -> list[ast.expr]:
    """Return the arguments of a call that are expressions, once the call is known to be allowed."""
    function = expression.function_name(call)
    if function == "prev":
        _check_prev(expression, call)
        return call.args[:1]
    if function == "C":
        _check_categorical(expression, call)
        return call.args
    if function not in FUNCTIONS:
        every_function = ", ".join(["C", "prev", *FUNCTIONS])
        raise expression.refusal(
            f"there is no function {listing([function])}. The functions are {every_function}"
        )
    n_arguments = FUNCTIONS[function].nin
    if call.keywords or len(call.args) != n_arguments:
        in_words = "one argument" if n_arguments == 1 else "two"
        raise expression.refusal(f"{function} takes {in_words}")
    return call.args


def _check_prev(expression: Expression, call: ast.Call) -> None:
    lag = lag_of(call)
    lag_is_allowed = lag is not None and 1 <= lag <= MAX_LAG
    if call.keywords or len(call.args) not in (1, 2) or not lag_is_allowed:
        raise expression.refusal(f"write prev(column), or prev(column, 2) for up to {MAX_LAG:,} trials back")


def _check_categorical(expression: Expression, call: ast.Call) -> None:
    options = {option.arg: literal(option.value) for option in call.keywords}
    options_are_allowed = all(name == "base" and value is not None for name, value in options.items())
    if len(call.args) != 1 or len(call.keywords) > 1 or not options_are_allowed:
        raise expression.refusal("write C(column), or C(column, base=3) or C(column, base='left')")
