import csv
import io
import itertools
import re
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from trialwise.errors import InputError, TrialwiseWarning
from trialwise.readers.tables import read_table

CLEAN = "mouse,score,note\n007,0.25,été\n7,-1.5,\nM1,,x\n"
ASK = {"labels": ["mouse", "note"], "numbers": ["score"]}
EXPECTED = {"score": [0.25, -1.5, None], "mouse": ["007", "7", "M1"], "note": ["été", None, "x"]}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Read text or bytes, or else the file as it stands, into lists with None for what is missing."""
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content=None, **request):
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(path, **request)
        return {name: [None if pd.isna(cell) else cell for cell in table[name]] for name in table}

    read.path = path
    return read


SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "doubled lines": CLEAN.replace("\n", "\r\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Scores; by mouse, 2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n7", "\n,,\n\n  \n7") + ",,\n\n",
    "case and spaces": CLEAN.replace("mouse,score", " Mouse ,SCORE").replace("M1", " M1 "),
    "space after separator": CLEAN.replace(",", ", ").replace(" x", ' "x"'),
    "separator ends each row": CLEAN.replace("\n", ",\n"),
    "separator ends the header": CLEAN.replace("note", "note,"),
    "separator ends the other rows": CLEAN.replace("\n", ",\n").replace("note,", "note"),
    "quoted decimal commas": CLEAN.replace("0.25", '"0,25"').replace("-1.5", '"−1,5"'),
    "percentages": CLEAN.replace("0.25", "25%").replace("-1.5", "-150 %"),
    "missing markers": CLEAN.replace("M1,", "M1,#N/A").replace("-1.5,", "-1.5,NA"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    assert read(content, **ASK) == EXPECTED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1.234\n", [1.234]),
        ("x\n71,07\n1,234\n", [71.07, 1.234]),
        ("x;\n71,07;\n", [71.07]),
        ("x\n1.5,\n2,\n", [1.5, 2]),
        ("x;y\n1.234;0.5\n", [1.234]),
        ("x;y\n1.234,5;a\n2.000;b\n", [1234.5, 2000]),
        ('x,y\n"1,234.5",a\n"2,000",b\n', [1234.5, 2000]),
        ("x;y\n1\u00a0234,5;a\n", [1234.5]),
        ("x\ninf\n-Inf\n1E-3\n+.5\n", [np.inf, -np.inf, 0.001, 0.5]),
        ("x\n12.3%\n0\n", [0.123, 0]),
        ("x\nTRUE\nfalse\n", [1, 0]),
        ("x,y\n1,a\n,b\nNA,\n2,c\n", [1, None, None, 2]),
        ('x,y\n1,"two\nlines"\n2,5" wide\n', [1, 2]),
        ("y,x\ntotal,1\npartial,2\ntotal,3\n", [1, 2, 3]),
        ("X,x\n1,2\n", [2]),
        ("x,y\n", []),
    ],
)
def test_numbers(read, content, expected):
    assert read(content, numbers=["x"]) == read(content, either=["x"]) == {"x": expected}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("title\n\nx,y\n1,a\n \n\nabout 3,b\n", "Column 'x', row 7: 'about 3' is not a number"),
        ("x,y\n1,a\n#DIV/0!,b\n", "row 3: '#DIV/0!'"),
        ("x\n(1.5)\n(2.5)\n3\n", "is not a number"),
        ("x\n1\n2\nlost\nlost\nlost\n", "'lost' is not a number"),
        ("x;y\n1.234;a\n12;b\n", "row 2: '1.234' is ambiguous"),
        ('x,y\n"1,234",a\n', "'1,234' is ambiguous"),
        ("x;y\n1,5;a\n2.5;b\n3,5;c\n", "row 3: '2.5' has another decimal mark"),
        ("x\n45%\n50\n", "'50' has no % sign"),
        ("x,y\n1,a\n2\n", "Row 3 has 1 field where 2"),
        ("x,y\n1,5,a\n2,b\n", "Row 2 has 3 fields"),
        ("x,y\n1,a,\n2,5,b\n", "Row 3 has more fields"),
        ('x,y\n1,"a\n2,b\n3,c\n', "Row 2 opens a quote"),
        ('x,y\n1,"a\n2,b\n3,"c\n4,d\n', "Row 2 opens a quote"),
        ('x,y\n1,"a"\n2,"b', "Row 3 opens a quote"),
        ("y,x\na,1\nb,2\nTotal,3\n", "Row 4 .* totals"),
        ("x,x\n1,2\n", "fits 2 columns"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"PK\x03\x04cut", "damaged or incomplete"),
        (b"PAR1cut", "damaged or cut short"),
        (b"\0\1\2", "not a text table"),
    ],
)
@pytest.mark.parametrize("kind", ["numbers", "either"])
def test_faults_are_named(read, kind, content, message):
    with pytest.raises(InputError, match=rf"^table\.csv: .*{message}"):
        read(content, **{kind: ["x"]})


def test_every_fault_at_once(read):
    with pytest.raises(InputError, match=r"Did you mean 'score'.*Did you mean 'mouse'"):
        read("Title\n" + CLEAN.replace(",", ";"), numbers=["scoer"], labels=["moose"])
    with pytest.raises(InputError, match=r"Column 'mouse', row 4.*Column 'note', row 2"):
        read(CLEAN, numbers=["mouse", "note"])
    with pytest.raises(InputError, match="two roles"):
        read(CLEAN, numbers=["score"], labels=["score"])


def test_paths_that_are_no_file(tmp_path):
    for path, message in [(tmp_path / "absent.csv", "There is no file"), (tmp_path, "cannot be read")]:
        with pytest.raises(InputError, match=message):
            read_table(path, numbers=["x"])


def test_labels_merge_but_ids_do_not(read):
    content = "x\npoor \nPoor\nPoor\nNone\nNA\n7.0\n"
    merged = ["Poor", "Poor", "Poor", "None", None, "7"]
    for kind in ("labels", "either"):
        with pytest.warns(TrialwiseWarning, match="column 'x', read 'poor' as 'Poor'.*case='keep'"):
            assert read(content, **{kind: ["x"]}) == {"x": merged}
    assert read(content, ids=["x"]) == {"x": ["poor", "Poor", "Poor", "None", "NA", "7.0"]}


def test_a_full_stop_or_wide_letters_make_no_new_label(read):
    with pytest.warns(TrialwiseWarning, match="as 'Poor'"):
        assert read("x\nPoor\nPoor.\n\uff30oor\nPoor\n", labels=["x"]) == {"x": ["Poor"] * 4}


@pytest.mark.parametrize("labels", [["Bb", "bb", "bb"], ["AaBb", "aabb", "aabb"], ["W/w", "w/w", "w/w"]])
@pytest.mark.parametrize("kind", ["labels", "either"])
def test_genotypes_merge_only_when_told_to(read, labels, kind):
    content, ask = "\n".join(["x", *labels]), {kind: ["x"]}
    with pytest.raises(InputError, match=rf"'{labels[0]}', '{labels[1]}' differ.*case='keep'.*case='fold'"):
        read(content, **ask)
    assert read(content, **ask, case="keep") == {"x": labels}
    with pytest.warns(TrialwiseWarning, match=f"read '{labels[0]}' as '{labels[1]}'"):
        assert read(content, **ask, case="fold") == {"x": [labels[1]] * 3}


@pytest.mark.filterwarnings("error")
def test_outcomes_always_fold(read):
    assert read("y\nAA\naa\naa\n?\n", outcomes=["y"], case="keep") == {"y": ["aa", "aa", "aa", None]}


@pytest.mark.parametrize("separator", "\t;|")
def test_only_the_numbers_asked_for_can_make_a_point_separate_thousands(read, separator):
    content = "time_s\tholes\n2.125\t3,4\n1.500\t1\n".replace("\t", separator)
    with pytest.raises(InputError, match=r"'2\.125' is ambiguous"):
        read(content, numbers=["time_s"])
    assert read(content.replace("1.500", "1.5"), numbers=["time_s"]) == {"time_s": [2.125, 1.5]}
    assert read(content, numbers=["time_s", "holes"])["time_s"] == [2125, 1500]
    assert read('time_s,holes\n2.125,"3,4"\n', numbers=["time_s"]) == {"time_s": [2.125]}


@pytest.mark.parametrize("kind", ["numbers", "scores", "either"])
def test_other_programs_blanks(read, kind):
    content, ask = (
        "x,g\n0.5,a\n?,a\n . ,a\n-999.0,a\n-999,lost\n lost,a\n7,a\n",
        {kind: ["x"], "labels": ["g"]},
    )
    table = read(content, **ask, na=["-999", "lost"])
    assert table == {"x": [0.5, None, None, None, None, None, 7], "g": [*"aaaa", None, *"aa"]}
    assert read(content, **ask, na="lost")["x"][3] == -999
    with pytest.raises(InputError, match=r"row 7: 'lost' is not a number.*na="):
        read(content, **ask)


def test_a_question_mark_among_words_is_a_label(read):
    assert read("a,b\n?,?\nleft,3\nright,4\n", labels=["a", "b"]) == {
        "a": ["?", "left", "right"],
        "b": [None, "3", "4"],
    }


@pytest.mark.parametrize("separator", "\t ,")
@pytest.mark.parametrize("last", ["1", "NA"])
def test_a_table_from_r_has_names_on_its_rows(read, separator, last):
    content = f'"dose";"arm";"y"\n"1";0.25;"low dose";0\n"2";1.5;"high";{last}\n'.replace(";", separator)
    table = read(content, numbers=["dose", "y"], labels=["arm"])
    assert table == {"dose": [0.25, 1.5], "y": [0, 1 if last == "1" else None], "arm": ["low dose", "high"]}


@pytest.mark.parametrize("separator", ",;\t ")
def test_a_table_without_a_header(read, separator):
    content = "0.5,7,1\n0.25,8,0\n".replace(",", separator)
    assert read(content, numbers=["1", "3"], header=False) == {"1": [0.5, 0.25], "3": [1, 0]}
    with pytest.raises(InputError, match="header=False"):
        read(content, numbers=["score"])
    pd.DataFrame([[0.5, 1], [0.25, 0]]).to_excel(buffer := io.BytesIO(), header=False, index=False)
    assert read(buffer.getvalue(), numbers=["1"], header=False) == {"1": [0.5, 0.25]}


def test_the_rest_is_unchanged_and_in_file_order(read):
    table = read(",b,X,b,\n0, 007,1,NA,\n", numbers=["x", "z"], optional=["z"], rest=True)
    assert list(table.items()) == [("Unnamed: 0", ["0"]), ("b", [" 007"]), ("x", [1]), ("b (4)", ["NA"])]


def test_the_result_can_be_edited(read):
    read(CLEAN, **ASK)
    table = read_table(read.path, **ASK)
    table.loc[0, "score"] = 2
    assert table["score"][0] == 2


def test_a_file_of_many_blocks(read):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=300_000), "y": np.repeat(["b", "a", "c"], 100_000)})
    text = table.to_csv(index=False)
    for content in (text, text.replace(",", ";").replace(".", ",")):
        read.path.write_text(content)
        found = read_table(read.path, numbers=["x"], labels=["y"])
        pd.testing.assert_frame_equal(found.astype({"y": table["y"].dtype}), table, check_exact=True)
    with pytest.raises(InputError, match="row 300002: 'oops'"):
        read(text + "oops,a\n", numbers=["x"])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_one_accent_far_down_a_file(read, encoding):
    words = ["a" * 100] * 6000 + ["été"]
    assert read("\n".join(["x", *words]).encode(encoding), ids=["x"]) == {"x": words}


def test_parquet_types(read):
    columns = {
        "Mouse": [7.0, None],
        "flag": [True, None],
        "price": [Decimal("1.234"), None],
        "text": pa.array(["0,5", " "]).dictionary_encode(),
        "day": [date(2024, 1, 31), None],
        "wait": pa.array([5, None], pa.duration("s")),
        "tags": [["a"], None],
        "nothing": [None, None],
    }
    pq.write_table(pa.table(columns), read.path)
    table = read(labels=["mouse"], numbers=["flag", "price"], either=["text"], rest=True)
    assert [cells[0] for cells in table.values()] == [
        "7",
        1,
        1.234,
        0.5,
        "2024-01-31",
        "0:00:05",
        "['a']",
        None,
    ]
    assert [cells[1] for cells in table.values()] == [None] * 8
    with pytest.raises(InputError, match="'0:00:05' is not a number"):
        read(numbers=["wait"])


def test_workbook(read):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    for row in [["Title"], [], [None, "Mouse", "Score"], [None, "007", 1.234], [], [None, 7, 0.5]]:
        sheet.append(row)
    sheet["C7"] = "2"
    sheet.merge_cells("B6:B7")
    book.save(read.path)
    ask = {"labels": ["mouse"], "numbers": ["score"]}
    assert read(**ask) == {"score": [1.234, 0.5, 2], "mouse": ["007", "7", "7"]}
    sheet["C7"] = "two"
    book.copy_worksheet(sheet)
    book.save(read.path)
    with pytest.warns(TrialwiseWarning, match="Only 'data'"), pytest.raises(InputError, match="row 7: 'two'"):
        read(**ask)


WORDS = st.sampled_from(["a", "007", "7", 'say "hi"', "x,y", "x;y", "two\nlines", "=1+1", "naïve", None])
ROWS = st.lists(st.tuples(st.none() | st.floats(allow_nan=False), WORDS), max_size=8)


@settings(max_examples=300)
@given(
    rows=ROWS,
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.lists(st.sampled_from([[], ["Export"], ["by", "me", "today"]]), max_size=2),
    trailing=st.booleans(),
)
def test_any_dialect_round_trips(read, rows, separator, mark, ending, quoting, encoding, title, trailing):
    rows = [(0.5, "first"), *rows]  # This settles the decimal mark.
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    body = [["X", "label"], *(["" if x is None else repr(x).replace(".", mark), word] for x, word in rows)]
    writer.writerows(title + [row + [""] * trailing for row in body])
    kept = [row for row in rows if row != (None, None)]
    found = read(text.getvalue().encode(encoding), numbers=["x"], labels=["label"])
    assert list(zip(found["x"], found["label"], strict=True)) == kept


@settings(max_examples=200)
@given(data=st.data(), encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_the_encoding_is_never_guessed_wrong(read, data, encoding):
    letters = "aZéëÜßñ€µ" + ("" if encoding == "cp1252" else "−ЖΩ猫✅")
    words = data.draw(st.lists(st.text(letters, min_size=1, max_size=6), min_size=1, max_size=30))
    content = "\n".join(["x,y", *(f"{word},0.5" for word in words)])
    assume(encoding != "cp1252" or not re.search("[Üßéëñ][€µ]", content))  # Such pairs are UTF-8 too.
    assert read(content.encode(encoding), ids=["x"]) == {"x": words}


PIECES = [*',;\t|"\n\n\n\r .%-e\0\xa0é', "x", "y", "1", "234", "0", "NA", "true", "inf", "sep=", "Total"]


@settings(max_examples=500)
@given(
    header=st.sampled_from(["", "x\n", "x,y\n", "y;x\n", "x\ty\t\n"]),
    body=st.lists(st.sampled_from(PIECES), max_size=14).map("".join),
    junk=st.just(b"") | st.binary(max_size=3),
    kind=st.sampled_from(["numbers", "scores", "labels", "either", "ids", "outcomes"]),
    options=st.fixed_dictionaries({"rest": st.booleans(), "na": st.sampled_from([(), ["1"], ["x"]])}),
    name=st.sampled_from("xx1"),
)
@pytest.mark.filterwarnings("ignore::trialwise.errors.TrialwiseWarning")
def test_any_bytes_give_a_table_or_our_error(read, header, body, junk, kind, options, name):
    try:
        table = read((header + body).encode() + junk, **{kind: [name]}, **options, header=name == "x")
    except InputError as error:
        assert str(error).startswith("table.csv: ")
    else:
        assert all(
            cell is None or isinstance(cell, float if kind == "numbers" else float | str)
            for cell in table[name]
        )


@settings(max_examples=150)
@given(
    cents=st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=5),
    style=st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]),
    digits=st.integers(0, 4),
)
def test_numbers_with_thousands_are_right_or_called_ambiguous(read, cents, style, digits):
    values = [round(cent / 100, digits) for cent in cents]
    cells = [f"{value:,.{digits}f}".translate(str.maketrans(",.", style)) for value in values]
    try:
        assert read("x;y\n" + "".join(f"{cell};a\n" for cell in cells), numbers=["x"]) == {"x": values}
    except InputError as error:
        assert "ambiguous" in str(error) and digits in (0, 3)


@settings(max_examples=150)
@given(form=st.sampled_from(["to_parquet", "to_excel"]), at=st.floats(0, 0.999), byte=st.integers(0, 255))
def test_a_damaged_binary_file_gives_a_table_or_our_error(read, form, at, byte):
    buffer = io.BytesIO()
    getattr(pd.DataFrame(EXPECTED), form)(buffer)
    data = bytearray(buffer.getvalue())
    data[int(at * len(data))] = byte
    try:
        assert read(bytes(data), **ASK).keys() == EXPECTED.keys()
    except InputError as error:
        assert str(error).startswith("table.csv: ")


def test_no_byte_of_a_parquet_file_can_crash_the_reader(read):
    pq.write_table(pa.table({"note": EXPECTED["note"]}), buffer := io.BytesIO(), store_schema=False)
    data, refused = buffer.getvalue(), 0
    for at, byte in itertools.product(range(len(data)), (0, 2)):
        try:
            read(data[:at] + bytes([byte]) + data[at + 1 :], labels=["note"])
        except InputError:
            refused += 1
    assert refused > len(data) / 2
