"""The answers to one domain's items. The packed parameters are each item's discrimination and thresholds in turn."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.ndimage import correlate1d
from scipy.special import expit, log_expit

from modelcore.common.types import Array, Values
from modelcore.estimation.objective import OutOfRangeError
from modelcore.irt.graded import kernels
from modelcore.irt.items import FittedItem
from modelcore.irt.response import ItemDensity
from modelcore.irt.spline_kernels import TAPS
from modelcore.likelihood.predictor import Predictor
from modelcore.likelihood.response import Batch, ParameterSums, Response

_REACH = 4.0  # of the spline, beyond the guessed θ
_MOST_CELLS = 4000
_LARGEST_EXPONENT = 300


class GradedResponse(Response):
    def __init__(
        self, starts: Array, severity: Predictor, items: Sequence[FittedItem], codes: Array, known: Values | None = None
    ) -> None:
        """`codes` is items × rows. With `known` values of the items' parameters, it has none of its own."""
        super().__init__(starts, [severity])
        self.items = items
        self.names = [name for item in items for name in item.parameter_names]
        self._known = None if known is None else np.array([known[name] for name in self.names])
        self.size, self.interpolates = (len(self.names), True) if known is None else (0, False)

        # An item has as many parameters as slots, so both start at the same place.
        scores = np.array([len(item.scores) for item in items])
        self.firsts = scores.cumsum() - scores
        self.slots = np.where(codes >= 0, codes + self.firsts[:, None], -1).T.astype(np.int16, order="C")
        self.answers = np.bincount(self.slots[self.slots >= 0], minlength=len(self.names))
        slot, first, last = (
            np.arange(len(self.names)),
            np.repeat(self.firsts, scores),
            np.repeat(scores.cumsum() - 1, scores),
        )
        self.columns = np.column_stack([first, np.where(slot == first, -1, slot), np.where(slot == last, -1, slot + 1)])

    def pack(self, values: Values) -> list[Array | float]:
        return [values[name] for name in self.names[: self.size]]

    def at(self, parameters: Array, guess: Sequence[Array]) -> "GradedDensity":
        return GradedDensity(self, parameters if self._known is None else self._known, guess[0])


