"""A fit as a report, as a file, and as the command that repeats it."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, State, callback, dcc, no_update

import modelcore
from components.parts import card, register_page
from components.report import Source, check_settings, has_checks, report
from modelcore.api.exchange import command
from pages.common.checks import request_checks
from pages.common.selection import FIT, Selected, fit_page
from pages.common.sharing import sharing_card
from pages.common.watch import Watch, finished
from workspace.records import DatasetRecord
from workspace.server import current

register_page(__name__, "/export", "Report and export", "Results", 28, needs_data=False)
watch = Watch("report")
_WITH_SUBJECTS = State("report-subjects", "checked")


def _upload(selected: Selected) -> str | None:
    """Of a fit that can be repeated from its files."""
    has_files = selected.data and not selected.data.about.exported
    return current().get(DatasetRecord, str(selected.record.dataset)).upload if has_files else None


@fit_page("Report and export", "/export")
def layout(selected: Selected) -> list[Any]:
    no_data, about = selected.data is None, {"size": "sm", "c": "dimmed"}
    reporting = card(
        "Report",
        dmc.Text(
            "One HTML file to read or print: the data, methods, estimates, health checks and figures, and what "
            "reproduces them.",
            **about,
        ),
        dmc.Switch(
            id="report-subjects", label="Include each subject's ID and estimates", checked=False, disabled=no_data
        ),
        dmc.Group(dmc.Button("Download the report", id="report-go")),
        watch.layout(),
    )
    exporting = card(
        "The fit as a file",
        dmc.Text(
            "Drop it on the home page of any Symptrace. It holds population results, and nothing of a single patient.",
            **about,
        ),
        dmc.Switch(id="export-rows", label="Include the patients' rows", checked=False, disabled=no_data),
        dmc.Group(dmc.Button("Download the fit", id="export-go", variant="light")),
    )
    cards = [
        dmc.SimpleGrid([reporting, exporting], cols={"base": 1, "sm": 2}),
        dcc.Store(id="report-asked"),  # counts the presses, since the same jobs, or none, would be no news
        dcc.Download(id="report-file"),
        dcc.Download(id="export-file"),
    ]
    if upload := _upload(selected):
        line = command(selected.fit.spec, selected.data.about.mapping, current().upload_names(upload))
        copy = dmc.CopyButton("Copy the command", value=line, copiedChildren="Copied", variant="light")
        cards.append(
            card("The command that repeats it", dmc.Code(line, block=True, className="command"), dmc.Group(copy))
        )
    return [*cards, sharing_card(selected)]


@callback(watch.jobs, Output("report-asked", "data"), Input("report-go", "n_clicks"), FIT, prevent_initial_call=True)
def _check_first(clicks: int, fit: str) -> tuple[list[str], int]:
    selected = Selected.of(fit)
    if not (selected.data and has_checks(selected.fit)):
        return [], clicks
    return [request_checks(fit, **dict(check_settings(selected.fit)))], clicks


@callback(
    Output("report-file", "data"),
    watch.news,
    Input("report-asked", "data"),
    State(watch.jobs.component_id, "data"),
    _WITH_SUBJECTS,
    FIT,
    prevent_initial_call=True,
)
def _report(news: list[Any], clicks: int | None, wanted: list[str], with_subjects: bool, fit: str) -> Any:
    jobs = finished(news)
    if not clicks or [job.id for job in jobs] != wanted:
        return no_update
    selected, source = Selected.of(fit), None
    if upload := _upload(selected):
        files = current().upload_files(upload)
        line = command(selected.fit.spec, selected.data.about.mapping, [name for name, _ in files], with_subjects)
        source = Source.of(line, [content for _, content in files])
    checks = current().result(jobs[0].id) if jobs else None
    return {
        "content": report(selected.fit, selected.record.name, selected.data, checks, source, with_subjects),
        "filename": "report.html",
    }


@callback(
    Output("export-file", "data"),
    Input("export-go", "n_clicks"),
    State("export-rows", "checked"),
    FIT,
    prevent_initial_call=True,
)
def _export(_: int, with_rows: bool, fit: str) -> dict[str, str]:
    selected = Selected.of(fit)
    content = modelcore.export_fit(selected.fit, selected.data if with_rows else None, selected.record.name)
    return {"content": content, "filename": "fit.symptrace.json"}
