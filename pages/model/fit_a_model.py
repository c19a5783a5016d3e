"""Choose a model for a dataset, and fit it."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update, set_props

from components.forms import codings
from components.forms import model as model_form
from components.forms.codings import CODINGS
from components.forms.model import CONDITIONAL_ROWS, FIELDS, FIXED, FIXED_VALUES, SHORTCUTS, field
from components.parts import (
    address,
    card,
    health_badge,
    link_button,
    notes,
    problem_alert,
    register_page,
    switch_between,
)
from modelcore import Fit, InputError, ladder
from modelcore.api.fitting import families_for, make_spec, preview
from modelcore.common.errors import Problem
from modelcore.families import family_of
from modelcore.families.family import Family
from modelcore.families.form import COVARIATES, Context, SavedFit
from modelcore.fits.model import Spec
from pages.common.selection import DATASET, Selected, chosen_model, dataset_page
from pages.common.shell import go_to
from pages.common.watch import Watch, finished
from workspace.records import DatasetRecord, FitRecord, Job
from workspace.server import current

register_page(__name__, "/fit", "Fit a model", "Model", 10, needs_data=False)
watch = Watch("fitting")
_STATE = State("fit-form", "data")  # the form's model, and the fit that it starts from
_Controls = list[dict[str, Any]]  # as Dash lists those that match a pattern


@dataset_page("Fit a model", "/fit")
def layout(record: DatasetRecord, query: dict[str, str]) -> list[Any]:
    workspace = current()
    data = workspace.dataset(record.id)
    fits = workspace.readable_fits(dataset=record.id)
    start = next((fit for fit in fits if fit.id == query.get("start")), None)
    earlier = fits[start].spec if start else None
    titles = {family.name: family.title for family in families_for(data)}
    asked = earlier.model if earlier else query.get("model")
    family = family_of(chosen_model(data, asked))
    earlier = _with_short_form(data, family, query) or earlier

    buttons = [
        dmc.Button("Fit", id={"run": "one"}, miw=110),
        dmc.Button(family.ladder_button, id={"run": "ladder"}, variant="light") if family.ladder else None,
        dmc.Text(id="fit-size", size="sm", c="dimmed"),
    ]
    form = family.any_form
    origin = f"Starting from the settings and estimates of “{start.name}”." if start else form.about
    unsuited = dmc.Alert("The address asks for a model that these data cannot be fitted with.", color="yellow")
    settings = card(
        None,
        unsuited if asked and asked not in titles else None,
        dmc.Group(switch_between("fit-model", titles, family.name)),
        dmc.Text(origin, size="sm", c="dimmed"),
        *model_form.draw(form, Context(data, earlier, _saved_fits)),
        html.Div(id="fit-preview"),
        dmc.Group(buttons),
    )
    return [
        watch.layout(_under_way(record.id)),
        settings,
        card("Fits of this dataset", dmc.Stack([_fit_row(*each) for each in fits.items()], gap=6)) if fits else None,
        dcc.Store(id="fit-form", data={"model": family.name, "start": start.id if start else None}),
    ]


def _with_short_form(data: Any, family: Family, query: dict[str, str]) -> Spec | None:
    """The items go by their titles, which are the same however a file names its columns."""
    if not (query.get("items") and family.offers("short_forms") and current().all(FitRecord, id=query.get("of", ""))):
        return None
    source = Selected.of(query["of"])
    titles = {source.fit.item(name).title for name in source.items_at(query["items"])}
    items = [item.name for item in data.items if item.title in titles]
    return make_spec({"model": family.name, "items": items or None})


def _saved_fits() -> dict[str, SavedFit]:
    labels, fits = current().fit_names(), current().readable_fits()
    return {record.id: SavedFit(record.name, labels.get(record.id, record.name), fit) for record, fit in fits.items()}


def _under_way(dataset: str) -> list[Job]:
    return [job for job in reversed(current().all(Job, kind="fit", dataset=dataset)) if job.active]


def _fit_row(record: FitRecord, fit: Fit) -> dmc.Group:
    results = address("/estimates", dataset=record.dataset, fit=record.id)
    refit = address("/fit", dataset=record.dataset, fit=record.id, start=record.id)
    parts = [
        health_badge(fit.health),
        dmc.Anchor(record.name, href=results, size="sm", flex=1),
        dmc.Text(f"OFV {fit.ofv:,.1f}", size="sm", c="dimmed"),
        link_button("Start from this", refit, variant="light", size="xs"),
    ]
    return dmc.Group(parts, wrap="nowrap")


def _by_name(*groups: _Controls) -> dict[str, Any]:
    filled = [control for group in groups for control in group if control.get("value") is not None]
    return {next(iter(control["id"].values())): control["value"] for control in filled}


def _fields(kind: type[Input] | type[State]) -> list[Any]:
    return [kind(FIELDS, "value"), kind(FIELDS, "checked")]


def _controls(kind: type[Input] | type[State]) -> list[Any]:
    return [*_fields(kind), kind(FIXED_VALUES, "value"), kind(CODINGS, "value")]


def _earlier_fit(state: dict[str, Any]) -> Fit | None:
    """None also if it was deleted while the form was open."""
    exists = state["start"] and current().all(FitRecord, id=state["start"])
    return current().fit(state["start"]) if exists else None


def _context(dataset: str, state: dict[str, Any]) -> Context:
    earlier = _earlier_fit(state)
    return Context(current().dataset(dataset), earlier.spec if earlier else None, _saved_fits)


def _spec(controls: list[_Controls], dataset: str, state: dict[str, Any]) -> Spec:
    """From the values of `_controls`."""
    values, switches, fixed_values, coding_values = controls
    answers, fixed = _by_name(switches, values), _by_name(fixed_values)
    context, form = _context(dataset, state), family_of(state["model"]).any_form
    if blank := [name for name in answers[FIXED] if fixed.get(name, "") == ""]:
        remedy = "Type the value to fix it at."
        raise InputError(*(Problem(cause=f"{name} has no value yet.", remedy=remedy) for name in blank))
    of_every_spec = {
        "model": state["model"],
        "covariates": answers.get(COVARIATES, ()),
        "fixed": {name: fixed[name] for name in answers[FIXED]},
        **codings.settings(form, answers, _by_name(coding_values)),
    }
    return make_spec(form.settings(answers, context) | of_every_spec)


@callback(Input("fit-model", "value"), DATASET, prevent_initial_call=True)
def _switch_model(model: str, dataset: str) -> None:
    go_to("/fit", dataset=dataset, model=model)


@callback(Output("fit-size", "children"), Output("fit-preview", "children"), *_controls(Input), DATASET, _STATE)
def _preview(*arguments: Any) -> tuple[str, Any]:
    """Says before the fit which rows it would use, or why it cannot run."""
    *_, dataset, state = arguments
    try:
        study, fixable = preview(current().dataset(dataset), _spec(ctx.inputs_list, dataset, state))
    except InputError as error:
        return "", problem_alert("This model cannot be fitted", error.problems)
    set_props(field(FIXED), {"data": fixable})
    return f"Uses {study.size}.", notes(study.notes)


@callback(Output(CONDITIONAL_ROWS, "display"), *_fields(Input))
def _show_what_applies(*_: list[Any]) -> list[str]:
    answers = _by_name(*ctx.inputs_list)
    return [model_form.row_display(row["id"], answers) for row in ctx.outputs_list]


@callback(
    Output("references", "children"),
    Output("references", "display"),
    *_fields(Input),
    State(CODINGS, "value"),
    DATASET,
    _STATE,
)
def _offer_codings(*arguments: Any) -> tuple[Any, str]:
    *_, dataset, state = arguments
    context, shown = _context(dataset, state), ctx.states_list[0]
    known = codings.of_spec(context.earlier) | _by_name(shown)
    form = family_of(state["model"]).any_form
    controls = codings.controls(form, _by_name(*ctx.inputs_list), context.data.covariates, known)
    before = [(control["id"], control.get("value")) for control in shown]
    after = [(control.id, control.value) for control in controls]
    return no_update if after == before else controls, "grid" if controls else "none"


@callback(
    Output("fixed-values", "children"),
    Input(field(FIXED), "value"),
    State(FIXED_VALUES, "value"),
    _STATE,
    prevent_initial_call=True,
)
def _offer_fixed_values(names: list[str], _: list[float], state: dict[str, Any]) -> list[Any]:
    earlier = _earlier_fit(state)
    estimates = earlier.values | earlier.derived(earlier.values) if earlier else {}
    known = estimates | _by_name(ctx.states_list[0])
    return model_form.fixed_inputs({name: known.get(name, "") for name in names})


@callback(Input(SHORTCUTS, "n_clicks"), DATASET, _STATE, prevent_initial_call=True)
def _take_shortcut(clicks: list[int], dataset: str, state: dict[str, Any]) -> None:
    if not any(clicks):
        return
    pressed = ctx.triggered_id["subset"]
    for row in family_of(state["model"]).any_form.rows(Context(current().dataset(dataset))):
        for control in row.controls:
            if pressed in control.shortcuts:
                set_props(field(control.name), {"value": list(control.shortcuts[pressed])})


@callback(watch.jobs, Input({"run": ALL}, "n_clicks"), *_controls(State), DATASET, _STATE, prevent_initial_call=True)
def _submit(clicks: list[int], *arguments: Any) -> Any:
    if not any(clicks):
        return no_update
    *_, dataset, state = arguments
    workspace = current()
    jobs = _under_way(dataset)
    specs = [_spec(ctx.states_list[:4], dataset, state)]
    done = [make_spec(job.arguments["spec"]) for job in jobs]
    if ctx.triggered_id["run"] == "ladder":
        specs = ladder(specs[0], workspace.dataset(dataset))
        done += [fit.spec for fit in workspace.readable_fits(dataset=dataset).values()]
    record = workspace.get(DatasetRecord, dataset)
    for spec in specs:
        if spec not in done:
            settings = spec.model_dump(mode="json")
            jobs.append(workspace.submit("fit", spec.title, record, spec=settings, start=state["start"]))
    if not jobs:
        go_to("/compare", dataset=dataset)
    return [job.id for job in jobs]


@callback(watch.news, prevent_initial_call=True)
def _on_to_the_results(news: list[Any]) -> None:
    if jobs := finished(news):
        fits = {str(job.result): current().fit(str(job.result)) for job in jobs}
        best = min(fits, key=lambda fit: (-fits[fit].study.observations, fits[fit].aic))
        go_to("/estimates" if len(jobs) == 1 else "/compare", dataset=jobs[0].dataset, fit=best)
