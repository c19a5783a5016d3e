"""A view: a title, a sentence on how to read it, a figure, and its numbers one click away."""

from typing import Any

import dash_mantine_components as dmc
import pandas as pd
from dash import (
    MATCH,
    ClientsideFunction,
    Input,
    Output,
    State,
    callback,
    clientside_callback,
    ctx,
    dcc,
    html,
    no_update,
    set_props,
)

from components.figures.style import Figure
from components.parts import download_menu
from components.tables import grid, grid_content, shown_table
from modelcore.common.spreadsheets import to_csv, to_excel

SCHEME_STORE, TEMPLATE_STORE = "colour-scheme", "figure-templates"
_FORMATS = {"svg": "Figure as SVG", "png": "Figure as PNG", "csv": "Table as CSV", "xlsx": "Table as Excel"}
_GRAPH: Any = {
    "displayModeBar": False,
    "showSendToCloud": False,
}


def _part(part: str, name: Any) -> dict[str, Any]:
    return {"view": name, "part": part}


def output(name: str) -> Output:
    """Where a callback sends `content`."""
    return Output(_part("content", name), "data")


def clicks(name: str) -> Input:
    return Input(_part("graph", name), "clickData")


def selection(name: str) -> Input:
    """Of a `selectable` view: its chosen rows, whose fields are the columns' positions."""
    return Input(_part("grid", name), "selectedRows")


def show(name: str, shown: dict[str, Any] | None) -> None:
    """From a callback that has this view on only some pages."""
    set_props(_part("content", name), {"data": shown})


def content(table: pd.DataFrame, figure: Figure | None = None, note: str = "", **options: Any) -> dict[str, Any]:
    return {"figure": figure, "table": grid_content(table, **options), "note": note}


def view(
    name: str, title: str, reading: str, *controls: Any, first: dict[str, Any] | None = None, selectable: bool = False
) -> dmc.Paper:
    """Without a figure, the table shows at once."""
    formats = [dmc.MenuItem(label, id=_part(kind, name)) for kind, label in _FORMATS.items()]
    one_row = {"mode": "singleRow", "checkboxes": False, "enableClickSelection": True}
    grid_options = {"rowSelection": one_row} if selectable else {}
    for_readers: dict[str, Any] = {"role": "group", "aria-label": f"Figure: {title}. Numbers shows it as a table."}
    buttons = [
        dmc.Button("Numbers", id=_part("toggle", name), variant="subtle", size="compact-sm", className="view-toggle"),
        download_menu(f"Download: {title}", formats, "is-subtle"),
    ]
    return dmc.Paper(
        [
            dmc.Group(
                [dmc.Title(title, order=2, size="h4"), dmc.Group(buttons, gap=4, className="view-buttons")],
                justify="space-between",
            ),
            dmc.Text(reading, c="dimmed", size="sm", mt=2, maw=860),
            dmc.Group(list(controls), align="end", mt="sm") if controls else None,
            dmc.Text(id=_part("note", name), size="sm", mt="xs", className="view-note"),
            html.Div(
                dcc.Graph(id=_part("graph", name), config=_GRAPH, responsive=True),
                className="view-figure",
                **for_readers,
            ),
            html.Div(grid(grid_options, id=_part("grid", name)), className="view-table"),
            dcc.Store(id=_part("content", name), data=first),
            dcc.Download(id=_part("download", name)),
        ],
        id=_part("frame", name),
        className="view is-empty",
        withBorder=True,
        p="md",
        **{"data-view": name},
    )


clientside_callback(
    ClientsideFunction("symptrace", "showFigure"),
    Output(_part("graph", MATCH), "figure"),
    Output(_part("graph", MATCH), "style"),
    Output(_part("note", MATCH), "children"),
    Input(_part("content", MATCH), "data"),
    Input(SCHEME_STORE, "data"),
    State(TEMPLATE_STORE, "data"),
)
clientside_callback(
    ClientsideFunction("symptrace", "showTable"),
    Output(_part("frame", MATCH), "className"),
    *(Output(_part(kind, MATCH), "disabled") for kind in ("svg", "png")),
    *(Output(_part("grid", MATCH), prop) for prop in ("columnDefs", "rowData", "style")),
    Input(_part("content", MATCH), "data"),
    Input(_part("toggle", MATCH), "n_clicks"),
)


clientside_callback(
    ClientsideFunction("symptrace", "saveFigure"),
    Output(_part("png", MATCH), "className"),
    *(Input(_part(kind, MATCH), "n_clicks") for kind in ("svg", "png")),
    State(_part("content", MATCH), "data"),
    State(TEMPLATE_STORE, "data"),
    prevent_initial_call=True,
)


@callback(
    Output(_part("download", MATCH), "data"),
    *(Input(_part(kind, MATCH), "n_clicks") for kind in ("csv", "xlsx")),
    State(_part("content", MATCH), "data"),
    prevent_initial_call=True,
)
def _download(csv_clicks: int | None, excel_clicks: int | None, shown: dict[str, Any]) -> Any:
    if not (csv_clicks or excel_clicks):
        return no_update
    table = shown_table(shown["table"])
    name = "{view}.{part}".format(**ctx.triggered_id)
    if name.endswith("xlsx"):
        return dcc.send_bytes(to_excel(table), name)
    return {"content": to_csv(table), "filename": name}
