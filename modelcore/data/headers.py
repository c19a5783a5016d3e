"""Where a sheet's table begins, what its columns are called, and which rows below are no data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.types import Array
from modelcore.data.table import Table

HEAD_ROWS = 60
REMARK = "it holds a remark or a sum, not data"
_SUMMARY = r"(grand )?(totals?|sum|mean|average):?"  # in the first cell of the last row
SAVE_AS_TABLE = "Save the data as CSV or Excel, with one row of column names above the values."


def header_position(head: Sequence[Sequence[str]]) -> int:
    """The first row that is about as full as the fullest, so that a title is passed over."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    fullest = max(filled)
    enough = min(fullest, max(3, 0.6 * fullest))
    return next(index for index, count in enumerate(filled) if count >= enough)


def headed_table(header: Sequence[str], header_row: int, columns: Sequence[pd.Categorical], rows: Array) -> Table:
    """`columns` hold the cells below the header, and `rows` their row numbers."""
    names = [cell.strip() for cell in header] + [""] * (len(columns) - len(header))
    empty = _rows_equal_to([""] * len(names), columns)
    repeated = _rows_equal_to(names, columns)
    remarks = _remarks(columns, empty)
    if (empty | repeated | remarks).all():
        raise refusal("The file has no rows below its column names.", SAVE_AS_TABLE)
    passed_over = {"it is empty": empty, "it repeats the column names": repeated, REMARK: remarks}
    table = Table(pd.DataFrame(dict(enumerate(columns))), rows).take(~(empty | repeated | remarks))
    filled = [list(column.cat.categories[:2]) != [""] for _, column in table.cells.items()]
    if any(filled[len(header) :]):
        raise refusal(
            "The rows have more cells than there are column names.", "Name every column.", row=str(header_row)
        )
    used = [index for index, name in enumerate(names) if name or filled[index]]
    names[0] = names[0].lstrip("# ") or names[0]  # NONMEM's header is a comment
    names = [" ".join(names[index].split()) or f"column {index + 1}" for index in used]
    _check_names(names, header_row)
    cells = table.cells[used].set_axis(names, axis=1)
    return replace(table, cells=cells, passed_over={reason: rows[marked] for reason, marked in passed_over.items()})


def _remarks(columns: Sequence[pd.Categorical], empty: Array) -> Array:
    """Marks the rows that have only a first cell, as a footnote has, and a last row of sums."""
    remarks = np.zeros_like(empty)
    if len(columns) > 2:
        remarks = _rows_equal_to([""] * (len(columns) - 1), columns[1:]) & ~empty
    data_rows = np.flatnonzero(~(empty | remarks))
    if len(data_rows):
        last = data_rows[-1]
        remarks[last] = bool(re.fullmatch(_SUMMARY, columns[0][last].casefold()))
    return remarks


def _rows_equal_to(values: Sequence[str], columns: Sequence[pd.Categorical]) -> Array:
    codes = [column.categories.get_indexer([value])[0] for value, column in zip(values, columns, strict=True)]
    if min(codes) < 0:  # some column never holds its value
        return np.zeros(len(columns[0]), bool)
    equal = np.ones(len(columns[0]), bool)
    for code, column in zip(codes, columns, strict=True):
        equal &= column.codes == code
    return equal


def _check_names(names: list[str], header_row: int) -> None:
    if all(name.lstrip("-").replace(".", "", 1).isdigit() or name.startswith("column ") for name in names[1:] or names):
        raise refusal("The first row holds values, not column names.", "Add a row of names.", row=str(header_row))
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise refusal("Two columns have this name.", "Rename one of them.", row=str(header_row), column=name)
