"""The course of the disease, and what covariates and treatment do to it."""

from typing import Any

import dash
import dash_mantine_components as dmc
from dash import Input, callback, no_update

import modelcore
from components import view
from components.figures.effects import trajectory_figure
from components.parts import address, empty_state, link_button, select, switch_between
from modelcore.irt.effects import group_columns, observed_means
from pages.common.selection import FIT, Selected, fit_page

dash.register_page(
    __name__,
    path="/effects",
    name="Course and effects",
    title="Course and effects · Symptrace",
    section="Results",
    order=21,
)
_SCALES = {"points": "Total score (raw points)", "severity": "Severity θ"}


@fit_page("Course and effects", "/effects")
def layout(selected: Selected) -> list[Any]:
    record, fit = selected
    groups = group_columns(fit)
    course = view.view(
        "course",
        "Mean course over time",
        "Dashed lines are the model's means with 95% confidence bands, were everyone in that group and nobody "
        "dropped out. Solid lines are the observed means.",
        switch_between("course-scale", _SCALES),
        select(
            "course-by",
            "By",
            groups,
            groups[0] if groups else None,
            placeholder="Everyone together",
            disabled=not groups,
        ),
    )
    if not fit.variables:
        extend = link_button(
            "Add some", address("/fit", dataset=record.dataset, fit=record.id, start=record.id), variant="light"
        )
        return [course, empty_state("This fit has no covariates and no treatment arm.", extend)]
    day = dmc.NumberInput(id="effects-day", label="On day", value=round(fit.last_day), min=0, debounce=300, w=140)
    reading = (
        "Differences in mean severity and in the expected raw total, averaged over the study's subjects. Negative "
        "means fewer symptoms."
    )
    return [course, view.view("effects", "Effects", reading, day)]


@callback(view.output("course"), Input("course-scale", "value"), Input("course-by", "value"), FIT)
def _course(scale: str, by: str | None, fit: str) -> dict[str, Any]:
    selected = Selected.of(fit)
    table = modelcore.trajectories(selected.fit, by).query("scale == @scale")
    observed = observed_means(selected.fit, selected.data, by) if scale == "points" else None
    return view.content(table.drop(columns="domain"), trajectory_figure(table, observed, _SCALES[scale]))


@callback(view.output("effects"), Input("effects-day", "value"), FIT)
def _effects(day: float | str, fit: str) -> Any:
    if isinstance(day, str) or day is None:
        return no_update
    model = Selected.of(fit).fit
    table = modelcore.effects(model, day).sort_values("effect", kind="stable").replace({"scale": _SCALES})
    note = f"Day {day:g} is beyond the data, which end on day {model.last_day:.0f}." if day > model.last_day + 1 else ""
    return view.content(table.drop(columns=["domain", "day"]), note=note)
