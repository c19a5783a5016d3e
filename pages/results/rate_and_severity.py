"""What covariates and treatment do to the rate and the severity of events."""

from typing import Any

import pandas as pd
from dash import callback, no_update

import modelcore
from components import view
from components.figures.events import INTERACTIONS, forest_figure, interaction_figure
from components.parts import empty_state, register_page
from pages.common.selection import Selected, fit_page
from pages.common.watch import Watch, finished
from workspace.server import current

register_page(__name__, "/ratios", "Rate and severity", "Results", 24, view="rate_and_severity", needs_data=False)
watch = Watch("analyses")


@fit_page("Rate and severity", "/ratios")
def layout(selected: Selected) -> list[Any]:
    record, fit = selected
    table, has_data = modelcore.ratios(fit), bool(record.dataset)
    jobs = [current().request("analyses", f"Other analyses of {record.name}", record)] if has_data else []
    reading = (
        "The same fit with death counted the other way, and with rate and severity fitted separately. CVs are of the "
        "subjects' estimates."
    )
    last = [view.view("sensitivity", "Sensitivity analyses", reading, watch.layout(jobs))] if has_data else []
    if table.empty:
        return [empty_state("This fit has no covariates and no treatment.", selected.refit_link("Add some")), *last]
    readings = {
        "ratios": "A hazard ratio below 1 means fewer events, and an odds ratio below 1 that fewer of them are severe.",
        "ratio-table": "An acceleration factor of 2 means that the same events take twice as long.",
        "conventional": ("The same terms, by negative-binomial regression of the counts and Cox of the first event."),
    }
    return [
        view.view("ratios", "Effects at a glance", readings["ratios"], first=view.content(table, forest_figure(table))),
        view.view(
            "ratio-table",
            "Hazard ratios, acceleration factors and odds ratios",
            readings["ratio-table"],
            first=view.content(table),
        ),
        _interactions(modelcore.interactions(fit)),
        view.view("conventional", "Conventional analyses", readings["conventional"]) if has_data else None,
        *last,
    ]


def _interactions(table: pd.DataFrame) -> Any:
    if table.empty:
        return None
    first = view.content(table.dropna(axis=1, how="all"), interaction_figure(table))
    return view.view("interactions", "The treatment's effect in different patients", INTERACTIONS, first=first)


def _result(news: list[Any], name: str) -> Any:
    return view.content(current().result(jobs[0].id)[name]) if (jobs := finished(news)) else no_update


@callback(view.output("conventional"), watch.news, prevent_initial_call=True)
def _conventional(news: list[Any]) -> Any:
    return _result(news, "conventional")


@callback(view.output("sensitivity"), watch.news, prevent_initial_call=True)
def _sensitivity(news: list[Any]) -> Any:
    return _result(news, "sensitivity")
