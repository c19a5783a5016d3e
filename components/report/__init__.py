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
from components.figures import data_report
from components.figures.style import TEMPLATES, Figure, score_colours
from components.report import events, items
from components.report.parts import Material, Section
from components.tables import header, in_print, without_empty_domain
from modelcore import Fit
from modelcore.common.types import Tables
from modelcore.data.dataset import Data
from modelcore.diagnostics.settings import CheckSettings
from modelcore.families import family_of

REPLICATES = 300
PARTS = items.PARTS | events.PARTS  # by view, in the report's order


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
    population, of_items = _estimates(fit)
    methods = [environment.from_string(path.read_text("utf-8")) for path in family_of(fit.spec.model).methods]
    return environment.get_template("report.html").render(
        name=name,
        fit=fit,
        data=data,
        overview=overview,
        data_figures=list(_data_figures(data, overview)) if data else [],
        methods=[template.render(fit=fit, spec=fit.spec) for template in methods],
        population=population,
        items=of_items,
        parts=_results(Material(fit, data, checks)),
        subjects=fit.subject_estimates(data).reset_index() if data and with_subjects else None,
        source=source,
        seeds=_seeds(fit, checks),
        replicates=REPLICATES if checks else None,
        version=version("symptrace"),
        today=date.today(),
        plotly=get_plotlyjs(),
    )


def _estimates(fit: Fit) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of the population, and of the items."""
    table = fit.table().drop(columns=["rse", "status"])
    if fit.sampling:
        table = table.drop(columns="model_se")
    table = table.reset_index().dropna(axis=1, how="all")
    is_item = table["parameter"].map(fit.roles()) == "item"
    return table[~is_item], table[is_item].drop(columns=["p", "meaning"], errors="ignore")


def _results(material: Material) -> list[Section]:
    family = family_of(material.fit.spec.model)
    return [section for view, part in PARTS.items() if family.offers(view) for section in part(material)]


def _seeds(fit: Fit, checks: Tables | None) -> dict[str, int]:
    seeds = {}
    if checks:
        seeds["Predictive checks"] = check_settings(fit).seed
    if fit.sampling and "seed" in dict(fit.spec):
        seeds["MCMC"] = dict(fit.spec)["seed"]
    return seeds


def _printed(table: pd.DataFrame) -> list[tuple[str, bool, list[str]]]:
    """Each column's heading, whether it holds numbers, and its cells."""
    return [
        (header(str(name)), pd.api.types.is_numeric_dtype(cells), in_print(str(name), cells))
        for name, cells in without_empty_domain(table).items()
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
        colours = score_colours(data.about.items)
        yield "How often each score was given", data_report.scores_figure(overview["scores"], colours, 17)
