"""How a model's columns are coded: the control arm, each reference group, and each number's unit."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
import pandas as pd
from dash import ALL

from components.parts import select
from modelcore.common.errors import refusal
from modelcore.data.arms import recognised_control
from modelcore.data.groups import as_groups
from modelcore.families.form import ARM, Answers, Form
from modelcore.fits.model import Spec

CODINGS = {"reference": ALL}
_CONTROL = ""  # the control arm's place among the codings; no column has an empty name
Codings = Mapping[str, Any]  # by column: its reference group, or its unit


def of_spec(spec: Spec | None) -> dict[str, Any]:
    if spec is None:
        return {}
    return spec.references | dict(spec).get("per", {}) | {_CONTROL: spec.control}


def controls(form: Form, answers: Answers, covariates: pd.DataFrame, known: Codings) -> list[Any]:
    """A reference group for each categorical covariate and, where the model has them, a unit for each numeric one."""
    found: list[Any] = []
    for name in form.columns_in_use(answers):
        column, chosen = covariates[name], known.get(name)
        if name == answers.get(ARM):
            found += _of_arm(name, _levels(column), known)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            levels = _levels(column)
            found.append(_reference_select(name, levels, chosen if chosen in levels else levels[0]))
        elif form.has_units and column.nunique() > 2:
            unit = 1 if chosen is None or isinstance(chosen, str) else chosen
            label = f"Effect of {name} per"
            found.append(dmc.NumberInput(id={"reference": name}, label=label, value=unit, min=0, debounce=400))
    return found


def _levels(column: pd.Series) -> list[str]:
    return list(as_groups(column).cat.categories)


def _reference_select(name: str, levels: list[str], chosen: str | None, **props: Any) -> dmc.Select:
    return select({"reference": name}, f"Reference group of {name}", levels, chosen, **props)


def _of_arm(name: str, levels: list[str], known: Codings) -> list[dmc.Select]:
    """The control is asked for unless its name shows it. Effects are against it, unless another group is chosen."""
    control = known[_CONTROL] if known.get(_CONTROL) in levels else recognised_control(levels)
    reference = known[name] if known.get(name) in levels else None
    label = f"Control group of {name}"
    return [
        select({"reference": _CONTROL}, label, levels, control, placeholder="Choose it", required=True),
        _reference_select(name, levels, reference, placeholder="The control"),
    ]


def settings(form: Form, answers: Answers, codings: Codings) -> dict[str, Any]:
    """Of the spec, from the values of `controls`."""
    arm, columns = answers.get(ARM), form.columns_in_use(answers)
    if arm and _CONTROL not in codings:
        raise refusal(f"No group of {arm} is named like a control.", "Choose the control group.")
    given = {name: coding for name, coding in codings.items() if name in columns and coding != ""}
    references = {name: coding for name, coding in given.items() if isinstance(coding, str)}
    found = {"control": codings[_CONTROL] if arm else None, "references": references}
    if form.has_units:
        found["per"] = {name: unit for name, unit in given.items() if name not in references and unit != 1}
    return found
