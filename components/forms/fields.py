"""What all forms share: the ids by which a page gathers their values, fixed parameters and reference groups."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import ALL

from components.parts import select
from modelcore.data.dataset import MAX_GROUPS, Data, Dataset
from modelcore.fits.fit import Spec

FIELDS = {"field": ALL}
FIXED_VALUES = {"fixed": ALL}
REFERENCES = {"reference": ALL}
CONTROL = {"reference": ""}  # gathered with the references; no column has an empty name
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


def reference_select(name: str, levels: list[str], chosen: str | None, **props: Any) -> dmc.Select:
    return select({"reference": name}, f"Reference group of {name}", levels, chosen, **props)


def control_select(name: str, levels: list[str], chosen: str | None) -> dmc.Select:
    return select(CONTROL, f"Control group of {name}", levels, chosen, placeholder="Choose it", required=True)


def unit_input(name: str, unit: float) -> dmc.NumberInput:
    return dmc.NumberInput(id={"reference": name}, label=f"Effect of {name} per", value=unit, min=0, debounce=400)


def arms(data: Data) -> list[str]:
    """The columns that could be a randomised arm."""
    few = [name for name, values in data.covariates.items() if 1 < values.nunique() <= MAX_GROUPS]
    return [str(name) for name in few if not (isinstance(data, Dataset) and data.varies_within_subjects(str(name)))]
