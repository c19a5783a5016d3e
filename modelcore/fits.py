"""A fitted model: estimates, their covariance and the fit's health. Families add their own coding."""

from collections.abc import Callable, Collection
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field
from scipy.special import ndtr, ndtri

from modelcore.base import Array, Frozen, Values, counted, refusal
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
    status: Literal["estimated", "fixed", "boundary", "assumed"] = "estimated"


class Check(Frozen):
    name: str
    status: Literal["ok", "warning", "failed"]
    message: str


class Study(Frozen):
    """The rows that a fit used."""

    subjects: int
    rows: int
    observations: int
    observed: str = "answer"  # what `observations` counts
    fingerprint: str
    parts: dict[str, str] = {}  # the fingerprint of each named domain
    simulated: bool = False
    notes: tuple[str, ...] = ()

    @property
    def size(self) -> str:
        return f"{counted(self.subjects, 'subject')} and {counted(self.observations, self.observed)}"


class Sampling(Frozen):
    """What MCMC adds to a fit."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    chains: int
    draws: bytes = Field(repr=False)  # little-endian float32: chains × draws × parameters
    r_hat: dict[str, float]
    ess: dict[str, float]  # bulk
    divergences: int
    dic: float
    effective_parameters: float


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
    seconds: float = 0.0
    last_day: float = 0.0  # of the data
    sampling: Sampling | None = None  # with it, estimates are posterior means; `loglik` is still the maximum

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

    @property
    def group_columns(self) -> list[str]:
        """The columns that split the fit's population into groups, the treatment first."""
        return []

    def derived(self, values: Values) -> Values:
        """Every reported parameter, in the order of the table, from those that are estimated."""
        return values

    def meanings(self) -> dict[str, str]:
        """Parameters in plain words."""
        return {}

    def shareable(self) -> Self:
        """Without anything that describes a single subject."""
        return self

    def subject_estimates(self, data: Any) -> pd.DataFrame:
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

    def draws(self, derived: bool = True) -> pd.DataFrame:
        """The posterior draws by chain. Without `derived`, thresholds c stand in place of difficulties b."""
        if self.sampling is None:
            raise refusal("This fit has no draws.", "Fit it by MCMC.")
        table = np.frombuffer(self.sampling.draws, "<f4").astype(float).reshape(-1, len(self.parameters))
        values = dict(zip(self.parameters, table.T, strict=True))
        counts = self.sampling.chains, len(table) // self.sampling.chains
        index = pd.MultiIndex.from_product([range(1, count + 1) for count in counts], names=["chain", "draw"])
        return pd.DataFrame(self.derived(values) if derived else values, index)

    def delta(self, function: Callable[[Values], Array], names: list[str] | None = None) -> tuple[Array, Array, Array]:
        """A function of the parameters (or just of `names`), its standard error and its sandwich one."""
        values = self.values
        value = np.asarray(function(values), float)
        unknown = np.full_like(value, np.nan)
        if self.covariance is None:
            return value, unknown, unknown
        order = list(values)
        used = [index for index in map(order.index, names or order) if self.covariance[index][index] > 0]
        gradient = np.zeros((*value.shape, len(used)))
        for column, index in enumerate(used):
            step = 1e-5 * self.covariance[index][index] ** 0.5
            gradient[..., column] = (function(values | {order[index]: values[order[index]] + step}) - value) / step

        def errors(matrix: list[list[float]]) -> Array:
            block = np.array([matrix[index] for index in used]).reshape(-1, len(order))[:, used]
            return np.sqrt(np.maximum(((gradient @ block) * gradient).sum(axis=-1), 0))

        return value, errors(self.covariance), unknown if self.sandwich is None else errors(self.sandwich)

    def table(self, derived: bool = True) -> pd.DataFrame:
        """Estimates on the natural scale, with standard errors, RSE in percent, 95% intervals and two-sided p.

        Without `derived`, the parameters as they were estimated: thresholds c in place of difficulties b.
        """
        report = self.derived if derived else dict
        table = pd.DataFrame(index=pd.Index(list(report(self.values)), name="parameter"))
        known = [self.parameters.get(name, Parameter(estimate=0)) for name in table.index]
        scale = np.array([parameter.scale for parameter in known])
        if self.sampling:
            draws = self.draws(derived)
            estimate, se = draws.mean().to_numpy(), draws.std().to_numpy()
            lower, upper = draws.quantile([0.025, 0.975]).to_numpy()
            extra = {"r_hat": table.index.map(self.sampling.r_hat), "ess": table.index.map(self.sampling.ess)}
        else:
            estimate, se, sandwich = self.delta(lambda values: np.array(list(report(values).values())))
            (lower, upper), extra = interval(estimate, se, scale), {"sandwich_se": sandwich}

        status = np.array([parameter.status for parameter in known], object)
        status[((status == "estimated") & (se <= 1e-7 * np.abs(estimate))) | table.index.isin(self.spec.fixed)] = (
            "fixed"
        )
        with np.errstate(all="ignore"):
            rse = np.where(status == "estimated", 100 * se / np.abs(estimate), np.nan)
        p = np.where(scale == "log", np.nan, p_value(estimate, se))
        table = table.assign(se=se, rse=rse, lower=lower, upper=upper, p=p, **extra)
        table.loc[(status == "fixed") | (se == 0)] = np.nan
        table.insert(0, "estimate", estimate)
        meanings = self.meanings()
        return table.assign(status=status, meaning=[meanings.get(name, "") for name in table.index])


def without_data(
    values: dict[str, float], subjects: int, notes: tuple[str, ...], assumed: Collection[str] = ()
) -> Values:
    """The fields of a Fit that holds published values, and some that we `assumed`."""
    unfitted = {"covariance": None, "sandwich": None, "loglik": 0, "free": 0, "iterations": 0}
    return unfitted | {
        "study": Study(subjects=subjects, rows=0, observations=0, fingerprint="", notes=notes),
        "parameters": {
            name: Parameter(estimate=value, status="assumed" if name in assumed else "fixed")
            for name, value in values.items()
        },
        "converged": True,
        "checks": (),
        "shrinkage": {},
    }


def interval(estimate: Array, se: Array, scale: Array | str = "linear", critical: float = Z95) -> tuple[Array, Array]:
    """Wald intervals, formed where each parameter is unbounded. One within an SE of zero starts at zero."""

    def limit(z: float) -> Array:
        plain = estimate + z * se
        with np.errstate(all="ignore"):
            positive = np.where(se < estimate, estimate * np.exp(z * se / estimate), np.maximum(plain, 0))
            correlation = np.tanh(np.arctanh(estimate) + z * se / (1 - estimate**2))
        return np.select(
            [np.asarray(scale) == "log", np.asarray(scale) == "correlation"], [positive, correlation], plain
        )

    return limit(-critical), limit(critical)


def p_value(estimate: Array, se: Array) -> Array:
    """Two-sided, from the Wald statistic."""
    return 2 * ndtr(-np.abs(estimate) / np.where(se > 0, se, np.nan))
