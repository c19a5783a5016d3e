"""Simulated EXACT studies, from the published values."""

from dataclasses import replace

import numpy as np
import pandas as pd

from modelcore.common.types import Array, silent
from modelcore.data.dataset import Dataset
from modelcore.diagnostics.settings import CheckSettings
from modelcore.families.family import Example
from modelcore.families.irt_markov.fitting import fit_diary, structure
from modelcore.families.irt_markov.model import DiarySpec
from modelcore.families.irt_markov.published import published_exact
from modelcore.irt.checks.predictive import PredictiveChecks
from modelcore.irt.checks.residuals import ResidualChecks
from modelcore.irt.severity import Treatment

TRIAL_SPEC = DiarySpec(met="constant", treatment=Treatment(arm="arm", gradual=True))
TRIAL_VALUES = {"met": 2.0, "placebo": -0.15, "arm:shift": -0.35, "onset": 10.0}  # our assumptions
_DROPOUT = 0.28


def example_study(seed: int = 2019, subjects: int = 127, days: int = 365) -> Dataset:
    """An observational study like the paper's. Age, sex and smoking have no effect in it."""
    return published_exact().simulate(blank_study(seed, subjects, days), seed + 1)


def simulate_study(blank: Dataset, spec: DiarySpec, values: dict[str, float], seed: int) -> Dataset:
    """Answers under any variant of the model: the published values, changed and added to by `values`."""
    model, _ = structure(blank, spec.model_copy(update={"items_from": "EXACT"}))
    truth = {"intercept": 0.0, "sd[intercept]": 1.0} | published_exact().values | values
    rows = model.rows(blank)
    return model.with_codes(rows, next(model.replicates(truth, rows, [np.random.default_rng(seed)])))


def example_trial(seed: int = 2020, subjects: int = 200, days: int = 84) -> Dataset:
    """Two arms after two weeks of run-in, with the effects of TRIAL_VALUES."""
    blank = blank_study(seed, subjects, days, run_in=14)
    arm = pd.Categorical(np.where(blank.subject % 2, "active", "placebo"))
    blank = replace(blank, covariates=blank.covariates.assign(arm=arm))
    return simulate_study(blank, TRIAL_SPEC, TRIAL_VALUES, seed + 1)


def rehearse() -> None:
    blank = blank_study(0, subjects=4, days=12).select(["item3"])
    spec = DiarySpec(met="constant", fixed={"sd[slope]": 0.5, "sd[log_met]": 0.5, "met": 1.0, "a[item3]": 1.0})
    data = simulate_study(blank, DiarySpec(), {"met_end": 1.2, "intercept": 2.0}, seed=0)
    fit = fit_diary(data, spec, None, silent)
    fit_diary(data, spec.model_copy(update={"items_from": "EXACT"}), None, silent)
    fit_diary(data, DiarySpec(met="none", fixed={"sd[slope]": 0.5, "a[item3]": 1.0}), None, silent)
    PredictiveChecks(fit, data, CheckSettings()).chunk(range(1))
    ResidualChecks(fit, data)


def blank_study(seed: int, subjects: int, days: int, run_in: int = 0) -> Dataset:
    """A schedule with dropout and missing days, on which every answer is 0."""
    generator = np.random.default_rng(seed)
    last_days = np.full(subjects, days)
    leaving = generator.permutation(subjects)[: round(_DROPOUT * subjects)]
    last_days[leaving] = np.ceil(days * generator.beta(1.7, 1, len(leaving)))
    schedules = [_answered_days(generator, -run_in, last) for last in last_days]
    subject = np.repeat(np.arange(subjects), [len(schedule) for schedule in schedules])
    people = pd.DataFrame(
        {
            "age": np.clip(generator.normal(67, 8.5, subjects), 42, 85).round(),
            "sex": pd.Categorical(np.where(generator.random(subjects) < 0.54, "male", "female")),
            "smoker": pd.Categorical(np.where(generator.random(subjects) < 0.39, "current", "former")),
        }
    )
    return published_exact().blank(people, subject, np.concatenate(schedules))


def _answered_days(generator: np.random.Generator, first: int, last: int) -> Array:
    """Missing days come in short runs, about 13 a year for the median subject and many more for a few."""
    days = np.arange(first, last + 1.0)
    answered = np.ones(len(days), bool)
    for _ in range(generator.poisson(len(days) / 365 * 4.5 * generator.lognormal(0, 0.9))):
        start = generator.integers(1, len(days))
        answered[start : start + generator.geometric(1 / 3)] = False
    return days[answered]


EXAMPLES = (
    Example(
        key="study",
        name="Example study (simulated)",
        button="Open the example study",
        about="A year of EXACT diaries from 127 COPD patients, after Germovsek et al. (2019).",
        simulate=example_study,
    ),
    Example(
        key="trial",
        name="Example trial (simulated)",
        button="Open the example trial",
        about="Twelve weeks of EXACT in two arms, with a benefit that builds up.",
        simulate=example_trial,
    ),
)
