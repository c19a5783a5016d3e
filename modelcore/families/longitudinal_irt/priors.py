"""The priors of the Bayesian fit, on unconstrained coordinates.

Thresholds and coefficients are N(0, 10²), SDs half-N(0, 2.5²), correlations LKJ(1), and a is lognormal(0, 1.5²), or
N(0, 2²) where maximum likelihood does not find it clearly positive. So that they stay vague in any units, priors
widen for columns that stay below 1; the model itself measures a covariate from its mean.
"""

from typing import cast

import numpy as np
from scipy.linalg import block_diag

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Values
from modelcore.estimation.objective import Objective
from modelcore.irt.graded.response import GradedResponse
from modelcore.likelihood.component import Component
from modelcore.likelihood.marginal import Likelihood
from modelcore.mcmc.whitening import Pullback
from modelcore.parameters.blocks import Loadings

_STEP = 1e-7
_VAGUE_SD, _LOG_SD, _SIGNED_DISCRIMINATION_SD, _EFFECT_SD = 10.0, 1.5, 2.0, 2.5


class DomainPrior:
    """Coordinates are in the packed order: for each item log a or a, its first threshold and the logs of its gaps, and
    then the mean's parameters. The prior is normal in log a or a, in the thresholds, and in the mean's parameters."""

    def __init__(self, component: Component, values: Values, fixed: Values, positive: set[str]) -> None:
        response, (severity,) = cast(GradedResponse, component.response), component.predictors
        items = response.items if response.size else ()
        for item in items:
            if {*item.threshold_names(), *item.threshold_names("b")} & fixed.keys():
                raise refusal(
                    f"MCMC cannot hold single thresholds, as of {item.name}.", "Free them, or borrow all items."
                )
        self._names = [*response.names[: response.size], *(parameter.name for parameter in severity.parameters)]
        self._is_free = np.array([name not in fixed for name in self._names], bool)
        self._discriminations = response.firsts[: len(items)]
        thresholds = np.setdiff1d(np.arange(response.size), self._discriminations)
        self._gaps = np.setdiff1d(thresholds, self._discriminations + 1)
        is_logged = np.array([self._names[index] in positive - fixed.keys() for index in self._discriminations], bool)
        self._logged = np.r_[self._gaps, self._discriminations[is_logged]]
        self._shapes = response.size + np.flatnonzero([each.scale == "positive" for each in severity.parameters])

        # Its rows sum an item's coordinates, once they are no longer logarithms, into a and the thresholds.
        cumulative = [block_diag(1, np.tri(len(item.scores) - 1)) for item in items]
        self._summing = block_diag(*cumulative, np.eye(len(severity.parameters)))
        packed = np.array(component.pack(values), float)
        largest = np.abs(severity.packed_mean.jacobian(packed[response.size :])).max(axis=0)
        self._centres = np.zeros(len(packed))
        self._sds = np.r_[np.full(response.size, _VAGUE_SD), _VAGUE_SD / np.clip(largest, 1e-9, 1)]
        self._sds[self._discriminations] = np.where(is_logged, _LOG_SD, _SIGNED_DISCRIMINATION_SD)
        self._sds[self._shapes] = _LOG_SD
        self._centres[self._shapes] = np.log([severity.typical[self._names[index]] for index in self._shapes])

        self._all_coordinates = np.linalg.solve(self._summing, packed)
        self._all_coordinates[self._logged] = np.log(self._all_coordinates[self._logged])
        self.start = self._all_coordinates[self._is_free]

    def forward(self, free: Array) -> tuple[Array, float, Pullback]:
        """The packed parameters, the log prior with its Jacobian, and the pullback."""
        coordinates = self._all_coordinates.copy()
        coordinates[self._is_free] = free
        plain = coordinates.copy()
        plain[self._logged] = np.exp(coordinates[self._logged])
        packed = self._summing @ plain
        normal = packed.copy()
        normal[self._discriminations] = coordinates[self._discriminations]
        standard = (normal - self._centres) / self._sds

        def pullback(by_packed: Array) -> Array:
            by_normal = -standard / self._sds
            by_discrimination, by_normal[self._discriminations] = by_normal[self._discriminations], 0
            gradient = (by_packed + by_normal) @ self._summing
            gradient[self._logged] *= plain[self._logged]
            gradient[self._discriminations] += by_discrimination
            gradient[self._gaps] += 1
            return gradient[self._is_free]

        return packed, coordinates[self._gaps].sum() - standard @ standard / 2, pullback

    def values(self, free: Array) -> Values:
        named = self.forward(free)[0]
        named[self._shapes] = np.exp(named[self._shapes])
        return dict(zip(self._names, named, strict=True))


