"""A simulated Parkinson study, from the published structure and the illustrative items."""

import numpy as np
import pandas as pd

from modelcore.common.types import DAYS_A_YEAR, silent
from modelcore.data.dataset import Dataset
from modelcore.families.family import Example
from modelcore.families.longitudinal_irt.fitting import fit_visits
from modelcore.families.longitudinal_irt.model import VisitSpec
from modelcore.families.longitudinal_irt.published import published_updrs
from modelcore.mcmc.joint import joint_gradient
from modelcore.mcmc.kernels import spread_back, spread_out


def example_study(seed: int = 2022, subjects: int = 3573) -> Dataset:
    """Like the paper's: about four visits over two and a half years. Age, sex and therapy have no effect in it."""
    return published_updrs().simulate(blank_study(seed, subjects), seed + 1)


def blank_study(seed: int, subjects: int) -> Dataset:
    generator, published = np.random.default_rng(seed), published_updrs()
    visits = 1 + generator.binomial(8, generator.beta(3.17, 4.83, subjects))
    subject = np.repeat(np.arange(subjects), visits)
    steps = generator.uniform(0.55, 1.03, subjects)[subject] * DAYS_A_YEAR * generator.uniform(0.9, 1.1, len(subject))
    days = pd.Series(steps).groupby(subject).transform(lambda gaps: gaps.cumsum() - gaps.iloc[0]).round().to_numpy()
    stage_two = generator.random(subjects) < published.severities["part2"].shares[1]
    people = pd.DataFrame(
        {
            "hy2": 1.0 * stage_two,
            "age": np.clip(generator.normal(np.where(stage_two, 66.5, 63.1), 9.4), 31, 89).round(),
            "sex": pd.Categorical(np.where(generator.random(subjects) < 0.356, "female", "male")),
            "therapy_day": (DAYS_A_YEAR * generator.gamma(3, 0.7, subjects)).round(),
        }
    )
    return published.blank(people, subject, days)


def rehearse() -> None:
    data = example_study(0, subjects=20).select(["NP2DRES", "NP3BRADY"])
    spec = VisitSpec(random_slope=False, items_from="MDS-UPDRS")
    fit = fit_visits(data, spec, None, silent)
    fit_visits(
        data, spec.model_copy(update={"items_from": None, "fixed": {"a[NP2DRES]": 1, "a[NP3BRADY]": 1}}), fit, silent
    )
    likelihood = fit.likelihood(data)
    effects, matrices = np.zeros((20, 2)), np.zeros((20, 2, 2))
    joint_gradient(likelihood, likelihood.unpack(likelihood.at_values(fit.values).packed)[0], effects)
    spread_out(matrices, np.eye(2), effects, matrices, matrices, effects)
    spread_back(matrices, matrices, effects, effects, effects)


EXAMPLES = (
    Example(
        key="parkinson",
        name="Example Parkinson study (simulated, illustrative items)",
        button="Open the Parkinson study",
        about="MDS-UPDRS visits of 3,573 patients, after Zou et al. (2022), with illustrative items.",
        simulate=example_study,
    ),
)
