"""Adaptive Gauss-Hermite quadrature over each subject's random effects."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from modelcore.common.compiled import in_threads, threads
from modelcore.common.types import Array
from modelcore.estimation.problem import Conditional, OutOfRangeError

_ORDERS = (3, 4, 6, 9, 13, 19, 27, 39)
_MOST_NODES = 10_000
_BATCH = 400_000  # work × nodes, which bounds the memory; under a quarter of it, threads cost more than they save


def orders(dimension: int) -> list[int]:
    """The rules that a subject can be given, in points for each effect."""
    return [order for order in _ORDERS if order**dimension <= _MOST_NODES]


@cache
def rule(order: int, dimension: int) -> tuple[Array, Array]:
    """Nodes and weights for the mean of a function of a standard normal vector."""
    points, weights = np.polynomial.hermite_e.hermegauss(order)
    index = np.indices((order,) * dimension).reshape(dimension, -1).T
    return points[index], (weights / weights.sum())[index].prod(axis=1)


def batches(subjects: Array, work: Array) -> list[Array]:
    """Runs of subjects with about equal work, as many for each thread."""
    total = work.sum()
    count = 1 if total < _BATCH / 4 else threads() * int(np.ceil(total / (_BATCH * threads())))
    cuts = np.searchsorted(np.cumsum(work), total * np.arange(1, count) / count)
    return [part for part in np.split(subjects, cuts) if part.size]


@dataclass(frozen=True)
class Posterior:
    """Each subject's posterior of v, summarised by the normal that matches it at its mode."""

    conditional: Conditional
    loadings: Array
    work: Array
    mode: Array
    spread: Array  # lower Cholesky factor of the covariance

    def groups(self, subjects: Array, levels: Array) -> Iterator[tuple[int, Array]]:
        """Batches of subjects who share a rule, with its order. `levels` index `orders`."""
        dimension = len(self.loadings)
        for level in np.unique(levels[subjects])[::-1]:
            members, order = subjects[levels[subjects] == level], orders(dimension)[level]
            for batch in batches(members, self.work[members] * order**dimension):
                yield order, batch

    def nodes(self, subjects: Array, order: int) -> Array:
        points, _ = rule(order, len(self.loadings))
        # Nodes are last in memory, so that NumPy's inner loops are long.
        offsets = (self.spread[subjects].reshape(-1, points.shape[1]) @ points.T).reshape(
            len(subjects), *points.T.shape
        )
        return (offsets + self.mode[subjects, :, None]).transpose(0, 2, 1)

    def effects(self, nodes: Array) -> Array:
        return (self.loadings @ nodes.transpose(0, 2, 1)).transpose(0, 2, 1)

    def integrate(self, subjects: Array, order: int) -> tuple[Array, Array]:
        """Each subject's marginal log-likelihood, and the posterior weight of each node."""
        points, weights = rule(order, len(self.loadings))
        nodes = self.nodes(subjects, order)
        terms = self.conditional.log_density(subjects, self.effects(nodes))
        terms += np.log(weights) + 0.5 * (points**2).sum(axis=1)
        terms -= 0.5 * np.square(nodes.transpose(0, 2, 1)).sum(axis=1)
        peak = terms.max(axis=1)
        mass = np.exp(np.subtract(terms, peak[:, None], out=terms), out=terms)
        total = mass.sum(axis=1)
        volume = np.log(np.diagonal(self.spread[subjects], axis1=1, axis2=2)).sum(axis=1)
        return peak + np.log(total) + volume, np.divide(mass, total[:, None], out=mass)

    def refine(self, levels: Array, logliks: Array, tolerances: Array) -> tuple[Array, Array, Array]:
        """For each subject: the first rule that the next confirms, the finer value, and the gap between the two."""
        levels, logliks, gaps = levels.copy(), logliks.copy(), np.zeros(len(levels))
        pending = np.arange(len(levels))
        while pending.size:
            groups = list(self.groups(pending, levels + 1))
            results = in_threads(lambda group: self.integrate(group[1], group[0])[0], groups)
            for (_, subjects), finer in zip(groups, results, strict=True):
                gaps[subjects], logliks[subjects] = finer - logliks[subjects], finer
            room = levels[pending] + 2 < len(orders(len(self.loadings)))
            pending = pending[(np.abs(gaps[pending]) > tolerances[pending]) & room]
            levels[pending] += 1
        return levels, logliks, gaps


def find_posterior(conditional: Conditional, loadings: Array, work: Array, guess: Array) -> Posterior:
    parts = in_threads(
        lambda subjects: _climb(conditional, loadings, subjects, guess[subjects]),
        batches(np.arange(len(work)), 4 * work),
    )
    mode, covariance = map(np.concatenate, zip(*parts, strict=True))
    return Posterior(conditional, loadings, work, mode, np.linalg.cholesky(covariance))


def _climb(conditional: Conditional, loadings: Array, subjects: Array, mode: Array) -> tuple[Array, Array]:
    """Newton's method with step halving, for many subjects at once."""
    count, dimension = mode.shape
    best = np.full(count, -np.inf)
    step = np.zeros_like(mode)
    covariance = np.empty((count, dimension, dimension))
    active = np.arange(count)
    for _ in range(60):
        trial = mode[active] + step[active]
        value, slope, bend = conditional.effect_terms(subjects[active], trial @ loadings.T)
        value -= 0.5 * (trial**2).sum(axis=1)
        better = value >= best[active] - 1e-9
        worse, moved = active[~better], active[better]
        step[worse] /= 2
        mode[moved], best[moved] = trial[better], value[better]

        gradient = slope[better] @ loadings - mode[moved]
        covariance[moved] = _inverse(np.eye(dimension) - loadings.T @ bend[better] @ loadings)
        newton = (covariance[moved] @ gradient[:, :, None])[:, :, 0]
        step[moved] = newton / np.maximum(1, np.abs(newton).max(axis=1, keepdims=True) / 2)
        arrived = (newton * gradient).sum(axis=1) < 1e-3
        mode[moved[arrived]] += step[moved[arrived]]
        active = np.sort(np.r_[worse, moved[~arrived]])
        if not active.size:
            break
    if not np.isfinite(best).all():
        raise OutOfRangeError
    return mode, covariance


def _inverse(precision: Array) -> Array:
    """Where the log-density is not concave, the posterior is taken as twice as wide as the prior at most."""
    try:
        np.linalg.cholesky(precision - 0.25 * np.eye(precision.shape[-1]))
    except np.linalg.LinAlgError:
        if not np.isfinite(precision).all():
            raise OutOfRangeError from None
        values, vectors = np.linalg.eigh(precision)
        return (vectors / np.maximum(np.abs(values), 0.25)[:, None]) @ vectors.transpose(0, 2, 1)
    return np.linalg.inv(precision)
