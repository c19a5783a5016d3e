"""Fitted courses by group."""

import pandas as pd

from components.figures.panels import Panels, numbers
from components.figures.style import ACCENT, Figure, group_colours, rgba, text


def trajectory_figure(fitted: pd.DataFrame, observed: pd.DataFrame | None, y_title: str) -> Figure:
    domains, groups = list(fitted["domain"].unique()), list(fitted["group"].unique())
    colours = group_colours(groups) if len(groups) > 1 else {groups[0]: ACCENT}
    panels = Panels(domains, "Days since baseline", y_title, 2, share_y=False)
    for (domain, group), rows in fitted.groupby(["domain", "group"], sort=False):
        name = f"{group}: model"
        panels.band(domains.index(domain), None, rows["day"], rows, colours[group], legendgroup=text(name))
        panels.line(domains.index(domain), name, rows["day"], rows["estimate"], colours[group], dash="dash")
    for (domain, group), rows in () if observed is None else observed.groupby(["domain", "group"], sort=False):
        line = {"mode": "lines+markers", "line": {"color": rgba(colours[group]), "width": 2}, "hoverinfo": "x+y+name"}
        panels.add(
            domains.index(domain), f"{group}: observed", x=numbers(rows["day"]), y=numbers(rows["observed"]), **line
        )
    return panels.figure()
