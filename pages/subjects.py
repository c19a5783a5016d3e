"""Subjects' random effects: their spread, their shrinkage, and what covariates explain of them."""

from typing import Any

import dash
from dash import Input, callback

from components import view
from components.figures.subjects import against_covariate, histograms
from components.parts import select
from modelcore.diagnostics.subjects import associations, baseline_covariates
from pages.common.selection import FIT, Selected, fit_page
from workspace.server import current

dash.register_page(
    __name__, path="/subjects", name="Random effects", title="Random effects · Symptrace", section="Checks", order=33
)
_EFFECTS = {"intercept": "Baseline severity (θ)", "slope": "Slope (θ a year)", "log_met": "Log MET"}


@fit_page("Random effects", "/subjects")
def layout(selected: Selected) -> list[Any]:
    estimates = current().subject_estimates(selected.record.id).rename(columns=_EFFECTS)
    shrinkage = {_EFFECTS.get(effect, effect): share for effect, share in selected.fit.shrinkage.items()}
    note = (
        "Shrinkage: "
        + "; ".join(f"{effect} {shrinkage[effect]:.0%}" for effect in estimates if effect in shrinkage)
        + "."
    )
    views = [
        view.view(
            "subjects",
            "How subjects differ",
            "Each subject's empirical Bayes estimates. With shrinkage above about 30%, they are pulled towards zero "
            "too far for these plots to be trusted.",
            first=view.content(estimates.reset_index(), histograms(estimates), note),
        )
    ]
    table = associations(estimates, baseline_covariates(selected.data)).sort_values("p")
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
    estimates = current().subject_estimates(fit).rename(columns=_EFFECTS)
    covariate = baseline_covariates(Selected.of(fit).data)[name]
    return view.content(
        estimates.join(covariate, rsuffix=" (covariate)").rename_axis("subject").reset_index(allow_duplicates=True),
        against_covariate(estimates, covariate),
    )
