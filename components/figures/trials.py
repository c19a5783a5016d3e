"""What a trial would show, and its power. Tables have a `scenario` column, the page's own first."""

import pandas as pd

from components.figures.bands import PERCENT
from components.figures.panels import Panels, error_bars, numbers
from components.figures.style import GREY, Figure, group_colours, rgba, text
from modelcore.data.mapping import DAYS_IN

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


def course_figure(
    table: pd.DataFrame, titles: dict[str, str], y_title: str, shares: set[str], columns: int = 2
) -> Figure:
    """A panel for each measure in `titles`. Arms have colours; other scenarios are dashed, and have no bands."""
    unit = "years" if table["day"].max() > 540 else "days"
    scenarios = list(table["scenario"].unique())
    same_scale = shares >= set(titles)
    colours = group_colours(list(table["arm"].unique()))
    panels = Panels(
        list(titles.values()),
        f"{unit.capitalize()} since baseline",
        y_title,
        columns,
        share_y=same_scale,
        inner=230 if len(titles) <= columns else 150,
    )
    shown = table[table["measure"].isin(titles)]
    for (scenario, measure, arm), rows in shown.groupby(["scenario", "measure", "arm"], sort=False):
        panel = list(titles).index(measure)
        time = rows["day"] / DAYS_IN[unit]
        order = scenarios.index(scenario)
        name = f"{scenario}: {arm}" if order else arm
        if not order:
            panels.band(panel, None, time, rows, colours[arm], legendgroup=text(name))
        panels.line(panel, name, time, rows["mean"], colours[arm], dash=_DASHES[order % len(_DASHES)])
        if measure in shares:
            panels.y_axis(panel).update(PERCENT)
    return panels.figure()


def power_figure(curves: pd.DataFrame, simulated: pd.DataFrame) -> Figure:
    """A line for each analysis or, with several scenarios, a panel for each. `simulated` has the trials' own power."""
    overlaid = curves["scenario"].nunique() > 1
    titles = list(curves["title"].unique()) if overlaid else [""]
    series = "scenario" if overlaid else "title"
    colours = group_colours(list(curves[series].unique()))
    panels = Panels(titles, "Patients in all arms", "Power", 2, {"tickformat": ".0%", "range": [0, 1.02]}, inner=280)
    for (scenario, title), rows in curves.groupby(["scenario", "title"], sort=False):
        panel = titles.index(title) if overlaid else 0
        name = scenario if overlaid else title
        panels.band(panel, None, rows["patients"], rows, colours[name], legendgroup=text(name))
        panels.line(panel, name, rows["patients"], rows["power"], colours[name])
        if "assurance" in rows and rows["assurance"].notna().any():
            panels.line(panel, f"{name}, assurance", rows["patients"], rows["assurance"], colours[name], dash="dot")
        points = simulated[(simulated["scenario"] == scenario) & (simulated["title"] == title)]
        bars = error_bars(
            points["power"], points["power_lower"], points["power_upper"], colours[name], thickness=1.5, width=3
        )
        dots = {"mode": "markers", "marker": {"color": rgba(colours[name]), "size": 9}, "error_y": bars}
        x, y = numbers(points["patients"]), numbers(points["power"])
        panels.add(panel, None, x=x, y=y, legendgroup=text(name), hoverinfo="x+y", **dots)
    for panel in range(len(titles)):
        panels.x_axis(panel)["rangemode"] = "tozero"
        for level in (0.8, 0.9):
            panels.level(panel, level, {"color": rgba(GREY, 0.7), "dash": "dot", "width": 1})
    panels.layout["margin"]["t"] += 20  # long names wrap
    return panels.figure()
