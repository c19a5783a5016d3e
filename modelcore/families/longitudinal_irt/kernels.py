"""The loops over one domain's answers.

A slot is one score of one item. slots[row, item] is the answer's, or −1. columns[slot] holds the positions, in the
packed parameters, of its slope and of the thresholds below and above it; the outermost point at −∞ and +∞.
"""

import numpy as np
from numba import uint64

from modelcore.common.compiled import inlined, kernel
from modelcore.common.types import Array
from modelcore.irt.spline_kernels import basis_at, basis_bend_at, basis_slope_at, dot, four


@inlined
def _softplus(x: float) -> float:
    return max(x, 0.0) + np.log1p(np.exp(-abs(x)))


@kernel
def exact_terms(parameters: Array, columns: Array, slots: Array, theta: float) -> tuple[float, float, float]:
    """One visit's log-probability and its two derivatives in θ."""
    value, slope, bend = 0.0, 0.0, 0.0
    for slot in slots:
        if slot >= 0:
            a = parameters[columns[slot, 0]]
            lower = parameters[columns[slot, 1]]
            upper = parameters[columns[slot, 2]]
            value += np.log(-np.expm1(lower - upper)) - _softplus(lower - a * theta) - _softplus(a * theta - upper)
            at_least = 1 / (1 + np.exp(lower - a * theta))
            above = 1 / (1 + np.exp(upper - a * theta))
            slope += a * (1 - at_least - above)
            bend -= a * a * (at_least * (1 - at_least) + above * (1 - above))
    return value, slope, bend


@kernel
def node_terms(
    spline: Array, start: float, per_theta: float, parameters: Array, columns: Array, slots: Array,
    firsts: Array, ends: Array, means: Array, years: Array, effects: Array, terms: Array,
) -> None:  # fmt: skip
    """Add to terms[subject, :, node] the log-density and, if there is room, its derivatives 0, 1, 00, 01 and 11 in
    the intercept (0) and the slope (1). `effects` is [subject, effect, node].

    A visit's answers share θ, so their splines are summed once and each node then costs one look-up.
    Beyond the spline, the formula itself is used.
    """
    width, nodes = spline.shape[1], effects.shape[2]
    flat, line, positions = spline.ravel(), np.empty(width), np.empty(nodes)
    for i in range(len(firsts)):
        for row in range(firsts[i], ends[i]):
            year, lowest, highest = years[row], np.inf, -np.inf
            for node in range(nodes):
                positions[node] = (means[row] + effects[i, 0, node] + effects[i, 1, node] * year - start) * per_theta
                lowest, highest = min(lowest, positions[node]), max(highest, positions[node])
            low = int(min(max(lowest, 0.0), width))
            high = int(min(max(highest + 4, 0.0), width))
            line[low:high] = 0
            for slot in slots[row]:
                if slot >= 0:
                    for cell in range(low, high):
                        line[uint64(cell)] += flat[uint64(slot * width + cell)]
            for node in range(nodes):
                x, slope, bend = positions[node], 0.0, 0.0
                if 0 <= x < width - 3:
                    cell = int(x)
                    near = four(line, cell, 1)
                    value = dot(basis_at(x - cell), near)
                    if terms.shape[1] > 1:
                        slope = dot(basis_slope_at(x - cell, per_theta), near)
                        bend = dot(basis_bend_at(x - cell, per_theta**2), near)
                else:
                    value, slope, bend = exact_terms(parameters, columns, slots[row], x / per_theta + start)
                terms[i, 0, node] += value
                if terms.shape[1] > 1:
                    terms[i, 1, node] += slope
                    terms[i, 2, node] += slope * year
                    terms[i, 3, node] += bend
                    terms[i, 4, node] += bend * year
                    terms[i, 5, node] += bend * year * year


@inlined
def _tails(decay: float, below: float, beyond: float) -> tuple[float, float, float]:
    """P(≥ k), P(> k), and P(k) without its gap's factor, from e^(−aθ), e^(lower threshold) and e^(−upper one)."""
    first, second = 1 + decay * below, decay + beyond
    share = 1 / (first * second)
    return share * second, share * first * beyond, share * decay


