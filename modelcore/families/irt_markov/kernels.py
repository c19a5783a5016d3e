"""The loops over answers. An item's log-probabilities are a cubic spline in η = a·θ − c₁ and log(Δt / MET).

A spline is indexed [pair of scores, log(Δt / MET), η]. A subject's nodes come in runs that share their MET, so
each run collapses the spline to a line in η, and each node then needs four coefficients instead of sixteen.
"""

import numpy as np
from numba import uint64

from modelcore.common.compiled import kernel
from modelcore.common.types import Array
from modelcore.irt.spline_kernels import basis_at, basis_bend_at, basis_slope_at, dot, four

Place = tuple[float, float, float, float]  # η's position is place[0]·θ + place[1]; the other's place[2]·s + place[3]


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
def add_log_density(
    spline: Array, place: Place, scores: int, pairs: Array, log_gaps: Array,
    firsts: Array, ends: Array, means: Array, years: Array, log_mets: Array, effects: Array, total: Array,
) -> None:  # fmt: skip
    """Add one item's log-probabilities to total[subject, run, node]. `effects` is [subject, effect, run, node]."""
    _, height, width = spline.shape
    flat, line, positions = spline.ravel(), np.empty(width), np.empty(total.shape[2])
    for i in range(len(firsts)):
        for row in range(firsts[i], ends[i]):
            pair = pairs[row]
            if pair < 0:
                continue
            for run in range(total.shape[1]):
                y = (
                    place[2] * (log_gaps[row] - log_mets[row] - effects[i, 0, run, 0]) + place[3]
                    if pair >= scores
                    else 0.0
                )
                along = basis_at(y - int(y))
                low, high = width, 0
                for node in range(len(positions)):
                    theta = means[row] + effects[i, 1, run, node] + effects[i, 2, run, node] * years[row]
                    positions[node] = place[0] * theta + place[1]
                    low, high = min(low, int(positions[node])), max(high, int(positions[node]))
                start = (pair * height + int(y)) * width
                for cell in range(low, high + 4):
                    line[uint64(cell)] = dot(along, four(flat, start + cell, width))
                for node in range(len(positions)):
                    cell = int(positions[node])
                    total[i, run, node] += dot(basis_at(positions[node] - cell), four(line, cell, 1))


@kernel
def add_derivatives(
    spline: Array, place: Place, scores: int, pairs: Array, log_gaps: Array,
    firsts: Array, ends: Array, means: Array, years: Array, log_mets: Array, effects: Array, by_row: Array,
    slope: float, per_eta: float, gap_splines: Array, weights: Array,
    by_node: Array, row_cross: Array, own: Array, spline_weights: Array, first_column: int,
) -> None:  # fmt: skip
    """Add one item's derivatives. With m = log MET, by_row[row, :, node] is f, f_θ, f_m, f_θθ, f_θm, f_mm.

    Given posterior `weights`, also those in the item's own parameters: a, c₁, its log MET, and its log gaps.
    by_node[subject, node, parameter] is the score, then its derivative in each effect. row_cross[row, :, parameter]
    is the weighted score's derivative in θ and in m, and own[:, parameter] the same in a and in c₁.
    """
    _, height, width = spline.shape
    runs, nodes = effects.shape[2:]
    gaps = len(gap_splines) if len(weights) else 0
    flat = spline.ravel()
    gap_flat = gap_splines.ravel()
    weight_flat = spline_weights.ravel()
    lines, line_weights = np.empty((3 + 2 * gaps) * width), np.empty(width)
    thetas, firsts_of = np.empty(nodes), np.empty((3 + gaps, 3))
    slot = -1
    for i in range(len(firsts)):
        for row in range(firsts[i], ends[i]):
            pair, year = pairs[row], years[row]
            slot += 1
            if pair < 0:
                continue
            for run in range(runs):
                y = (
                    place[2] * (log_gaps[row] - log_mets[row] - effects[i, 0, run, 0]) + place[3]
                    if pair >= scores
                    else 0.0
                )
                along = basis_at(y - int(y))
                along_slope = basis_slope_at(y - int(y), -place[2])
                along_bend = basis_bend_at(y - int(y), place[2] ** 2)
                low, high = width, 0
                for node in range(nodes):
                    thetas[node] = means[row] + effects[i, 1, run, node] + effects[i, 2, run, node] * year
                    cell = int(place[0] * thetas[node] + place[1])
                    low, high = min(low, cell), max(high, cell)
                start = (pair * height + int(y)) * width
                for cell in range(low, high + 4):
                    column = four(flat, start + cell, width)
                    lines[uint64(cell)] = dot(along, column)
                    lines[uint64(width + cell)] = dot(along_slope, column)
                    lines[uint64(2 * width + cell)] = dot(along_bend, column)
                    line_weights[uint64(cell)] = 0
                    for gap in range(gaps):
                        column = four(gap_flat, gap * len(flat) + start + cell, width)
                        lines[uint64((3 + 2 * gap) * width + cell)] = dot(along, column)
                        lines[uint64((4 + 2 * gap) * width + cell)] = dot(along_slope, column)

                for node in range(nodes):
                    q, theta = uint64(run * nodes + node), thetas[node]
                    x = place[0] * theta + place[1]
                    cell = int(x)
                    basis, basis_slope = basis_at(x - cell), basis_slope_at(x - cell, per_eta)
                    plain, in_met = four(lines, cell, 1), four(lines, width + cell, 1)
                    f_eta = dot(basis_slope, plain)
                    f_eta_eta = dot(basis_bend_at(x - cell, per_eta**2), plain)
                    f_met, f_eta_met = dot(basis, in_met), dot(basis_slope, in_met)
                    f_met_met = dot(basis, four(lines, 2 * width + cell, 1))
                    at = uint64(slot)
                    by_row[at, 0, q] += dot(basis, plain)
                    by_row[at, 1, q] += slope * f_eta
                    by_row[at, 2, q] += f_met
                    by_row[at, 3, q] += slope * slope * f_eta_eta
                    by_row[at, 4, q] += slope * f_eta_met
                    by_row[at, 5, q] += f_met_met
                    if not len(weights):
                        continue

                    # Each parameter's score, and that score's derivatives in η and in m.
                    firsts_of[0, 0] = theta * f_eta
                    firsts_of[0, 1] = theta * f_eta_eta
                    firsts_of[0, 2] = theta * f_eta_met
                    firsts_of[1, 0], firsts_of[1, 1], firsts_of[1, 2] = -f_eta, -f_eta_eta, -f_eta_met
                    firsts_of[2, 0], firsts_of[2, 1], firsts_of[2, 2] = f_met, f_eta_met, f_met_met
                    for gap in range(gaps):
                        plain = four(lines, (3 + 2 * gap) * width + cell, 1)
                        firsts_of[3 + gap, 0] = dot(basis, plain)
                        firsts_of[3 + gap, 1] = dot(basis_slope, plain)
                        firsts_of[3 + gap, 2] = dot(basis, four(lines, (4 + 2 * gap) * width + cell, 1))
                    weight = weights[i, q]
                    for parameter in range(3 + gaps):
                        p = uint64(first_column + parameter)
                        by_eta = firsts_of[parameter, 1]
                        by_met = firsts_of[parameter, 2]
                        by_theta = slope * by_eta + (f_eta if parameter == 0 else 0.0)
                        by_node[i, q, p, 0] += firsts_of[parameter, 0]
                        by_node[i, q, p, 1] += by_met
                        by_node[i, q, p, 2] += by_theta
                        by_node[i, q, p, 3] += by_theta * year
                        row_cross[at, 0, p] += weight * by_theta
                        row_cross[at, 1, p] += weight * by_met
                        own[0, p] += weight * theta * by_eta
                        own[1, p] -= weight * by_eta
                    for k in range(4):
                        line_weights[uint64(cell + k)] += weight * basis[k]
                if gaps:
                    for k in range(4):
                        for cell in range(low, high + 4):
                            weight_flat[uint64(start + k * width + cell)] += along[k] * line_weights[uint64(cell)]


