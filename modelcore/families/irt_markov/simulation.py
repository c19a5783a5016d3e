"""Simulated answers to items that are Markov chains."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.families.irt_markov import table_kernels
from modelcore.families.irt_markov.chain import Grid, Span, probabilities
from modelcore.families.irt_markov.met import Met
from modelcore.families.irt_markov.schedule import Schedule
from modelcore.irt.items import FittedItem

_SETTLED = 20.0  # this far beyond the thresholds in η, or from 0 in s, no probability changes by 1e-8


class MarkovAnswering:
    def __init__(
        self, items: Sequence[FittedItem], met: Met, values: Values, rows: Dataset, bounds: Sequence[Span]
    ) -> None:
        """`bounds` are those of θ and of log MET."""
        self._schedule = schedule = Schedule(rows)
        theta, (least_met, most_met) = bounds
        s = np.array([schedule.shortest.min() - most_met, schedule.longest.max() - least_met])
        log_mets = met.of_items(values)
        self._tables = [_table(item, values, float(log_mets[i]), theta, s) for i, item in enumerate(items)]

    def __call__(self, predictors: Sequence[Array], generator: np.random.Generator) -> Array:
        schedule, (theta, log_mets) = self._schedule, predictors
        codes = np.empty(schedule.kinds.shape, np.int8)
        for i, (cumulative, place) in enumerate(self._tables):
            bits = generator.bit_generator.random_raw(len(theta)).view(np.int64)
            table_kernels.draw_answers(
                cumulative, place, schedule.kinds[i], schedule.log_gaps[i], theta, log_mets, bits, codes[i]
            )
        return codes


def _table(item: FittedItem, values: Values, log_met: float, theta: Span, s: Span) -> tuple[Array, table_kernels.Place]:
    """Cumulative probabilities as `draw_answers` wants them."""
    a, thresholds = values[item.discrimination_name], item.thresholds(values)
    eta = np.clip(np.sort(a * theta), thresholds[0] - _SETTLED, thresholds[-1] + _SETTLED) - thresholds[0]
    grid = Grid.over(eta, np.clip(s - log_met, -_SETTLED, _SETTLED), eta_step=0.125, per_doubling=6, border=0)
    table = probabilities(np.log(np.diff(thresholds)), grid)
    padded = 4 * int(np.ceil(len(thresholds) / 4))
    cumulative = np.full((*table.shape[2:], len(table), padded), 2**32 - 1, np.uint32)
    for code, below in enumerate(accumulate(table[:, code] for code in range(len(thresholds)))):
        cumulative[..., code] = np.minimum(below * 2.0**32, 2.0**32 - 1).transpose(1, 2, 0)
    return cumulative, grid.place(a, thresholds[0], log_met, skipped=0)
