import numpy as np
import pandas as pd
from commands import strict_json
from hypothesis import example, given
from hypothesis import strategies as st

from trialwise.store.formats import csv_bytes, json_text, read_csv, text_columns

texts = st.text("'=+-@ \t\r\n\",;1.eNA\0é＝\ufeff", max_size=5)  # noqa: RUF001


@given(name=texts, cells=st.lists(texts | st.none(), min_size=1, max_size=6), number=st.floats())
@example(name="007", cells=["NA", "007", "", None, "-1", "true"], number=0.1)
def test_a_table_comes_back_unchanged(tmp_path_factory, name, cells, number):
    frame = pd.DataFrame({name: pd.array(cells, "str"), "number": number})
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    path.write_bytes(csv_bytes(frame))
    pd.testing.assert_frame_equal(
        read_csv(path, text_columns(frame)), frame, check_dtype=False, check_exact=True
    )


def test_only_what_a_spreadsheet_would_run_gains_an_apostrophe():
    lines = csv_bytes(pd.DataFrame({"=a": ["=1+1", " @b", "'c", "-1.5", "-1+1", "d="]})).decode().splitlines()
    assert [line.strip('"') for line in lines] == ["'=a", "'=1+1", "' @b", "''c", "-1.5", "'-1+1", "d="]


def test_json_is_strict():
    value = {"a": np.array([1, np.inf]), "b": (np.float32("nan"), np.int8(2), np.True_)}
    assert strict_json(json_text(value)) == {"a": [1, None], "b": [None, 2, True]}
