"""Derivatives of cheap smooth functions, such as parameter transformations, by central differences."""

from collections.abc import Callable

import numpy as np

from modelcore.common.types import Array

Batched = Callable[[Array], Array]  # points × inputs -> points × outputs
_STEP, _SECOND_STEP = 1e-4, 1e-3


def jacobian(function: Batched, at: Array, columns: Array | slice = slice(None)) -> Array:
    steps = _STEP * np.eye(len(at))[columns]
    above, below = np.split(function(np.vstack([at + steps, at - steps])), 2)
    return ((above - below) / (2 * _STEP)).T


class Smooth:
    """A function that is linear in most of its inputs, so that only the others need differencing again and again."""

    def __init__(self, function: Batched, near: Array) -> None:
        self._function = function
        with np.errstate(all="ignore"):
            self._first_jacobian = jacobian(function, near)
            elsewhere = jacobian(function, near + 0.1 * np.cos(1 + np.arange(len(near))))
        is_linear = np.isclose(self._first_jacobian, elsewhere, rtol=1e-8, atol=1e-8).all(axis=0)
        self._nonlinear = np.flatnonzero(~is_linear)
        self._near, self._value = near, function(near[None])[0]

    def __call__(self, at: Array) -> Array:
        if not self._nonlinear.size:
            return self._value + self._first_jacobian @ (at - self._near)
        return self._function(at[None])[0]

    def jacobian(self, at: Array) -> Array:
        if not self._nonlinear.size:
            return self._first_jacobian
        result = self._first_jacobian.copy()
        result[:, self._nonlinear] = jacobian(self._function, at, self._nonlinear)
        return result

    def curvature(self, at: Array, weights: Array) -> Array:
        """The Hessian of weights · function. A second difference along x + y is H_xx + 2·H_xy + H_yy."""
        result = np.zeros((len(at), len(at)))
        if self._nonlinear.size:
            steps = _SECOND_STEP * np.eye(len(at))[self._nonlinear]
            first, second = np.triu_indices(len(steps), 1)
            moves = np.vstack([steps, steps[first] + steps[second]])
            values = self._function(np.vstack([at + moves, at - moves, at]))
            differences = (values[: len(moves)] + values[len(moves) : -1] - 2 * values[-1]) @ weights
            alone, together = np.split(differences / _SECOND_STEP**2, [len(steps)])
            rows, columns = self._nonlinear[first], self._nonlinear[second]
            result[rows, columns] = result[columns, rows] = (together - alone[first] - alone[second]) / 2
            result[self._nonlinear, self._nonlinear] = alone
        return result
