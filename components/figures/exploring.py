"""Figures for readers who do not know θ."""

from typing import Any

import pandas as pd

from components.figures.panels import Panels, error_bars, numbers
from components.figures.style import ACCENT, GREY, Colour, Figure, label_axis, rgba

_PERCENTILE = "Severity, as a percentile of the patients"
_SMALL = {"font": {"size": 13}, "standoff": 6}


def answers_figure(table: pd.DataFrame, colours: dict[Any, Colour], most: float) -> Figure:
    """A row for each item: its likely answers, and its information on an axis that ends at `most`."""
    places = (table.index + pd.factorize(table["domain"])[0]).tolist()  # an empty row parts the domains
    bars = {"type": "bar", "orientation": "h", "y": places, "customdata": table["item"].index.tolist()}
    traces = []
    for score in table.columns[5:]:
        look = {"name": f"Score {score}", "marker": {"color": rgba(colours[score])}, "hoverinfo": "x+name"}
        traces.append(bars | {"x": numbers(table[score])} | look)
    look = {"xaxis": "x2", "marker": {"color": rgba(GREY)}, "hoverinfo": "x"}
    traces.append(bars | {"x": numbers(table["information"]), "showlegend": False} | look)
    labels = table["item"].set_axis(places).reindex(range(places[-1] + 1), fill_value="").tolist()
    axis = {"side": "top", "fixedrange": True, "automargin": False, "ticklabeloverflow": "allow", "tickangle": 0}
    answers_title = {"text": "Likely answers"} | _SMALL
    information_title = {"text": "How much it tells (information)"} | _SMALL
    fixed_labels = {"fixedrange": True, "automargin": False, "showgrid": False, "ticklabelstandoff": 6}
    layout = {
        "height": 110 + (24 if len(labels) < 20 else 19) * len(labels),
        "margin": {"l": 20 + 7 * min(max(map(len, labels)), 34), "r": 16, "t": 66, "b": 44},
        "barmode": "stack",
        "bargap": 0.22,
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 0,
            "yanchor": "top",
            "traceorder": "normal",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        "xaxis": axis | {"domain": [0, 0.58], "range": [0, 1], "tickformat": ".0%", "title": answers_title},
        "xaxis2": axis | {"domain": [0.64, 1], "range": [0, most], "anchor": "y", "title": information_title},
        "yaxis": label_axis(labels, downwards=True) | fixed_labels,
    }
    return {"data": traces, "layout": layout}


def short_form_figure(curves: pd.DataFrame, span: tuple[float, float]) -> Figure:
    measures = {"information": "Information", "se": "Standard error of θ", "reliability": "Reliability"}
    panels = Panels(list(measures.values()), _PERCENTILE, "", 3, {"rangemode": "tozero"}, share_y=False, inner=200)
    for index, measure in enumerate(measures):
        for form, rows in curves.groupby("form", sort=False):
            colour, dash = (GREY, "dash") if form == "Full form" else (ACCENT, "solid")
            panels.line(index, form, rows["percentile"], rows[measure], colour, dash=dash)
        panels.shape(
            index, type="rect", x0=span[0], x1=span[1], layer="below", line={"width": 0}, fillcolor=rgba(ACCENT, 0.08)
        )
    panels.y_axis(2)["range"] = [0, 1]
    panels.layout["margin"]["l"] = 40
    return panels.figure()


def position_figure(severity: pd.DataFrame) -> Figure:
    """The patient among the population, with the 95% interval."""
    domains = [domain or "This patient" for domain in severity["domain"]]
    panels = Panels(
        [""],
        f"← Healthier     {_PERCENTILE}     Sicker →",
        "",
        y_axis=label_axis(domains, downwards=True),
        inner=44 * len(domains),
    )
    middle, colour = severity["percentile"], rgba(ACCENT)
    bars = error_bars(middle, severity["percentile_lower"], severity["percentile_upper"], ACCENT, thickness=3)
    panels.add(
        0, None, x=numbers(middle), y=list(range(len(domains))), mode="markers", marker={"color": colour, "size": 15},
        error_x=bars, hoverinfo="x",
    )  # fmt: skip
    panels.x_axis(0).update(range=[-2, 102], zeroline=False)
    panels.layout["margin"]["t"] = 16
    return panels.figure()