class EffectsPrior:
    """Coordinates are the logs of the block's SDs, and Fisher's z of its partial correlations."""

    def __init__(self, block: Loadings, values: Values, fixed: Values) -> None:
        random = block.random
        self._block, self._fixed, self._triangle = block, fixed, np.tril_indices(len(random.effects))
        typical_sds = {effect.sd_name: effect.typical_sd for effect in random.effects}
        self._is_sd = np.array([name in typical_sds for name in block.free], bool)
        columns = {parameter.name: column for (_, column), parameter in random.pairs.items()}
        # LKJ(1) makes each partial correlation a symmetric beta, the narrower the earlier its column.
        self._powers = np.array([len(random.effects) - columns[name] for name in block.free if name in columns])
        # Block coordinates are SDs over their typical size, which exceeds 1 for a slope in a study under a year.
        self._widths = _EFFECT_SD * np.array(
            [max(1, 1 / typical_sds[name]) for name in block.free if name in typical_sds]
        )
        self._steps = _STEP * np.eye(len(block.free) + 1, len(block.free), -1)
        self.start = block.encode(values)
        self.start[self._is_sd] = np.log(np.abs(self.start[self._is_sd]) + 1e-300)
        self.start[~self._is_sd] = np.arctanh(np.sin(self.start[~self._is_sd]))

    def _decoded(self, points: Array) -> tuple[Values, Array]:
        values = dict(self._fixed)
        return values, self._block.decode(np.where(self._is_sd, np.exp(points), np.arctan(np.sinh(points))), values)

    def _with_prior(self, points: Array) -> Array:
        """Points × Λ's lower triangle and then the log prior."""
        log_sds, partials = points[:, self._is_sd], points[:, ~self._is_sd]
        of_sds = (log_sds - (np.exp(log_sds) / self._widths) ** 2 / 2).sum(axis=1)
        of_correlations = -np.log(np.cosh(partials)) @ self._powers
        return np.column_stack([self._decoded(points)[1][:, *self._triangle], of_sds + of_correlations])

    def forward(self, coordinates: Array) -> tuple[Array, float, Pullback]:
        here, *moved = self._with_prior(coordinates + self._steps)  # in one batch, as calls cost more than points
        jacobian = (np.reshape(moved, (-1, len(here))) - here) / _STEP
        return here[:-1], here[-1], lambda by_packed: jacobian[:, :-1] @ by_packed + jacobian[:, -1]

    def values(self, coordinates: Array) -> Values:
        decoded = self._decoded(coordinates[None])[0]
        return {name: float(np.ravel(decoded[name])[0]) for name in self._block.names}


class VisitPrior:
    def __init__(self, objective: Objective, values: Values, positive: set[str]) -> None:
        """`values` are where to start, and `positive` the discriminations that get the lognormal prior."""
        self._components, self._fixed = cast(Likelihood, objective.likelihood).components, objective.fixed
        self._held = {parameter.name: values[parameter.name] for parameter in objective.parameters}
        domains = [DomainPrior(component, values, objective.fixed, positive) for component in self._components]
        self._parts: list[DomainPrior | EffectsPrior] = [
            *domains,
            EffectsPrior(objective.loadings, values, objective.fixed),
        ]
        self.start = np.concatenate([part.start for part in self._parts])
        self._ends = np.cumsum([len(domain.start) for domain in domains])
        self._packed_ends = np.cumsum([component.size for component in self._components])

    def forward(self, coordinates: Array) -> tuple[Array, float, Pullback]:
        pieces = zip(self._parts, np.split(coordinates, self._ends), strict=True)
        packed, log_priors, pullbacks = zip(*(part.forward(piece) for part, piece in pieces), strict=True)

        def pullback(by_packed: Array) -> Array:
            gradients = zip(pullbacks, np.split(by_packed, self._packed_ends), strict=True)
            return np.concatenate([pull(gradient) for pull, gradient in gradients])

        return np.concatenate(packed), sum(log_priors), pullback

    def values(self, coordinates: Array) -> Values:
        pieces = zip(self._parts, np.split(coordinates, self._ends), strict=True)
        return self._held | {name: value for part, piece in pieces for name, value in part.values(piece).items()}

    def sharpening(self, parameters: Array) -> Array:
        """A domain's information grows with the sum of its items' a²."""
        blocks = []
        for component, packed in zip(self._components, np.split(parameters, self._packed_ends), strict=False):
            response, by_parameter = cast(GradedResponse, component.response), np.zeros(len(packed))
            if response.size:
                discriminations = packed[response.firsts]
                by_parameter[response.firsts] = discriminations / (discriminations @ discriminations)
            blocks.append(np.tile(by_parameter, (len(component.positions), 1)))
        return block_diag(*blocks)
