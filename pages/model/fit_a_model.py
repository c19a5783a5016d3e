"""Choose a model for a dataset, and fit it."""

from typing import Any

import dash_mantine_components as dmc
import pandas as pd
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update, set_props

from components.forms import FORMS, fields, irt
from components.forms.fields import FIELDS, FIXED_VALUES, REFERENCES, field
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
from modelcore import InputError, ladder
from modelcore.api.fitting import make_spec, preview, suited_model
from modelcore.common.errors import Problem
from modelcore.data.arms import recognised_control
from modelcore.data.groups import as_groups
from modelcore.families import families
from modelcore.fits.fit import Spec
from modelcore.instruments import instruments
from modelcore.irt.model import IrtFit
from pages.common.selection import DATASET, Selected, dataset_page
from pages.common.shell import go_to
from pages.common.watch import Watch, finished
from workspace.records import DatasetRecord, FitRecord, Job
from workspace.server import current

register_page(__name__, "/fit", "Fit a model", "Model", 10, needs_data=False)
watch = Watch("fitting")
_FORM = State("fit-form", "data")  # its model, and the fit that it starts from
_CONTROL = fields.CONTROL["reference"]


@dataset_page("Fit a model", "/fit")
def layout(record: DatasetRecord, query: dict[str, str]) -> list[Any]:
    workspace = current()
    data = workspace.dataset(record.id)
    fits = workspace.readable_fits(dataset=record.id)
    start = next((fit for fit in fits if fit.id == query.get("start")), None)
    earlier = workspace.fit(start.id).spec if start else None
    suited = [name for name, family in families().items() if isinstance(data, family.data)]
    model = earlier.model if earlier else query["model"] if query.get("model") in suited else suited_model(data)
    if query.get("items") and workspace.all(FitRecord, id=query.get("of", "")) and model != "rate-severity":
        earlier = _with_short_form(data, model, Selected.of(query["of"]), query["items"])
    names = workspace.fit_names()
    saved = {each.id: names[each.id] for each, fit in workspace.readable_fits().items() if isinstance(fit, IrtFit)}
    buttons = [
        dmc.Button("Fit", id={"run": "one"}, miw=110),
        dmc.Button(FORMS[model].LADDER, id={"run": "ladder"}, variant="light"),
        dmc.Text(id="fit-size", size="sm", c="dimmed"),
    ]
    origin = f"Starting from the settings and estimates of “{start.name}”." if start else FORMS[model].DEFAULTS
    form = card(
        None,
        dmc.Group(switch_between("fit-model", {name: families()[name].title for name in suited}, model)),
        dmc.Text(origin, size="sm", c="dimmed"),
        *FORMS[model].controls(data, earlier, saved),
        html.Div(id="fit-preview"),
        dmc.Group(buttons),
    )
    return [
        watch.layout(_under_way(record.id)),
        form,
        card("Fits of this dataset", dmc.Stack([_fit_row(fit) for fit in fits], gap=6)) if fits else None,
        dcc.Store(id="fit-form", data={"model": model, "start": start.id if start else None}),
    ]


def _with_short_form(data: Any, model: str, source: Selected, positions: str) -> Spec:
    """The items go by their titles, which are the same however a file names its columns."""
    titles = {source.fit.item(name).title for name in source.items_at(positions)}
    return make_spec({"model": model, "items": [item.name for item in data.items if item.title in titles] or None})


def _under_way(dataset: str) -> list[Job]:
    return [job for job in reversed(current().all(Job, kind="fit", dataset=dataset)) if job.active]


def _fit_row(record: FitRecord) -> dmc.Group:
    fit = current().fit(record.id)
    return dmc.Group(
        [
            health_badge(fit.health),
            dmc.Anchor(
                record.name, href=address("/estimates", dataset=record.dataset, fit=record.id), size="sm", flex=1
            ),
            dmc.Text(f"OFV {fit.ofv:,.1f}", size="sm", c="dimmed"),
            link_button(
                "Start from this",
                address("/fit", dataset=record.dataset, fit=record.id, start=record.id),
                variant="light",
                size="xs",
            ),
        ],
        wrap="nowrap",
    )


