import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from trialwise.errors import InputError
from trialwise.study.tables import fit_table
from trialwise.terms.encoding import Encoding, Trials
from trialwise.terms.formula import mentioned, parse_terms

NAN = np.nan
TABLE = pd.DataFrame(
    {
        "session": [1, 1, 1, 1, 1, 2, 2, 2],
        "choice": [1, 0, NAN, 1, 1, 0, 0, 1],
        "reward": [1, 1, 0, 0, 1, 0, 1, 1],
        "left": [1.0, 0, 2, 5, 0, 3, 1, 4],
        "right": [2.0, 3, 1, 1, 6, 2, 8, 5],
        "ward": [10, 2, 3, 10, 2, 3, 10, 2],
        "cue": list("abababba"),
        "licked": ["yes", "no", "no", None, "yes", "yes", "no", "no"],
        "wait (s)": [1.0, 2, 3, 4, 5, 6, 7, 8],
        "class": [1, 2, 1, 2, 1, 2, 1, 2],
        "µ": [0, 1, 0, 2, 0, 3, 0, 4],
    }
)
L, R, WARD, B = TABLE["left"], TABLE["right"], TABLE["ward"], TABLE["cue"] == "b"
LAST = np.array([0, 1, -1, 0, 1, 0, -1, -1])


def trials_of(table, **more):
    y = table["choice"].map({"right": 1, "left": 0, 1: 1, 0: 0}).to_numpy(float)
    sessions = table.get("session", pd.Series(np.zeros(len(y))))
    return Trials(table, y, np.searchsorted(sessions, sessions), **more)


def learn(predictors, table=TABLE, missing="error", unused=("left", "right", "cue")):
    predictors = [predictors] if isinstance(predictors, str) else predictors
    return Encoding.learn("choice", parse_terms(predictors, list(table), unused), missing, trials_of(table))


def design(predictors, table=TABLE, missing="error"):
    encoding, trials = learn(predictors, table, missing)[0], trials_of(table)
    X = encoding.design(trials, encoding.fills(trials, ~np.isnan(trials.y)))
    return pd.DataFrame(X, columns=encoding.names).drop(columns="intercept")


BY_HAND = {
    "ward": {"ward": WARD},
    "cue": {"cue[b]": B},
    "wait (s)": {"wait (s)": TABLE["wait (s)"]},
    "C(ward)": {"C(ward)[3]": WARD == 3, "C(ward)[10]": WARD == 10},
    "C(ward, base=3)": {"C(ward, base=3)[2]": WARD == 2, "C(ward, base=3)[10]": WARD == 10},
    "C(cue, base='b')": {"C(cue, base='b')[a]": ~B},
    "left:right": {"left:right": L * R},
    "left*right": {"left": L, "right": R, "left:right": L * R},
    "left*cue": {"left": L, "cue[b]": B, "left:cue[b]": L * B},
    "left:cue": {"left:cue[a]": L * ~B, "left:cue[b]": L * B},
    "left*right - right": {"left": L, "left:right": L * R},
    "(left + right)**2": {"left": L, "right": R, "left:right": L * R},
    "I(right - left)": {"I(right - left)": R - L},
    "tanh(5*left)": {"tanh(5*left)": np.tanh(5 * L)},
    "log(right)": {"log(right)": np.log(R)},
    "I((left > 1) & (cue == 'b'))": {"I((left > 1) & (cue == 'b'))": (L > 1) & B},
    "sqrt(`wait (s)`)": {"sqrt(`wait (s)`)": np.sqrt(TABLE["wait (s)"])},
    "C(class) + I(2*µ)": {"C(class)[2]": TABLE["class"] == 2, "I(2*µ)": 2 * TABLE["µ"]},
    "prev(choice)": {"prev(choice)": LAST},
    "prev(choice, 2)": {"prev(choice, 2)": [0, 0, 1, -1, 0, 0, 0, -1]},
    "prev(reward)": {"prev(reward)": [0, 1, 1, -1, -1, 0, -1, 1]},
    "prev(licked)": {"prev(licked)": [0, 1, -1, -1, 0, 0, 1, -1]},
    "prev(right)": {"prev(right)": [0, 2, 3, 1, 1, 0, 2, 8]},
    "prev(right - left)": {"prev(right - left)": [0, 1, 3, -1, -4, 0, -1, 7]},
    "prev(cue)": {"prev(cue)[b]": [0, 0, 1, 0, 1, 0, 1, 1]},
    "prev(choice):prev(reward)": {"prev(choice):prev(reward)": [0, 1, -1, 0, -1, 0, 1, -1]},
    ".": {"left": L, "right": R, "cue[b]": B},
    ". - right": {"left": L, "cue[b]": B},
}


