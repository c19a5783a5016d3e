"""95% intervals and two-sided tests: the one rule behind every table, band and ratio."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from modelcore.common.types import Array

Z95 = float(ndtri(0.975))


class Estimates(NamedTuple):
    """Quantities of any shape. Without errors, as in a published model, all but `estimate` are NaN."""

    estimate: Array
    se: Array
    model_se: Array  # what the error would be if the model were exactly right
    lower: Array
    upper: Array
    p: Array
    degrees_of_freedom: Array

    def frame(self) -> pd.DataFrame:
        """A row for each quantity."""
        return pd.DataFrame({name: np.ravel(getattr(self, name)) for name in self._fields[:-1]})


def by_jackknife(
    estimate: Array, gradient: Array, model: Array, jackknife: Array, degrees_of_freedom: Array, scale: Array | str
) -> Estimates:
    """By the delta method, with the parameters on the gradient's last axis.

    The error is the jackknife's, but never below the model's. The degrees of freedom are the harmonic mean of the
    parameters', weighted by the variance that each brings.
    """
    model_se, jackknife_se = (
        np.sqrt(np.maximum(((gradient @ covariance) * gradient).sum(axis=-1), 0)) for covariance in (model, jackknife)
    )
    weights = gradient**2 * np.maximum(np.diag(model), np.diag(jackknife))
    with np.errstate(invalid="ignore"):
        pooled = np.nan_to_num(weights.sum(axis=-1) / (weights @ (1 / degrees_of_freedom)), nan=np.inf)
    return wald(estimate, np.maximum(jackknife_se, model_se), pooled, scale)._replace(model_se=model_se)


def by_draws(draws: Array) -> Estimates:
    """Posterior means, SDs and central intervals, with the draws on the first axis."""
    mean, sd = draws.mean(axis=0), draws.std(axis=0, ddof=1)
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return wald(mean, sd)._replace(lower=lower, upper=upper)


def wald(
    estimate: Array, se: Array, degrees_of_freedom: Array | float = np.inf, scale: Array | str = "linear"
) -> Estimates:
    """Intervals are formed where a quantity is unbounded. A positive one within an SE of zero starts at zero."""
    degrees_of_freedom = np.broadcast_to(degrees_of_freedom, np.shape(estimate))
    scale = np.asarray(scale)

    def limit(errors: Array) -> Array:
        plain = estimate + errors * se
        with np.errstate(all="ignore"):
            positive = np.where(se < estimate, estimate * np.exp(errors * se / estimate), np.maximum(plain, 0))
            correlation = np.tanh(np.arctanh(estimate) + errors * se / (1 - estimate**2))
        return np.select([np.isin(scale, ["positive", "sd"]), scale == "correlation"], [positive, correlation], plain)

    critical = stdtrit(degrees_of_freedom, 0.975)
    p = 2 * stdtr(degrees_of_freedom, -np.abs(estimate) / np.where(se > 0, se, np.nan))
    return Estimates(estimate, se, se, limit(-critical), limit(critical), p, degrees_of_freedom)


def variance_ratios(model: Array, jackknife: Array) -> tuple[Array, Array]:
    """The jackknife's variance over the model's along uncorrelated directions, and those as a root of the model's."""
    sds = np.sqrt(np.maximum(np.diag(model), 0))
    sds[sds == 0] = 1
    variances, axes = np.linalg.eigh(model / np.outer(sds, sds))
    varying = variances > 1e-9
    roots, axes = np.sqrt(variances[varying]), axes[:, varying]
    whitening = axes / roots / sds[:, None]
    ratios, turn = np.linalg.eigh(whitening.T @ jackknife @ whitening)
    return np.maximum(ratios, 0), sds[:, None] * axes * roots @ turn


def robust_root(model: Array, jackknife: Array) -> Array:
    """A root of the covariance that is the jackknife's, but in no direction below the model's."""
    ratios, root = variance_ratios(model, jackknife)
    return root * np.sqrt(np.maximum(ratios, 1))
