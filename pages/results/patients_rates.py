"""How much patients differ in their rate of events and in the share that is severe."""

from typing import Any

import pandas as pd

import modelcore
from components import view
from components.figures.events import individuals_figure, map_figure
from components.parts import register_page
from modelcore.data.groups import EVERYONE
from modelcore.diagnostics.binning import grouped
from modelcore.families.rate_severity.results import heterogeneity, population
from pages.common.selection import Selected, fit_page

register_page(__name__, "/individuals", "Patients' rates", "Results", 25, view="patients_rates")


@fit_page("Patients' rates", "/individuals")
def layout(selected: Selected) -> list[Any]:
    fit, data = selected.fit, selected.data
    subjects = modelcore.individuals(fit, data, selected.estimates)
    everyone = population(fit, data)
    reading = (
        "Bars are each patient's estimate, which a short history pulls towards the average. The dashed line is the "
        "spread that the model finds in the population."
    )
    cards = [
        view.view(
            "individuals",
            "How patients differ",
            reading,
            first=view.content(subjects.reset_index(), individuals_figure(subjects, everyone)),
        ),
        view.view(
            "heterogeneity",
            "The spread in figures",
            "The coefficient of variation (CV), and the range that holds 95% of patients.",
            first=view.content(heterogeneity(subjects, everyone)),
        ),
    ]
    if subjects.shape[1] == 2:
        arm = selected.group_column
        groups = grouped(data.baseline_covariates[arm]) if arm else pd.Series(EVERYONE, subjects.index, "category")
        reading = (
            "A dot for each patient. Frequent exacerbators are to the right, and those whose events tend to be "
            "severe at the top."
        )
        cards.append(
            view.view(
                "rate-severity-map",
                "Rate against severity",
                reading,
                first=view.content(subjects.reset_index(), map_figure(subjects, groups)),
            )
        )
    return cards
