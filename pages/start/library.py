"""Everything that is stored: datasets, their fits, and jobs."""

from datetime import datetime, timedelta
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update

from components.parts import address, card, empty_state, health_badge, link_button, page, register_page
from modelcore import Fit
from modelcore.common.words import counted
from pages.common.watch import Watch, describe
from workspace.records import DatasetRecord, FitRecord, Job, Record, ScenarioRecord, Upload
from workspace.server import current

register_page(__name__, "/library", "Library", "Start", 2, needs_data=False)
watch = Watch("library", interval=500)
_KINDS: dict[str, type[Record]] = {
    "upload": Upload,
    "dataset": DatasetRecord,
    "fit": FitRecord,
    "job": Job,
    "scenario": ScenarioRecord,
}


def layout(**_: str) -> dmc.Stack:
    buttons = [
        dmc.Button("Keep", id="library-keep", variant="default"),
        dmc.Button("Delete", id="library-delete", color="red"),
    ]
    days = current().settings.expire_days
    kept = (
        f"This server deletes work after {days:g} days, and fits with their dataset."
        if days
        else "Your work is kept until you delete it."
    )
    return page(
        "Library",
        f"{kept} Click a name to change it.",
        watch.layout([job for job in reversed(current().all(Job)) if job.active]),
        dmc.Stack(id="library-records"),
        dmc.Modal(
            [dmc.Text(id="library-question", size="sm"), dmc.Group(buttons, justify="end", mt="md")],
            id="library-confirm",
            title="Delete for good?",
        ),
        dcc.Store(id="library-doomed"),
        dcc.Store(id="library-deleted"),
    )


def _when(record: Record) -> str:
    """When the record was made or, on a server where work expires, when it will be deleted."""
    if not (days := current().settings.expire_days):
        return f"{datetime.fromtimestamp(record.created):%d %b %Y, %H:%M}"
    if isinstance(record, ScenarioRecord) and record.fit:
        return _when(current().get(FitRecord, record.fit))
    if isinstance(record, FitRecord) and record.dataset:
        return _when(current().get(DatasetRecord, record.dataset))
    return f"Kept until {datetime.fromtimestamp(record.created) + timedelta(days):%d %b %Y, %H:%M}"


def _row(kind: str, record: Record, *details: Any, weight: int = 400) -> dmc.Group:
    name = dmc.TextInput(
        id={"rename": kind, "record": record.id}, value=record.name, debounce=True, variant="unstyled", flex=1, miw=220,
        className="name-input", styles={"input": {"fontWeight": weight}}, **{"aria-label": f"Name of this {kind}"},
    )  # fmt: skip
    when = dmc.Text(_when(record), size="xs", c="dimmed")
    delete = dmc.Button("Delete", id={"delete": kind, "record": record.id}, variant="subtle", color="red", size="xs")
    return dmc.Group([name, *details, when, delete], gap="sm", className=f"row-{kind}")


def _fit_rows(records: list[FitRecord], readable: dict[FitRecord, Fit]) -> list[dmc.Group]:
    rows = []
    for fit in records:
        if fit in readable:
            badge = health_badge(readable[fit].health)
        else:
            badge = dmc.Badge("File lost", color="red", variant="light")
        results = address("/estimates", dataset=fit.dataset, fit=fit.id)
        rows.append(_row("fit", fit, badge, link_button("Results", results, variant="light", size="xs")))
    return rows


def _dataset_card(dataset: DatasetRecord, fits: list[dmc.Group]) -> dmc.Paper:
    button = link_button("Fit a model", address("/fit", dataset=dataset.id), size="xs")
    heading = _row("dataset", dataset, button, weight=600)
    summary = dmc.Text(dataset.summary, size="sm", c="dimmed", px=6)
    return card(None, html.Div([heading, summary]), dmc.Stack(fits, gap=0, pl="md") if fits else None)


@callback(Output("library-records", "children"), watch.news, Input("library-deleted", "data"))
def _records(*_: Any) -> list[Any]:
    workspace = current()
    datasets, readable = workspace.all(DatasetRecord), workspace.readable_fits()
    cards = [
        _dataset_card(dataset, _fit_rows(workspace.all(FitRecord, dataset=dataset.id), readable))
        for dataset in datasets
    ]
    if not cards:
        cards = [
            empty_state("There is no dataset yet.", link_button("Upload a file or open the example", address("/")))
        ]
    waiting = [
        _row("upload", upload, link_button("Import", address("/import", upload=upload.id), variant="light", size="xs"))
        for upload in workspace.all(Upload)
        if upload.id not in {dataset.upload for dataset in datasets}
    ]
    imported = _fit_rows([fit for fit in workspace.all(FitRecord) if not fit.dataset], readable)
    scenarios = [
        _row("scenario", saved, link_button("Open", address("/what-if", scenario=saved.id), variant="light", size="xs"))
        for saved in workspace.all(ScenarioRecord)
    ]
    ended = [
        _row("job", job, dmc.Text(describe(job), size="sm", c="red" if job.status == "failed" else "dimmed", maw=420))
        for job in workspace.all(Job)
        if not job.active and job.kind != "inspect"
    ]
    sections = {
        "Imported fits": imported,
        "What-if scenarios": scenarios,
        "Files not yet imported": waiting,
        "Latest jobs": ended[:20],
    }
    return cards + [card(title, dmc.Stack(rows, gap=0)) if rows else None for title, rows in sections.items()]


@callback(Input({"rename": ALL, "record": ALL}, "value"), prevent_initial_call=True)
def _rename(_: list[str]) -> None:
    if len(ctx.triggered) == 1 and ctx.triggered_id:
        current().rename(_KINDS[ctx.triggered_id["rename"]], ctx.triggered_id["record"], ctx.triggered[0]["value"])


@callback(
    Output("library-doomed", "data"),
    Output("library-question", "children"),
    Output("library-confirm", "opened"),
    Input({"delete": ALL, "record": ALL}, "n_clicks"),
    prevent_initial_call=True,
)
def _ask(_: list[int]) -> Any:
    if not ctx.triggered[0]["value"]:
        return no_update
    kind, record = ctx.triggered_id["delete"], ctx.triggered_id["record"]
    fits = [fit.id for fit in current().all(FitRecord, dataset=record)]
    name = current().get(_KINDS[kind], record).name
    scenarios = [scenario for scenario in current().all(ScenarioRecord) if scenario.fit in (record, *fits)]
    lost = [counted(len(records), noun) for noun, records in (("fit", fits), ("scenario", scenarios)) if records]
    along = f", with its {' and '.join(lost)}" if lost else ""
    return [kind, record], f"The {kind} “{name}” will be deleted{along}.", True


@callback(
    Output("library-deleted", "data"),
    Output("library-confirm", "opened", allow_duplicate=True),
    Input("library-delete", "n_clicks"),
    Input("library-keep", "n_clicks"),
    State("library-doomed", "data"),
    prevent_initial_call=True,
)
def _delete(_: int, __: int, doomed: list[str]) -> tuple[Any, bool]:
    if ctx.triggered_id == "library-keep":
        return no_update, False
    current().delete(_KINDS[doomed[0]], doomed[1])
    return doomed, False
