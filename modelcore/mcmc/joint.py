"""The log-density of all the data given every subject's effects, with its gradient: what a sampler calls most."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol, cast

import numpy as np

from modelcore.common.types import Array
from modelcore.likelihood.marginal import Likelihood


class Differentiable(Protocol):
    """What a response's density must offer to be sampled from."""

    def gradient(self, predictors: Sequence[Array]) -> tuple[float, Array, list[Array]]:
        """At one value of each predictor in every row: the sum of f, its gradient in the response's parameters, and
        that in each predictor's rows."""


def joint_gradient(likelihood: Likelihood, parameters: Array, effects: Array) -> tuple[float, Array, Array]:
    """The value, and its gradient in the components' packed parameters and in the subjects × effects."""
    total, by_parameter, by_effect, first = 0.0, [], np.zeros(effects.shape), 0
    by_name = dict(zip(likelihood.random.names, effects.T, strict=True))
    for component in likelihood.components:
        assert not component.skew, "a skewed effect cannot be sampled"
        packed, ends, first = parameters[first : first + component.size], component.ends, first + component.size
        means = [packed[start:end] for start, end in pairwise(ends)]
        values = [
            each.packed_mean(mean) + each.random_part(by_name)
            for each, mean in zip(component.predictors, means, strict=True)
        ]
        density = cast(Differentiable, component.response.at(packed[: ends[0]], values))
        value, of_response, by_row = density.gradient(values)

        total += value
        by_parameter.append(of_response)
        for predictor, mean, of_rows in zip(component.predictors, means, by_row, strict=True):
            by_parameter.append(of_rows @ predictor.packed_mean.jacobian(mean))
        for position, index, course in zip(
            component.positions, component.predictor_of, component.courses.T, strict=True
        ):
            by_effect[:, position] += np.add.reduceat(by_row[index] * course, component.response.starts[:-1])
    return total, np.concatenate(by_parameter), by_effect
