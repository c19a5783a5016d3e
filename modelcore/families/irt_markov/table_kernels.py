"""The loops that build an item's tables, and that simulate from them."""

from typing import NamedTuple

import numpy as np

from modelcore.common.compiled import kernel
from modelcore.common.types import Array
from modelcore.irt.spline_kernels import four


class Place(NamedTuple):
    """Where θ and s = log(Δt / MET) lie in a table: at x_scale·θ + x_offset, and at y_scale·s + y_offset."""

    x_scale: float
    x_offset: float
    y_scale: float
    y_offset: float


@kernel
def transition_matrices(up: Array, down: Array, first_taus: Array, count: int) -> Array:
    """exp(Q·τ)[from, to, τ, η] for `count` values of τ that double every len(first_taus) steps.

    The first come from the uniformisation series and each later one squares an earlier one. Nothing is ever
    subtracted, so even the smallest probability keeps its digits.
    """
    size, width, stride = len(up), up.shape[1], len(first_taus)
    result = np.zeros((size, size, count, width))
    power, following = np.zeros((size, size, width)), np.empty((size, size, width))
    for state in range(size):
        power[state, state] = 1
    weights = np.exp(-2 * first_taus)
    for term in range(1, size + 9):
        for a in range(size):
            for b in range(size):
                for step in range(stride):
                    for x in range(width):
                        result[a, b, step, x] += weights[step] * power[a, b, x]
                below, above = max(a - 1, 0), min(a + 1, size - 1)
                for x in range(width):
                    stay = max(2 - up[a, x] - down[a, x], 0.0) * power[a, b, x]
                    following[a, b, x] = (stay + up[a, x] * power[above, b, x] + down[a, x] * power[below, b, x]) / 2
        power, following = following, power
        for step in range(stride):
            weights[step] *= 2 * first_taus[step] / term

    total, square = np.empty(width), np.empty((size, width))
    for step in range(stride, count):
        for a in range(size):
            total[:] = 0
            for b in range(size):
                square[b] = 0
                for via in range(size):
                    there, onward = result[a, via, step - stride], result[via, b, step - stride]
                    for x in range(width):
                        square[b, x] += there[x] * onward[x]
                for x in range(width):
                    total[x] += square[b, x]
            for b in range(size):
                for x in range(width):
                    result[a, b, step, x] = square[b, x] / total[x]  # or rounding would double at every step
    return result


@kernel
def filter_both_axes(values: Array, taps: Array) -> Array:
    """A five-tap filter along the last two axes, which each lose two points at either end."""
    pairs, height, width = values.shape
    result, line = np.empty((pairs, height - 4, width - 4)), np.empty(width)
    centre, near, far = taps[0], taps[1], taps[2]
    for pair in range(pairs):
        v = values[pair]
        for y in range(height - 4):
            for x in range(width):
                line[x] = centre * v[y + 2, x] + near * (v[y + 1, x] + v[y + 3, x]) + far * (v[y, x] + v[y + 4, x])
            for x in range(width - 4):
                result[pair, y, x] = (
                    centre * line[x + 2] + near * (line[x + 1] + line[x + 3]) + far * (line[x] + line[x + 4])
                )
    return result


@kernel
def draw_answers(
    cumulative: Array,
    place: Place,
    kinds: Array,
    log_gaps: Array,
    theta: Array,
    log_mets: Array,
    bits: Array,
    codes: Array,
) -> None:
    """Simulate one item from cumulative[log(Δt / MET), η, previous code + 1, code], scaled to 2³² and padded to fours.

    Rounding each coordinate at random interpolates the table on average, at the cost of one look-up.
    `kinds` is −1 where unanswered, 0 for an answer without a predecessor and 1 for the others.
    """
    height, width, slots, size = cumulative.shape
    flat, cells = cumulative.ravel(), np.empty(len(kinds), np.int32)
    for row in range(len(kinds)):  # apart from the chain below, this loop vectorises
        x = np.int32(place.x_scale * theta[row] + place.x_offset + np.int32(bits[row] & 0xFFFF) / 65536)
        y = np.int32(
            place.y_scale * (log_gaps[row] - log_mets[row])
            + place.y_offset
            + np.int32(bits[row] >> 16 & 0xFFFF) / 65536
        )
        cells[row] = (min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)) * slots * size
    after = 0
    for row in range(len(kinds)):
        code = -1
        if kinds[row] >= 0:
            chance = bits[row] >> 32 & 0xFFFFFFFF
            start = cells[row] + (after if kinds[row] else 0)
            code = 0
            for group in range(size // 4):
                a, b, c, d = four(flat, start + 4 * group, 1)
                code -= (a - chance >> 63) + (b - chance >> 63) + (c - chance >> 63) + (d - chance >> 63)  # no branch
            after = (code + 1) * size
        codes[row] = code
