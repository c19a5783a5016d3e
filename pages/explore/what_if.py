"""Design a trial on a fitted or published model, and see what it would show and how many patients it needs."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update, set_props

import modelcore
from components.forms import scenario as form
from components.forms import scenario_fields
from components.forms.scenario_fields import ARM_BLOCKS, FIELDS, field
from components.parts import card, download_menu, options, page, register_page, select
from modelcore.api.what_if import WhatIf
from modelcore.common.spreadsheets import to_csv
from modelcore.families import families, family_of
from modelcore.trials.files import nonmem_table
from modelcore.trials.scenario import make_scenario
from pages.common import trials
from pages.common.selection import FIT, Selected, not_offered
from pages.common.shell import go_to, notify
from workspace.records import FitRecord, ScenarioRecord
from workspace.server import current

register_page(__name__, "/what-if", "What if", "Explore", 9, view="what_if", needs_data=False)
_SAVED = State("scenario-saved", "value")
_FILES = {
    "json": "The scenario, for the command",
    "wide": "One simulated trial, wide",
    "nonmem": "One simulated trial, for NONMEM",
}


def layout(fit: str = "", scenario: str = "", items: str = "", **_: str) -> dmc.Stack:
    workspace, sources = current(), _sources()
    saved = next(iter(workspace.all(ScenarioRecord, id=scenario)), None)
    if saved:
        fit = saved.source
    elif not workspace.all(FitRecord, id=fit):
        fit = next(iter(sources))
    selected = Selected.of(fit)
    if not selected.family.offers("what_if"):
        return not_offered("What if", selected, "This model has no simulated trials.")
    taken = selected.family.trial_settings(selected.fit)
    chosen = {"endpoint": selected.items_at(items) or None} if items and "endpoint" in taken else {}
    shown = make_scenario(saved.settings) if saved else modelcore.what_if(selected.fit, **chosen).scenario
    controls = card(None, *form.controls(selected.fit, shown, taken))
    return page(
        "What if",
        ["What a trial would show, and how many patients it needs. Everything here is simulated.", selected.badge],
        card(None, _choices(selected, sources, saved), _actions(selected, saved)),
        html.Div([controls, dmc.Stack(trials.beside_the_form(taken))], className="side-by-side is-narrow"),
        *trials.below_the_form(selected.family, taken),
        dcc.Store(id="fit-id", data=fit),
        dcc.Store(id="scenario-settings"),
        dcc.Download(id="scenario-download"),
    )


def _sources() -> dict[str, str]:
    """The names of the fits whose models have trials, by id. The published ones are first."""
    models = {family.published.id: family.name for family in families().values() if family.published}
    models |= {record.id: fit.spec.model for record, fit in current().readable_fits().items()}
    names = current().fit_names()
    return {fit: names[fit] for fit, model in models.items() if family_of(model).offers("what_if")}


def _choices(selected: Selected, sources: dict[str, str], saved: ScenarioRecord | None) -> dmc.Group:
    fit = selected.record
    scenarios = {each.id: each.name for each in current().all(ScenarioRecord)}
    chosen, name = (saved.id, saved.name) if saved else (None, "")
    controls = [
        select("scenario-source", "Model", {fit.id: fit.name} | sources, fit.id, flex=3, miw=240),
        select("scenario-saved", "Saved scenarios", scenarios, chosen, placeholder="A new one", flex=2, miw=160),
        dmc.TextInput(id="scenario-name", label="Name", value=name, placeholder="Scenario", flex=2, miw=140),
    ]
    return dmc.Group(controls, align="end")


def _actions(selected: Selected, saved: ScenarioRecord | None) -> dmc.Group:
    others = {
        each.id: each.name
        for each in current().all(ScenarioRecord)
        if each.settings["model"] == selected.family.name and each != saved
    }
    files = [dmc.MenuItem(label, id={"scenario-file": kind}) for kind, label in _FILES.items()]
    actions = [
        dmc.MultiSelect(
            id="scenario-overlay",
            data=options(others),
            value=[],
            placeholder="Overlay saved scenarios",
            maxValues=4,
            disabled=not others,
            flex=1,
            miw=220,
            **{"aria-label": "Overlay"},
        ),
        dmc.Button("Save", id={"scenario-save": "over"}, variant="light"),
        dmc.Button("Duplicate", id={"scenario-save": "anew"}, variant="light", disabled=not saved),
        download_menu("Download", files),
    ]
    return dmc.Group(actions, gap="xs")


@callback(Input("scenario-source", "value"), Input("scenario-saved", "value"), prevent_initial_call=True)
def _open(fit: str, scenario: str | None) -> None:
    if ctx.triggered_id == "scenario-saved" and scenario:
        go_to("/what-if", scenario=scenario)
    else:
        go_to("/what-if", fit=fit)


@callback(
    Output("scenario-settings", "data"),
    Output(ARM_BLOCKS, "display"),
    Input(FIELDS, "value"),
    Input(FIELDS, "checked"),
    FIT,
)
def _gather(_: list[Any], __: list[Any], fit: str) -> tuple[dict[str, Any], list[str]]:
    settings = scenario_fields.settings(*ctx.inputs_list) | {"model": Selected.of(fit).fit.spec.model}
    numbers = [block["id"]["number"] for block in ctx.outputs_list[1]]
    return settings, ["flex" if number < len(settings["arms"]) else "none" for number in numbers]


@callback(Output(field("endpoint_items"), "display"), Input(field("endpoint"), "value"))
def _offer_items(endpoint: str) -> str:
    return "block" if endpoint == scenario_fields.OWN_ITEMS else "none"


@callback(Input(field("unit"), "value"), State(FIELDS, "value"), FIT, prevent_initial_call=True)
def _change_unit(unit: str, _: list[Any], fit: str) -> None:
    for control, props in scenario_fields.in_other_unit(Selected.of(fit).fit, unit, ctx.states_list[0]):
        set_props(control, props)


@callback(
    Input({"scenario-save": ALL}, "n_clicks"),
    trials.SETTINGS,
    _SAVED,
    State("scenario-name", "value"),
    FIT,
    prevent_initial_call=True,
)
def _save(clicks: list[int], settings: dict[str, Any], saved: str | None, name: str, fit: str) -> None:
    if not any(clicks):
        return
    workspace = current()
    name = name.strip() or "Scenario"
    anew = ctx.triggered_id["scenario-save"] == "anew"
    if anew and saved and name == workspace.get(ScenarioRecord, saved).name:
        name = f"{name} (copy)"
    checked = make_scenario(settings).model_dump(mode="json", exclude_defaults=True)
    go_to("/what-if", scenario=workspace.save_scenario(name, fit, checked, None if anew else saved))
    notify(f"“{name}” is saved.")


@callback(
    Output("scenario-download", "data"),
    Input({"scenario-file": ALL}, "n_clicks"),
    trials.SETTINGS,
    State("scenario-name", "value"),
    FIT,
    prevent_initial_call=True,
)
def _download(clicks: list[int], settings: dict[str, Any], name: str, fit: str) -> Any:
    if not any(clicks):
        return no_update
    case = WhatIf(make_scenario(settings | {"name": name or "Scenario"}), current().fit(fit))
    kind = ctx.triggered_id["scenario-file"]
    if kind == "json":
        return {"content": case.to_json(), "filename": "scenario.json"}
    if kind == "wide":
        text = to_csv(case.trial().to_frame(), float_format="%.10g")
    else:
        text = to_csv(nonmem_table(case.trial()), "\n", float_format="%.10g", na_rep=".").removeprefix("\ufeff")
    return {"content": text, "filename": f"simulated trial, {kind}.csv"}
