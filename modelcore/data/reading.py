"""The one way from files to data, for the page, the command and Python."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import pandas as pd

from modelcore.common.arguments import check_kind
from modelcore.common.errors import InputError, Problem, refusal, validated
from modelcore.data.dataset import Data, Dataset, Description
from modelcore.data.event_columns import holds_events, joined, recognise_events
from modelcore.data.events import to_histories
from modelcore.data.formats import Files, Source
from modelcore.data.histories import Histories
from modelcore.data.joining import harmonised
from modelcore.data.ledger import Ledger
from modelcore.data.limits import check_size
from modelcore.data.long import offered_items
from modelcore.data.mapping import Mapping, spelled
from modelcore.data.recognition import recognise
from modelcore.data.table import Table
from modelcore.data.total_table import split_off
from modelcore.data.wide import to_dataset

Location: TypeAlias = str | PathLike[str] | pd.DataFrame


@dataclass
class Reading:
    """How far an import got: `data`, or else the problems and whatever was recognised before them."""

    mapping: Mapping
    sheets: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    offered_items: list[str] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    problems: tuple[Problem, ...] = ()
    data: Data | None = None

    def checked(self) -> Data:
        if self.data is None:
            raise InputError(*self.problems)
        return self.data

    def changed_rows(self) -> pd.DataFrame:
        self.checked()
        return self.ledger.rows(self.tables)


def read(*sources: Location, **mapping: Any) -> Any:
    """Read a study from files or data frames, and check it.

    Args:
        *sources: Paths of files, or pandas data frames. Several are stacked or joined by what they hold.
        **mapping: Settings that say how to read them, such as `subject="PATNO"` or `time_unit="weeks"`.
            docs/data.md lists them. One that is left out is recognised from the files where possible.

    Returns:
        A `Dataset` of questionnaire answers, or `Histories` of events. Its `to_frame()` is the table,
        `about.mapping` holds the settings as used, and `about.notes` says what was left out, merged or assumed.

    Raises:
        InputError: The files or settings cannot be used. Its `problems` give each cause and a remedy.
    """
    return read_paths(sources, mapping).checked()


def changed_rows(*sources: Location, **mapping: Any) -> pd.DataFrame:
    """List the rows that `read` leaves out, merges or recodes, each with its reason.

    Args:
        *sources: Paths of files, or pandas data frames, as for `read`.
        **mapping: The settings, as for `read`. docs/data.md lists them.

    Returns:
        A data frame with a row for each change to a row, in the order of the files. Its columns are `File`,
        `Row` (as a spreadsheet numbers it), `Change` ("left out", "merged" or "recoded") and `Reason`,
        followed by the row's cells as text.

    Raises:
        InputError: `read` would refuse these files or settings.
    """
    return read_paths(sources, mapping).changed_rows()


def make_mapping(settings: dict[str, Any]) -> Mapping:
    return validated(Mapping, settings)


def read_paths(sources: Sequence[Location], settings: dict[str, Any]) -> Reading:
    given = make_mapping(settings)
    for source in sources:
        check_kind("sources", source, (str, os.PathLike, pd.DataFrame), "a file's path, or a data frame")
    try:
        check_size(sum(Path(source).stat().st_size for source in sources if not isinstance(source, pd.DataFrame)))
        files = [_with_name(source, number) for number, source in enumerate(sources, 1)]
    except OSError as error:
        raise refusal(f"{error.filename} cannot be read: {error.strerror}.", "Check the path.") from error
    return read_files(files, given)


def _with_name(source: Location, number: int) -> Source:
    if isinstance(source, pd.DataFrame):
        return f"data frame {number}", source
    return Path(source).name, Path(source).read_bytes()


def read_files(sources: Sequence[Source], given: Mapping) -> Reading:
    reading = Reading(given)
    try:
        _load(reading, sources)
        _interpret(reading)
    except InputError as error:
        reading.problems = error.problems
    return reading


def _load(reading: Reading, sources: Sequence[Source]) -> None:
    files = Files(sources)
    reading.sheets = files.sheet_names
    reading.tables = files.tables(reading.mapping.sheets)
    reading.mapping = reading.mapping.model_copy(update={"sheets": tuple(dict.fromkeys(files.sheets_read)) or None})
    reading.ledger.remarks += files.notes
    for table in reading.tables:
        for reason, lines in table.passed_over.items():
            reading.ledger.record("left out", reason, lines)


def _interpret(reading: Reading) -> None:
    given, ledger = reading.mapping, reading.ledger
    reading.columns = _columns(reading.tables)
    tables, pairs = split_off(reading.tables)
    tables, subject = harmonised(tables, given.subject)
    reading.columns = _columns(tables)
    where = {spelled(name, reading.columns, "where"): values for name, values in given.where.items() if values}
    given = reading.mapping = given.model_copy(
        update={"subject": subject, "where": where, "total_table": pairs or given.total_table}
    )
    if holds_events(tables, given):
        reading.mapping = given.model_copy(update={"kind": "events"})
        table = joined(tables, given, ledger)
        reading.columns, reading.mapping = table.columns, recognise_events(table, given)
        reading.data = to_histories(table, reading.mapping, ledger)
    else:
        reading.mapping = recognise(tables, given)
        reading.offered_items = offered_items(tables, reading.mapping)
        reading.data = to_dataset(tables, reading.mapping, ledger)


def _columns(tables: Sequence[Table]) -> list[str]:
    return list(dict.fromkeys(column for table in tables for column in table.columns))


def read_stored(file: BinaryIO) -> Data:
    """The inverse of `Data.write`."""
    rows = pd.read_parquet(file)
    about = Description.model_validate(rows.attrs)
    rows.attrs = {}
    kind = Histories if about.mapping.kind == "events" else Dataset
    return kind.from_stored(about, rows)
