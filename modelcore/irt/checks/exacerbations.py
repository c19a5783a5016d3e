"""Symptom-defined exacerbations, by one rule for observed and simulated diaries."""

from itertools import pairwise

import numpy as np

from modelcore.common.arrays import ratio, run_starts
from modelcore.common.types import Array
from modelcore.data.dataset import Dataset
from modelcore.data.groups import EVERYONE
from modelcore.diagnostics.settings import EventRule
from modelcore.irt.checks import kernels


class Exacerbations:
    """The share of subjects who have had an event, over time: of all, and by quarter of the observed baselines."""

    def __init__(self, rows: Dataset, rule: EventRule, observed_totals: Array) -> None:
        days = np.floor(rows.days).astype(int)
        new_day = np.r_[True, (np.diff(days) != 0) | (np.diff(rows.subject) != 0)]
        self._entry = np.cumsum(new_day) - 1
        self._days = days[new_day]
        self._starts = run_starts(rows.subject[new_day])
        self._rule = np.array([rule.large_rise, rule.small_rise], float), np.array([rule.large_days, rule.small_days])
        self.days = np.unique(np.linspace(0, max(days.max(), 1), 120).round())

        baselines = self.first_events(observed_totals)[1]
        baselines = baselines[np.isfinite(baselines)]
        self._cuts = np.unique(np.quantile(baselines, [0.25, 0.5, 0.75]).round()) if baselines.size else np.empty(0)
        edges = [0, *self._cuts, 100]
        self.groups = [
            EVERYONE,
            *(f"Baseline {low:g} to {high:g}" for low, high in pairwise(edges)),
        ]

    def first_events(self, totals: Array) -> tuple[Array, Array]:
        """Each subject's first event day and week-1 baseline. Several totals in a day count as their mean."""
        if len(self._days) < len(totals):
            known = np.isfinite(totals)
            totals = ratio(np.bincount(self._entry, np.where(known, totals, 0)), np.bincount(self._entry, known))
        return kernels.first_events(self._starts, self._days, totals, *self._rule)

    def shares(self, totals: Array) -> Array:
        """Groups × days."""
        events, baselines = self.first_events(totals)
        quarter = np.where(np.isnan(baselines), -1, np.searchsorted(self._cuts, baselines))
        members = np.vstack([np.ones(len(events)), quarter == np.arange(len(self._cuts) + 1)[:, None]])
        return ratio(members @ (events[:, None] <= self.days), members.sum(axis=1, keepdims=True))
