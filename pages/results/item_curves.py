"""Item characteristic curves."""

from typing import Any

from dash import Input, callback

from components import view
from components.parts import domain_switch, register_page, select, switch_between
from modelcore.irt.curves import CurveKind
from pages.common.item_curves import curves_content
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/curves", "Item curves", "Results", 22, view="item_curves", needs_data=False)


@fit_page("Item curves", "/curves")
def layout(selected: Selected) -> list[Any]:
    items = {item.name: item.title for item in selected.fit.items}
    return [
        view.view(
            "curves",
            "How answers depend on severity",
            "Steep curves belong to items that tell patients apart. Bands are 95% confidence intervals, and the grey "
            "span holds 95% of the patients at baseline.",
            select(
                "curves-item",
                "Item",
                items,
                next(iter(items)) if len(selected.fit.severities) == 1 else None,
                placeholder="All items",
                searchable=True,
                w=300,
            ),
            domain_switch("curves-domain", selected.fit.severities),
            switch_between(
                "curves-kind", {"category": "Each score", "cumulative": "A score or more", "expected": "Expected score"}
            ),
        )
    ]


@callback(
    view.output("curves"),
    Input("curves-item", "value"),
    Input("curves-domain", "value"),
    Input("curves-kind", "value"),
    FIT,
)
def _curves(name: str | None, domain: str, kind: CurveKind, fit: str) -> dict[str, Any]:
    selected = Selected.of(fit)
    items = [item for item in selected.fit.items if item.name == name or (not name and item.domain == (domain or ""))]
    return curves_content(selected, items, kind)
