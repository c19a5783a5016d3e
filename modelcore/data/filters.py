"""Keeping a cohort, an arm or a time window."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.types import Array
from modelcore.common.words import listing
from modelcore.data.cells import distinct, holds, is_missing
from modelcore.data.ledger import Ledger
from modelcore.data.mapping import Mapping
from modelcore.data.table import Table, group_numbers


def matching(table: Table, column: str, values: Sequence[str]) -> Array:
    """A value may be given by its SPSS or Stata label."""
    wanted = {value.casefold() for value in values}
    codes = [code for code, label in table.value_labels.get(column, {}).items() if label.casefold() in wanted]
    return holds(table.cells[column], [*values, *codes])


def no_match(table: Table, column: str, values: Sequence[str]) -> Exception:
    remedy = f"Choose from {listing(distinct(table.cells[column])[0], 20)}."
    return refusal(f"No row has {listing(values)} here.", remedy, column=column, setting="where")


def reason(column: str, values: Sequence[str]) -> str:
    return f"{column} is not {' or '.join(values)}"


def values_by_subject(table: Table, subject: str, column: str) -> int:
    """The most different values that any one subject has."""
    known = ~is_missing(table.cells[column])
    subjects = table.codes(subject)[known]
    first = ~pd.Series(group_numbers(subjects, table.codes(column)[known])).duplicated()
    return int(np.bincount(subjects[first]).max(initial=0))


def filtered(tables: Sequence[Table], mapping: Mapping, ledger: Ledger) -> list[Table]:
    """A questionnaire's files after `where`. A filter on a column of subjects keeps or drops them in every file."""
    tables, subject = list(tables), str(mapping.subject)
    for column, values in mapping.where.items():
        hits = {table: matching(table, column, values) for table in tables if column in table.cells}
        if not any(rows.any() for rows in hits.values()):
            raise no_match(next(iter(hits)), column, values)
        if any(_describes_subjects(table, subject, column) for table in hits):
            kept = np.concatenate([table.cells[subject][rows].unique() for table, rows in hits.items()])
            hits = {table: table.cells[subject].isin(kept).to_numpy() for table in tables}
        tables = [
            ledger.leave_out(table, ~hits[table], reason(column, values)) if table in hits else table
            for table in tables
        ]
        tables = [table for table in tables if len(table.lines)]
    return tables


def _describes_subjects(table: Table, subject: str, column: str) -> bool:
    """Whether no subject has two values. A column with one value, such as a flag that is Y or empty, marks rows."""
    value_count = (~is_missing(distinct(table.cells[column])[0].astype("category"))).sum()
    return table.is_unique(subject) or (value_count > 1 and values_by_subject(table, subject, column) == 1)


def window(mapping: Mapping) -> tuple[float, float, str]:
    """The first and last day, and the reason for leaving out what lies beyond."""
    first = -np.inf if mapping.first_day is None else mapping.first_day
    last = np.inf if mapping.last_day is None else mapping.last_day
    if first > last:
        raise refusal("The first day is after the last.", "Correct the time window.", setting="first_day")
    beyond = [f"{word} day {day:g}" for word, day in (("before", first), ("after", last)) if np.isfinite(day)]
    return first, last, f"it is {' or '.join(beyond)}"
