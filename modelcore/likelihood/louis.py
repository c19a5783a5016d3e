"""The gradient and Hessian of the marginal log-likelihood, by Louis' formula.

Let φ be the packed parameters ψ followed by Λ's lower triangle, and g(φ, v) = f(ψ, Λv) − ½|v|² a subject's log joint
density. With E and Var taken over the subject's posterior of v,

    score = E[g_φ],    Hessian = E[g_φφ] + Var[g_φ].

With thousands of answers a subject, those two terms nearly cancel, and the quadrature's error swamps their sum. So v is
replaced by v + D·(φ − φ₀), where the drift D is how the subject's mode moves with φ. The integral is the same for any
D, but the large terms now cancel at each node:

    score = E[g_φ + D′g_v],
    Hessian = E[g_φφ] + Var[g_φ] + D′A + A′D + D′(E[g_vv] + Var[g_v])·D,    with A = E[g_vφ] + Cov[g_v, g_φ].
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from modelcore.common.compiled import in_threads
from modelcore.common.types import Array
from modelcore.likelihood import louis_kernels as kernels
from modelcore.likelihood.conditional import NodeTerms, Scores
from modelcore.likelihood.quadrature import Group, Posterior

_GROUPS_AT_ONCE = 64  # each leaves a Hessian of its own in memory


class Derivatives(NamedTuple):
    scores: Array  # subjects × φ
    hessian: Array
    drift: Array  # subjects × v × φ


class _Blocks(NamedTuple):
    """A symmetric matrix over φ and v, for a group of subjects."""

    in_parameters: Array  # φ × φ, summed over the subjects
    mixed: Array  # subjects × v × φ
    in_effects: Array  # subjects × v × v


def differentiate(posterior: Posterior, groups: list[Group], weights: list[Array]) -> Derivatives:
    """`weights` are each group's posterior weights, as [subject, node]."""
    (subjects, dimension), packed = posterior.mode.shape, posterior.conditional.size
    size = packed + dimension * (dimension + 1) // 2
    scores, hessian, drift = np.empty((subjects, size)), np.zeros((size, size)), np.empty((subjects, dimension, size))
    jobs = list(zip(groups, weights, strict=True))
    for first in range(0, len(jobs), _GROUPS_AT_ONCE):
        parts = in_threads(lambda job: _of_group(posterior, *job), jobs[first : first + _GROUPS_AT_ONCE])
        for group, part in zip(groups[first:], parts, strict=False):
            scores[group.subjects], drift[group.subjects] = part.scores, part.drift
            hessian += part.hessian
    hessian[:packed, :packed] += posterior.conditional.deferred_hessian()
    return Derivatives(scores, (hessian + hessian.T) / 2, drift)


def _of_group(posterior: Posterior, group: Group, weights: Array) -> Derivatives:
    """The Hessian still has to be symmetrised, so D′A + A′D is given as 2·D′A."""
    nodes, loadings = posterior.nodes(group), posterior.loadings
    terms = posterior.conditional.node_terms(
        group.subjects, loadings @ nodes, group.order, kernels.weightings(weights, nodes)
    )
    expected = _expected_second_derivatives(terms, weights, loadings)
    mean_in_parameters, mean_in_effects, covariance = _moments_of_scores(terms, weights, nodes, loadings)

    root = posterior.root[group.subjects]
    drift = root @ root.mT @ expected.mixed  # −g_vv⁻¹ · g_vφ
    after_drift = 2 * (expected.mixed + covariance.mixed) + (expected.in_effects + covariance.in_effects) @ drift
    size = drift.shape[2]
    hessian = expected.in_parameters + covariance.in_parameters
    hessian += drift.reshape(-1, size).T @ after_drift.reshape(-1, size)
    return Derivatives(mean_in_parameters + (mean_in_effects[:, None] @ drift)[:, 0], hessian, drift)


