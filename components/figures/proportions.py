"""Observed against simulated shares of each item's scores."""

from typing import Any

import pandas as pd

from components.figures.panels import Panels, error_bars, numbers
from components.figures.style import GREY, Colour, Figure, label_axis, rgba, short


def mirror_figure(table: pd.DataFrame, colours: dict[Any, Colour]) -> Figure:
    """A row for each item: the observed shares to the left, and their simulated mirror image to the right."""
    items, groups = list(table["item"].unique()), list(table["group"].unique())
    panels = Panels(
        groups,
        "← Observed share of answers     Simulated (median) →",
        "",
        2,
        label_axis(items, downwards=True),
        inner=20 * len(items),
    )
    for (group, score), rows in table.groupby(["group", "score"]):
        for column, sign in (("observed", -1), ("median", 1)):
            panels.add(
                groups.index(group), f"Score {score}", type="bar", orientation="h", x=numbers(sign * rows[column]),
                y=[items.index(item) for item in rows["item"]], marker={"color": rgba(colours[score])},
                hovertext=[f"{share:.1%}" for share in rows[column]], hoverinfo="text+name",
            )  # fmt: skip
    ticks = {
        "tickvals": [-0.8, -0.4, 0, 0.4, 0.8],
        "ticktext": ["80%", "40%", "0", "40%", "80%"],
        "range": [-1.02, 1.02],
    }
    for index in range(len(groups)):
        panels.x_axis(index).update(ticks)
        panels.shape(index, type="line", x0=0, x1=0, line={"color": "#fff", "width": 2})
    panels.layout |= {"barmode": "relative", "bargap": 0.2}
    return panels.figure()


def scatter_figure(table: pd.DataFrame, colours: dict[Any, Colour]) -> Figure:
    groups = list(table["group"].unique())
    panels = Panels(
        groups, "Observed share of an item's answers", "Simulated share, with its 95% range", 2, {"tickformat": ".0%"}
    )
    for (group, score), rows in table.groupby(["group", "score"]):
        colour = rgba(colours[score])
        panels.add(
            groups.index(group),
            f"Score {score}",
            x=numbers(rows["observed"]),
            y=numbers(rows["median"]),
            mode="markers",
            marker={"color": colour},
            error_y=error_bars(rows["median"], rows["lower"], rows["upper"], colours[score], thickness=1),
            text=[short(item) for item in rows["item"]],
            hoverinfo="x+y+text",
        )
    for index in range(len(groups)):
        panels.line(index, "Equal", [0, table["upper"].max()], [0, table["upper"].max()], GREY, dash="dot", width=1)
        panels.x_axis(index)["tickformat"] = ".0%"
    return panels.figure()
