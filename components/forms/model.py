"""Draws the form that a family declares. The ids are those by which a page gathers its values."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, html

from components.parts import folded, options, select
from modelcore.families.form import Answers, Context, Control, Form, Row, When, first_answers

FIELDS = {"field": ALL}
FIXED_VALUES = {"fixed": ALL}
SHORTCUTS = {"subset": ALL}
CONDITIONAL_ROWS = {"row": ALL, "when": ALL, "is": ALL}
FIXED = "fixed"  # the field that lists the parameters to hold fixed
_THREE_COLUMNS = {"base": 1, "sm": 3}


def field(name: str) -> dict[str, str]:
    return {"field": name}


def draw(form: Form, context: Context) -> list[Any]:
    """The main rows, a place for the groups of the columns in use, and the expert's rows with the fixed parameters."""
    rows = form.rows(context)
    answers = first_answers(rows)
    main: list[Any] = []
    expert: list[Any] = []
    for number, row in enumerate(rows):
        (expert if row.expert else main).append(_conditional(number, row, row.when, answers) if row.when else _row(row))
    fixed = context.earlier.fixed if context.earlier else {}
    expert += [
        _control(Control(FIXED, "Fix parameters", "several", list(fixed), list(fixed), placeholder="None")),
        dmc.Group(fixed_inputs(fixed), id="fixed-values"),
    ]
    opened = bool(fixed) or _has_expert_changes(form, context, rows)
    return [
        *main,
        dmc.SimpleGrid(id="references", cols=_THREE_COLUMNS),
        folded("Expert settings", *expert, opened=opened),
    ]


def _has_expert_changes(form: Form, context: Context, rows: list[Row]) -> bool:
    if context.earlier is None:
        return False
    defaults = form.rows(Context(context.data))
    return first_answers(row for row in rows if row.expert) != first_answers(row for row in defaults if row.expert)


def _conditional(number: int, row: Row, when: When, answers: Answers) -> dmc.Box:
    row_id = {"row": number, "when": when.control, "is": when.value or ""}
    return dmc.Box(_row(row), id=row_id, display=row_display(row_id, answers))


def row_display(row_id: Mapping[str, Any], answers: Answers) -> str:
    """Of one of CONDITIONAL_ROWS, whose id holds its condition."""
    return "block" if When(row_id["when"], row_id["is"] or None).holds(answers) else "none"


def _row(row: Row) -> Any:
    controls = row.controls
    if len(controls) == 1 or any(control.width for control in controls):
        sizes = [{"w": control.width} if control.width else {"flex": 1} for control in controls]
        cells = [dmc.Box(_cell(control, row), **size) for control, size in zip(controls, sizes, strict=True)]
        return dmc.Group(cells, align="start")
    return dmc.SimpleGrid([_cell(control, row) for control in controls], cols=_THREE_COLUMNS)


def _cell(control: Control, row: Row) -> Any:
    if control.kind == "switch":
        return _control(control, mt=_switch_margin(control, row))
    if not control.shortcuts:
        return _control(control)
    buttons = [dmc.Button(name, id={"subset": name}, variant="subtle", size="compact-xs") for name in control.shortcuts]
    return html.Div([_control(control), dmc.Group(buttons, gap=4, mt=4)])


def _switch_margin(switch: Control, row: Row) -> int:
    """Brings it level with the boxes beside it, which have their labels and hints above them."""
    boxes = [control for control in row.controls if control.kind != "switch"]
    if not boxes:
        return 0
    if any(box.hint for box in boxes):
        return 40
    return 20 if switch.hint else 32


def _control(control: Control, **props: Any) -> Any:
    name, label, value, choices = field(control.name), control.label, control.value, control.choices
    labels = dict(choices) if isinstance(choices, Mapping) else {choice: choice for choice in choices}
    optional = {"description": control.hint, "placeholder": control.placeholder, "disabled": control.disabled}
    props |= {prop: given for prop, given in optional.items() if given}
    if control.kind == "select":
        return select(name, label, labels, value, **props)
    props |= {"id": name, "label": label}
    if control.kind == "switch":
        return dmc.Switch(checked=bool(value), **props)
    if control.kind == "several":
        return dmc.MultiSelect(
            data=options(labels), value=list(value or ()), searchable=True, clearable=control.clearable, **props
        )
    if control.kind == "names":
        return dmc.TagsInput(value=list(value or ()), clearable=control.clearable, **props)
    typed = {"value": "" if value is None else value, "debounce": 400}
    if control.kind == "text":
        return dmc.TextInput(**typed, **props)
    return dmc.NumberInput(allowDecimal=control.kind == "number", **typed, **props)


def fixed_inputs(values: Mapping[str, Any]) -> list[dmc.NumberInput]:
    return [
        dmc.NumberInput(id={"fixed": name}, label=name, value=value, miw=170, hideControls=True, debounce=300)
        for name, value in values.items()
    ]
