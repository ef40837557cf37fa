"""The small language inside a term, such as `tanh(5*c)`. It is checked and worked out here, and never run.

Terms are saved with results, and people pass results around.
"""

import ast
import keyword
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from trialwise.errors import InputError, listing
from trialwise.terms.values import Labels, Values

FUNCTIONS: dict[str, Any] = {
    name: getattr(np, name)
    for name in ("abs", "sign", "sqrt", "exp", "log", "log2", "log10", "log1p", "tanh", "sin", "cos")
} | {"I": np.positive, "min": np.minimum, "max": np.maximum}
MAX_LAG = 1000
_MOST_NODES = 500  # Working an expression out recurses.
_TEXT_OR_NAME = re.compile(r"""'[^']*'|"[^"]*"|`(?P<quoted>[^`]*)`|(?P<bare>\b[^\W\d]\w*)""")
_ALIAS = re.compile(r"_column_\d+_")
_KEPT_WORDS = ("True", "False", "and", "or", "not")
_ARITHMETIC: dict[type, Any] = {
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
_TESTS: dict[type, Any] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
}


class Rows(Protocol):
    """The table that an expression is worked out on."""

    def column(self, name: str, filled: bool) -> Values: ...

    def earlier(self, key: str, column: str | None, values: Callable[[], Values], lag: int) -> Values: ...


