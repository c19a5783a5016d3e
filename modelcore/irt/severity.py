"""Severity θ over time: covariate and treatment terms, and the population that a fit describes."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr

from modelcore.common.differences import Smooth
from modelcore.common.types import DAYS_A_YEAR, Array, Frozen, Values
from modelcore.data.dataset import Dataset
from modelcore.parameters.variables import Role, Variable, matrix


class Treatment(Frozen):
    arm: str
    effect: Literal["shift", "slope", "both"] = "shift"
    placebo: bool = True  # a shift after day 0 in every arm
    gradual: bool = False  # shifts build up with a half-time of `onset` days

    @property
    def has_shift(self) -> bool:
        return self.placebo or self.effect != "slope"


class Term(NamedTuple):
    """coefficient × variable × a function of time."""

    name: str
    variable: int | None
    course: Literal["flat", "years", "years_treated", "shift"]
    meaning: str


class Severity(Frozen):
    """The mean of θ in one domain. Its random effects are `intercept` and `slope`."""

    prefix: str = ""
    time_name: str | None = "slope"
    variables: tuple[Variable, ...] = ()
    treatment: Treatment | None = None
    control: int | None = None  # the variable of the control arm, where another arm is the reference
    interaction: bool = True  # baseline covariates also act on the slope
    anchored: bool = False  # the items fix θ's scale, so its mean and SD are estimated
    patterns: tuple[tuple[float, ...], ...] = ((),)  # the distinct values of the variables at baseline
    shares: tuple[float, ...] = (1.0,)

    def patient(self, *roles: Role) -> str:
        """The covariates at which their terms vanish, in words."""
        values = {
            variable.column: variable.reference or f"{variable.origin:g}"
            for variable in self.variables
            if variable.role in roles
        }
        return ", ".join(f"{column} {value}" for column, value in values.items())

    @property
    def terms(self) -> list[Term]:
        terms = [Term("intercept", None, "flat", "Severity at baseline")] if self.anchored else []
        if self.time_name:
            terms.append(Term(self.time_name, None, "years", "Change in severity a year"))
        if self.treatment and self.treatment.placebo:
            terms.append(Term("placebo", None, "shift", "Shift after day 0"))
        for index, variable in enumerate(self.variables):
            name = variable.name
            contrast = f"{variable.level} against {variable.reference}" if variable.level else f"per unit of {name}"
            if variable.role != "arm":
                terms.append(Term(name, index, "flat", f"Severity, {contrast}"))
            if variable.role == "baseline" and self.interaction and self.time_name:
                terms.append(Term(f"{name}:time", index, "years", f"Change a year, {contrast}"))
            if variable.role == "arm" and self.treatment and self.treatment.effect != "slope":
                terms.append(Term(f"{name}:shift", index, "shift", f"Symptomatic shift, {contrast}"))
            if variable.role == "arm" and self.treatment and self.treatment.effect != "shift":
                terms.append(Term(f"{name}:time", index, "years_treated", f"Change a year on treatment, {contrast}"))
        return [term._replace(name=self.prefix + term.name) for term in terms]

    @property
    def onset_names(self) -> list[str]:
        gradual = self.treatment and self.treatment.gradual and self.treatment.has_shift
        return [f"{self.prefix}onset"] if gradual else []

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.terms] + self.onset_names

    def meanings(self) -> dict[str, str]:
        """A term without a variable describes the patient at whom the others of its course vanish."""
        meanings = {}
        for term in self.terms:
            courses = {term.course, "years_treated"} if term.course == "years" else {term.course}
            others = [other.variable for other in self.terms if other.course in courses]
            roles = [self.variables[index].role for index in others if index is not None]
            patient = self.patient(*roles) if term.variable is None else ""
            meanings[term.name] = f"{term.meaning}, for {patient}" if patient else term.meaning
        return meanings

    def columns(self, values: Values, variables: Array, days: Array) -> list[Array]:
        """What multiplies each term's coefficient. Variables are on the last axis; the rest broadcasts."""
        treated = np.maximum(days, 0)
        variables = variables - np.array([variable.origin for variable in self.variables])
        courses = {
            "flat": np.ones_like(days),
            "years": days / DAYS_A_YEAR,
            "years_treated": treated / DAYS_A_YEAR,
            "shift": 1 - np.exp2(-treated / values[self.onset_names[0]]) if self.onset_names else 1.0 * (days > 0),
        }
        # Whichever arm is the reference, the run-in has the control's slope, and only a placebo response shifts it.
        of_control: dict[str, Array] = {"years_treated": np.minimum(days, 0) / DAYS_A_YEAR}
        if self.treatment and not self.treatment.placebo:
            of_control["shift"] = -courses["shift"]

        def column(term: Term) -> Array:
            if term.variable is None:
                return courses[term.course]
            plain = courses[term.course] * variables[..., term.variable]
            return plain + of_control.get(term.course, 0) if term.variable == self.control else plain

        return [column(term) for term in self.terms]

    def mean(self, values: Values, variables: Array, days: Array) -> Array:
        columns = zip(self.terms, self.columns(values, variables, days), strict=True)
        return sum((values[term.name] * column for term, column in columns), 0 * days + 0 * variables.sum(axis=-1))

    def without_shifts(self, values: Values) -> Values:
        """What is left is progression."""
        return values | {term.name: 0 * values[term.name] for term in self.terms if term.course == "shift"}

    def spread(self, values: Values, days: Array) -> Array:
        """The SD of θ between subjects with the same covariates."""
        intercept, slope = f"{self.prefix}intercept", f"{self.prefix}slope"
        level = values.get(f"sd[{intercept}]", 1.0)
        drift = values.get(f"sd[{slope}]", 0.0) * days / DAYS_A_YEAR
        return np.sqrt(np.abs(level**2 + drift**2 + 2 * values.get(f"corr[{intercept},{slope}]", 0.0) * level * drift))

    def baseline_means(self, values: Values) -> Array:
        return self.mean(values, np.array(self.patterns), np.zeros(len(self.patterns)))

    def level(self, values: Values) -> float:
        """The population's mean at baseline."""
        return float(self.baseline_means(values) @ self.shares)

    def baseline_variance(self, values: Values) -> float:
        between = (self.baseline_means(values) - self.level(values)) ** 2 @ self.shares
        return float(self.spread(values, np.zeros(())) ** 2 + between)

    def _distribution(self, values: Values) -> tuple[Array, Array]:
        """θ, and the percent of the population at baseline below it: a mixture of normals over its covariates."""
        means = self.baseline_means(values)
        sd = max(float(self.spread(values, np.zeros(()))), 1e-9)
        theta = np.linspace(means.min() - 4.5 * sd, means.max() + 4.5 * sd, 1201)
        return theta, 100 * ndtr((theta[:, None] - means) / sd) @ self.shares

    def percentile(self, values: Values, theta: Array) -> Array:
        return np.interp(theta, *self._distribution(values))

    def at_percentile(self, values: Values, percentiles: Array) -> Array:
        return np.interp(percentiles, *self._distribution(values)[::-1])


