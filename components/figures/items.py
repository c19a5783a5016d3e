"""Item characteristic curves and information."""

from typing import Any

import pandas as pd

from components.figures.panels import Panels, numbers
from components.figures.style import ACCENT, GREY, Colour, Figure, label_axis, ordered_colours, rgba, short

SEVERITY = "Severity θ"
_CHANCE_TITLES = {"category": "Chance of each score", "cumulative": "Chance of this score or more"}


def curves_figure(
    table: pd.DataFrame,
    kind: str,
    colours: dict[Any, Colour],
    population: tuple[float, float],
    observed: pd.DataFrame | None = None,
    columns: int = 4,
    inner: int = 0,
) -> Figure:
    """A panel for each item. The grey span holds 95% of the population at baseline."""
    titles = list(table["item"].unique())
    y_title = _CHANCE_TITLES.get(kind, "Expected score")
    y_axis = None if kind == "expected" else {"tickformat": ".0%", "range": [-0.02, 1.02]}
    panels = Panels(titles, SEVERITY, y_title, columns, y_axis, inner=inner)
    for (title, *score), rows in table.groupby(["item", "score"] if "score" in table else ["item"], sort=False):
        name, colour = "Expected score", ACCENT
        if score:
            name = f"Score {score[0]} or more" if kind == "cumulative" else f"Score {score[0]}"
            colour = colours[score[0]]
        panels.band(titles.index(title), None, rows["severity"], rows, colour, legendgroup=name)
        panels.line(titles.index(title), name, rows["severity"], rows["estimate"], colour)
    if observed is not None:
        for score, rows in observed.groupby("score"):
            dots = {"mode": "markers", "marker": {"color": rgba(colours[score]), "size": 8}, "hoverinfo": "x+y"}
            panels.add(0, f"Score {score}", x=numbers(rows["severity"]), y=numbers(rows["observed"]), **dots)
    for index in range(len(titles)):
        look = {"layer": "below", "line": {"width": 0}, "fillcolor": rgba(GREY, 0.1)}
        panels.shape(index, type="rect", x0=population[0], x1=population[1], **look)
    return panels.figure()


def information_figure(table: pd.DataFrame, highlighted: list[str], percentile: float) -> Figure:
    """Every item's curve, with a few picked out."""
    panels = Panels(
        [""],
        "Severity, as a percentile of the population at baseline",
        "Information in one answer",
        y_axis={"rangemode": "tozero"},
    )
    colours = ordered_colours(highlighted)
    curves = dict(iter(table.groupby("item", sort=False)))
    for title, rows in curves.items():
        if title not in colours:
            faint = {"color": rgba(GREY, 0.5), "width": 1.2}
            x, y = numbers(rows["percentile"]), numbers(rows["information"])
            panels.add(0, "Other items", x=x, y=y, mode="lines", line=faint, text=short(title), hoverinfo="x+y+text")
    for title in highlighted:
        panels.line(0, title, curves[title]["percentile"], curves[title]["information"], colours[title], width=3)
    panels.shape(0, type="line", x0=percentile, x1=percentile, line={"color": rgba(GREY), "dash": "dot", "width": 1.5})
    panels.x_axis(0)["range"] = [0, 100]
    panels.layout["margin"]["t"] += 20  # long names wrap
    return panels.figure()


def ranking_figure(table: pd.DataFrame, ranked_at: float) -> Figure:
    """A row for each item, the most informative at `ranked_at` on top, and a dot for each percentile."""
    order = table[table["percentile"] == ranked_at].sort_values("rank", ascending=False)["item"].tolist()
    symbols = {5: "triangle-left", 50: "circle", 95: "triangle-right"}
    colours = ordered_colours(list(symbols))
    names = {5: "Healthier (5th percentile)", 50: "Typical (50th)", 95: "Sicker (95th)"}
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": names.get(percentile, f"Chosen (percentile {percentile:g})"),
            "x": numbers(rows["information"]),
            "y": [order.index(title) for title in rows["item"]],
            "hoverinfo": "x+name",
            "marker": {
                "size": 11,
                "symbol": symbols.get(percentile, "diamond-open"),
                "color": rgba(colours.get(percentile, GREY)),
            },
        }
        for percentile, rows in table.groupby("percentile")
    ]
    layout = {
        "height": 110 + 24 * len(order),
        "margin": {"l": 16, "r": 16, "t": 40, "b": 48},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": {"title": {"text": "Information in one answer", "font": {"size": 13}}, "rangemode": "tozero"},
        "yaxis": label_axis(order),
    }
    return {"data": traces, "layout": layout}