def _by_name(controls: list[dict[str, Any]]) -> dict[str, Any]:
    return {next(iter(each["id"].values())): each["value"] for each in controls if each.get("value") is not None}


def _controls(kind: type[Input] | type[State]) -> list[Any]:
    return [kind(FIELDS, "value"), kind(FIELDS, "checked"), kind(FIXED_VALUES, "value"), kind(REFERENCES, "value")]


def _columns(values: dict[str, Any]) -> list[str]:
    """The covariates that the form names, the arm last."""
    own = values["severity_covariates"] if values.get("components") == "own" else []
    return list(dict.fromkeys([*values["covariates"], *own, *filter(None, [values.get("arm")])]))


def _spec(controls: list[list[dict[str, Any]]], dataset: str, form: dict[str, Any]) -> Spec:
    """From the values of `_controls`."""
    chosen, switches, fixed, references = map(_by_name, controls)
    values = switches | chosen
    if values.get("items_from") == irt.INHERITED:
        values["items_from"] = Selected.of(form["start"]).fit.spec.items_from
    elif values.get("items_from") not in (None, *instruments()):
        record, fit = Selected.of(values["items_from"])
        values["items_from"] = fit.item_bank(f"The fit “{record.name}”")
    if blank := [name for name in values["fixed"] if fixed.get(name, "") == ""]:
        raise InputError(
            *(Problem(cause=f"{name} has no value yet.", remedy="Type the value to fix it at.") for name in blank)
        )
    codings = {name: own for name, own in references.items() if name in _columns(values) and own != ""}
    if values.get("arm") and _CONTROL not in references:
        cause = f"No group of {values['arm']} is named like a control."
        raise InputError(Problem(cause=cause, remedy="Choose the control group."))
    shared = {
        "control": references[_CONTROL] if values.get("arm") else None,
        "model": form["model"],
        "covariates": values["covariates"],
        "fixed": {name: fixed[name] for name in values["fixed"]},
        "references": {name: own for name, own in codings.items() if isinstance(own, str)},
    }
    values["per"] = {name: own for name, own in codings.items() if not isinstance(own, str) and own != 1}
    return make_spec(shared | FORMS[form["model"]].settings(values, current().dataset(dataset)))


@callback(Input("fit-model", "value"), DATASET, prevent_initial_call=True)
def _switch_model(model: str, dataset: str) -> None:
    go_to("/fit", dataset=dataset, model=model)


@callback(Output("fit-size", "children"), Output("fit-preview", "children"), *_controls(Input), DATASET, _FORM)
def _preview(*arguments: Any) -> tuple[str, Any]:
    """Says before the fit which rows it would use, or why it cannot run."""
    *_, dataset, form = arguments
    try:
        spec = _spec(ctx.inputs_list, dataset, form)
        study, names = preview(current().dataset(dataset), spec)
    except InputError as error:
        return "", problem_alert("This model cannot be fitted", error.problems)
    set_props(field("fixed"), {"data": names})
    return f"Uses {study.size}.", notes(study.notes)


@callback(Output({"when": ALL, "is": ALL}, "display"), Input(FIELDS, "value"))
def _show_what_applies(_: list[Any]) -> list[str]:
    values = _by_name(ctx.inputs_list[0])
    return ["flex" if values.get(each["id"]["when"]) == each["id"]["is"] else "none" for each in ctx.outputs_list]


def _arm_codings(name: str, levels: list[str], known: dict[str, Any]) -> list[Any]:
    """The control is asked for unless its name shows it. Effects are against it, unless another group is chosen."""
    control = known[_CONTROL] if known.get(_CONTROL) in levels else recognised_control(levels)
    reference = known[name] if known.get(name) in levels else None
    return [
        fields.control_select(name, levels, control),
        fields.reference_select(name, levels, reference, placeholder="The control"),
    ]


