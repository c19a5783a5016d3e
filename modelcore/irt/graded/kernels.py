"""The loops over graded answers.

An answer between the thresholds c (lower) and c′ (upper) has the probability p = A − B, with A = expit(aθ − c) and
B = expit(aθ − c′). So ∂log p/∂(aθ) = 1 − A − B, and the second derivative is −A(1 − A) − B(1 − B).

A slot is one score of one item, and slots[row, item] is an answer's, or −1.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from modelcore.common.compiled import inlined, kernel
from modelcore.common.types import Array
from modelcore.irt.spline_kernels import basis_at, dot, first_derivative_at, four, second_derivative_at
from modelcore.likelihood.kernels import add_parameter_terms
from modelcore.likelihood.response import Batch, ParameterSums


class Slots(NamedTuple):
    """Each slot's parameters. The outermost thresholds are infinite."""

    discrimination: Array
    lower: Array
    upper: Array
    lower_factor: Array  # exp(c − a·θ₀), for an origin θ₀ among the rows, which keeps it in range
    upper_factor: Array  # exp(a·θ₀ − c′)
    barrier: Array  # 1 / (exp(c′ − c) − 1), the derivative of the log of the gap's factor in p
    columns: Array  # [slot, a or c or c′]: the place among the packed parameters; −1 for an infinite threshold


class Spline(NamedTuple):
    """Each slot's log-probability, as a cubic spline in θ."""

    coefficients: Array  # [slot, cell]
    start: float
    cells_a_unit: float


@inlined
def _softplus(x: float) -> float:
    return max(x, 0.0) + np.log1p(np.exp(-abs(x)))


@kernel
def _exact_terms(parameters: Slots, slots: Array, theta: float) -> tuple[float, float, float]:
    """One row's log-probability and its two derivatives in θ."""
    value, first, second = 0.0, 0.0, 0.0
    for slot in slots:
        if slot >= 0:
            a, lower, upper = parameters.discrimination[slot], parameters.lower[slot], parameters.upper[slot]
            value += np.log(-np.expm1(lower - upper)) - _softplus(lower - a * theta) - _softplus(a * theta - upper)
            at_least = 1 / (1 + np.exp(lower - a * theta))
            above = 1 / (1 + np.exp(upper - a * theta))
            first += a * (1 - at_least - above)
            second -= a * a * (at_least * (1 - at_least) + above * (1 - above))
    return value, first, second


@kernel
def add_spline_terms(
    spline: Spline, parameters: Slots, slots: Array, rows: Array, theta: Array, targets: Array, terms: Array
) -> None:
    """Adds each row's log-probability to terms[0, targets[row], point] and, if there is room, its two derivatives.

    A row's answers share θ, so their splines are summed once, over the cells that its points reach. Each point then
    costs one look-up, however many items there are. Beyond the spline, the formula itself is used.
    """
    width, points, start, scale = spline.coefficients.shape[1], theta.shape[1], spline.start, spline.cells_a_unit
    flat, line, with_derivatives = spline.coefficients.ravel(), np.empty(width), len(terms) > 1
    for place in range(len(rows)):
        row, target, lowest, highest = rows[place], uint64(targets[place]), np.inf, -np.inf
        for point in range(points):
            lowest, highest = min(lowest, theta[place, point]), max(highest, theta[place, point])
        low = int(min(max((lowest - start) * scale - 1e-6, 0.0), width))  # the slack is for rounding
        high = int(min(max((highest - start) * scale + 4 + 1e-6, 0.0), width))
        line[low:high] = 0
        for item in range(slots.shape[1]):
            if slots[row, item] >= 0:
                first_cell = slots[row, item] * width
                for cell in range(low, high):
                    line[uint64(cell)] += flat[uint64(first_cell + cell)]
        for point in range(points):
            position, first, second = (theta[place, point] - start) * scale, 0.0, 0.0
            if 0 <= position < width - 3:
                cell = int(position)
                near = four(line, cell, 1)
                value = dot(basis_at(position - cell), near)
                if with_derivatives:
                    first = dot(first_derivative_at(position - cell, scale), near)
                    second = dot(second_derivative_at(position - cell, scale * scale), near)
            else:
                value, first, second = _exact_terms(parameters, slots[row], theta[place, point])
            terms[0, target, point] += value
            if with_derivatives:
                terms[1, target, point] += first
                terms[2, target, point] += second


