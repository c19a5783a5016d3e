"""Figures of the rate-severity model."""

from typing import Any

import numpy as np
import pandas as pd

from components.figures.bands import PERCENT, band_figure, by_group
from components.figures.panels import Panels, error_bars, fewer_dots, numbers
from components.figures.style import ACCENT, GREY, Colour, Figure, group_colours, label_axis, rgba, short, text
from modelcore.families.rate_severity.results import ACCELERATION, HAZARD_RATIO, SHARE

_DAYS = "Days since entry"
INTERACTIONS = (
    "How the treatment's effect depends on a covariate, with 95% intervals, for a patient who is typical in all else. "
    "A ratio of 1 is no effect."
)


def _without_acceleration(table: pd.DataFrame) -> pd.DataFrame:
    """It says the same as a hazard ratio, where there is one."""
    return table[table["measure"] != ACCELERATION] if HAZARD_RATIO in set(table["measure"]) else table


def forest_figure(table: pd.DataFrame) -> Figure:
    table = _without_acceleration(table)
    terms, measures = list(table["term"].unique()), list(table["measure"].unique())
    rows = label_axis(terms, downwards=True)
    panels = Panels(
        measures, "Ratio with its 95% interval, on a log scale", "", 2, rows, share_x=False, inner=30 + 28 * len(terms)
    )
    for index, measure in enumerate(measures):
        ratios = table[table["measure"] == measure]
        panels.add(
            index,
            None,
            x=numbers(ratios["estimate"]),
            y=[terms.index(term) for term in ratios["term"]],
            hoverinfo="x",
            **_dots(ratios, "error_x", ACCENT),
        )
        panels.line(index, None, [1, 1], [-1, len(terms)], GREY, dash="dot", width=1.5)
        panels.x_axis(index).update(type="log", tickformat=".2~f")
    return panels.figure()


def interaction_figure(table: pd.DataFrame) -> Figure:
    """A panel for each covariate and measure: bands along a number, and bars for groups."""
    table = _without_acceleration(table)
    parts = list(table.groupby(["covariate", "measure"], sort=False))
    titles = [f"{measure}, by {covariate}" for (covariate, measure), _ in parts]
    panels = Panels(titles, "The covariate's value", "Ratio, on a log scale", 2, share_y=False, share_x=False)
    terms = list(table["term"].unique())
    colours = group_colours(terms) if len(terms) > 1 else {terms[0]: ACCENT}
    for panel, (_, rows) in enumerate(parts):
        groups = list(rows["group"].dropna().unique())
        for term, ratios in rows.groupby("term", sort=False):
            if groups:
                side_by_side = np.arange(len(groups)) + 0.12 * (terms.index(term) - (len(terms) - 1) / 2)
                dots = _dots(ratios, "error_y", colours[term])
                panels.add(panel, term, x=numbers(side_by_side), y=numbers(ratios["estimate"]), hoverinfo="y", **dots)
                panels.x_axis(panel).update(label_axis(groups))
            else:
                panels.band(panel, None, ratios["value"], ratios, colours[term], legendgroup=text(term))
                panels.line(panel, term, ratios["value"], ratios["estimate"], colours[term])
        panels.level(panel, 1, {"color": rgba(GREY), "dash": "dot", "width": 1.5})
        panels.y_axis(panel).update(type="log", tickformat=".2~f")
    return panels.figure()


def _dots(ratios: pd.DataFrame, bars: str, colour: Colour) -> dict[str, Any]:
    interval = error_bars(ratios["estimate"], ratios["lower"], ratios["upper"], colour)
    return {"mode": "markers", "marker": {"color": rgba(colour), "size": 9}, bars: interval}


def individuals_figure(subjects: pd.DataFrame, population: pd.DataFrame) -> Figure:
    """Histograms of the subjects' estimates, under the population's outline on the same bins."""
    panels = Panels(list(subjects), "", "Share of patients", 2, PERCENT, share_y=False, share_x=False)
    for index, (name, estimates) in enumerate(subjects.items()):
        edges = np.linspace(0, 1 if name == SHARE else max(estimates.max(), population[name].quantile(0.99)), 41)
        centres = (edges[1:] + edges[:-1]) / 2
        seen, whole = (np.histogram(each, edges)[0] / len(each) for each in (estimates, population[name]))
        bars = {"type": "bar", "marker": {"color": rgba(ACCENT, 0.7)}, "hoverinfo": "x+y"}
        panels.add(index, "Subjects' estimates (shrunken)", x=numbers(centres), y=numbers(seen), **bars)
        panels.line(index, "Population", centres, whole, dash="dash")
        panels.x_axis(index)["tickformat"] = ".0%" if name == SHARE else ""
    panels.layout["bargap"] = 0.06
    return panels.figure()


