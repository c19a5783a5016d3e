"""The report's parts for models of a questionnaire's items."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import modelcore
from components.figures import vpc
from components.figures.effects import trajectory_figure
from components.figures.items import curves_figure, ranking_figure
from components.figures.style import score_colours
from components.report.parts import Material, Part, Section, share_in_bands
from modelcore.data.mapping import DAYS_IN
from modelcore.irt.effects import observed_course

_CURVES_A_PAGE = 15


def _titled(title: str, domain: str) -> str:
    return f"{title} of {domain}" if domain else title


def _course_and_effects(material: Material) -> Iterator[Section]:
    fit, data, _ = material
    by = next(iter(fit.group_columns), None)
    if fit.last_day > fit.first_day:
        course = modelcore.trajectories(fit, by).query("scale == 'points'")
        words, observed = "Dashed: the model's means, with any 95% bands.", None
        if data:
            words += " Solid: the observed totals, smoothed."
            observed = observed_course(fit, data, by)
        figure = trajectory_figure(course, observed, fit.time_unit, "Total score (raw points)", by)
        yield Section("Mean course", words, figure)
    if fit.variables:
        words = f"Differences on day {fit.usual_day:.0f}, in θ (severity) and in the expected total (points)."
        yield Section("Effects", words, modelcore.effects(fit, fit.usual_day))


def _information(material: Material) -> Iterator[Section]:
    words = "How much one answer tells, for healthier, typical and sicker patients."
    for domain in material.fit.severities:
        figure = ranking_figure(modelcore.information(material.fit, domain=domain), 50)
        yield Section(_titled("Information", domain), words, figure)


def _item_curves(material: Material) -> Iterator[Section]:
    fit, data, _ = material
    colours = score_colours(data.items if data else fit.items)
    for domain, severity in fit.severities.items():
        title, items = _titled("Item curves", domain), fit.items_of(domain)
        low, high = severity.at_percentile(fit.values, np.array([2.5, 97.5]))
        for first in range(0, len(items), _CURVES_A_PAGE):
            shown = items[first : first + _CURVES_A_PAGE]
            curves = pd.concat([modelcore.item_curves(fit, item.name, points=31) for item in shown])
            figure = curves_figure(curves, "category", colours, (low, high), columns=3, inner=96)
            words = "The grey span holds 95% of the patients at baseline."
            yield Section(f"{title}, continued" if first else title, words, figure)


def _predictive_checks(material: Material) -> Iterator[Section]:
    fit, _, checks = material
    if not checks:
        return
    x_title, days = f"{fit.time_unit.capitalize()} since baseline", DAYS_IN[fit.time_unit]
    totals, scores = (checks[name].assign(x=checks[name]["x"] / days) for name in ("totals", "scores"))
    if len(totals):
        figure = vpc.totals_figure(totals, x_title, "Total (raw points)")
        yield Section("Predictive check: totals", share_in_bands(totals), figure)
    for domain, rows in scores.groupby("domain", sort=False):
        title = _titled("Predictive check: scores", domain)
        yield Section(title, share_in_bands(rows), vpc.scores_figure(rows, x_title))


PARTS: dict[str, Part] = {
    "course_and_effects": _course_and_effects,
    "information": _information,
    "item_curves": _item_curves,
    "predictive_checks": _predictive_checks,
}
