import csv
import sys

import numpy as np
import pandas as pd
import pytest

from vowels.io.output import check_table_path, write_table

LABELS = ["NA", "007", "@", "{", "3:", "$", "=1+1", "#N/A", 'a,"b"', "two\nlines", "ɑ̃"]


def test_csv_numbers_read_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(30_000, 8)) * 10.0 ** rng.integers(-7, 6, (30_000, 8))
    values[rng.random(values.shape) < 0.1] = np.nan
    values[:8] = np.array([[0, -0.0, 1e-6, -0.5, 1000, 999_999.999999, 100.001, np.nan]]).T
    for column, decimals in enumerate([0, 1, 3, 6, 7, 6]):
        values[:, column] = values[:, column].round(decimals)
    values[9, 7] = np.inf
    write_table(pd.DataFrame(values), tmp_path / "t.csv")
    _, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    np.testing.assert_array_equal([[float(cell or "nan") for cell in row] for row in rows], values)
    assert [row[3] for row in rows[:8]] == [
        "0.0",
        "0.0",
        "0.000001",
        "-0.5",
        "1000.0",
        "999999.999999",
        "100.001",
        "",
    ]


def test_csv_of_other_types_is_what_pandas_writes(tmp_path):
    count = len(LABELS)
    table = pd.DataFrame({"a,b": LABELS, "n": range(count), "flag": True, "half": np.float32(0.5)})
    table["stress"] = pd.array([None, *range(count - 1)], dtype="Int64")
    table["word"] = [None, *LABELS[1:]]
    for part in (table, table[:0]):
        write_table(part, tmp_path / "t.CSV")
        expected = part.to_csv(index=False, lineterminator="\n").replace("=1+1", "'=1+1")
        assert (tmp_path / "t.CSV").read_bytes() == expected.encode()


def test_labels_are_text_in_a_spreadsheet(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    write_table(pd.DataFrame({"=name": LABELS, "F1": [np.nan, *[500.5] * 10]}), tmp_path / "t.xlsx")
    labels, numbers = openpyxl.load_workbook(tmp_path / "t.xlsx").active.columns
    assert [(cell.value, cell.data_type) for cell in labels] == [(text, "s") for text in ["=name", *LABELS]]
    assert [cell.value for cell in numbers[1:3]] == [None, 500.5]


def test_refusals_before_the_work(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match=r"must end in one of \.csv"):
        check_table_path(tmp_path / "t.txt")
    with pytest.raises(ValueError, match="at most 1,048,575 rows"):
        check_table_path(tmp_path / "t.xlsx", rows=2_000_000)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[tables\]"'):
        check_table_path(tmp_path / "t.xlsx")


def test_xlsx_keeps_a_time_zone_as_text(tmp_path):
    pytest.importorskip("openpyxl")
    write_table(pd.DataFrame({"when": [pd.Timestamp("2020-01-02 03:04+01:00")]}), tmp_path / "x.xlsx")
    assert pd.read_excel(tmp_path / "x.xlsx")["when"][0] == "2020-01-02 03:04:00+01:00"


def test_csv_keeps_empty_rows_and_prints_single_precision_briefly(tmp_path):
    for dtype in (np.float32, np.float64):
        write_table(pd.DataFrame({"x": np.array([0.1, np.nan, 2], dtype)}), tmp_path / "t.csv")
        assert (tmp_path / "t.csv").read_text() == 'x\n0.1\n""\n2.0\n'
