"""The patients of a study: a list to sort, and one of them over time."""

from typing import Any

from dash import Input, Output, callback, no_update

import modelcore
from components import view
from components.figures.patients import answers_heatmap, course_figure
from components.parts import register_page, select, switch_between
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/patients", "Patients", "Explore", 8, view="patients")


@fit_page("Patients", "/patients")
def layout(selected: Selected) -> list[Any]:
    table = modelcore.patient_list(selected.fit, selected.data, selected.estimates)
    table = table.sort_values(table.filter(regex="points.a.year").columns[-1], ascending=False)
    reading = (
        "The fastest progressors are on top. Click a heading to sort, or a row to see that patient. Percentiles are at "
        "baseline. A misfit well above 1 means answers that the model does not expect."
    )
    chosen = select("patient", "Patient", table["patient"], table["patient"].iloc[0], searchable=True, limit=50, w=240)
    scale = switch_between("patient-scale", {"points": "Total score", "severity": "Severity θ"})
    projection = (
        "The projection carries this patient's own trend on. The band is that of the trend, not of single days."
    )
    return [
        view.view("patients", "Who to look at", reading, first=view.content(table, most_rows=7), selectable=True),
        view.view("patient-course", "This patient's course", projection, chosen, scale),
        view.view("patient-answers", "This patient's answers", "A row for each item. An empty cell was not answered."),
    ]


@callback(Output("patient", "value"), view.selection("patients"), prevent_initial_call=True)
def _pick(rows: list[dict[str, Any]] | None) -> Any:
    return rows[0]["0"] if rows else no_update


@callback(
    view.output("patient-course"),
    view.output("patient-answers"),
    Input("patient", "value"),
    Input("patient-scale", "value"),
    FIT,
)
def _show(subject: str, scale: str, fit: str) -> tuple[dict[str, Any], dict[str, Any]]:
    selected = Selected.of(fit)
    tables = modelcore.patient(selected.fit, selected.data, subject)
    unit = selected.fit.time_unit
    events = [
        f"The first symptom-defined exacerbation began on day {day:.0f} ({name})."
        for day, name in tables["event"].to_numpy()
    ]
    return (
        view.content(tables["course"], course_figure(tables, scale, unit), "".join(events)),
        view.content(
            tables["answers"].reset_index(allow_duplicates=True),
            answers_heatmap(tables, selected.score_colours, unit, selected.fit.has_symptom_events),
            own_names=True,
        ),
    )