@kernel
def point_terms(
    factors: Array, columns: Array, slots: Array, counts: Array, years: Array, design: Array, first_mean: int,
    theta: Array, decays: Array, weightings: Array, scores: Array, cross: Array, hessian: Array, row_scores: Array,
) -> None:  # fmt: skip
    """Derivatives in the parameters at each subject's points; theta is [row, point] and decays [row, item, point].

    factors[slot] is a, e^(lower threshold), e^(−upper threshold) and 1 / (e^gap − 1). Adds to scores[subject,
    parameter, point], to cross[subject, weighting, effect, parameter], and to the lower triangle of `hessian`.
    """
    points, moments = theta.shape[1], weightings.shape[1]
    by_theta, pull, bend = np.empty((3, points)), np.empty(points), np.empty(points)
    row = 0
    for i in range(len(counts)):
        weights, own = weightings[i, 0], scores[i]
        for _ in range(counts[i]):
            pull[:], bend[:] = 0, 0
            for item in range(slots.shape[1]):
                slot = slots[row, item]
                if slot < 0:
                    continue
                a = factors[slot, 0]
                below = factors[slot, 1]
                beyond = factors[slot, 2]
                barrier = factors[slot, 3]
                at_a = uint64(columns[slot, 0])
                at_lower = uint64(columns[slot, 1])
                at_upper = uint64(columns[slot, 2])
                a_a, a_lower, a_upper, on_lower, on_upper = 0.0, 0.0, 0.0, 0.0, 0.0
                for n in range(points):
                    x, w = theta[row, n], weights[n]
                    at_least, above, _ = _tails(decays[row, item, n], below, beyond)
                    rise = 1 - at_least - above
                    lower = at_least * (1 - at_least)
                    upper = above * (1 - above)
                    own[at_a, n] += x * rise
                    own[at_lower, n] += at_least - 1 - barrier
                    own[at_upper, n] += above + barrier
                    by_theta[0, n] = rise - a * x * (lower + upper)
                    by_theta[1, n] = a * lower
                    by_theta[2, n] = a * upper
                    pull[n] += a * rise
                    bend[n] -= a * a * (lower + upper)
                    a_a = a_a + w * x * x * (lower + upper)
                    a_lower = a_lower + w * x * lower
                    a_upper = a_upper + w * x * upper
                    on_lower, on_upper = on_lower + w * lower, on_upper + w * upper
                stiffness = barrier * (1 + barrier)
                hessian[at_a, at_a] -= a_a
                hessian[at_lower, at_a] += a_lower
                hessian[at_upper, at_a] += a_upper
                hessian[at_lower, at_lower] -= on_lower + stiffness
                hessian[at_upper, at_upper] -= on_upper + stiffness
                hessian[at_upper, at_lower] += stiffness
                for m in range(moments):
                    sum_a, sum_lower, sum_upper = 0.0, 0.0, 0.0
                    for n in range(points):
                        w = weightings[i, m, n]
                        sum_a = sum_a + w * by_theta[0, n]
                        sum_lower = sum_lower + w * by_theta[1, n]
                        sum_upper = sum_upper + w * by_theta[2, n]
                    for at, total in ((at_a, sum_a), (at_lower, sum_lower), (at_upper, sum_upper)):
                        cross[i, m, 0, at] += total
                        cross[i, m, 1, at] += total * years[row]
                        if m == 0:
                            for column in range(design.shape[1]):
                                hessian[uint64(first_mean + column), at] += total * design[row, column]

            for m in range(moments):
                total = 0.0
                for n in range(points):
                    total += weightings[i, m, n] * bend[n]
                for column in range(design.shape[1]):
                    cross[i, m, 0, first_mean + column] += total * design[row, column]
                    cross[i, m, 1, first_mean + column] += total * design[row, column] * years[row]
                    for other in range(column + 1 if m == 0 else 0):
                        hessian[first_mean + column, first_mean + other] += (
                            total * design[row, column] * design[row, other]
                        )
            for n in range(points):
                row_scores[row] += weights[n] * pull[n]
                for column in range(design.shape[1]):
                    own[first_mean + column, n] += design[row, column] * pull[n]
            row += 1


@kernel
def gradient(factors: Array, slots: Array, theta: Array, decays: Array, by_slot: Array, by_row: Array) -> float:
    """The log-density without the gaps' factors, with one log for many answers. `decays` is [row, item].

    Adds its derivatives in each slot's three parameters to `by_slot`, and puts that in θ into `by_row`.
    """
    total, product = 0.0, 1.0
    for row in range(len(slots)):
        pull = 0.0
        for item in range(slots.shape[1]):
            if slots[row, item] >= 0:
                slot = uint64(slots[row, item])
                at_least, above, chance = _tails(decays[row, item], factors[slot, 1], factors[slot, 2])
                pull += factors[slot, 0] * (1 - at_least - above)
                by_slot[slot, 0] += theta[row] * (1 - at_least - above)
                by_slot[slot, 1] += at_least - 1
                by_slot[slot, 2] += above
                product *= chance
                if product < 1e-150:
                    total, product = total + np.log(product), 1.0
        by_row[row] = pull
    return total + np.log(product)
