"""What a dataset holds, and what import did to it, before any fit."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, callback, dcc

import modelcore
from components import view
from components.figures import data_report as figures
from components.figures.style import score_colours
from components.parts import address, card, figures_row, folded, link_button, notes, register_page, select
from modelcore.data.arms import treatment_column
from modelcore.families.form import possible_arms
from pages.common.downloads import Download
from pages.common.selection import DATASET, dataset_page
from workspace.records import DatasetRecord
from workspace.server import UPLOAD_ROUTE, current

register_page(__name__, "/data", "Data report", "Start", 1, needs_data=False)
download = Download("changes")


@dataset_page("Data report", "/data")
def layout(record: DatasetRecord, _: dict[str, str]) -> list[Any]:
    data = current().dataset(record.id)
    tables = current().remembered(record, modelcore.data_report, None)
    groups = possible_arms(data)
    by = select(
        "report-by",
        None,
        groups,
        treatment_column(groups),
        placeholder="Everyone together",
        disabled=not groups,
        leftSection=dmc.Text("By", size="sm"),
        **{"aria-label": "By"},
    )
    top = card(
        None,
        figures_row(dict(tables["summary"].to_numpy())),
        dmc.Group([link_button("Fit a model", address("/fit", dataset=record.id)), by], justify="space-between"),
    )
    views = [
        view.view(
            "missing",
            "Follow-up and missing answers" if "scores" in tables else "Follow-up",
            "A subject counts as in the study until their last record.",
        )
    ]
    if "scores" in tables:
        scores = view.content(tables["scores"], figures.scores_figure(tables["scores"], score_colours(data.items)))
        limits = (
            "The shares of an item's answers at its lowest and highest score. An item that is nearly all one or the "
            "other says little."
        )
        views += [
            view.view(
                "totals",
                "Totals over time",
                "Means of the subjects still answering, over some single subjects. A total needs every item.",
            ),
            view.view("frequencies", "How often each score was given", "Over all subjects and times.", first=scores),
            view.view("floor-ceiling", "Floor and ceiling", limits, first=view.content(tables["items"])),
        ]
    else:
        views += [
            view.view(
                "counts",
                "Events for each subject",
                "Follow-up differs between subjects, so compare groups by their rates.",
            ),
            view.view("event-rates", "Rates and grades", "Crude rates: events over years at risk."),
        ]
    reading = "Mean (SD) or count (%). p compares the groups: Welch's test for numbers, χ² for counts."
    return [top, _account(record, data), *views, view.view("characteristics", "At baseline", reading)]


def _account(record: DatasetRecord, data: Any) -> dmc.Paper:
    about, small = data.about, {"variant": "light", "size": "xs"}
    buttons = [
        dmc.Button("Download the changed rows", id="report-changes", **small) if about.changes else None,
        link_button(
            "Change how the file is read",
            address("/import", upload=record.upload, like=record.id),
            variant="light",
            size="xs",
        ),
        dmc.Button("Download the settings", id="report-mapping", **small),
        link_button(
            "Download as a template" if about.simulated else "Download the file",
            address(f"{UPLOAD_ROUTE}/{record.upload}"),
            refresh=True,
            variant="light",
            size="xs",
        ),
    ]
    if about.exported:  # it came with a fit, so there is no reading to change or repeat
        buttons = buttons[-1:]
    unusable = notes([f"{name}: {why}" for name, why in about.unusable.items()])
    return card(
        "What import did",
        notes(about.notes or ["Every row was taken as it is."]),
        folded("Columns that cannot be covariates", unusable) if about.unusable else None,
        dmc.Group(buttons, gap="xs"),
        download.layout(),
        dcc.Download(id="report-mapping-file"),
    )


def _tables(dataset: str, by: str | None) -> tuple[dict[str, Any], str]:
    tables = current().remembered(current().get(DatasetRecord, dataset), modelcore.data_report, by)
    return tables, figures.time_unit(tables["missing"])


@callback(view.output("missing"), view.output("characteristics"), Input("report-by", "value"), DATASET)
def _of_any_study(by: str | None, dataset: str) -> tuple[Any, Any]:
    tables, unit = _tables(dataset, by)
    figure = figures.missing_figure(tables["missing"], unit)
    return view.content(tables["missing"], figure), view.content(tables["baseline"])


@callback(view.output("totals"), Input("report-by", "value"), DATASET)
def _of_answers(by: str | None, dataset: str) -> dict[str, Any]:
    tables, unit = _tables(dataset, by)
    if tables["totals"].empty:
        return view.content(tables["totals"], note="No row has every item answered.")
    return view.content(tables["totals"], figures.totals_figure(tables["totals"], tables["individuals"], unit))


@callback(view.output("counts"), view.output("event-rates"), Input("report-by", "value"), DATASET)
def _of_events(by: str | None, dataset: str) -> tuple[Any, Any]:
    tables, _ = _tables(dataset, by)
    return view.content(tables["counts"], figures.counts_figure(tables["counts"])), view.content(tables["rates"])


@callback(download.jobs, Input("report-changes", "n_clicks"), DATASET, prevent_initial_call=True)
def _changed_rows(_: int, dataset: str) -> list[str]:
    return [current().submit("changes", "Listing the changed rows", current().get(DatasetRecord, dataset)).id]


@callback(
    Output("report-mapping-file", "data"), Input("report-mapping", "n_clicks"), DATASET, prevent_initial_call=True
)
def _mapping(_: int, dataset: str) -> dict[str, str]:
    mapping = current().dataset(dataset).about.mapping
    return {"content": mapping.model_dump_json(indent=2, exclude_defaults=True), "filename": "mapping.json"}
