"""The steps of Louis' formula that go over every node. Arrays are [subject, quantity, node]."""

import numpy as np

from modelcore.common.compiled import kernel
from modelcore.common.types import Array


@kernel
def weightings(weights: Array, nodes: Array) -> Array:
    """The weights times 1, times each v_b, and times each v_b·v_c with c ≤ b."""
    subjects, dimension, size = nodes.shape
    result = np.empty((subjects, 1 + dimension + dimension * (dimension + 1) // 2, size))
    for i in range(subjects):
        place = 1 + dimension
        for node in range(size):
            result[i, 0, node] = weights[i, node]
        for b in range(dimension):
            for node in range(size):
                result[i, 1 + b, node] = weights[i, node] * nodes[i, b, node]
            for c in range(b + 1):
                for node in range(size):
                    result[i, place, node] = result[i, 1 + b, node] * nodes[i, c, node]
                place += 1
    return result


@kernel
def scores_in_loadings_and_effects(gradient: Array, nodes: Array, loadings: Array) -> Array:
    """g_Λab = f_a·v_b for Λ's lower triangle, and then g_v = Λ′f_u − v, from the gradient f_u."""
    subjects, dimension, size = nodes.shape
    triangle = dimension * (dimension + 1) // 2
    result = np.empty((subjects, triangle + dimension, size))
    for i in range(subjects):
        place = 0
        for a in range(dimension):
            for node in range(size):
                result[i, triangle + a, node] = -nodes[i, a, node]
            for b in range(a + 1):
                loading = loadings[a, b]
                for node in range(size):
                    result[i, place, node] = gradient[i, a, node] * nodes[i, b, node]
                for node in range(size):
                    result[i, triangle + b, node] += loading * gradient[i, a, node]
                place += 1
    return result


@kernel
def centre(by_node: Array, weights: Array) -> Array:
    """Returns the means, and leaves in `by_node` deviations whose products sum to the covariances."""
    subjects, quantities, size = by_node.shape
    means, roots = np.empty((subjects, quantities)), np.empty(size)
    for i in range(subjects):
        for node in range(size):
            roots[node] = np.sqrt(weights[i, node])
        for quantity in range(quantities):
            mean = 0.0
            for node in range(size):
                mean += weights[i, node] * by_node[i, quantity, node]
            for node in range(size):
                by_node[i, quantity, node] = (by_node[i, quantity, node] - mean) * roots[node]
            means[i, quantity] = mean
    return means
