"""Users' text stays text, however a spreadsheet splits the file."""

import csv
import io
import zipfile

import pandas as pd
import pytest

from modelcore.common.spreadsheets import to_csv, to_excel

FORMULAS = [
    f"{before}{formula}"
    for before in ("", " ", "\r", "\t", "tired\r", "tired\n", "tired\r\n", "tired;", "tired; ", "tired\t", 'a;"', "a,")
    for formula in ("=1+1", "+A1", "-1+1", "@SUM(A1)", "＝1+1", "-1\n=1+1")
]


def cells(text, delimiter=","):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), delimiter=delimiter))


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_no_cell_starts_a_formula(delimiter, dtype):
    table = pd.DataFrame({"id": 1, "note\r=1+1": pd.Series(FORMULAS, dtype=dtype)})
    split = [cell for row in cells(to_csv(table), delimiter) for cell in row]
    assert [cell for cell in split if cell.lstrip().startswith(("=", "+", "-", "@", "＝"))] == []


def test_other_text_and_its_rows_come_back_unchanged():
    notes = ["tired\rslept badly", "a\nb", "a; b", "-99", "-1,5", "1+1=2", 'said "no"']
    assert cells(to_csv(pd.DataFrame({"id": "x", "note": notes}))) == [["id", "note"], *(["x", note] for note in notes)]


def test_a_workbook_holds_no_formula():
    workbook = zipfile.ZipFile(io.BytesIO(to_excel(pd.DataFrame({"=A1": [*FORMULAS, "{=1+1}"]}))))
    assert b"<f" not in workbook.read("xl/worksheets/sheet1.xml")
