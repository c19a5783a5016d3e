"""Delimited text as a Table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import charset_normalizer
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from modelcore.common.errors import InputError, Problem, refusal
from modelcore.common.types import Array
from modelcore.common.words import counted
from modelcore.data.headers import HEAD_ROWS, REMARK, SAVE_AS_TABLE, headed_table, header_position
from modelcore.data.limits import check_shape
from modelcore.data.table import Table, text_column

_SAMPLE_BYTES = 2**17
_MOST_RAGGED, _MOST_REMARKS = 50, 10_000
_PADDING = re.compile(r"(?m)^ +|(?<=^#) +| +(?= |\r?$)")
_CELL = pa.dictionary(pa.int32(), pa.string())


def read_delimited(content: bytes) -> Table:
    encoding = _encoding(content)
    sample = content[:_SAMPLE_BYTES].decode(encoding, "ignore").removeprefix("\ufeff") if encoding else ""
    if not encoding or "\0" in sample or sample.startswith("%PDF"):
        raise refusal("This is not a table in a format that Symptrace reads.", SAVE_AS_TABLE)
    if not sample.strip():
        raise refusal("The file is empty.", SAVE_AS_TABLE)
    first_lines = "".join(islice(io.StringIO(sample, newline=None), HEAD_ROWS))
    dialect = clevercsv.Sniffer().sniff(re.sub(" +", " ", first_lines), delimiters=[",", ";", "\t", "|", " "])
    if dialect is None or not (delimiter := dialect.delimiter):
        raise refusal(
            "No columns were found: no commas, semicolons, tabs or spaces separate the values.", SAVE_AS_TABLE
        )
    if delimiter == " ":
        text = _PADDING.sub("", content.decode(encoding).removeprefix("\ufeff"))
        content = text.encode()
        encoding = "utf_8"
        first_lines = _PADDING.sub("", first_lines)
    reader = csv.reader(io.StringIO(first_lines), delimiter=delimiter)
    head, line_counts = zip(*((row, reader.line_num) for row in reader), strict=True)
    usual_width = _usual_width(head)
    header = header_position(head)
    if delimiter == " ":  # a title's words look like cells, so take the first row of that width without a number
        fitting = (
            index for index, row in enumerate(head) if len(row) == usual_width and not any(map(str.isdigit, row))
        )
        header = next(fitting, header)
    width = max(len(head[header]), usual_width)
    check_shape(content.count(b"\n") or content.count(b"\r"), width)
    parsed, remarks = _parse(content, encoding, delimiter, width, line_counts[header])
    cells = [column.array for _, column in parsed.to_pandas(self_destruct=True).items()]
    columns = [text_column(column.categories.astype("str").str.strip(), column.codes) for column in cells]
    rows = np.arange(header + 2, header + 2 + len(cells[0]) + len(remarks))
    table = headed_table(head[header], header + 1, columns, np.delete(rows, remarks) if len(remarks) else rows)
    passed_over = table.passed_over | {REMARK: np.r_[table.passed_over[REMARK], rows[remarks]]}
    return replace(table, delimiter=delimiter, passed_over=passed_over)


def _encoding(content: bytes) -> str:
    """Empty if the content is not text."""
    match = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    return "" if match is None else match.encoding


def _usual_width(head: Sequence[Sequence[str]]) -> int:
    """The commonest length of the rows that have more than one filled cell. In a tie, the later rows win."""
    lengths = Counter(len(row) for row in reversed(head) if sum(bool(cell.strip()) for cell in row) > 1)
    return max(lengths, key=lengths.__getitem__, default=0)


def _parse(content: bytes, encoding: str, delimiter: str, width: int, skipped_lines: int) -> tuple[pa.Table, Array]:
    """The rows below the header, and the positions among them of remarks, which are left out."""
    names = [str(index) for index in range(width)]
    remarks = list[int]()
    ragged = list[Problem]()

    def note_ragged(row: Any) -> str:
        if delimiter not in row.text.strip(f"{delimiter} ") or row.text.startswith("TABLE NO."):
            remarks.append(row.number - skipped_lines - 1)
        else:
            cause = f"The row has {counted(row.actual_columns, 'cell')} where the others have {width}."
            ragged.append(Problem(cause=cause, remedy="Look for a lost or extra separator.", row=str(row.number)))
        return "skip" if len(ragged) < _MOST_RAGGED and len(remarks) < _MOST_REMARKS else "error"

    for handler in (None, note_ragged):  # threads are faster, but lose a ragged row's number
        with suppress(pa.ArrowInvalid):
            parsed = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, skip_rows=skipped_lines, encoding=encoding, use_threads=handler is None,
                    block_size=2**22,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=True, invalid_row_handler=handler
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, _CELL)),
            )  # fmt: skip
            if not ragged:
                return parsed, np.array(remarks, int)
    unreadable = Problem(
        cause="No rows can be told apart below the column names.", remedy="Look for an unclosed quotation mark."
    )
    raise InputError(*(ragged or [unreadable]))
