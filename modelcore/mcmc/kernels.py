"""The sampler's loops over subjects, each on matrices as small as the number of random effects."""

import numpy as np

from modelcore.common.compiled import kernel
from modelcore.common.types import Array


@kernel
def spread_out(
    information: Array, loadings: Array, standard: Array, roots: Array, products: Array, offsets: Array
) -> float:
    """With each subject's A: puts AΛ in `products`, a root C of (I + Λ′AΛ)⁻¹ in `roots`, and C·ε in `offsets`.

    Returns the sum of log det C. C is the transposed inverse of the Cholesky factor.
    """
    size, total = len(loadings), 0.0
    factor = np.empty((size, size))
    for i in range(len(information)):
        for a in range(size):
            for b in range(size):
                value = 0.0
                for k in range(b, size):
                    value += information[i, a, k] * loadings[k, b]
                products[i, a, b] = value
        volume = 1.0
        for a in range(size):
            for b in range(a + 1):
                value = 1.0 * (a == b)
                for k in range(a, size):
                    value += loadings[k, a] * products[i, k, b]
                for k in range(b):
                    value -= factor[a, k] * factor[b, k]
                factor[a, b] = value * roots[i, b, b] if b < a else np.sqrt(value)
            roots[i, a, a] = 1 / factor[a, a]
            volume *= roots[i, a, a]
            for b in range(a):
                value = 0.0
                for k in range(b, a):
                    value -= factor[a, k] * roots[i, b, k]
                roots[i, b, a], roots[i, a, b] = value * roots[i, a, a], 0.0
        total += np.log(volume)
        for a in range(size):
            value = 0.0
            for b in range(a, size):
                value += roots[i, a, b] * standard[i, b]
            offsets[i, a] = value
    return total


@kernel
def spread_back(roots: Array, products: Array, standard: Array, by_offset: Array, by_standard: Array) -> Array:
    """The reverse of `spread_out`, log det included: fills the gradient in ε, and returns that in Λ."""
    size = standard.shape[1]
    by_loadings = np.zeros((size, size))
    half = np.empty((size, size))
    inner = np.empty((size, size))
    for i in range(len(roots)):
        for b in range(size):
            value = 0.0
            for a in range(b + 1):
                value += roots[i, a, b] * by_offset[i, a]
            by_standard[i, b] = value
        # The gradient in I + Λ′AΛ is −C·M·C′ / 2, where M mirrors the lower triangle of ε·(gradient in ε)′ + I.
        for a in range(size):
            for b in range(size):
                value = 0.0
                for k in range(a, size):
                    value += roots[i, a, k] * (standard[i, max(k, b)] * by_standard[i, min(k, b)] + (k == b))
                half[a, b] = value
        for a in range(size):
            for b in range(a + 1):
                value = 0.0
                for k in range(b, size):
                    value += half[a, k] * roots[i, b, k]
                inner[a, b] = inner[b, a] = value
        for a in range(size):
            for b in range(a + 1):
                for k in range(size):
                    by_loadings[a, b] -= products[i, a, k] * inner[k, b]
    return by_loadings
