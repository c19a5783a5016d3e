"""A fitted model: estimates, their errors and the fit's health. Families add their own structure."""

from collections.abc import Callable, Collection
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Frozen, Values
from modelcore.estimation.estimate import Fitted
from modelcore.estimation.health import Check
from modelcore.estimation.intervals import Estimates, by_draws, by_jackknife, wald
from modelcore.fits.model import Model, Study
from modelcore.parameters.declaration import Parameter, Role

_MOST_PRINTED = 30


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


class Fit(Model):
    """A model with its estimates. `table()` lists them, and `health` says whether they can be trusted."""

    noun: ClassVar[str] = "a fit"

    study: Study
    parameters: dict[str, Fitted]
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

    def __repr__(self) -> str:
        lines = [f"{self.spec.model}: {self.spec.title}"]
        if self.study.observations:
            lines.append(f"{self.study.size}; OFV {self.ofv:,.2f}; health: {self.health}")
        table, roles = self.table(), self.roles()
        shown = table.loc[[name for name in table.index if roles[name] != "item"][:_MOST_PRINTED]]
        columns = shown[["estimate", "se", "lower", "upper", "p"]].dropna(axis=1, how="all")
        lines.append(columns.to_string(float_format="{:.3g}".format, na_rep="", index_names=False))
        if len(shown) < len(table):
            lines.append(f"table() has {len(table) - len(shown)} more parameters.")
        return "\n".join(lines)

    __str__ = __repr__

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
        """The worst of its checks: `ok`, `warning` or `failed`."""
        statuses = {check.status for check in self.checks}
        return next((status for status in ("failed", "warning") if status in statuses), "ok")

    @property
    def reuses_its_data(self) -> bool:
        """Its fixed values were estimated from the same answers, so AIC undercounts its parameters."""
        return False

    @property
    def group_columns(self) -> list[str]:
        """The columns that split the fit's population into groups, the treatment first."""
        return []

    def roles(self) -> dict[str, Role]:
        """By each parameter's name, both as it is estimated and as it is reported."""
        return {name: each.role for each in self.declared() for name in (each.name, each.reported_name)}

    def is_sound(self) -> bool:
        """Whether its parts agree. Kernels trust their input, so a fit from a file is asked before any of them runs."""
        size, values = len(self.parameters), self.values
        matrices = [matrix for matrix in (self.covariance, self.sandwich) if matrix is not None]
        degrees = self.degrees_of_freedom
        return (
            {parameter.name for parameter in self.declared()} == values.keys()
            and all(np.shape(matrix) == (size, size) for matrix in matrices)
            and (degrees is None or (len(degrees) == size and min(degrees) >= 1))
            and not self.table().empty
            and bool(np.isfinite(self.random_effects.loadings(values)).all())
        )

    def shareable(self) -> Self:
        """Without anything that describes a single subject."""
        return self

    def in_control_arm(self) -> Self:
        """With the terms that all arms share set to the control's, for a simulation to start from."""
        return self

    def restrictions_within(self, larger: "Fit") -> dict[str, float | None] | None:
        """This fit in the parameters of another: by identity, each one's held value, or None where it is estimated.

        None if the two models are of different forms.
        """
        if larger.spec.model != self.spec.model:
            return None
        held = {name: each.estimate for name, each in self.parameters.items() if each.status == "fixed"} | self.fixed
        identities = {parameter.name: parameter.identity for parameter in self.declared()}
        return {identities.get(name, name): value for name, value in (dict.fromkeys(self.parameters) | held).items()}

    def tied_within(self, larger: "Fit") -> list[str]:
        """Parameters of another fit that this one estimates as a single one."""
        return []

    def subject_estimates(self, data: Any) -> pd.DataFrame:
        """Empirical Bayes estimates.

        Args:
            data: The data that were fitted, or others of the same kind.

        Returns:
            A row for each subject, with each random effect at its posterior mode.
        """
        rows, random = self.rows(data), self.random_effects
        effects = self.likelihood(rows).at_values(self.values).effects
        return pd.DataFrame(effects, pd.Index(rows.subject_ids, name="subject"), random.names)[list(random.meanings)]

    def draws(self, derived: bool = True) -> pd.DataFrame:
        """The posterior draws of a Bayesian fit.

        Args:
            derived: False gives the parameters as they were estimated: thresholds c in place of difficulties b.

        Returns:
            A row for each chain and draw, and a column for each parameter.
        """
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
        """The estimates, on their natural scales.

        Args:
            derived: False gives the parameters as they were estimated: thresholds c in place of difficulties b, and
                SDs in place of variances.

        Returns:
            A row for each parameter: `estimate`; the robust `se`, `rse` in percent, 95% `lower` and `upper`, and
            two-sided `p`; the model's own error `model_se`; `status` and `meaning`. A Bayesian fit adds `r_hat` and
            `ess`.
        """
        declared = [each for each in self.declared() if not (derived and each.hidden)]
        forms = [parameter.reported if derived else None for parameter in declared]
        table = self._estimates_of(declared, derived)
        table.index = pd.Index(
            [(form or each).name for each, form in zip(declared, forms, strict=True)], name="parameter"
        )

        status = np.array([self.parameters[parameter.name].status for parameter in declared], object)
        is_unmoved = (status == "estimated") & (table["se"] <= 1e-7 * table["estimate"].abs())
        status[is_unmoved | table.index.isin(self.spec.fixed)] = "fixed"
        table.insert(3, "rse", (100 * table["se"] / table["estimate"].abs()).where(status == "estimated"))
        table.loc[[parameter.scale in ("positive", "sd") for parameter in declared], "p"] = np.nan
        if self.sampling:
            table = table.assign(r_hat=table.index.map(self.sampling.r_hat), ess=table.index.map(self.sampling.ess))
        table.loc[(status == "fixed") | (table["se"] == 0), table.columns[1:]] = np.nan
        meanings = [(form or each).meaning for each, form in zip(declared, forms, strict=True)]
        return table.assign(status=status, meaning=meanings)

    def _estimates_of(self, declared: list[Parameter], derived: bool) -> pd.DataFrame:
        """The interval of a power, such as a variance, is that power of the parameter's own."""
        forms = [parameter.reported if derived else None for parameter in declared]

        def before_powers(values: Values) -> Array:
            columns = [values[parameter.name] for parameter in declared]
            divisors = [values[form.divisor] if form and form.divisor else 1.0 for form in forms]
            return np.column_stack(
                [each / np.where(by == 0, np.nan, by) for each, by in zip(columns, divisors, strict=True)]
            )

        table = self.estimates(before_powers, scale=np.array([parameter.scale for parameter in declared])).frame()
        powers = np.array([[form.power if form else 1] for form in forms])
        table[["se", "model_se"]] *= powers * table[["estimate"]].to_numpy() ** (powers - 1)
        table[["estimate", "lower", "upper"]] = table[["estimate", "lower", "upper"]].to_numpy() ** powers
        return table


def without_data(
    values: dict[str, float], subjects: int, notes: tuple[str, ...], assumed: Collection[str] = ()
) -> Values:
    """The fields of a Fit that holds published values, and some that we `assumed`."""
    return dict.fromkeys(["covariance", "sandwich", "degrees_of_freedom"]) | {
        "study": Study(subjects=subjects, rows=0, observations=0, fingerprint="", notes=notes),
        "parameters": {
            name: Fitted(estimate=value, status="assumed" if name in assumed else "fixed")
            for name, value in values.items()
        },
        "loglik": 0,
        "free": 0,
        "converged": True,
        "checks": (),
        "shrinkage": {},
        "iterations": 0,
    }
