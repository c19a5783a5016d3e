"""Every model's gradient and Hessian against differences of its log-likelihood, away from the maximum.

They are small and call every kernel of a fit, so CI runs them with bounds checks too.
"""

import numpy as np
import pytest

import modelcore
from modelcore.api.fitting import make_spec
from modelcore.estimation.surface import Surface
from modelcore.families import family_of
from modelcore.families.rate_severity.hazards import BASELINES
from tests.support.helpers import study

DIARY, VISITS, EVENTS = "irt-markov", "longitudinal-irt", "rate-severity"
CASES = [
    {"model": DIARY},
    {"model": DIARY, "met": "none", "covariates": ["dose"]},
    {"model": DIARY, "met": "item", "box_cox": True},
    {"model": DIARY, "met": "power", "treatment": {"arm": "arm", "effect": "both", "gradual": True}},
    {"model": VISITS, "covariates": ["dose"]},
    {"model": VISITS, "domains": {"one": ["item2", "item8"], "other": ["item9", "item11"]}},
    *({"model": EVENTS, "hazard": hazard, "treatment": "treated"} for hazard in BASELINES),
]
STEP = 2e-3


@pytest.mark.parametrize("settings", CASES, ids=lambda settings: " ".join(map(str, settings.values())))
def test_louis_formula_gives_the_derivatives_of_the_integral(settings):
    spec = make_spec(settings)
    data = modelcore.example(EVENTS, subjects=40) if spec.model == EVENTS else study(subjects=8, days=12, gaps=0.1)
    surface = Surface(family_of(spec.model).pose(data, spec, None)[2])
    generator = np.random.default_rng(0)
    rough = surface.at(surface.start + generator.normal(0, 0.1, len(surface.start)))
    point = rough.with_precision(rough.evaluation.accuracy.needed_precision + 1)
    for direction in generator.normal(size=(3, len(surface.start))):
        above, below = (surface.at(point.coordinates + sign * STEP * direction, point) for sign in (1, -1))
        assert point.gradient @ direction == pytest.approx((above.loglik - below.loglik) / (2 * STEP), abs=0.02)
        bend = (below.gradient - above.gradient) / (2 * STEP)
        assert point.information @ direction == pytest.approx(bend, abs=0.003 * np.abs(bend).max())