class Factor:
    """A column, or an expression of columns. Making one checks it."""

    def __init__(self, text: str, is_column: bool = False) -> None:
        self.text, self.is_column = text, is_column
        self._hidden: dict[str, str] = {}
        self._tree = ast.Name(text) if is_column else self._parsed()
        self._uses = list(self._checked(self._tree, False))

    @cached_property
    def key(self) -> str:
        """What two spellings of one factor have in common."""
        return repr(self.text) if self.is_column else self._spelt(self._tree)

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._uses))

    @property
    def current(self) -> list[str]:
        """The columns that it reads on the row itself, outside `prev`."""
        return list(dict.fromkeys(name for name, lagged in self._uses if not lagged))

    @property
    def lagged(self) -> bool:
        return any(lagged for _, lagged in self._uses)

    @property
    def coded(self) -> str | None:
        """The column of a plain `C(column)`."""
        tree = self._tree
        return (
            self._name(tree.args[0]) if isinstance(tree, ast.Call) and self._function(tree) == "C" else None
        )

    def values(self, rows: Rows) -> Values:
        with np.errstate(all="ignore"):
            return self._value(self._tree, rows)

    def _parsed(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(_TEXT_OR_NAME.sub(self._hide, self.text).strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._refusal(
                "it is not an expression. If a column's name holds a space or a sign, put it in `backticks`"
            ) from None
        if len(list(ast.walk(tree))) > _MOST_NODES:
            raise self._refusal("it is too long")
        return tree

    def _hide(self, match: re.Match[str]) -> str:
        """Give an alias to a name that Python would refuse or respell, such as `my column`, class or µ."""
        name = match["bare"] or ""
        reserved = (keyword.iskeyword(name) and name not in _KEPT_WORDS) or _ALIAS.search(name)
        if match["quoted"] is None and not reserved and unicodedata.is_normalized("NFKC", name):
            return match[0]
        alias = f"_column_{len(self._hidden)}_"
        self._hidden[alias] = name or match["quoted"]
        return f" {alias} "

    def _spelt(self, node: ast.expr) -> str:
        return _ALIAS.sub(lambda alias: f"`{self._hidden.get(alias[0], alias[0])}`", ast.unparse(node))

    def _name(self, node: ast.expr) -> str | None:
        return self._hidden.get(node.id, node.id) if isinstance(node, ast.Name) else None

    def _function(self, call: ast.Call) -> str:
        return self._spelt(call.func)

    def _refusal(self, why: str) -> InputError:
        return InputError(f"The term {listing([self.text])} cannot be used: {why}.")

    def _checked(self, node: ast.expr, lagged: bool) -> Iterator[tuple[str, bool]]:
        """Each column that is read, and whether inside `prev`. Anything not listed here is refused."""
        if (name := self._name(node)) is not None:
            yield name, lagged
            return
        if isinstance(node, ast.Call):
            function, parts = self._function(node), self._arguments(node)
            lagged |= function == "prev"
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor):
            raise self._refusal("inside a function, write a power as x**2")
        elif isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare) and _operation(node) is not None:
            parts = _operands(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, int | float | str):
            parts = []
        elif isinstance(node, ast.BoolOp | ast.Compare):
            raise self._refusal("join comparisons as in (a > 0) & (b < 1), or with | for either")
        elif isinstance(node, ast.Attribute):
            raise self._refusal(
                "a term has no attributes. If a column's name holds a dot, put it in `backticks`"
            )
        else:
            raise self._refusal(
                "only columns, numbers, arithmetic, single comparisons and functions are allowed"
            )
        for part in parts:
            yield from self._checked(part, lagged)

    def _arguments(self, call: ast.Call) -> list[ast.expr]:
        function, given, options = self._function(call), call.args, {k.arg: k.value for k in call.keywords}
        if function == "prev":
            lag = _literal(given[1]) if len(given) == 2 else 1
            if options or len(given) not in (1, 2) or type(lag) is not int or not 1 <= lag <= MAX_LAG:
                raise self._refusal(
                    f"write prev(column), or prev(column, 2) for up to {MAX_LAG:,} trials back"
                )
        elif function == "C":
            if len(given) != 1 or set(options) - {"base"} or None in map(_literal, options.values()):
                raise self._refusal("write C(column), or C(column, base=3) or C(column, base='left')")
        elif function not in FUNCTIONS:
            known = ", ".join(["C", "prev", *FUNCTIONS])
            raise self._refusal(f"there is no function {listing([function])}. The functions are {known}")
        elif options or len(given) != FUNCTIONS[function].nin:
            raise self._refusal(
                f"{function} takes {'one argument' if FUNCTIONS[function].nin == 1 else 'two'}"
            )
        return given if function in FUNCTIONS else given[:1]

    def _value(self, node: Any, rows: Rows, filled: bool = True) -> Any:
        if (name := self._name(node)) is not None:
            return rows.column(name, filled)
        if isinstance(node, ast.Constant):
            value = _literal(node)
            return value if isinstance(value, str) else np.float64(min(value, 1e308))
        function = self._function(node) if isinstance(node, ast.Call) else ""
        if function in ("prev", "C") and not any(self._checked(node.args[0], False)):
            raise self._refusal(f"{function} needs a column")
        if function == "prev":
            inner, lag = node.args[0], _literal(node.args[1]) if node.args[1:] else 1
            key = self._spelt(inner)
            return rows.earlier(key, self._name(inner), lambda: self._value(inner, rows, filled=False), lag)
        if function == "C":
            return Labels.of(self._value(node.args[0], rows), *(_literal(k.value) for k in node.keywords))
        parts = [self._value(part, rows) for part in (node.args if function else _operands(node))]
        operation = FUNCTIONS[function] if function else _operation(node)
        if any(isinstance(part, Labels | str) for part in parts):
            if operation not in (operator.eq, operator.ne) or not any(
                isinstance(part, Labels) for part in parts
            ):
                raise self._refusal("it does arithmetic on words. Labels can only be compared, with == or !=")
            first, second = sorted(parts, key=lambda part: not isinstance(part, Labels))
            same = first.equals(second)
            return same if operation is operator.eq else 1 - same
        if operation in _TESTS.values():  # Of two constants, [()] makes a constant.
            return np.where(np.isnan(parts[0]) | np.isnan(parts[1]), np.nan, operation(*parts))[()]
        return operation(*parts)


def _operation(node: ast.BinOp | ast.UnaryOp | ast.Compare) -> Any:
    if isinstance(node, ast.Compare):
        return _TESTS.get(type(node.ops[0])) if len(node.ops) == 1 else None
    return (_ARITHMETIC | _TESTS).get(type(node.op))


def _operands(node: ast.BinOp | ast.UnaryOp | ast.Compare) -> list[ast.expr]:
    if isinstance(node, ast.UnaryOp):
        return [node.operand]
    return [node.left, node.right] if isinstance(node, ast.BinOp) else [node.left, *node.comparators]


def _literal(node: ast.expr) -> Any:
    """A plain number or text, or None."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = _literal(node.operand)
        return -value if isinstance(value, int | float) else None
    return (
        node.value if isinstance(node, ast.Constant) and isinstance(node.value, int | float | str) else None
    )
