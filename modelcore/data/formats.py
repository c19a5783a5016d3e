"""The files of an upload as Tables. A file's first bytes say what it is, and a library reads it."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, time
from functools import cache, partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
from python_calamine import CalamineError, CalamineWorkbook, CellError

from modelcore.common.errors import InputError, Problem, refusal
from modelcore.common.words import listing
from modelcore.data import limits
from modelcore.data.delimited import read_delimited
from modelcore.data.headers import HEAD_ROWS, SAVE_AS_TABLE, headed_table, header_position
from modelcore.data.subjects import subject_columns
from modelcore.data.table import FILE_STRIDE, Table, text_column

Source = tuple[str, bytes | pd.DataFrame]
_ZIP, _GZIP, _OLD_EXCEL = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_DAMAGE = (
    CalamineError, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, pa.ArrowException, zipfile.BadZipFile,
    zlib.error, OSError, EOFError, UnicodeError, OverflowError, RuntimeError,
)  # fmt: skip


class Files:
    """Archives unpacked, and every workbook's sheets listed."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._unpacked_bytes = 0
        self._readers: list[tuple[str, Callable[[], Table]]] = []
        self._workbooks: list[tuple[str, CalamineWorkbook]] = []
        self.notes: list[str] = []
        self.sheets_read: list[str] = []
        limits.check_file_count(len(sources))
        for name, content in sources:
            with _blaming(name if len(sources) > 1 else ""):
                self._add(name, content, depth=0)

    @property
    def sheet_names(self) -> list[str]:
        return list(dict.fromkeys(sheet for _, workbook in self._workbooks for sheet in workbook.sheet_names))

    def _spend(self, size: int) -> None:
        self._unpacked_bytes += size
        limits.check_unpacked_size(self._unpacked_bytes)

    def _add(self, name: str, content: bytes | pd.DataFrame, depth: int) -> None:
        if isinstance(content, pd.DataFrame):
            self._readers.append((name, partial(_typed_table, content)))
        elif depth > 3:
            raise refusal("Archives lie within archives.", "Unpack them.")
        elif content.startswith(_GZIP):
            with gzip.open(io.BytesIO(content)) as stream:
                while chunk := stream.read(2**24):  # measured first, so that a refusal takes no memory
                    self._spend(len(chunk))
            self._add(name.removesuffix(".gz"), gzip.decompress(content), depth + 1)
        elif content.startswith(_ZIP) and not self._is_workbook(archive := zipfile.ZipFile(io.BytesIO(content))):
            for member in archive.infolist():
                member_name = PurePosixPath(member.filename).name
                if not member.is_dir() and not member_name.startswith("."):
                    self._add(member_name, archive.read(member), depth + 1)
        elif content.startswith((_ZIP, _OLD_EXCEL)):
            self._workbooks.append((name, CalamineWorkbook.from_filelike(io.BytesIO(content))))
        else:
            self._readers.append((name, partial(_read_file, name, content)))
        limits.check_file_count(len(self._readers) + len(self._workbooks))

    def _is_workbook(self, archive: zipfile.ZipFile) -> bool:
        self._spend(sum(member.file_size for member in archive.infolist()))
        return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))

    def tables(self, sheets: Sequence[str] | None) -> list[Table]:
        """Every file is tried, so that all their problems are reported at once."""
        named: list[tuple[str, Table]] = []
        problems: list[Problem] = []
        readers = [(name, partial(_alone, name, reader)) for name, reader in self._readers]
        readers += [(name, partial(self._sheets, name, workbook, sheets)) for name, workbook in self._workbooks]
        for name, reader in readers:
            try:
                with _blaming(name if len(readers) > 1 else ""):
                    named += reader()
                    limits.check_cells(sum(table.cells.size for _, table in named))
            except InputError as error:
                problems += error.problems
        if problems or not named:
            raise InputError(*problems or [Problem(cause="The upload holds no file.", remedy=SAVE_AS_TABLE)])
        names = tuple(name for name, _ in named)
        return [
            replace(
                table,
                lines=table.lines + index * FILE_STRIDE if index else table.lines,
                file_names=names,
                passed_over={reason: rows + index * FILE_STRIDE for reason, rows in table.passed_over.items()},
            )
            for index, (_, table) in enumerate(named)
        ]

    def _sheets(self, name: str, workbook: CalamineWorkbook, wanted: Sequence[str] | None) -> list[tuple[str, Table]]:
        """The sheets that are wanted, else the only one that holds subjects' data."""
        known = workbook.sheet_names
        load = cache(partial(workbook.get_sheet_by_name, load_merged_cells=False))
        chosen = [sheet for sheet in known if sheet.casefold() in map(str.casefold, wanted or ())]
        if not chosen and len(known) > 1:
            heads = {sheet: _head(load(sheet)) for sheet in known}
            filled = [sheet for sheet, head in heads.items() if any(map(any, head))]
            headers = {sheet: heads[sheet][header_position(heads[sheet])] for sheet in filled}
            chosen = [sheet for sheet in filled if subject_columns(headers[sheet])] or filled
            if len(chosen) > 1 or wanted:
                cause = f"There is no sheet “{wanted[0]}”." if wanted else "More than one sheet holds a table."
                raise refusal(cause, f"Choose from {listing(known, 30)}.", setting="sheets")
            self.notes += [f"Of the sheets {listing(known)}, “{sheet}” was read." for sheet in chosen]
        chosen = chosen or known[:1]
        self.sheets_read += chosen
        return [(f"{name}, sheet {sheet}" if len(known) > 1 else name, _sheet_table(load(sheet))) for sheet in chosen]


