"""A wide table (a row for each subject and time, a column for each item) as a Dataset."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from modelcore.base import Array, InputError, Problem, counted, listing, refusal
from modelcore.data.cells import is_missing
from modelcore.data.covariates import read_covariates
from modelcore.data.dataset import Dataset, Description
from modelcore.data.mapping import Mapping
from modelcore.data.scores import read_scores
from modelcore.data.subjects import read_subjects
from modelcore.data.table import Table
from modelcore.data.times import BASELINES, read_days

MAX_ITEMS = 200


def to_dataset(table: Table, mapping: Mapping) -> Dataset:
    subject_column, names = _required_columns(table, mapping)
    table, names, notes = _answered(table, mapping, names)
    ids, subject, problems = read_subjects(table, subject_column)

    def collecting(reader: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return reader(table, mapping, *arguments)
        except InputError as error:
            problems.extend(error.problems)

    days, scored = collecting(read_days, subject), collecting(read_scores, names)
    if problems:
        raise InputError(*problems)
    items, scores = scored
    rows = _one_row_a_time(table, mapping, subject, days, scores, notes)
    others = [name for name in table.columns if name not in (mapping.subject, mapping.time, *(mapping.items or ()))]
    covariates, unusable = read_covariates(table, mapping, others, subject, days)
    notes.append(f"Day 0 is {BASELINES[mapping.baseline or 'zero']}.")
    about = Description(mapping=mapping, items=items, notes=tuple(notes), unusable=unusable)
    whole = Dataset(about, ids, covariates.iloc[rows], subject[rows], days[rows], scores[rows])
    return whole.select(names)


def _required_columns(table: Table, mapping: Mapping) -> tuple[str, list[str]]:
    """With one row a subject, no time is needed."""
    once_each = mapping.subject is not None and table.cells[mapping.subject].is_unique
    problems = [
        Problem(cause=f"No column was recognised as the {role}.", remedy=f"Choose the {role}.", setting=role)
        for role in ("subject", "time", "items")
        if not (getattr(mapping, role) or (role == "time" and once_each))
    ]
    if problems or not (mapping.subject and mapping.items):
        raise InputError(*problems)
    if len({mapping.subject, mapping.time, *mapping.items}) < len(mapping.items) + 2:
        raise refusal("One column is chosen for two roles.", "Choose different subject, time and item columns.")
    if len(mapping.items) > MAX_ITEMS:
        raise refusal(f"There are more than {MAX_ITEMS} items.", "Choose fewer.", setting="items")
    return mapping.subject, list(mapping.items)


def _answered(table: Table, mapping: Mapping, names: list[str]) -> tuple[Table, list[str], list[str]]:
    """The rows and the items that have any answer."""
    missing = np.column_stack([is_missing(table.cells[name], mapping.missing) for name in names])
    if missing.all():
        raise refusal("The item columns hold no answers.", "Choose other item columns.", setting="items")
    blank_rows = np.asarray(missing.all(axis=1))
    blank_items = [name for name, blank in zip(names, missing.T, strict=True) if blank.all()]
    spellings = {value for index, name in enumerate(names) for value in table.cells[name][missing[:, index]].unique()}
    notes = []
    if spellings - {""}:
        notes.append(f"Read as unanswered: {listing(f'“{word}”' for word in sorted(spellings - {''}))}.")
    if blank_rows.any():
        notes.append(f"{counted(blank_rows.sum(), 'row')} without any answer left out.")
    if blank_items:
        notes.append(f"Never answered, and left out: {listing(blank_items)}.")
    return table.take(~blank_rows), [name for name in names if name not in blank_items], notes


def _one_row_a_time(
    table: Table, mapping: Mapping, subject: Array, days: Array, scores: Array, notes: list[str]
) -> Array:
    """The rows to keep, sorted by subject and time."""
    keys = pd.DataFrame({"subject": subject, "days": days})
    shared = keys[keys.duplicated(keep=False)]
    answers = pd.concat([shared, pd.DataFrame(scores[shared.index], shared.index)], axis=1)
    copies = answers.duplicated(keep="last" if mapping.repeats == "last" else "first")
    if copies.any():
        notes.append(f"{counted(copies.sum(), 'row')} merged with an identical one.")
    keys = keys.drop(copies.index[copies])

    clashing = keys[keys.duplicated(keep=False)]
    if len(clashing) and mapping.repeats is None:
        groups = sorted(rows.tolist() for rows in clashing.groupby(["subject", "days"]).groups.values())
        raise InputError(
            *(
                Problem(
                    cause=f"Subject “{table.cells[mapping.subject].iloc[rows[0]]}” has different answers at "
                    f"“{table.cells[mapping.time].iloc[rows[0]]}” in rows {listing(map(table.place, rows))}.",
                    remedy=f"Choose which row to keep at repeated times ({len(groups):,} in all).",
                    row=table.place(rows[1]), column=mapping.time, setting="repeats",
                )
                for rows in groups[:5]
            )
        )  # fmt: skip
    kept = keys.drop_duplicates(keep=False if mapping.repeats == "drop" else mapping.repeats or "first")
    if len(clashing):
        rule = "none kept" if mapping.repeats == "drop" else f"the {mapping.repeats} in the file kept"
        notes.append(f"{counted(len(keys) - len(kept), 'row')} at repeated times left out ({rule}).")
    if kept.empty:
        raise refusal("Every row shares its time with another.", "Choose another time column.", setting="time")
    return kept.sort_values(["subject", "days"]).index.to_numpy()
