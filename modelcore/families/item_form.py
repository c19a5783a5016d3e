"""The parts of a form that every item model has."""

from typing import Any

from modelcore.common.errors import refusal
from modelcore.data.dataset import Dataset, named_subsets
from modelcore.families.form import ARM, Answers, Context, Control, Row, When, arm_control, covariates_control
from modelcore.instruments import instruments
from modelcore.irt.items import ItemBank
from modelcore.irt.model import IrtFit, IrtSpec
from modelcore.irt.severity import Treatment

_INHERITED = "inherited"  # a source of items, beside a published model's name and the ids of fits
_EFFECTS = {"shift": "Shifts symptoms", "slope": "Changes the slope", "both": "Does both"}


def subsets(data: Dataset) -> dict[str, list[str]]:
    found = named_subsets(data.about.mapping.instrument, data.items)
    return {name: [item.name for item in items] for name, items in found.items()}


def items_control(name: str, label: str, data: Dataset, chosen: Any, **details: Any) -> Control:
    titles = {item.name: item.title for item in data.items}
    return Control(name, label, "several", list(chosen), titles, clearable=True, **details)


def main_row(first: Control, data: Dataset, spec: IrtSpec) -> Row:
    """The family's own `first` control, the covariates and the arm."""
    covariates = covariates_control(data, spec.covariates, hint="They act on severity and its slope")
    arm = spec.treatment.arm if spec.treatment else None
    return Row([first, covariates, arm_control(data, "Randomised arm", arm, hint="Days up to 0 are run-in")])


def treatment_row(spec: IrtSpec) -> Row:
    treatment = spec.treatment or Treatment(arm="")
    controls = [
        Control("effect", "The treatment", "select", treatment.effect, _EFFECTS),
        Control("placebo", "Placebo response", "switch", treatment.placebo, hint="A shift in every arm"),
        Control("gradual", "Gradual onset", "switch", treatment.gradual, hint="Shifts build up over time"),
    ]
    return Row(controls, When(ARM))


def item_rows(context: Context, spec: IrtSpec, published: dict[str, str]) -> list[Row]:
    """Which items to fit, and where their parameters come from. `published` has labels by instrument."""
    data, source = context.data, spec.items_from
    sources = {}
    if isinstance(source, ItemBank):
        sources[_INHERITED], source = source.source, _INHERITED
    sources |= {name: label for name, label in published.items() if name == data.about.mapping.instrument}
    sources |= {key: saved.label for key, saved in context.saved_fits().items() if isinstance(saved.fit, IrtFit)}
    items = items_control("items", "Items to fit", data, spec.items or (), placeholder="All", shortcuts=subsets(data))
    origin = Control("items_from", "Take item parameters from", "select", source, sources, placeholder="Estimate them")
    return [Row([items], expert=True), Row([origin], expert=True)]


def item_settings(answers: Answers, context: Context) -> dict[str, Any]:
    """From the controls of `main_row`, `treatment_row` and `item_rows`."""
    treatment = {name: answers[name] for name in (ARM, "effect", "placebo", "gradual")} if answers.get(ARM) else None
    source = _item_source(answers.get("items_from"), context)
    return {"treatment": treatment, "items": answers["items"] or None, "items_from": source}


def _item_source(choice: str | None, context: Context) -> ItemBank | str | None:
    if choice is None or choice in instruments():
        return choice
    if choice == _INHERITED and context.earlier:
        return context.earlier.items_from
    saved = context.saved_fits().get(choice)
    if saved is None or not isinstance(saved.fit, IrtFit):
        raise refusal("The fit to take the items from no longer exists.", "Choose another.")
    return saved.fit.item_bank(f"The fit “{saved.name}”")
