"""Gauss-Hermite product rules."""

from functools import cache

import numpy as np

from modelcore.common.types import Array

_ORDERS = (3, 4, 6, 9, 13, 19, 27, 39)
_MOST_NODES = 10_000
_COARSE_ORDER = 6


def orders(dimension: int) -> list[int]:
    """The rules that a subject can be given, in points for each effect."""
    return [order for order in _ORDERS if order**dimension <= _MOST_NODES]


@cache
def rule(order: int, dimension: int) -> tuple[Array, Array]:
    """Nodes × dimensions and their weights, for the mean of a function of a standard normal vector."""
    points, weights = np.polynomial.hermite_e.hermegauss(order)
    index = np.indices((order,) * dimension).reshape(dimension, -1).T
    return points[index], (weights / weights.sum())[index].prod(axis=1)


@cache
def _lagrange_coefficients(order: int) -> Array:
    """[point, power]: the polynomials that are 1 at one of a rule's points and 0 at the others."""
    return np.linalg.inv(np.vander(rule(order, 1)[0][:, 0], increasing=True)).T


def coarse_points(order: int, effects: int) -> int:
    return min(order, _COARSE_ORDER) ** effects


def coarse_grid(effects: Array, order: int) -> tuple[Array, Array]:
    """A grid of points over the spread of some effects, which are given at the nodes of a rule in more dimensions.

    Both are [subject, effect, ·]. Also returns [subject, point, node]: a smooth function at a node is the sum of its
    values at the points times these shares, which are Lagrange's polynomials.
    """
    subjects, count, nodes = effects.shape
    weights = rule(order, round(np.log(nodes) / np.log(order)))[1]
    side = min(order, _COARSE_ORDER)
    centre = (effects @ weights)[:, :, None]
    deviations = effects - centre
    covariance = (deviations * weights) @ deviations.mT
    root = np.linalg.cholesky(covariance * (1 + 1e-9 * np.eye(count)) + 1e-18 * np.eye(count))  # an SD may be zero

    standard = np.linalg.inv(root) @ deviations
    powers = np.ones((subjects, count, side, nodes))
    for power in range(1, side):
        powers[:, :, power] = powers[:, :, power - 1] * standard
    shares, *others = (_lagrange_coefficients(side) @ powers).transpose(1, 0, 2, 3)
    for along_axis in others:
        shares = (shares[:, :, None] * along_axis[:, None]).reshape(subjects, -1, nodes)
    return centre + root @ rule(side, count)[0].T, shares