def _alone(name: str, reader: Callable[[], Table]) -> list[tuple[str, Table]]:
    return [(name, reader())]


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """A library's complaint becomes a problem, and a problem names its file."""
    prefix = f"{name}: " if name else ""
    try:
        yield
    except InputError as error:
        problems = [problem.model_copy(update={"cause": prefix + problem.cause}) for problem in error.problems]
        raise InputError(*problems) from None
    except _DAMAGE as error:
        raise refusal(
            f"{prefix}The file cannot be read ({str(error)[:200]}).", "Save it again, without a password."
        ) from error


def _read_file(name: str, content: bytes) -> Table:
    if content.startswith(b"PAR1"):
        return _parquet_table(content)
    if content.startswith(b"HEADER RECORD*******LIB"):
        return _statistical_table(pyreadstat.read_xport, content)
    if content[12:16] == b"\xc2\xea\x81\x60":
        return _statistical_table(pyreadstat.read_sas7bdat, content)
    if content.startswith((b"$FL2", b"$FL3")):
        return _statistical_table(pyreadstat.read_sav, content)
    if content.startswith(b"<stata_dta>") or (name.lower().endswith(".dta") and b"\0" in content[:4]):
        return _statistical_table(pyreadstat.read_dta, content)
    return read_delimited(content)


def _statistical_table(reader: Any, content: bytes) -> Table:
    about = reader(io.BytesIO(content), metadataonly=True)[1]
    limits.check_shape(about.number_rows or 0, about.number_columns)
    most_rows = min(limits.MAX_ROWS, limits.MAX_CELLS // max(about.number_columns, 1))  # a header may not give the rows
    frame, about = reader(io.BytesIO(content), row_limit=most_rows + 1)
    labels = {
        name: {_text(code): _text(label) for code, label in column_labels.items()}
        for name, column_labels in about.variable_value_labels.items()
    }
    return replace(_typed_table(frame), value_labels=labels)


def check_parquet(content: bytes) -> pyarrow.parquet.FileMetaData:
    about = pyarrow.parquet.read_metadata(pa.BufferReader(content))
    limits.check_shape(about.num_rows, about.num_columns)
    limits.check_unpacked_size(sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups)))
    return about


def _parquet_table(content: bytes) -> Table:
    about = check_parquet(content)
    flat = [
        field.name
        for field in about.schema.to_arrow_schema()
        if not (pa.types.is_nested(field.type) or field.name.startswith("__index"))
    ]
    rows = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=flat).read(flat)
    return _typed_table(rows.to_pandas(ignore_metadata=True, self_destruct=True))


def _typed_table(frame: pd.DataFrame) -> Table:
    """Rows are numbered as they would be below a header."""
    limits.check_shape(*frame.shape)
    if frame.empty:
        raise refusal("The table is empty.", SAVE_AS_TABLE)
    columns = [_as_text(values) for _, values in frame.items()]
    return headed_table([_text(name) for name in frame], 1, columns, np.arange(2, len(frame) + 2))


def _head(sheet: Any) -> list[list[str]]:
    limits.check_shape(sheet.total_height, sheet.total_width)
    return [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS)]


def _sheet_table(sheet: Any) -> Table:
    if not any(map(any, head := _head(sheet))):
        raise refusal("The sheet is empty.", "Choose another.", setting="sheets")
    header = header_position(head)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)[header + 1 :]
    plain = [[str(cell) if type(cell) is CellError else cell for cell in row] for row in rows]  # such as #DIV/0!
    cells = np.array(plain, object).reshape(-1, len(head[0]))
    columns = [_as_text(pd.Series(values, dtype=object)) for values in cells.T]
    return headed_table(head[header], header + 1, columns, np.arange(len(cells)) + header + 2)


def _as_text(values: pd.Series) -> pd.Categorical:
    codes, distinct = pd.factorize(values)
    labels = [*map(_text, distinct.array), ""]
    return text_column(labels, np.where(codes < 0, len(distinct), codes))


def _text(value: Any) -> str:
    """As the value would stand in a CSV file."""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return str(value.date())
    return (value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)).strip()
