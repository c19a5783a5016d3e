"""Gradient and Hessian of the marginal log-likelihood, in the family's parameters followed by Λ's lower triangle.

Louis' formula gives the Hessian as E[second derivative] + Var[score] over each subject's posterior. With thousands
of answers a subject the two nearly cancel. So the nodes are let drift with the parameters, as the mode does: the
integral is the same for any drift, and the large terms cancel at each node instead of between sums.
"""

from typing import NamedTuple

import numpy as np

from modelcore.common.compiled import in_threads
from modelcore.common.types import Array
from modelcore.likelihood.quadrature import Posterior

_AT_ONCE = 64  # batches, each of which leaves a Hessian of its own


class Derivatives(NamedTuple):
    scores: Array  # subjects × parameters
    hessian: Array
    drift: Array  # subjects × effects × parameters: how each mode moves with each parameter


def differentiate(posterior: Posterior, groups: list[tuple[int, Array]], weights: list[Array]) -> Derivatives:
    jobs = list(zip(groups, weights, strict=True))
    for first in range(0, len(jobs), _AT_ONCE):
        parts = in_threads(lambda job: _batch(posterior, *job[0], job[1]), jobs[first : first + _AT_ONCE])
        if not first:
            hessian, drift = np.zeros_like(parts[0].hessian), np.empty((*posterior.mode.shape, len(parts[0].hessian)))
            scores = np.empty((len(drift), len(hessian)))
        for (_, subjects), part in zip(groups[first:], parts, strict=False):
            scores[subjects], drift[subjects] = part.scores, part.drift
            hessian += part.hessian
    own = posterior.conditional.hessian()
    hessian[: len(own), : len(own)] += own
    return Derivatives(scores, (hessian + hessian.T) / 2, drift)


def _batch(posterior: Posterior, order: int, subjects: Array, weights: Array) -> Derivatives:
    """The Hessian is right once symmetrised, so mixed terms are added twice on one side."""
    loadings = posterior.loadings
    nodes = posterior.nodes(subjects, order)
    count, _, dimension = nodes.shape
    rows, columns = np.tril_indices(dimension)
    weightings = np.concatenate([weights[:, None], weights[:, None] * nodes.transpose(0, 2, 1)], axis=1)
    terms = posterior.conditional.node_terms(subjects, posterior.effects(nodes), weightings)
    own = terms.cross.shape[-1]

    # Expected second derivatives, by the chain rule through u = Λv.
    bend = terms.bend.reshape(count, -1, dimension**2)
    bends = (weightings @ bend).reshape(count, -1, dimension, dimension)
    squares = (weightings[:, 1:, None] * nodes.transpose(0, 2, 1)[:, None]).reshape(count, dimension**2, -1)
    loading_bend = (squares @ bend).sum(axis=0).reshape((dimension,) * 4)
    hessian = np.zeros((own + len(rows),) * 2)
    hessian[own:, :own] = 2 * terms.cross[:, 1 + columns, rows].sum(axis=0)
    hessian[own:, own:] = loading_bend[columns[:, None], columns, rows[:, None], rows]
    mixed = loadings.T @ np.concatenate([terms.cross[:, 0], bends[:, 1 + columns, rows].transpose(0, 2, 1)], axis=2)
    mixed[:, columns, own + np.arange(len(rows))] += (weights[:, None] @ terms.slope)[:, 0, rows]
    inner = loadings.T @ bends[:, 0] @ loadings - np.eye(dimension)
    spread = posterior.spread[subjects]
    drift = spread @ spread.transpose(0, 2, 1) @ mixed

    # Covariances of the scores: the family's own, and the others, which are in Λ and then in v.
    slope, along = terms.slope.transpose(0, 2, 1), nodes.transpose(0, 2, 1)
    others = np.concatenate([slope[:, rows] * along[:, columns], loadings.T @ slope - along], axis=1).transpose(0, 2, 1)
    own_means, other_means = weights[:, None] @ terms.score, weights[:, None] @ others
    root, size = np.sqrt(weights)[:, :, None], len(hessian)
    scores, others = (terms.score - own_means) * root, (others - other_means) * root
    with_own = others.transpose(0, 2, 1) @ scores
    if terms.expansion is not None:
        scores, with_own, own_means = (part @ terms.expansion for part in (_fewer_rows(scores), with_own, own_means))
    flat = scores.reshape(-1, own)
    hessian[:own, :own] += flat.T @ flat
    covariances = np.concatenate([with_own, others.transpose(0, 2, 1) @ others], axis=2)
    hessian[own:] += covariances[:, :-dimension, :size].sum(axis=0) * np.where(np.arange(size) < own, 2, 1)

    with_v = covariances[:, -dimension:]
    means = np.concatenate([own_means, other_means], axis=2)
    correction = 2 * (mixed + with_v[:, :, :size]) + (inner + with_v[:, :, size:]) @ drift
    hessian += drift.reshape(-1, size).T @ correction.reshape(-1, size)
    return Derivatives((means[:, :, :size] + means[:, :, size:] @ drift)[:, 0], hessian, drift)


def _fewer_rows(scores: Array) -> Array:
    """As many rows as columns, with the same products between the columns."""
    products = scores.transpose(0, 2, 1) @ scores
    diagonal = np.arange(products.shape[1])
    products[:, diagonal, diagonal] += 1e-13  # shares are at most about 1, and sum to it
    try:
        return np.linalg.cholesky(products).transpose(0, 2, 1)
    except np.linalg.LinAlgError:
        return scores
