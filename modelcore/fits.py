"""A fitted model: estimates, their covariance and the fit's health. Families add their own coding."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from modelcore.base import Array, Frozen, Values
from modelcore.data.dataset import Dataset
from modelcore.estimation.problem import Scale

Z95 = float(ndtri(0.975))


class Spec(Frozen):
    """What to fit."""

    model: str
    covariates: tuple[str, ...] = ()
    references: dict[str, str] = {}  # the reference group of a categorical column
    fixed: dict[str, float] = {}

    @property
    def title(self) -> str:
        return self.model


class Parameter(Frozen):
    estimate: float
    scale: Scale = "linear"
    status: Literal["estimated", "fixed", "boundary"] = "estimated"


class Check(Frozen):
    name: str
    status: Literal["ok", "warning", "failed"]
    message: str


class Study(Frozen):
    """The rows that a fit used."""

    subjects: int
    rows: int
    observations: int
    fingerprint: str
    simulated: bool = False
    notes: tuple[str, ...] = ()


class Fit(Frozen):
    spec: Spec
    study: Study
    parameters: dict[str, Parameter]
    covariance: list[list[float]] | None  # in the order of `parameters`; None unless converged
    sandwich: list[list[float]] | None
    loglik: float
    free: int  # the number of estimated parameters
    converged: bool
    checks: tuple[Check, ...]
    shrinkage: dict[str, float]
    iterations: int
    seconds: float

    @property
    def values(self) -> dict[str, float]:
        return {name: parameter.estimate for name, parameter in self.parameters.items()}

    @property
    def ofv(self) -> float:
        return -2 * self.loglik

    @property
    def aic(self) -> float:
        return self.ofv + 2 * self.free

    @property
    def bic(self) -> float:
        return self.ofv + self.free * float(np.log(self.study.subjects))

    @property
    def health(self) -> str:
        found = {check.status for check in self.checks}
        return next((status for status in ("failed", "warning") if status in found), "ok")

    @property
    def reuses_its_data(self) -> bool:
        """Its fixed values were estimated from the same answers, so AIC undercounts its parameters."""
        return False

    def derived(self, values: Values) -> Values:
        """Every reported parameter, in the order of the table, from those that are estimated."""
        return values

    def meanings(self) -> dict[str, str]:
        """Parameters in plain words."""
        return {}

    def subject_estimates(self, data: Dataset) -> pd.DataFrame:
        """Each subject's random effects at their posterior mode."""
        raise NotImplementedError

    def restrictions_within(self, larger: "Fit") -> dict[str, float | None] | None:
        """This fit in the parameters of another: each one's held value, or None where it is estimated."""
        return dict.fromkeys(self.parameters) | self.held

    @property
    def held(self) -> dict[str, float]:
        return {name: p.estimate for name, p in self.parameters.items() if p.status == "fixed"} | self.spec.fixed

    def when_absent(self, name: str) -> float | None:
        """The value that leaving a parameter out of the model amounts to."""
        return 0.0

    def delta(self, function: Callable[[Values], Array], names: list[str] | None = None) -> tuple[Array, Array, Array]:
        """A function of the parameters (or just of `names`), its standard error and its sandwich one."""
        values = self.values
        value = np.asarray(function(values), float)
        if self.covariance is None or self.sandwich is None:
            return value, np.full_like(value, np.nan), np.full_like(value, np.nan)
        order = list(values)
        used = [order.index(name) for name in names or order]
        used = [index for index in used if self.covariance[index][index] > 0]
        gradient = np.zeros((*value.shape, len(used)))
        for column, index in enumerate(used):
            name, step = order[index], 1e-4 * self.covariance[index][index] ** 0.5
            above, below = (function(values | {name: values[name] + move}) for move in (step, -step))
            gradient[..., column] = (np.asarray(above) - below) / (2 * step)
        blocks = (
            np.array([matrix[index] for index in used]).reshape(-1, len(order))[:, used]
            for matrix in (self.covariance, self.sandwich)
        )
        model, sandwich = (np.sqrt(np.maximum(((gradient @ block) * gradient).sum(axis=-1), 0)) for block in blocks)
        return value, model, sandwich

    def table(self, derived: bool = True) -> pd.DataFrame:
        """Estimates on the natural scale, with standard errors, RSE in percent, and 95% intervals.

        Without `derived`, the parameters as they were estimated: thresholds c in place of difficulties b.
        """
        report = self.derived if derived else dict
        names, meanings = list(report(self.values)), self.meanings()
        estimate, se, sandwich = self.delta(lambda values: np.array(list(report(values).values())))
        known = [self.parameters.get(name, Parameter(estimate=0)) for name in names]
        status = np.array([parameter.status for parameter in known], object)
        status[(status == "estimated") & (se <= 1e-9 * np.abs(estimate))] = "fixed"
        status[[name in self.spec.fixed for name in names]] = "fixed"
        scale = np.array([parameter.scale for parameter in known])
        se, sandwich = (np.where((status == "fixed") | (errors == 0), np.nan, errors) for errors in (se, sandwich))
        lower, upper = interval(estimate, se, scale)
        with np.errstate(divide="ignore"):
            rse = np.where(status == "estimated", 100 * se / np.abs(estimate), np.nan)
        columns = {"estimate": estimate, "se": se, "rse": rse, "lower": lower, "upper": upper, "sandwich_se": sandwich}
        return pd.DataFrame(
            columns | {"status": status, "meaning": [meanings.get(name, "") for name in names]},
            pd.Index(names, name="parameter"),
        )


def interval(estimate: Array, se: Array, scale: Array | str = "linear") -> tuple[Array, Array]:
    """Wald intervals, formed where each parameter is unbounded. One within an SE of zero starts at zero."""

    def limit(z: float) -> Array:
        plain = estimate + z * se
        with np.errstate(all="ignore"):
            positive = np.where(se < estimate, estimate * np.exp(z * se / estimate), np.maximum(plain, 0))
            correlation = np.tanh(np.arctanh(estimate) + z * se / (1 - estimate**2))
        return np.select(
            [np.asarray(scale) == "log", np.asarray(scale) == "correlation"], [positive, correlation], plain
        )

    return limit(-Z95), limit(Z95)


def p_value(estimate: Array, se: Array) -> Array:
    """Two-sided, from the Wald statistic."""
    return 2 * ndtr(-np.abs(estimate) / np.where(se > 0, se, np.nan))
