"""A fit's report: one HTML file that needs nothing else, and prints."""

import hashlib
import json
from collections.abc import Iterator
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader
from plotly.offline import get_plotlyjs

import modelcore
from components.figures import data_report, events, vpc
from components.figures.effects import trajectory_figure
from components.figures.items import curves_figure, ranking_figure
from components.figures.style import TEMPLATES, Figure, score_colours
from components.tables import header, in_print, without_empty_domain
from modelcore import Fit
from modelcore.common.types import Tables
from modelcore.data.dataset import Data
from modelcore.data.mapping import DAYS_IN
from modelcore.diagnostics.bands import share_inside
from modelcore.diagnostics.settings import CheckSettings
from modelcore.families import family_of
from modelcore.irt.effects import observed_course
from modelcore.irt.model import IrtFit

REPLICATES = 300


class Source(NamedTuple):
    """What repeats a fit."""

    command: str
    hashes: list[str]  # SHA-256 of each file

    @classmethod
    def of(cls, command: str, contents: list[bytes]) -> "Source":
        return cls(command, [hashlib.sha256(content).hexdigest() for content in contents])


def has_checks(fit: Fit) -> bool:
    """Whether its report shows predictive checks, given the data."""
    return fit.converged and family_of(fit.spec.model).checks is not None


def check_settings(fit: Fit) -> CheckSettings:
    bins = family_of(fit.spec.model).check_bins
    return CheckSettings(stratify=next(iter(fit.group_columns), None), bins=bins, replicates=REPLICATES)


def report(
    fit: Fit,
    name: str,
    data: Data | None = None,
    checks: Tables | None = None,
    source: Source | None = None,
    with_subjects: bool = False,
) -> str:
    """No subject's ID, value or estimate is in it, but for a table of the estimates `with_subjects`."""
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    environment.filters |= {"printed": _printed, "plot": _plot}
    overview = modelcore.data_report(data, next(iter(fit.group_columns), None)) if data else {}
    table = (
        fit.table()
        .drop(columns=["rse", "status", *(["model_se"] if fit.sampling else [])])
        .reset_index()
        .dropna(axis=1, how="all")
    )
    is_item = table["parameter"].str.match(r"[ab]\[")
    return environment.get_template("report.html").render(
        name=name,
        fit=fit,
        data=data,
        overview=overview,
        methods=[
            environment.from_string(path.read_text("utf-8")).render(fit=fit, spec=fit.spec)
            for path in family_of(fit.spec.model).methods
        ],
        data_figures=list(_data_figures(data, overview)) if data else [],
        population=table[~is_item],
        items=table[is_item].drop(columns=["p", "meaning"], errors="ignore"),
        parts=list(_of_items(fit, data, checks) if isinstance(fit, IrtFit) else _of_events(fit, checks)),
        subjects=fit.subject_estimates(data).reset_index() if data and with_subjects else None,
        source=source,
        seeds={"Predictive checks": check_settings(fit).seed}
        | ({"MCMC": dict(fit.spec)["seed"]} if fit.sampling else {}),
        replicates=REPLICATES,
        version=version("symptrace"),
        today=date.today(),
        plotly=get_plotlyjs(),
    )


def _printed(table: pd.DataFrame) -> list[tuple[str, bool, list[str]]]:
    """Each column's heading, whether it holds numbers, and its cells."""
    return [
        (header(str(name)), pd.api.types.is_numeric_dtype(own), in_print(str(name), own))
        for name, own in without_empty_domain(table).items()
    ]


def _plot(figure: Figure) -> str:
    return json.dumps(
        {"data": figure["data"], "layout": figure["layout"] | {"template": TEMPLATES["light"], "width": 700}}
    )


def _data_figures(data: Any, overview: Tables) -> Iterator[tuple[str, Figure]]:
    unit = data_report.time_unit(overview["missing"])
    yield "Follow-up", data_report.missing_figure(overview["missing"], unit)
    if "counts" in overview:
        yield "Events for each subject", data_report.counts_figure(overview["counts"])
    else:
        yield (
            "How often each score was given",
            data_report.scores_figure(overview["scores"], score_colours(data.about.items), 17),
        )


def _of_items(fit: IrtFit, data: Any, checks: Tables | None) -> Iterator[tuple[str, str, Any]]:
    """Each part's title, a sentence, and its figure or table."""
    by, unit = next(iter(fit.group_columns), None), fit.time_unit
    if fit.last_day > fit.first_day:
        course = modelcore.trajectories(fit, by).query("scale == 'points'")
        observed = observed_course(fit, data, by) if data else None
        words = "Dashed: the model's means, with any 95% bands." + " Solid: the observed totals, smoothed." * bool(data)
        yield "Mean course", words, trajectory_figure(course, observed, unit, "Total score (raw points)", by)
    if fit.variables:
        day = fit.last_day if unit == "days" else min(fit.last_day, 365)
        yield (
            "Effects",
            f"Differences on day {day:.0f}, in θ (severity) and in the expected total (points).",
            modelcore.effects(fit, day),
        )
    colours = score_colours(data.items if data else fit.items)
    for domain, severity in fit.severities.items():
        own, items = f" of {domain}" * bool(domain), fit.items_of(domain)
        yield (
            f"Information{own}",
            "How much one answer tells, for healthier, typical and sicker patients.",
            ranking_figure(modelcore.information(fit, domain=domain), 50),
        )
        low, high = severity.at_percentile(fit.values, pd.Series([2.5, 97.5]).to_numpy())
        for first in range(0, len(items), 15):
            curves = pd.concat([modelcore.item_curves(fit, item.name, points=31) for item in items[first : first + 15]])
            title = f"Item curves{own}" + ", continued" * bool(first)
            yield (
                title,
                "The grey span holds 95% of the patients at baseline.",
                curves_figure(curves, "category", colours, (low, high), columns=3, inner=96),
            )
    if checks:
        x_title = f"{unit.capitalize()} since baseline"
        totals, scores = (checks[name].assign(x=checks[name]["x"] / DAYS_IN[unit]) for name in ("totals", "scores"))
        if len(totals):
            yield "Predictive check: totals", _inside(totals), vpc.totals_figure(totals, x_title, "Total (raw points)")
        for domain, rows in scores.groupby("domain", sort=False):
            yield (
                f"Predictive check: scores{f' of {domain}' * bool(domain)}",
                _inside(rows),
                vpc.scores_figure(rows, x_title),
            )


def _of_events(fit: Any, checks: Tables | None) -> Iterator[tuple[str, str, Any]]:
    if len(ratios := modelcore.ratios(fit)):
        yield (
            "Effects",
            "A hazard ratio below 1 means fewer events, and an odds ratio below 1 that fewer are severe.",
            events.forest_figure(ratios),
        )
        yield "Ratios", "An acceleration factor of 2 means that the same events take twice as long.", ratios
    if len(along := modelcore.interactions(fit)):
        yield "The treatment's effect in different patients", events.INTERACTIONS, events.interaction_figure(along)
    if checks:
        yield (
            "Predictive check: events over time",
            _inside(checks["cumulative"]),
            events.cumulative_figure(checks["cumulative"], checks["at_risk"]),
        )
        yield (
            "Predictive check: first event",
            _inside(checks["first_event"]),
            events.first_event_figure(checks["first_event"]),
        )


def _inside(table: pd.DataFrame) -> str:
    return (
        f"Lines are the data, and bands hold 95% of simulated studies. {share_inside(table):.0%} of the values lie "
        "inside."
    )
