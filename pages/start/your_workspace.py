"""A visitor's workspace on a hosted server: how to get back to it, and its limits."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, State, callback, clientside_callback, ctx, dcc, html, no_update

from components.parts import address, card, figures_row, page, register_page, secret_link
from pages.common.shell import LOCATION, notify
from workspace.server import current, host

register_page(__name__, "/workspace", "Your workspace", "Start", 4, needs_data=False)


def layout(**_: str) -> dmc.Stack:
    workspace, settings = current(), current().settings
    if settings.single_user:
        return page("Your workspace", f"Your work is on this computer, in {settings.home}.", _logging_out())
    kept = f"{settings.expire_days:g} days" if settings.expire_days else "Until you delete it"
    limits = {
        "Storage": f"{workspace.used_mb:,.0f} of {settings.disk_mb:,g} MB",
        "Jobs at a time": f"{settings.jobs}",
        "Longest job": f"{settings.job_hours:g} h",
        "Work is kept": kept,
    }
    about = (
        "This browser knows your workspace by a cookie. Keep this link somewhere safe: it opens the workspace in any "
        "browser, for anyone who has it."
    )
    replace = dmc.Button("Replace the link, and shut out other browsers", id="recovery-new", variant="light")
    recovery = card(
        "Recovery link",
        dmc.Text(about, size="sm"),
        html.Div(id="recovery-link"),
        dmc.Group(replace),
        dcc.Store(id="recovery-replaced"),
    )
    return page(
        "Your workspace",
        "No other visitor sees your data, fits or jobs.",
        recovery if host().access.uses_cookies else None,
        card("Limits", figures_row(limits)),
        _logging_out(),
    )


def _logging_out() -> Any:
    access = host().access
    if not access.can_log_out:
        return None
    about = "This browser will be asked for the password again."
    if access.uses_cookies:
        about = "This browser forgets your workspace. Your work is kept, and only the recovery link opens it again."
    saved = dmc.Checkbox(id="recovery-saved", label="I have saved the recovery link", checked=False)
    button = dmc.Button(
        "Log out", id="log-out", variant="light", disabled=access.uses_cookies, buttonProps={"type": "submit"}
    )
    form = html.Form(
        dmc.Group([saved if access.uses_cookies else None, button]), action=address("/logout"), method="post"
    )
    return card("Log out", dmc.Text(about, size="sm"), form)


@callback(
    Output("recovery-link", "children"),
    Output("recovery-replaced", "data"),
    Input("recovery-new", "n_clicks"),
    State(LOCATION, "href"),
    running=[(Output("recovery-new", "disabled"), True, False)],
)
def _link(clicks: int | None, here: str) -> tuple[Any, Any]:
    access = host().access
    if not access.uses_cookies:
        return None, no_update
    replaced: Any = no_update
    if ctx.triggered_id:
        access.recovery.replace()
        replaced = clicks
    return secret_link(here, access.recovery.path(), "Recovery link"), replaced


@callback(Output("recovery-saved", "checked"), Input("recovery-replaced", "data"), prevent_initial_call=True)
def _confirm(_: int) -> bool:
    """A request of its own: it shows the server that the new cookie has arrived."""
    notify("The link is replaced, and other browsers are shut out. Save the new link.")
    return False


clientside_callback("(saved) => !saved", Output("log-out", "disabled"), Input("recovery-saved", "checked"))
