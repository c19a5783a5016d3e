"""Observed lines over simulated bands."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from components.figures.panels import Panels
from components.figures.style import Colour, Figure, group_colours, text

PERCENT = {"tickformat": ".2~%", "rangemode": "nonnegative"}


def by_group(table: pd.DataFrame) -> dict[str, Any]:
    """Strata lie over each other in colours; a single one is drawn plain."""
    groups = list(table["group"].unique())
    return {"series": "group", "colours": group_colours(groups)} if len(groups) > 1 else {}


def band_figure(
    table: pd.DataFrame,
    panel: pd.Series,
    x_title: str,
    y_title: str,
    *,
    series: str | None = None,
    colours: dict[Any, Colour] | None = None,
    label: Callable[[Any], str] = str,
    titles: list[str] | None = None,
    steps: bool = False,
    **layout: Any,
) -> Figure:
    """A panel for each value of `panel`, and in it a line and a band for each value of the column `series`."""
    titles = titles or list(panel.unique())
    panels = Panels(titles, x_title, y_title, **layout)
    for (title, level), rows in table.groupby([panel, table[series] if series else panel], sort=False):
        index, colour = titles.index(title), (colours or {}).get(level)
        if colour:
            panels.band(index, None, rows["x"], rows, colour, steps, legendgroup=text(label(level)))
        else:
            panels.band(index, "Simulated, 95% band", rows["x"], rows, steps=steps)
        shape = "hv" if steps else "linear"
        panels.line(index, label(level) if colour else "Observed", rows["x"], rows["observed"], colour, shape=shape)
    return panels.figure()


def bands_under_one_line(table: pd.DataFrame, panel: str, model: str, x_title: str, y_title: str) -> Figure:
    """Cumulative shares: in each panel the data once, over a band for each model."""
    titles = list(table[panel].unique())
    colours = group_colours(list(table[model].unique()))
    panels = Panels(titles, x_title, y_title, columns=4, y_axis=PERCENT)
    for (title, name), rows in table.groupby([panel, model], sort=False):
        panels.band(titles.index(title), name, rows["x"], rows, colours[name] if len(colours) > 1 else None, steps=True)
        panels.line(titles.index(title), "Observed", rows["x"], rows["observed"], shape="hv")
    return panels.figure()
