"""Covariates as numeric columns of a design."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Frozen
from modelcore.common.words import counted, listing
from modelcore.data.arms import recognised_control
from modelcore.data.dataset import MAX_GROUPS
from modelcore.data.groups import group_codes

Role = Literal["baseline", "varying", "arm"]
_LEAST_SUBJECTS = 5


class Variable(Frozen):
    """A numeric covariate, or the indicator of one group of a categorical one."""

    name: str
    column: str
    role: Role = "baseline"
    level: str | None = None
    reference: str | None = None
    per: float = 1.0  # the unit of a numeric one
    binary: bool = False  # it is 0 or 1 in every row
    typical: float = 0.0  # the study's mean at baseline, rounded
    centred: bool = False  # the model measures it from there
    bounds: tuple[float, float] | None = None  # of the study's values, rounded outwards so that they are nobody's

    @property
    def coding(self) -> tuple[str, Role, str | None, str | None, float]:
        """What two fits must agree in for their coefficients to mean the same."""
        return self.column, self.role, self.level, self.reference, self.per

    @property
    def origin(self) -> float:
        """In units of `per`."""
        return self.typical / self.per if self.centred else 0.0

    @property
    def label(self) -> str:
        if self.level is not None:
            return f"{self.column}: {self.level} against {self.reference}"
        return self.column if self.per == 1 else f"{self.column}, per {self.per:g}"

    def at(self, value: float) -> str:
        """A value in words; that of an indicator is the share who have it."""
        if self.binary:
            return f"{self.column} {self.level or 1} in {value:.0%}"
        return f"{self.column} {value:g}"


def levels_of(variables: Sequence[Variable], column: str | None) -> list[str]:
    """A column's groups, the reference first; none if it is a number other than 0 and 1."""
    of_column = [variable for variable in variables if variable.column == column and variable.binary]
    return [of_column[0].reference or "0", *(variable.level or "1" for variable in of_column)] if of_column else []


def code(values: pd.Series, role: Role, reference: str | None, control: str | None = None) -> list[Variable]:
    """Without a `reference`, an arm's is its control."""
    column = str(values.name)
    if values.nunique() < 2:
        raise refusal("It has the same value in every row that is used.", "Leave it out.", column=column)
    if role != "arm" and reference is None and not isinstance(values.dtype, pd.CategoricalDtype):
        return [Variable(name=column, column=column, role=role, binary=bool(np.isin(values.to_numpy(), [0, 1]).all()))]
    levels = group_codes(values)[1]
    if len(levels) > MAX_GROUPS:
        raise refusal(f"It has {len(levels)} groups; the limit is {MAX_GROUPS}.", "Choose another.", column=column)
    for named in (reference, control):
        if named and named not in levels:
            raise refusal(f"There is no group “{named}”.", f"Choose from {listing(levels)}.", column=column)
    reference = reference or control or (recognised_control(levels) if role == "arm" else None) or levels[0]
    lone_arm = role == "arm" and len(levels) == 2
    return [
        Variable(
            name=column if lone_arm else f"{column}[{level}]",
            column=column,
            role=role,
            level=level,
            reference=reference,
            binary=True,
        )
        for level in levels
        if level != reference
    ]


def matrix(variables: Sequence[Variable], covariates: pd.DataFrame) -> Array:
    """Rows × variables."""
    result = np.empty((len(covariates), len(variables)))
    grouped = {variable.column for variable in variables if variable.level is not None}
    groups = {column: group_codes(covariates[column]) for column in grouped}
    for index, variable in enumerate(variables):
        if variable.level is None:
            result[:, index] = covariates[variable.column].to_numpy(float) / variable.per
        else:
            codes, labels = groups[variable.column]
            result[:, index] = np.array([*(label == variable.level for label in labels), False])[codes]
    return result


def rounded_mean(mean: float, span: float) -> float:
    """To a hundredth of the values' span, or a little coarser."""
    return float(round(mean, 2 - int(np.ceil(np.log10(span))))) if span else float(mean)


def rounded_bounds(low: float, high: float) -> tuple[float, float]:
    """Outwards, to a round step that is between a twentieth and a half of their distance."""
    digits = -int(np.floor(np.log10((high - low) / 2 or 1)))
    steps = np.floor(low * 10.0**digits + 1e-9), np.ceil(high * 10.0**digits - 1e-9)
    return float(round(steps[0] / 10.0**digits, digits)), float(round(steps[1] / 10.0**digits, digits))


def described(variables: Sequence[Variable], people: pd.DataFrame) -> list[Variable]:
    """With the typical value and the bounds that each has among these people."""
    result = []
    for variable, column in zip(variables, matrix(variables, people).T, strict=True):
        values = column * variable.per
        bounds = None if variable.binary else rounded_bounds(values.min(), values.max())
        typical = rounded_mean(values.mean(), np.ptp(values))
        result.append(variable.model_copy(update={"typical": typical, "bounds": bounds}))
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

    Subjects are halved again and again along the variable that they differ in most. A group gets its means, those
    of indicators too, so that every average over the population stays as it was. Numbers are then stretched
    about their mean to regain their SD.
    """
    if counts is not None and (counts.min() >= _LEAST_SUBJECTS or len(rows) == 1):
        return rows, counts / counts.sum()
    rows = rows if counts is None else np.repeat(rows, counts, axis=0)
    standard = rows / np.maximum(rows.std(axis=0), 1e-12)
    group = np.zeros(len(rows), int)

    def means(values: Array) -> Array:
        return np.array([np.bincount(group, column) for column in values.T]).T / np.bincount(group)[:, None]

    if not rows.size:
        return rows[:1], np.ones(1)
    for _ in range(9):
        deviations = standard - means(standard)[group]
        above = deviations > 1e-9
        smaller_half = (0.5 - np.abs(means(above) - 0.5)) * np.bincount(group)[:, None]
        spreads = means(deviations**2) * (smaller_half > _LEAST_SUBJECTS - 0.5)
        halves = above[np.arange(len(rows)), spreads.argmax(axis=1)[group]] & (spreads.max(axis=1) > 0)[group]
        group = np.unique(2 * group + halves, return_inverse=True)[1]
    patterns, shares = means(rows), np.bincount(group) / len(rows)
    deviations = patterns - rows.mean(axis=0)
    stretch = rows.std(axis=0) / np.maximum(np.sqrt(shares @ deviations**2), 1e-12)
    is_number = ~np.isin(rows, [0, 1]).all(axis=0)
    return patterns + deviations * (np.minimum(stretch, 2) - 1) * is_number, shares
