"""Rows into groups, and into bins along time or a covariate."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from modelcore.common.arrays import ratio
from modelcore.common.errors import refusal
from modelcore.common.types import Array
from modelcore.data.groups import EVERYONE, as_groups

_FEW = 6


class Cells(NamedTuple):
    of_row: Array  # group × bins + bin for each row, or −1
    groups: list[str]
    centres: Array  # groups × bins: the mean position of a cell's rows


def bin_numbers(positions: Array, bins: int) -> Array:
    """Bins of about equal size that never split a value. With few distinct values, each is a bin."""
    distinct = np.unique(positions)
    if len(distinct) > bins:
        distinct = np.unique(np.quantile(positions, np.arange(1, bins + 1) / bins, method="higher"))
        # A value shared by many rows, such as day 0, leaves a sliver of a bin after it.
        sizes = np.bincount(np.searchsorted(distinct, positions))
        distinct = distinct[np.r_[sizes[:-1] >= 0.3 * len(positions) / bins, True]]
    return np.searchsorted(distinct, positions)


def grouped(values: pd.Series) -> pd.Series:
    """A column as labelled groups. A numeric one with many values is split in two at its median."""
    if isinstance(values.dtype, pd.CategoricalDtype) or values.nunique() <= _FEW:
        return as_groups(values).cat.rename_categories(lambda level: f"{values.name}: {level}")
    middle = min(values.median(), values[values < values.max()].max())
    return pd.cut(
        values, [-np.inf, middle, np.inf], labels=[f"{values.name} ≤ {middle:g}", f"{values.name} > {middle:g}"]
    )


def cells(positions: pd.Series, strata: pd.Series | None, bins: int) -> Cells:
    if isinstance(positions.dtype, pd.CategoricalDtype):
        raise refusal("It holds groups, not numbers.", "Stratify by it instead.", column=str(positions.name))
    groups = pd.Series(EVERYONE, positions.index, "category") if strata is None else grouped(strata)
    used = (positions.notna() & groups.notna()).to_numpy()
    if not used.any():
        raise refusal("No fitted row has a value of the chosen covariates.", "Choose another covariate.")
    along = positions.to_numpy()[used]
    numbers = bin_numbers(along, bins)
    shape = len(groups.cat.categories), numbers.max() + 1
    index = np.full(len(positions), -1)
    index[used] = groups.cat.codes.to_numpy(int)[used] * shape[1] + numbers
    sums, counts = (np.bincount(index[used], weights, shape[0] * shape[1]) for weights in (along, None))
    return Cells(index, list(groups.cat.categories), ratio(sums, counts).reshape(shape))
