"""A reading's verdict, and the first rows of its files."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
import pandas as pd

from components import view
from components.forms.mapping import COLUMNS
from components.parts import notes, problem_alert
from components.tables import grid, grid_content
from modelcore.common.errors import Problem
from modelcore.common.words import counted

_MOST_IN_WORDS = 5


def verdict(preview: dict[str, Any]) -> dmc.Alert:
    if problems := preview["problems"]:
        title = f"This cannot be imported yet: {counted(len(problems), 'problem')}"
        return problem_alert(title, problems, _MOST_IN_WORDS)
    return dmc.Alert(notes(preview["data"].about.notes), title=f"Ready: {preview['data'].summary}")


def all_problems(problems: Sequence[Problem]) -> dmc.Paper | None:
    if len(problems) <= _MOST_IN_WORDS:
        return None
    table = pd.DataFrame(map(dict, problems))[["row", "column", "value", "count", "cause", "remedy"]]
    reading = "Each different value once, at its first row."
    return view.view("problems", "All problems", reading, first=view.content(table.rename(columns={"count": "rows"})))


def _under(role: str, column: dict[str, Any]) -> dict[str, Any]:
    wide_enough = {"minWidth": max(column["minWidth"], 24 + 8 * len(role)), "resizable": False}
    return {"headerName": role, "headerClass": "column-role", "children": [column | wide_enough]}


def first_rows(preview: dict[str, Any]) -> dmc.Tabs | None:
    """A tab for each file, with what its columns were taken for, and one for the result."""
    mapping = preview["mapping"]
    roles = dict.fromkeys(mapping.items or (), "Item")
    roles |= {getattr(mapping, role): label for role, label in COLUMNS.items()}
    contents: dict[str, dict[str, Any]] = {}
    for name, rows in preview["first_rows"].items():
        content = grid_content(rows.rename_axis("Row").reset_index(allow_duplicates=True), own_names=True)
        columns = [_under(roles.get(column["headerName"], ""), column) for column in content["columnDefs"]]
        contents[name] = content | {"columnDefs": columns}
    if preview["result"] is not None:
        contents["As imported"] = grid_content(preview["result"], own_names=True)
    if not contents:
        return None
    tabs = dmc.TabsList([dmc.TabsTab(name, value=str(index)) for index, name in enumerate(contents)], mb="xs")
    panels = [
        dmc.TabsPanel(grid(**content | {"style": {"height": 360}}), value=str(index))
        for index, content in enumerate(contents.values())
    ]
    return dmc.Tabs([tabs, *panels], value="0", keepMounted=False)
