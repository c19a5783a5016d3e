"""Who was in the study."""

from typing import Any

from dash import Input, callback

from components import view
from components.parts import register_page, select
from modelcore import Histories
from modelcore.families.rate_severity import results
from modelcore.irt.baseline import baseline_table
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/baseline", "Baseline table", "Results", 19)


@fit_page("Baseline table", "/baseline")
def layout(selected: Selected) -> list[Any]:
    reading = "Mean (SD) or count (%) at baseline. p compares the groups: Welch's test for numbers, χ² for counts."
    by = select("baseline-by", "By", selected.data.covariates, selected.group_column, placeholder="Everyone together")
    return [view.view("baseline", "The subjects of this fit", reading, by)]


@callback(view.output("baseline"), Input("baseline-by", "value"), FIT)
def _table(by: str | None, fit: str) -> dict[str, Any]:
    selected = Selected.of(fit)
    table: Any = results.baseline_table if isinstance(selected.data, Histories) else baseline_table
    return view.content(table(selected.fit, selected.data, by))
