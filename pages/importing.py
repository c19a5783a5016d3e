"""How an upload is read: Symptrace's reading beside a preview, for the user to correct."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update, set_props

from components.parts import card, empty_state, folded, link_button, notes, page, problem_alert, register_page, select
from components.tables import grid, grid_content
from modelcore.base import listing
from modelcore.data.mapping import OTHER_INSTRUMENT, TIME_UNITS, Mapping, numbered_series
from modelcore.data.times import BASELINES
from modelcore.instruments import instruments
from pages.common.shell import go_to
from pages.common.watch import Watch, finished
from workspace.records import DatasetRecord, Upload
from workspace.server import current

register_page(__name__, "/import", "Import", None, 1)
reading, importing = Watch("reading", interval=100), Watch("importing", interval=100)
_REPEATS = {"first": "Keep the first row", "last": "Keep the last row", "drop": "Keep neither"}
_RANGES = {
    f"{low},{high}": f"{low} to {high}"
    for low in (0, 1, -1, -2, -3, -5)
    for high in range(low + 1, low + 12)
    if high > 0
}
_EVENT_COLUMNS = {
    "event": "Is it an event? (0 or 1)", "severity": "Grade of the event", "entry": "Date of entry",
    "follow_up": "End of follow-up", "start": "Start of an interval at risk", "episode_end": "End of the episode",
    "death": "Died",
}  # fmt: skip
_ONLY_FOR = dict.fromkeys(["instrument", "repeats", "items", "baseline", "score_range", "score_shift"], "questionnaire")
_ONLY_FOR |= dict.fromkeys([*_EVENT_COLUMNS, "exclude_invalid"], "events")
_FOLDED = {"baseline", "score_range", "score_shift", "day_first", "decimal"}


def _id(setting: Any) -> dict[str, Any]:
    return {"setting": setting}


def _shown(setting: str, value: Any) -> Any:
    """A field of Mapping as its control's value."""
    if setting in ("items", "missing"):
        return list(value or ())
    return None if value in (None, "") else ",".join(map(str, value)) if setting == "score_range" else str(value)


def layout(upload: str = "", dataset: str = "", **_: str) -> dmc.Stack:
    workspace = current()
    if not workspace.all(Upload, id=upload):
        return page("Import", "", empty_state("There is no file to import.", link_button("Upload a file", "/")))
    earlier = (
        workspace.dataset(dataset).about.mapping
        if workspace.all(DatasetRecord, id=dataset, upload=upload)
        else Mapping()
    )
    questionnaires = {name: name for name in instruments()} | {OTHER_INSTRUMENT: "Another questionnaire"}
    columns = {"base": 2, "sm": 3}
    main = [
        select(_id("kind"), "The file holds", {"questionnaire": "Answers to a questionnaire", "events": "Events"}),
        select(_id("subject"), "Subject", [], searchable=True),
        select(_id("time"), "Time", [], searchable=True),
        select(_id("time_unit"), "Time is in", TIME_UNITS),
        select(_id("instrument"), "Questionnaire", questionnaires),
        select(_id("repeats"), "Two rows at one time", _REPEATS, placeholder="Ask me"),
        *(
            select(_id(role), label, [], searchable=True, placeholder="None", display="none")
            for role, label in _EVENT_COLUMNS.items()
        ),
        select(
            _id("exclude_invalid"),
            "Rows that cannot be used",
            {False: "Ask me", True: "Leave them out"},
            display="none",
        ),
        dmc.TagsInput(id=_id("missing"), label="Codes for no answer", placeholder="such as -99", value=[]),
    ]
    more = [
        select(_id("baseline"), "Day 0 is", BASELINES, placeholder="Automatic"),
        select(_id("day_first"), "01/02/2024 is", {True: "1 February", False: "January 2"}, placeholder="Automatic"),
        select(_id("decimal"), "Decimal mark", {".": "Point", ",": "Comma"}, placeholder="Automatic"),
        select(_id("score_range"), "Its scores run from", _RANGES, placeholder="Automatic", searchable=True),
        select(_id("score_shift"), "Shift every score by", {0: "Nothing", -1: "−1", 1: "+1"}),
    ]
    rest = folded("More settings", dmc.SimpleGrid(more, cols=columns), id="import-more")
    settings = card(
        None,
        dmc.SimpleGrid(main, cols=columns),
        dmc.MultiSelect(id=_id("items"), label="Items", data=[], value=[], searchable=True, clearable=True),
        dmc.Group(id="import-series", gap=4),
        rest,
        html.Div(id="import-verdict"),
        dmc.Group(
            [
                dmc.Button("Import", id="import-go", disabled=True),
                dmc.Button(id="import-declare", variant="light", display="none"),
            ]
        ),
    )
    stores: dict[str, Any] = {
        "upload": upload,
        "given": earlier.model_dump(mode="json", exclude_defaults=True),
        "shown": {},
        "codes": [],
    }
    return page(
        "Check how the file is read",
        workspace.get(Upload, upload).name,
        settings,
        importing.layout(),
        reading.layout(),
        dmc.Stack(id="import-preview"),
        *(dcc.Store(id=f"import-{name}", data=data) for name, data in stores.items()),
    )


