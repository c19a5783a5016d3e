"""One item's birth-death chain, tabulated over η = a·θ − c₁ and s = log(Δt / MET).

In these coordinates a table depends on the gaps between thresholds alone, so the model's exact invariances
(shifting or stretching θ, scaling MET) are the table's too.
"""

from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from modelcore.common.types import Array
from modelcore.estimation.objective import OutOfRangeError
from modelcore.families.irt_markov import table_kernels
from modelcore.irt.items import log_probabilities
from modelcore.irt.spline_kernels import TAPS

Span = Array  # its two ends

ETA_STEP, _GAP_STEP = 0.25, 1e-3
_MOST_CELLS = 30_000_000


class Grid(NamedTuple):
    """Whole multiples of the steps, so that a wider grid holds the same function."""

    eta_step: float
    per_doubling: int
    eta: range
    s: range

    @classmethod
    def over(cls, eta: Span, s: Span, eta_step: float, per_doubling: int, border: int) -> "Grid":
        if not (np.abs([*eta, *s]) < 300).all():
            raise OutOfRangeError
        ranges = (
            range(int(np.floor(low / step)) - border, int(np.floor(high / step)) + border + 2)
            for (low, high), step in ((eta, eta_step), (s, np.log(2) / per_doubling))
        )
        return cls(eta_step, per_doubling, *ranges)

    def place(self, discrimination: float, threshold: float, log_met: float, skipped: int) -> table_kernels.Place:
        """How θ and log(Δt / the MET that all items share) map to positions, counted from point `skipped`."""
        per_s = self.per_doubling / np.log(2)
        x, y = self.eta.start + skipped, self.s.start + skipped
        return table_kernels.Place(
            float(discrimination / self.eta_step),
            float(-threshold / self.eta_step - x),
            per_s,
            float(-log_met * per_s - y),
        )


def probabilities(log_gaps: Array, grid: Grid, discrimination: float = 1, threshold: float = 0) -> Array:
    """[previous code + 1, code, s, η]; index 0 is the steady state, for an answer that has no predecessor.

    With an item's `discrimination` and first `threshold`, the grid is in θ.
    """
    size = len(log_gaps) + 2
    if size**2 * len(grid.eta) * len(grid.s) > _MOST_CELLS:
        raise OutOfRangeError
    log_p = log_probabilities(
        discrimination * np.array(grid.eta) * grid.eta_step - threshold, np.r_[0, np.exp(log_gaps).cumsum()]
    ).T
    result = np.empty((1 + size, size, len(grid.s), len(grid.eta)))
    result[0] = np.exp(log_p)[:, None]
    up, down = np.zeros((2, size, len(grid.eta)))
    up[:-1], down[1:] = expit(log_p[1:] - log_p[:-1]), expit(log_p[:-1] - log_p[1:])
    first = min(grid.s.start, -6 * grid.per_doubling)  # the series converges fast for τ below 1/32
    taus = np.exp2((first + np.arange(grid.per_doubling)) / grid.per_doubling)
    count = max(grid.s.stop - first, grid.per_doubling)
    result[1:] = table_kernels.transition_matrices(up, down, taus, count)[
        :, :, grid.s.start - first : grid.s.stop - first
    ]
    return result


def log_table(log_gaps: Array, grid: Grid, discrimination: float = 1, threshold: float = 0) -> Array:
    """[pair of scores, s, η]."""
    table = probabilities(log_gaps, grid, discrimination, threshold)
    return np.log(np.maximum(table, 1e-300, out=table), out=table).reshape(-1, *table.shape[2:])


class Spline:
    """Log-probabilities between two spans, and their derivatives in the log gaps."""

    def __init__(self, log_gaps: Array, eta: Span, s: Span) -> None:
        self._log_gaps = log_gaps
        self.grid = Grid.over(eta, s, eta_step=ETA_STEP, per_doubling=3, border=3)
        self._samples = self._sample(0.0)
        self.coefficients = table_kernels.filter_both_axes(self._samples, TAPS)

    def place(self, discrimination: float, threshold: float, log_met: float) -> table_kernels.Place:
        return self.grid.place(discrimination, threshold, log_met, skipped=3)

    def _sample(self, move: Array | float) -> Array:
        return log_table(self._log_gaps + _GAP_STEP * move, self.grid)

    @cached_property
    def gap_derivatives(self) -> tuple[Array, Array]:
        """The spline's first derivative in each log gap, and the samples' second differences."""
        firsts = np.empty((len(self._log_gaps), *self.coefficients.shape))
        seconds = np.empty((len(self._log_gaps), *self._samples.shape), np.float32)
        for gap, move in enumerate(np.eye(len(self._log_gaps))):
            above, below = self._sample(move), self._sample(-move)
            firsts[gap] = table_kernels.filter_both_axes((above - below) / (2 * _GAP_STEP), TAPS)
            seconds[gap] = above + below - 2 * self._samples
        return firsts, seconds

    def gap_hessian(self, weights: Array) -> Array:
        """The second derivatives, in the log gaps, of the coefficients summed with these weights."""
        on_samples = table_kernels.filter_both_axes(np.pad(weights, ((0, 0), (4, 4), (4, 4))), TAPS)
        alone = [np.vdot(on_samples, second) for second in self.gap_derivatives[1]]
        hessian, moves = np.diag(alone), np.eye(len(alone))
        for one, other in combinations(range(len(alone)), 2):
            move = moves[one] + moves[other]
            together = np.vdot(on_samples, self._sample(move) + self._sample(-move) - 2 * self._samples)
            hessian[one, other] = hessian[other, one] = (together - alone[one] - alone[other]) / 2
        return hessian / _GAP_STEP**2
