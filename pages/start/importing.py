"""How an upload is read: Symptrace's reading beside a preview, for the user to correct."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update, set_props

from components import import_preview
from components.drop_zone import drop_zone
from components.forms import mapping as form
from components.forms.mapping import control
from components.parts import address, card, empty_state, link_button, page, register_page, select
from modelcore.common.words import listing
from modelcore.data.mapping import OTHER_INSTRUMENT, Mapping
from modelcore.data.names import numbered_series
from modelcore.data.reading import make_mapping
from modelcore.data.scores import scales
from pages.common.shell import go_to
from pages.common.watch import Watch, finished
from workspace.records import DatasetRecord, Upload
from workspace.server import UPLOAD_ROUTE, current

register_page(__name__, "/import", "Import", None, 1)
reading = Watch("reading", interval=100)
importing = Watch("importing", interval=100)
_UPLOAD, _GIVEN = State("import-upload", "data"), State("import-given", "data")
_CHANGE = Output("import-given", "data", allow_duplicate=True), Output("import-go", "disabled", allow_duplicate=True)
_ANEW = "anew"


def layout(upload: str = "", like: str = "", **_: str) -> dmc.Stack:
    workspace = current()
    if not workspace.all(Upload, id=upload):
        return page(
            "Import", "", empty_state("There is no file to import.", link_button("Upload a file", address("/")))
        )
    earlier = {record.id: record.name for record in workspace.all(DatasetRecord)}
    given = {} if like else workspace.corrections(upload)
    if like in earlier:
        given = workspace.dataset(like).about.mapping.model_dump(mode="json", exclude_defaults=True)
    more = "Another part, covariates, or EXACT's 0-100 table"
    settings = card(
        None,
        *form.controls(),
        select(
            "import-like",
            "Reuse the settings of",
            earlier | {_ANEW: "Nothing: start again"},
            placeholder="An earlier dataset",
        ),
        drop_zone(address(UPLOAD_ROUTE, add_to=upload), "Add a file", more, compact=True),
        id="import-settings",
        display="none",  # until there is a reading to correct
    )
    buttons = [
        dmc.Button("Import", id="import-go", disabled=True),
        dmc.Button(id="import-declare", variant="light", display="none", maw="100%"),
        dmc.Button(id="import-reverse", variant="light", display="none", maw="100%"),
    ]
    if not workspace.all(DatasetRecord, upload=upload):
        buttons.append(dmc.Button("Discard", id="import-discard", variant="subtle", color="gray"))
    outcome = [
        reading.layout(),
        html.Div(id="import-verdict"),
        dmc.Group(buttons, gap="xs"),
        importing.layout(),
        html.Div(id="import-preview"),
    ]
    stores: dict[str, Any] = {"upload": upload, "given": given, "shown": {}, "suggested": {}}
    return page(
        "Check how the file is read",
        workspace.get(Upload, upload).name,
        html.Div(
            [settings, dmc.Stack(outcome, gap="sm", className="import-outcome stays-in-view")], className="side-by-side"
        ),
        html.Div(id="import-problems"),
        *(dcc.Store(id=f"import-{name}", data=data) for name, data in stores.items()),
    )


def _changed(given: dict[str, Any], changes: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """Only what the user changed is kept; the rest is recognised anew."""
    outdated = {name for setting in changes for name in form.OUTDATES.get(setting, ())}
    kept = {name: value for name, value in given.items() if name not in outdated}
    return make_mapping(kept | changes).model_dump(mode="json", exclude_unset=True), True


@callback(*_CHANGE, Input(control(ALL), "value"), _GIVEN, State("import-shown", "data"), prevent_initial_call=True)
def _correct(_: list[Any], given: dict[str, Any], before: dict[str, Any]) -> Any:
    changes = {}
    for entry in ctx.inputs_list[0]:
        name = entry["id"]["setting"]
        value = form.parsed(name, entry.get("value"))
        if not before:  # no reading has filled in the controls yet
            continue
        previous = form.shown(name, given[name]) if name in given else before[name]
        if form.shown(name, value) != previous:
            changes[name] = value
    return _changed(given, changes) if changes else no_update


@callback(
    *_CHANGE,
    Input(form.DEFINITIONS, "cellValueChanged"),
    _GIVEN,
    State(control("items"), "value"),
    prevent_initial_call=True,
)
def _define(edits: list[dict[str, Any]], given: dict[str, Any], items: list[str]) -> Any:
    definitions = dict(given.get("definitions", {}))
    for edit in edits:
        name, field = edit["data"]["name"], edit["colId"]
        value = edit["data"].get(field)
        if field not in ("lowest", "highest"):
            value = value or ""
        targets = [name]
        if field == "domain":  # it also goes to the items of the same series that have none yet
            series = next((scale for scale in scales(items) if name in scale), [])
            targets += [item for item in series if not definitions.get(item, {}).get("domain")]
        for item in targets:
            definitions[item] = definitions.get(item, {}) | {field: value}
    return _changed(given, {"definitions": definitions})


@callback(reading.jobs, Input("import-given", "data"), _UPLOAD)
def _inspect(given: dict[str, Any], upload: str) -> list[str]:
    return [current().inspect(upload, given).id]


@callback(
    Output("import-verdict", "children"),
    Output("import-preview", "children"),
    Output("import-problems", "children"),
    Output("import-go", "disabled"),
    Output("import-shown", "data"),
    reading.news,
    _GIVEN,
    State("import-shown", "data"),
    prevent_initial_call=True,
)
def _show(news: list[Any], given: dict[str, Any], before: dict[str, Any]) -> Any:
    if not (jobs := finished(news)) or jobs[0].arguments["mapping"] != given:
        return no_update
    preview = current().result(jobs[0].id)
    problems, values = preview["problems"], _fill_in(preview, given if before else {})
    _suggest(preview)
    if preview["first_rows"] or preview["sheets"] or not _gave_up(str(jobs[0].upload)):
        set_props("import-settings", {"display": "block"})
    verdict, rows = import_preview.verdict(preview), import_preview.first_rows(preview)
    return verdict, rows, import_preview.all_problems(problems), bool(problems), values


def _fill_in(preview: dict[str, Any], typed: dict[str, Any]) -> dict[str, Any]:
    """Shows a reading's settings in the controls, and returns them. A value that the user typed is left alone."""
    mapping: Mapping = preview["mapping"]
    unsettled = {problem.setting for problem in preview["problems"]}
    values = {name: form.shown(name, value) for name, value in mapping if name not in ("definitions", "total_table")}
    for name, value in values.items():
        props: dict[str, Any] = {
            "error": name in unsettled,
            "display": "block" if form.applies(name, mapping, preview["sheets"]) else "none",
        }
        if typed.get(name) is None:
            props["value"] = value
        if (choices := form.choices(name, preview, value)) is not None:
            props["data"] = choices
        set_props(control(name), props)
    for fold, settings in form.FOLDS.items():
        set_props(fold, {"open": True} if unsettled & set(settings) else {})
    set_props(control("items"), {"label": f"Items ({len(values['items'])})"})
    set_props("import-scores", {"hidden": mapping.kind == "events"})
    set_props("import-own", {"hidden": mapping.instrument != OTHER_INSTRUMENT})
    set_props(form.DEFINITIONS, {"rowData": form.definition_rows(mapping, preview["items"])})
    return values