@callback(
    Output("import-given", "data"),
    Output("import-go", "disabled", allow_duplicate=True),
    Input(_id(ALL), "value"),
    State("import-given", "data"),
    State("import-shown", "data"),
    prevent_initial_call=True,
)
def _correct(_: list[Any], given: dict[str, Any], shown: dict[str, Any]) -> tuple[Any, Any]:
    """Only what the user changed is kept; the rest is recognised anew."""
    values = {each["id"]["setting"]: each.get("value") for each in ctx.inputs_list[0]}
    changed = {
        name: value
        for name, value in values.items()
        if shown and value != (_shown(name, given[name]) if name in given else shown[name])
    }
    if not changed:
        return no_update, no_update
    if "time" in changed:
        given = {name: value for name, value in given.items() if name not in ("time_unit", "baseline", "day_first")}
    if "kind" in changed:
        given = {name: value for name, value in given.items() if name not in (*_ONLY_FOR, "time", "time_unit")}
    changed |= {role: "" for role in _EVENT_COLUMNS if changed.get(role, "") is None}  # cleared: there is none
    if changed.get("score_range"):
        changed["score_range"] = changed["score_range"].split(",")
    return Mapping(**given | changed).model_dump(mode="json", exclude_unset=True), True


@callback(reading.jobs, Input("import-given", "data"), State("import-upload", "data"))
def _inspect(given: dict[str, Any], upload: str) -> list[str]:
    record = current().get(Upload, upload)
    return [current().request("inspect", f"Reading {record.name}", record, mapping=given).id]


@callback(
    Output("import-verdict", "children"),
    Output("import-preview", "children"),
    Output("import-go", "disabled"),
    Output("import-shown", "data"),
    Output("import-codes", "data"),
    reading.news,
    State("import-given", "data"),
    State("import-shown", "data"),
    prevent_initial_call=True,
)
def _show(news: list[Any], given: dict[str, Any], before: dict[str, Any]) -> Any:
    if not (jobs := finished(news)) or jobs[0].arguments["mapping"] != given:
        return no_update
    found = current().result(jobs[0].id)
    problems, columns, kind = found["problems"], found["columns"], found["mapping"].kind or "questionnaire"
    shown = {name: _shown(name, value) for name, value in found["mapping"]}
    unsettled = {problem.setting for problem in problems}
    for name, value in shown.items():
        props: dict[str, Any] = {
            "error": name in unsettled,
            "display": "block" if _ONLY_FOR.get(name, kind) == kind else "none",
        }
        props |= {} if before and given.get(name) is not None else {"value": value}
        set_props(
            _id(name), props | ({"data": columns} if name in ("subject", "time", "items", *_EVENT_COLUMNS) else {})
        )
    spare = numbered_series([name for name in columns if name not in shown["items"] and kind == "questionnaire"])
    shortcuts = [
        dmc.Button(f"Add {own[0]} to {own[-1]}", id={"series": index}, variant="subtle", size="compact-xs")
        for index, own in enumerate(spare)
    ]
    set_props("import-series", {"children": [*shortcuts[:6], dcc.Store(id="import-spare", data=spare)]})
    if unsettled & _FOLDED:
        set_props("import-more", {"open": True})

    codes = sorted({problem.value for problem in problems if problem.setting == "missing"})
    set_props(
        "import-declare", {"children": f"Treat {listing(codes)} as no answer", "display": "block" if codes else "none"}
    )
    if problems:
        verdict = problem_alert("This cannot be imported yet", problems)
    else:
        verdict = dmc.Alert(notes(found["about"].notes), title=f"Ready: {found['summary']}")
    first_rows = [
        card(
            f"The first rows of {name}",
            grid(**grid_content(rows.rename_axis("Row").reset_index(allow_duplicates=True), own_names=True)),
        )
        for name, rows in found["previews"].items()
    ]
    return verdict, first_rows, bool(problems), shown, codes


@callback(
    Input("import-declare", "n_clicks"),
    State("import-codes", "data"),
    State(_id("missing"), "value"),
    prevent_initial_call=True,
)
def _declare_missing(_: int, codes: list[str], declared: list[str]) -> None:
    set_props(_id("missing"), {"value": list(dict.fromkeys(declared + codes))})


@callback(
    importing.jobs,
    Input("import-go", "n_clicks"),
    State("import-upload", "data"),
    State("import-given", "data"),
    prevent_initial_call=True,
)
def _import(_: int, upload: str, given: dict[str, Any]) -> list[str]:
    record = current().get(Upload, upload)
    set_props("import-go", {"disabled": True})
    return [current().submit("import", f"Importing {record.name}", record, mapping=given).id]


@callback(importing.news, prevent_initial_call=True)
def _on_to_the_fit(news: list[Any]) -> None:
    if jobs := finished(news):
        go_to("/fit", dataset=jobs[0].result)


@callback(
    Input({"series": ALL}, "n_clicks"),
    State(_id("items"), "value"),
    State("import-spare", "data"),
    prevent_initial_call=True,
)
def _add_series(clicks: list[int], items: list[str], spare: list[list[str]]) -> None:
    if any(clicks):
        set_props(_id("items"), {"value": list(dict.fromkeys(items + spare[ctx.triggered_id["series"]]))})
