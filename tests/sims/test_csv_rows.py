import contextlib
import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tungara.sims.csv_rows import csv_rows
from tungara.sims.folders import TableFile, read_table


def written(columns, decimals):
    return list(csv.reader(b"".join(csv_rows(columns, decimals)).decode().splitlines()))


@given(st.lists(st.floats(-1e300, 1e300) | st.floats(-99, 99), max_size=9), st.integers(0, 6))
def test_numbers_are_written_as_numpy_rounds_them(values, decimals):
    trim = "0" if decimals else "-"
    expected = [
        [np.format_float_positional(x + 0.0, trim=trim)] for x in np.round(values, decimals)
    ]
    assert written([values], [decimals]) == expected


def test_gaps_long_numbers_and_single_values_keep_their_places():
    columns = [[np.nan, np.inf], [np.nan, -1e-9], [2**63 - 1, -5], "a", True, [0.125, None]]
    assert written(columns, [2, 2, None, None, 0, None]) == [
        ["", "", "9223372036854775807", "a", "1", "0.125"],
        ["inf", "0.0", "-5", "a", "1", ""],
    ]


@pytest.mark.parametrize(
    ("text", "cell"),
    [("=1+1", "'=1+1"), ("@a", "'@a"), ("-3", "-3"), ('é, "b"', 'é, "b"'), ("a\n=b", "a =b")],
)
def test_text_stays_one_cell_of_text(text, cell):
    assert written([[text], 1], [None, None]) == [[cell, "1"]]


def test_a_long_table_reads_back_with_its_types(tmp_path):
    numbers = np.arange(10_000)
    columns = {"n": numbers, "x": np.where(numbers % 3, numbers, np.nan)}
    columns["name"] = np.array(["a, b", "#", ""], object)[numbers % 3]
    path = tmp_path / "table.csv"
    with contextlib.closing(TableFile(path, {"n": None, "x": 2, "name": None})) as table:
        table.add(**columns)
    found = read_table(path)
    np.testing.assert_equal(found, columns)
    assert [column.dtype.kind for column in found.values()] == ["i", "f", "U"]