@kernel
def reached_cells(place: Place, counts: Array, means: Array, years: Array, log_taus: Array, effects: Array) -> Array:
    """For each row, where the coefficients that its nodes use start and end: along θ, then along log(Δt / MET)."""
    cells, row = np.empty((len(means), 4), np.int64), 0
    for i in range(len(counts)):
        intercepts, slopes = effects[i, 1].ravel(), effects[i, 2].ravel()
        least_met, most_met = effects[i, 0].min(), effects[i, 0].max()
        for _ in range(counts[i]):
            low, high = np.inf, -np.inf
            for node in range(len(slopes)):
                theta = means[row] + intercepts[node] + slopes[node] * years[row]
                low, high = min(low, theta), max(high, theta)
            cells[row, 0] = int(place[0] * low + place[1] - 1e-6)  # the slack is for rounding
            cells[row, 1] = int(place[0] * high + place[1] + 1e-6) + 4
            cells[row, 2] = int(place[2] * (log_taus[row] - most_met) + place[3] - 1e-6)
            cells[row, 3] = int(place[2] * (log_taus[row] - least_met) + place[3] + 1e-6) + 4
            row += 1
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
def sum_over_rows(by_row: Array, counts: Array, years: Array, design: Array, on_met: Array) -> Array:
    """[subject, column, :, node]: the score of a column on θ or on m, and its derivative in each effect."""
    result = np.zeros((len(counts), design.shape[1], 4, by_row.shape[2]))
    row = 0
    for i in range(len(counts)):
        for _ in range(counts[i]):
            for column in range(design.shape[1]):
                x, year, out = design[row, column], years[row], result[i, column]
                kind = on_met[column]
                score = by_row[row, 1 + kind]
                by_theta = by_row[row, 3 + kind]
                by_met = by_row[row, 4 + kind]
                for q in range(by_row.shape[2]):
                    out[0, q] += x * score[q]
                    out[1, q] += x * by_met[q]
                    out[2, q] += x * by_theta[q]
                    out[3, q] += x * year * by_theta[q]
            row += 1
    return result


@kernel
def expected_scores(spline: Array, place: Place, scores: Array, pairs: Array, theta: Array, log_taus: Array) -> Array:
    """The mean of each answer, given the one before it."""
    _, height, width = spline.shape
    flat, result = spline.ravel(), np.full(len(pairs), np.nan)
    for row in range(len(pairs)):
        if pairs[row] >= 0:
            x = place[0] * theta[row] + place[1]
            y = place[2] * log_taus[row] + place[3] if pairs[row] >= len(scores) else 0.0
            across, along = basis_at(x - int(x)), basis_at(y - int(y))
            result[row] = 0
            for code in range(len(scores)):
                start = ((pairs[row] // len(scores) * len(scores) + code) * height + int(y)) * width + int(x)
                log_p = 0.0
                for k in range(4):
                    log_p += along[k] * dot(across, four(flat, start + k * width, 1))
                result[row] += scores[code] * np.exp(log_p)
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
        x = np.int32(place[0] * theta[row] + place[1] + np.int32(bits[row] & 0xFFFF) / 65536)
        y = np.int32(place[2] * (log_gaps[row] - log_mets[row]) + place[3] + np.int32(bits[row] >> 16 & 0xFFFF) / 65536)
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
