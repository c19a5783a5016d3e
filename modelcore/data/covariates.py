"""The columns that are neither subject, time nor item, as numbers or groups."""

import numpy as np
import pandas as pd

from modelcore.common.errors import InputError
from modelcore.common.types import Array
from modelcore.data.cells import (
    decimal_mark,
    distinct,
    is_missing,
    looks_like_dates,
    spelling_key,
    to_dates,
    to_numbers,
)
from modelcore.data.dataset import MAX_GROUPS
from modelcore.data.mapping import Mapping
from modelcore.data.table import Table
from modelcore.instruments import instruments


def read_covariates(
    table: Table, mapping: Mapping, names: list[str], subject: Array, days: Array | None = None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The usable columns, and for each other one the reason. An unused column never stops an import."""
    usable, unusable = {}, {}
    for name in names:
        try:
            if days is not None and mapping.time_unit == "dates" and looks_like_dates(table.cells[name]):
                values = _days_at(table, mapping, name, days)
            else:
                values = column_values(table, mapping, name)
        except InputError as error:
            problem = error.problems[0]
            unusable[name] = f"In row {problem.row}, {problem.cause}"
            continue
        if days is not None and _is_stage(mapping, name):
            values = _stage_at_baseline(values, subject, days)
        if values.isna().all():
            unusable[name] = "It is empty."
        else:  # a baseline value is often written on a subject's first row alone
            first = values.groupby(subject).transform("first")
            usable[name] = first if (values.isna() | (values == first)).all() else values
    return pd.DataFrame(usable, index=table.cells.index), unusable


def _is_stage(mapping: Mapping, name: str) -> bool:
    instrument = instruments().get(mapping.instrument or "")
    return bool(instrument and instrument.is_stage(name))


def _days_at(table: Table, mapping: Mapping, name: str, days: Array) -> pd.Series:
    """A date, such as the start of therapy, in days since the subject's baseline."""
    dates = np.subtract(*to_dates(table, name, mapping.day_first))
    visit_dates = np.subtract(*to_dates(table, str(mapping.time), mapping.day_first))
    if problems := table.problems(name, np.isnan(dates) & ~is_missing(table.cells[name]), "{} is not a date.", ""):
        raise InputError(*problems)
    return pd.Series(np.round(dates - visit_dates + days, 4))


def _stage_at_baseline(values: pd.Series, subject: Array, days: Array) -> pd.Series:
    """The baseline visit's stage, else screening's, and never a later one. Above 5 is a code for "unable to rate"."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        values = values.where(values.between(0, 5))
    if values.groupby(subject).nunique(dropna=False).max() == 1:
        return values  # it is a baseline column already
    order = np.argsort(days, kind="stable")
    return values.where(days <= 0).iloc[order].groupby(subject[order]).transform("last").sort_index()


def column_values(table: Table, mapping: Mapping, name: str) -> pd.Series:
    cells = table.cells[name]
    missing = is_missing(cells)
    numbers = to_numbers(cells, mapping.decimal or decimal_mark(table, name))
    # A declared code such as 99 or 9 may be a real age or dose, where it lies among the other values.
    coded = is_missing(cells, mapping.missing) & ~missing
    others = numbers[~coded & np.isfinite(numbers)]
    if others.size:
        coded &= ~((others.min() < numbers) & (numbers < others.max()))
    missing = missing | coded
    values, codes = distinct(cells)
    labelled = values.map(table.value_labels.get(name, {}))
    is_labelled = name in table.value_labels and labelled.notna().to_numpy()[codes][~missing].all()
    if is_labelled and not _is_stage(mapping, name):
        by_number = np.argsort(to_numbers(values.astype("category"), "."))
        order = labelled.iloc[by_number].dropna().unique()
        return pd.Series(pd.Categorical(labelled.to_numpy()[codes], order)).mask(missing).cat.remove_unused_categories()
    text = ~missing & np.isnan(numbers)
    if not text.any():
        return pd.Series(np.where(missing, np.nan, numbers))

    by_use = values.iloc[np.argsort(-np.bincount(codes), kind="stable")]  # the usual spelling wins
    labels = by_use.groupby(spelling_key(by_use)).transform("first").sort_index()
    groups = labels.astype("category").take(codes).reset_index(drop=True).mask(missing).cat.remove_unused_categories()
    is_mostly_numbers = others.size > text.sum() and np.unique(others).size > 5
    if len(groups.cat.categories) > MAX_GROUPS or is_mostly_numbers:
        cause = "{} is not a number, and the column has too many values to be groups."
        raise InputError(*table.problems(name, text, cause, ""))
    return groups
