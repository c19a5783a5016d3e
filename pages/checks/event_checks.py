"""Observed events against simulated ones."""

from typing import Any

from dash import Input, callback

from components import view
from components.figures import events
from components.parts import card, register_page, select
from pages.common.checks import request_checks
from pages.common.selection import FIT, Selected, fit_page
from pages.common.watch import Watch
from workspace.server import current

register_page(__name__, "/event-checks", "Event checks", "Checks", 29, view="event_checks")
watch = Watch("event-checks")
_VIEWS = {
    "cumulative": (
        "Events over time",
        "Lines are the data. Bands hold 95% of 1,000 studies simulated over the same follow-up.",
    ),
    "first-event": (
        "Time to the first event",
        "The share of patients who have had an event. The line should mostly stay inside its band.",
    ),
    "event-counts": (
        "How many events patients have",
        "Too many patients with none and with many points to differences that the model lacks.",
    ),
}


@fit_page("Event checks", "/event-checks")
def layout(selected: Selected) -> list[Any]:
    kept = {"persistence": selected.record.id, "persistence_type": "session"}
    by = select(
        "events-by",
        "By",
        selected.data.covariates,
        selected.group_column,
        placeholder="Everyone together",
        w=240,
        **kept,
    )
    return [card(None, by, watch.layout()), *(view.view(name, *words) for name, words in _VIEWS.items())]


@callback(watch.jobs, Input("events-by", "value"), FIT)
def _simulate(by: str | None, fit: str) -> list[str]:
    return [request_checks(fit, stratify=by)]


@callback(*map(view.output, _VIEWS), watch.news, prevent_initial_call=True)
def _draw(news: list[Any]) -> list[Any]:
    if not news or (tables := current().result(news[0][0])) is None:
        return [None] * len(_VIEWS)
    cumulative, first, counts = (tables[name] for name in ("cumulative", "first_event", "counts"))
    return [
        view.content(cumulative.rename(columns={"x": "day"}), events.cumulative_figure(cumulative, tables["at_risk"])),
        view.content(first.rename(columns={"x": "day"}), events.first_event_figure(first)),
        view.content(counts.rename(columns={"x": "events"}), events.counts_figure(counts)),
    ]
