"""The diary's likelihood when the items are held fixed and every row is complete, as in a simulated trial.

A row's answers then share θ and Δt / MET, so their splines are summed once, over the few cells that the row's nodes
reach. The usual kernels take those sums for a single item. The parameters are the mean severity's, the shape of MET's
course, log MET, and the Box-Cox power.
"""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from modelcore.common.arrays import member_rows
from modelcore.common.differences import Smooth
from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.families.irt_markov import kernels
from modelcore.families.irt_markov.chain import ETA_STEP, Grid, Span, log_table
from modelcore.families.irt_markov.likelihood import DiaryConditional, DiaryLikelihood
from modelcore.families.irt_markov.met import Met
from modelcore.irt.items import FittedItem
from modelcore.irt.severity import CentredMean, Severity
from modelcore.irt.spline_kernels import TAPS

_MARGIN = 0.8  # in θ and in s: one table serves the whole fit


class PooledLikelihood(DiaryLikelihood):
    def __init__(
        self,
        rows: Dataset,
        codes: Array,
        items: Sequence[FittedItem],
        severity: Severity,
        met: Met,
        skewed: bool,
        values: Values,
    ) -> None:
        super().__init__(rows, codes, items, severity, met, skewed, frozen_items=True)
        self._items = [(values[item.slope_name], item.thresholds(values)) for item in items]
        counts = np.array([len(item.scores) * (1 + len(item.scores) * self.markov) for item in items])
        self.row_pairs = np.ascontiguousarray(self.pairs.T + (counts.cumsum() - counts), np.int32)
        self.offsets = np.zeros(1, int)
        self.mean = CentredMean(severity, rows, centred=False)
        self.shapes += 1
        self.course = Smooth(lambda own: met.course(own[:, :-1], rows.days) + own[:, -1:], np.zeros(self.shapes))
        self._lock, self._spans = threading.Lock(), np.array([[np.inf, -np.inf]] * 2)

    def pack(self, values: Values) -> list[Array | float]:
        course = [*self.met.shape(values), self.met.levels(values)[0]]
        return self.mean.pack(values) + course + ([values["box_cox"]] if self.skewed else [])

    def at(self, parameters: Array, effects: Array) -> "PooledConditional":
        return PooledConditional(self, parameters, effects)

    def table(self, theta: Span, s: Span) -> tuple[Array, kernels.Place]:
        """Every item's spline on one grid in θ, which grows with the need."""
        needed = np.array([theta, s])
        with self._lock:
            if (needed[:, 0] < self._spans[:, 0]).any() or (needed[:, 1] > self._spans[:, 1]).any():
                spans = np.column_stack(
                    [
                        np.minimum(needed[:, 0] - _MARGIN, self._spans[:, 0]),
                        np.maximum(needed[:, 1] + _MARGIN, self._spans[:, 1]),
                    ]
                )
                step = ETA_STEP / max(1, *(abs(slope) for slope, _ in self._items))
                grid = Grid.over(tuple(spans[0]), tuple(spans[1]), step, per_doubling=3, border=3)
                tables = [
                    log_table(np.log(np.diff(own)), grid, self.markov, slope, own[0]) for slope, own in self._items
                ]
                self._table = (
                    np.concatenate([kernels.filter_both_axes(own, TAPS) for own in tables]),
                    grid.place(1, 0, 0, skipped=3),
                )
                self._spans = spans
            return self._table


class PooledConditional(DiaryConditional):
    _diary: PooledLikelihood

    def _tabulate(self, effects: Array) -> None:
        self._diary.table(*self._spans(np.arange(len(effects)), effects, 0))

    def _calls(self, subjects: Array, effects: Array, splines: Any = ()) -> list[tuple[float, float, tuple]]:
        diary = self._diary
        splines, place = diary.table(*self._spans(subjects, effects, 1e-3))
        rows, counts = member_rows(diary.starts, subjects)
        means = self._means[rows]
        years = diary.schedule.years[rows]
        log_mets = self._log_mets[rows]
        log_gaps = diary.schedule.shortest[rows]
        cells = kernels.reached_cells(place, counts, means, years, log_gaps - log_mets, effects)
        pooled = kernels.pool(splines, diary.row_pairs[rows], cells)
        own = (
            np.arange(len(rows), dtype=np.int32),
            log_gaps - cells[:, 2] / place[2],
            counts.cumsum() - counts,
            counts.cumsum(),
        )
        return [(1.0, place[0], (pooled, place, 0, *own, means - cells[:, 0] / place[0], years, log_mets, effects))]

    def _add_derivatives(self, subjects: Array, effects: Array, by_row: Array, *_: Any) -> None:
        self._add_row_derivatives(subjects, effects, by_row)
