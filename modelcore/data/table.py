"""A delimited text file as a table of text cells."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from modelcore.base import Array, InputError, Problem, counted, listing, refusal

MAX_BYTES = 500 * 2**20
MAX_COLUMNS = 2_000
TOO_LARGE = Problem(
    cause=f"The file is larger than the limit of {MAX_BYTES // 2**20} MB.", remedy="Remove unused columns."
)
_HEAD_ROWS = 60
_SAVE_AS_CSV = "Save the data as CSV, with one row of column names and a row for each subject and time."


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame  # stripped text, as categoricals, so that each distinct value is parsed once
    rows: Array  # each row's number, as a spreadsheet shows it
    files: Array  # each row's position in `file_names`
    file_names: tuple[str, ...]
    delimiter: str

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def place(self, row: int) -> str:
        return f"{self.rows[row]}" + (f" of {self.file_names[self.files[row]]}" if len(self.file_names) > 1 else "")

    def with_columns(self, names: list[str]) -> "Table":
        return replace(self, cells=self.cells[names])

    def take(self, keep: Array) -> "Table":
        cells = self.cells[keep].reset_index(drop=True).apply(lambda column: column.cat.remove_unused_categories())
        return Table(cells, self.rows[keep], self.files[keep], self.file_names, self.delimiter)

    def problems(self, column: str, bad: Array, cause: str, remedy: str, setting: str | None = None) -> list[Problem]:
        """A problem for each distinct bad value of a column, at its first row. `cause` has {} for the value."""
        rows = np.flatnonzero(bad)
        _, first, counts = np.unique(self.cells[column].cat.codes.to_numpy()[rows], True, return_counts=True)
        found = []
        for index in np.argsort(first)[:5]:
            row = rows[first[index]]
            value = self.cells[column].iloc[row]
            shown = f"“{value[:40]}”" if value else "An empty cell"
            found.append(
                Problem(
                    cause=cause.replace("{}", shown, 1), remedy=remedy, row=self.place(row), column=column,
                    value=value, count=int(counts[index]), setting=setting,
                )
            )  # fmt: skip
        return found


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(TOO_LARGE)


def read_table(content: bytes, name: str = "") -> Table:
    check_size(len(content))
    decoded = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    text = str(decoded or "")
    if decoded is None or "\0" in text or text.startswith("%PDF"):
        raise refusal("This is not a text file.", _SAVE_AS_CSV)
    if not text.strip():
        raise refusal("The file is empty.", _SAVE_AS_CSV)

    sample = "\n".join(text[: 2**17].splitlines()[:_HEAD_ROWS])
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"])
    if dialect is None or not dialect.delimiter:
        raise refusal("No columns were found: no commas, semicolons or tabs separate the values.", _SAVE_AS_CSV)
    head = list(islice(csv.reader(io.StringIO(sample), delimiter=dialect.delimiter), _HEAD_ROWS))
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    header = next(index for index, count in enumerate(filled) if count >= min(max(filled), max(3, 0.6 * max(filled))))
    below = Counter(len(row) for row, count in zip(head[header:], filled[header:], strict=True) if count > 1)
    width = max([len(head[header]), *(length for length, _ in below.most_common(1))])
    if width > MAX_COLUMNS:
        raise refusal(f"The file has {width:,} columns; the limit is {MAX_COLUMNS:,}.", "Remove unused columns.")

    cells, rows = _read_cells(text, dialect.delimiter, width, header + 1)
    names = [cell.strip() for cell in head[header]] + [""] * (width - len(head[header]))
    repeats_header = np.all([cells[index] == name for index, name in enumerate(names)], axis=0)
    keep = (rows > header + 1) & (cells != "").any(axis=1).to_numpy() & ~repeats_header
    if not keep.any():
        raise refusal("The file has no rows below its column names.", _SAVE_AS_CSV)
    table = Table(cells, rows, np.zeros(len(rows), int), (name,), dialect.delimiter).take(keep)
    if (table.cells.iloc[:, len(head[header]) :] != "").any(axis=None):
        raise refusal(
            "The rows have more cells than there are column names.", "Name every column.", row=str(header + 1)
        )
    return Table(_named(table.cells, names, header + 1), table.rows, table.files, (name,), dialect.delimiter)


def stack(tables: Sequence[Table]) -> Table:
    """Several files with the same columns, one below the other."""
    first = tables[0]
    for table in tables:
        if differing := set(table.columns) ^ set(first.columns):
            raise refusal(
                f"{first.file_names[0]} and {table.file_names[0]} differ in the columns {listing(sorted(differing))}.",
                "Give files that all have the same columns.",
            )
    return Table(
        pd.concat([table.cells for table in tables], ignore_index=True).astype("category"),
        np.concatenate([table.rows for table in tables]),
        np.repeat(np.arange(len(tables)), [len(table.rows) for table in tables]),
        tuple(table.file_names[0] for table in tables),
        first.delimiter,
    )


def _read_cells(text: str, delimiter: str, width: int, header_row: int) -> tuple[pd.DataFrame, Array]:
    skipped: list[int] = []
    ragged: list[Problem] = []

    def note_ragged(row: Any) -> str:
        skipped.append(row.number)
        is_remark = delimiter not in row.text.strip(f"{delimiter} ")
        if row.number > header_row and not is_remark:
            cause = f"The row has {counted(row.actual_columns, 'cell')} where the others have {width}."
            ragged.append(Problem(cause=cause, remedy="Look for a lost or extra separator.", row=str(row.number)))
        return "skip" if len(ragged) < 10 else "error"

    names = [str(index) for index in range(width)]
    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),  # threads lose the row numbers
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=True, invalid_row_handler=note_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        unreadable = Problem(cause="The rows cannot be told apart.", remedy="Look for an unclosed quotation mark.")
        raise InputError(*(ragged or [unreadable])) from error
    if ragged:
        raise InputError(*ragged)
    columns = [pa.compute.utf8_trim_whitespace(column).dictionary_encode().to_pandas() for column in parsed.columns]
    rows = np.delete(np.arange(1, len(parsed) + len(skipped) + 1), np.array(skipped, int) - 1)
    return pd.DataFrame(dict(enumerate(columns))), rows


def _named(cells: pd.DataFrame, names: list[str], header_row: int) -> pd.DataFrame:
    used = [index for index, name in enumerate(names) if name or (cells[index] != "").any()]
    names = [" ".join(names[index].split()) or f"column {index + 1}" for index in used]
    if all(name.lstrip("-").replace(".", "", 1).isdigit() or name.startswith("column ") for name in names[1:] or names):
        raise refusal("The first row holds values, not column names.", "Add a row of names.", row=str(header_row))
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise refusal("Two columns have this name.", "Rename one of them.", row=str(header_row), column=name)
    return cells[used].set_axis(names, axis=1)
