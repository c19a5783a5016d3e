"""Subjects' random effects: their spread, their shrinkage, and what covariates explain of them."""

from typing import Any

import pandas as pd
from dash import Input, callback

from components import view
from components.figures.correlations import heatmap
from components.figures.subjects import against_covariate, histograms
from components.parts import empty_state, register_page, select
from modelcore import Fit
from modelcore.diagnostics.subjects import associations
from pages.common.selection import FIT, Selected, fit_page
from workspace.server import current

register_page(__name__, "/subjects", "Random effects", "Checks", 33)


def _titles(fit: Fit) -> dict[str, str]:
    return {effect: meaning[0].upper() + meaning[1:] for effect, meaning in fit.random_effects.meanings.items()}


def _correlations(fit: Fit) -> dict[str, Any]:
    matrix = fit.random_effects.correlations(fit.values).rename(index=_titles(fit), columns=_titles(fit))
    table = matrix.rename_axis(index="effect", columns="other").stack().rename("correlation").reset_index()
    return view.content(table, heatmap(table, "with itself"))


@fit_page("Random effects", "/subjects")
def layout(selected: Selected) -> list[Any]:
    estimates = selected.estimates
    if estimates.columns.empty:
        return [empty_state("This fit has no random effects.")]
    titles = _titles(selected.fit)
    estimates = estimates.rename(columns=titles)
    shrinkage = {titles[effect]: share for effect, share in selected.fit.shrinkage.items()}
    shrunken = [f"{effect} {shrinkage[effect]:.0%}" for effect in estimates if effect in shrinkage]
    note = f"Shrinkage: {'; '.join(shrunken)}." if shrunken else ""
    views = [
        view.view(
            "subjects",
            "How subjects differ",
            "Each subject's empirical Bayes estimates. With shrinkage above about 30%, they are pulled towards zero "
            "too far for these plots to be trusted.",
            first=view.content(estimates.reset_index(), histograms(estimates), note),
        )
    ]
    if selected.fit.random_effects.pairs:
        reading = "The model's estimates for the population. Their intervals are on the Estimates page."
        views.append(
            view.view("correlations", "How the effects go together", reading, first=_correlations(selected.fit))
        )
    table = associations(estimates, selected.data.baseline_covariates).sort_values("p")
    if len(table):
        names = list(table["covariate"].unique())
        reading = "A clear trend, or a gap between groups, suggests adding that covariate to the model."
        views.append(
            view.view(
                "against-covariate",
                "Against a covariate",
                reading,
                select("subjects-covariate", "Covariate", names, names[0]),
            )
        )
        reading = (
            "The share of each effect's variance that a covariate explains. The p-values are not adjusted for their "
            "number."
        )
        views.append(view.view("associations", "All covariates", reading, first=view.content(table)))
    return views


@callback(view.output("against-covariate"), Input("subjects-covariate", "value"), FIT)
def _against(name: str, fit: str) -> dict[str, Any]:
    estimates = current().subject_estimates(fit).rename(columns=_titles(Selected.of(fit).fit))
    covariate = Selected.of(fit).data.baseline_covariates[name]
    table = pd.concat([estimates, covariate.reindex(estimates.index)], axis=1).rename_axis("subject")
    return view.content(table.reset_index(allow_duplicates=True), against_covariate(estimates, covariate))