@pytest.mark.parametrize("term", BY_HAND)
def test_a_term_gives_the_columns_built_by_hand(term):
    pd.testing.assert_frame_equal(design(term), pd.DataFrame(BY_HAND[term]).astype(float))


def test_a_category_keeps_its_order():
    size = pd.Categorical(list("LMSLMSLM"), categories=["S", "M", "L", "unused"])
    assert list(design("size", TABLE.assign(size=size))) == ["size[M]", "size[L]"]


def test_an_outcome_of_words_counts_as_minus_and_plus_one():
    table = TABLE.assign(choice=TABLE["choice"].map({1: "right", 0: "left"}).astype(object))
    assert_array_equal(design("prev(choice)", table).squeeze(), LAST)
    assert_array_equal(design("prev(choice == 'left')", table).squeeze(), -LAST)


def test_two_spellings_are_one_term_and_a_term_owns_all_its_columns():
    encoding = learn(["C(ward, base=3)", "left", "left:C(ward,base = 3)", "C(ward,base=3):left", "left"])[0]
    owners = {"C(ward, base=3)": [1, 2], "left": [3], "left:C(ward, base=3)": [4, 5]}
    assert encoding.columns_by_term == owners
    assert len(learn(["I(cue == 'a b')", "I(cue == 'ab')"])[0].terms) == 2


def test_a_row_with_no_level_at_all_is_zero_in_each():
    trials = trials_of(TABLE, absent={"cue": np.arange(8) == 1})
    encoding = Encoding.learn("choice", parse_terms(["left:cue"], list(TABLE), []), "error", trials)[0]
    assert encoding.design(trials, {})[:, 1:].sum(axis=1).tolist() == L.tolist()
    encoding = Encoding.learn("choice", parse_terms(["cue"], list(TABLE), []), "error", trials)[0]
    assert encoding.design(trials, {})[:, 1].tolist() == [0, 0, 0, 1, 0, 1, 1, 0]


