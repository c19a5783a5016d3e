"""The marginal log-likelihood as a function of the optimiser's coordinates."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from modelcore.common.compiled import in_threads
from modelcore.common.differences import Smooth
from modelcore.common.types import Array, Values
from modelcore.estimation.problem import Estimand, Likelihood, OutOfRangeError
from modelcore.likelihood.louis import Derivatives, differentiate
from modelcore.likelihood.quadrature import Posterior, find_posterior
from modelcore.parameters.blocks import LOADINGS


def stack_columns(columns: list[Array | float], count: int) -> Array:
    result = np.empty((count, len(columns)))
    for index, column in enumerate(columns):
        result[:, index] = column
    return result


def posterior_at(likelihood: Likelihood, values: Values, loadings: Array) -> Posterior:
    """Every subject's posterior under given parameters."""
    guess = np.zeros((len(likelihood.work), len(loadings)))
    conditional = likelihood.at(np.array(likelihood.pack(values), float), guess)
    return find_posterior(conditional, loadings, likelihood.work, guess)


def decode(estimand: Estimand, points: Array) -> Values:
    """The named parameters at each of some coordinates."""
    values: Values = dict(estimand.fixed)
    ends = np.cumsum([len(block.free) for block in estimand.blocks])
    for block, part in zip(estimand.blocks, np.split(points, ends[:-1], axis=1), strict=True):
        block.decode(part, values)
    return values


def _pack(estimand: Estimand, points: Array) -> Array:
    """Not a method of Marginal, since a reference cycle would keep the data in memory after the fit."""
    values = decode(estimand, points)
    rows, columns = np.tril_indices(values[LOADINGS].shape[-1])
    own = stack_columns(estimand.likelihood.pack(values), len(points))
    return np.hstack([own, values[LOADINGS][:, rows, columns]])


class Marginal:
    def __init__(self, estimand: Estimand) -> None:
        self.estimand = estimand
        self.free = [name for block in estimand.blocks for name in block.free]
        self.start = self.encode(estimand.start)
        self.dimension = decode(estimand, self.start[None])[LOADINGS].shape[-1]
        self.packed = Smooth(partial(_pack, estimand), self.start)

    def encode(self, values: Values) -> Array:
        values = values | self.estimand.fixed
        return np.concatenate([block.encode(values) for block in self.estimand.blocks])

    def at(self, coordinates: Array, near: "Point | None" = None) -> "Point":
        """Raises OutOfRangeError where the parameters are impossible."""
        likelihood = self.estimand.likelihood
        with np.errstate(all="ignore"):
            packed = self.packed(coordinates)
        if not np.isfinite(packed).all():
            raise OutOfRangeError
        own, triangle = np.split(packed, [-self.dimension * (self.dimension + 1) // 2])
        loadings = np.zeros((self.dimension, self.dimension))
        loadings[np.tril_indices(self.dimension)] = triangle
        if near is None:
            guess = np.zeros((len(likelihood.work), self.dimension))
            levels = np.full(len(likelihood.work), likelihood.first_level)
        else:
            moved = near.derivatives.drift @ (near.jacobian @ (coordinates - near.coordinates))
            guess, levels = near.posterior.mode + np.clip(moved, -2, 2), near.levels
        posterior = find_posterior(likelihood.at(own, guess @ loadings.T), loadings, likelihood.work, guess)
        return Point(self, coordinates, posterior, levels)


@dataclass(frozen=True)
class Point:
    """The likelihood at one place. Derivatives are worked out when first asked for."""

    marginal: Marginal
    coordinates: Array
    posterior: Posterior
    levels: Array  # each subject's quadrature rule

    @cached_property
    def _integrals(self) -> tuple[list[tuple[int, Array]], Array, list[Array]]:
        groups = list(self.posterior.groups(np.arange(len(self.levels)), self.levels))
        results = in_threads(lambda group: self.posterior.integrate(group[1], group[0]), groups)
        logliks = np.empty(len(self.levels))
        for (_, subjects), (values, _) in zip(groups, results, strict=True):
            logliks[subjects] = values
        return groups, logliks, [weights for _, weights in results]

    @property
    def loglik(self) -> float:
        return float(self._integrals[1].sum())

    @cached_property
    def refined(self) -> tuple[Array, Array, Array]:
        """See Posterior.refine."""
        try:
            return self.posterior.refine(self.levels, self._integrals[1], self.marginal.estimand.likelihood.tolerances)
        except OutOfRangeError:  # a finer rule reaches further, which runaway estimates may not allow
            return self.levels, self._integrals[1], np.full(len(self.levels), np.inf)

    @property
    def is_accurate(self) -> bool:
        """On the whole: a few subjects just over their tolerance are not worth more iterations."""
        errors = np.abs(self.refined[1] - self._integrals[1])
        return bool(errors.sum() < self.marginal.estimand.likelihood.tolerances.sum())

    @cached_property
    def jacobian(self) -> Array:
        return self.marginal.packed.jacobian(self.coordinates)

    @cached_property
    def derivatives(self) -> Derivatives:
        groups, _, weights = self._integrals
        return differentiate(self.posterior, groups, weights)

    @cached_property
    def gradient(self) -> Array:
        return self.derivatives.scores.sum(axis=0) @ self.jacobian

    @cached_property
    def information(self) -> Array:
        curvature = self.marginal.packed.curvature(self.coordinates, self.derivatives.scores.sum(axis=0))
        return -(self.jacobian.T @ self.derivatives.hessian @ self.jacobian + curvature)
