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
_MOST_PRODUCTS = 20_000  # formulaic tries every product in a power, repeats included.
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
    known = {key(str(name)) for name in columns}
    spellings, terms = dict[str, Factor](), dict[frozenset[Factor], Term]()
    for text in map(str, predictors):
        for term in [(Factor(text, True),)] if key(text) in known else _expanded(text, columns, unused):
            for name in (name for factor in term for name in factor.columns if key(name) not in known):
                raise InputError(no_such_column(name, columns))
            factors = tuple(dict.fromkeys(spellings.setdefault(factor.key, factor) for factor in term))
            terms.setdefault(frozenset(factors), factors)
    return list(terms.values())


class _NoFormula(Exception):
    """Why the text is not a formula. It may as well be a column's name, misspelt."""


def _expanded(text: str, columns: Sequence[Any], unused: Sequence[Any]) -> list[Term]:
    if text.strip() == ".":
        if not len(unused):
            raise InputError(
                "The predictor '.' stands for every column that has no other role, and there is none."
            )
        return [(Factor(str(name), True),) for name in unused]
    if len(text) > _LONGEST:
        raise InputError(f"A predictor may have {_LONGEST:,} characters, and one has {len(text):,}.")
    if not re.search(r"[()+:*`{}^/~-]", text):
        raise InputError(no_such_column(text, columns))
    try:
        terms = _multiplied_out(text, [*map(str, unused)])
    except _NoFormula as why:
        raise InputError(f"{no_such_column(text, columns)} Nor is it a formula: {why}.") from None
    found = [tuple(Factor(f.expr, f.eval_method.value == "lookup") for f in term.factors) for term in terms]
    if not all(factor.columns for term in found for factor in term) or not found:
        raise InputError(
            f"The predictor {listing([text])} has a term with no column. The intercept is always fitted."
        )
    return sorted(found, key=len)


def _multiplied_out(text: str, unused: list[str]) -> list[Any]:
    """Only formulaic's grammar is used: what stands inside a function reaches `Factor` as it was typed."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultOperatorResolver
    from formulaic.parser.algos import tokenize, tokens_to_ast

    context = {"__formulaic_variables_available__": unused, "__formulaic_variables_used_lhs__": []}

    def terms_of(node: Any) -> list[Any]:
        return list(node.to_terms(context=context))

    try:
        tokens = [t.copy_with_attrs(kind="operator") if t.token == "." else t for t in tokenize(text)]
        if (tree := tokens_to_ast(tokens, DefaultOperatorResolver())) is None:
            raise _NoFormula("it is empty")
        _most_terms(tree, text, len(unused))
        _check_removals(tree, text, terms_of)
        return terms_of(tree)
    except InputError:
        raise
    except RecursionError:
        raise _NoFormula("it has too many parts. Give them as separate predictors") from None
    except (AttributeError, LookupError):  # formulaic trips over some brackets that do not match.
        raise _NoFormula("check its brackets") from None
    except (FormulaicError, SyntaxError, ValueError) as error:
        raise _NoFormula(str(error).partition("\n")[0].rstrip(".")) from None


def _most_terms(node: Any, text: str, unused: int) -> int:
    """An upper bound, by which too many terms are refused before any is made."""
    if not hasattr(node, "operator"):
        return 1
    symbol, sizes = node.operator.symbol, [_most_terms(part, text, unused) for part in node.args]
    bounds = {".": unused, "+": sum(sizes), "-": sum(sizes[:1]), ":": math.prod(sizes)}
    bounds["*"] = sum(sizes) + math.prod(sizes)
    if (
        symbol in ("**", "^")
        and str(node.args[1]).isdecimal()
        and 0 < (power := int(str(node.args[1]))) <= 10
    ):
        if sizes[0] == 1:
            raise _NoFormula("a power of one term is that term. For a square, write I(x**2)")
        distinct = sum(math.comb(sizes[0], k + 1) for k in range(power))
        bounds[symbol] = distinct if sizes[0] ** power <= _MOST_PRODUCTS else sizes[0] ** power
    if symbol == "~":
        raise _NoFormula("give only what stands to the right of the '~'")
    if symbol not in bounds:
        raise _NoFormula(f"{symbol!r} is not allowed between terms. For arithmetic, write I({text})")
    if bounds[symbol] > MAX_COLUMNS:
        raise InputError(
            f"{listing([text])} makes up to {bounds[symbol]:,} terms, and the limit is {MAX_COLUMNS:,}."
        )
    return bounds[symbol]


def _check_removals(node: Any, text: str, terms_of: Callable[[Any], list[Any]]) -> None:
    """In a formula, a minus removes a term, so `right - left` would silently mean `right`."""
    if not hasattr(node, "operator"):
        return
    if node.operator.symbol == "-" and (
        len(node.args) == 1 or not set(terms_of(node.args[1])) <= set(terms_of(node.args[0]))
    ):
        raise _NoFormula(
            f"a minus only removes a term that stands before it. For a difference, write I({text})"
        )
    for part in node.args:
        _check_removals(part, text, terms_of)