def test_an_outcome_reaches_only_later_trials_of_its_own_session():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"session": np.repeat([1, 2, 3], 12), "x": rng.normal(size=36)})
    table["choice"], table["reward"] = rng.integers(0, 2, (2, 36)).astype(float)
    terms = ["x*prev(choice)", "prev(choice, 3):prev(reward)", "prev(prev(choice))", "prev(choice*x)"]
    before = design(terms, table).to_numpy()
    for t in range(36):
        for value in (1 - table["choice"][t], NAN):
            edited = table.assign(choice=table["choice"].mask(table.index == t, value))
            changed = np.flatnonzero((design(terms, edited).to_numpy() != before).any(axis=1))
            assert changed.tolist() == [row for row in (t + 1, t + 2, t + 3) if row // 12 == t // 12]


GAPS = TABLE.assign(left=[1, NAN, 100, 5, 0, 3, np.inf, 4], cue=["a", "b", "a", None, "b", "b", "b", "a"])


def test_a_blank_is_an_error_unless_its_row_has_no_outcome():
    with pytest.raises(InputError, match=r"'left' is blank or infinite on 2 rows.*'cue'.* 1 row.*'median'"):
        learn(["I(right - left)", "cue"], GAPS)
    assert not learn("left", TABLE.assign(left=L.mask(TABLE["choice"].isna())))[1].any()
    with pytest.raises(InputError, match=r"'log\(left\)' is blank or infinite on 2 rows.* rows out\.$"):
        learn("log(left)")


def test_dropping_leaves_out_blank_and_undefined_rows():
    assert np.flatnonzero(learn(["log(left)", "cue"], GAPS, "drop")[1]).tolist() == [1, 3, 4, 6]
    assert not learn("prev(left)", GAPS, "drop")[1].any()


def test_zero_applies_to_the_columns_before_the_term():
    X = design(["I(right - left)", "cue"], GAPS, "zero")
    assert X["I(right - left)"].tolist() == [1, 3, -99, -4, 6, -1, 8, 1]
    assert X.iloc[:, 1:].drop_duplicates().shape == (3, 2)  # A blank label is a level of its own.


def test_the_median_is_learnt_from_the_training_rows_and_its_use_is_marked():
    encoding, trials = learn(["I(2*left)", "cue", "right"], GAPS, "median")[0], trials_of(GAPS)
    assert encoding.names[1:] == ["I(2*left)", "cue[b]", "right", "blank(left)", "blank(cue)"]
    assert encoding.fills(trials, np.arange(8) >= 3) == {"left": 3.5, "cue": "b", "right": 5}
    fills = encoding.fills(trials, np.arange(8) < 4)
    assert fills == {"left": 5, "cue": "a", "right": 1.5}
    X = encoding.design(trials, fills)
    assert X[:, 1].tolist() == [2, 10, 200, 10, 0, 6, 10, 8]
    assert X[:, 2].tolist() == [0, 1, 0, 0, 1, 1, 1, 0]
    assert [np.flatnonzero(marks).tolist() for marks in X[:, 4:].T] == [[1, 6], [3]]
    assert design("prev(left)", GAPS, "median").squeeze().tolist() == [0, 1, 0, 100, 5, 0, 3, 0]


def test_new_rows_are_encoded_as_the_fitted_ones_were():
    encoding = learn(["C(ward)", "cue", "prev(right)"])[0]
    new = pd.DataFrame(
        {"choice": NAN, "ward": [10.0, NAN, 3.0, 7.0], "cue": ["B", "a", "a", "a"], "right": [0, 1, 0, 1]}
    )
    expected = [[1, 0, 1, 1, 0], [NAN] * 5, [1, 1, 0, 0, 1], [NAN] * 5]
    assert_array_equal(encoding.design(trials_of(new), {}), expected)
    with pytest.raises(InputError, match="fitted as numbers, but now holds text"):
        encoding.design(trials_of(new.assign(right=list("wxyz"))), {})
    with pytest.raises(InputError, match="fitted as yes or no"):
        learn("prev(reward)")[0].design(trials_of(TABLE.assign(reward=R)), {})


def test_an_encoding_survives_being_saved():
    encoding, trials = learn(list(BY_HAND), GAPS, "median")[0], trials_of(GAPS)
    loaded = Encoding.from_dict(json.loads(json.dumps(encoding.to_dict(), allow_nan=False)))
    assert (loaded.names, loaded.columns_by_term) == (encoding.names, encoding.columns_by_term)
    X, again = (e.design(trials, e.fills(trials, np.ones(8, bool))) for e in (encoding, loaded))
    assert np.isfinite(X).all()
    assert_array_equal(again, X)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("rihgt", "no column 'rihgt'. Did you mean 'right'"),
        ("left:prev(chioce)", "no column 'chioce'. Did you mean 'choice'"),
        ("wait (ms)", r"Did you mean 'wait \(s\)'"),
        ("lg(left)", "no function 'lg'. The functions are C, prev, abs"),
        ("np.log(left)", "no function 'np.log'"),
        ("I(left.real)", "no attributes"),
        ("__import__('os')", "no function '__import__'"),
        ("I(import os)", "not an expression"),
        ("I([x for x in left])", "not an expression|only columns"),
        ("I(left[0])", "only columns"),
        ("right - left", r"write I\(right - left\)"),
        ("right/left", r"write I\(right/left\)"),
        ("left**2", r"I\(x\*\*2\)"),
        ("I(left^2)", r"x\*\*2"),
        ("I(left > 0 and right > 0)", "join comparisons"),
        ("choice ~ left", "right of the '~'"),
        ("[left)", "brackets"),
        ("left + 0", "intercept is always fitted"),
        ("choice", r"write prev\(choice\)"),
        ("left:I(0*choice)", "cannot predict itself"),
        ("prev(choice, 0)", "trials back"),
        ("prev(choice, -1)", "trials back"),
        ("prev(choice, left)", "trials back"),
        ("C(ward, base=4)", "base '4' never occurs. The levels are '2', '3', '10'"),
        ("log(cue)", "arithmetic on words"),
        ("I(" + "+".join(["µ"] * 400) + ")", "too long"),
    ],
)
def test_a_bad_term_is_explained(term, message):
    with pytest.raises(InputError, match=message):
        learn(term)


def test_nothing_is_evaluated_whether_typed_or_saved(tmp_path):
    mark, saved = tmp_path / "ran", learn("left")[0].to_dict()
    for call in (f"open({str(mark)!r}, 'w')", f"__import__('pathlib').Path({str(mark)!r}).touch()"):
        for text in (call, f"I(left + {call})", f"C(ward, base={call})", f"prev(left, {call})"):
            for typed in (text, f"{{{text}}}", f"(left + right)**{text}"):
                with pytest.raises(InputError):
                    learn(typed)
            with pytest.raises(InputError, match="cannot be used"):
                Encoding.from_dict(saved | {"terms": [[{"text": text, "is_column": False}]]})
    assert not mark.exists()