def _suggest(preview: dict[str, Any]) -> None:
    """Buttons that settle in one click what the reading found."""
    mapping = preview["mapping"]
    spare = numbered_series([name for name in preview["offered_items"] if name not in (mapping.items or ())])
    spare = spare[:6] if mapping.instrument == OTHER_INSTRUMENT else []
    codes = sorted({problem.value for problem in preview["problems"] if problem.setting == "missing"})
    opposed = preview["data"].about.opposed if preview["data"] else ()
    shortcuts = [
        dmc.Button(f"Add {series[0]} to {series[-1]}", id={"series": index}, variant="subtle", size="compact-xs")
        for index, series in enumerate(spare)
    ]
    set_props("import-series", {"children": shortcuts, "display": "flex" if spare else "none"})
    for button, label, names in (("declare", "Treat {} as no answer", codes), ("reverse", "Reverse {}", opposed)):
        set_props(
            f"import-{button}", {"children": label.format(listing(names, 6)), "display": "block" if names else "none"}
        )
    set_props("import-suggested", {"data": {"missing": codes, "reverse": opposed, "series": spare}})


def _gave_up(upload: str) -> bool:
    """Discards an upload in which no table was found, unless it has several files or a dataset uses it."""
    hopeless = current().get(Upload, upload).files == 1 and not current().all(DatasetRecord, upload=upload)
    if hopeless:
        current().discard(upload)
        set_props("import-discard", {"children": "Upload another file", "variant": "light", "color": None})
    return hopeless


@callback(
    Input("import-declare", "n_clicks"),
    Input("import-reverse", "n_clicks"),
    Input({"series": ALL}, "n_clicks"),
    State("import-suggested", "data"),
    *(State(control(name), "value") for name in ("missing", "reverse", "items")),
    prevent_initial_call=True,
)
def _accept(
    _: int, __: int, ___: list[int], suggested: dict[str, Any], missing: list[str], turned: list[str], items: list[str]
) -> None:
    if not ctx.triggered[0]["value"]:
        return
    if ctx.triggered_id == "import-declare":
        set_props(control("missing"), {"value": list(dict.fromkeys(missing + suggested["missing"]))})
    elif ctx.triggered_id == "import-reverse":
        # An item that is reversed and still falls as the others rise is turned back.
        either = dict.fromkeys(turned + suggested["reverse"])
        toggled = [name for name in either if (name in turned) != (name in suggested["reverse"])]
        set_props(control("reverse"), {"value": toggled})
    else:
        series = suggested["series"][ctx.triggered_id["series"]]
        set_props(control("items"), {"value": list(dict.fromkeys(items + series))})


@callback(Input("import-like", "value"), _UPLOAD, prevent_initial_call=True)
def _reuse(like: str | None, upload: str) -> None:
    if like:
        go_to("/import", upload=upload, like=like)


@callback(Input("import-discard", "n_clicks"), _UPLOAD, prevent_initial_call=True)
def _discard(_: int, upload: str) -> None:
    current().discard(upload)
    go_to("/")


@callback(importing.jobs, Input("import-go", "n_clicks"), _UPLOAD, _GIVEN, prevent_initial_call=True)
def _import(_: int, upload: str, given: dict[str, Any]) -> list[str]:
    record = current().get(Upload, upload)
    set_props("import-go", {"disabled": True})
    return [current().submit("import", f"Importing {record.name}", record, mapping=given).id]


@callback(importing.news, prevent_initial_call=True)
def _on_to_the_report(news: list[Any]) -> None:
    if jobs := finished(news):
        go_to("/data", dataset=jobs[0].result)
