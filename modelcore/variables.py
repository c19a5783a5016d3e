"""Covariates as numeric columns of a design."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from modelcore.base import Array, Frozen, counted, listing, refusal
from modelcore.data.dataset import MAX_GROUPS

Role = Literal["baseline", "varying", "arm"]
_LEAST_SUBJECTS = 5
_TREATMENT = r"treated|treatment|trt(01[pa])?|arm|group"
_CONTROL = r"placebo|control|pbo|untreated|usual care|standard.*"


class Variable(Frozen):
    """A numeric covariate, or the indicator of one group of a categorical one."""

    name: str
    column: str
    role: Role = "baseline"
    level: str | None = None
    reference: str | None = None
    per: float = 1.0  # the unit of a numeric one

    @property
    def label(self) -> str:
        if self.level is not None:
            return f"{self.column}: {self.level} against {self.reference}"
        return self.column if self.per == 1 else f"{self.column}, per {self.per:g}"


def treatment_column(columns: Iterable[str]) -> str | None:
    return next((name for name in columns if re.fullmatch(_TREATMENT, name.casefold())), None)


def as_groups(values: pd.Series) -> pd.Series:
    """A column as categories with text labels. They keep their order, except that a control group comes first."""
    groups = values.astype("category").cat.remove_unused_categories()
    groups = groups.cat.rename_categories(lambda label: label if isinstance(label, str) else f"{label:.12g}")
    return groups.cat.reorder_categories(
        sorted(groups.cat.categories, key=lambda level: not re.fullmatch(_CONTROL, level.casefold()))
    )


def code(values: pd.Series, role: Role, reference: str | None) -> list[Variable]:
    column = str(values.name)
    if values.nunique() < 2:
        raise refusal("It has the same value in every row that is used.", "Leave it out.", column=column)
    if role != "arm" and reference is None and not isinstance(values.dtype, pd.CategoricalDtype):
        return [Variable(name=column, column=column, role=role)]
    levels = list(as_groups(values).cat.categories)
    if len(levels) > MAX_GROUPS:
        raise refusal(f"It has {len(levels)} groups; the limit is {MAX_GROUPS}.", "Choose another.", column=column)
    reference = reference or levels[0]
    if reference not in levels:
        raise refusal(f"There is no group “{reference}”.", f"Choose from {listing(levels)}.", column=column)
    lone_arm = role == "arm" and len(levels) == 2
    return [
        Variable(
            name=column if lone_arm else f"{column}[{level}]",
            column=column,
            role=role,
            level=level,
            reference=reference,
        )
        for level in levels
        if level != reference
    ]


def matrix(variables: Sequence[Variable], covariates: pd.DataFrame) -> Array:
    """Rows × variables."""
    result = np.empty((len(covariates), len(variables)))
    for index, variable in enumerate(variables):
        values = covariates[variable.column]
        result[:, index] = values / variable.per if variable.level is None else as_groups(values) == variable.level
    return result


def complete_rows(
    covariates: pd.DataFrame, columns: Sequence[str], subject: Array | None = None
) -> tuple[Array, list[str]]:
    """The rows that have all these covariates, and a note on each that is missing. Without `subject`, a row is one."""
    complete, notes = np.ones(len(covariates), bool), []
    for column in columns:
        if (lacks := pd.isna(covariates[column].array)).any():
            where = counted(lacks.sum(), "subject" if subject is None else "row")
            where += "" if subject is None else f" of {counted(np.unique(subject[lacks]).size, 'subject')}"
            notes.append(f"Left out, because {column} is missing: {where}.")
            complete &= ~lacks
    return complete, notes


def coarsened(rows: Array, counts: Array | None = None) -> tuple[Array, Array]:
    """Covariate patterns and their shares, each pattern standing for at least five subjects.

    Subjects are halved again and again along the variable that they differ in most. A group gets its mean or, of an
    indicator, its commoner value.
    """
    if counts is not None and (counts.min() >= _LEAST_SUBJECTS or len(rows) == 1):
        return rows, counts / counts.sum()
    rows = rows if counts is None else np.repeat(rows, counts, axis=0)
    standard = rows / np.maximum(rows.std(axis=0), 1e-12)
    group = np.zeros(len(rows), int)

    def means(values: Array) -> Array:
        return np.array([np.bincount(group, own) for own in values.T]).T / np.bincount(group)[:, None]

    if not rows.size:
        return rows[:1], np.ones(1)
    for _ in range(9):
        deviations = standard - means(standard)[group]
        above = deviations > 1e-9
        smaller_half = (0.5 - np.abs(means(above) - 0.5)) * np.bincount(group)[:, None]
        spreads = means(deviations**2) * (smaller_half > _LEAST_SUBJECTS - 0.5)
        halves = above[np.arange(len(rows)), spreads.argmax(axis=1)[group]] & (spreads.max(axis=1) > 0)[group]
        group = np.unique(2 * group + halves, return_inverse=True)[1]
    is_indicator = ((rows == 0) | (rows == 1)).all(axis=0)
    return np.where(is_indicator, means(rows) > 0.5, means(rows)), np.bincount(group) / len(rows)
