"""The course of the disease, and what covariates and treatment do to it."""

from typing import Any

import dash_mantine_components as dmc
import pandas as pd
from dash import Input, callback, no_update

import modelcore
from components import view
from components.figures.effects import trajectory_figure
from components.parts import empty_state, register_page, select, switch_between
from modelcore.data.mapping import DAYS_IN
from modelcore.irt.effects import observed_course
from pages.common.selection import FIT, Selected, fit_page
from workspace.server import current

register_page(__name__, "/effects", "Course and effects", "Results", 21, view="course_and_effects", needs_data=False)
_SCALES = {"points": "Total score (raw points)", "severity": "Severity θ"}


@fit_page("Course and effects", "/effects")
def layout(selected: Selected) -> list[Any]:
    fit = selected.fit
    groups, cards = fit.group_columns, []
    by = select("course-by", "By", groups, selected.group_column, placeholder="Everyone together", disabled=not groups)
    if fit.last_day > fit.first_day:
        reading = (
            "Dashed lines are the model's means with 95% bands, were everyone in that group and nobody dropped out. "
            "Solid lines are the observed totals, smoothed, where there are data."
        )
        cards.append(view.view("course", "Mean course over time", reading, switch_between("course-scale", _SCALES), by))
        reading = (
            "The mean change a year, over the first year or the study if it is shorter, and how groups and domains "
            "differ in it. A shift by treatment or placebo happens once, so it is left out."
        )
        cards.append(view.view("rates", "Rates of progression", reading))
    if not fit.variables:
        return [
            *cards,
            empty_state("This fit has no covariates and no treatment arm.", selected.refit_link("Add some")),
        ]
    first = round(round(fit.usual_day) / DAYS_IN[fit.time_unit], 2)
    when = dmc.NumberInput(
        id="effects-time", label=f"After how many {fit.time_unit}", value=first, min=0, debounce=300, w=200
    )
    reading = (
        "Differences in mean severity and in the expected raw total, averaged over the study's subjects. Negative "
        "means a lower score."
    )
    return [*cards, view.view("effects", "Effects", reading, when)]


def _contrasts(table: pd.DataFrame, note: str = "") -> dict[str, Any]:
    return view.content(table.replace({"scale": {"points": "Points", "severity": "θ"}}), note=note)


@callback(view.output("course"), Input("course-scale", "value"), Input("course-by", "value"), FIT)
def _course(scale: str, by: str | None, fit: str) -> dict[str, Any]:
    selected = Selected.of(fit)
    table = current().remembered(selected.record, modelcore.trajectories, by).query("scale == @scale")
    observed = observed_course(selected.fit, selected.data, by) if scale == "points" and selected.data else None
    return view.content(table, trajectory_figure(table, observed, selected.fit.time_unit, _SCALES[scale], by))


@callback(view.output("rates"), Input("course-by", "value"), FIT)
def _rates(by: str | None, fit: str) -> dict[str, Any]:
    return _contrasts(current().remembered(Selected.of(fit).record, modelcore.rates, by))


@callback(view.output("effects"), Input("effects-time", "value"), FIT)
def _effects(time: float | str | None, fit: str) -> Any:
    if isinstance(time, str) or time is None:
        return no_update
    model = Selected.of(fit).fit
    day = time * DAYS_IN[model.time_unit]
    note = "That is beyond the last answer in the data." if day > model.last_day + 1 else ""
    return _contrasts(modelcore.effects(model, day).sort_values(["domain", "effect"], kind="stable"), note)
