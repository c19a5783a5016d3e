"""A study before any model."""

from typing import Any

import numpy as np
import pandas as pd

from components.figures.bands import PERCENT
from components.figures.panels import Panels, numbers
from components.figures.style import ACCENT, GREY, Colour, Figure, group_colours, label_axis, rgba
from modelcore.data.mapping import DAYS_IN


def _colours(table: pd.DataFrame) -> dict[Any, Colour]:
    groups = list(table["group"].unique())
    return group_colours(groups) if len(groups) > 1 else dict.fromkeys(groups, ACCENT)


def time_unit(table: pd.DataFrame) -> str:
    return "years" if table["day"].max() > 2 * DAYS_IN["years"] else "days"


def missing_figure(table: pd.DataFrame, unit: str) -> Figure:
    measures, colours = list(table["measure"].unique()), _colours(table)
    titles, y_title = (measures, "Share") if len(measures) > 1 else ([""], measures[0])
    panels = Panels(titles, f"{unit.capitalize()} since baseline", y_title, 3, PERCENT, share_y=False, inner=220)
    for (measure, group), rows in table.groupby(["measure", "group"], sort=False):
        panels.line(measures.index(measure), group, rows["day"] / DAYS_IN[unit], rows["share"], colours[group])
    for index, measure in enumerate(measures):
        panels.y_axis(index)["range"] = [0, max(1.05 * table["share"][table["measure"] == measure].max(), 0.05)]
    return panels.figure()


def scores_figure(table: pd.DataFrame, colours: dict[Any, Colour], pitch: int = 22) -> Figure:
    """A bar for each item, split by score."""
    items = list(table["item"].unique())
    panels = Panels(
        [""], "Share of the item's answers", "", y_axis=label_axis(items, downwards=True), inner=pitch * len(items) + 10
    )
    for score, rows in table.groupby("score"):
        panels.add(
            0, f"Score {score}", type="bar", orientation="h", x=numbers(rows["share"]),
            y=[items.index(item) for item in rows["item"]], marker={"color": rgba(colours[score])}, hoverinfo="x+name",
        )  # fmt: skip
    panels.x_axis(0).update(tickformat=".0%", range=[0, 1])
    panels.layout |= {"barmode": "stack", "bargap": 0.2}
    return panels.figure()


def totals_figure(means: pd.DataFrame, individuals: pd.DataFrame, unit: str) -> Figure:
    domains, colours = list(means["domain"].unique()), _colours(means)
    panels = Panels(domains, f"{unit.capitalize()} since baseline", "Total score (raw points)", 2, share_y=False)
    for domain, rows in individuals.groupby("domain", sort=False):
        if domain not in domains:
            continue
        # All subjects are one trace, with a gap before each new subject.
        breaks = np.flatnonzero(rows["subject"].ne(rows["subject"].shift()))[1:]
        x = numbers(np.insert(rows["day"].to_numpy() / DAYS_IN[unit], breaks, np.nan))
        y = numbers(np.insert(rows["total"].to_numpy(), breaks, np.nan))
        look = {"line": {"color": rgba(GREY, 0.3), "width": 1}, "marker": {"size": 3}, "hoverinfo": "skip"}
        mode = "lines" if len(x) > 600 else "lines+markers"
        panels.add(domains.index(domain), "Single subjects", x=x, y=y, mode=mode, **look)
    for (domain, group), rows in means.groupby(["domain", "group"], sort=False):
        panels.line(
            domains.index(domain), f"{group}, mean", rows["day"] / DAYS_IN[unit], rows["mean"], colours[group], width=3
        )
    return panels.figure()


def counts_figure(table: pd.DataFrame) -> Figure:
    kinds, colours = list(table["events"].unique()), _colours(table)
    panels = Panels([""], "Events during follow-up", "Share of subjects", y_axis=PERCENT, inner=220)
    for group, rows in table.groupby("group", sort=False):
        x = [kinds.index(kind) for kind in rows["events"]]
        marker = {"color": rgba(colours[group])}
        panels.add(0, group, type="bar", x=x, y=numbers(rows["share"]), marker=marker, hoverinfo="y+name")
    panels.x_axis(0).update(label_axis(kinds))
    return panels.figure()
