"""The published model and a cohort like that of its trial, MACRO, from Tables 1 and 2 of Sadatsafavi et al. (2016)."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from modelcore.common.types import DAYS_A_YEAR
from modelcore.data.histories import Histories
from modelcore.families.rate_severity.fitting import structure
from modelcore.families.rate_severity.model import EventFit, EventSpec
from modelcore.fits.fit import without_data
from modelcore.likelihood.rules import rule

# Hazard ratio and odds ratio.
RATIOS = {
    "treated": (0.77, 0.93), "male": (0.84, 1.84), "age": (0.96, 0.97), "smoker": (0.82, 1.29),
    "oxygen": (1.05, 1.26), "hospital": (1.48, 2.93), "fev1": (0.82, 0.74), "sgrq": (1.12, 1.15),
}  # fmt: skip
SPEC = EventSpec(covariates=list(RATIOS), per={"age": 10, "sgrq": 10})
_STRUCTURE = {"shape": 0.967, "sd[rate]": 0.55**0.5, "sd[severity]": 2.25**0.5, "corr[rate,severity]": -0.18}
_EVENTS_A_YEAR, _SEVERE_SHARE = 1.53, 0.217


def blank_study(seed: int, subjects: int) -> Histories:
    generator = np.random.default_rng(seed)
    shares = {"male": 0.591, "smoker": 0.22, "oxygen": 0.591, "hospital": 0.503}
    people = pd.DataFrame({name: 1.0 * (generator.random(subjects) < share) for name, share in shares.items()}).assign(
        treated=np.arange(subjects) % 2 * 1.0,
        age=np.clip(generator.normal(65.2, 8.6, subjects), 40, 90).round(),
        fev1=generator.gamma((1.11 / 0.51) ** 2, 0.51**2 / 1.11, subjects).round(2),
        sgrq=np.clip(generator.normal(50.6, 16.4, subjects), 0, 100).round(1),
    )[list(RATIOS)]
    leaves = generator.random(subjects) < 0.15
    last = np.where(leaves, generator.integers(10, 350, subjects), generator.integers(355, 386, subjects)).astype(float)
    placeholder = pd.DataFrame({"subject": [0], "day": [1.0], "grade": [1]})
    died = leaves & (generator.random(subjects) < 39 / 1107 / 0.15)
    return replace(Histories.simulated(people, last, placeholder, graded=True), died=died)


@cache
def published_macro() -> EventFit:
    """The exacerbation model of Sadatsafavi et al.

    The paper gives no intercepts; ours make a cohort like its own have its rate and its share of severe events.

    Returns:
        A fit without data or errors. Values that the paper does not give have the status `assumed`.
    """
    model, cohort, _ = structure(blank_study(0, 20_000), SPEC)
    values = {
        "rate.intercept": 0.0,
        **{f"rate.{name}": np.log(hazard) / _STRUCTURE["shape"] for name, (hazard, _) in RATIOS.items()},
    }
    values |= {
        "severity.intercept": 0.0,
        **{f"severity.{name}": np.log(odds) for name, (_, odds) in RATIOS.items()},
    } | _STRUCTURE
    nodes, weights = rule(7, 2)
    at_nodes = model.predictors(values, cohort.covariates)[:, None] + nodes @ model.random_effects.loadings(values).T
    years = cohort.last_days / DAYS_A_YEAR
    events = model.expected(values, at_nodes[..., 0], years[:, None]) * weights
    values["rate.intercept"] = np.log(_EVENTS_A_YEAR * years.sum() / events.sum()) / _STRUCTURE["shape"]
    values["severity.intercept"] = brentq(
        lambda shift: np.vdot(events, expit(at_nodes[..., 1] + shift)) / events.sum() - _SEVERE_SHARE, -9, 3, xtol=1e-4
    )
    notes = ("From Sadatsafavi et al. 2016, Tables 1 and 2. The intercepts are ours.",)
    return EventFit(
        **dict(model.with_population(cohort)),
        **without_data(values, 1107, notes, ("rate.intercept", "severity.intercept")),
    )
