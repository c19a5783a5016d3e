"""Uniform cubic B-splines, for the kernels of both item response models."""

import numpy as np
from numba import uint64

from modelcore.common.compiled import inlined
from modelcore.common.types import Array

Basis = tuple[float, float, float, float]

# Coefficients from samples, centre tap first: 1 − δ²/6 + 7δ⁴/240. Unlike interpolation, its error has mean zero.
TAPS = np.array([1 + 1 / 3 + 7 / 40, -1 / 6 - 7 / 60, 7 / 240])


@inlined
def basis_at(t: float) -> Basis:
    rest = 1 - t
    return rest**3 / 6, (0.5 * t - 1) * t * t + 2 / 3, (0.5 * rest - 1) * rest * rest + 2 / 3, t**3 / 6


@inlined
def first_derivative_at(t: float, scale: float) -> Basis:
    rest = 1 - t
    return -0.5 * scale * rest**2, scale * t * (1.5 * t - 2), scale * rest * (2 - 1.5 * rest), 0.5 * scale * t * t


@inlined
def second_derivative_at(t: float, scale: float) -> Basis:
    return scale * (1 - t), scale * (3 * t - 2), scale * (1 - 3 * t), scale * t


@inlined
def dot(first: Basis, second: Basis) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2] + first[3] * second[3]


@inlined
def four(flat: Array, start: int, stride: int) -> Basis:
    """Unsigned indices spare the test for a negative one."""
    return (
        flat[uint64(start)],
        flat[uint64(start + stride)],
        flat[uint64(start + 2 * stride)],
        flat[uint64(start + 3 * stride)],
    )
