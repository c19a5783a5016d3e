"""Tables as files that a spreadsheet opens, with users' text staying text."""

import io
import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+@-](?!\d+(?:[.,]\d+)?$)")


def to_csv(table: pd.DataFrame, **options: Any) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    columns = [own if pd.api.types.is_numeric_dtype(own) else own.map(inert) for _, own in table.items()]
    return "\ufeff" + pd.concat(columns, axis=1).rename(columns=inert).to_csv(index=False, **options)


def to_excel(table: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    table.to_excel(file, index=False, engine="xlsxwriter", engine_kwargs={"options": options}, freeze_panes=(1, 0))
    return file.getvalue()
