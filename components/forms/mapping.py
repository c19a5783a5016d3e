"""The controls of a Mapping, and its fields as their values."""

import json
from typing import Any

import dash_mantine_components as dmc
from dash import html

from components.parts import folded, pairs_of, select
from components.tables import grid
from modelcore.common.errors import refusal
from modelcore.data.dataset import Item
from modelcore.data.mapping import BASELINES, MEDICATION, OTHER_INSTRUMENT, TIME_UNITS, ItemDefinition, Mapping
from modelcore.instruments import instruments

_REPEATS = {"first": "Keep the first row", "last": "Keep the last row", "drop": "Keep neither"}
_RANGES = {
    f"{low},{high}": f"{low} to {high}"
    for low in (0, 1, -1, -2, -3, -5)
    for high in range(low + 1, low + 12)
    if high > 0
}
_EVENT_COLUMNS = {
    "event": "Is it an event? (0 or 1)", "severity": "Grade of the event", "follow_up": "End of follow-up",
    "start": "Start of an interval at risk", "episode_end": "End of the episode", "death": "Died",
}  # fmt: skip
_QUESTIONNAIRE_COLUMNS = {"visit": "Visit that joins rows", "state": "ON or OFF medication"}
OPTIONAL_COLUMNS = {**_EVENT_COLUMNS, **_QUESTIONNAIRE_COLUMNS, "entry": "Date of entry"}
COLUMNS = {
    "subject": "Subject",
    "time": "Time",
    "item_column": "Item's name",
    "score_column": "Score",
    **OPTIONAL_COLUMNS,
}
_OF_EVENTS = {*_EVENT_COLUMNS, "exclude_invalid"}
_OF_QUESTIONNAIRES = {
    "layout", "item_column", "score_column", "instrument", "repeats", "items", "baseline", "score_range", "score_shift",
    "recode", "reverse", "medication", *_QUESTIONNAIRE_COLUMNS,
}  # fmt: skip
_LISTS = ("items", "missing", "reverse", "sheets")
# A choice that makes earlier ones pointless.
OUTDATES = {
    "time": ("time_unit", "baseline", "day_first"),
    "kind": (*_OF_EVENTS, *_OF_QUESTIONNAIRES, "time", "time_unit", "entry", "definitions"),
    "layout": ("item_column", "score_column", "items", "instrument", "reverse", "definitions"),
    "item_column": ("items", "instrument", "reverse", "definitions"),
    "sheets": tuple(Mapping.model_fields),
}
FOLDS = {
    "import-rows": ("where", "first_day", "last_day"),
    "import-scores": ("score_range", "score_shift", "recode", "reverse", "definitions"),
    "import-more": ("baseline", "entry", "day_first", "decimal", *_QUESTIONNAIRE_COLUMNS),
}
DEFINITIONS = "import-definitions"


def control(setting: Any) -> dict[str, Any]:
    return {"setting": setting}


def _column(role: str, **props: Any) -> dmc.Select:
    optional = {"placeholder": "None"} if role in OPTIONAL_COLUMNS else {}
    return select(control(role), COLUMNS[role], [], searchable=True, **optional, **props)


def _several(setting: str, label: str, **props: Any) -> dmc.MultiSelect:
    return dmc.MultiSelect(id=control(setting), label=label, data=[], value=[], searchable=True, **props)


def controls() -> list[Any]:
    questionnaires = {name: name for name in instruments()} | {OTHER_INSTRUMENT: "My own"}
    hidden = {"display": "none"}
    main = pairs_of(
        select(control("kind"), "The file holds", {"questionnaire": "Answers", "events": "Events"}),
        select(control("instrument"), "Questionnaire", questionnaires),
        select(control("layout"), "A row holds", {"wide": "A visit or day (wide)", "long": "One answer (long)"}),
        _column("subject"),
        *(_column(role, **hidden) for role in ("item_column", "score_column")),
        _column("time"),
        select(control("time_unit"), "Time is in", TIME_UNITS),
        select(control("medication"), "ON or OFF rows", MEDICATION, **hidden),
        select(control("repeats"), "Two rows at one time", _REPEATS, placeholder="Ask me"),
        *(_column(role, **hidden) for role in _EVENT_COLUMNS),
        select(
            control("exclude_invalid"), "Rows that cannot be used", {False: "Ask me", True: "Leave them out"}, **hidden
        ),
        dmc.TagsInput(id=control("missing"), label="Codes for no answer", placeholder="such as -99", value=[]),
    )
    window = [
        dmc.NumberInput(id=control(name), label=label, placeholder="No limit", debounce=500, hideControls=True)
        for name, label in (("first_day", "From day"), ("last_day", "To day"))
    ]
    rows = [_several("where", "Keep only rows with", placeholder="Any values", limit=200), pairs_of(*window)]
    scores = [
        pairs_of(
            select(control("score_range"), "Scores run from", _RANGES, placeholder="Automatic", searchable=True),
            select(control("score_shift"), "Shift every score by", {0: "Nothing", -1: "−1", 1: "+1"}),
        ),
        dmc.TagsInput(id=control("recode"), label="Recode answers", placeholder="such as Mild=1", value=[]),
        _several("reverse", "Reverse-keyed items", placeholder="None"),
        html.Div(_definitions_grid(), id="import-own"),
    ]
    more = pairs_of(
        select(control("baseline"), "Day 0 is", BASELINES, placeholder="Automatic"),
        *(_column(role) for role in ("entry", *_QUESTIONNAIRE_COLUMNS)),
        select(
            control("day_first"), "01/02/2024 is", {True: "1 February", False: "January 2"}, placeholder="Automatic"
        ),
        select(control("decimal"), "Decimal mark", {".": "Point", ",": "Comma"}, placeholder="Automatic"),
    )
    return [
        _several("sheets", "Sheets", **hidden),
        main,
        _several("items", "Items", clearable=True, className="many-pills"),
        dmc.Group(id="import-series", gap=4),
        folded("Keep only some rows", *rows, id="import-rows"),
        folded("Scores, labels and domains", *scores, id="import-scores"),
        folded("Baseline, dates and decimals", more, id="import-more"),
    ]