def map_figure(subjects: pd.DataFrame, groups: pd.Series) -> Figure:
    rate, share = subjects.columns
    panels = Panels([""], f"{rate}, on a log scale", share, y_axis=PERCENT)
    colours = group_colours(list(groups.cat.categories))
    for group, members in subjects.groupby(groups):
        shown, remark = fewer_dots(members)
        dots = {"mode": "markers", "marker": {"color": rgba(colours[group], 0.55), "size": 6}, "hoverinfo": "x+y+text"}
        panels.add(
            0,
            f"{group}{remark}",
            x=numbers(shown[rate]),
            y=numbers(shown[share]),
            text=[text(name) for name in shown.index],
            **dots,
        )
    panels.x_axis(0).update(type="log", tickformat=".2~f")
    return panels.figure()


def cumulative_figure(table: pd.DataFrame, at_risk: pd.DataFrame) -> Figure:
    """With the numbers at risk in rows below each panel."""
    figure = band_figure(
        table, table["events"] + " events", _DAYS, "Events so far", columns=2, share_y=False, **by_group(table)
    )
    layout, groups = figure["layout"], list(at_risk["group"].unique())
    below = {"showarrow": False, "yref": "paper", "y": 0, "yanchor": "top", "font": {"size": 11}}
    layout["annotations"].append(
        below | {"text": "At risk", "xref": "paper", "x": 0, "xanchor": "right", "xshift": -20, "yshift": -40}
    )
    for row, (group, counts) in enumerate(at_risk.groupby("group", sort=False)):
        place = below | {"yshift": -58 - 16 * row}
        layout["annotations"].append(
            place | {"text": short(group, 14), "xref": "paper", "x": 0, "xanchor": "right", "xshift": -20}
        )
        for axis in ("x", "x2")[: table["events"].nunique()]:
            layout["annotations"] += [
                place | {"text": f"{count:,}", "xref": axis, "x": day}
                for day, count in zip(counts["x"], counts["at_risk"], strict=True)
            ]
    layout["margin"] |= {"l": 116, "b": layout["margin"]["b"] + 16 * len(groups)}
    layout["height"] += 16 * len(groups)
    return figure


def first_event_figure(table: pd.DataFrame) -> Figure:
    return band_figure(
        table, pd.Series("", table.index), _DAYS, "Had an event (Kaplan-Meier)", y_axis=PERCENT, **by_group(table)
    )


def counts_figure(table: pd.DataFrame) -> Figure:
    x_title = f"Events of a subject ({table['x'].max()} stands for that many or more)"
    return band_figure(table, table["group"], x_title, "Share of subjects", columns=2, y_axis=PERCENT)


def outlook_figure(table: pd.DataFrame) -> Figure:
    """The chance of each count of events and of severe ones among them, as a shaded table for each treatment."""
    arms, counts, severes = (list(table[column].unique()) for column in ("treatment", "events", "severe"))
    rows = label_axis(severes) | {"showgrid": False}
    y_title = "Severe ones" if len(severes) > 1 else ""
    panels = Panels(arms, "Events over the horizon", y_title, 2, rows, inner=36 * len(severes))
    for index, arm in enumerate(arms):
        chances = (
            table[table["treatment"] == arm]
            .pivot(index="severe", columns="events", values="chance")
            .loc[severes, counts]
            .to_numpy()
        )
        labels = [["" if np.isnan(chance) else f"{chance:.1%}" for chance in row] for row in chances]
        look = {
            "colorscale": [[0, "rgb(240,249,250)"], [1, "rgb(11,114,133)"]],
            "zmin": 0,
            "zmax": table["chance"].max(),
            "showscale": False,
        }
        panels.add(
            index,
            None,
            type="heatmap",
            z=[numbers(row) for row in chances],
            text=labels,
            texttemplate="%{text}",
            xgap=2,
            ygap=2,
            hoverinfo="skip",
            **look,
        )
        panels.x_axis(index).update(label_axis(counts), showgrid=False)
    return panels.figure()
