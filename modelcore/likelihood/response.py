"""A response: the log-density f of each row's observations, given the row's predictors.

It knows nothing of random effects or of how they are integrated. A model's responses add up. The quickest way to a new
one is `PlainResponse`. One that has many parameters of its own, such as items, implements `Response` and `Density`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from modelcore.common.types import Array, Values
from modelcore.likelihood import batch_kernels
from modelcore.likelihood.predictor import Predictor


class Batch(NamedTuple):
    """The rows of some subjects, one subject after the other."""

    rows: Array
    counts: Array  # of each subject's rows

    @classmethod
    def of(cls, starts: Array, subjects: Array) -> "Batch":
        return cls(*batch_kernels.rows_of(starts, subjects))

    def totals(self, by_row: Array) -> Array:
        """[subject, point]: the sum over each one's rows."""
        return by_row if _has_one_each(self) else batch_kernels.totals(self.counts, np.ascontiguousarray(by_row))

    def repeated(self, by_subject: Array) -> Array:
        """For each of a subject's rows."""
        return by_subject if _has_one_each(self) else np.repeat(by_subject, self.counts, axis=0)


def _has_one_each(batch: Batch) -> bool:
    return len(batch.rows) == len(batch.counts) and np.count_nonzero(batch.counts) == len(batch.counts)


@cache
def second_terms(predictors: int) -> Array:
    """Row terms are stacked as f, each ∂f/∂η_k, and each ∂²f/∂η_k∂η_l with k ≤ l. This gives the last's places."""
    places = np.empty((predictors, predictors), int)
    for place, (first, second) in enumerate(combinations_with_replacement(range(predictors), 2), 1 + predictors):
        places[first, second] = places[second, first] = place
    return places


class ParameterSums(NamedTuple):
    """Where a response adds the derivatives in its own parameters ψ, through `kernels.add_parameter_terms`."""

    weights: Array  # [subject, point]: the posterior's
    courses: Array  # [row, effect]
    predictor_of: Array  # [effect]: the predictor that it enters
    by_point: Array  # [subject, 0 or 1 + effect, parameter, point]: ∂f/∂ψ or ∂²f/∂ψ∂u, summed over the rows
    by_row: Array  # [row, predictor, parameter]: ∂²f/∂ψ∂η, averaged over the points
    hessian: Array  # ∂²f/∂ψ∂ψ, averaged over the points and summed; the lower triangle counts


class Density(ABC):
    """A response at given values of its own parameters. Several threads call it, with different subjects.

    Each predictor is an array [row, point]. One with fewer points than another holds for equal runs of the other's.
    """

    @abstractmethod
    def log_density(self, batch: Batch, predictors: Sequence[Array]) -> Array:
        """[subject, point]: f, summed over each subject's rows."""

    @abstractmethod
    def row_terms(self, batch: Batch, predictors: Sequence[Array]) -> Array:
        """[term, row, point]: f and its derivatives in the predictors; see `second_terms`."""

    def parameter_terms(self, batch: Batch, predictors: Sequence[Array], sums: ParameterSums) -> Array:
        """Adds to `sums`, and returns the row terms' derivatives too. Called once for each subject."""
        return self.row_terms(batch, predictors)

    def deferred_hessian(self) -> Array | float:
        """Any part of `sums.hessian` that was left to be worked out once for all batches. Taking it clears it."""
        return 0.0

    def level_direction(self) -> Array | None:
        """The change in the parameters that amounts to adding 1 to the first predictor, if there is one."""
        return None


class Response(ABC):
    size = 0  # the number of its own packed parameters
    work_a_row = 1  # at one point, where 1 is a few array operations
    interpolates = False  # derivatives in its parameters cost so much that a coarse grid of points should serve

    def __init__(self, starts: Array, predictors: Sequence[Predictor]) -> None:
        self.starts = starts  # each subject's first row, and then the number of rows
        self.predictors = predictors

    def pack(self, values: Values) -> list[Array | float]:
        """Its own parameters as derivatives refer to them."""
        return []

    @abstractmethod
    def at(self, parameters: Array, guess: Sequence[Array]) -> Density:
        """`guess` is near each predictor's values in every row. Raises OutOfRangeError."""
