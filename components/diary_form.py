"""The controls that make a DiarySpec, and the spec that their values mean."""

from typing import Any

import dash_mantine_components as dmc
import pandas as pd
from dash import ALL, html

from components.parts import folded, options, select
from modelcore import Dataset
from modelcore.data.dataset import MAX_GROUPS
from modelcore.families.irt_markov.met import MET_FORMS
from modelcore.families.irt_markov.model import DiarySpec
from modelcore.instruments import instruments
from modelcore.irt.severity import Treatment

FIELDS, FIXED_VALUES, REFERENCES = {"field": ALL}, {"fixed": ALL}, {"reference": ALL}
PUBLISHED, INHERITED = "EXACT", "inherited"  # sources of items, beside the ids of fits
_EFFECTS = {"shift": "Shifts symptoms", "slope": "Changes the slope", "both": "Does both"}


def field(name: str) -> dict[str, str]:
    return {"field": name}


def subsets(data: Dataset) -> dict[str, list[str]]:
    """The questionnaire's named subsets that these data hold in full."""
    instrument, names = (
        instruments().get(data.about.mapping.instrument or ""),
        {item.number: item.name for item in data.items},
    )
    known = instrument.subsets.items() if instrument else ()
    return {name: [names[number] for number in numbers] for name, numbers in known if set(numbers) <= set(names)}


def form(data: Dataset, spec: DiarySpec, saved_fits: dict[str, str]) -> list[Any]:
    treatment = spec.treatment or Treatment(arm="")
    covariates = list(data.covariates)
    arms = [
        name
        for name in covariates
        if 1 < data.covariates[name].nunique() <= MAX_GROUPS and not data.varies_within_subjects(name)
    ]
    sources = (
        {PUBLISHED: "The published EXACT model"} if data.about.mapping.instrument == "EXACT" else {}
    ) | saved_fits
    source = spec.items_from
    if source is not None and not isinstance(source, str):
        sources, source = {INHERITED: source.source} | sources, INHERITED
    columns = {"base": 1, "sm": 3}
    main = [
        select(field("met"), "Day-to-day memory", MET_FORMS, spec.met, description="MET: how long answers linger"),
        dmc.MultiSelect(
            id=field("covariates"),
            label="Covariates",
            description="They act on severity and its slope",
            data=covariates,
            value=list(spec.covariates),
            placeholder="None",
            searchable=True,
        ),
        select(
            field("arm"),
            "Randomised arm",
            arms,
            treatment.arm or None,
            placeholder="None",
            description="Days up to 0 are run-in",
        ),
    ]
    arm = [
        select(field("effect"), "The treatment", _EFFECTS, treatment.effect),
        dmc.Switch(
            id=field("placebo"),
            label="Placebo response",
            description="A shift in every arm",
            checked=treatment.placebo,
            mt="lg",
        ),
        dmc.Switch(
            id=field("gradual"),
            label="Gradual onset",
            description="Shifts build up over time",
            checked=treatment.gradual,
            mt="lg",
        ),
    ]
    variation = [
        dmc.Switch(id=field("correlated"), label="Correlated random effects", checked=spec.correlated),
        dmc.Switch(id=field("box_cox"), label="Box-Cox variability of MET", checked=spec.box_cox),
    ]
    items = dmc.MultiSelect(
        id=field("items"), label="Items to fit", data=options({item.name: item.title for item in data.items}),
        value=list(spec.items or ()), placeholder="All" , searchable=True, clearable=True,
    )  # fmt: skip
    shortcuts = [dmc.Button(name, id={"subset": name}, variant="subtle", size="compact-xs") for name in subsets(data)]
    expert = folded(
        "Expert settings",
        dmc.SimpleGrid(variation, cols=columns),
        html.Div([items, dmc.Group(shortcuts, gap=4, mt=4)]),
        dmc.SimpleGrid(
            [
                select(field("items_from"), "Take item parameters from", sources, source, placeholder="Estimate them"),
                dmc.MultiSelect(
                    id=field("fixed"),
                    label="Fix parameters",
                    data=list(spec.fixed),
                    value=list(spec.fixed),
                    placeholder="None",
                    searchable=True,
                ),
            ],
            cols={"base": 1, "sm": 2},
        ),
        dmc.Group(fixed_inputs(spec.fixed), id="fixed-values"),
        opened=bool(spec.correlated or spec.box_cox or spec.items or source or spec.fixed),
    )
    return [
        dmc.SimpleGrid(main, cols=columns),
        dmc.SimpleGrid(arm, cols=columns, id="arm-settings", display="grid" if spec.treatment else "none"),
        dmc.SimpleGrid(id="references", cols=columns),
        expert,
    ]


def fixed_inputs(values: dict[str, Any]) -> list[dmc.NumberInput]:
    return [
        dmc.NumberInput(id={"fixed": name}, label=name, value=value, w=170, hideControls=True, debounce=300)
        for name, value in values.items()
    ]


def reference_selects(levels: dict[str, pd.Index], chosen: dict[str, str]) -> list[dmc.Select]:
    return [
        select({"reference": name}, f"Reference group of {name}", list(own), chosen[name])
        for name, own in levels.items()
    ]


def settings(
    values: dict[str, Any], fixed: dict[str, Any], references: dict[str, str], items_from: Any
) -> dict[str, Any]:
    """The fields of a DiarySpec, from the controls' values by name."""
    treatment = {name: values[name] for name in ("arm", "effect", "placebo", "gradual")} if values["arm"] else None
    return {name: values[name] for name in ("met", "covariates", "correlated")} | {
        "box_cox": values["box_cox"] and values["met"] != "none",
        "treatment": treatment,
        "items": values["items"] or None,
        "items_from": items_from,
        "fixed": {name: fixed.get(name) for name in values["fixed"]},
        "references": {
            name: level for name, level in references.items() if name in (*values["covariates"], values["arm"])
        },
    }