def _definitions_grid() -> list[Any]:
    whole = {"editable": True, "cellEditor": "agNumberCellEditor", "cellEditorParams": {"precision": 0}, "width": 72}
    columns = [
        {"field": "name", "headerName": "Item", "width": 90},
        {"field": "label", "editable": True, "flex": 1},
        {"field": "lowest", **whole},
        {"field": "highest", **whole},
        {"field": "domain", "editable": True, "width": 96},
    ]
    hint = "Your questionnaire: click a cell to change it. A domain typed for one item goes to the rest of its series."
    editing = {"singleClickEdit": True, "stopEditingWhenCellsLoseFocus": True}
    table = grid(
        editing, id=DEFINITIONS, columnDefs=columns, rowData=[], getRowId="params.data.name", style={"height": 300}
    )
    return [dmc.Text(hint, size="sm", c="dimmed", mb=4), table]


def definition_rows(mapping: Mapping, items: tuple[Item, ...]) -> list[dict[str, Any]]:
    """What the user defined, over the score ranges that were found."""
    shift = mapping.score_shift
    seen = {item.name: {"lowest": item.lowest - shift, "highest": item.highest - shift} for item in items}
    rows = []
    for name in mapping.items or ():
        defined = mapping.definitions.get(name, ItemDefinition()).model_dump(exclude_none=True)
        rows.append({"name": name} | seen.get(name, {}) | defined)
    return rows


def applies(setting: str, mapping: Mapping, sheets: list[str]) -> bool:
    conditions = {
        "sheets": len(sheets) > 1,
        "item_column": mapping.layout == "long",
        "score_column": mapping.layout == "long",
        "medication": bool(mapping.state),
        "score_range": mapping.instrument not in instruments(),
    }
    of_other_kind = _OF_QUESTIONNAIRES if mapping.kind == "events" else _OF_EVENTS
    return setting not in of_other_kind and conditions.get(setting, True)


def choices(setting: str, preview: dict[str, Any], value: Any) -> list[Any] | None:
    """A control's options, where they depend on the files. They always include its value."""
    if setting == "where":
        filters = [*preview["levels"].items(), *preview["mapping"].where.items()]
        pairs = [(name, level) for name, levels in filters for level in levels]
        return [{"value": json.dumps(pair), "label": " = ".join(pair)} for pair in dict.fromkeys(pairs)]
    offered = dict.fromkeys(COLUMNS, preview["columns"]) | {
        "sheets": preview["sheets"],
        "items": preview["offered_items"] or preview["columns"],
        "reverse": preview["mapping"].items or (),
    }
    if setting not in offered:
        return None
    if not isinstance(value, list):
        value = [value] if value else []
    return list(dict.fromkeys([*offered[setting], *value]))


def shown(setting: str, value: Any) -> Any:
    """A field of Mapping as its control's value."""
    if setting in _LISTS:
        return list(value or ())
    if setting == "where":
        return [json.dumps([name, level]) for name, levels in value.items() for level in levels]
    if setting == "recode":
        return [f"{text}={score}" for text, score in value.items()]
    if value in (None, ""):
        return None
    if setting == "score_range":
        return ",".join(map(str, value))
    return value if setting.endswith("_day") else str(value)


def parsed(setting: str, value: Any) -> Any:
    """The inverse of `shown`."""
    if setting == "where":
        where: dict[str, list[str]] = {}
        for name, level in map(json.loads, value):
            where.setdefault(name, []).append(level)
        return where
    if setting == "recode":
        return dict(map(_recoding, value))
    if value in (None, ""):
        return "" if setting in OPTIONAL_COLUMNS else None
    return value.split(",") if setting == "score_range" else value


def _recoding(tag: str) -> tuple[str, int]:
    """The answer and the score in a tag such as Mild=1."""
    text, sign, score = tag.rpartition("=")
    if not sign or not score.strip().removeprefix("-").isdecimal():
        raise refusal(f"“{tag}” is no recoding.", "Write the answer, an equals sign and its score: Mild=1.")
    return text.strip(), int(score)
