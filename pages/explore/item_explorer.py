"""Which questions matter for which patients, without any statistics."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, clientside_callback, html, no_update

import modelcore
from components import view
from components.figures.exploring import answers_figure
from components.parts import card, register_page, select
from modelcore.irt.exploring import likely_answers, sentence
from pages.common.item_curves import curves_content
from pages.common.selection import FIT, Selected, fit_page
from workspace.server import current

register_page(__name__, "/items", "Item explorer", "Explore", 5, view="item_explorer", needs_data=False)
_PRESETS = {5: "Healthiest tenth", 50: "Typical", 95: "Sickest tenth"}


@fit_page("Item explorer", "/items")
def layout(selected: Selected) -> list[Any]:
    fit = selected.fit
    slider = dmc.Slider(
        id="severity",
        min=1,
        max=99,
        value=50,
        label=None,
        updatemode="drag",
        thumbLabel="Severity, as a percentile",
        size="lg",
    )
    presets = [
        dmc.Button(label, id={"preset": value}, variant="light", size="compact-sm") for value, label in _PRESETS.items()
    ]
    live: dict[str, Any] = {"aria-live": "polite"}
    words = html.Div(
        [
            dmc.Text(id="severity-label", c="dimmed", size="sm"),
            dmc.Text(id="severity-sentence", size="lg", fw=500, mih=58),
        ],
        **live,
    )
    first = modelcore.information(fit, [50]).nlargest(1, "information")["item"].iloc[0]
    chosen = select(
        "explored-item",
        "Item",
        {item.name: item.title for item in fit.items},
        next(item.name for item in fit.items if item.title == first),
        searchable=True,
        w=320,
    )
    return [
        card("How sick is the patient?", slider, dmc.Group(presets, justify="space-between"), words),
        view.view(
            "answers",
            "Every item at this severity",
            "The item that tells such patients apart best is on top. Click an item to see its curves.",
        ),
        view.view(
            "item",
            "One item's curves",
            "The chance of each score, from healthier patients on the left to sicker ones on the right. The grey "
            "span holds 95% of them.",
            chosen,
        ),
    ]


clientside_callback(
    "(clicks) => clicks.some(Boolean) ? dash_clientside.callback_context.triggered_id.preset : "
    "dash_clientside.no_update",
    Output("severity", "value"),
    Input({"preset": ALL}, "n_clicks"),
    prevent_initial_call=True,
)


def _most_information(fit: Any) -> float:
    return float(modelcore.information(fit, range(1, 100, 2))["information"].max() * 1.05)


@callback(
    view.output("answers"),
    Output("severity-label", "children"),
    Output("severity-sentence", "children"),
    Input("severity", "value"),
    FIT,
)
def _explore(percentile: int, fit: str) -> tuple[dict[str, Any], str, str]:
    selected = Selected.of(fit)
    model, table = selected.fit, likely_answers(selected.fit, percentile)
    totals = []
    for domain, rows in table.groupby("domain", sort=False):
        total = f"{rows['expected_score'].sum():.0f} of {sum(item.highest for item in model.items_of(domain))}"
        totals.append(f"{total} in {domain}" if domain else total)
    label = (
        f"Percentile {percentile}: sicker than {percentile}% of the patients. Expected total score "
        f"{' and '.join(totals)}."
    )
    figure = answers_figure(table, selected.score_colours, current().remembered(selected.record, _most_information))
    shown = table.rename(columns={score: f"Chance of {score}" for score in table.columns[5:]})
    return view.content(shown, figure), label, sentence(model, table, percentile)


@callback(
    Output("explored-item", "value"), view.clicks("answers"), State("severity", "value"), FIT, prevent_initial_call=True
)
def _pick(click: dict[str, Any] | None, percentile: int, fit: str) -> Any:
    if not click:
        return no_update
    model = Selected.of(fit).fit
    title = likely_answers(model, percentile)["item"].iloc[click["points"][0]["pointIndex"]]
    return next(item.name for item in model.items if item.title == title)


clientside_callback(
    """(click) => {
      if (click) document.querySelector("[data-view=item]").scrollIntoView({behavior: "smooth", block: "nearest"});
    }""",
    view.clicks("answers"),
)


@callback(view.output("item"), Input("explored-item", "value"), FIT)
def _curves(name: str, fit: str) -> dict[str, Any]:
    selected = Selected.of(fit)
    return curves_content(selected, [selected.fit.item(name)], "category")
