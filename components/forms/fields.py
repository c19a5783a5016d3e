"""What all forms share: the ids by which a page gathers their values, fixed parameters and reference groups."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
import pandas as pd
from dash import ALL

from components.parts import select
from modelcore.fits import Spec

FIELDS, FIXED_VALUES, REFERENCES = {"field": ALL}, {"fixed": ALL}, {"reference": ALL}
THREE_COLUMNS = {"base": 1, "sm": 3}


def field(name: str) -> dict[str, str]:
    return {"field": name}


def switch(name: str, label: str, checked: bool, **props: Any) -> dmc.Switch:
    return dmc.Switch(id=field(name), label=label, checked=checked, **props)


def several(
    name: str, label: str, data: Sequence[Any], value: Sequence[str], placeholder: str, **props: Any
) -> dmc.MultiSelect:
    return dmc.MultiSelect(
        id=field(name),
        label=label,
        data=list(data),
        value=list(value),
        placeholder=placeholder,
        searchable=True,
        **props,
    )


def fixing(spec: Spec) -> list[Any]:
    return [
        several("fixed", "Fix parameters", list(spec.fixed), list(spec.fixed), "None"),
        dmc.Group(fixed_inputs(spec.fixed), id="fixed-values"),
    ]


def fixed_inputs(values: dict[str, Any]) -> list[dmc.NumberInput]:
    return [
        dmc.NumberInput(id={"fixed": name}, label=name, value=value, miw=170, hideControls=True, debounce=300)
        for name, value in values.items()
    ]


def reference_selects(levels: dict[str, pd.Index], chosen: dict[str, str]) -> list[dmc.Select]:
    return [
        select({"reference": name}, f"Reference group of {name}", list(own), chosen[name])
        for name, own in levels.items()
    ]