@inlined
def _tails(decay: float, lower_factor: float, upper_factor: float) -> tuple[float, float, float]:
    """A, B, and p without its gap's factor, from decay = exp(−a(θ − θ₀)), with one division."""
    first, second = 1 + decay * lower_factor, decay + upper_factor
    share = 1 / (first * second)
    return share * second, share * first * upper_factor, share * decay


@kernel
def add_item_terms(
    parameters: Slots, slots: Array, batch: Batch, theta: Array, decays: Array, sums: ParameterSums, row_terms: Array
) -> None:
    """The derivatives in the items' parameters, and in `row_terms` those in θ. `decays` is [row, item, point]."""
    points, weights, hessian, columns = theta.shape[1], sums.weights, sums.hessian, parameters.columns
    terms, place = np.empty((3, 2, points)), 0  # of a, c and c′: the first derivative, and that once more in θ
    for subject in range(len(batch.counts)):
        for _ in range(batch.counts[subject]):
            for item in range(slots.shape[1]):
                slot = slots[batch.rows[place], item]
                if slot < 0:
                    continue
                a, barrier = parameters.discrimination[slot], parameters.barrier[slot]
                lower_factor, upper_factor = parameters.lower_factor[slot], parameters.upper_factor[slot]
                a_a, a_lower, a_upper, on_lower, on_upper = 0.0, 0.0, 0.0, 0.0, 0.0
                for point in range(points):
                    x, weight = theta[place, point], weights[subject, point]
                    at_least, above, _ = _tails(decays[place, item, point], lower_factor, upper_factor)
                    rise, lower, upper = 1 - at_least - above, at_least * (1 - at_least), above * (1 - above)
                    terms[0, 0, point], terms[0, 1, point] = x * rise, rise - a * x * (lower + upper)
                    terms[1, 0, point], terms[1, 1, point] = at_least - 1 - barrier, a * lower
                    terms[2, 0, point], terms[2, 1, point] = above + barrier, a * upper
                    row_terms[1, place, point] += a * rise
                    row_terms[2, place, point] -= a * a * (lower + upper)
                    a_a = a_a + weight * x * x * (lower + upper)
                    a_lower, a_upper = a_lower + weight * x * lower, a_upper + weight * x * upper
                    on_lower, on_upper = on_lower + weight * lower, on_upper + weight * upper

                for which in range(3):
                    if columns[slot, which] >= 0:
                        add_parameter_terms(sums, subject, place, columns[slot, which], terms, which)
                at_a, at_lower, at_upper = columns[slot, 0], columns[slot, 1], columns[slot, 2]
                stiffness = barrier * (1 + barrier)  # minus the second derivative of the log of the gap's factor
                hessian[at_a, at_a] -= a_a
                if at_lower >= 0:
                    hessian[at_lower, at_a] += a_lower
                    hessian[at_lower, at_lower] -= on_lower + stiffness
                if at_upper >= 0:
                    hessian[at_upper, at_a] += a_upper
                    hessian[at_upper, at_upper] -= on_upper + stiffness
                if at_lower >= 0 and at_upper >= 0:
                    hessian[at_upper, at_lower] += stiffness
            place += 1


@kernel
def add_gradient(parameters: Slots, slots: Array, theta: Array, decays: Array, by_slot: Array, by_row: Array) -> float:
    """The log-density without the gaps' factors, with one logarithm for many answers. `decays` is [row, item].

    Adds its derivatives in each slot's three parameters to `by_slot`, and puts that in θ into `by_row`.
    """
    discrimination, lower_factor, upper_factor = (
        parameters.discrimination,
        parameters.lower_factor,
        parameters.upper_factor,
    )
    total, product = 0.0, 1.0
    for row in range(len(slots)):
        in_theta = 0.0
        for item in range(slots.shape[1]):
            if slots[row, item] >= 0:
                slot = uint64(slots[row, item])
                at_least, above, chance = _tails(decays[row, item], lower_factor[slot], upper_factor[slot])
                in_theta += discrimination[slot] * (1 - at_least - above)
                by_slot[slot, 0] += theta[row] * (1 - at_least - above)
                by_slot[slot, 1] += at_least - 1
                by_slot[slot, 2] += above
                product *= chance
                if product < 1e-150:
                    total, product = total + np.log(product), 1.0
        by_row[row] = in_theta
    return total + np.log(product)
