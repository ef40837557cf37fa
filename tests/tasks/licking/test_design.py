import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from trialwise.tasks.licking.design import build_design_matrix, design_name


@given(st.lists(st.sampled_from([0, 0, 0, 1, None]), max_size=40))
def test_course_timing_matches_a_counter(later):
    starts, counters = [0, *later], [4]
    for start in starts[:-1]:
        counters.append(0 if start == 1 else counters[-1] + 1)
    X, _ = build_design_matrix(pd.DataFrame({"is_change": 0, "bout_start": starts}))
    assert_allclose(X[:, 4], [1 / (1 + np.exp(4 - counter)) for counter in counters])


def test_the_paper_design_is_centred_on_scored_rows():
    table = pd.DataFrame(
        {
            "is_change": [0, 1, 0, 0, 0],
            "is_omission": [0, 0, 1, 0, 0],
            "bout_start": [0, 1, None, 0, 0],
            "bout_end": [0, 0, 1, 0, 0],
        }
    )
    X, cols = build_design_matrix(table)
    assert design_name(table) == "paper"
    assert cols == ["bias", "visual", "omission", "post_omission", "timing"]
    assert X.flags.c_contiguous and X.dtype == np.float64
    assert X[:, 0].tolist() == [1] * 5
    assert X[:, 1].tolist() == [-0.25, 0.75, -0.25, -0.25, -0.25]
    assert X[:, 3].tolist() == [-0.25, -0.25, -0.25, 0.75, -0.25]
    # The only omission is inside a bout, so it says nothing in either design.
    assert not X[:, 2].any()
    assert not build_design_matrix(table.drop(columns="bout_end"))[0][:, 2].any()
