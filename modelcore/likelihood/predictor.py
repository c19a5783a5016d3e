"""A quantity that a response depends on, such as severity θ. In row r of subject i it is

    η_r = mean_r(parameters) + Σ_e course_e[r] · u_e[i],

where u are the subject's random effects. An intercept's course is 1, and a slope's is the row's time. This is the one
place that says so: likelihoods, simulations and single patients all go through it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from modelcore.common.differences import Smooth
from modelcore.common.types import Array, Values
from modelcore.parameters.declaration import Parameter
from modelcore.parameters.random_effects import RandomEffects

Mean = Callable[[Values], Array | float]  # of each row; values that are columns give a row of results for each


@dataclass(frozen=True)
class Predictor:
    subject: Array  # of each row
    parameters: Sequence[Parameter]  # of the mean
    mean: Mean
    courses: Mapping[str, Array] = field(default_factory=dict)  # by random effect
    typical: Mapping[str, float] = field(default_factory=dict)  # of a positive parameter, if it is far from 1

    @classmethod
    def linear(
        cls, subject: Array, parameters: Sequence[Parameter], design: Array, courses: Mapping[str, Array]
    ) -> "Predictor":
        """With the mean design · parameters."""
        return cls(subject, parameters, partial(_linear, [parameter.name for parameter in parameters], design), courses)

    @classmethod
    def logarithm(cls, subject: Array, parameter: Parameter | None) -> "Predictor":
        """The same in every row: the log of a positive parameter or, without one, zero."""
        parameters = [parameter] if parameter else []
        return cls(subject, parameters, partial(_logarithm, [parameter.name for parameter in parameters]))

    def means(self, values: Values) -> Array:
        return np.broadcast_to(self.mean(values), len(self.subject))

    def random_part(self, effects: Mapping[str, Array]) -> Array | float:
        """For each subject's effects, by name."""
        return sum(course * effects[name][self.subject] for name, course in self.courses.items())

    def at(self, values: Values, effects: Mapping[str, Array]) -> Array:
        return self.means(values) + self.random_part(effects)

    def random_design(self, random: RandomEffects) -> Array:
        """Rows × all of a model's effects."""
        return np.column_stack([self.courses.get(name, np.zeros(len(self.subject))) for name in random.names])

    def sds(self, random: RandomEffects, covariance: Array) -> Array:
        """Of each row, if the effects have this covariance."""
        design = self.random_design(random)
        return np.sqrt(np.abs(((design @ covariance) * design).sum(axis=1)))

    def random_bounds(self, effects: Mapping[str, Array]) -> tuple[float, float]:
        """Limits of the random part, without a pass over the rows for each set of effects."""
        ends = [np.multiply.outer([course.min(), course.max()], effects[name]) for name, course in self.courses.items()]
        return float(np.min(sum(end.min(axis=0) for end in ends))), float(np.max(sum(end.max(axis=0) for end in ends)))

    def pack(self, values: Values) -> list[Array | float]:
        """The mean's parameters as derivatives refer to them, with positive ones as logarithms."""
        return [
            np.log(values[each.name]) if each.scale == "positive" else values[each.name] for each in self.parameters
        ]

    @cached_property
    def packed_mean(self) -> Smooth:
        """The rows' means, and their derivatives, as a function of the packed parameters."""
        near = np.log([self.typical.get(parameter.name, 1.0) for parameter in self.parameters])
        return Smooth(partial(_means_at, self.parameters, self.mean, len(self.subject)), near)


# These are functions and not methods or lambdas, so that a predictor can be pickled and is in no reference cycle.


def _linear(names: Sequence[str], design: Array, values: Values) -> Array:
    return np.hstack([values[name] for name in names]) @ design.T


def _logarithm(names: Sequence[str], values: Values) -> Array | float:
    return sum(np.log(values[name]) for name in names)


def _means_at(parameters: Sequence[Parameter], mean: Mean, rows: int, points: Array) -> Array:
    columns = zip(parameters, points.T[:, :, None], strict=True)
    values = {each.name: np.exp(column) if each.scale == "positive" else column for each, column in columns}
    return np.broadcast_to(mean(values), (len(points), rows))