def _expected_second_derivatives(terms: NodeTerms, weights: Array, loadings: Array) -> _Blocks:
    """E of g's second derivatives, by the chain rule through u = Λv, in which ∂u_a/∂Λ_ab = v_b."""
    dimension, packed = len(loadings), len(terms.hessian)
    a, b = np.tril_indices(dimension)  # of each Λ_ab
    f_uu, f_u_psi = terms.effect_moments, terms.cross_moments  # axis 1: times 1, times v_b, times v_b·v_c
    product_of = np.empty((dimension, dimension), int)
    product_of[a, b] = product_of[b, a] = 1 + dimension + np.arange(len(a))

    loadings_psi = f_u_psi[:, 1 + b, a].sum(axis=0)  # v_b · f_aψ
    loadings_loadings = f_uu.sum(axis=0)[product_of[b[:, None], b], a[:, None], a]  # v_b · v_d · f_ac
    in_parameters = np.block([[terms.hessian, loadings_psi.T], [loadings_psi, loadings_loadings]])

    mixed = loadings.T @ np.concatenate([f_u_psi[:, 0], f_uu[:, 1 + b, a].mT], axis=2)  # Λ′f_uψ, and Λ′f_ua · v_b
    mixed[:, b, packed + np.arange(len(a))] += (terms.gradient @ weights[:, :, None])[:, a, 0]  # and f_a, in v_b alone
    return _Blocks(in_parameters, mixed, loadings.T @ f_uu[:, 0] @ loadings - np.eye(dimension))


def _moments_of_scores(terms: NodeTerms, weights: Array, nodes: Array, loadings: Array) -> tuple[Array, Array, _Blocks]:
    """Each subject's E[g_φ] and E[g_v], and the covariances of g_φ and g_v. Overwrites the scores' shares."""
    dimension = len(loadings)
    # g_Λ and g_v are few, and go together. g_ψ is handled apart, as it may be factored.
    others = kernels.scores_in_loadings_and_effects(terms.gradient, nodes, loadings)
    other_means = kernels.centre(others, weights)
    centred = [scores._replace(shares=np.ascontiguousarray(scores.shares)) for scores in terms.scores]
    psi_means = [scores.expanded(kernels.centre(scores.shares, weights)[:, None])[:, 0] for scores in centred]
    others_psi = [scores.expanded(others @ scores.shares.mT) for scores in centred]
    psi_psi = _summed_products(centred)

    of_loadings, of_effects = np.split(np.concatenate([*others_psi, others @ others.mT], axis=2), [-dimension], axis=1)
    loadings_psi, loadings_loadings = np.split(of_loadings.sum(axis=0)[:, :-dimension], [len(psi_psi)], axis=1)
    in_parameters = np.block([[psi_psi, loadings_psi.T], [loadings_psi, loadings_loadings]])
    covariance = _Blocks(in_parameters, of_effects[:, :, :-dimension], of_effects[:, :, -dimension:])
    return np.hstack([*psi_means, other_means[:, :-dimension]]), other_means[:, -dimension:], covariance


def _summed_products(components: list[Scores]) -> Array:
    """Σ s·s′ over all subjects and nodes, block by block."""
    blocks: dict[tuple[int, int], Array] = {}
    for (i, one), (j, other) in combinations_with_replacement(enumerate(components), 2):
        blocks[i, j] = _block(one, other) if other.expansion is None else _block(other, one).T
        blocks[j, i] = blocks[i, j].T
    return np.block([[blocks[i, j] for j in range(len(components))] for i in range(len(components))])


def _block(one: Scores, other: Scores) -> Array:
    """Summing over the nodes first, where it can, leaves as few rows to multiply as `one` has shares."""
    if one.expansion is None:
        left = _flat(one.shares.mT)
        return left.T @ (left if other is one else _flat(other.expanded(other.shares.mT)))
    return _flat(one.expansion).T @ _flat(other.expanded(one.shares @ other.shares.mT))


def _flat(by_subject: Array) -> Array:
    subjects, rows, columns = by_subject.shape
    return by_subject.reshape(subjects * rows, columns)
