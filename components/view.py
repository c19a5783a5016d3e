"""A view: a title, a sentence on how to read it, a figure, and its numbers one click away."""

from typing import Any

import dash_mantine_components as dmc
import pandas as pd
from dash import MATCH, ClientsideFunction, Input, Output, State, callback, clientside_callback, dcc, html, set_props

from components.figures.style import Figure
from components.tables import grid, grid_content, shown_table
from modelcore.spreadsheets import to_csv

THEME_TOGGLE, TEMPLATE_STORE = "theme", "figure-templates"
_GRAPH: Any = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtonsToRemove": ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
    "toImageButtonOptions": {"scale": 2, "filename": "symptrace"},
}


def _part(part: str, name: Any) -> dict[str, Any]:
    return {"view": name, "part": part}


def output(name: str) -> Output:
    """Where a callback sends `content`."""
    return Output(_part("content", name), "data")


def show(name: str, shown: dict[str, Any] | None) -> None:
    """From a callback that has this view on only some pages."""
    set_props(_part("content", name), {"data": shown})


def content(table: pd.DataFrame, figure: Figure | None = None, note: str = "", **options: Any) -> dict[str, Any]:
    return {"figure": figure, "table": grid_content(table, **options), "note": note}


def view(name: str, title: str, reading: str, *controls: Any, first: dict[str, Any] | None = None) -> dmc.Paper:
    """Without a figure, the table shows at once."""
    buttons = [
        dmc.Button("Numbers", id=_part("toggle", name), variant="subtle", size="compact-sm", className="view-toggle"),
        dmc.Button("Download CSV", id=_part("save", name), variant="subtle", size="compact-sm"),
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
            html.Div(dcc.Graph(id=_part("graph", name), config=_GRAPH, responsive=True), className="view-figure"),
            html.Div(grid(id=_part("grid", name)), className="view-table"),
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
    Input(THEME_TOGGLE, "computedColorScheme"),
    State(TEMPLATE_STORE, "data"),
)
clientside_callback(
    ClientsideFunction("symptrace", "showTable"),
    Output(_part("frame", MATCH), "className"),
    *(Output(_part("grid", MATCH), prop) for prop in ("columnDefs", "rowData", "style")),
    Input(_part("content", MATCH), "data"),
    Input(_part("toggle", MATCH), "n_clicks"),
)


@callback(
    Output(_part("download", MATCH), "data"),
    Input(_part("save", MATCH), "n_clicks"),
    State(_part("content", MATCH), "data"),
    State(_part("content", MATCH), "id"),
    prevent_initial_call=True,
)
def _download(_: int, shown: dict[str, Any], source: dict[str, str]) -> dict[str, Any]:
    return {"content": to_csv(shown_table(shown["table"])), "filename": f"{source['view']}.csv", "type": "text/csv"}
