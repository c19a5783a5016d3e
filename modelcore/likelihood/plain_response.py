"""A response that is given by its log-density alone, in NumPy."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from modelcore.common.types import Array
from modelcore.likelihood.response import Batch, Density, Response, second_terms

_STEP = 2e-4  # in a predictor; second differences then have about seven digits


class PlainResponse(Response, Density):
    """All its parameters reach it through predictors. One that is the same in every row, such as the log of a
    residual SD, is a `Predictor.logarithm`."""

    @abstractmethod
    def row_log_density(self, rows: Array, *predictors: Array) -> Array:
        """[row, point], for the rows with these indices. The predictors broadcast to that shape."""

    def row_derivatives(self, rows: Array, *predictors: Array) -> Array:
        """The row terms, by central differences. A formula in its place is faster."""
        count, places = len(predictors), second_terms(len(predictors))
        value = self.row_log_density(rows, *predictors)

        def either_side(*moved: int) -> list[Array]:
            steps = _STEP * np.isin(np.arange(count), moved)
            return [self.row_log_density(rows, *map(np.add, predictors, sign * steps)) for sign in (1, -1)]

        terms = np.empty((places.max() + 1, *value.shape))
        terms[0] = value
        for k in range(count):
            above, below = either_side(k)
            terms[1 + k] = (above - below) / (2 * _STEP)
            terms[places[k, k]] = (above + below - 2 * value) / _STEP**2
        for k, m in combinations(range(count), 2):
            along_both = (sum(either_side(k, m)) - 2 * value) / _STEP**2
            terms[places[k, m]] = (along_both - terms[places[k, k]] - terms[places[m, m]]) / 2
        return terms

    def at(self, parameters: Array, guess: Sequence[Array]) -> Density:
        return self

    def log_density(self, batch: Batch, predictors: Sequence[Array]) -> Array:
        return batch.totals(self.row_log_density(batch.rows, *_broadcastable(predictors)))

    def row_terms(self, batch: Batch, predictors: Sequence[Array]) -> Array:
        return np.ascontiguousarray(self.row_derivatives(batch.rows, *_broadcastable(predictors)))


def _broadcastable(predictors: Sequence[Array]) -> list[Array]:
    points = max(predictor.shape[1] for predictor in predictors)
    return [
        predictor if predictor.shape[1] in (1, points) else np.repeat(predictor, points // predictor.shape[1], axis=1)
        for predictor in predictors
    ]
