"""The residual correlation heatmap."""

from typing import Any

from dash import callback, no_update

from components import view
from components.figures.correlations import heatmap
from components.parts import register_page
from pages.common.selection import Selected, fit_page
from pages.common.watch import Watch, finished
from workspace.server import current

register_page(__name__, "/residuals", "Residuals", "Checks", 31, view="residuals")
watch = Watch("residuals")


@fit_page("Residuals", "/residuals")
def layout(selected: Selected) -> list[Any]:
    job = current().request("residuals", f"Residuals of {selected.record.name}", selected.record)
    return [
        view.view(
            "residuals",
            "What the model leaves unexplained",
            "Off the diagonal, red marks items that move together beyond what severity explains. On it, blue marks "
            "an item whose consecutive answers are more alike than in simulations (lag-1 correlation, simulated "
            "minus observed).",
            watch.layout([job]),
        ),
        view.view("lag-1", "Consecutive residuals", "The two lag-1 correlations behind each cell of the diagonal."),
    ]


@callback(view.output("residuals"), view.output("lag-1"), watch.news, prevent_initial_call=True)
def _draw(news: list[Any]) -> Any:
    if not (jobs := finished(news)):
        return no_update
    tables = current().result(jobs[0].id)
    figure = heatmap(tables["correlations"], "lag 1, simulated − observed")
    return view.content(tables["correlations"], figure), view.content(tables["lagged"])
