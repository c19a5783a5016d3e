"""Choose a model for a dataset, and fit it."""

from typing import Any, cast

import dash
import dash_mantine_components as dmc
import pandas as pd
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update, set_props

from components import diary_form
from components.diary_form import FIELDS, FIXED_VALUES, INHERITED, PUBLISHED, REFERENCES, field
from components.parts import address, card, health_badge, link_button, notes, problem_alert
from modelcore import InputError, ladder
from modelcore.api import make_spec
from modelcore.base import Problem, counted
from modelcore.families import FAMILIES
from modelcore.families.irt_markov.model import DiarySpec
from modelcore.fits import Spec
from modelcore.variables import as_groups
from pages.common.selection import DATASET, Selected, dataset_page
from pages.common.shell import go_to
from pages.common.watch import Watch, finished
from workspace.records import DatasetRecord, FitRecord, Job
from workspace.server import UPLOAD_ROUTE, current

dash.register_page(
    __name__, path="/fit", name="Fit a model", title="Fit a model · Symptrace", section="Model", order=10
)
watch = Watch("fitting")
_START = State("fit-start", "data")


@dataset_page("Fit a model", "/fit")
def layout(record: DatasetRecord, query: dict[str, str]) -> list[Any]:
    workspace = current()
    data, fits = workspace.dataset(record.id), workspace.all(FitRecord, dataset=record.id)
    start = next((fit for fit in fits if fit.id == query.get("start")), None)
    datasets = {each.id: each.name for each in workspace.all(DatasetRecord)}
    saved = {fit.id: f"{datasets[fit.dataset]}: {fit.name}" for fit in workspace.all(FitRecord)}
    buttons = [
        dmc.Button("Fit", id={"run": "one"}, miw=110),
        dmc.Button("Fit the paper's six variants", id={"run": "ladder"}, variant="light"),
        dmc.Text(id="fit-size", size="sm", c="dimmed"),
    ]
    model = card(
        "IRT-Markov model",
        dmc.Text(
            f"Starting from the settings and estimates of “{start.name}”."
            if start
            else "The defaults are the final model of Germovsek et al. (2019). No starting values are needed.",
            size="sm",
            c="dimmed",
        ),
        *diary_form.form(data, _earlier_spec(start.id if start else None), saved),
        html.Div(id="fit-preview"),
        dmc.Group(buttons),
    )
    source = [
        link_button(
            "Change how the file is read",
            address("/import", upload=record.upload, dataset=record.id),
            variant="light",
            size="xs",
        ),
        link_button(
            "Download as a template" if data.about.simulated else "Download the file",
            f"{UPLOAD_ROUTE}/{record.upload}",
            True,
            "light",
            "xs",
        ),
    ]
    return [
        watch.layout([job for job in reversed(workspace.all(Job, kind="fit", dataset=record.id)) if job.active]),
        model,
        card("Fits of this dataset", dmc.Stack([_fit_row(fit) for fit in fits], gap=6)) if fits else None,
        card(
            "The data",
            notes(
                [
                    *data.about.notes,
                    *(f"{name} cannot be a covariate. {why}" for name, why in data.about.unusable.items()),
                ]
            ),
            dmc.Group(source),
        ),
        dcc.Store(id="fit-start", data=start.id if start else None),
    ]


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


def _earlier_spec(start: str | None) -> DiarySpec:
    return cast(DiarySpec, current().fit(start).spec) if start else DiarySpec()


def _by_name(controls: list[dict[str, Any]]) -> dict[str, Any]:
    return {next(iter(each["id"].values())): each["value"] for each in controls if "value" in each}


def _spec(controls: list[list[dict[str, Any]]], start: str | None) -> Spec:
    """From the values of the form's fields, its switches, the fixed values and the reference groups."""
    fields, switches, fixed, references = map(_by_name, controls)
    values = (
        dict.fromkeys(("arm", "items_from"))
        | switches
        | {name: value for name, value in fields.items() if value is not None}
    )
    source = values["items_from"]
    if source == INHERITED:
        source = _earlier_spec(start).items_from
    elif source not in (None, PUBLISHED):
        record, fit = Selected.of(source)
        source = fit.item_bank(f"The fit “{record.name}”")
    if blank := [name for name in values["fixed"] if fixed.get(name) in (None, "")]:
        raise InputError(
            *(Problem(cause=f"{name} has no value yet.", remedy="Type the value to fix it at.") for name in blank)
        )
    return make_spec(diary_form.settings(values, fixed, references, source))


