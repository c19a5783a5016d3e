"""One patient over time."""

from typing import Any

import numpy as np

from components.figures.panels import Panels, numbers
from components.figures.style import ACCENT, GREY, Colour, Figure, label_axis, rgba, text
from modelcore.common.types import Tables
from modelcore.data.mapping import DAYS_IN

_EVENT = {"color": "rgb(194,37,92)", "width": 2, "dash": "dot"}


def answers_heatmap(tables: Tables, colours: dict[Any, Colour], unit: str, is_diary: bool) -> Figure:
    """A cell for each answer. A diary's missing days stay empty; visits are set side by side."""
    answers, scores = tables["answers"].astype(float), sorted(colours)
    if is_daily := is_diary and (answers.index % 1 == 0).all():
        answers = answers.reindex(np.arange(answers.index[0], answers.index[-1] + 1))
    x_title = "Days since baseline" if is_daily else f"Each record, by its {unit} since baseline"
    panels = Panels(
        [""],
        x_title,
        "",
        y_axis=label_axis(list(answers), downwards=True) | {"showgrid": False},
        inner=max(17 * answers.shape[1], 60),
    )
    steps = [
        [(index + edge) / len(scores), rgba(colours[score])] for index, score in enumerate(scores) for edge in (0, 1)
    ]
    panels.add(
        0,
        None,
        type="heatmap",
        x=numbers(answers.index if is_daily else range(len(answers))),
        z=[numbers(item) for item in answers.to_numpy().T],
        zmin=scores[0] - 0.5,
        zmax=scores[-1] + 0.5,
        colorscale=steps,
        ygap=1,
        xgap=1 if len(answers) < 60 else 0,
        hoverinfo="z",
        colorbar={
            "title": {"text": "Score"},
            "tickvals": scores,
            "thickness": 12,
            "outlinewidth": 0,
            "len": 220,
            "lenmode": "pixels",
        },
    )
    panels.x_axis(0).update(showgrid=False, zeroline=False)
    if not is_daily:
        places = list(range(0, len(answers), len(answers) // 14 + 1))
        panels.x_axis(0).update(
            tickvals=places, ticktext=[f"{answers.index[place] / DAYS_IN[unit]:.1f}" for place in places]
        )
    for day in tables["event"]["day"] if is_daily else ():
        panels.shape(0, type="line", x0=day, x1=day, line=_EVENT | {"color": "#111"})
    panels.layout["margin"]["t"] = 12
    return panels.figure()


def course_figure(tables: Tables, scale: str, unit: str) -> Figure:
    course, totals = tables["course"].query("scale == @scale"), tables["totals"]
    domains, per = list(course["domain"].unique()), DAYS_IN[unit]
    y_title = "Total score (raw points)" if scale == "points" else "Severity θ"
    panels = Panels(domains, f"{unit.capitalize()} since baseline", y_title, 2, share_y=False, inner=260)
    for index, (domain, rows) in enumerate(course.groupby("domain", sort=False)):
        panels.band(index, "95% band", rows["day"] / per, rows, ACCENT)
        seen = rows[~rows["projected"]]
        ahead = rows[rows["projected"].shift(-1, fill_value=True)]
        panels.line(index, "Estimated", seen["day"] / per, seen["estimate"], ACCENT, width=2.5)
        panels.line(index, "Projected", ahead["day"] / per, ahead["estimate"], ACCENT, dash="dash", width=2.5)
        if scale == "points":
            observed = totals[totals["domain"] == domain]
            look = {
                "mode": "markers",
                "marker": {"color": rgba(GREY), "size": 8 if len(observed) < 30 else 4},
                "hoverinfo": "x+y",
            }
            panels.add(index, "Observed total", x=numbers(observed["day"] / per), y=numbers(observed["total"]), **look)
    for day, name in tables["event"].to_numpy():
        top = np.nanmax([course["upper"].max(), totals["total"].max() if scale == "points" else np.nan])
        panels.shape(0, type="line", x0=day / per, x1=day / per, line=_EVENT)
        marker = {"color": _EVENT["color"], "symbol": "triangle-down", "size": 12}
        panels.add(
            0,
            "First exacerbation",
            x=[day / per],
            y=[float(top)],
            mode="markers",
            marker=marker,
            text=text(name),
            hoverinfo="x+text",
        )
    return panels.figure()
