"""The loops over a diary's answers, whose predictors are θ and m = log MET.

An item's log-probabilities f are a cubic spline in η = a·θ − c₁ and s = log Δt − m, indexed [pair of scores, s, η]. The
points come in runs that share m. So each run collapses the spline to a line in η, and each point then needs four
coefficients instead of sixteen.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from modelcore.common.compiled import inlined, kernel
from modelcore.common.types import Array
from modelcore.families.irt_markov.table_kernels import Place
from modelcore.irt.spline_kernels import basis_at, dot, first_derivative_at, four, second_derivative_at
from modelcore.likelihood.kernels import add_parameter_terms
from modelcore.likelihood.response import Batch, ParameterSums


class Answers(NamedTuple):
    """One item's answers, with their spline."""

    spline: Array
    place: Place
    discrimination: float
    cells_a_unit: float  # of η
    first_transition: int  # pairs below this have no earlier answer, and so do not depend on s
    pairs: Array  # by row; −1 where unanswered
    log_gaps: Array  # by row: log Δt


class ItemSums(NamedTuple):
    """For the derivatives in an item's own parameters: a, c₁, its own log MET, and the logs of its thresholds' gaps."""

    first_column: int  # of those among the response's
    gap_splines: Array  # [gap, pair, s, η]: the spline's derivative in each
    spline_weights: Array  # gets each coefficient's weight in the log-density, for the Hessian among the gaps


@inlined
def _height(place: Place, is_transition: bool, s: float) -> float:
    return place.y_scale * s + place.y_offset if is_transition else 0.0


@inlined
def _extremes(values: Array, row: int, first: int, count: int) -> tuple[float, float]:
    """Of a run of points. It is several times as fast as a slice's `min` and `max`."""
    lowest, highest = np.inf, -np.inf
    for point in range(first, first + count):
        lowest, highest = min(lowest, values[row, uint64(point)]), max(highest, values[row, uint64(point)])
    return lowest, highest


@inlined
def _reach(place: Place, theta: Array, row: int, first: int, count: int) -> tuple[int, int]:
    """The cells along η whose coefficients a run of points uses."""
    lowest, highest = _extremes(theta, row, first, count)
    one_end, other_end = place.x_scale * lowest + place.x_offset, place.x_scale * highest + place.x_offset
    return int(min(one_end, other_end)), int(max(one_end, other_end)) + 4


@kernel
def add_log_density(answers: Answers, batch: Batch, theta: Array, log_mets: Array, total: Array) -> None:
    """Adds one item's log-probabilities to total[subject, point]."""
    (_, height, width), place, runs = answers.spline.shape, answers.place, log_mets.shape[1]
    flat, line, length, row = answers.spline.ravel(), np.empty(width), theta.shape[1] // runs, -1
    for subject in range(len(batch.counts)):
        for _ in range(batch.counts[subject]):
            row += 1
            pair, log_gap = answers.pairs[batch.rows[row]], answers.log_gaps[batch.rows[row]]
            if pair < 0:
                continue
            for run in range(runs):
                y = _height(place, pair >= answers.first_transition, log_gap - log_mets[row, run])
                along, start = basis_at(y - int(y)), (pair * height + int(y)) * width
                low, high = _reach(place, theta, row, run * length, length)
                for cell in range(low, high):
                    line[uint64(cell)] = dot(along, four(flat, start + cell, width))
                for point in range(run * length, (run + 1) * length):
                    x = place.x_scale * theta[row, uint64(point)] + place.x_offset
                    total[subject, uint64(point)] += dot(basis_at(x - int(x)), four(line, int(x), 1))


