"""From what is typed for each predictor to terms, each a product of factors."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from trialwise.errors import InputError, listing, no_such_column
from trialwise.models.problem import MAX_COLUMNS
from trialwise.terms.expressions import Factor

Term = tuple[Factor, ...]

# The most characters that one predictor may have.
_LONGEST = 2000
# The highest power, as in (a + b + c)**2, that terms may be raised to.
_HIGHEST_POWER = 10
# formulaic tries every product in a power, repeats included, and more than this would take long.
_MOST_PRODUCTS = 20_000
# A name in backticks, or a word that is not a function's name.
_COLUMN_NAME = re.compile(r"`(?P<quoted>[^`]+)`|(?P<bare>[^\W\d][\w.]*)(?![\w.]*\s*\()")
# Text with none of these can only be a column's name.
_FORMULA_SIGN = re.compile(r"[()+:*`{}^/~-]")


def term_name(term: Term) -> str:
    """Return a term's factors as they were typed, joined by colons."""
    return ":".join(factor.text for factor in term)


def mentioned(predictors: Iterable[str]) -> list[str]:
    """Return whatever in the predictors may be a column's name, to find a file's header by."""
    names = []
    for text in predictors:
        names.append(text)
        for match in _COLUMN_NAME.finditer(text):
            names.append(match["bare"] if match["quoted"] is None else match["quoted"])
    return names


def parse_terms(
    predictors: Iterable[Any], columns: Sequence[Any], unused: Sequence[Any], key: Callable[[str], str] = str
) -> list[Term]:
    """Return the terms that the predictors make, each once, however it is spelt and ordered.

    Each predictor is a column's name or else a formula. `.` stands for the `unused` columns. Names are
    matched to the `columns` by their `key`.
    """
    column_keys = {key(str(name)) for name in columns}
    first_spellings: dict[str, Factor] = {}
    distinct_terms: dict[frozenset[Factor], Term] = {}
    for predictor in predictors:
        text = str(predictor)
        is_column = key(text) in column_keys
        terms = [_column_term(text)] if is_column else _formula_terms(text, columns, unused)
        for term in terms:
            for name in _columns_read(term):
                if key(name) not in column_keys:
                    raise InputError(no_such_column(name, columns))
            respelt = _respelt(term, first_spellings)
            distinct_terms.setdefault(frozenset(respelt), respelt)
    return list(distinct_terms.values())


def _column_term(name: str) -> Term:
    return (Factor(name, is_column=True),)


def _columns_read(term: Term) -> list[str]:
    return [name for factor in term for name in factor.columns]


def _respelt(term: Term, first_spellings: dict[str, Factor]) -> Term:
    """Return a term with each factor once, as it was first spelt. New factors join `first_spellings`."""
    factors = []
    for factor in term:
        first_spelling = first_spellings.setdefault(factor.key, factor)
        if first_spelling not in factors:
            factors.append(first_spelling)
    return tuple(factors)


class _NoFormula(Exception):
    """Why the text is not a formula. It may as well be a column's name, misspelt."""


def _formula_terms(text: str, columns: Sequence[Any], unused: Sequence[Any]) -> list[Term]:
    """Return the terms of a predictor that is not a column's name, those with fewest factors first."""
    unused_names = [str(name) for name in unused]
    if text.strip() == ".":
        if not unused_names:
            raise InputError(
                "The predictor '.' stands for every column that has no other role, and there is none."
            )
        return [_column_term(name) for name in unused_names]
    if len(text) > _LONGEST:
        raise InputError(f"A predictor may have {_LONGEST:,} characters, and one has {len(text):,}.")
    if not _FORMULA_SIGN.search(text):
        raise InputError(no_such_column(text, columns))
    try:
        formulaic_terms = _multiplied_out(text, unused_names)
    except _NoFormula as reason:
        raise InputError(f"{no_such_column(text, columns)} Nor is it a formula: {reason}.") from None

    terms = [_from_formulaic(term) for term in formulaic_terms]
    factors = [factor for term in terms for factor in term]
    if not terms or any(not factor.columns for factor in factors):
        raise InputError(
            f"The predictor {listing([text])} has a term with no column. The intercept is always fitted."
        )
    return sorted(terms, key=len)


