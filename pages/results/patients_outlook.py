"""What one patient can expect, from their covariates and their past events."""

from typing import Any

import dash_mantine_components as dmc
import numpy as np
from dash import ALL, Input, Output, callback, ctx, no_update

import modelcore
from components import view
from components.figures.events import outlook_figure
from components.parts import card, register_page, select
from modelcore.common.words import counted
from modelcore.data.groups import as_groups
from modelcore.families.rate_severity.model import EventFit
from modelcore.families.rate_severity.outlook import bounds_of
from modelcore.parameters.variables import levels_of
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/outlook", "Patient's outlook", "Results", 26, view="patients_outlook", needs_data=False)
_COVARIATES, _HISTORY = {"covariate": ALL}, {"history": ALL}
_FIELDS = {
    "past_years": ("Past period, in years", 1), "events": ("Events in that period", 1), "severe": ("Of them severe", 0),
    "ungraded": ("Of unknown severity", 0), "horizon_years": ("Years to look ahead", 1),
}  # fmt: skip


def _covariate_input(fit: EventFit, name: str, typical: float | str) -> Any:
    if levels := levels_of(fit.variables, name):
        return select({"covariate": name}, name, levels, typical if isinstance(typical, str) else f"{typical:g}")
    bounds = bounds_of(fit, name)
    label = f"{name} ({bounds[0]:g} to {bounds[1]:g})" if bounds else name
    return dmc.NumberInput(id={"covariate": name}, label=label, value=typical, debounce=250)


@fit_page("Patient's outlook", "/outlook")
def layout(selected: Selected) -> list[Any]:
    fit, grid = selected.fit, {"base": 2, "sm": 5}
    covariates = [_covariate_input(fit, name, value) for name, value in fit.typical.items()]
    history = [
        dmc.NumberInput(
            id={"history": name}, label=label, value=value, min=0, allowDecimal="years" in name, debounce=250,
            display=None if fit.severe or name not in ("severe", "ungraded") else "none",
        )
        for name, (label, value) in _FIELDS.items()
    ]  # fmt: skip
    picked = select(
        "outlook-patient",
        "Or pick a patient",
        fit.rows(selected.data).subject_ids.tolist() if selected.data else [],
        display="block" if selected.data else "none",
        placeholder="From the data",
        searchable=True,
        limit=50,
        w=260,
    )
    return [
        dmc.Alert(
            "This is a research tool, not medical advice. It assumes that the patient is like those in the study. "
            "Nothing typed here is stored.",
            color="yellow",
        ),
        card(
            "The patient",
            dmc.SimpleGrid(covariates, cols=grid) if covariates else None,
            dmc.SimpleGrid(history, cols=grid),
            picked,
        ),
        view.view(
            "outlook",
            "What to expect",
            "The expected number of events, and the chance of at least one and of at least two, under each treatment "
            "from now on.",
        ),
        view.view(
            "outlook-counts",
            "The chance of each outcome",
            "Each cell is the chance of that many events, with that many of them severe.",
        ),
    ]


@callback(
    view.output("outlook"), view.output("outlook-counts"), Input(_COVARIATES, "value"), Input(_HISTORY, "value"), FIT
)
def _outlook(_: list[Any], __: list[Any], fit: str) -> tuple[Any, Any]:
    covariates, history = (
        {next(iter(each["id"].values())): each.get("value") for each in group} for group in ctx.inputs_list
    )
    model = Selected.of(fit).fit
    if {"", None} & {*covariates.values(), *history.values()}:
        return {"note": "Fill in every field."}, None
    try:
        tables = modelcore.outlook(model, covariates, **history)
    except modelcore.InputError as error:
        return {"note": str(error)}, None
    note = f"The outlook after {counted(history['events'], 'event')}."
    if (history["past_years"] + history["horizon_years"]) * 365 > model.last_day and model.spec.hazard != "exponential":
        note += " It reaches beyond the study's follow-up, so the hazard's shape is carried on."
    return view.content(tables["summary"], note=note), view.content(tables["counts"], outlook_figure(tables["counts"]))


@callback(
    Output(_COVARIATES, "value"),
    Output(_HISTORY, "value"),
    Input("outlook-patient", "value"),
    FIT,
    prevent_initial_call=True,
)
def _pick(patient: str | None, fit: str) -> Any:
    if patient is None:
        return no_update
    selected = Selected.of(fit)
    model, rows = selected.fit, selected.fit.rows(selected.data)
    index = int(np.flatnonzero(rows.subject_ids == patient)[0])
    events, graded, severe = model.outcomes(rows).counts(len(rows.subject_ids))[:, index].astype(int).tolist()
    covariates = [
        (as_groups(rows.covariates[name]) if levels_of(model.variables, name) else rows.covariates[name]).iloc[index]
        for name in model.typical
    ]
    return covariates, [max(round(rows.years_at_risk[index], 3), 0.001), events, severe, events - graded, no_update]
