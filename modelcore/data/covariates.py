"""The columns that are neither subject, time nor item, as numbers or groups."""

import numpy as np
import pandas as pd

from modelcore.base import Array, InputError
from modelcore.data.cells import decimal_mark, distinct, is_missing, to_numbers
from modelcore.data.dataset import MAX_GROUPS
from modelcore.data.mapping import Mapping
from modelcore.data.table import Table


def read_covariates(table: Table, mapping: Mapping, subject: Array) -> tuple[pd.DataFrame, dict[str, str]]:
    """The usable columns, and for each other one the reason. An unused column never stops an import."""
    usable, unusable = {}, {}
    for name in table.columns:
        if name in (mapping.subject, mapping.time, *(mapping.items or ())):
            continue
        try:
            values = _values(table, mapping, name)
        except InputError as error:
            problem = error.problems[0]
            unusable[name] = f"In row {problem.row}, {problem.cause}"
            continue
        by_subject = values.groupby(subject)
        if values.isna().all():
            unusable[name] = "It is empty."
        else:  # a baseline value is often written on a subject's first row alone
            usable[name] = by_subject.transform("first") if by_subject.nunique().max() == 1 else values
    return pd.DataFrame(usable, index=table.cells.index), unusable


def _values(table: Table, mapping: Mapping, name: str) -> pd.Series:
    cells = table.cells[name]
    missing = is_missing(cells)
    numbers = to_numbers(cells, mapping.decimal or decimal_mark(table, name))
    # A declared code such as 99 or 9 may be a real age or dose, where it lies among the other values.
    coded = is_missing(cells, mapping.missing) & ~missing
    others = numbers[~coded & np.isfinite(numbers)]
    if others.size:
        coded &= ~((others.min() < numbers) & (numbers < others.max()))
    missing = missing | coded
    text = ~missing & np.isnan(numbers)
    if not text.any():
        return pd.Series(np.where(missing, np.nan, numbers))

    values, codes = distinct(cells)
    by_use = values.iloc[np.argsort(-np.bincount(codes), kind="stable")]  # "Male" and "male." join the usual spelling
    labels = by_use.groupby(by_use.str.normalize("NFKC").str.casefold().str.rstrip(".")).transform("first").sort_index()
    groups = pd.Series(labels.to_numpy()[codes], dtype="str").mask(missing).astype("category")
    if len(groups.cat.categories) > MAX_GROUPS or (others.size > text.sum() and np.unique(others).size > 5):
        cause = "{} is not a number, and the column has too many values to be groups."
        raise InputError(*table.problems(name, text, cause, ""))
    return groups
