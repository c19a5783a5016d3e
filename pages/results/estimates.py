"""A fit's figures, its health and its parameters."""

from typing import Any

from dash import Input, callback

from components import view
from components.parts import card, figures_row, health_list, notes, register_page, switch_between
from modelcore import Fit
from modelcore.irt.model import IrtFit
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/estimates", "Estimates", "Results", 20, needs_data=False)
_STATUS = {"fixed": "Fixed. ", "boundary": "At its boundary. ", "assumed": "Our assumption. "}


def _parameters(fit: Fit, of_items: bool, derived: bool = True) -> dict[str, Any]:
    table = fit.table(derived)
    items = fit.items if isinstance(fit, IrtFit) else ()
    own = {name for item in items for name in (*item.parameter_names, *item.threshold_names("b"))}
    table = table[table.index.isin(own) == of_items]
    status = table.pop("status")
    table["meaning"] = (
        status.map(_STATUS | ({} if fit.study.observations else {"fixed": ""})).fillna("") + table["meaning"]
    )
    if fit.sampling:
        table = table.drop(columns="model_se").rename(columns={"estimate": "mean", "se": "sd"})
    table = table if fit.study.observations else table.dropna(axis=1, how="all")
    return view.content(table.drop(columns=["p"] * of_items, errors="ignore").reset_index())


@fit_page("Estimates", "/estimates")
def layout(selected: Selected) -> list[Any]:
    fit = selected.fit
    figures = {"OFV": f"{fit.ofv:,.1f}", "AIC": f"{fit.aic:,.1f}", "BIC": f"{fit.bic:,.1f}"}
    figures |= {"DIC": f"{fit.sampling.dic:,.1f}"} if fit.sampling else {}
    figures |= {"Parameters": f"{fit.free}", "Subjects": f"{fit.study.subjects:,}"}
    figures |= {
        f"{fit.study.observed.capitalize()}s": f"{fit.study.observations:,}",
        "Fitted in": f"{fit.seconds:.1f} s",
    }
    errors = (
        "Errors, intervals and tests come from the differences between subjects, so they hold where the model is not "
        "exactly right. Model SE assumes that it is."
    )
    if not fit.study.observations:
        figures, errors = {"Subjects": figures["Subjects"]}, "These are published values."
    if fit.sampling:
        errors = (
            "These are posterior means, SDs and credible intervals; OFV, AIC and BIC are at the maximum likelihood."
        )
    has_items = isinstance(fit, IrtFit)
    unit = "A unit of severity θ is one SD between subjects at baseline, unless the items are borrowed. " * has_items
    cards = [
        card(None, figures_row(figures), notes(fit.study.notes)),
        view.view("population", "The population", unit + errors, first=_parameters(fit, of_items=False)),
        card("Health of the fit", health_list(fit.checks)) if fit.checks else None,
    ]
    reading = "A larger a tells patients apart more sharply. A larger b needs a sicker patient to reach that score."
    scale = switch_between("item-scale", {"b": "Difficulties b", "c": "Thresholds c = a × b"})
    return cards + [view.view("items", "The items", reading, scale)] * has_items


@callback(view.output("items"), Input("item-scale", "value"), FIT)
def _items(scale: str, fit: str) -> dict[str, Any]:
    return _parameters(Selected.of(fit).fit, of_items=True, derived=scale == "b")
