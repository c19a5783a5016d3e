"""Where files are dropped. `symptrace.js` streams them to the server and shows the progress."""

from typing import Any

import dash_mantine_components as dmc
from dash import html

from components.parts import icon
from modelcore.data.limits import MAX_BYTES, TOO_LARGE


def drop_zone(route: str, title: str, detail: str, compact: bool = False) -> html.Div:
    for_the_script: dict[str, Any] = {
        "data-route": route,
        "data-limit": MAX_BYTES,
        "data-too-large": str(TOO_LARGE),
    }
    zone = html.Button(
        [None if compact else icon("upload"), html.B(title), dmc.Text(detail, size="sm", c="dimmed", span=True)],
        className="drop-zone is-compact" if compact else "drop-zone",
        **for_the_script,
    )
    progress = dmc.Progress(id="upload-progress", value=0, display="none", mt="xs", **{"aria-label": "Upload"})
    status: dict[str, Any] = {"role": "status"}
    return html.Div([zone, progress, html.Div(dmc.Text(id="upload-status", size="sm"), **status)])