@kernel
def add_derivatives(
    answers: Answers,
    batch: Batch,
    theta: Array,
    log_mets: Array,
    row_terms: Array,
    sums: ParameterSums | None,
    item: ItemSums | None,
) -> None:
    """Adds one item's f, f_θ, f_m, f_θθ, f_θm and f_mm to `row_terms` and, given `sums`, its parameters' terms."""
    (_, height, width), place, runs = answers.spline.shape, answers.place, log_mets.shape[1]
    flat, a, scale, points = answers.spline.ravel(), answers.discrimination, answers.cells_a_unit, theta.shape[1]
    gaps = 0 if item is None else len(item.gap_splines)
    if item is not None:
        gap_flat, weight_flat = item.gap_splines.ravel(), item.spline_weights.ravel()
    # Lines along η: f and its two derivatives in m, and for each gap the derivative in it and that one's in m.
    lines, line_weights = np.empty((3 + 2 * gaps) * width), np.empty(width)
    terms = np.empty((3 + gaps, 3, points))  # of each parameter: the first derivative, and that once more in η and in m
    length, row = points // runs, -1
    for subject in range(len(batch.counts)):
        for _ in range(batch.counts[subject]):
            row += 1
            pair, log_gap = answers.pairs[batch.rows[row]], answers.log_gaps[batch.rows[row]]
            if pair < 0:
                continue
            for run in range(runs):
                y = _height(place, pair >= answers.first_transition, log_gap - log_mets[row, run])
                along, start = basis_at(y - int(y)), (pair * height + int(y)) * width
                along_first = first_derivative_at(y - int(y), -place.y_scale)
                along_second = second_derivative_at(y - int(y), place.y_scale**2)
                low, high = _reach(place, theta, row, run * length, length)
                for cell in range(low, high):
                    column = four(flat, start + cell, width)
                    lines[uint64(cell)] = dot(along, column)
                    lines[uint64(width + cell)] = dot(along_first, column)
                    lines[uint64(2 * width + cell)] = dot(along_second, column)
                    if item is not None:
                        line_weights[uint64(cell)] = 0
                        for gap in range(gaps):
                            column = four(gap_flat, gap * len(flat) + start + cell, width)
                            lines[uint64((3 + 2 * gap) * width + cell)] = dot(along, column)
                            lines[uint64((4 + 2 * gap) * width + cell)] = dot(along_first, column)

                for index in range(run * length, (run + 1) * length):
                    point, r = uint64(index), uint64(row)
                    x = place.x_scale * theta[r, point] + place.x_offset
                    cell = int(x)
                    basis, basis_first = basis_at(x - cell), first_derivative_at(x - cell, scale)
                    plain, in_m = four(lines, cell, 1), four(lines, width + cell, 1)
                    f_eta, f_eta_eta = dot(basis_first, plain), dot(second_derivative_at(x - cell, scale**2), plain)
                    f_m, f_eta_m = dot(basis, in_m), dot(basis_first, in_m)
                    f_m_m = dot(basis, four(lines, 2 * width + cell, 1))
                    row_terms[0, r, point] += dot(basis, plain)
                    row_terms[1, r, point] += a * f_eta
                    row_terms[2, r, point] += f_m
                    row_terms[3, r, point] += a * a * f_eta_eta
                    row_terms[4, r, point] += a * f_eta_m
                    row_terms[5, r, point] += f_m_m
                    if sums is not None:
                        terms[1, 0, point], terms[1, 1, point], terms[1, 2, point] = -f_eta, -f_eta_eta, -f_eta_m
                        terms[2, 0, point], terms[2, 1, point], terms[2, 2, point] = f_m, f_eta_m, f_m_m
                        for gap in range(gaps):
                            plain = four(lines, (3 + 2 * gap) * width + cell, 1)
                            terms[3 + gap, 0, point] = dot(basis, plain)
                            terms[3 + gap, 1, point] = dot(basis_first, plain)
                            terms[3 + gap, 2, point] = dot(basis, four(lines, (4 + 2 * gap) * width + cell, 1))
                        for k in range(4):
                            line_weights[uint64(cell + k)] += sums.weights[subject, point] * basis[k]
                if item is not None:
                    for k in range(4 if gaps else 0):
                        for cell in range(low, high):
                            weight_flat[uint64(start + k * width + cell)] += along[k] * line_weights[uint64(cell)]
            if sums is not None and item is not None:
                _add_item_terms(sums, subject, row, item.first_column, a, theta, terms)


