"""A diary's answers, each item a Markov chain. The predictors are θ and log MET.

The packed parameters are, for each item in turn: a, c₁, what the item adds to log MET, and the logs of its gaps.
"""

import threading
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from modelcore.common.compiled import in_threads
from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.families.irt_markov import kernels
from modelcore.families.irt_markov.chain import Span, Spline
from modelcore.families.irt_markov.met import Met
from modelcore.families.irt_markov.schedule import Schedule
from modelcore.irt.items import FittedItem
from modelcore.irt.response import ItemDensity
from modelcore.likelihood.predictor import Predictor
from modelcore.likelihood.response import Batch, Density, ParameterSums, Response

_MARGIN = 0.4  # in θ and in s, so that a spline is seldom built twice
_FIRST_GAP = 3  # among an item's parameters


class MarkovResponse(Response):
    work_a_row = 4

    def __init__(
        self,
        rows: Dataset,
        predictors: Sequence[Predictor],
        items: Sequence[FittedItem],
        codes: Array,
        met: Met,
        with_gaps: bool,
    ) -> None:
        """Without `with_gaps`, the costly derivatives in the gaps between thresholds are left at zero."""
        super().__init__(rows.starts, predictors)
        self.items, self._met, self.with_gaps = items, met, with_gaps
        self.schedule = Schedule(rows)
        scores = np.array([len(item.scores) for item in items])
        self.pairs = self.schedule.pairs(codes, scores)
        self.ends = np.cumsum(scores + 1)
        self.firsts = self.ends - scores - 1
        self.size = int(self.ends[-1])

    def pack(self, values: Values) -> list[Array | float]:
        packed: list[Array | float] = []
        for item, log_met in zip(self.items, self._met.of_items(values), strict=True):
            a, *c = (values[name] for name in item.parameter_names)
            packed += [a, c[0], log_met, *(np.log(upper - lower) for lower, upper in pairwise(c))]
        return packed

    def at(self, parameters: Array, guess: Sequence[Array]) -> "MarkovDensity":
        return MarkovDensity(self, parameters, guess)


class ChainDensity(Density):
    """Sums over some splines, which a subclass supplies: one for each item, or one for all."""

    def spline_arguments(self, batch: Batch, theta: Array, log_mets: Array) -> list[tuple]:
        """For each spline, the first four arguments of the kernels."""
        raise NotImplementedError

    def log_density(self, batch: Batch, predictors: Sequence[Array]) -> Array:
        total = np.zeros((len(batch.counts), predictors[0].shape[1]))
        for arguments in self.spline_arguments(batch, *predictors):
            kernels.add_log_density(*arguments, total)
        return total

    def row_terms(self, batch: Batch, predictors: Sequence[Array]) -> Array:
        row_terms = np.zeros((6, *predictors[0].shape))
        for arguments in self.spline_arguments(batch, *predictors):
            kernels.add_derivatives(*arguments, row_terms, None, None)
        return row_terms


class MarkovDensity(ChainDensity, ItemDensity):
    def __init__(self, response: MarkovResponse, parameters: Array, guess: Sequence[Array]) -> None:
        self._response, self._items = response, np.split(parameters, response.ends[:-1])
        self._lock = threading.Lock()
        self._spline_weights: dict[tuple[int, Spline], Array] = {}  # by thread
        needed = response.schedule.spans(slice(None), *(each[:, None] for each in guess))
        self._spans = needed + np.array([-1.5, 1.5]) * _MARGIN
        self._splines = in_threads(lambda item: _spline(item, *self._spans), self._items)

    def _covering(self, rows: Array | slice, theta: Array, log_mets: Array) -> list[Spline]:
        """Splines that reach every point: the grid grows with the need, and nothing is clamped."""
        needed = self._response.schedule.spans(rows, theta, log_mets)
        with self._lock:
            if (spans := grown(self._spans, needed, _MARGIN)) is not self._spans:
                # Together or not at all: the kernels trust these spans and check no index.
                self._splines, self._spans = [_spline(item, *spans) for item in self._items], spans
            return self._splines

    def _answers(self, index: int, spline: Spline) -> kernels.Answers:
        response, (a, threshold, log_met) = self._response, self._items[index][:_FIRST_GAP]
        return kernels.Answers(
            spline=spline.coefficients,
            place=spline.place(a, threshold, log_met),
            discrimination=float(a),
            cells_a_unit=1 / spline.grid.eta_step,
            first_transition=len(response.items[index].scores),
            pairs=response.pairs[index],
            log_gaps=response.schedule.log_gaps[index],
        )

    def spline_arguments(self, batch: Batch, theta: Array, log_mets: Array) -> list[tuple]:
        splines = self._covering(batch.rows, theta, log_mets)
        return [(self._answers(index, spline), batch, theta, log_mets) for index, spline in enumerate(splines)]

    def parameter_terms(self, batch: Batch, predictors: Sequence[Array], sums: ParameterSums) -> Array:
        response, row_terms = self._response, np.zeros((6, *predictors[0].shape))
        splines = self._covering(batch.rows, *predictors)
        # Batches begin with different items, so that threads build different splines of derivatives.
        for index in np.roll(np.arange(len(splines)), -len(splines) * batch.rows[0] // response.starts[-1]).tolist():
            spline, key = splines[index], (threading.get_ident(), splines[index])
            if key not in self._spline_weights:
                self._spline_weights[key] = np.zeros(spline.coefficients.shape)
            gap_splines = spline.gap_derivatives[0] if response.with_gaps else np.empty((0, 0, 0, 0))
            item = kernels.ItemSums(int(response.firsts[index]), gap_splines, self._spline_weights[key])
            kernels.add_derivatives(self._answers(index, spline), batch, *predictors, row_terms, sums, item)
        return row_terms

    def deferred_hessian(self) -> Array | float:
        """Among each item's gaps."""
        by_thread, self._spline_weights = self._spline_weights, {}
        if not self._response.with_gaps:
            return 0.0

        def of_item(spline: Spline) -> Array:
            weights = np.sum([weights for (_, used), weights in by_thread.items() if used is spline], axis=0)
            return np.pad(spline.gap_hessian(weights), (_FIRST_GAP, 0))

        return block_diag(*in_threads(of_item, self._splines))

    def level_direction(self) -> Array:
        direction = np.zeros(self._response.size)
        direction[self._response.firsts + 1] = [-item[0] for item in self._items]
        return direction

    def expected_scores(self, predictors: Sequence[Array]) -> Array:
        splines = self._covering(slice(None), *(each[:, None] for each in predictors))
        scores = [np.array(item.scores, float) for item in self._response.items]
        return np.array(
            [
                kernels.expected_scores(self._answers(i, spline), scores[i], *predictors)
                for i, spline in enumerate(splines)
            ]
        )


def grown(spans: Array, needed: Array, margin: float) -> Array:
    """Spans, as [θ or s, low or high], that hold the needed ones. They are the same object if they already did."""
    if (spans[:, 0] < needed[:, 0] - 1e-9).all() and (needed[:, 1] + 1e-9 < spans[:, 1]).all():
        return spans
    return np.column_stack(
        [np.minimum(needed[:, 0] - margin, spans[:, 0]), np.maximum(needed[:, 1] + margin, spans[:, 1])]
    )


def _spline(item: Array, theta: Span, s: Span) -> Spline:
    a, threshold, log_met = item[:_FIRST_GAP]
    return Spline(item[_FIRST_GAP:], np.sort(a * theta - threshold), s - log_met)
