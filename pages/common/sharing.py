"""A fit's read-only links, on a hosted server."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, ctx

from components.parts import address, card, secret_link
from pages.common.selection import FIT, Selected
from pages.common.shell import LOCATION
from workspace.records import Share
from workspace.server import current


def sharing_card(selected: Selected) -> dmc.Paper | None:
    if current().settings.single_user or not selected.record.is_own:
        return None
    about = (
        "Whoever has a link, and may use this server, sees the fit's name and its population results, but no "
        "patient's rows."
    )
    make = dmc.Button("Make a link", id="share-new", variant="light")
    return card("Share", dmc.Text(about, size="sm", c="dimmed"), dmc.Stack(id="share-links", gap="xs"), dmc.Group(make))


@callback(
    Output("share-links", "children"),
    Input("share-new", "n_clicks"),
    Input({"revoke": ALL}, "n_clicks"),
    State(LOCATION, "href"),
    FIT,
)
def _links(_: int | None, __: list[int], here: str, fit: str) -> list[Any]:
    workspace = current()
    if ctx.triggered_id == "share-new":
        workspace.share(fit)
    elif ctx.triggered_id and ctx.triggered[0]["value"]:
        workspace.delete(Share, ctx.triggered_id["revoke"])
    return [
        secret_link(
            here,
            address("/estimates", fit=share.id),
            "Read-only link",
            dmc.Button("Revoke", id={"revoke": share.id}, variant="default"),
        )
        for share in workspace.all(Share, fit=fit)
    ]
