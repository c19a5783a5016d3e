"""Any coordinates give valid parameters, and any valid parameters have coordinates."""

import numpy as np
import pytest

from modelcore import InputError
from modelcore.parameters.blocks import Coefficients, Loadings, Scalars
from modelcore.parameters.declaration import Parameter
from modelcore.parameters.random_effects import Effect, RandomEffects

RANDOM = RandomEffects(
    [Effect("a", "a", is_standard=True), Effect("b", "b", 0.1), Effect("c", "c"), Effect("d", "d")], True
)


def decoded(block, coordinates, fixed=None):
    values = dict(fixed or {})
    result = block.decode(coordinates[None], values)
    return {name: np.ravel(value)[0] for name, value in values.items()}, result


def test_a_positive_parameter_is_moved_by_its_logarithm_and_a_fixed_one_not_at_all():
    parameters = [Parameter("x", "structural", ""), Parameter("y", "structural", "", "positive")]
    block = Scalars([*parameters, Parameter("z", "structural", "")], {"z": 3})
    assert block.encode({"x": -2, "y": np.e, "z": 3}) == pytest.approx([-2, 1])
    assert decoded(block, np.array([-2.0, -1]), {"z": 3})[0] == pytest.approx({"x": -2, "y": 1 / np.e, "z": 3})


def test_a_unit_step_in_coefficients_moves_the_predictor_by_one_whatever_the_units():
    generator = np.random.default_rng(0)
    design = np.column_stack([np.ones(50), generator.normal(2000, 5, 50), generator.random(50) * 1e-4])
    block = Coefficients(["one", "year", "dose"], design, {})
    for step in np.eye(3):
        values = decoded(block, step)[0]
        assert np.mean((design @ list(values.values())) ** 2) == pytest.approx(1)
        assert block.encode(values) == pytest.approx(step, abs=1e-9)


def test_a_coefficient_that_follows_from_others_is_refused_unless_it_is_fixed():
    design = np.column_stack([np.ones(9), np.arange(9), 3 - np.arange(9)])
    with pytest.raises(InputError, match="down cannot be estimated"):
        Coefficients(["one", "up", "down"], design, {})
    assert Coefficients(["one", "up", "down"], design, {"down": 0}).free == ["one", "up"]


@pytest.mark.parametrize("fixed", [{}, {"sd[c]": 0.5}, {"corr[a,c]": 0.3}, {"corr[b,d]": 0.0}])
def test_loadings_agree_with_the_sds_and_correlations_that_are_reported(fixed):
    block, generator = Loadings(RANDOM, fixed), np.random.default_rng(1)
    for coordinates in generator.uniform(-0.7, 0.7, (20, len(block.free))):
        values, (loadings,) = decoded(block, coordinates, fixed)
        assert {name: values[name] for name in fixed} == pytest.approx(fixed)
        assert np.allclose(loadings @ loadings.T, RANDOM.covariance(values))
        assert decoded(block, block.encode(values), fixed)[0] == pytest.approx(values)


def test_an_sd_of_zero_and_a_correlation_of_one_are_inner_points():
    block = Loadings(RandomEffects([Effect("a", "a"), Effect("b", "b")], True), {})
    assert decoded(block, np.array([0, 1, np.pi / 2]))[0] == pytest.approx({"sd[a]": 0, "sd[b]": 1, "corr[a,b]": 1})
    assert decoded(block, np.array([-1, 1, 2.0]))[0] == pytest.approx({"sd[a]": 1, "sd[b]": 1, "corr[a,b]": -np.sin(2)})
