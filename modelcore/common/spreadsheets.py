"""Tables as files that a spreadsheet opens, with users' text staying text."""

import io
import re
from typing import Any

import pandas as pd

# A spreadsheet that splits at semicolons or tabs ignores our quotes, so a cell may start after one or a line break.
_CELL_START = r"(?:\A|(?<=[;\t\r\n]))"
_PADDING = r'(?:[^\S\t\r\n]|")*'
_NUMBER = r"[+-][0-9]+(?:[.,][0-9]+)?\Z"
_FORMULA = re.compile(f"{_CELL_START}(?={_PADDING}(?!{_NUMBER})[=+@＝＋＠－-])")


def to_csv(table: pd.DataFrame, lineterminator: str = "\r\n", **options: Any) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front.

    Python 3.11 quotes only the line breaks that `lineterminator` holds, so the default has both.
    """

    def inert(value: Any) -> Any:
        return _FORMULA.sub("'", value) if isinstance(value, str) else value

    columns = [column if pd.api.types.is_numeric_dtype(column) else column.map(inert) for _, column in table.items()]
    inert_table = pd.concat(columns, axis=1).rename(columns=inert)
    return "\ufeff" + inert_table.to_csv(index=False, lineterminator=lineterminator, **options)


def to_excel(table: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    table.to_excel(file, index=False, engine="xlsxwriter", engine_kwargs={"options": options}, freeze_panes=(1, 0))
    return file.getvalue()
