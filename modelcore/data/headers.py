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
    return next(index for index, count in enumerate(filled) if count >= min(max(filled), max(3, 0.6 * max(filled))))


def headed_table(header: Sequence[str], header_row: int, columns: Sequence[pd.Categorical], rows: Array) -> Table:
    """`columns` hold the cells below the header, and `rows` their row numbers."""
    names = [cell.strip() for cell in header] + [""] * (len(columns) - len(header))
    empty = _rows_equal_to([""] * len(names), columns)
    repeated = _rows_equal_to(names, columns)
    remarks = _rows_equal_to([""] * (len(names) - 1), columns[1:]) & ~empty if len(names) > 2 else empty & False
    if len(last := np.flatnonzero(~(empty | remarks))[-1:]):
        remarks[last] = bool(re.fullmatch(_SUMMARY, columns[0][last[0]].casefold()))
    if (empty | repeated | remarks).all():
        raise refusal("The file has no rows below its column names.", SAVE_AS_TABLE)
    passed_over = {"it is empty": empty, "it repeats the column names": repeated, REMARK: remarks}
    table = Table(pd.DataFrame(dict(enumerate(columns))), rows).take(~(empty | repeated | remarks))
    filled = [list(own.cat.categories[:2]) != [""] for _, own in table.cells.items()]
    if any(filled[len(header) :]):
        raise refusal(
            "The rows have more cells than there are column names.", "Name every column.", row=str(header_row)
        )
    used = [index for index, name in enumerate(names) if name or filled[index]]
    names[0] = names[0].lstrip("# ") or names[0]  # NONMEM's header is a comment
    names = [" ".join(names[index].split()) or f"column {index + 1}" for index in used]
    _check_names(names, header_row)
    cells = table.cells[used].set_axis(names, axis=1)
    return replace(table, cells=cells, passed_over={reason: rows[own] for reason, own in passed_over.items()})


def _rows_equal_to(values: Sequence[str], columns: Sequence[pd.Categorical]) -> Array:
    codes = [column.categories.get_indexer([value])[0] for value, column in zip(values, columns, strict=True)]
    equal = np.full(len(columns[0]), min(codes) >= 0)
    for code, column in zip(codes, columns, strict=True) if min(codes) >= 0 else ():
        equal &= column.codes == code
    return equal


def _check_names(names: list[str], header_row: int) -> None:
    if all(name.lstrip("-").replace(".", "", 1).isdigit() or name.startswith("column ") for name in names[1:] or names):
        raise refusal("The first row holds values, not column names.", "Add a row of names.", row=str(header_row))
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise refusal("Two columns have this name.", "Rename one of them.", row=str(header_row), column=name)
