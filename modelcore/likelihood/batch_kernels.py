"""Between subjects and their rows."""

import numpy as np

from modelcore.common.compiled import kernel
from modelcore.common.types import Array


@kernel
def rows_of(starts: Array, subjects: Array) -> tuple[Array, Array]:
    """Their rows, one subject after the other, and how many each has."""
    counts, total = np.empty(len(subjects), np.int64), 0
    for index, subject in enumerate(subjects):
        counts[index] = starts[subject + 1] - starts[subject]
        total += counts[index]
    rows, place = np.empty(total, np.int64), 0
    for subject in subjects:
        for row in range(starts[subject], starts[subject + 1]):
            rows[place] = row
            place += 1
    return rows, counts


@kernel
def totals(counts: Array, by_row: Array) -> Array:
    """[subject, point], where each subject has `counts` rows in turn."""
    sums, row = np.zeros((len(counts), by_row.shape[1])), 0
    for subject in range(len(counts)):
        for _ in range(counts[subject]):
            for point in range(by_row.shape[1]):
                sums[subject, point] += by_row[row, point]
            row += 1
    return sums
