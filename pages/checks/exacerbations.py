"""Symptom-defined exacerbations, observed against simulated, for two fits side by side."""

from typing import Any, cast

import dash_mantine_components as dmc
import pandas as pd
from dash import ALL, Input, callback, no_update

from components import view
from components.figures.bands import PERCENT, band_figure, bands_under_one_line
from components.parts import address, folded, register_page, select
from modelcore.data.groups import EVERYONE
from modelcore.diagnostics.settings import EventRule
from modelcore.families import family_of
from modelcore.irt.model import IrtFit
from pages.common.checks import request_checks
from pages.common.selection import FIT, Selected, fit_page
from pages.common.watch import Watch
from workspace.records import FitRecord, Job
from workspace.server import current

register_page(__name__, "/exacerbations", "Exacerbations", "Checks", 32, view="exacerbations")
watch = Watch("events")
_RULE = {"large_rise": "A rise of", "large_days": "for days", "small_rise": "or a rise of", "small_days": "for days"}


@fit_page("Symptom-defined exacerbations", "/exacerbations")
def layout(selected: Selected) -> list[Any]:
    (record, fit), scale = selected, selected.scale_name
    others = {
        each: other
        for each, other in current().readable_fits(dataset=record.dataset).items()
        if each.id != record.id and family_of(other.spec.model).offers("exacerbations")
    }
    # The paper's contrast is with and without Markov elements.
    contrast = next(
        (each.id for each, other in others.items() if cast(IrtFit, other).has_memory != fit.has_memory), None
    )
    beside = select(
        "events-other",
        "Beside",
        {each.id: each.name for each in others},
        contrast,
        placeholder="No second fit",
        w=320,
        disabled=not others,
    )
    another = dmc.Anchor(
        "Fit another model to compare with",
        href=address("/fit", dataset=record.dataset, fit=record.id),
        size="sm",
        mb=8,
    )
    rule = [
        dmc.NumberInput(
            id={"rule": name},
            label=label,
            value=getattr(EventRule(), name),
            min=1,
            max=28 if "days" in name else 100,
            allowDecimal="rise" in name,
            debounce=400,
            w=110,
        )
        for name, label in _RULE.items()
    ]
    meaning = dmc.Text(
        f"Rises are above the subject's baseline, on the {scale}. Baseline is the mean of week 1, reset every 4 weeks.",
        size="sm",
        c="dimmed",
    )
    return [
        view.view(
            "exacerbations",
            "Subjects who have had an exacerbation",
            f"An exacerbation is a lasting rise of the total on the {scale}. The line is the data, and the band "
            "holds 95% of simulated studies.",
            beside,
            None if others else another,
            dmc.Box(folded("Definition", meaning, dmc.Group(rule)), w="100%"),
            watch.layout(),
        ),
        view.view(
            "exacerbations-by-baseline",
            "By baseline score",
            "The model has no flares: its events are runs of chance, commonest at low scores, where the "
            f"{scale} is steep. A drug that lowers severity can therefore raise their number, so they are no "
            "endpoint for comparing arms.",
        ),
    ]


@callback(watch.jobs, Input("events-other", "value"), Input({"rule": ALL}, "value"), FIT)
def _simulate(other: str | None, values: list[float | str], fit: str) -> Any:
    if "" in values:
        return no_update
    return [request_checks(each, events=dict(zip(_RULE, values, strict=True))) for each in (fit, other) if each]


@callback(view.output("exacerbations"), view.output("exacerbations-by-baseline"), watch.news, prevent_initial_call=True)
def _draw(news: list[Any]) -> Any:
    workspace, names, parts = current(), [], []
    for job, *_ in news:
        name = workspace.get(FitRecord, str(workspace.get(Job, job).fit)).name
        names.append(f"{name} (second fit)" if name in names else name)
        if (tables := workspace.result(job)) is not None:
            parts.append(tables["exacerbations"].assign(fit=names[-1]))
    if not parts:
        return None, None
    table = pd.concat(parts, ignore_index=True)
    everyone = table[table["group"] == EVERYONE]
    by_baseline = table[table["group"] != EVERYONE]
    titles = "Days since baseline", f"Had an event ({' or '.join(table['scale'].unique())})"
    overall = band_figure(everyone, everyone["fit"], *titles, titles=names, steps=True, columns=2, y_axis=PERCENT)
    if by_baseline.empty:
        return view.content(everyone, overall), view.content(by_baseline, note="No subject has a total in week 1.")
    split = bands_under_one_line(by_baseline, "group", "fit", *titles)
    everyone, by_baseline = (rows.rename(columns={"x": "day"}) for rows in (everyone, by_baseline))
    return view.content(everyone, overall), view.content(by_baseline, split)
