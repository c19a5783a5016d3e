from dataclasses import replace
from pathlib import Path

import numpy as np

from modelcore.families.irt_markov.example import blank_study, simulate_study
from modelcore.families.irt_markov.model import DiarySpec
from modelcore.likelihood.quadrature import Group

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "tests" / "reference"
INPUTS = ROOT / "tests" / "inputs"
FOUR_ITEMS = ["item2", "item8", "item9", "item11"]


def study(spec=None, values=None, subjects=40, days=60, items=FOUR_ITEMS, seed=1, run_in=0, gaps=0.0):
    """A simulated diary with an arm and a dose that varies. `gaps` is the share of single answers left out."""
    blank = blank_study(seed, subjects, days, run_in).select(items)
    generator = np.random.default_rng(seed)
    covariates = blank.covariates.assign(
        arm=1.0 * (blank.subject % 2), dose=generator.integers(0, 3, len(blank.days)) * 1.0
    )
    scores = np.where(generator.random(blank.scores.shape) < gaps, np.nan, blank.scores)
    return simulate_study(
        replace(blank, covariates=covariates, scores=scores), spec or DiarySpec(), values or {}, seed + 100
    )


def loglik_function(fit, data, order):
    """The marginal log-likelihood at any parameter values, by the value kernels alone."""
    likelihood = fit.likelihood(fit.rows(data))

    def loglik(values):
        everyone = Group(np.arange(len(likelihood.work)), order)
        return likelihood.at_values(values).posterior.integrate(everyone)[0].sum()

    return loglik


def assert_covariance_matches_the_likelihood(fit, data, order, tolerance=0.02, level=0.03):
    """Along random directions a tenth of an SE long, the likelihood is level and falls as the covariance says."""
    loglik, values = loglik_function(fit, data, order), fit.values
    variances, axes = np.linalg.eigh(fit.covariance)
    inside = min(fit.free, fit.table(derived=False)["se"].count())  # a parameter on its boundary has no SE
    root = (axes * np.sqrt(np.abs(variances)))[:, -inside:]
    peak = loglik(values)
    for direction in np.random.default_rng(0).normal(size=(6, inside)):
        step = 0.1 * root @ direction / np.linalg.norm(direction)
        above, below = (loglik(dict(zip(values, [*values.values()] + sign * step, strict=True))) for sign in (1, -1))
        assert abs(above - below) / 0.2 < level, (above - below) / 0.2
        assert abs((2 * peak - above - below) / 0.01 - 1) < tolerance, (2 * peak - above - below) / 0.01


def z_scores(fit, truth):
    table = fit.table(derived=False).dropna(subset="se")
    return (table["estimate"] - table.index.map(truth)) / table["se"]


def typical(fit, name):
    return next(variable.typical for variable in fit.variables if variable.name == name)
