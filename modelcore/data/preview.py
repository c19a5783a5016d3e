"""What the import page shows of a reading. It is small, whatever the size of the files."""

from typing import Any

import pandas as pd

from modelcore.data.dataset import Dataset, Item
from modelcore.data.names import in_natural_order
from modelcore.data.reading import Reading
from modelcore.data.table import FILE_STRIDE

_ROWS, _COLUMNS, _FILES = 100, 150, 8  # that are shown
_MOST_LEVELS, _FILTER_COLUMNS = 60, 80


def preview(reading: Reading) -> dict[str, Any]:
    copied = {name: getattr(reading, name) for name in ("mapping", "problems", "sheets", "columns", "offered_items")}
    first_rows = {
        table.name: table.cells.iloc[:_ROWS, :_COLUMNS].astype(str).set_axis(table.lines[:_ROWS] % FILE_STRIDE)
        for table in reading.tables[:_FILES]
    }
    return copied | {
        "first_rows": first_rows,
        "levels": _levels(reading),
        "items": _items(reading),
        "result": _result(reading),
    }


def _levels(reading: Reading) -> dict[str, list[str]]:
    """The values of each column that has few enough to be offered as a filter."""
    levels: dict[str, list[str]] = {}
    for table in reading.tables:
        for name, cells in table.cells.items():
            if (
                name in reading.columns
                and name not in (reading.mapping.items or ())
                and len(cells.cat.categories) <= _MOST_LEVELS
            ):
                labels = table.value_labels.get(name, {})
                values = [labels.get(value, value) for value in cells.cat.categories if value]
                levels[name] = in_natural_order({*levels.get(name, ()), *values})
    filled = [(name, values) for name, values in levels.items() if values]
    return dict(filled[:_FILTER_COLUMNS])


def _items(reading: Reading) -> tuple[Item, ...]:
    return reading.data.about.items if reading.data else ()


def _result(reading: Reading) -> pd.DataFrame | None:
    if isinstance(data := reading.data, Dataset):
        rows = data.select([item.name for item in data.items], pd.RangeIndex(len(data.days)) < _ROWS).to_frame()
        return rows.set_axis([rows.columns[0], "Day", *rows.columns[2:]], axis=1).iloc[:, :_COLUMNS]
    return None if data is None else data.to_frame().iloc[:_ROWS, :_COLUMNS]
