"""The one way from files to data, for the page, the command and Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
from pydantic import ValidationError

from modelcore.base import refusal, settings_error
from modelcore.data.dataset import Data, Dataset, Description
from modelcore.data.event_columns import holds_events, joined, recognise_events
from modelcore.data.events import to_histories
from modelcore.data.histories import Histories
from modelcore.data.mapping import Mapping, recognise
from modelcore.data.table import Table, check_size, read_table, stack
from modelcore.data.wide import to_dataset


def read(*sources: str | PathLike[str] | pd.DataFrame, **mapping: Any) -> Any:
    """A Dataset or Histories from CSV files or data frames. Keywords are the fields of `Mapping`."""
    try:
        given = Mapping(**mapping)
    except ValidationError as error:
        raise settings_error(error) from error
    return to_data(*interpret([_table(source) for source in sources], given))


def _table(source: str | PathLike[str] | pd.DataFrame) -> Table:
    if isinstance(source, pd.DataFrame):
        return read_table(source.to_csv(index=False).encode(), "the data frame")
    try:
        check_size(Path(source).stat().st_size)
        return read_table(Path(source).read_bytes(), Path(source).name)
    except OSError as error:
        raise refusal(f"{source} cannot be read: {error.strerror}.", "Check the path.") from error


def interpret(tables: Sequence[Table], given: Mapping) -> tuple[Table, Mapping]:
    """The files as one table, and `given` with what could be recognised."""
    if not holds_events(tables, given):
        table = stack(tables)
        return table, recognise(table, given)
    is_pair = len(tables) == 2 and set(tables[0].columns) != set(tables[1].columns)
    table = joined(tables, given) if is_pair else stack(tables)
    return table, recognise_events(table, given)


def to_data(table: Table, mapping: Mapping) -> Data:
    return to_histories(table, mapping) if mapping.kind == "events" else to_dataset(table, mapping)


def read_stored(file: BinaryIO) -> Data:
    """The inverse of `Data.write`."""
    rows = pd.read_parquet(file)
    about, rows.attrs = Description.model_validate(rows.attrs), {}
    return (Histories if about.mapping.kind == "events" else Dataset).from_stored(about, rows)
