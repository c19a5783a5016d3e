"""Derivatives of cheap smooth functions, such as parameter transformations, by central differences."""

from collections.abc import Callable

import numpy as np

from modelcore.common.types import Array

Batched = Callable[[Array], Array]  # points × inputs -> points × outputs
_STEP = 1e-4


def jacobian(function: Batched, at: Array, columns: Array | slice = slice(None)) -> Array:
    steps = _STEP * np.eye(len(at))[columns]
    above, below = np.split(function(np.vstack([at + steps, at - steps])), 2)
    return ((above - below) / (2 * _STEP)).T


class Smooth:
    """A function that is linear in most of its inputs; only the others are differenced more than once."""

    def __init__(self, function: Batched, near: Array) -> None:
        self._function = function
        with np.errstate(all="ignore"):
            self._linear = jacobian(function, near)
            elsewhere = jacobian(function, near + 0.1 * np.cos(1 + np.arange(len(near))))
        self._bent = np.flatnonzero(~np.isclose(self._linear, elsewhere, rtol=1e-8, atol=1e-8).all(axis=0))
        self._near, self._value = near, function(near[None])[0]

    def __call__(self, at: Array) -> Array:
        if not self._bent.size:
            return self._value + self._linear @ (at - self._near)
        return self._function(at[None])[0]

    def jacobian(self, at: Array) -> Array:
        if not self._bent.size:
            return self._linear
        result = self._linear.copy()
        result[:, self._bent] = jacobian(self._function, at, self._bent)
        return result

    def curvature(self, at: Array, weights: Array) -> Array:
        """The Hessian of weights · function."""
        result = np.zeros((len(at), len(at)))
        if self._bent.size:
            steps = 10 * _STEP * np.eye(len(at))[self._bent]
            first, second = np.triu_indices(len(steps))
            moves = np.vstack([steps, steps[first] + steps[second]])
            values = self._function(np.vstack([at + moves, at - moves, at]))
            bends = (values[: len(moves)] + values[len(moves) : -1] - 2 * values[-1]) @ weights
            alone, together = np.split(bends / (10 * _STEP) ** 2, [len(steps)])
            rows, columns = self._bent[first], self._bent[second]
            result[rows, columns] = result[columns, rows] = (together - alone[first] - alone[second]) / 2
        return result
