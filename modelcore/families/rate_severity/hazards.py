"""Baseline hazards. With x = shape · log(θ·t), each has a cumulative hazard G(x)."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, ndtri_exp

from modelcore.common.types import Array

BaselineName = Literal["weibull", "exponential", "lognormal", "loglogistic"]
Terms = tuple[Array, Array, Array]  # a function of x with its two derivatives


class Baseline(NamedTuple):
    title: str
    cumulative: Callable[[Array], Terms]  # G
    log_derivative: Callable[[Array], Terms]  # log G′
    inverse: Callable[[Array], Array]  # of G
    proportional: bool = False  # its hazards are, so it has hazard ratios


def _exponential(x: Array) -> Terms:
    value = np.exp(np.minimum(x, 300))
    return value, value, value


def _normal_cumulative(x: Array) -> Terms:
    value = -log_ndtr(-x)
    hazard = np.exp(value - x**2 / 2) / np.sqrt(2 * np.pi)
    return value, hazard, hazard * (hazard - x)


def _normal_log_derivative(x: Array) -> Terms:
    value, hazard, second = _normal_cumulative(x)
    return value - x**2 / 2 - np.log(2 * np.pi) / 2, hazard - x, second - 1


_WEIBULL = Baseline("Weibull", _exponential, lambda x: (x, np.ones(1), np.zeros(1)), np.log, True)
BASELINES: dict[str, Baseline] = {
    "weibull": _WEIBULL,
    "exponential": _WEIBULL._replace(title="Exponential"),
    "lognormal": Baseline("Lognormal", _normal_cumulative, _normal_log_derivative, lambda g: -ndtri_exp(-g)),
    "loglogistic": Baseline(
        "Log-logistic",
        lambda x: (-log_expit(-x), expit(x), expit(x) * expit(-x)),
        lambda x: (log_expit(x), expit(-x), -expit(x) * expit(-x)),
        lambda g: g + np.log(-np.expm1(-g)),
    ),
}


def expected_events(baseline: str, shape: float, log_rate: Array, years: Array | float) -> Array:
    """The cumulative hazard from entry, for log θ = `log_rate`."""
    with np.errstate(divide="ignore", invalid="ignore"):  # at time 0
        return BASELINES[baseline].cumulative(shape * (log_rate + np.log(years)))[0]
