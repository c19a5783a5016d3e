"""The part of a form that both item response models have."""

from typing import Any

import dash_mantine_components as dmc
from dash import html

from components.forms.fields import THREE_COLUMNS, arms, field, fixing, several, switch
from components.parts import folded, options, select
from modelcore import Dataset
from modelcore.data.dataset import named_subsets
from modelcore.irt.model import IrtSpec
from modelcore.irt.severity import Treatment

INHERITED = "inherited"  # a source of items, beside a published model's name and the ids of fits
_EFFECTS = {"shift": "Shifts symptoms", "slope": "Changes the slope", "both": "Does both"}


def subsets(data: Dataset) -> dict[str, list[str]]:
    found = named_subsets(data.about.mapping.instrument, data.items)
    return {name: [item.name for item in items] for name, items in found.items()}


def item_options(data: Dataset) -> list[dict[str, str]]:
    return options({item.name: item.title for item in data.items})


def layout(
    data: Dataset, spec: IrtSpec, sources: dict[str, str], lead: Any, more: list[Any], expert: list[Any], opened: bool
) -> list[Any]:
    """`lead` is the family's first control, `more` follows the main row, and `expert` is folded away."""
    treatment, covariates = spec.treatment or Treatment(arm=""), list(data.covariates)
    source = spec.items_from
    if source is not None and not isinstance(source, str):
        sources, source = {INHERITED: source.source} | sources, INHERITED
    main = [
        lead,
        several(
            "covariates",
            "Covariates",
            covariates,
            spec.covariates,
            "None",
            description="They act on severity and its slope",
        ),
        select(
            field("arm"),
            "Randomised arm",
            arms(data),
            treatment.arm or None,
            placeholder="None",
            description="Days up to 0 are run-in",
        ),
    ]
    arm = [
        select(field("effect"), "The treatment", _EFFECTS, treatment.effect),
        switch("placebo", "Placebo response", treatment.placebo, description="A shift in every arm", mt="lg"),
        switch("gradual", "Gradual onset", treatment.gradual, description="Shifts build up over time", mt="lg"),
    ]
    items = several("items", "Items to fit", item_options(data), spec.items or (), "All", clearable=True)
    shortcuts = [dmc.Button(name, id={"subset": name}, variant="subtle", size="compact-xs") for name in subsets(data)]
    return [
        dmc.SimpleGrid(main, cols=THREE_COLUMNS),
        *more,
        dmc.SimpleGrid(arm, cols=THREE_COLUMNS, id="arm-settings", display="grid" if spec.treatment else "none"),
        dmc.SimpleGrid(id="references", cols=THREE_COLUMNS),
        folded(
            "Expert settings",
            *expert,
            html.Div([items, dmc.Group(shortcuts, gap=4, mt=4)]),
            select(field("items_from"), "Take item parameters from", sources, source, placeholder="Estimate them"),
            *fixing(spec),
            opened=bool(opened or spec.items or source or spec.fixed),
        ),
    ]


def settings(values: dict[str, Any]) -> dict[str, Any]:
    treatment = {name: values[name] for name in ("arm", "effect", "placebo", "gradual")} if values.get("arm") else None
    return {"treatment": treatment, "items": values["items"] or None, "items_from": values.get("items_from")}