def _from_formulaic(formulaic_term: Any) -> Term:
    factors = []
    for factor in formulaic_term.factors:
        is_column = factor.eval_method.value == "lookup"
        factors.append(Factor(factor.expr, is_column))
    return tuple(factors)


def _multiplied_out(text: str, unused: list[str]) -> list[Any]:
    """Return a formula's terms as formulaic's objects.

    Only formulaic's grammar is used: what stands inside a function reaches `Factor` as it was typed.
    """
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultOperatorResolver
    from formulaic.parser.algos import tokenize, tokens_to_ast

    context = {"__formulaic_variables_available__": unused, "__formulaic_variables_used_lhs__": []}

    def terms_of(node: Any) -> list[Any]:
        return list(node.to_terms(context=context))

    try:
        tokens = []
        for token in tokenize(text):
            if token.token == ".":  # As an operator, it stands for the unused columns.
                token = token.copy_with_attrs(kind="operator")
            tokens.append(token)
        tree = tokens_to_ast(tokens, DefaultOperatorResolver())
        if tree is None:
            raise _NoFormula("it is empty")
        _checked_size(tree, text, len(unused))
        _check_removals(tree, text, terms_of)
        return terms_of(tree)
    except InputError:  # It is a ValueError, which would be reworded below.
        raise
    except RecursionError:
        raise _NoFormula("it has too many parts. Give them as separate predictors") from None
    except (AttributeError, LookupError):  # formulaic trips over some brackets that do not match.
        raise _NoFormula("check its brackets") from None
    except (FormulaicError, SyntaxError, ValueError) as error:
        first_line, _, _ = str(error).partition("\n")
        raise _NoFormula(first_line.rstrip(".")) from None


def _is_single_factor(node: Any) -> bool:
    """Tell whether a node of formulaic's tree is a leaf."""
    return not hasattr(node, "operator")


def _checked_size(node: Any, text: str, n_unused: int) -> int:
    """Return the most terms that a node can make, so that too many are refused before any is made.

    An operator that is not allowed between terms is refused too.
    """
    if _is_single_factor(node):
        return 1
    sizes = [_checked_size(operand, text, n_unused) for operand in node.args]
    symbol = node.operator.symbol
    if symbol == ".":
        size = n_unused
    elif symbol == "+":
        size = sum(sizes)
    elif symbol == "-":
        size = sizes[0]
    elif symbol == ":":
        size = math.prod(sizes)
    elif symbol == "*":
        size = sum(sizes) + math.prod(sizes)
    elif symbol in ("**", "^") and _is_allowed_power(str(node.args[1])):
        size = _size_of_power(sizes[0], power=int(str(node.args[1])))
    elif symbol == "~":
        raise _NoFormula("give only what stands to the right of the '~'")
    else:
        raise _NoFormula(f"{symbol!r} is not allowed between terms. For arithmetic, write I({text})")
    if size > MAX_COLUMNS:
        raise InputError(f"{listing([text])} makes up to {size:,} terms, and the limit is {MAX_COLUMNS:,}.")
    return size


def _is_allowed_power(exponent: str) -> bool:
    return exponent.isdecimal() and 1 <= int(exponent) <= _HIGHEST_POWER


def _size_of_power(n_terms: int, power: int) -> int:
    """Count the terms that a power makes, or the products that formulaic would try if those are too many."""
    if n_terms == 1:
        raise _NoFormula("a power of one term is that term. For a square, write I(x**2)")
    n_products = n_terms**power
    if n_products > _MOST_PRODUCTS:
        return n_products
    return sum(math.comb(n_terms, n_factors) for n_factors in range(1, power + 1))


def _check_removals(node: Any, text: str, terms_of: Callable[[Any], list[Any]]) -> None:
    """Raise at a minus that removes nothing, since `right - left` would otherwise silently mean `right`."""
    if _is_single_factor(node):
        return
    if node.operator.symbol == "-" and not _removes_earlier_terms(node, terms_of):
        raise _NoFormula(
            f"a minus only removes a term that stands before it. For a difference, write I({text})"
        )
    for operand in node.args:
        _check_removals(operand, text, terms_of)


def _removes_earlier_terms(minus: Any, terms_of: Callable[[Any], list[Any]]) -> bool:
    """Tell whether every term after a minus also stands before it."""
    if len(minus.args) == 1:
        return False
    before, after = minus.args
    return set(terms_of(after)) <= set(terms_of(before))
