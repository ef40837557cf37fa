"""From what is typed for each predictor to terms, each a product of factors."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from trialwise.errors import InputError, listing, no_such_column
from trialwise.models.problem import MAX_COLUMNS
from trialwise.terms.expressions import Factor

Term = tuple[Factor, ...]
_LONGEST = 2000  # Characters.
_WORD = re.compile(r"`([^`]+)`|([^\W\d][\w.]*)(?![\w.]*\s*\()")


def term_name(term: Term) -> str:
    return ":".join(factor.text for factor in term)


def mentioned(predictors: Iterable[str]) -> list[str]:
    """Whatever may be a column's name, to find a file's header by."""
    return [name for text in predictors for name in (text, *("".join(word) for word in _WORD.findall(text)))]


def parse_terms(
    predictors: Iterable[Any], columns: Sequence[Any], unused: Sequence[Any], key: Callable[[str], str] = str
) -> list[Term]:
    """Each predictor is a column's name or else a formula. `.` stands for the `unused` columns.

    Names are matched to the `columns` by their `key`.
    """
    known, terms = {key(str(name)) for name in columns}, {}
    for text in map(str, predictors):
        for term in [(Factor(text, True),)] if key(text) in known else _expanded(text, columns, unused):
            for name in (name for factor in term for name in factor.columns if key(name) not in known):
                raise InputError(no_such_column(name, columns))
            terms.setdefault(
                frozenset(
                    factor.text.replace(" ", "") if not factor.is_column else factor.text for factor in term
                ),
                term,
            )
    return list(terms.values())


def _expanded(text: str, columns: Sequence[Any], unused: Sequence[Any]) -> list[Term]:
    everything = [(Factor(str(name), True),) for name in unused]
    if text.strip() == ".":
        if not everything:
            raise InputError(
                "The predictor '.' stands for every column that has no other role, and there is none."
            )
        return everything
    if not re.search(r"[()+:*`{}^-]", text):
        raise InputError(no_such_column(text, columns))
    if len(text) > _LONGEST:
        raise InputError(f"A predictor may have {_LONGEST:,} characters, and one has {len(text):,}.")
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    parser = DefaultFormulaParser(include_intercept=False)
    context = {"__formulaic_variables_available__": list(map(str, unused))}
    try:
        tree = parser.get_ast(text, context=dict(context))
        if (size := _most_terms(tree, text, len(everything))) > MAX_COLUMNS:
            raise InputError(
                f"{listing([text])} makes up to {size:,.0f} terms, and the limit is {MAX_COLUMNS:,}."
            )
        _check_removals(
            tree, text, lambda node: {frozenset(map(str, t.factors)) for t in _terms_of(node, context)}
        )
        terms = sorted(_terms_of(tree, context), key=lambda term: len(term.factors))
    except InputError:
        raise
    except (
        FormulaicError,
        SyntaxError,
        ValueError,
        RecursionError,
        MemoryError,
        KeyError,
        IndexError,
    ) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{no_such_column(text, columns)} Nor is it a formula: {cause}.") from None
    found = [tuple(Factor(f.expr, f.eval_method.value == "lookup") for f in term.factors) for term in terms]
    if not all(factor.columns for term in found for factor in term) or not found:
        raise InputError(
            f"The predictor {listing([text])} has a term with no column. The intercept is always fitted."
        )
    if (
        len(found) == len(found[0]) == 1
        and not found[0][0].is_column
        and re.fullmatch(r"\w+\(.*\)", text.strip())
    ):
        whole = not hasattr(tree, "operator")
        return [(Factor(text.strip()),)] if whole else found  # Spelt as it was typed.
    return found


def _terms_of(node: Any, context: dict[str, Any]) -> list[Any]:
    return list(node.to_terms(context=dict(context)))


def _most_terms(node: Any, text: str, unused: int) -> float:
    """An upper bound, found before anything is multiplied out."""
    if not hasattr(node, "operator"):
        return 1
    symbol, sizes = node.operator.symbol, [_most_terms(part, text, unused) for part in node.args]
    if symbol in ("**", "^") and (power := str(node.args[1])).isdecimal() and 0 < int(power) <= 10:
        if sizes[0] == 1:
            raise InputError(
                f"In {listing([text])}, a power of one term is that term. For a square, write I(x**2)."
            )
        return min(sizes[0] ** int(power), 1e18)
    bounds = {".": unused, "+": sum(sizes), "-": sizes[:1] and sizes[0], ":": math.prod(sizes)}
    bounds["*"] = sum(sizes) + math.prod(sizes)
    if symbol not in bounds:
        raise InputError(
            f"In {listing([text])}, {symbol!r} is not allowed between terms. For arithmetic, write I({text})."
        )
    return min(bounds[symbol], 1e18)


def _check_removals(node: Any, text: str, terms_of: Callable[[Any], set[Any]]) -> None:
    """In a formula, a minus removes a term, so `right - left` would silently mean `right`."""
    if not hasattr(node, "operator"):
        return
    if node.operator.symbol == "-" and (
        len(node.args) == 1 or not terms_of(node.args[1]) <= terms_of(node.args[0])
    ):
        raise InputError(
            f"There is no column {listing([text])}, and in a formula a minus only removes a term that stands "
            f"before it. For a difference, write I({text})."
        )
    for part in node.args:
        _check_removals(part, text, terms_of)
