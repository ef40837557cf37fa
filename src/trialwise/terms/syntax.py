"""Parse the text of a factor as a Python expression, whatever its columns are called. Nothing is run."""

import ast
import keyword
import re
import unicodedata
import warnings

from trialwise.errors import InputError, listing

# Working an expression out recurses, so its size is bounded.
_MOST_NODES = 500
_TEXT_OR_NAME = re.compile(
    r"""
    '[^']*' | "[^"]*"               # Text, which is matched only to be left alone.
    | `(?P<quoted>[^`]*)`           # A name in backticks.
    | (?P<bare>\b[^\W\d]\w*)        # Any other name.
    """,
    re.VERBOSE,
)
_ALIAS = re.compile(r"_column_\d+_")
# These keep their meaning in Python. Any other keyword, such as `class`, is taken as a column's name.
_KEPT_KEYWORDS = ("True", "False", "and", "or", "not")


class Expression:
    """The syntax tree of a factor. In it, an alias stands for each name that Python would not take."""

    def __init__(self, text: str, is_column: bool) -> None:
        self.text = text
        self._name_of_alias: dict[str, str] = {}
        self.tree = ast.Name(text) if is_column else self._parse()

    def spelling(self, node: ast.expr) -> str:
        """Return a node as text with standard spacing, and with each alias's real name in backticks."""
        return _ALIAS.sub(lambda alias: f"`{self._real_name(alias[0])}`", ast.unparse(node))

    def column_name(self, node: ast.expr) -> str | None:
        """Return the column that a node names, or None if it is not just a name."""
        if isinstance(node, ast.Name):
            return self._real_name(node.id)
        return None

    def function_name(self, node: ast.expr) -> str | None:
        """Return the function that a node calls, or None if it is not a call."""
        if isinstance(node, ast.Call):
            return self.spelling(node.func)
        return None

    def refusal(self, reason: str) -> InputError:
        """Return the error that says why this expression cannot be used."""
        return InputError(f"The term {listing([self.text])} cannot be used: {reason}.")

    def _parse(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                source = _TEXT_OR_NAME.sub(self._as_python, self.text).strip()
                tree = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self.refusal(
                "it is not an expression. If a column's name holds a space or a sign, put it in `backticks`"
            ) from None
        if len(list(ast.walk(tree))) > _MOST_NODES:
            raise self.refusal("it is too long")
        return tree

    def _as_python(self, match: re.Match[str]) -> str:
        """Return the matched text as it is, or an alias if it is a name that needs one."""
        if match["quoted"] is not None:
            return self._new_alias(match["quoted"])
        if match["bare"] is not None and _needs_alias(match["bare"]):
            return self._new_alias(match["bare"])
        return match[0]

    def _new_alias(self, name: str) -> str:
        alias = f"_column_{len(self._name_of_alias)}_"
        self._name_of_alias[alias] = name
        return f" {alias} "

    def _real_name(self, name: str) -> str:
        return self._name_of_alias.get(name, name)


def _needs_alias(name: str) -> bool:
    """Tell whether Python would refuse a name (class) or respell it (µ), or it looks like an alias."""
    if keyword.iskeyword(name) and name not in _KEPT_KEYWORDS:
        return True
    if not unicodedata.is_normalized("NFKC", name):
        return True
    return _ALIAS.search(name) is not None


def literal(node: ast.expr) -> int | float | str | None:
    """Return the plain number or text that a node holds, or None if it holds anything else."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = literal(node.operand)
        return -value if isinstance(value, int | float) else None
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float | str):
        return node.value
    return None
