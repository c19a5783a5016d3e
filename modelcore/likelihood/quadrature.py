"""Adaptive Gauss-Hermite quadrature over each subject's random effects u = Λv.

A subject's likelihood is ∫ exp f(Λv) · φ(v) dv. With m the mode of the integrand and RR′ the inverse of minus its
Hessian there, it is about det R · Σ_q w_q · exp(f(Λv_q) − ½|v_q|² + ½|z_q|²), at v_q = m + R·z_q.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modelcore.common.compiled import in_threads, threads
from modelcore.common.types import Array
from modelcore.estimation.objective import OutOfRangeError
from modelcore.likelihood.conditional import Conditional
from modelcore.likelihood.rules import orders, rule

_BATCH = 400_000  # work × nodes, which bounds the memory; under a quarter of it, threads cost more than they save
_MODE_STEPS = 60


class Group(NamedTuple):
    """A batch of subjects who share a rule."""

    subjects: Array
    order: int


class Refinement(NamedTuple):
    """For each subject."""

    levels: Array  # the first rule that the next one confirms, as an index of `orders`
    logliks: Array  # by that next rule
    changes: Array  # between the two


def _batches(subjects: Array, work: Array) -> list[Array]:
    """Runs of subjects with about equal work, as many for each thread."""
    total = work.sum()
    count = 1 if total < _BATCH / 4 else threads() * int(np.ceil(total / (_BATCH * threads())))
    cuts = np.searchsorted(np.cumsum(work), total * np.arange(1, count) / count)
    return [part for part in np.split(subjects, cuts) if part.size]


@dataclass(frozen=True)
class Posterior:
    """Each subject's posterior of v, summarised by the normal that matches it at its mode."""

    conditional: Conditional
    loadings: Array  # Λ
    work: Array  # each subject's cost at one node
    mode: Array  # m
    root: Array  # R, lower triangular

    @property
    def effects(self) -> Array:
        """Subjects × effects, at the mode."""
        return self.mode @ self.loadings.T

    def groups(self, subjects: Array, levels: Array) -> Iterator[Group]:
        dimension = len(self.loadings)
        for level in np.unique(levels[subjects])[::-1]:
            members, order = subjects[levels[subjects] == level], orders(dimension)[level]
            for batch in _batches(members, self.work[members] * order**dimension):
                yield Group(batch, order)

    def nodes(self, group: Group) -> Array:
        """v, as [subject, effect, node]."""
        standard = rule(group.order, len(self.loadings))[0].T
        offsets = self.root[group.subjects].reshape(-1, len(standard)) @ standard
        return offsets.reshape(len(group.subjects), *standard.shape) + self.mode[group.subjects, :, None]

    def integrate(self, group: Group) -> tuple[Array, Array]:
        """Each subject's marginal log-likelihood, and the posterior weight of each node."""
        standard, weights = rule(group.order, len(self.loadings))
        nodes = self.nodes(group)
        terms = self.conditional.log_density(group.subjects, self.loadings @ nodes, group.order)
        terms += np.log(weights) + 0.5 * (standard**2).sum(axis=1)
        terms -= 0.5 * np.einsum("sen,sen->sn", nodes, nodes)
        peak = terms.max(axis=1)
        mass = np.exp(np.subtract(terms, peak[:, None], out=terms), out=terms)
        total = mass.sum(axis=1)
        log_volume = np.log(np.diagonal(self.root[group.subjects], axis1=1, axis2=2)).sum(axis=1)
        return peak + np.log(total) + log_volume, np.divide(mass, total[:, None], out=mass)

    def refine(self, levels: Array, logliks: Array, tolerances: Array) -> Refinement:
        """Raises each subject's rule, from the one that gave `logliks`, until the next changes little."""
        levels, logliks, changes = levels.copy(), logliks.copy(), np.zeros(len(levels))
        pending = np.arange(len(levels))
        while pending.size:
            groups = list(self.groups(pending, levels + 1))
            results = in_threads(lambda group: self.integrate(group)[0], groups)
            for (subjects, _), finer in zip(groups, results, strict=True):
                changes[subjects], logliks[subjects] = finer - logliks[subjects], finer
            has_room = levels[pending] + 2 < len(orders(len(self.loadings)))
            pending = pending[(np.abs(changes[pending]) > tolerances[pending]) & has_room]
            levels[pending] += 1
        return Refinement(levels, logliks, changes)


def find_posterior(conditional: Conditional, loadings: Array, work: Array, guess: Array) -> Posterior:
    """`guess` is subjects × v."""
    parts = in_threads(
        lambda subjects: _climb(conditional, loadings, subjects, guess[subjects]),
        _batches(np.arange(len(work)), 4 * work),
    )
    mode, covariance = map(np.concatenate, zip(*parts, strict=True))
    return Posterior(conditional, loadings, work, mode, np.linalg.cholesky(covariance))


def _climb(conditional: Conditional, loadings: Array, subjects: Array, mode: Array) -> tuple[Array, Array]:
    """Each subject's mode and covariance, by Newton's method with step halving for many subjects at once."""
    count, dimension = mode.shape
    best = np.full(count, -np.inf)
    step = np.zeros_like(mode)
    covariance = np.empty((count, dimension, dimension))
    active = np.arange(count)
    for _ in range(_MODE_STEPS):
        trial = mode[active] + step[active]
        value, gradient, hessian = conditional.effect_terms(subjects[active], trial @ loadings.T)
        value -= 0.5 * (trial**2).sum(axis=1)
        is_better = value >= best[active] - 1e-9
        overshot, moved = active[~is_better], active[is_better]
        step[overshot] /= 2
        mode[moved], best[moved] = trial[is_better], value[is_better]

        gradient = gradient[is_better] @ loadings - mode[moved]
        covariance[moved] = _inverse(np.eye(dimension) - loadings.T @ hessian[is_better] @ loadings)
        newton = (covariance[moved] @ gradient[:, :, None])[:, :, 0]
        step[moved] = newton / np.maximum(1, np.abs(newton).max(axis=1, keepdims=True) / 2)
        arrived = (newton * gradient).sum(axis=1) < 1e-3
        mode[moved[arrived]] += step[moved[arrived]]
        active = np.sort(np.r_[overshot, moved[~arrived]])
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
        return (vectors / np.maximum(np.abs(values), 0.25)[:, None]) @ vectors.mT
    return np.linalg.inv(precision)
