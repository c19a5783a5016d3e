"""One response with its predictors: the chain rule from the response's rows to the random effects and parameters.

Its packed parameters are the response's own, then each predictor's, then the power of a skewed effect.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from modelcore.common.types import Array, Values
from modelcore.estimation.objective import WorkingModel
from modelcore.likelihood import kernels
from modelcore.likelihood.response import Batch, ParameterSums, Response, second_terms
from modelcore.likelihood.skew import chain_through_skew
from modelcore.parameters.declaration import Parameter
from modelcore.parameters.random_effects import RandomEffects, box_cox


class Component:
    """What stays the same throughout a fit. Its own effects are those of its predictors, in their order."""

    def __init__(self, response: Response, random: RandomEffects) -> None:
        self.response, self.predictors = response, response.predictors
        entering = [(index, name) for index, predictor in enumerate(self.predictors) for name in predictor.courses]
        self.predictor_of = np.array([index for index, _ in entering], int)  # for each effect
        self.positions = np.array([random.names.index(name) for _, name in entering], int)  # among the model's effects
        self.courses = np.empty((response.starts[-1], len(entering)))  # rows × effects
        for column, (index, name) in enumerate(entering):
            self.courses[:, column] = self.predictors[index].courses[name]
        self.effects_of = [np.flatnonzero(self.predictor_of == index) for index in range(len(self.predictors))]
        self.courses_of = [np.ascontiguousarray(self.courses[:, effects]) for effects in self.effects_of]
        skews = [
            (index, skew) for index, position in enumerate(self.positions) if (skew := random.effects[position].skew)
        ]
        assert len(skews) <= 1, "a response has one skewed effect at most"
        self.skewed = skews[0][0] if skews else 0  # the effect
        self.skew: Parameter | None = skews[0][1] if skews else None  # its power

        self.ends = np.cumsum([response.size, *(len(predictor.parameters) for predictor in self.predictors)])
        self.size = int(self.ends[-1]) + len(skews)
        self.rows_a_subject = np.diff(response.starts)
        self.is_factored = not response.size and bool((self.rows_a_subject == 1).all())  # see PointTerms

    def pack(self, values: Values) -> list[Array | float]:
        packed = self.response.pack(values) + [each for predictor in self.predictors for each in predictor.pack(values)]
        return [*packed, values[self.skew.name]] if self.skew else packed


class PointTerms(NamedTuple):
    """Derivatives for S subjects at some points each, in B local parameters and the component's E effects.

    The local parameters are the packed ones, unless each subject has a single row and the response no parameters. Then
    a predictor's value stands for all the parameters of its mean, and `expansion` leads from the one to the others.
    """

    by_point: Array  # [S, 0 or 1 + effect, B + E, point]: first derivatives, and those once more in each effect
    expansion: Array | None  # [S, B, packed parameter]
    hessian: Array  # in the packed parameters, averaged over the points and summed over the subjects


class ComponentAt:
    """A component at one vector of its packed parameters. Effects are [subject, the component's effect, point]."""

    def __init__(self, component: Component, packed: Array, guess: Array) -> None:
        """`guess` is subjects × the component's effects."""
        self.component = component
        of_response, *self._mean_parameters, power = np.split(packed, component.ends)
        self._power = float(power.sum())
        pairs = zip(component.predictors, self._mean_parameters, strict=True)
        self._means = [np.array(predictor.packed_mean(parameters)) for predictor, parameters in pairs]
        self._row_gradients = np.zeros((len(self._means), len(component.courses)))  # averaged over each posterior
        self.density = component.response.at(of_response, self.row_predictors(guess))

    @cached_property
    def _designs(self) -> list[Array]:
        """For each predictor, how its mean in every row moves with its parameters."""
        pairs = zip(self.component.predictors, self._mean_parameters, strict=True)
        return [predictor.packed_mean.jacobian(parameters) for predictor, parameters in pairs]

    def batch(self, subjects: Array) -> Batch:
        return Batch.of(self.component.response.starts, subjects)

    def predictors(self, batch: Batch, effects: Array, runs: Sequence[int] | None = None) -> list[Array]:
        """Each one as [row, point]. A predictor that is the same along `runs` of points gets one point for each."""
        component, values = self.component, []
        for index, members in enumerate(component.effects_of):
            entering = np.ascontiguousarray(effects[:, :, :: runs[index] if runs else 1].take(members, axis=1))
            if component.skew and component.skewed in members:
                skewed = component.skewed - members[0]
                entering[:, skewed] = box_cox(entering[:, skewed], self._power)
            values.append(kernels.predictor_values(batch, self._means[index], component.courses_of[index], entering))
        return values

    def row_predictors(self, effects: Array) -> list[Array]:
        """Each one in every row, for subjects × the component's effects."""
        return [each[:, 0] for each in self.predictors(self.batch(np.arange(len(effects))), effects[:, :, None])]

    def effect_terms(self, batch: Batch, effects: Array, runs: Sequence[int] | None = None) -> tuple[Array, Array]:
        """The rows' log-densities, and `by_point` in the effects alone."""
        component, (subjects, count, points) = self.component, effects.shape
        row_terms = self.density.row_terms(batch, self.predictors(batch, effects, runs))
        by_point = np.zeros((subjects, 1 + count, count, points))
        self._add_chain(row_terms, batch, component.courses[batch.rows], component.predictor_of, by_point)
        if component.skew:
            chain_through_skew(by_point, component.skewed, effects[:, component.skewed], self._power)
        return row_terms[0], by_point

    def point_terms(
        self, batch: Batch, effects: Array, weights: Array, runs: Sequence[int] | None = None
    ) -> PointTerms:
        """`weights` are the posterior's, as [subject, point]. Called once for each subject."""
        component, (subjects, count, points) = self.component, effects.shape
        of_response, courses = component.response.size, component.courses[batch.rows]
        designs = [design[batch.rows] for design in self._designs]
        factors = [np.ones((subjects, 1))] * len(designs) if component.is_factored else designs
        predictor_of = np.repeat(np.arange(len(factors)), [each.shape[1] for each in factors])
        if component.skew:  # a column for the power, which `chain_through_skew` fills
            factors, predictor_of = [*factors, np.zeros((len(courses), 1))], np.r_[predictor_of, 0]

        by_point = np.zeros((subjects, 1 + count, of_response + len(predictor_of) + count, points))
        by_row, hessian = np.zeros((len(courses), len(designs), of_response)), np.zeros((component.size,) * 2)
        sums = ParameterSums(np.ascontiguousarray(weights), courses, component.predictor_of, by_point, by_row, hessian)
        row_terms = self.density.parameter_terms(batch, self.predictors(batch, effects, runs), sums)
        all_factors = np.hstack([*factors, courses])
        self._add_chain(row_terms, batch, all_factors, np.r_[predictor_of, component.predictor_of], by_point)
        self._add_mean_hessian(batch, row_terms, sums, designs)

        expansion = self._expansion(designs) if component.is_factored else None
        if component.skew:
            with_power = chain_through_skew(by_point, component.skewed, effects[:, component.skewed], self._power)
            local = np.einsum("sbp,sp->sb", with_power, weights)
            hessian[-1] += local.sum(axis=0) if expansion is None else np.einsum("sb,sbk->k", local, expansion)
        return PointTerms(by_point, expansion, np.tril(hessian) + np.tril(hessian, -1).T)

    def _add_chain(self, row_terms: Array, batch: Batch, factors: Array, predictor_of: Array, by_point: Array) -> None:
        kernels.add_chain(row_terms, second_terms(len(self._means)), batch.counts, factors, predictor_of, by_point)

    def _add_mean_hessian(self, batch: Batch, row_terms: Array, sums: ParameterSums, designs: list[Array]) -> None:
        """With X a predictor's design: X_k′ · ∂²f/∂η_k∂η_l · X_l between means, and X_k′ · ∂²f/∂η_k∂ψ with ψ."""
        ends, places = self.component.ends, second_terms(len(designs))
        averaged = np.einsum("trp,rp->tr", row_terms, batch.repeated(sums.weights))
        self._row_gradients[:, batch.rows] = averaged[1 : 1 + len(designs)]
        for k, design in enumerate(designs):
            block = sums.hessian[ends[k] : ends[k + 1]]
            block[:, : ends[0]] += design.T @ sums.by_row[:, k]
            for m, other in enumerate(designs[: k + 1]):
                block[:, ends[m] : ends[m + 1]] += design.T @ (averaged[places[k, m], :, None] * other)

    def _expansion(self, designs: list[Array]) -> Array:
        component, ends = self.component, self.component.ends
        expansion = np.zeros((len(designs[0]), len(designs) + component.size - ends[-1], component.size))
        for k, design in enumerate(designs):
            expansion[:, k, ends[k] : ends[k + 1]] = design
        if component.skew:
            expansion[:, -1, -1] = 1
        return expansion

    def deferred_hessian(self) -> Array:
        """Once every batch has had its `point_terms`: the response's own rest, and that of a mean which is not linear
        in its parameters, Σ ∂f/∂η · ∂²mean/∂parameters²."""
        component, ends = self.component, self.component.ends
        hessian = np.zeros((component.size,) * 2)
        hessian[: ends[0], : ends[0]] = self.density.deferred_hessian()
        for k, predictor in enumerate(component.predictors):
            block = slice(ends[k], ends[k + 1])
            hessian[block, block] = predictor.packed_mean.curvature(self._mean_parameters[k], self._row_gradients[k])
        return hessian

    def working_model(self, effects: Array) -> WorkingModel:
        """At subjects × the component's effects, with a row for each predictor in each of the response's rows. Its
        random design is in those effects."""
        component, ends = self.component, self.component.ends
        batch = self.batch(np.arange(len(effects)))
        row_terms = self.density.row_terms(batch, self.predictors(batch, effects[:, :, None]))
        designs, directions = list(self._designs), np.eye(component.size)[:, ends[0] : ends[-1]]
        if (level := self.density.level_direction()) is not None:
            designs[0] = np.column_stack([np.ones(len(batch.rows)), designs[0]])
            directions = np.column_stack([np.pad(level, (0, component.size - len(level))), directions])
        return WorkingModel(
            subject=np.tile(np.repeat(np.arange(len(effects)), batch.counts), len(designs)),
            information=-row_terms[np.diag(second_terms(len(designs)))].ravel(),
            design=block_diag(*designs),
            random_design=block_diag(*component.courses_of),
            directions=directions,
        )
