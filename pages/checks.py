"""Visual predictive checks."""

from typing import Any

import dash
import dash_mantine_components as dmc
from dash import Input, Output, callback, no_update

from components import view
from components.figures import vpc
from components.parts import card, select, switch_between
from modelcore.diagnostics.bands import share_inside
from modelcore.diagnostics.vpc import CheckSettings
from modelcore.instruments import instruments
from modelcore.irt.totals import LOGIT_SCALE
from pages.common.checks import request_checks
from pages.common.selection import FIT, Selected, fit_page
from pages.common.watch import Watch
from workspace.records import Job
from workspace.server import current

dash.register_page(
    __name__,
    path="/checks",
    name="Predictive checks",
    title="Predictive checks · Symptrace",
    section="Checks",
    order=30,
)
watch = Watch("checks")
_KINDS = {
    "scores": "Scores",
    "item_scores": "Scores by item",
    "transitions": "Transitions",
    "totals": "Total score",
    "spread": "Day-to-day spread",
}
_READINGS = {
    "scores": "The share of all answers with each score.",
    "item_scores": "The share of each item's answers with each score.",
    "transitions": (
        "The share of consecutive answers to an item that go from one score to another. Without Markov elements, a "
        "model predicts too many changes."
    ),
    "totals": "Percentiles of the total, on days with every item answered.",
    "spread": (
        "How much a subject's total varies within a bin. A line above the band points to good and bad days that all "
        "items share, which the model lacks."
    ),
}
_SETTINGS = ("against", "stratify", "bins", "replicates", "seed")


@fit_page("Predictive checks", "/checks")
def layout(selected: Selected) -> list[Any]:
    fit, covariates, default = selected.fit, selected.data.covariates, CheckSettings()
    kept = {"persistence": selected.record.dataset, "persistence_type": "session"}  # a reload finds the same job
    number = {"debounce": 400, "w": 110, "allowDecimal": False, "allowNegative": False, **kept}
    settings = [
        select("checks-against", "Against", covariates.select_dtypes("number"), placeholder="Time", w=170, **kept),
        select("checks-stratify", "Stratified by", covariates, placeholder="Nothing", w=170, **kept),
        dmc.NumberInput(id="checks-bins", label="Bins", value=default.bins, min=1, max=40, **number),
        dmc.NumberInput(
            id="checks-replicates", label="Replicates", value=default.replicates, min=1, max=5000, step=100, **number
        ),
        dmc.NumberInput(id="checks-seed", label="Seed", value=default.seed, **number),
    ]
    scores = sorted({str(score) for item in fit.items for score in item.scores}, key=int)
    instrument = instruments().get(fit.instrument)
    on_logit = instrument and instrument.logit_total and len(fit.items) == len(instrument.items)
    scales = {"logit_totals": LOGIT_SCALE.capitalize(), "totals": "Raw points"}
    hidden = {"display": "none", "label": None}
    details = [
        switch_between("checks-kind", _KINDS),
        select(
            "checks-item",
            **hidden,
            labels=[item.title for item in fit.items],
            placeholder="All items",
            searchable=True,
            w=260,
            **{"aria-label": "Item"},
        ),
        select(
            "checks-from",
            **hidden,
            labels={score: f"From {score}" for score in scores},
            value=scores[0] if len(scores) > 7 else None,
            placeholder="From every score",
            **{"aria-label": "Previous score"},
        ),
        select(
            "checks-scale",
            **hidden,
            labels=scales,
            value="logit_totals" if on_logit else "totals",
            w=240,
            **{"aria-label": "Scale"},
        ),
    ]
    reading = (
        "Lines are the data. Bands hold 95% of studies simulated from the fit on the same schedule, so the lines "
        "should mostly stay inside."
    )
    return [
        card(None, dmc.Group(settings, align="end")),
        view.view("vpc", "Does the model reproduce the data?", reading, *details, watch.layout()),
    ]


@callback(watch.jobs, *(Input(f"checks-{name}", "value") for name in _SETTINGS), FIT)
def _simulate(*arguments: Any) -> Any:
    *values, fit = arguments
    return no_update if "" in values else [request_checks(fit, **dict(zip(_SETTINGS, values, strict=True)))]


@callback(*(Output(f"checks-{name}", "display") for name in ("item", "from", "scale")), Input("checks-kind", "value"))
def _offer_details(kind: str) -> list[str]:
    return ["block" if kind == own else "none" for own in ("item_scores", "transitions", "totals")]


@callback(
    view.output("vpc"),
    watch.news,
    *(Input(f"checks-{name}", "value") for name in ("kind", "item", "from", "scale")),
    FIT,
)
def _draw(news: list[Any], kind: str, item: str | None, previous: str | None, scale: str, fit: str) -> Any:
    if not news or (tables := current().result(news[0][0])) is None:
        return None
    selected, table = Selected.of(fit), tables[scale if kind == "totals" else kind]
    x_title = current().get(Job, news[0][0]).arguments["settings"]["against"] or "Days since baseline"
    if table.empty:
        return view.content(table, note="These data have too few complete or consecutive answers for this check.")
    if kind == "scores":
        figure = vpc.scores_figure(table, x_title)
    elif kind == "item_scores":
        table = table[table["item"] == item] if item else table
        figure = vpc.item_scores_figure(table, x_title, selected.score_colours)
    elif kind == "transitions":
        table = table[table["from"] == int(previous)] if previous else table
        figure = vpc.transitions_figure(table, x_title)
    elif kind == "totals":
        unit = LOGIT_SCALE if scale == "logit_totals" else "raw points"
        table = table.assign(scale=unit)
        figure = vpc.totals_figure(table, x_title, f"Total of {len(selected.fit.items)} items ({unit})")
    else:
        figure = vpc.spread_figure(table, x_title)
    note = f"{_READINGS[kind]} {share_inside(table):.0%} of the observed points lie inside their bands."
    return view.content(table.rename(columns={"x": x_title if x_title not in table else "x"}), figure, note)
