"""Who was in the study."""

from typing import Any

from dash import Input, callback

from components import view
from components.parts import register_page, select
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/baseline", "Baseline table", "Results", 19, view="baseline_table")


@fit_page("Baseline table", "/baseline")
def layout(selected: Selected) -> list[Any]:
    reading = "Mean (SD) or count (%) at baseline. p compares the groups: Welch's test for numbers, χ² for counts."
    by = select("baseline-by", "By", selected.data.covariates, selected.group_column, placeholder="Everyone together")
    return [view.view("baseline", "The subjects of this fit", reading, by)]


@callback(view.output("baseline"), Input("baseline-by", "value"), FIT)
def _table(by: str | None, fit: str) -> dict[str, Any]:
    selected = Selected.of(fit)
    if selected.family.baseline_table is None:
        raise selected.family.lacks("baseline table")
    return view.content(selected.family.baseline_table(selected.fit, selected.data, by))
