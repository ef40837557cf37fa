import numpy as np
import pandas as pd
import polars as pl
import pytest

from trialwise.errors import InputError
from trialwise.outcomes import as_outcomes


@pytest.mark.parametrize(
    "y",
    [
        [0, 1, np.nan],
        [-1, 1, np.nan],
        [False, True, None],
        ["-1", "+1", " "],
        [" No", "YES", np.nan],
        ["FALSE", "1.0", pd.NA],
        np.array([b"no", b"yes", b""]),
        np.ma.array(["no", "yes", "?"], mask=[0, 0, 1]),
        pd.Series(["no", "yes", None], dtype="category"),
        pd.DataFrame({"y": ["no", "yes", None]}),
        pl.Series(["no", "yes", None]),
    ],
)
def test_understood_labels(y):
    np.testing.assert_array_equal(as_outcomes(y), [0, 1, np.nan])


def test_named_labels():
    y = ["Poor", " good", "none", "poor ", ""]
    np.testing.assert_array_equal(as_outcomes(y, "POOR"), [1, 0, 0, 1, np.nan])
    np.testing.assert_array_equal(as_outcomes(y, "poor", "Good"), [1, 0, np.nan, 1, np.nan])
    np.testing.assert_array_equal(as_outcomes([1.0, 2.0], "2"), [0, 1])
    np.testing.assert_array_equal(as_outcomes([0, 1], 0), [1, 0])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, 2], {}, "'1', '2'.*positive="),
        ([-1, 0, 1], {}, "'-1', '0', '1'"),
        (np.arange(5000), {}, "5,000 different values"),
        (["a", "b"], {"positive": "c"}, "'a', 'b'.*'c' never occurs"),
        (["a", "b"], {"negative": "a"}, "needs a positive"),
        (["a", "b"], {"positive": "a", "negative": "A"}, "both 'a'"),
        ([{}, {}], {}, "plain label"),
    ],
)
def test_ambiguous_labels_are_refused(y, options, message):
    with pytest.raises(InputError, match=message):
        as_outcomes(y, **options)


def test_the_advice_on_other_labels_keeps_the_mask():
    y = pd.Series(["right", "left", None, "no response"])
    with pytest.raises(InputError) as error:
        as_outcomes(y)
    advice = str(error.value).split("`")[1]
    np.testing.assert_array_equal(as_outcomes(eval(advice, {"y": y})), [1, 0, np.nan, np.nan])


@pytest.mark.parametrize("y", [[], [None, " "], pd.Series([], dtype="category")])
def test_no_outcomes_are_called_that(y):
    with pytest.raises(InputError, match="holds no outcomes"):
        as_outcomes(y, positive="poor")
