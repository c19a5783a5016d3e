"""A model's responses, integrated over the random effects by the product rule: what estimation maximises."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from modelcore.common.arrays import stack_columns
from modelcore.common.compiled import in_threads
from modelcore.common.types import Array, Values
from modelcore.estimation.objective import Accuracy, OutOfRangeError, WorkingModel
from modelcore.likelihood.component import Component
from modelcore.likelihood.conditional import Conditional
from modelcore.likelihood.louis import Derivatives, differentiate
from modelcore.likelihood.quadrature import Group, Posterior, Refinement, find_posterior
from modelcore.likelihood.response import Response
from modelcore.parameters.random_effects import RandomEffects

_FURTHEST_GUESS = 2.0  # how far a subject's mode is expected to move in one step, in SDs of the prior


class Likelihood:
    """The packed parameters are each component's in turn, and then Λ's lower triangle."""

    def __init__(
        self,
        responses: Sequence[Response],
        random: RandomEffects,
        tolerance: Array | float = 2e-5,
        first_level: int = 0,
    ) -> None:
        """`tolerance` is the error allowed in each subject's log-likelihood, and `first_level` the rule to start from,
        as an index of `rules.orders`."""
        self.random = random
        self.components = [Component(response, random) for response in responses]
        self.work = np.max([self._work(component) for component in self.components], axis=0)
        self.tolerances = np.broadcast_to(tolerance, len(self.work))
        self._first_level = first_level
        self.triangle = np.tril_indices(len(random.effects))

    def _work(self, component: Component) -> Array:
        """Each subject's cost at one node: that of the rows, and of any derivatives in the response's parameters."""
        response = component.response
        is_interpolated = response.interpolates and len(component.positions) < len(self.random.effects)
        return response.work_a_row * component.rows_a_subject + (1 if is_interpolated else response.size // 4)

    @property
    def noise(self) -> float:
        return float(np.linalg.norm(self.tolerances))

    def pack(self, values: Values, loadings: Array) -> Array:
        of_components = [column for component in self.components for column in component.pack(values)]
        return np.hstack([stack_columns(of_components, len(loadings)), loadings[:, *self.triangle]])

    def unpack(self, packed: Array) -> tuple[Array, Array]:
        """The components' parameters, and Λ."""
        of_components, triangle = np.split(packed, [len(packed) - len(self.triangle[0])])
        loadings = np.zeros((len(self.random.effects),) * 2)
        loadings[self.triangle] = triangle
        return of_components, loadings

    def posterior(self, packed: Array, guess: Array | None = None) -> Posterior:
        """`guess` is at each subject's v."""
        parameters, loadings = self.unpack(packed)
        guess = np.zeros((len(self.work), len(loadings))) if guess is None else guess
        return find_posterior(Conditional(self.components, parameters, guess @ loadings.T), loadings, self.work, guess)

    def at(self, packed: Array) -> "Integral":
        return Integral(self, packed, self.posterior(packed), np.full(len(self.work), self._first_level))

    def at_values(self, values: Values) -> "Integral":
        return self.at(self.pack(values, self.random.loadings(values)[None])[0])


@dataclass(frozen=True)
class Integral:
    """The likelihood at one place: an `Evaluation`."""

    likelihood: Likelihood
    packed: Array
    posterior: Posterior
    precision: Array  # each subject's rule, as an index of `rules.orders`

    @cached_property
    def _integrals(self) -> tuple[Array, list[Group], list[Array]]:
        """Each subject's log-likelihood, and the posterior weights by group."""
        groups = list(self.posterior.groups(np.arange(len(self.precision)), self.precision))
        results = in_threads(self.posterior.integrate, groups)
        logliks = np.empty(len(self.precision))
        for group, (of_group, _) in zip(groups, results, strict=True):
            logliks[group.subjects] = of_group
        return logliks, groups, [weights for _, weights in results]

    @property
    def loglik(self) -> float:
        return float(self._integrals[0].sum())

    @cached_property
    def derivatives(self) -> Derivatives:
        return differentiate(self.posterior, *self._integrals[1:])

    @property
    def scores(self) -> Array:
        return self.derivatives.scores

    @property
    def hessian(self) -> Array:
        return self.derivatives.hessian

    @property
    def effects(self) -> Array:
        return self.posterior.effects

    @cached_property
    def accuracy(self) -> Accuracy:
        logliks, tolerances = self._integrals[0], self.likelihood.tolerances
        try:
            finer = self.posterior.refine(self.precision, logliks, tolerances)
        except OutOfRangeError:  # a finer rule reaches further, which runaway estimates may not allow
            finer = Refinement(self.precision, logliks, np.full(len(logliks), np.inf))
        changes = np.abs(finer.changes)
        return Accuracy(
            loglik=float(finer.logliks.sum()),
            needed_precision=finer.levels,
            is_enough=bool(np.abs(finer.logliks - logliks).sum() < tolerances.sum()),
            last_change=float(abs(finer.changes.sum())),
            error=float(changes.sum()),
            unsettled=float(changes[changes > tolerances].sum() - tolerances.sum()),
        )

    def with_precision(self, precision: Array) -> Self:
        return replace(self, precision=precision)

    def moved_to(self, packed: Array) -> Self:
        drift = np.clip(self.derivatives.drift @ (packed - self.packed), -_FURTHEST_GUESS, _FURTHEST_GUESS)
        return replace(self, packed=packed, posterior=self.likelihood.posterior(packed, self.posterior.mode + drift))

    def working_model(self) -> WorkingModel:
        parts, loadings = self.posterior.conditional.parts, self.posterior.loadings
        models = [part.working_model(self.effects[:, part.component.positions]) for part in parts]
        random_designs = [
            model.random_design @ loadings[part.component.positions] for part, model in zip(parts, models, strict=True)
        ]
        return WorkingModel(
            subject=np.concatenate([model.subject for model in models]),
            information=np.concatenate([model.information for model in models]),
            design=block_diag(*(model.design for model in models)),
            random_design=np.vstack(random_designs),
            directions=block_diag(
                *(model.directions for model in models), np.empty((len(self.likelihood.triangle[0]), 0))
            ),
        )
