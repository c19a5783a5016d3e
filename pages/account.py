"""A visitor's workspace on a hosted server: how to get back to it, and its limits."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, State, callback, ctx, html

from components.parts import card, figures_row, page, register_page, secret_link
from pages.common.shell import LOCATION
from workspace.server import current, host

register_page(__name__, "/workspace", "Your workspace", "Start", 4, needs_data=False)


def layout(**_: str) -> dmc.Stack:
    workspace, settings = current(), current().settings
    if settings.single_user:
        return page("Your workspace", f"Your work is on this computer, in {settings.home}.")
    kept = f"{settings.expire_days:g} days" if settings.expire_days else "Until you delete it"
    limits = {
        "Storage": f"{workspace.used_mb:,.0f} of {settings.disk_mb:,g} MB",
        "Jobs at a time": f"{settings.jobs}",
        "Work is kept": kept,
    }
    about = (
        "This browser knows your workspace by a cookie. Keep this link somewhere safe: it opens the workspace in any "
        "browser, for anyone who has it."
    )
    replace = dmc.Button("Replace the link, and shut out other browsers", id="recovery-new", variant="light")
    recovery = card("Recovery link", dmc.Text(about, size="sm"), html.Div(id="recovery-link"), dmc.Group(replace))
    return page(
        "Your workspace",
        "No other visitor sees your data, fits or jobs.",
        recovery if host().access.uses_cookies else None,
        card("Limits", figures_row(limits)),
    )


@callback(Output("recovery-link", "children"), Input("recovery-new", "n_clicks"), State(LOCATION, "href"))
def _link(_: int | None, here: str) -> Any:
    if not host().access.uses_cookies:
        return None
    if ctx.triggered_id:
        host().access.become(current().hand_over())
    return secret_link(here, host().access.recovery_path(), "Recovery link")
