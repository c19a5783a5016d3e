"""The frame around every page. Its navigation comes from the page registry and keeps the chosen dataset and fit."""

from itertools import groupby
from typing import Any
from urllib.parse import parse_qsl

import dash
import dash_mantine_components as dmc
from dash import Input, Output, State, callback, clientside_callback, dcc, html, no_update, set_props

from components.figures.style import FONT, TEMPLATES
from components.parts import address, icon
from components.view import SCHEME_STORE, TEMPLATE_STORE
from modelcore import InputError
from modelcore.api.fitting import kernels_are_compiled
from pages.common.selection import chosen_model, suits
from workspace.failures import log_failure, storage_failure
from workspace.records import DatasetRecord, FitRecord, NotFoundError
from workspace.server import current, host

LOCATION = "location"
_THEME = {
    "primaryColor": "cyan",
    "primaryShade": 9,
    "fontFamily": FONT,
    "defaultRadius": "md",
    "headings": {"fontWeight": "600"},
}


def shell() -> dmc.MantineProvider:
    brand = dmc.Group(
        [html.Img(src=dash.get_asset_url("logo.svg"), height=28, alt=""), dmc.Text("Symptrace", fw=700, size="lg")],
        gap="xs",
        wrap="nowrap",
    )
    header = dmc.Group(
        [
            dmc.Burger(id="burger", size="sm", hiddenFrom="md", opened=False, **{"aria-label": "Menu"}),
            brand,
            dmc.Box(flex=1),
            dmc.Group(
                [
                    dmc.Loader(size="xs"),
                    dmc.Text("Compiling the numerical kernels. This happens once.", size="sm", c="dimmed"),
                ],
                id="compiling",
                gap="xs",
                display="none",
            ),
            dmc.Select(
                id="chosen-fit",
                w=380,
                size="sm",
                display="none",
                allowDeselect=False,
                placeholder="Choose a fit",
                **{"aria-label": "Fit"},
            ),
            dmc.ColorSchemeToggle(
                id="theme",
                lightIcon=icon("sun"),
                darkIcon=icon("moon"),
                color="gray",
                size="lg",
                **{"aria-label": "Light or dark"},
            ),
        ],
        h="100%",
        px="md",
        wrap="nowrap",
    )
    shut_out = dmc.Alert(
        "Another browser replaced the recovery link. The earlier work is kept, and the link shown in that browser "
        "opens it. This browser now has a new workspace that nobody else sees.",
        id="shut-out",
        title="This browser was shut out of its workspace",
        color="yellow",
        mb="md",
        hide=not host().access.was_shut_out,
        withCloseButton=True,
        closeButtonLabel="Dismiss",
    )
    frame = dmc.AppShell(
        [
            dmc.AppShellHeader(header),
            dmc.AppShellNavbar([], id="navigation", p="xs", style={"overflowY": "auto"}),
            dmc.AppShellMain(html.Div([shut_out, dash.page_container], className="content", id="content", tabIndex=-1)),
        ],
        id="frame",
        header={"height": 56},
        padding="lg",
        navbar={"width": 200, "breakpoint": "md", "collapsed": {"mobile": True}},
    )
    machinery = [
        dcc.Location(id=LOCATION, refresh="callback-nav"),
        dcc.Store(id=SCHEME_STORE),
        dcc.Store(id=TEMPLATE_STORE, data=TEMPLATES),
        dcc.Interval(id="compile-poll", interval=1000),
        dmc.NotificationContainer(id="notifications"),
    ]
    return dmc.MantineProvider(
        [*machinery, html.A("Skip to the page", href="#content", className="skip-link"), frame],
        theme=_THEME,
        defaultColorScheme="auto",
    )


def report_error(error: Exception) -> None:
    """Whatever a callback did not foresee is still said on the page."""
    message = str(error)
    if isinstance(error, NotFoundError):
        message = "That dataset or fit no longer exists."
    elif isinstance(error, OSError):
        message = storage_failure(error)
    elif not isinstance(error, InputError):
        log_failure("A callback failed", error)
        message = "Something went wrong. The server's log says where."
    notify(message, "red")


def notify(message: str, colour: str | None = None) -> None:
    note = {
        "action": "show",
        "id": message,
        "color": colour,
        "message": message,
        "closeButtonProps": {"aria-label": "Close"},
    }
    set_props("notifications", {"sendNotifications": [note]})


def _is_listed(page: dict[str, Any], model: str | None, has_data: bool) -> bool:
    if not page.get("section") or (page["path"] == "/workspace" and current().settings.single_user):
        return False
    explores_published_models = page["section"] == "Explore" and not page["needs_data"]
    return suits(page, model, has_data) or (model is None and explores_published_models)


@callback(
    Output("navigation", "children"),
    Output("chosen-fit", "data"),
    Output("chosen-fit", "value"),
    Output("chosen-fit", "display"),
    Output("burger", "opened"),
    Input(LOCATION, "pathname"),
    Input(LOCATION, "search"),
)
def _navigation(path: str, search: str) -> tuple[Any, ...]:
    path, query = _own_path(path), dict(parse_qsl(search.lstrip("?")))
    chosen = current().all(FitRecord, id=query.get("fit", ""))
    dataset, fit = (chosen[0].dataset, chosen[0].id) if chosen else (query.get("dataset"), None)
    known = current().all(DatasetRecord, id=dataset or "")
    model = None
    if fit:
        model = current().fit(fit).spec.model
    elif known:
        model = chosen_model(current().dataset(known[0].id), query.get("model"))
    has_data = bool(known) or not fit
    pages = [page for page in dash.page_registry.values() if _is_listed(page, model, has_data)]
    links: list[Any] = []
    for section, members in groupby(pages, lambda page: page["section"]):
        links.append(dmc.Text(section, size="xs", c="dimmed", fw=600, tt="uppercase", mt="sm", mb=2, px="sm"))
        links += [
            dmc.NavLink(
                label=page["name"], href=address(page["path"], dataset=dataset, fit=fit), active=page["path"] == path
            )
            for page in members
        ]
    shows_a_fit = any(
        page["path"] == path and page["section"] in ("Explore", "Results", "Checks") and path != "/what-if"
        for page in pages
    )
    fits = [{"value": record.id, "label": record.name} for record in current().all(FitRecord, dataset=dataset or "")]
    return links, fits, fit, "block" if fits and shows_a_fit else "none", False


@callback(
    Input("chosen-fit", "value"), State(LOCATION, "pathname"), State(LOCATION, "search"), prevent_initial_call=True
)
def _switch_fit(fit: str | None, path: str, search: str) -> None:
    if fit and fit != dict(parse_qsl(search.lstrip("?"))).get("fit"):
        go_to(_own_path(path), dataset=current().get(FitRecord, fit).dataset, fit=fit)


def _own_path(path: str) -> str:
    return f"/{dash.strip_relative_path(path)}"


def go_to(path: str, **query: str | None) -> None:
    set_props(LOCATION, {"href": address(path, **query)})


@callback(Input("shut-out", "hide"), prevent_initial_call=True)
def _dismiss_shut_out(_: bool) -> None:
    host().access.dismiss_shut_out()


@callback(Output("compiling", "display"), Output("compile-poll", "disabled"), Input("compile-poll", "n_intervals"))
def _compile_note(_: int) -> tuple[Any, Any]:
    return ("none", True) if kernels_are_compiled() else ("flex", no_update)


clientside_callback(
    "(opened, navbar) => ({...navbar, collapsed: {mobile: !opened}})",
    Output("frame", "navbar"),
    Input("burger", "opened"),
    State("frame", "navbar"),
)
