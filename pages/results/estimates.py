"""A fit's figures, its health and its parameters."""

from typing import Any

from dash import Input, callback

from components import view
from components.parts import card, figures_row, health_list, notes, register_page, switch_between
from modelcore import Fit
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/estimates", "Estimates", "Results", 20, needs_data=False)
_STATUS = {"fixed": "Fixed. ", "boundary": "At its boundary. ", "assumed": "Our assumption. "}


def _parameters(fit: Fit, of_items: bool, derived: bool = True) -> dict[str, Any]:
    table, is_published = fit.table(derived), not fit.study.observations
    table = table[(table.index.map(fit.roles()) == "item") == of_items]
    remarks = _STATUS | {"fixed": ""} if is_published else _STATUS
    table["meaning"] = table.pop("status").map(remarks).fillna("") + table["meaning"]
    if fit.sampling:
        table = table.drop(columns="model_se").rename(columns={"estimate": "mean", "se": "sd"})
    if of_items:
        table = table.drop(columns="p")
    if is_published:
        table = table.dropna(axis=1, how="all")
    return view.content(table.reset_index())


def _figures(fit: Fit) -> dict[str, str]:
    subjects = {"Subjects": f"{fit.study.subjects:,}"}
    if not fit.study.observations:
        return subjects
    figures = {"OFV": f"{fit.ofv:,.1f}", "AIC": f"{fit.aic:,.1f}", "BIC": f"{fit.bic:,.1f}"}
    if fit.sampling:
        figures["DIC"] = f"{fit.sampling.dic:,.1f}"
    return figures | {
        "Parameters": f"{fit.free}",
        **subjects,
        f"{fit.study.observed.capitalize()}s": f"{fit.study.observations:,}",
        "Fitted in": f"{fit.seconds:.1f} s",
    }


def _about_errors(fit: Fit) -> str:
    if fit.sampling:
        return "These are posterior means, SDs and credible intervals; OFV, AIC and BIC are at the maximum likelihood."
    if not fit.study.observations:
        return "These are published values."
    return (
        "Errors, intervals and tests come from the differences between subjects, so they hold where the model is not "
        "exactly right. Model SE assumes that it is."
    )


@fit_page("Estimates", "/estimates")
def layout(selected: Selected) -> list[Any]:
    fit, has_items = selected.fit, "item" in selected.fit.roles().values()
    reading = _about_errors(fit)
    if has_items:
        reading = (
            f"A unit of severity θ is one SD between subjects at baseline, unless the items are borrowed. {reading}"
        )
    return [
        card(None, figures_row(_figures(fit)), notes(fit.study.notes)),
        view.view("population", "The population", reading, first=_parameters(fit, of_items=False)),
        card("Health of the fit", health_list(fit.checks)) if fit.checks else None,
        _item_view() if has_items else None,
    ]


def _item_view() -> Any:
    reading = "A larger a tells patients apart more sharply. A larger b needs a sicker patient to reach that score."
    scale = switch_between("item-scale", {"b": "Difficulties b", "c": "Thresholds c = a × b"})
    return view.view("items", "The items", reading, scale)


@callback(view.output("items"), Input("item-scale", "value"), FIT)
def _items(scale: str, fit: str) -> dict[str, Any]:
    return _parameters(Selected.of(fit).fit, of_items=True, derived=scale == "b")
