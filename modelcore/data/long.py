"""A long table (a row for each answer, as CDISC and NONMEM have it) as a wide one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from modelcore.common.errors import Problem, refusal
from modelcore.common.types import Array
from modelcore.common.words import listing
from modelcore.data.cells import distinct, is_missing, spelling_key, to_numbers, whole_numbers_plainly
from modelcore.data.ledger import Ledger
from modelcore.data.limits import MAX_COLUMNS, check_cells
from modelcore.data.mapping import Mapping
from modelcore.data.names import in_natural_order, named
from modelcore.data.repeats import one_row_each
from modelcore.data.table import Origin, Table, cells_at, group_numbers, text_column
from modelcore.instruments import instruments

_SAMPLE = 5_000


def is_long(table: Table, mapping: Mapping) -> bool:
    return mapping.item_column in table.cells and mapping.score_column in table.cells


def item_names(table: Table, mapping: Mapping) -> pd.Categorical:
    """Each row's item. A bare number, as NONMEM has it, is named like a column: item1."""
    codes = whole_numbers_plainly(table.cells[mapping.item_column])
    names = pd.Series(codes.categories.str.replace(r"^(\d+)$", r"item\1", regex=True))
    return text_column(names.groupby(names.str.casefold()).transform("first"), codes.codes)


def offered_items(tables: Sequence[Table], mapping: Mapping) -> list[str]:
    """What could be chosen as an item: a wide table's columns, and a long one's codes in their natural order."""
    names: list[str] = []
    for table in tables:
        if is_long(table, mapping):
            if (count := len(table.cells[mapping.item_column].cat.categories)) > MAX_COLUMNS:
                cause = f"It names {count:,} items; the limit is {MAX_COLUMNS:,}."
                raise refusal(cause, "Choose another column.", column=mapping.item_column, setting="item_column")
            names += in_natural_order(filter(None, item_names(table, mapping).categories))
        elif mapping.layout != "long" or not mapping.subject or not table.is_unique(mapping.subject):
            names += [column for column in table.columns if column != mapping.subject]
    return list(dict.fromkeys(names))


def widened(table: Table, mapping: Mapping, ledger: Ledger) -> tuple[Table, list[Problem]]:
    """A column for each item, and for the stage and totals. Other columns stay if they describe the visit."""
    names = item_names(table, mapping)
    instrument = instruments().get(mapping.instrument or "")
    wanted = [
        name
        for name in names.categories
        if name in (mapping.items or ()) or (instrument and instrument.is_companion(name))
    ]
    item = pd.Index(wanted).get_indexer(names.categories).astype(np.int16)[names.codes]
    unwanted = [name or "(empty)" for name in names.categories if name not in wanted]
    keep = np.ones(len(item), bool)
    unused_rows = {f"it is no chosen item ({listing(unwanted, 5)})": item < 0} | no_answers(table, mapping)
    for reason, unused in unused_rows.items():
        ledger.record("left out", reason, table.lines[keep & unused])
        keep &= ~unused
    table, item = table.take(keep), item[keep]
    keys = [
        name for name in (mapping.subject, mapping.time, mapping.visit, mapping.state) if name and name in table.cells
    ]
    visit = group_numbers(*map(table.codes, keys))
    visit_count = int(visit.max(initial=-1)) + 1
    check_cells(4 * visit_count * len(wanted))  # a cell here takes far more memory
    scores, cell = table.cells[mapping.score_column], visit * len(wanted) + item

    def values_of(rows: Array) -> Array:
        """Answers as numbers to compare: 2 and 2.0 are equal, and each text gets a number far above any score."""
        numbers = to_numbers(scores.iloc[rows], ",")
        return np.where(np.isnan(numbers), 1e9 + scores.array.codes[rows], numbers)[:, None]

    kept, problems = one_row_each(table, mapping, cell, values_of, ledger)
    source = np.full((visit_count, len(wanted)), -1)  # visits × items: the long table's row with that answer
    source.ravel()[cell[kept]] = np.flatnonzero(kept)
    first = np.flatnonzero(np.diff(np.maximum.accumulate(visit), prepend=-1))  # each visit's first row
    cells = {}
    for name, column in table.cells.items():
        if name in (mapping.item_column, mapping.score_column):
            continue
        if (by_visit := _of_visit(column, visit, first)) is not None:
            cells[name] = by_visit
    codes = np.append(scores.array.codes, np.int32(len(scores.cat.categories)))
    lines = np.append(table.lines, -1)
    origins = {}
    for name, rows in zip(wanted, source.T, strict=True):
        cells[name] = text_column([*scores.cat.categories, ""], codes[rows])
        origins[name] = Origin(str(mapping.score_column), lines[rows], is_answer=True)
    # A visit is known by the line of its first row or, if that row was dropped, of its last answer.
    last_answer = source.max(axis=1, initial=-1)
    visit_lines = lines[np.where(kept[first], first, last_answer)]
    wide = replace(table, cells=pd.DataFrame(cells), lines=visit_lines, origins=origins)
    return wide.take(last_answer >= 0), problems


def no_answers(table: Table, mapping: Mapping) -> dict[str, Array]:
    """Marks the rows that hold no answer, under the reason for each kind."""
    rows = {}
    for flag in ("mdv", "evid"):
        if column := named(table.columns, [flag]):
            rows[f"{column} marks it as no observation"] = to_numbers(table.cells[column], ".") > 0
    if column := named(table.columns, ["dtype"]):
        rows[f"{column} marks it as derived or imputed"] = ~is_missing(table.cells[column])
    return rows | {"it has no answer": is_missing(table.cells[mapping.score_column], mapping.missing)}


def _of_visit(column: pd.Series, visit: Array, first: Array) -> pd.Categorical | None:
    """Each visit's value, which may stand on only some of its rows; None if a visit has two."""
    codes = column.array.codes
    ends = (_SAMPLE, None)  # a column that differs within visits mostly does so in the first rows, so try those first
    same_as_first_row = ((codes[first][visit[:end]] == codes[:end]).all() for end in ends)
    if len(column.cat.categories) == 1 or all(same_as_first_row):
        return text_column(column.cat.categories, codes[first])
    rows = np.full(len(first), -1)
    folded = pd.factorize(spelling_key(distinct(column)[0]))[0]
    for end in ends:
        known = np.flatnonzero(~is_missing(column.iloc[:end]))
        rows[visit[known]] = known
        if (folded[codes[rows[visit[known]]]] != folded[codes[known]]).any():
            return None
    return cells_at(column, rows)