class _Means(NamedTuple):
    """Apart from CentredMean, since a reference cycle would keep the rows in memory after the fit."""

    severity: Severity
    variables: Array
    days: Array
    centres: list[float]

    def level(self, values: Values) -> Array | float:
        return sum(centre * values[term.name] for term, centre in zip(self.severity.terms, self.centres, strict=True))

    def at(self, points: Array) -> Array:
        values = dict(zip(self.severity.names, points.T[:, :, None], strict=True))
        values |= {name: np.exp(values[name]) for name in self.severity.onset_names}
        return self.severity.mean(values, self.variables, self.days) - self.level(values) + np.zeros((len(points), 1))


class CentredMean(Smooth):
    """Each row's mean severity less the study's `level`, as a function of the packed parameters.

    A likelihood takes the level off the thresholds as well. Otherwise a covariate far from zero, such as the
    calendar year, would magnify the quadrature's error in the Hessian.
    """

    def __init__(self, severity: Severity, rows: Dataset, centred: bool = True) -> None:
        self._severity = severity
        days, variables = rows.days, matrix(severity.variables, rows.covariates)
        onset = dict.fromkeys(severity.onset_names, max(np.ptp(days), 1) / 4)
        self.centres = [column.mean() * centred for column in severity.columns(onset, variables, days)]
        means = _Means(severity, variables, days, self.centres)
        self.level = means.level
        super().__init__(means.at, np.array(self.pack(dict.fromkeys(severity.names, 1.0) | onset)))

    def pack(self, values: Values) -> list[Array | float]:
        """The coefficients, then the log of the onset."""
        onset = self._severity.onset_names
        return [np.log(values[name]) if name in onset else values[name] for name in self._severity.names]
