"""The account of an import: every row that was left out, merged or recoded, and why."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from modelcore.common.types import Array, Frozen
from modelcore.common.words import counted
from modelcore.data.table import FILE_STRIDE, Table, cells_at, stack

Action = Literal["left out", "merged", "recoded"]


class Change(Frozen):
    action: Action
    reason: str
    rows: int

    def __str__(self) -> str:
        return f"{counted(self.rows, 'row')} {self.action}: {self.reason}."

    @property
    def anonymous(self) -> str:
        """Without a filter's values, which may be subjects' IDs."""
        return re.sub(r" is not .*", " has none of the chosen values.", str(self), flags=re.S)


class Ledger:
    def __init__(self) -> None:
        self._lines: dict[tuple[Action, str], Array] = {}
        self.remarks: list[str] = []  # on what concerns no row in particular

    def record(self, action: Action, reason: str, lines: Array) -> None:
        if len(lines):
            self._lines[action, reason] = np.r_[self._lines.get((action, reason), lines[:0]), lines]

    def leave_out(self, table: Table, rows: Array, reason: str) -> Table:
        self.record("left out", reason, table.sources(np.flatnonzero(rows)))
        return table.take(~rows)

    @property
    def left_out(self) -> Array:
        parts = [lines for (action, _), lines in self._lines.items() if action == "left out"]
        return np.concatenate([np.empty(0, int), *parts])

    @property
    def changes(self) -> tuple[Change, ...]:
        return tuple(
            Change(action=action, reason=reason, rows=len(lines)) for (action, reason), lines in self._lines.items()
        )

    @property
    def notes(self) -> tuple[str, ...]:
        return (*map(str, self.changes), *self.remarks)

    def rows(self, tables: Sequence[Table]) -> pd.DataFrame:
        """Each changed row as it was uploaded, after its file, number, fate and reason."""
        lines = np.concatenate([np.empty(0, int), *self._lines.values()])
        entry = np.repeat(np.arange(len(self._lines)), [len(part) for part in self._lines.values()])
        order, whole = np.argsort(lines, kind="stable"), stack(tables)
        lines, entry = lines[order], entry[order]
        account = {
            "File": np.array(whole.file_names, object)[lines // FILE_STRIDE],
            "Row": lines % FILE_STRIDE,
            "Change": np.array([action for action, _ in self._lines], object)[entry],
            "Reason": np.array([reason for _, reason in self._lines], object)[entry],
        }
        positions = pd.Index(whole.lines).get_indexer(lines)
        cells = {name: cells_at(column, positions) for name, column in whole.cells.items()}
        return pd.concat([pd.DataFrame(account), pd.DataFrame(cells)], axis=1)
