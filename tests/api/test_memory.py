"""What a long-lived worker relies on."""

import gc
import weakref

import pytest

import modelcore
from modelcore.api.fitting import make_spec
from modelcore.common.types import silent
from modelcore.estimation.estimate import estimate
from modelcore.families import families
from tests.support.helpers import study


@pytest.mark.parametrize("model", families())
def test_a_fit_lets_go_of_its_likelihood_at_once(model):
    """A worker's collector seldom runs, so data in a reference cycle would pile up there."""
    data = study(subjects=12, days=15) if model == "irt-markov" else modelcore.example(model, subjects=60)
    problem = families()[model].pose(data, make_spec({"model": model}))[2]
    likelihood = weakref.ref(problem.likelihood)
    gc.disable()
    try:
        estimate(problem, silent)
        del problem
        assert likelihood() is None
    finally:
        gc.enable()
