"""Design a trial on a fitted or published model, and see what it would show and how many patients it needs."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update, set_props

import modelcore
from components import trial_views, view
from components.forms import scenario as form
from components.forms import scenario_fields
from components.forms.scenario_fields import ARM_BLOCKS, FIELDS, field
from components.parts import card, download_menu, options, page, problem_alert, register_page, select, switch_between
from modelcore import InputError
from modelcore.api.what_if import MODEL_IS_TRUE, WhatIf
from modelcore.common.spreadsheets import to_csv
from modelcore.common.words import counted
from modelcore.families import published_models
from modelcore.irt.model import IrtFit
from modelcore.trials.files import nonmem_table
from modelcore.trials.scenario import make_scenario
from pages.common.selection import FIT, Selected
from pages.common.shell import go_to, notify
from pages.common.watch import Watch
from workspace.durations import check_duration, in_words
from workspace.records import FitRecord, Job, ScenarioRecord
from workspace.server import current

register_page(__name__, "/what-if", "What if", "Explore", 9, needs_data=False)
watch = Watch("trials", interval=600)
_SETTINGS = State("scenario-settings", "data")
_SAVED = State("scenario-saved", "value")
_FILES = {
    "json": "The scenario, for the command",
    "wide": "One simulated trial, wide",
    "nonmem": "One simulated trial, for NONMEM",
}


def layout(fit: str = "", scenario: str = "", items: str = "", **_: str) -> dmc.Stack:
    workspace = current()
    saved = next(iter(workspace.all(ScenarioRecord, id=scenario)), None)
    fit = saved.source if saved else fit if workspace.all(FitRecord, id=fit) else next(iter(published_models()))
    selected = Selected.of(fit)
    model = selected.fit
    chosen = {"endpoint": selected.items_at(items)} if items and isinstance(model, IrtFit) else {}
    shown = make_scenario(saved.settings) if saved else modelcore.what_if(model, **chosen).scenario
    others = {
        each.id: each.name
        for each in workspace.all(ScenarioRecord)
        if each.settings["model"] == model.spec.model and each != saved
    }
    top = [
        select("scenario-source", "Model", {fit: selected.record.name} | workspace.fit_names(), fit, flex=3, miw=240),
        select(
            "scenario-saved",
            "Saved scenarios",
            {each.id: each.name for each in workspace.all(ScenarioRecord)},
            saved and saved.id,
            placeholder="A new one",
            flex=2,
            miw=160,
        ),
        dmc.TextInput(
            id="scenario-name", label="Name", value=saved.name if saved else "", placeholder="Scenario", flex=2, miw=140
        ),
    ]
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
    beside, below = _results(model)
    return page(
        "What if",
        ["What a trial would show, and how many patients it needs. Everything here is simulated.", selected.badge],
        card(None, dmc.Group(top, align="end"), dmc.Group(actions, gap="xs")),
        html.Div([card(None, *form.controls(model, shown)), dmc.Stack(beside)], className="side-by-side is-narrow"),
        *below,
        dcc.Store(id="fit-id", data=fit),
        dcc.Store(id="scenario-settings"),
        dcc.Download(id="scenario-download"),
    )


def _results(model: Any) -> tuple[list[Any], list[Any]]:
    """The views beside the controls, and those below."""
    is_irt = isinstance(model, IrtFit)
    bands = switch_between("scenario-band", {"trial": "95% of trials", "patients": "90% of patients"})
    reading = (
        "Means of the patients still in the trial."
        if is_irt
        else "Means, were everyone followed to the end. Bands hold 95% of such trials."
    )
    run = dmc.Group(
        [dmc.Button("Run the trials", id="scenario-run"), dmc.Text(id="scenario-duration", size="sm", flex=1, miw=200)]
    )
    views = [
        html.Div(id="scenario-problems", className="unless-empty"),
        view.view("expected", "What the trial would show", reading, dmc.Box(bands) if is_irt else None),
        None if is_irt else html.Div(bands, hidden=True),
        view.view(
            "power",
            "Power against size",
            f"Dots are simulated, and bars and bands are 95% Monte Carlo intervals. {MODEL_IS_TRUE}",
            run,
            watch.layout(),
        ),
    ]
    tables = dmc.Stack(
        [
            view.view(
                "sizes",
                "Power and size",
                "Each arm against the control, two-sided at 5%. A failed fit does not reject. Sizes count all arms.",
            ),
            view.view("accuracy", "Bias and coverage", "Of the fits that succeeded. Coverage should be near 95%."),
        ],
        className="once-filled",
    )
    more = [
        view.view("responders", "Responders", "Of the patients still in the trial. Bands hold 95% of such trials.")
    ] * is_irt
    if is_irt and model.time_unit == "days":
        reading = (
            "The model has no flares: its events are runs of chance, commonest at low scores, where the 0-100 scale is "
            "steep. A drug that lowers severity can therefore raise their number, so they are no endpoint for power."
        )
        more.append(view.view("trial-exacerbations", "Symptom-defined exacerbations", reading))
    return views, [tables, *more]


@callback(Input("scenario-source", "value"), Input("scenario-saved", "value"), prevent_initial_call=True)
def _open(fit: str, scenario: str | None) -> None:
    go_to("/what-if", **({"scenario": scenario} if ctx.triggered_id == "scenario-saved" and scenario else {"fit": fit}))


@callback(
    Output("scenario-settings", "data"),
    Output(ARM_BLOCKS, "display"),
    Input(FIELDS, "value"),
    Input(FIELDS, "checked"),
    FIT,
)
def _gather(_: list[Any], __: list[Any], fit: str) -> tuple[dict[str, Any], list[str]]:
    settings = scenario_fields.settings(*ctx.inputs_list) | {"model": Selected.of(fit).fit.spec.model}
    return settings, [
        "flex" if each["id"]["number"] < len(settings["arms"]) else "none" for each in ctx.outputs_list[1]
    ]


@callback(Output(field("endpoint_items"), "display"), Input(field("endpoint"), "value"))
def _offer_items(endpoint: str) -> str:
    return "block" if endpoint == scenario_fields.OWN_ITEMS else "none"


@callback(Input(field("unit"), "value"), State(FIELDS, "value"), FIT, prevent_initial_call=True)
def _change_unit(unit: str, _: list[Any], fit: str) -> None:
    for control, props in scenario_fields.in_other_unit(Selected.of(fit).fit, unit, ctx.states_list[0]):
        set_props(control, props)


def _cases(settings: dict[str, Any], overlay: list[str], fit: str) -> dict[str, tuple[str, WhatIf]]:
    """By name: each scenario's fit, and the two together. The page's own is first."""
    cases = {"This scenario": (fit, settings)}
    for saved in (current().get(ScenarioRecord, each) for each in overlay):
        cases[saved.name + " (again)" * (saved.name in cases)] = saved.source, saved.settings
    return {name: (source, WhatIf(make_scenario(own), current().fit(source))) for name, (source, own) in cases.items()}


def _duration(jobs: list[tuple[int, float]]) -> tuple[bool, str]:
    """Whether jobs of so many trials, at so many a second, are within the limit; and their time in words."""
    workspace = current()
    seconds = [workspace.expected_seconds(*job) for job in jobs]
    try:
        check_duration(sum(seconds), workspace.settings)
    except InputError as error:
        return False, str(error)
    return (
        True,
        f"Expected time: about {in_words(sum(seconds))} for {counted(sum(count for count, _ in jobs), 'trial')}.",
    )


def _offer_run(can_run: bool, words: str) -> None:
    set_props("scenario-run", {"disabled": not can_run})
    set_props(
        "scenario-duration", {"children": words, "c": "dimmed" if can_run else "var(--mantine-color-red-light-color)"}
    )


@callback(
    view.output("expected"),
    Output("scenario-problems", "children"),
    Input("scenario-settings", "data"),
    Input("scenario-overlay", "value"),
    Input("scenario-band", "value"),
    FIT,
    prevent_initial_call=True,
)
def _expected(settings: dict[str, Any], overlay: list[str], band: str, fit: str) -> tuple[Any, Any]:
    try:
        cases = _cases(settings, overlay, fit)
        designs = {name: case.design for name, (_, case) in cases.items()}
        results = {name: designs[name].course(Selected.of(source).data) for name, (source, _) in cases.items()}
    except InputError as error:
        _offer_run(False, "")
        return None, problem_alert("This scenario cannot be simulated", error.problems)
    own, tables = next(iter(cases.values()))[1], next(iter(results.values()))
    _offer_run(*_duration([(case.scenario.all_trials, designs[name].per_second) for name, (_, case) in cases.items()]))
    if isinstance(own.fit, IrtFit):
        view.show("responders", trial_views.responders(results, own.scenario))
    if "exacerbations" in tables:
        view.show("trial-exacerbations", trial_views.exacerbations(results))
    cautions = dmc.Alert(" ".join(own.cautions), color="yellow") if own.cautions else None
    return trial_views.course(results, own.scenario, band), cautions


@callback(
    watch.jobs,
    Input("scenario-run", "n_clicks"),
    Input("scenario-settings", "data"),
    Input("scenario-overlay", "value"),
    State(watch.jobs.component_id, "data"),
    FIT,
    prevent_initial_call=True,
)
def _run(_: int, settings: dict[str, Any], overlay: list[str], earlier: list[str], fit: str) -> list[str]:
    """A change stops the trials under way. Results that exist already are shown without a click."""
    workspace, jobs = current(), []
    try:
        cases = _cases(settings, overlay, fit)
    except InputError:
        cases = {}
    for name, (source, case) in cases.items():
        record = workspace.get(FitRecord, source)
        arguments = case.scenario.model_dump(mode="json", exclude_defaults=True)
        job = workspace.find("trials", record, scenario=arguments)
        if ctx.triggered_id == "scenario-run" and job and job.status in ("failed", "cancelled"):
            workspace.retry(job.id)
        elif ctx.triggered_id == "scenario-run" and not job:
            job = workspace.submit("trials", f"Trials of {name.replace('This', 'this')}", record, scenario=arguments)
        jobs += [job.id] if job else []
    for job in (job for each in earlier if each not in jobs for job in workspace.all(Job, id=each) if job.active):
        workspace.delete(Job, job.id)
    return jobs


@callback(
    *map(view.output, ("power", "sizes", "accuracy")),
    watch.news,
    _SETTINGS,
    State("scenario-overlay", "value"),
    FIT,
    prevent_initial_call=True,
)
def _power(news: list[Any], settings: dict[str, Any], overlay: list[str], fit: str) -> tuple[Any, ...]:
    workspace, results, scenarios = current(), {}, {}
    try:
        cases = _cases(settings, overlay, fit) if news else {}
    except InputError:
        cases = {}
    for name, (source, case) in cases.items():
        arguments = case.scenario.model_dump(mode="json", exclude_defaults=True)
        job = workspace.find("trials", workspace.get(FitRecord, source), scenario=arguments)
        if job and (tables := workspace.result(job.id)) is not None:
            results[name], scenarios[name] = tables, case.scenario
    return (trial_views.power(results, scenarios), *trial_views.summaries(results)) if results else (None,) * 3


@callback(
    Input({"scenario-save": ALL}, "n_clicks"),
    _SETTINGS,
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
    _SETTINGS,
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
