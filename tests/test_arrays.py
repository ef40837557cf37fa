import numpy as np
import pandas as pd
import pytest

from trialwise.arrays import as_codes, as_column, as_floats, check_lengths
from trialwise.errors import InputError


def floats(values):
    return as_floats(as_column(values, "x"), "x")


@pytest.mark.parametrize(
    "values",
    [[1, None], [[1], [pd.NA]], np.ma.array([1, 5], mask=[0, 1]), pd.Series([True, None], dtype="boolean")],
)
def test_every_kind_of_blank_becomes_nan(values):
    np.testing.assert_array_equal(floats(values), [1, np.nan])


def test_float64_is_not_copied():
    values = np.arange(3.0)
    assert floats(values) is values


@pytest.mark.parametrize(
    "values", [1.0, [[1, 2], [3]], np.eye(2), ["a"], [1j], [10**400], np.array(["2020"], "datetime64[Y]")]
)
def test_what_is_not_a_column_of_numbers_is_refused(values):
    with pytest.raises(InputError, match="x must"):
        floats(values)


def test_codes_follow_first_appearance():
    assert as_codes(["7", "007", "7", "a"], "mouse").tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize("blank", [None, np.nan])
def test_a_blank_label_is_refused(blank):
    with pytest.raises(InputError, match="blank on 1 of 2"):
        as_codes(["a", blank], "mouse")


def test_lengths_are_named():
    with pytest.raises(InputError, match="X has 2, y has 1"):
        check_lengths(X=[1, 2], y=[1], weights=None)
