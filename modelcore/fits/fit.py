"""A fitted model: estimates, their covariance and the fit's health. Families add their own coding."""

from collections.abc import Callable, Collection
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Frozen, Values
from modelcore.common.words import counted
from modelcore.estimation.intervals import Estimates, by_draws, by_jackknife, wald
from modelcore.estimation.problem import Scale

ROBUST_ERRORS = "Robust errors"  # the name of a check


class Spec(Frozen):
    """What to fit."""

    model: str
    covariates: tuple[str, ...] = ()
    references: dict[str, str] = {}  # the reference group of a categorical column
    control: str | None = None  # the control arm, if its name does not show it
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
    covariance: list[list[float]] | None  # the model's own, in the order of `parameters`; None unless converged
    sandwich: list[list[float]] | None  # the jackknife's
    degrees_of_freedom: list[float] | None  # of each parameter's jackknife variance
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

    def in_control_arm(self) -> Self:
        """With the terms that all arms share set to the control's, for a simulation to start from."""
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

    def tied_within(self, larger: "Fit") -> list[str]:
        """Parameters of another fit that this one estimates as a single one."""
        return []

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

    def estimates(
        self, function: Callable[[Values], Array], names: list[str] | None = None, scale: Array | str = "linear"
    ) -> Estimates:
        """A function of the parameters, or just of `names`, with its errors, intervals and tests.

        It is given an array of values for each parameter, and returns its results for them along the first axis.
        """
        if self.sampling:
            estimates = by_draws(function({name: column.to_numpy() for name, column in self.draws(False).items()}))
            return estimates if self.converged else wald(estimates.estimate, np.nan * estimates.se)
        order, centre = list(self.parameters), np.array(list(self.values.values()))
        if self.covariance is None or self.sandwich is None or self.degrees_of_freedom is None:
            estimate = function(dict(zip(order, centre[:, None], strict=True)))[0]
            return wald(estimate, np.full(np.shape(estimate), np.nan))
        used = [index for index in map(order.index, names or order) if self.covariance[index][index] > 0]
        model, jackknife = (
            np.array([matrix[index] for index in used]).reshape(-1, len(order))[:, used]
            for matrix in (self.covariance, self.sandwich)
        )
        steps = 1e-5 * np.sqrt(np.diag(model))
        points = np.tile(centre[:, None], 1 + len(used))
        points[used, 1 + np.arange(len(used))] += steps
        results = function(dict(zip(order, points, strict=True)))
        gradient = np.moveaxis(results[1:] - results[0], 0, -1) / steps
        return by_jackknife(results[0], gradient, model, jackknife, np.array(self.degrees_of_freedom)[used], scale)

    def table(self, derived: bool = True) -> pd.DataFrame:
        """Estimates on the natural scale, with standard errors, RSE in percent, 95% intervals and two-sided p.

        Without `derived`, the parameters as they were estimated: thresholds c in place of difficulties b.
        """
        report = self.derived if derived else dict
        names = pd.Index(list(report(self.values)), name="parameter")
        known = [self.parameters.get(name, Parameter(estimate=0)) for name in names]
        scale = np.array([parameter.scale for parameter in known])
        with np.errstate(all="ignore"):  # a discrimination that is fixed at zero leaves no difficulty
            table = self.estimates(lambda values: np.column_stack(list(report(values).values())), scale=scale).frame()
        table.index = names

        status = np.array([parameter.status for parameter in known], object)
        unmoved = (status == "estimated") & (table["se"] <= 1e-7 * table["estimate"].abs())
        status[unmoved | names.isin(self.spec.fixed)] = "fixed"
        table.insert(3, "rse", (100 * table["se"] / table["estimate"].abs()).where(status == "estimated"))
        table.loc[scale == "log", "p"] = np.nan
        if self.sampling:
            table = table.assign(r_hat=names.map(self.sampling.r_hat), ess=names.map(self.sampling.ess))
        table.loc[(status == "fixed") | (table["se"] == 0), table.columns[1:]] = np.nan
        meanings = self.meanings()
        return table.assign(status=status, meaning=[meanings.get(name, "") for name in names])


def without_data(
    values: dict[str, float], subjects: int, notes: tuple[str, ...], assumed: Collection[str] = ()
) -> Values:
    """The fields of a Fit that holds published values, and some that we `assumed`."""
    return dict.fromkeys(["covariance", "sandwich", "degrees_of_freedom"]) | {
        "loglik": 0,
        "free": 0,
        "iterations": 0,
        "study": Study(subjects=subjects, rows=0, observations=0, fingerprint="", notes=notes),
        "parameters": {
            name: Parameter(estimate=value, status="assumed" if name in assumed else "fixed")
            for name, value in values.items()
        },
        "converged": True,
        "checks": (),
        "shrinkage": {},
    }