@inlined
def _add_item_terms(
    sums: ParameterSums, subject: int, row: int, first: int, a: float, theta: Array, terms: Array
) -> None:
    """From derivatives in η to those in θ and in a, as η = a·θ − c₁. The terms of a are those of c₁ times −θ."""
    points = terms.shape[2]
    for term in range(3):
        for point in range(points):
            terms[0, term, point] = -theta[row, point] * terms[1, term, point]
    for which in range(len(terms)):
        with_a, with_c, with_met = 0.0, 0.0, 0.0
        for point in range(points):
            weight, in_eta = sums.weights[subject, point], terms[which, 1, point]
            with_a, with_c = with_a + weight * theta[row, point] * in_eta, with_c - weight * in_eta
            with_met = with_met + weight * terms[which, 2, point]
            terms[which, 1, point] = a * in_eta
        if which == 0:  # ∂η/∂a = θ depends on θ too, which adds f_η
            for point in range(points):
                terms[0, 1, point] -= terms[1, 0, point]
        sums.hessian[first + which, first] += with_a
        sums.hessian[first + which, first + 1] += with_c
        sums.hessian[first + which, first + 2] += with_met
        add_parameter_terms(sums, subject, row, first + which, terms, which)


@kernel
def reached_cells(place: Place, theta: Array, s: Array) -> Array:
    """For each row, where the coefficients that its points use start and end: along θ, and then along s."""
    cells = np.empty((len(theta), 4), np.int64)
    for row in range(len(theta)):
        low_theta, high_theta = _extremes(theta, row, 0, theta.shape[1])
        low_s, high_s = _extremes(s, row, 0, s.shape[1])
        cells[row, 0] = int(place.x_scale * low_theta + place.x_offset - 1e-6)  # the slack is for rounding
        cells[row, 1] = int(place.x_scale * high_theta + place.x_offset + 1e-6) + 4
        cells[row, 2] = int(place.y_scale * low_s + place.y_offset - 1e-6)
        cells[row, 3] = int(place.y_scale * high_s + place.y_offset + 1e-6) + 4
    return cells


@kernel
def pool(splines: Array, pairs: Array, cells: Array) -> Array:
    """Each row's sum of its answers' splines within its cells, moved to the corner. The rest is never read."""
    _, height, width = splines.shape
    result = np.empty((len(pairs), (cells[:, 3] - cells[:, 2]).max(), (cells[:, 1] - cells[:, 0]).max()))
    flat = splines.ravel()
    for row in range(len(pairs)):
        for y in range(cells[row, 3] - cells[row, 2]):
            for x in range(cells[row, 1] - cells[row, 0]):
                total, corner = 0.0, (cells[row, 2] + y) * width + cells[row, 0] + x
                for item in range(pairs.shape[1]):
                    total += flat[uint64(pairs[row, item] * height * width + corner)]
                result[row, y, x] = total
    return result


@kernel
def expected_scores(answers: Answers, scores: Array, theta: Array, log_mets: Array) -> Array:
    """The mean of each answer, given the one before it."""
    (_, height, width), place = answers.spline.shape, answers.place
    flat, result = answers.spline.ravel(), np.full(len(theta), np.nan)
    for row, pair in enumerate(answers.pairs):
        if pair >= 0:
            x = place.x_scale * theta[row] + place.x_offset
            y = _height(place, pair >= answers.first_transition, answers.log_gaps[row] - log_mets[row])
            across, along = basis_at(x - int(x)), basis_at(y - int(y))
            result[row] = 0
            for code in range(len(scores)):
                start = ((pair // len(scores) * len(scores) + code) * height + int(y)) * width + int(x)
                log_p = 0.0
                for k in range(4):
                    log_p += along[k] * dot(across, four(flat, start + k * width, 1))
                result[row] += scores[code] * np.exp(log_p)
    return result