@pytest.mark.parametrize("damage", [{"terms": 3}, {"terms": [[{"name": "left"}]]}, {"levels": 1}, {"x": 1}])
def test_damaged_saved_terms_are_our_error(damage):
    with pytest.raises(InputError, match="damaged"):
        Encoding.from_dict(learn("left")[0].to_dict() | damage)


def test_too_many_columns_are_refused_before_they_are_built():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"x{k}": rng.integers(0, 100, 2000) for k in range(40)}).assign(choice=1.0)
    every = "*".join(table.columns[:40])
    assert len(parse_terms(["(.)**2"], list(table), table.columns[:40])) == 820
    tracemalloc.start()
    for term in ("C(x0):C(x1):C(x2)", every, f"x0 - ({every})", "(.)**3", "(.)**10"):
        with pytest.raises(InputError, match="limit"):
            learn(term, table, unused=table.columns[:40])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6


def test_the_names_that_find_a_header():
    assert {"a b", "x", "y"} <= set(found := mentioned(["log(`a b`):prev(x, 2)", "y"]))
    assert not {"log", "prev"} & set(found)


def expressions(inner):
    """Pairs of an expression and its value, worked out by NumPy."""
    two = {"+": np.add, "-": np.subtract, "*": np.multiply, ">": np.greater, "==": np.equal}
    one = {"abs": np.abs, "tanh": np.tanh, "-": np.negative, "sign": np.sign}
    return st.builds(
        lambda a, sign, b: (f"({a[0]} {sign} {b[0]})", 1.0 * two[sign](a[1], b[1])),
        inner,
        st.sampled_from(list(two)),
        inner,
    ) | st.builds(lambda name, a: (f"{name}({a[0]})", one[name](a[1])), st.sampled_from(list(one)), inner)


LEAVES = [
    ("left", L),
    ("`right`", R),
    ("class", TABLE["class"]),
    ("prev(choice)", LAST),
    ("2", 2),
    (".5", 0.5),
]


@settings(max_examples=150)
@given(st.recursive(st.sampled_from(LEAVES), expressions, max_leaves=6))
def test_any_expression_has_the_value_that_numpy_gives(expression):
    text, value = expression
    assert_allclose(design(f"I({text} + 0*left)").squeeze(), value + 0 * L)


NAMES = ["left", "cue", "choice", "licked", "class", "`wait (s)`", "1", "0", "'a'", "1e999", "True", "."]
SIGNS = [*"+-*:/^%|&~,<. ", "**", "==", "!=", ", base=", "%in%"]
PIECES = st.sampled_from([*NAMES, *SIGNS, *"()[]{}`'\"\\#\n\0", "I(", "C(", "prev("])


def formulas(inner):
    call = st.sampled_from(["", "I", "C", "prev", "log", "max", "-"])
    return st.builds("{}{}{}".format, inner, st.sampled_from(SIGNS), inner) | st.builds(
        "{}({})".format, call, inner
    )


@pytest.mark.filterwarnings("error")
@settings(max_examples=800)
@given(
    text=st.lists(PIECES, max_size=8).map("".join)
    | st.recursive(st.sampled_from(NAMES), formulas, max_leaves=5),
    missing=st.sampled_from(["drop", "zero", "median"]),
)
def test_any_text_gives_a_design_or_our_error(text, missing):
    try:
        encoding, dropped = learn(text, GAPS, missing)
    except InputError:
        return
    trials = trials_of(GAPS)
    X = Encoding.from_dict(encoding.to_dict()).design(trials, encoding.fills(trials, ~np.isnan(trials.y)))
    assert X.shape == (8, len(encoding.names))
    assert np.isfinite(X[~dropped & ~np.isnan(trials.y)]).all()


def test_a_second_base_and_text_in_a_column_that_is_also_coded_are_explained():
    table = pd.DataFrame({"ward": np.arange(60) % 3, "y": np.arange(60) // 7 % 2})
    with pytest.raises(InputError, match=r"write C\(column\)"):
        fit_table(table, "y", "C(ward, base=1, base=2)")
    with pytest.raises(InputError, match="'ward' was fitted as numbers, but now holds text"):
        fit_table(table, "y", ["ward", "C(ward)"]).predict({"ward": ["east"]})
