"""Visual predictive checks."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, callback, no_update

from components import view
from components.figures import proportions, vpc
from components.parts import card, domain_switch, register_page, select, switch_between
from modelcore.data.mapping import DAYS_IN
from modelcore.diagnostics.bands import share_inside
from modelcore.diagnostics.settings import CheckSettings
from pages.common.checks import request_checks
from pages.common.selection import FIT, Selected, fit_page
from pages.common.watch import Watch
from workspace.records import Job
from workspace.server import current

register_page(__name__, "/checks", "Predictive checks", "Checks", 30, view="predictive_checks")
watch = Watch("checks")
_KINDS = {
    "scores": ("Scores", "The share of all answers with each score."),
    "item_scores": ("By item", "The share of each item's answers with each score."),
    "transitions": (
        "Transitions",
        "The share of consecutive answers to an item that go from one score to another. A model without Markov "
        "elements often predicts too many changes.",
    ),
    "totals": ("Total score", "Percentiles of the total, where every item was answered."),
    "spread": (
        "Day-to-day spread",
        "How much a subject's total varies within a bin. A line above the band points to good and bad days that all "
        "items share, which the model lacks.",
    ),
    "mirror": ("Mirror", "Each item's scores over the whole study. The two sides should mirror each other."),
    "proportions": (
        "Proportions",
        "A dot for each score of each item, over the whole study. They should lie on the diagonal.",
    ),
}
_SETTINGS = ("against", "stratify", "bins", "replicates", "seed")


@fit_page("Predictive checks", "/checks")
def layout(selected: Selected) -> list[Any]:
    fit, data, default = selected.fit, selected.data, CheckSettings()
    kept = {"persistence": selected.record.id, "persistence_type": "session"}  # a reload finds the same job
    number = {"debounce": 400, "w": 110, "allowDecimal": False, "allowNegative": False, **kept}
    is_diary = fit.has_symptom_events
    settings = [
        select("checks-against", "Against", data.covariates.select_dtypes("number"), placeholder="Time", w=170, **kept),
        select(
            "checks-stratify",
            "Stratified by",
            data.covariates,
            selected.group_column,
            placeholder="Nothing",
            w=170,
            **kept,
        ),
        dmc.NumberInput(id="checks-bins", label="Bins", value=selected.family.check_bins, min=1, max=40, **number),
        dmc.NumberInput(
            id="checks-replicates", label="Replicates", value=default.replicates, min=1, max=5000, step=100, **number
        ),
        dmc.NumberInput(id="checks-seed", label="Seed", value=default.seed, **number),
    ]
    scores = {str(score): f"From {score}" for score in sorted({score for item in fit.items for score in item.scores})}
    whole = data.instrument and data.instrument.total_columns and len(fit.items) == len(data.instrument.items)
    scales = {"logit_totals": f"On the {selected.scale_name}"} if is_diary else {}

    def detail(name: str, label: str, labels: Any, value: str | None = None, **props: Any) -> dmc.Select:
        return select(f"checks-{name}", None, labels, value, display="none", w=250, **props, **{"aria-label": label})

    details = [
        switch_between(
            "checks-kind", {kind: label for kind, (label, _) in _KINDS.items() if is_diary or kind != "spread"}
        ),
        domain_switch("checks-domain", fit.severities),
        detail("item", "Item", [item.title for item in fit.items], placeholder="All items", searchable=True),
        detail(
            "from",
            "Previous score",
            scores,
            next(iter(scores)) if len(scores) > 7 else None,
            placeholder="From every score",
        ),
        detail("scale", "Scale", scales | {"totals": "Raw points"}, "logit_totals" if whole and is_diary else "totals"),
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
    return ["block" if kind == detailed else "none" for detailed in ("item_scores", "transitions", "totals")]


@callback(
    view.output("vpc"),
    watch.news,
    *(Input(f"checks-{name}", "value") for name in ("kind", "domain", "item", "from", "scale")),
    FIT,
)
def _draw(news: list[Any], kind: str, domain: str, item: str | None, previous: str | None, scale: str, fit: str) -> Any:
    if not news or (tables := current().result(news[0][0])) is None:
        return None
    selected = Selected.of(fit)
    table = tables[{"totals": scale, "mirror": "proportions"}.get(kind, kind)]
    if kind == "item_scores" and item:
        table = table[table["item"] == item]
    elif kind != "totals":
        table = table[table["domain"] == (domain or "")]
    if kind == "transitions" and previous:
        table = table[table["from"] == int(previous)]
    if table.empty:
        return view.content(table, note="These data have too few complete or consecutive answers for this check.")
    x_title = current().get(Job, news[0][0]).arguments["settings"]["against"]
    unit = selected.fit.time_unit
    if "x" in table and not x_title:
        x_title = f"{unit.capitalize()} since baseline"
        table = table.assign(x=table["x"] / DAYS_IN[unit])
    if kind == "totals" and "scale" not in table:
        table = table.assign(scale="raw points")
    draw = {
        "scores": lambda: vpc.scores_figure(table, x_title),
        "item_scores": lambda: vpc.item_scores_figure(table, x_title, selected.score_colours),
        "transitions": lambda: vpc.transitions_figure(table, x_title),
        "totals": lambda: vpc.totals_figure(table, x_title, f"Total ({table['scale'].iloc[0]})"),
        "spread": lambda: vpc.spread_figure(table, x_title),
        "mirror": lambda: proportions.mirror_figure(table, selected.score_colours),
        "proportions": lambda: proportions.scatter_figure(table, selected.score_colours),
    }
    note = f"{_KINDS[kind][1]} {share_inside(table):.0%} of the observed values lie inside their bands."
    return view.content(table.rename(columns={"x": x_title if x_title not in table else "x"}), draw[kind](), note)
