"""A table of text cells that remembers where in the upload each one came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelcore.common.errors import Problem
from modelcore.common.types import Array
from modelcore.data.limits import check_shape

FILE_STRIDE = 2**32  # a line is its file's position × this + its row number as a spreadsheet shows it
_MOST_VALUES = 20  # that are reported for one problem in one column


class Origin(NamedTuple):
    """Where a column's cells stood, if not on their row's own line."""

    column: str
    lines: Array  # −1 for a cell that no file has
    is_answer: bool  # those lines hold nothing else, so they share the row's fate


def text_column(labels: Any, codes: Array) -> pd.Categorical:
    """The cells labels[codes], with equal labels merged and unused ones dropped."""
    used = np.zeros(len(labels), bool)
    used[codes] = True
    merged, distinct = pd.factorize(pd.Index(labels, dtype="str")[used])
    if len(distinct) < len(labels):
        position = np.zeros(len(labels), np.min_scalar_type(-len(labels)))
        position[used] = merged
        codes = position[codes]
    return pd.Categorical.from_codes(codes, distinct, validate=False)


def cells_at(column: pd.Series, rows: Array) -> pd.Categorical:
    """Empty where a row is −1."""
    labels = column.cat.categories
    return text_column(labels.insert(len(labels), ""), np.append(column.cat.codes, np.int32(len(labels)))[rows])


def group_numbers(*keys: Array) -> Array:
    """Numbers each combination of the keys, from 0 in order of appearance. Keys are whole numbers from 0."""
    combined, size = np.zeros(len(keys[0]), np.int64), 1
    for key in keys:
        width = int(key.max(initial=0)) + 1
        if size * width >= 2**62:  # renumber before the product overflows
            combined, size = pd.factorize(combined)[0], len(combined)
        combined *= width
        combined += key
        size *= width
    return pd.factorize(combined)[0]


@dataclass(frozen=True, eq=False)
class Table:
    cells: pd.DataFrame  # stripped text, as categoricals, so that each distinct value is parsed once
    lines: Array
    file_names: tuple[str, ...] = ("",)
    delimiter: str = ""
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # of SPSS and Stata
    origins: dict[str, Origin] = field(default_factory=dict)
    passed_over: dict[str, Array] = field(default_factory=dict)  # lines below the header that are no data, by reason

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def name(self) -> str:
        """Of the first row's file."""
        return self.file_names[self.lines[0] // FILE_STRIDE]

    def codes(self, column: str) -> Array:
        return self.cells[column].array.codes

    def is_unique(self, column: str) -> bool:
        return len(self.cells[column].cat.categories) == len(self.cells)

    def lines_of(self, column: str) -> Array:
        """The line on which each of a column's cells stood."""
        return self.origins[column].lines if column in self.origins else self.lines

    def place(self, row: int, column: str | None = None) -> str:
        line = self.origins[column].lines[row] if column in self.origins else -1
        file, number = divmod(self.lines[row] if line < 0 else line, FILE_STRIDE)
        return f"{number}" + (f" of {self.file_names[file]}" if len(self.file_names) > 1 else "")

    def sources(self, rows: Array) -> Array:
        """The lines that make up some rows."""
        answers = [origin.lines[rows] for origin in self.origins.values() if origin.is_answer]
        lines = np.concatenate([self.lines[rows], *answers])
        return np.unique(lines[lines >= 0]) if answers else lines

    def take(self, keep: Array) -> "Table":
        if keep.all():
            return self
        cells = {
            name: text_column(column.cat.categories, self.codes(name)[keep]) for name, column in self.cells.items()
        }
        origins = {name: origin._replace(lines=origin.lines[keep]) for name, origin in self.origins.items()}
        return replace(self, cells=pd.DataFrame(cells), lines=self.lines[keep], origins=origins)

    def renamed(self, names: dict[str, str]) -> "Table":
        labels = {names.get(name, name): column_labels for name, column_labels in self.value_labels.items()}
        return replace(self, cells=self.cells.rename(columns=names), value_labels=labels)

    def problems(self, column: str, bad: Array, cause: str, remedy: str, setting: str | None = None) -> list[Problem]:
        """A problem for each distinct bad value of a column, at its first row. `cause` has {} for the value."""
        rows = np.flatnonzero(bad)
        _, first, counts = np.unique(self.codes(column)[rows], return_index=True, return_counts=True)
        order, problems = np.argsort(first), []
        for index in order[:_MOST_VALUES]:
            row = rows[first[index]]
            value = self.cells[column].iloc[row]
            shown = f"“{value[:40]}”" if value else "An empty cell"
            problems.append(
                Problem(
                    cause=cause.replace("{}", shown, 1), remedy=remedy, row=self.place(row, column), value=value,
                    column=self.origins[column].column if column in self.origins else column,
                    count=int(counts[index]), setting=setting,
                )
            )  # fmt: skip
        if rest := int(counts[order[_MOST_VALUES:]].sum()):
            more = f"{len(order) - _MOST_VALUES:,} more values have the same fault."
            problems.append(Problem(cause=more, remedy=remedy, column=problems[0].column, count=rest))
        return problems


def stack(tables: Sequence[Table]) -> Table:
    """One below the other. A column that a table lacks is empty in its rows."""
    if len(tables) == 1:
        return tables[0]
    cells = {}
    origins = {}
    names = dict.fromkeys(column for table in tables for column in table.columns)
    check_shape(sum(len(table.lines) for table in tables), len(names))
    for name in names:
        parts = [
            table.cells[name].array if name in table.cells else text_column([""], np.zeros(len(table.lines), np.int8))
            for table in tables
        ]
        cells[name] = pd.api.types.union_categoricals(parts)
        if origin := next((table.origins[name] for table in tables if name in table.origins), None):
            lines = [table.lines_of(name) for table in tables]
            origins[name] = origin._replace(lines=np.concatenate(lines))
    return replace(
        tables[0],
        cells=pd.DataFrame(cells),
        lines=np.concatenate([table.lines for table in tables]),
        value_labels={name: labels for table in tables for name, labels in table.value_labels.items()},
        origins=origins,
    )
