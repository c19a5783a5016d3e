"""The exact joint posterior of the parameters and every subject's effects, in coordinates where it is nearly N(0, I).

Maximum likelihood gives the map. The parameters are whitened by their information. Each subject's effects are
measured from a mode that moves with the parameters, in units of a spread that follows Λ; with a fixed spread, the
correlations would mix ten times more slowly.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from modelcore.common.differences import jacobian
from modelcore.common.types import Array, Values
from modelcore.estimation.objective import OutOfRangeError
from modelcore.likelihood.marginal import Integral
from modelcore.mcmc import kernels
from modelcore.mcmc.joint import joint_gradient

Pullback = Callable[[Array], Array]  # from the likelihood's gradient in the packed parameters to the posterior's


class Prior(Protocol):
    start: Array

    def forward(self, coordinates: Array) -> tuple[Array, float, Pullback]:
        """The packed parameters with Λ's lower triangle, the log prior with its Jacobian, and the pullback."""

    def values(self, coordinates: Array) -> Values: ...

    def sharpening(self, parameters: Array) -> Array:
        """Effects × parameters: roughly how each parameter changes the log of the root of an effect's information."""


class _Unfolded(NamedTuple):
    coordinates: Array
    parameters: Array
    loadings: Array
    standard: Array  # each subject's v
    log_prior: float  # of the parameters, with every Jacobian
    pullback: Callable[[Array, Array, Array], Array]  # of the gradients in the parameters, in Λ and in v


class Whitened:
    def __init__(self, integral: Integral, prior: Prior) -> None:
        """`integral` is the marginal likelihood where the prior starts."""
        self._prior, self.likelihood = prior, integral.likelihood
        posterior, derivatives, effects = integral.posterior, integral.derivatives, integral.effects
        self._mode, self._triangle = posterior.mode, integral.likelihood.triangle
        self._information = np.ascontiguousarray(
            -posterior.conditional.effect_terms(np.arange(len(effects)), effects)[2]
        )
        self._centre = prior.forward(prior.start)[0][: -len(self._triangle[0])]
        self._sharpening = prior.sharpening(self._centre)

        packing = jacobian(lambda points: np.array([prior.forward(each)[0] for each in points]), prior.start)
        curvatures, axes = np.linalg.eigh(-packing.T @ derivatives.hessian @ packing)
        self._root = axes / np.sqrt(np.abs(curvatures) + 0.5)  # a little for the prior, where the data say nothing
        # Few combinations of the parameters move the modes by much, so a low rank serves.
        drift = derivatives.drift @ (packing @ self._root)
        relative = np.linalg.solve(posterior.root, drift).reshape(self._mode.size, -1)
        strengths, directions = np.linalg.eigh(relative.T @ relative)
        self._directions = directions[:, strengths > 0.1]
        self._drift = np.ascontiguousarray((drift.reshape(self._mode.size, -1) @ self._directions).T)
        self.size = len(prior.start) + self._mode.size

    def unfold(self, position: Array) -> _Unfolded:
        shared = position[: len(self._root)]
        whitened = position[len(self._root) :].reshape(self._mode.shape).copy()
        coordinates = self._prior.start + self._root @ shared
        packed, log_prior, to_coordinates = self._prior.forward(coordinates)
        parameters = packed[: len(self._centre)]
        loadings = np.zeros(self._information.shape[1:])
        loadings[self._triangle] = packed[len(self._centre) :]
        stretch = np.exp(self._sharpening @ (parameters - self._centre))[:, None]
        roots = np.empty_like(self._information)
        products = np.empty_like(self._information)
        offsets = np.empty_like(whitened)
        log_prior += kernels.spread_out(self._information, stretch * loadings, whitened, roots, products, offsets)
        standard = self._mode + offsets + (shared @ self._directions @ self._drift).reshape(whitened.shape)

        def pullback(by_parameter: Array, by_loadings: Array, by_standard: Array) -> Array:
            by_whitened = np.empty_like(whitened)
            through_spread = stretch * kernels.spread_back(roots, products, whitened, by_standard, by_whitened)
            by_parameter = by_parameter + (through_spread * loadings).sum(axis=1) @ self._sharpening
            by_coordinate = to_coordinates(
                np.concatenate([by_parameter, (by_loadings + through_spread)[self._triangle]])
            )
            by_shared = by_coordinate @ self._root + self._directions @ (self._drift @ by_standard.ravel())
            return np.concatenate([by_shared, by_whitened.ravel()])

        return _Unfolded(coordinates, parameters, loadings, standard, log_prior, pullback)

    def log_density(self, position: Array) -> tuple[float, Array]:
        with np.errstate(all="ignore"):
            _, parameters, loadings, standard, log_prior, pullback = self.unfold(position)
            try:
                value, by_parameter, by_effect = joint_gradient(self.likelihood, parameters, standard @ loadings.T)
            except OutOfRangeError:
                return -np.inf, np.zeros(self.size)
            gradient = pullback(by_parameter, by_effect.T @ standard, by_effect @ loadings - standard)
        return float(value + log_prior - 0.5 * np.vdot(standard, standard)), gradient

    def natural(self, position: Array) -> tuple[Values, Array, Array]:
        """The named parameters, the packed ones, and the effects."""
        at = self.unfold(position)
        return self._prior.values(at.coordinates), at.parameters, at.standard @ at.loadings.T
