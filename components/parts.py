"""Small pieces of layout."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlencode, urljoin

import dash
import dash_mantine_components as dmc
from dash import html

from modelcore.common.errors import Problem
from modelcore.estimation.health import Check

_HEALTH = {"ok": ("green", "OK"), "warning": ("yellow", "Check"), "failed": ("red", "Failed")}


def register_page(
    module: str,
    path: str,
    name: str,
    section: str | None,
    order: int,
    view: str | None = None,
    needs_data: bool = True,
) -> None:
    """A page is in the navigation if it has a section, and suits the chosen fit.

    A page that names the `view` it is suits the families that offer that view; any other suits them all.
    `needs_data` concerns a page of a fit, which may be a published or imported one.
    """
    title = f"{name} · Symptrace"
    dash.register_page(
        module, path=path, name=name, title=title, order=order, section=section, view=view, needs_data=needs_data
    )


def address(path: str, **query: str | None) -> str:
    given = {name: value for name, value in query.items() if value}
    return dash.get_relative_path(path) + (f"?{urlencode(given)}" if given else "")


def icon(name: str) -> html.Span:
    return html.Span(className=f"icon icon-{name}")


def page(title: str, lead: Any, *body: Any) -> dmc.Stack:
    heading = html.Div([dmc.Title(title, order=1, size="h2"), dmc.Box(lead, c="dimmed", mt=4)])
    return dmc.Stack([heading, *body], gap="md")


def card(title: str | None, *body: Any, **props: Any) -> dmc.Paper:
    heading = dmc.Title(title, order=2, size="h4") if title else None
    return dmc.Paper(dmc.Stack([heading, *body], gap="sm"), withBorder=True, p="md", **props)


def link_button(label: str, href: str, refresh: bool = False, variant: str = "filled", size: str = "sm") -> dmc.Anchor:
    return dmc.Anchor(
        label, href=href, refresh=refresh, underline="never", className=f"link-button is-{variant} is-{size}"
    )


def secret_link(here: str, path: str, label: str, *more: Any) -> dmc.Group:
    """In full, by the browser's own address, which a proxy may hide from the server."""
    link = urljoin(here, path)
    box = dmc.TextInput(value=link, readOnly=True, flex=1, miw=260, **{"aria-label": label})
    return dmc.Group(
        [box, dmc.CopyButton("Copy", value=link, copiedChildren="Copied", variant="light"), *more], gap="xs"
    )


def empty_state(message: str, *actions: Any) -> dmc.Paper:
    return dmc.Paper(dmc.Stack([dmc.Text(message, ta="center"), *actions], align="center"), withBorder=True, p=48)


def download_menu(name: str, items: list[dmc.MenuItem], look: str = "is-light is-sm") -> dmc.Menu:
    """Mantine makes the target's wrapper the menu's button, so that is what takes the role and the focus."""
    button = {"role": "button", "tabIndex": 0, "aria-label": name, "className": f"link-button menu-button {look}"}
    target = dmc.MenuTarget(html.Span("Download"), boxWrapperProps=button)
    return dmc.Menu([target, dmc.MenuDropdown(items)], position="bottom-end")


def pairs_of(*controls: Any) -> dmc.SimpleGrid:
    return dmc.SimpleGrid(list(controls), cols=2, verticalSpacing="xs", className="pairs")


def options(labels: dict[Any, str]) -> list[dict[str, str]]:
    return [{"value": str(value), "label": label} for value, label in labels.items()]


def select(
    component: Any, label: str | None, labels: dict[Any, str] | Iterable[str], value: Any = None, **props: Any
) -> dmc.Select:
    """Clearable if it has a placeholder, which then names the empty choice."""
    data = options(labels if isinstance(labels, dict) else {name: name for name in labels})
    optional = "placeholder" in props
    return dmc.Select(
        id=component, label=label, data=data, value=value, allowDeselect=False, clearable=optional, **props
    )


def switch_between(component: str, labels: dict[str, str], value: str | None = None) -> dmc.SegmentedControl:
    return dmc.SegmentedControl(id=component, data=options(labels), value=value or next(iter(labels)))


def domain_switch(component: str, domains: Iterable[str]) -> dmc.SegmentedControl:
    """Hidden where there is only one."""
    names = list(domains)
    return dmc.SegmentedControl(id=component, data=names, value=names[0], display="none" if len(names) < 2 else None)


def folded(label: str, *body: Any, opened: bool = False, **props: Any) -> html.Details:
    return html.Details(
        [html.Summary(label), dmc.Stack(list(body), gap="sm", pt="sm")], open=opened, className="folded", **props
    )


def notes(lines: Sequence[str]) -> dmc.List | None:
    return dmc.List([dmc.ListItem(line) for line in lines], size="sm", c="dimmed") if lines else None


def problem_alert(title: str, problems: Sequence[Problem], most: int = 12) -> dmc.Alert:
    lines = [str(problem) for problem in problems[:most]]
    if len(problems) > most:
        lines.append(f"And {len(problems) - most} more.")
    return dmc.Alert(dmc.List([dmc.ListItem(line) for line in lines], size="sm", spacing=4), title=title, color="red")


def health_badge(status: str) -> dmc.Badge:
    return dmc.Badge(_HEALTH[status][1], color=_HEALTH[status][0], variant="light", miw=68)


def health_list(checks: Sequence[Check]) -> dmc.Stack:
    def line(check: Check) -> dmc.Group:
        words = dmc.Text([html.B(f"{check.name}. "), check.message], size="sm")
        return dmc.Group([health_badge(check.status), words], wrap="nowrap", align="start", gap="sm")

    return dmc.Stack([line(check) for check in checks], gap=8)


def figures_row(figures: dict[str, str]) -> dmc.Group:
    return dmc.Group(
        [
            html.Div([dmc.Text(label, size="xs", c="dimmed"), dmc.Text(value, fw=600, size="lg")])
            for label, value in figures.items()
        ],
        gap="xl",
    )
