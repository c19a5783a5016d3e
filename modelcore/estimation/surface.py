"""The log-likelihood as a function of the optimiser's coordinates.

Coordinates x give named values, which the likelihood packs into a vector p(x). With J = ∂p/∂x, and the gradient g and
Hessian H in p, the gradient in x is J′g and the Hessian is J′HJ + Σ g_k·∂²p_k/∂x².
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from modelcore.common.arrays import stack_columns
from modelcore.common.differences import Smooth
from modelcore.common.types import Array, Values
from modelcore.estimation.objective import Evaluation, Objective, OutOfRangeError


def _decode(objective: Objective, points: Array) -> tuple[Values, Array]:
    """The named values and Λ at each of some points."""
    values: Values = dict(objective.fixed)
    *parts, of_loadings = np.split(
        points, np.cumsum([len(block.free) for block in objective.blocks], dtype=int), axis=1
    )
    for block, part in zip(objective.blocks, parts, strict=True):
        block.decode(part, values)
    return values, objective.loadings.decode(of_loadings, values)


def _pack(objective: Objective, points: Array) -> Array:
    """Not a method of Surface, since a reference cycle would keep the data in memory after the fit."""
    return objective.likelihood.pack(*_decode(objective, points))


class Surface:
    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.free = [*(name for block in objective.blocks for name in block.free), *objective.loadings.free]
        self.start = self.encode(objective.start)
        self.packed = Smooth(partial(_pack, objective), self.start)

    def encode(self, values: Values) -> Array:
        values = values | self.objective.fixed
        coordinates = [block.encode(values) for block in self.objective.blocks]
        return np.concatenate([*coordinates, self.objective.loadings.encode(values)])

    def natural(self, points: Array) -> Array:
        """Points × the objective's parameters."""
        values = _decode(self.objective, points)[0]
        return stack_columns([values[parameter.name] for parameter in self.objective.parameters], len(points))

    def at(self, coordinates: Array, near: "Point | None" = None) -> "Point":
        """Raises OutOfRangeError where the parameters are impossible."""
        with np.errstate(all="ignore"):
            packed = self.packed(coordinates)
        if not np.isfinite(packed).all():
            raise OutOfRangeError
        evaluation = near.evaluation.moved_to(packed) if near else self.objective.likelihood.at(packed)
        return Point(self, coordinates, evaluation)


@dataclass(frozen=True)
class Point:
    surface: Surface
    coordinates: Array
    evaluation: Evaluation

    @property
    def loglik(self) -> float:
        return self.evaluation.loglik

    @cached_property
    def jacobian(self) -> Array:
        return self.surface.packed.jacobian(self.coordinates)

    @cached_property
    def gradient(self) -> Array:
        return self.evaluation.scores.sum(axis=0) @ self.jacobian

    @cached_property
    def information(self) -> Array:
        """Minus the Hessian."""
        of_packing = self.surface.packed.curvature(self.coordinates, self.evaluation.scores.sum(axis=0))
        return -(self.jacobian.T @ self.evaluation.hessian @ self.jacobian + of_packing)

    def with_precision(self, precision: Array) -> "Point":
        if (precision == self.evaluation.precision).all():
            return self
        return Point(self.surface, self.coordinates, self.evaluation.with_precision(precision))
