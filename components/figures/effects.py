"""Fitted courses by group."""

import pandas as pd

from components.figures.panels import Panels
from components.figures.style import ACCENT, Figure, group_colours, text
from modelcore.data.mapping import DAYS_IN


def trajectory_figure(
    fitted: pd.DataFrame, observed: pd.DataFrame | None, unit: str, y_title: str, by: str | None
) -> Figure:
    if by and fitted["group"].str.isdigit().all():  # a bare 0 or 1 says nothing in a legend
        fitted = fitted.assign(group=f"{by} " + fitted["group"])
        observed = None if observed is None else observed.assign(group=f"{by} " + observed["group"])
    domains, groups = list(fitted["domain"].unique()), list(fitted["group"].unique())
    colours = group_colours(groups) if len(groups) > 1 else {groups[0]: ACCENT}
    panels = Panels(domains, f"{unit.capitalize()} since baseline", y_title, 2, share_y=observed is None)
    for (domain, group), rows in fitted.groupby(["domain", "group"], sort=False):
        panel = domains.index(domain)
        name = f"{group}, model"
        time = rows["day"] / DAYS_IN[unit]
        panels.band(panel, None, time, rows, colours[group], legendgroup=text(name))
        panels.line(panel, name, time, rows["estimate"], colours[group], dash="dash")
    if observed is not None:
        for (domain, group), rows in observed.groupby(["domain", "group"], sort=False):
            time = rows["day"] / DAYS_IN[unit]
            panels.line(domains.index(domain), f"{group}, observed", time, rows["observed"], colours[group])
    return panels.figure()
