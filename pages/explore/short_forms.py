"""How much a shorter questionnaire keeps of the whole one."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, State, callback, html, no_update

import modelcore
from components import view
from components.figures.exploring import short_form_figure
from components.parts import address, card, domain_switch, figures_row, link_button, register_page
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/short-forms", "Short forms", "Explore", 6, view="short_forms", needs_data=False)


@fit_page("Short forms", "/short-forms")
def layout(selected: Selected) -> list[Any]:
    marks = [{"value": value, "label": label} for value, label in ((0, "0"), (50, "Typical"), (100, "100"))]
    span = dmc.RangeSlider(
        id="form-span",
        min=0,
        max=100,
        step=5,
        minRange=5,
        value=[0, 100],
        marks=marks,
        updatemode="drag",
        mt=10,
        mb=18,
        thumbFromLabel="Lowest percentile",
        thumbToLabel="Highest percentile",
    )
    count = dmc.NumberInput(
        id="form-count", label="How many items", value=5, min=1, max=len(selected.fit.items), allowDecimal=False, w=130
    )
    asking = [
        domain_switch("form-domain", selected.fit.severities),
        html.Div(
            [dmc.Text("For patients between these percentiles of severity", size="sm", fw=500), span],
            style={"flex": 1, "minWidth": 260},
        ),
        count,
        dmc.Button("Pick the best", id="form-best"),
    ]
    reading = (
        "Against all items, in the shaded range. A reliability above 0.8 is good for comparing groups, and above 0.9 "
        "for one patient."
    )
    return [
        card(
            "Choose the items",
            dmc.Group(asking, align="end", gap="lg"),
            dmc.CheckboxGroup([], id="form-items", value=[], label="Or tick them yourself"),
        ),
        view.view(
            "short-form",
            "What the short form keeps",
            reading,
            dmc.Group(id="form-figures", justify="space-between", w="100%"),
        ),
    ]


@callback(Output("form-items", "children"), Input("form-domain", "value"), FIT)
def _offer(domain: str, fit: str) -> dmc.SimpleGrid:
    boxes = [dmc.Checkbox(label=item.title, value=item.name) for item in Selected.of(fit).fit.items_of(domain or "")]
    return dmc.SimpleGrid(boxes, cols={"base": 2, "sm": 3, "lg": 4}, spacing="xs", verticalSpacing=6, mt=6)


@callback(
    Output("form-items", "value"),
    Input("form-best", "n_clicks"),
    Input("form-domain", "value"),
    State("form-count", "value"),
    State("form-span", "value"),
    FIT,
)
def _best(_: int, domain: str, count: int | str, span: tuple[int, int], fit: str) -> Any:
    return (
        modelcore.best_items(Selected.of(fit).fit, count, span, domain or "") if isinstance(count, int) else no_update
    )


@callback(
    view.output("short-form"),
    Output("form-figures", "children"),
    Input("form-items", "value"),
    Input("form-span", "value"),
    FIT,
)
def _compare(items: list[str], span: tuple[int, int], fit: str) -> tuple[Any, list[Any]]:
    record, model = Selected.of(fit)
    if not items:
        return {"note": "Tick at least one item."}, []
    tables = modelcore.short_form(model, items, span)
    short, full = (row for _, row in tables["summary"].iterrows())
    figures = {
        "Items": f"{short['items']} of {full['items']}",
        "Information kept": f"{short['information_kept']:.0%}",
        "Standard error (full form)": f"{short['se']:.2f} ({full['se']:.2f})",
        "Reliability (full form)": f"{short['reliability']:.2f} ({full['reliability']:.2f})",
    }
    positions = ".".join(str(index) for index, item in enumerate(model.items) if item.name in items)
    onward = [
        link_button(
            "Use in a fit", address("/fit", dataset=record.dataset, of=fit, items=positions), variant="light", size="xs"
        ),
        link_button(
            "Use in a trial",
            address("/what-if", dataset=record.dataset, fit=fit, items=positions),
            variant="light",
            size="xs",
        ),
    ]
    return view.content(tables["curves"], short_form_figure(tables["curves"], span)), [
        figures_row(figures),
        dmc.Group(onward, gap="xs"),
    ]
