"""Tables on the page and as downloads."""

import json
from typing import Any

import dash_ag_grid as dag
import pandas as pd

HEADERS = {
    "se": "SE", "rse": "RSE %", "lower": "Lower 95%", "upper": "Upper 95%", "model_se": "Model SE", "p": "p",
    "ofv": "OFV", "delta_ofv": "ΔOFV", "aic": "AIC", "bic": "BIC", "df": "df", "dic": "DIC",
    "r_hat": "R-hat", "ess": "ESS", "cv": "CV", "sd": "SD", "bias_se": "Its SE", "failed": "Failed",
}  # fmt: skip
_FORMATS = {
    "p": "formatP",
    "ofv": "formatFixed",
    "delta_ofv": "formatFixed",
    "aic": "formatFixed",
    "bic": "formatFixed",
    "dic": "formatFixed",
    "ess": "formatWhole",
    "at_least_one": "formatChance",
    "at_least_two": "formatChance",
    "chance": "formatChance",
    "rse": "formatFixed",
    **dict.fromkeys(["share", "floor", "ceiling", "unanswered", "coverage", "information_kept"], "formatChance"),
}
_ROW, _MOST_ROWS, _SCROLLED_ROWS = 34, 26, 14


def header(name: str) -> str:
    return HEADERS.get(name, name[:1].upper() + name[1:].replace("_", " ")) if name.isidentifier() else name


def without_empty_domain(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns="domain") if "domain" in table and not table["domain"].any() else table


def in_print(name: str, values: pd.Series) -> list[str]:
    """A column's cells, as the grid would show them."""

    def printed(value: Any) -> str:
        if pd.isna(value):
            return ""
        if not isinstance(value, float):
            return str(value)
        if name == "p":
            return "< 0.001" if value < 0.001 else f"{value:.3f}"
        return (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}".rstrip(".")).replace("-", "−")

    return list(map(printed, values))


def grid_content(table: pd.DataFrame, own_names: bool = False, most_rows: int | None = None) -> dict[str, Any]:
    """AG Grid's props. Fields are positions, so no column name is ever parsed; `own_names` shows names as they are."""
    if not own_names:
        table = without_empty_domain(table)
    columns = []
    for position, (name, values) in enumerate(table.items()):
        heading = str(name) if own_names else header(str(name))
        columns.append(_column_definition(str(position), str(name), heading, values))
    rows = json.loads(table.set_axis(range(table.shape[1]), axis=1).to_json(orient="records", double_precision=15))
    shown_rows = max(len(rows), 1) if len(rows) <= _MOST_ROWS else _SCROLLED_ROWS
    if most_rows:
        shown_rows = min(shown_rows, most_rows)
    return {"columnDefs": columns, "rowData": rows, "style": {"height": _ROW * (shown_rows + 1) + 20}}


def _column_definition(field: str, name: str, heading: str, values: pd.Series) -> dict[str, Any]:
    """Its width follows the number of letters in its heading and its cells."""
    column: dict[str, Any] = {"field": field, "headerName": heading}
    letters = len(heading) + 1
    if pd.api.types.is_numeric_dtype(values):
        formatter = {"function": f"{_FORMATS.get(name, 'formatNumber')}(params.value)"}
        column |= {"type": "rightAligned", "valueFormatter": formatter}
        letters = max(letters, _letters_in_numbers(name, values))
    else:
        column["tooltipField"] = field
        lengths = values.head(200).astype(str).str.len().fillna(0)
        letters = min(max([letters, *lengths]), 40)
    fewest_letters = 12 if name == "meaning" else letters
    return column | {"minWidth": 22 + int(7.7 * fewest_letters), "flex": int(letters)}


def _letters_in_numbers(name: str, values: pd.Series) -> int:
    if pd.api.types.is_integer_dtype(values):
        return 4
    return 11 if name in ("ofv", "delta_ofv", "aic", "bic", "dic") else 7


def grid(more_options: dict[str, Any] | None = None, **props: Any) -> dag.AgGrid:
    options = {
        "rowHeight": _ROW,
        "headerHeight": _ROW,
        "enableCellTextSelection": True,
        "ensureDomOrder": True,
        "suppressContentVisibilityAuto": True,
    }
    return dag.AgGrid(dashGridOptions=options | (more_options or {}), defaultColDef={"cellDataType": False}, **props)


def shown_table(content: dict[str, Any]) -> pd.DataFrame:
    """The inverse of `grid_content`."""
    columns = content["columnDefs"]
    rows = [[row[column["field"]] for column in columns] for row in content["rowData"]]
    return pd.DataFrame(rows, columns=[column["headerName"] for column in columns], dtype=object)
