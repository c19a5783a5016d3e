"""The fields of a what-if scenario, and its settings from their values. Each id holds a path in the settings."""

import json
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, MATCH, Input, Output, clientside_callback

from modelcore.irt.model import IrtFit
from modelcore.irt.trials.endpoint import points_per_theta

FIELDS = {"part": "trial", "path": ALL}
ARM_BLOCKS = {"part": "arm", "number": ALL}
OWN_ITEMS = "Items of my choice"
_PERCENT = {"slowing", "compliance", "dropout", "effect_cv"}
_IN_THE_UNIT = {"shift", "slope", "placebo"}
MOST_ARMS = 4


def field(*path: str | int, part: str = "trial") -> dict[str, str]:
    return {"part": part, "path": json.dumps(path)}


def _setting(path: list[Any] | tuple[Any, ...]) -> str:
    return str(path[2] if path[0] == "arms" else path[0])


def number_box(path: tuple[Any, ...], label: str | None, value: float | None, **props: Any) -> dmc.NumberInput:
    percent = _setting(path) in _PERCENT
    shown = "" if value is None else round(value * (100 if percent else 1), 6)
    usual = {"debounce": 350, "hideControls": True, "suffix": "%" if percent else ""}
    return dmc.NumberInput(id=field(*path), label=label, value=shown, **usual | props)


def slider_with_box(path: tuple[Any, ...], label: str, value: float, low: float, high: float, step: float) -> dmc.Grid:
    """With a box that takes any number."""
    box = number_box(path, None, value, size="xs", **{"aria-label": label})
    slider = dmc.Slider(
        id=field(*path, part="slider"),
        value=box.value,
        min=low,
        max=high,
        step=step,
        precision=2,
        label=None,
        thumbLabel=label,
        size="sm",
    )
    return dmc.Grid(
        [dmc.GridCol(dmc.Text(label, size="sm"), span=5), dmc.GridCol(slider, span=4), dmc.GridCol(box, span=3)],
        align="center",
        gutter="xs",
    )


clientside_callback(
    """(slid, typed) => {
      const skip = dash_clientside.no_update;
      if (slid === typed) return [skip, skip];
      const { part } = dash_clientside.callback_context.triggered_id;
      return part === "slider" ? [skip, slid] : [Number(typed) || 0, skip];
    }""",
    *(kind({"part": part, "path": MATCH}, "value") for kind in (Output, Input) for part in ("slider", "trial")),
    prevent_initial_call=True,
)


def reach_of(fit: IrtFit, domain: str, unit: str) -> dict[str, float]:
    """Of a slider in the scenario's unit: about one SD of severity."""
    reach = 1.0 if unit == "theta" else max(1, round(points_per_theta(fit, domain)))
    return {"low": -reach, "high": reach, "step": 0.01 if reach < 2 else 0.1}


def settings(*groups: list[dict[str, Any]]) -> dict[str, Any]:
    """From the values and the switches of all FIELDS. An empty box leaves its setting at the default."""
    found = _nested([control for group in groups for control in group if control.get("value") not in (None, "", [])])
    arms = [_without_zeros(found["arms"].get(number, {})) for number in range(int(found.pop("arm_count")))]
    primary = int(found.pop("primary", MOST_ARMS))
    found |= {"arms": arms, "primary": arms[primary].get("name") if primary < len(arms) else None}
    if "entry" in found:
        found["entry"] = found["entry"].get(0, -1e6), found["entry"].get(1, 1e6)
    items = found.pop("endpoint_items", None)
    if found.get("endpoint") == OWN_ITEMS:
        found["endpoint"] = items
    return _without_zeros(found)


def _nested(controls: list[dict[str, Any]]) -> dict[Any, Any]:
    """Each control's value at its path, with percentages as shares."""
    found: dict[Any, Any] = {}
    for control in controls:
        path, value, place = json.loads(control["id"]["path"]), control["value"], found
        for step in path[:-1]:
            place = place.setdefault(step, {})
        place[path[-1]] = round(float(value) / 100, 8) if _setting(path) in _PERCENT else value
    return found


def _without_zeros(settings: dict[str, Any]) -> dict[str, Any]:
    """An amount for each domain, as briefly as it can be said."""
    brief = dict(settings)
    for name in {"slowing", *_IN_THE_UNIT} & set(settings):
        amounts = {domain: value for domain, value in settings[name].items() if value}
        brief[name] = amounts.get("", amounts) or 0.0
    return brief


def in_other_unit(
    fit: IrtFit, unit: str, controls: list[dict[str, Any]]
) -> list[tuple[dict[str, str], dict[str, Any]]]:
    """New props that keep the effects about as large as they were."""
    changes: list[tuple[dict[str, str], dict[str, Any]]] = []
    for control in controls:
        path = json.loads(control["id"]["path"])
        if _setting(path) not in _IN_THE_UNIT:
            continue
        domain, amount = path[-1], float(control.get("value") or 0)
        points, reach = points_per_theta(fit, domain), reach_of(fit, domain, unit)
        converted = round(amount * points, 1) if unit == "points" else round(amount / points, 3)
        slider = {"min": reach["low"], "max": reach["high"], "step": reach["step"]}
        changes += [(field(*path, part="slider"), slider), (control["id"], {"value": converted})]
    return changes
