"""Simulated patients who answer a questionnaire on a trial's schedule."""

from typing import NamedTuple

import numpy as np

from modelcore.common.arrays import ratio
from modelcore.common.types import Array
from modelcore.data.dataset import Dataset


class Cohort(NamedTuple):
    """Nobody has dropped out of it."""

    days: Array
    rows: Dataset
    recorded: Array  # patients × days

    def totals(self, names: list[str]) -> Array:
        return total_grid(self.rows, self.days, names)


def total_grid(rows: Dataset, days: Array, names: list[str]) -> Array:
    """Patients × days; NaN where nothing was recorded."""
    counts_in_total = np.array([item.name in names for item in rows.items], np.float32)
    grid = np.full((len(rows.subject_ids), len(days)), np.nan)
    grid[rows.subject, np.searchsorted(days, rows.days)] = rows.scores @ counts_in_total
    return grid


def periods(days: Array, length: int) -> Array:
    """Each day's period of so many days, and 0 up to baseline. Visits further apart are periods of their own."""
    return np.unique(np.maximum(np.ceil(days / length), 0), return_inverse=True)[1]


def period_means(grid: Array, period: Array) -> Array:
    members = (period[:, None] == np.arange(period[-1] + 1)).astype(float)
    return ratio(np.nan_to_num(grid) @ members, np.isfinite(grid) @ members)