def _controls(kind: type[Input] | type[State]) -> list[Any]:
    return [kind(FIELDS, "value"), kind(FIELDS, "checked"), kind(FIXED_VALUES, "value"), kind(REFERENCES, "value")]


@callback(Output("fit-size", "children"), Output("fit-preview", "children"), *_controls(Input), DATASET, _START)
def _preview(*arguments: Any) -> tuple[str, Any]:
    """Says before the fit which rows it would use, or why it cannot run."""
    *_, dataset, start = arguments
    try:
        spec = _spec(ctx.inputs_list, start)
        study, names = FAMILIES[spec.model].preview(current().dataset(dataset), spec)
    except InputError as error:
        return "", problem_alert("This model cannot be fitted", error.problems)
    set_props(field("fixed"), {"data": names})
    return f"Uses {counted(study.subjects, 'subject')} and {counted(study.observations, 'answer')}.", notes(study.notes)


@callback(
    Output("references", "children"),
    Output("references", "display"),
    Output("arm-settings", "display"),
    Input(field("covariates"), "value"),
    Input(field("arm"), "value"),
    State(REFERENCES, "value"),
    DATASET,
    _START,
)
def _offer_references(
    covariates: list[str], arm: str | None, _: list[str], dataset: str, start: str | None
) -> tuple[Any, ...]:
    table = current().dataset(dataset).covariates
    grouped = [name for name in covariates if isinstance(table[name].dtype, pd.CategoricalDtype)] + (
        [arm] if arm else []
    )
    levels = {name: as_groups(table[name]).cat.categories for name in grouped}
    chosen = (
        {name: own[0] for name, own in levels.items()} | _earlier_spec(start).references | _by_name(ctx.states_list[0])
    )
    return diary_form.reference_selects(levels, chosen), "grid" if levels else "none", "grid" if arm else "none"


@callback(
    Output("fixed-values", "children"),
    Input(field("fixed"), "value"),
    State(FIXED_VALUES, "value"),
    _START,
    prevent_initial_call=True,
)
def _offer_fixed_values(names: list[str], _: list[float], start: str | None) -> list[Any]:
    earlier = current().fit(start) if start else None
    known = (earlier.values | earlier.derived(earlier.values) if earlier else {}) | _by_name(ctx.states_list[0])
    return diary_form.fixed_inputs({name: known.get(name, "") for name in names})


@callback(Output(field("items"), "value"), Input({"subset": ALL}, "n_clicks"), DATASET, prevent_initial_call=True)
def _choose_subset(clicks: list[int], dataset: str) -> Any:
    return diary_form.subsets(current().dataset(dataset))[ctx.triggered_id["subset"]] if any(clicks) else no_update


@callback(watch.jobs, Input({"run": ALL}, "n_clicks"), *_controls(State), DATASET, _START, prevent_initial_call=True)
def _submit(clicks: list[int], *arguments: Any) -> Any:
    if not any(clicks):
        return no_update
    *_, dataset, start = arguments
    workspace, spec = current(), _spec(ctx.states_list[:4], start)
    record = workspace.get(DatasetRecord, dataset)
    under_way = [job for job in reversed(workspace.all(Job, kind="fit", dataset=dataset)) if job.active]
    specs = [spec]
    if ctx.triggered_id["run"] == "ladder":
        fitted = [workspace.fit(fit.id).spec for fit in workspace.all(FitRecord, dataset=dataset)]
        specs = [variant for variant in ladder(spec) if variant not in fitted]
    specs = [each for each in specs if each not in [make_spec(job.arguments["spec"]) for job in under_way]]
    jobs = under_way + [
        workspace.submit("fit", each.title, record, spec=each.model_dump(mode="json"), start=start) for each in specs
    ]
    if not jobs:
        go_to("/compare", dataset=dataset)
    return [job.id for job in jobs]


@callback(watch.news, prevent_initial_call=True)
def _on_to_the_results(news: list[Any]) -> None:
    if jobs := finished(news):
        best = min(jobs, key=lambda job: current().fit(str(job.result)).aic)
        go_to("/estimates" if len(jobs) == 1 else "/compare", dataset=best.dataset, fit=best.result)
