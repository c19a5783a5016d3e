"""The predictor's formula and its chain rule, as loops whose innermost one runs over the points."""

import numpy as np
from numba import uint64

from modelcore.common.compiled import inlined, kernel
from modelcore.common.types import Array
from modelcore.likelihood.response import Batch, ParameterSums


@kernel
def predictor_values(batch: Batch, means: Array, courses: Array, effects: Array) -> Array:
    """η[row, point] = mean + Σ course · effect, with `effects` as [subject, effect, point]."""
    points = effects.shape[2]
    values, place = np.empty((len(batch.rows), points)), 0
    for subject in range(len(batch.counts)):
        for _ in range(batch.counts[subject]):
            row = batch.rows[place]
            for point in range(points):
                values[place, point] = means[row]
            for effect in range(effects.shape[1]):
                course = courses[row, effect]
                for point in range(points):
                    values[place, point] += course * effects[subject, effect, point]
            place += 1
    return values


@kernel
def add_chain(
    row_terms: Array, second_terms: Array, counts: Array, factors: Array, predictor_of: Array, by_point: Array
) -> None:
    """Adds the derivatives in everything that acts through a predictor, to the last columns of `by_point`.

    Column c moves predictor k by factors[row, c]; the effects are the last columns. So ∂f/∂c = factor_c · ∂f/∂η_k, and
    with effect e on predictor l, ∂²f/∂c∂e = factor_c · factor_e · ∂²f/∂η_k∂η_l.
    """
    columns, effects, points = factors.shape[1], by_point.shape[1] - 1, by_point.shape[3]
    first_column, first_effect, row = by_point.shape[2] - columns, columns - effects, 0
    for subject in range(len(counts)):
        for _ in range(counts[subject]):
            for column in range(columns):
                factor, predictor, target = factors[row, column], predictor_of[column], uint64(first_column + column)
                term = uint64(1 + predictor)
                for point in range(points):
                    by_point[subject, 0, target, point] += factor * row_terms[term, row, point]
                for effect in range(effects):
                    both = factor * factors[row, first_effect + effect]
                    term = uint64(second_terms[predictor, predictor_of[first_effect + effect]])
                    for point in range(points):
                        by_point[subject, 1 + effect, target, point] += both * row_terms[term, row, point]
            row += 1


@inlined
def add_parameter_terms(sums: ParameterSums, subject: int, row: int, parameter: int, terms: Array, which: int) -> None:
    """The chain rule for one of a response's own parameters ψ, in one row of the batch.

    terms[which, :, point] holds ∂f/∂ψ and then ∂²f/∂ψ∂η for each predictor.
    """
    points, i, r, p, w = terms.shape[2], uint64(subject), uint64(row), uint64(parameter), uint64(which)
    for point in range(points):
        sums.by_point[i, 0, p, point] += terms[w, 0, point]
    for effect in range(len(sums.predictor_of)):
        course, term = sums.courses[r, effect], uint64(1 + sums.predictor_of[effect])
        for point in range(points):
            sums.by_point[i, 1 + effect, p, point] += course * terms[w, term, point]
    for predictor in range(terms.shape[1] - 1):
        mean = 0.0
        for point in range(points):
            mean += sums.weights[i, point] * terms[w, 1 + predictor, point]
        sums.by_row[r, predictor, p] += mean
