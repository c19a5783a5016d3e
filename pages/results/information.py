"""Which items say most, and about whom."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, callback

import modelcore
from components import view
from components.figures.items import information_figure, ranking_figure
from components.parts import domain_switch, options, register_page
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/information", "Information", "Results", 23, view="information", needs_data=False)
_PERCENTILES = (0.5, 1, *range(2, 99, 2), 99, 99.5)


@fit_page("Information", "/information")
def layout(selected: Selected) -> list[Any]:
    marks = [{"value": value, "label": label} for value, label in ((5, "Healthier"), (50, "Typical"), (95, "Sicker"))]
    slider = dmc.Slider(
        id="percentile", min=1, max=99, value=50, marks=marks, updatemode="drag", thumbLabel="Percentile", mt=8, mb=14
    )
    picked = dmc.MultiSelect(
        id="highlighted",
        label="Highlight",
        data=options({item.title: item.title for item in selected.fit.items}),
        value=[],
        placeholder="The three most informative",
        searchable=True,
        clearable=True,
        maxValues=6,
        flex=1,
        miw=280,
        ml="lg",
    )
    reading = "The higher the curve, the more one answer says about a patient of that severity (Fisher information)."
    if selected.fit.has_memory:
        reading += " Consecutive days do not add up."
    return [
        view.view(
            "information",
            "What each item tells about whom",
            reading,
            domain_switch("information-domain", selected.fit.severities),
            dmc.InputWrapper(slider, label="Patient's percentile of severity", flex=1),
            picked,
        ),
        view.view("ranking", "Items ranked", "From the most to the least informative for the patient chosen above."),
    ]


@callback(
    view.output("information"),
    view.output("ranking"),
    Input("percentile", "value"),
    Input("highlighted", "value"),
    Input("information-domain", "value"),
    FIT,
)
def _information(
    percentile: int, highlighted: list[str], domain: str, fit: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    model = Selected.of(fit).fit
    curves, ranking = (
        modelcore.information(model, at, domain or "") for at in (_PERCENTILES, sorted({5, 50, 95, percentile}))
    )
    highlighted = [title for title in highlighted if title in set(curves["item"])]
    best = ranking[ranking["percentile"] == percentile].nlargest(3, "information")["item"].tolist()
    note = f"At percentile {percentile}, the most informative item is {best[0]}."
    return (
        view.content(curves, information_figure(curves, highlighted or best, percentile), note),
        view.content(ranking.sort_values(["percentile", "rank"]), ranking_figure(ranking, percentile)),
    )