class GradedDensity(ItemDensity):
    def __init__(self, response: GradedResponse, parameters: Array, guess: Array) -> None:
        self._response, self._parameters = response, parameters
        self._lowest, self._highest = guess.min(), guess.max()
        self._origin = (self._lowest + self._highest) / 2
        columns = response.columns
        a = parameters[columns[:, 0]]
        lower = np.where(columns[:, 1] < 0, -np.inf, parameters[columns[:, 1]])
        upper = np.where(columns[:, 2] < 0, np.inf, parameters[columns[:, 2]])
        from_origin = np.where(columns[:, 1] < 0, 0, lower - a * self._origin)
        if not ((lower < upper).all() and np.abs([from_origin, a]).max() < _LARGEST_EXPONENT):
            raise OutOfRangeError
        self._log_gaps = np.log(-np.expm1(lower - upper))
        factors = np.exp(lower - a * self._origin), np.exp(a * self._origin - upper)
        self._slots = kernels.Slots(a, lower, upper, *factors, np.exp(lower - upper - self._log_gaps), columns)

    @cached_property
    def _spline(self) -> kernels.Spline:
        slots = self._slots
        cells_a_unit = 5 * max(1.0, np.abs(slots.discrimination).max())
        low, high = (self._lowest - _REACH) * cells_a_unit, (self._highest + _REACH) * cells_a_unit
        grid = (np.floor(low) + np.arange(min(high - low, _MOST_CELLS))) / cells_a_unit
        eta = slots.discrimination[:, None] * grid
        samples = (
            log_expit(eta - slots.lower[:, None]) + log_expit(slots.upper[:, None] - eta) + self._log_gaps[:, None]
        )
        coefficients = correlate1d(samples, np.r_[TAPS[:0:-1], TAPS])[:, 2:-2].copy()
        return kernels.Spline(coefficients, float(grid[3]), float(cells_a_unit))

    def _spline_terms(self, batch: Batch, theta: Array, targets: Array, count: int) -> Array:
        terms = np.zeros((count, targets[-1] + 1, theta.shape[1]))
        kernels.add_spline_terms(self._spline, self._slots, self._response.slots, batch.rows, theta, targets, terms)
        return terms

    def log_density(self, batch: Batch, predictors: Sequence[Array]) -> Array:
        return self._spline_terms(batch, predictors[0], np.repeat(np.arange(len(batch.counts)), batch.counts), 1)[0]

    def row_terms(self, batch: Batch, predictors: Sequence[Array]) -> Array:
        return self._spline_terms(batch, predictors[0], np.arange(len(batch.rows)), 3)

    def parameter_terms(self, batch: Batch, predictors: Sequence[Array], sums: ParameterSums) -> Array:
        if not self._response.size:
            return self.row_terms(batch, predictors)
        (theta,) = predictors
        row_terms = np.zeros((3, *theta.shape))
        kernels.add_item_terms(self._slots, self._response.slots, batch, theta, self._decays(theta), sums, row_terms)
        return row_terms

    def _decays(self, theta: Array) -> Array:
        """exp(−a(θ − θ₀)) with the items on axis 1. NumPy's exp is vectorised, and numba's is not."""
        discriminations, from_origin = self._parameters[self._response.firsts], theta - self._origin
        if not np.abs(from_origin).max() * np.abs(discriminations).max() < _LARGEST_EXPONENT:
            raise OutOfRangeError
        exponents = from_origin[:, None] * -discriminations.reshape(-1, *[1] * (theta.ndim - 1))
        return np.exp(exponents, out=exponents)

    def gradient(self, predictors: Sequence[Array]) -> tuple[float, Array, list[Array]]:
        """By the formula itself, without the spline."""
        response, (theta,) = self._response, predictors
        by_slot, by_row = np.zeros((len(response.names), 3)), np.empty(len(theta))
        value = kernels.add_gradient(self._slots, response.slots, theta, self._decays(theta), by_slot, by_row)
        by_slot[:, 1:] += np.outer(response.answers * self._slots.barrier, [-1, 1])
        by_parameter = np.bincount(response.columns.ravel() + 1, by_slot.ravel())[1 : 1 + response.size]
        return value + response.answers @ self._log_gaps, by_parameter, [by_row]

    def level_direction(self) -> Array | None:
        if not self._response.size:
            return None
        direction = -self._slots.discrimination
        direction[self._response.firsts] = 0
        return direction

    def expected_scores(self, predictors: Sequence[Array]) -> Array:
        expected = []
        for item, first in zip(self._response.items, self._response.firsts, strict=True):
            a, thresholds = np.split(self._parameters[first : first + len(item.scores)], [1])
            expected.append(item.scores[0] + np.diff(item.scores) @ expit(a * predictors[0] - thresholds[:, None]))
        return np.array(expected)


class GradedAnswering:
    """An answer is the number of thresholds below a·θ plus logistic noise."""

    def __init__(self, items: Sequence[FittedItem], values: Values) -> None:
        self._items = [
            (values[item.discrimination_name], item.thresholds(values)[:, None].astype(np.float32)) for item in items
        ]

    def __call__(self, predictors: Sequence[Array], generator: np.random.Generator) -> Array:
        theta = predictors[0].astype(np.float32)
        codes = np.empty((len(self._items), len(theta)), np.int8)
        for of_item, (discrimination, thresholds) in zip(codes, self._items, strict=True):
            chance = generator.random(len(theta), np.float32) + np.float32(2**-26)  # never 0, and never 1 below
            latent = np.log(chance / (1 + 2**-23 - chance)) + discrimination * theta
            (latent > thresholds).view(np.int8).sum(axis=0, dtype=np.int8, out=of_item)
        return codes
