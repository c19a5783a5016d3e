"""Small helpers for arrays."""

from collections.abc import Sequence

import numpy as np

from modelcore.common.types import Array


def run_starts(labels: Array) -> Array:
    """Where each run of equal labels starts, followed by the length."""
    return np.flatnonzero(np.r_[True, labels[1:] != labels[:-1], True])


def ratio(counts: Array, totals: Array) -> Array:
    return counts / np.where(totals > 0, totals, np.nan)


def stack_columns(columns: Sequence[Array | float], count: int) -> Array:
    """A matrix of `count` rows, from columns of that length and from numbers."""
    result = np.empty((count, len(columns)))
    for index, column in enumerate(columns):
        result[:, index] = column
    return result
