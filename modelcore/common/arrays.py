"""Small helpers for arrays whose rows come in runs."""

import numpy as np

from modelcore.common.types import Array


def run_starts(labels: Array) -> Array:
    """Where each run of equal labels starts, followed by the length."""
    return np.flatnonzero(np.r_[True, labels[1:] != labels[:-1], True])


def member_rows(starts: Array, members: Array) -> tuple[Array, Array]:
    """The rows of some runs, one run after the other, and how many each has."""
    counts = starts[members + 1] - starts[members]
    return np.arange(counts.sum()) + np.repeat(starts[members + 1] - counts.cumsum(), counts), counts


def ratio(counts: Array, totals: Array) -> Array:
    return counts / np.where(totals > 0, totals, np.nan)