@callback(
    Output("references", "children"),
    Output("references", "display"),
    Output("arm-settings", "display"),
    Input(FIELDS, "value"),
    State(REFERENCES, "value"),
    DATASET,
    _FORM,
)
def _offer_codings(_: list[Any], __: list[Any], dataset: str, form: dict[str, Any]) -> Any:
    """A reference group for each categorical covariate and, where the model has them, a unit for each numeric one."""
    values, table = _by_name(ctx.inputs_list[0]), current().dataset(dataset).covariates
    earlier = dict(current().fit(form["start"]).spec) if form["start"] else {}
    known = earlier.get("references", {}) | earlier.get("per", {}) | {_CONTROL: earlier.get("control")}
    known |= _by_name(ctx.states_list[0])
    controls = []
    for name in _columns(values):
        if name == values.get("arm"):
            controls += _arm_codings(name, list(as_groups(table[name]).cat.categories), known)
        elif isinstance(table[name].dtype, pd.CategoricalDtype):
            levels = list(as_groups(table[name]).cat.categories)
            controls.append(
                fields.reference_select(name, levels, known[name] if known.get(name) in levels else levels[0])
            )
        elif "per" in families()[form["model"]].spec.model_fields and table[name].nunique() > 2:
            controls.append(fields.unit_input(name, 1 if isinstance(known.get(name), str) else known.get(name, 1)))
    unchanged = [(each["id"], each.get("value")) for each in ctx.states_list[0]] == [
        (control.id, control.value) for control in controls
    ]
    return no_update if unchanged else controls, "grid" if controls else "none", "grid" if values.get("arm") else "none"


@callback(
    Output("fixed-values", "children"),
    Input(field("fixed"), "value"),
    State(FIXED_VALUES, "value"),
    _FORM,
    prevent_initial_call=True,
)
def _offer_fixed_values(names: list[str], _: list[float], form: dict[str, Any]) -> list[Any]:
    earlier = current().fit(form["start"]) if form["start"] else None
    known = (earlier.values | earlier.derived(earlier.values) if earlier else {}) | _by_name(ctx.states_list[0])
    return fields.fixed_inputs({name: known.get(name, "") for name in names})


@callback(Output(field("items"), "value"), Input({"subset": ALL}, "n_clicks"), DATASET, prevent_initial_call=True)
def _choose_subset(clicks: list[int], dataset: str) -> Any:
    return irt.subsets(current().dataset(dataset))[ctx.triggered_id["subset"]] if any(clicks) else no_update


@callback(watch.jobs, Input({"run": ALL}, "n_clicks"), *_controls(State), DATASET, _FORM, prevent_initial_call=True)
def _submit(clicks: list[int], *arguments: Any) -> Any:
    if not any(clicks):
        return no_update
    *_, dataset, form = arguments
    workspace = current()
    jobs = _under_way(dataset)
    specs = [_spec(ctx.states_list[:4], dataset, form)]
    done = [make_spec(job.arguments["spec"]) for job in jobs]
    if ctx.triggered_id["run"] == "ladder":
        specs = ladder(specs[0], workspace.dataset(dataset))
        done += [fit.spec for fit in workspace.readable_fits(dataset=dataset).values()]
    record = workspace.get(DatasetRecord, dataset)
    for spec in specs:
        if spec not in done:
            jobs.append(
                workspace.submit("fit", spec.title, record, spec=spec.model_dump(mode="json"), start=form["start"])
            )
    if not jobs:
        go_to("/compare", dataset=dataset)
    return [job.id for job in jobs]


@callback(watch.news, prevent_initial_call=True)
def _on_to_the_results(news: list[Any]) -> None:
    if jobs := finished(news):
        fits = {str(job.result): current().fit(str(job.result)) for job in jobs}
        best = min(fits, key=lambda fit: (-fits[fit].study.observations, fits[fit].aic))
        go_to("/estimates" if len(jobs) == 1 else "/compare", dataset=jobs[0].dataset, fit=best)
