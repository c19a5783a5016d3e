"""How the chains of a Bayesian fit mixed, and its draws."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, callback, dcc

from components import view
from components.figures.chains import trace_figure
from components.parts import card, empty_state, figures_row, register_page
from modelcore.common.spreadsheets import to_csv
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/chains", "MCMC chains", "Checks", 34, view="mcmc_chains", needs_data=False)


@fit_page("MCMC chains", "/chains")
def layout(selected: Selected) -> list[Any]:
    fit = selected.fit
    if (sampling := fit.sampling) is None:
        return [
            empty_state(
                "This fit is by maximum likelihood, which has no chains.", selected.refit_link("Fit it by MCMC")
            )
        ]
    sampled = [name for name in fit.parameters if name in sampling.ess]
    figures = {
        "Chains": f"{sampling.chains}", "Draws": f"{len(fit.draws()):,}", "Divergences": f"{sampling.divergences}",
        "Largest R-hat": f"{max(sampling.r_hat[name] for name in sampled):.3f}",
        "Smallest bulk ESS": f"{min(sampling.ess[name] for name in sampled):,.0f}",
    }  # fmt: skip
    slowest = sorted(sampled, key=sampling.ess.__getitem__)[:6]
    chosen = dmc.MultiSelect(
        id="traced",
        label="Parameters",
        description="At first, those with the fewest effective draws",
        data=list(sampling.ess),
        value=slowest,
        searchable=True,
        maxValues=16,
        flex=1,
    )
    return [
        card(
            None,
            dmc.Group(
                [figures_row(figures), dmc.Button("Download all draws", id="save-draws", variant="light")],
                justify="space-between",
            ),
        ),
        view.view("traces", "Trace plots", "Chains that agree overlap, and look like noise without drift.", chosen),
        dcc.Download(id="draws-file"),
    ]


@callback(view.output("traces"), Input("traced", "value"), FIT)
def _traces(names: list[str], fit: str) -> dict[str, Any] | None:
    model = Selected.of(fit).fit
    draws = model.draws(derived=False).combine_first(model.draws())[names]
    return view.content(draws.reset_index(), trace_figure(draws), own_names=True) if names else None


@callback(Output("draws-file", "data"), Input("save-draws", "n_clicks"), FIT, prevent_initial_call=True)
def _download(_: int, fit: str) -> dict[str, Any]:
    draws = Selected.of(fit).fit.draws().reset_index()
    return {"content": to_csv(draws, float_format="%.6g"), "filename": "draws.csv", "type": "text/csv"}
