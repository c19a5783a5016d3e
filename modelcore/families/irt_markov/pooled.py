"""A diary's answers when the items are known and every row is complete, as in a simulated trial.

A row's answers then share θ and Δt / MET, so their splines are summed once, over the few cells that the row's points
reach. The usual kernels take those sums for a single item.
"""

import threading
from collections.abc import Sequence

import numpy as np

from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.families.irt_markov import kernels, table_kernels
from modelcore.families.irt_markov.chain import ETA_STEP, Grid, log_table
from modelcore.families.irt_markov.response import ChainDensity, grown
from modelcore.families.irt_markov.schedule import Schedule
from modelcore.irt.items import FittedItem
from modelcore.irt.spline_kernels import TAPS
from modelcore.likelihood.predictor import Predictor
from modelcore.likelihood.response import Batch, Density, Response

_MARGIN = 0.8  # in θ and in s: one table serves the whole fit


class PooledResponse(Response, ChainDensity):
    """It has no parameters of its own, so it is its own density."""

    work_a_row = 4

    def __init__(
        self, rows: Dataset, predictors: Sequence[Predictor], items: Sequence[FittedItem], codes: Array, known: Values
    ) -> None:
        super().__init__(rows.starts, predictors)
        self._items = [(known[item.discrimination_name], item.thresholds(known)) for item in items]
        self._schedule = Schedule(rows)
        scores = np.array([len(item.scores) for item in items])
        pairs = scores * (1 + scores)
        self._pairs = np.ascontiguousarray(self._schedule.pairs(codes, scores).T + (pairs.cumsum() - pairs), np.int32)
        self._lock, self._spans = threading.Lock(), np.array([[np.inf, -np.inf]] * 2)

    def at(self, parameters: Array, guess: Sequence[Array]) -> Density:
        self._covering(self._schedule.spans(slice(None), *(each[:, None] for each in guess)))
        return self

    def _covering(self, needed: Array) -> tuple[Array, table_kernels.Place]:
        """Every item's spline on one grid in θ, which grows with the need."""
        with self._lock:
            if (spans := grown(self._spans, needed, _MARGIN)) is not self._spans:
                step = ETA_STEP / max(1, *(abs(a) for a, _ in self._items))
                grid = Grid.over(spans[0], spans[1], step, per_doubling=3, border=3)
                tables = [log_table(np.log(np.diff(c)), grid, a, c[0]) for a, c in self._items]
                splines = np.concatenate([table_kernels.filter_both_axes(table, TAPS) for table in tables])
                self._table, self._spans = (splines, grid.place(1, 0, 0, skipped=3)), spans
            return self._table

    def spline_arguments(self, batch: Batch, theta: Array, log_mets: Array) -> list[tuple]:
        splines, place = self._covering(self._schedule.spans(batch.rows, theta, log_mets) + np.array([-1e-3, 1e-3]))
        log_gaps = self._schedule.shortest[batch.rows]
        cells = kernels.reached_cells(place, theta, log_gaps[:, None] - log_mets)
        # Each row is a pair of its own, and its coordinates move with its cells.
        answers = kernels.Answers(
            spline=kernels.pool(splines, self._pairs[batch.rows], cells),
            place=place,
            discrimination=1.0,
            cells_a_unit=place.x_scale,
            first_transition=0,
            pairs=np.arange(len(theta), dtype=np.int32),
            log_gaps=log_gaps - cells[:, 2] / place.y_scale,
        )
        return [(answers, Batch(np.arange(len(theta)), batch.counts), theta - cells[:, :1] / place.x_scale, log_mets)]
