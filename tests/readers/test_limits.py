"""Small files that would take gigabytes are refused, by a process that is not allowed that much."""

import subprocess
import sys
import zipfile

import h5py
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from trialwise.errors import InputError
from trialwise.readers import limits
from trialwise.readers.tables import read_table

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from trialwise.errors import InputError
from trialwise.readers.sessions import read_session
for path in sys.argv[1:]:
    try:
        read_session(path)
    except InputError as error:
        print(error)
"""


def sparse_text(path):
    with path.open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)


def long_text(path):
    path.write_bytes(b"is_change,bout_start\n" + b"\n" * limits.MAX_ROWS + b"0,1")


def long_parquet(path):
    block = pa.table({"is_change": pa.nulls(10_000_001, pa.bool_()), "bout_start": pa.nulls(10_000_001)})
    pq.write_table(pa.concat_tables([block] * 10), path)


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "is_change", 1
    book.save(path)


def zip_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/workbook.xml", "w") as part,
    ):
        for _ in range(51):
            part.write(bytes(limits.MAX_WORKBOOK_BYTES // 50))


def repeated_text(path):
    cells = "".join(f'<row><c r="A{row}" t="s"><v>0</v></c></row>' for row in range(1, 100_000))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 32_000}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", f"<worksheet>{cells}</worksheet>")


def nwb_with(shape, dtype):
    def write(path):
        with h5py.File(path, "w") as file:
            file.create_dataset("intervals/a_presentations/image_name", shape, dtype, compression="gzip")

    return write


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_huge_files_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    cases = {
        "sparse.csv": (sparse_text, "bytes"),
        "long.csv": (long_text, "rows"),
        "long.parquet": (long_parquet, "rows"),
        "far.xlsx": (far_cell, "cells in a sheet's used range"),
        "bomb.xlsx": (zip_bomb, "bytes when decompressed"),
        "repeated.xlsx": (repeated_text, "bytes of text"),
        "long.nwb": (nwb_with((10**10,), "f8"), "values in its stimuli and events"),
        "wide.nwb": (nwb_with((10**6,), "S100000"), "bytes of stimuli and events"),
    }
    for name, (write, _) in cases.items():
        write(tmp_path / name)
    run = subprocess.run([sys.executable, "-c", CAPPED, *cases], cwd=tmp_path, capture_output=True, text=True)
    for name in cases:
        (tmp_path / name).unlink()
    assert run.returncode == 0, run.stderr
    for message, (name, (_, what)) in zip(run.stdout.splitlines(), cases.items(), strict=True):
        assert message.startswith(name)
        assert f"{what}, and the limit is" in message


def test_limits_on_parquet_size_labels_and_columns(tmp_path, monkeypatch):
    path = tmp_path / "table"
    pq.write_table(pa.table({"x": [0] * 1000, "id": [f"n{i}" for i in range(1000)]}), path)
    monkeypatch.setattr(limits, "MAX_LABELS", 999)
    with pytest.raises(InputError, match="Column 'id': It has 1,000 different labels"):
        read_table(path, either=["id"])
    monkeypatch.setattr(limits, "MAX_BYTES", 7999)
    with pytest.raises(InputError, match="8,000 bytes when decompressed"):
        read_table(path, numbers=["x"])
    monkeypatch.undo()
    path.write_text("x" + ",y" * limits.MAX_COLUMNS)
    with pytest.raises(InputError, match="20,001 columns"):
        read_table(path, numbers=["x"])
