"""Newton's method on functions whose maximum is known."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der, rosen_hess

from modelcore.common.types import silent
from modelcore.estimation.newton import maximise
from modelcore.estimation.objective import Accuracy, Objective, OutOfRangeError
from modelcore.estimation.surface import Surface
from modelcore.parameters.blocks import Loadings, Scalars
from modelcore.parameters.declaration import Parameter
from modelcore.parameters.random_effects import Effect, RandomEffects

EXACT = np.zeros(1)


@dataclass
class Formula:
    """A likelihood that needs no integration. `terms` gives its value, gradient and Hessian."""

    terms: object
    noise = 1e-9
    precision = EXACT

    def pack(self, values, loadings):
        return np.column_stack([values["x"], values["y"]])

    def at(self, packed):
        there = Formula(self.terms)
        there.loglik, gradient, hessian = self.terms(*packed)
        there.scores, there.hessian = np.array([gradient]), np.array(hessian)
        there.accuracy = Accuracy(there.loglik, EXACT, True, 0, 0, 0)
        return there

    moved_to = at


def maximum(terms, x, y, scale="linear"):
    parameters = [Parameter(name, "structural", "", scale) for name in "xy"]
    blocks, loadings = [Scalars(parameters, {})], Loadings(RandomEffects([Effect("u", "", is_standard=True)]), {})
    surface = Surface(Objective(Formula(terms), parameters, blocks, loadings, {}, {"x": x, "y": y}))
    optimum = maximise(surface, silent)
    return optimum, surface.natural((optimum.point.coordinates + optimum.last_step)[None])[0]


def bowl(x, y):
    return -50 * ((x - 0.5) ** 2 + (y - 0.25) ** 2), [50 - 100 * x, 25 - 100 * y], -100 * np.eye(2)


def test_a_quadratic_takes_one_step():
    optimum, place = maximum(bowl, 0, 0)
    assert optimum.arrived and optimum.iterations == 1 and place == pytest.approx([0.5, 0.25])


def test_the_information_is_in_the_coordinates():
    optimum, place = maximum(bowl, 3, 3, "positive")
    assert optimum.point.information == pytest.approx(np.diag(100 * place**2), abs=0.05)


def test_it_follows_a_curved_valley():
    optimum, place = maximum(lambda *at: (-rosen(at), -rosen_der(np.array(at)), -rosen_hess(np.array(at))), -1.2, 1)
    assert optimum.arrived and place == pytest.approx([1, 1], abs=0.01)


def test_it_leaves_a_saddle():
    def saddle(x, y):
        return -(x**2) - (y**2 - 1) ** 2, [-2 * x, 4 * y * (1 - y**2)], [[-2, 0], [0, 4 - 12 * y**2]]

    optimum, place = maximum(saddle, 0, 0)
    assert optimum.arrived and np.abs(place) == pytest.approx([0, 1], abs=0.01)


def test_it_steps_back_from_where_the_likelihood_has_no_value():
    def walled(x, y):
        if x <= 0:
            raise OutOfRangeError
        return np.log(x) - 20 * x - y**2, [1 / x - 20, -2 * y], [[-1 / x**2, 0], [0, -2]]

    optimum, place = maximum(walled, 0.7, 0)
    assert optimum.arrived and place == pytest.approx([0.05, 0], abs=1e-3)


def test_a_likelihood_without_a_maximum_is_given_up():
    optimum, _ = maximum(lambda x, y: (x - y**2, [1, -2 * y], [[0, 0], [0, -2]]), 0, 1)
    assert not optimum.arrived and optimum.iterations < 30
