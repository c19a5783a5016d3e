"""Severity θ in one domain: its terms over time, and the population that a fit describes.

Its mean is a sum of terms, each a coefficient times a variable times a course over time. A subject's own intercept and
slope add to that; `Severity.predictor` puts the two together.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr

from modelcore.common.types import DAYS_A_YEAR, Array, Frozen, Values
from modelcore.likelihood.predictor import Predictor
from modelcore.parameters.declaration import Covariate, Parameter
from modelcore.parameters.random_effects import Effect
from modelcore.parameters.variables import Variable


class Treatment(Frozen):
    arm: str
    effect: Literal["shift", "slope", "both"] = "shift"
    placebo: bool = True  # a shift after day 0 in every arm
    gradual: bool = False  # shifts build up with a half-time of `onset` days

    @property
    def has_shift(self) -> bool:
        return self.placebo or self.effect != "slope"


class Course(NamedTuple):
    """How a term changes over time."""

    kind: Literal["level", "progression", "shift"]
    function: Callable[..., Array]  # of the days, and then of its shapes' values
    shapes: tuple[Parameter, ...] = ()  # numbers of days that bend it

    def at(self, values: Values, days: Array) -> Array:
        return self.function(days, *(values[shape.name] for shape in self.shapes))


def years(days: Array) -> Array:
    return days / DAYS_A_YEAR


def years_treated(days: Array) -> Array:
    return np.maximum(days, 0) / DAYS_A_YEAR


def built_up(days: Array, onset: Array | float | None = None) -> Array:
    """The share of a shift that is reached: all of it after day 0, or half of it after `onset` days."""
    return (days > 0).astype(float) if onset is None else 1 - np.exp2(-np.maximum(days, 0) / onset)


_LEVEL = Course("level", np.ones_like)
_PROGRESSION = Course("progression", years)
_TREATED_PROGRESSION = Course("progression", years_treated)


class Term(NamedTuple):
    coefficient: Parameter
    course: Course
    variable: int | None = None

    @property
    def name(self) -> str:
        return self.coefficient.name


class Severity(Frozen):
    prefix: str = ""  # of its parameters' names
    time_name: str | None = "slope"  # without one, nothing changes over time
    variables: tuple[Variable, ...] = ()
    treatment: Treatment | None = None
    control: int | None = None  # the variable of the control arm, where another arm is the reference
    interaction: bool = True  # baseline covariates also act on the slope
    anchored: bool = False  # the items fix θ's scale, so its mean and SD are estimated
    patterns: tuple[tuple[float, ...], ...] = ((),)  # the distinct values of the variables at baseline
    shares: tuple[float, ...] = (1.0,)

    def patient(self, indices: Collection[int]) -> str:
        """The values at which some variables' terms vanish, in words."""
        variables = [self.variables[index] for index in indices]
        values = {variable.column: variable.reference or f"{variable.origin:g}" for variable in variables}
        return ", ".join(f"{column} {value}" for column, value in values.items())

    @property
    def terms(self) -> list[Term]:
        """Those that all subjects share, and then each variable's."""
        of_variables = [term for index in range(len(self.variables)) for term in self._terms_of(index)]

        def shared(name: str, course: Course, meaning: str) -> Term:
            """It describes the patient at whom the other terms of its kind vanish."""
            patient = self.patient([term.variable or 0 for term in of_variables if term.course.kind == course.kind])
            meaning = f"{meaning}, for {patient}" if patient else meaning
            role: Literal["treatment", "structural"] = "treatment" if course.kind == "shift" else "structural"
            return Term(Parameter(self.prefix + name, role, meaning), course)

        terms = [shared("intercept", _LEVEL, "Severity at baseline")] if self.anchored else []
        if self.time_name:
            terms.append(shared(self.time_name, _PROGRESSION, "Change in severity a year"))
        if self.treatment and self.treatment.placebo:
            terms.append(shared("placebo", self._shift, "Shift after day 0"))
        return terms + of_variables

    def _terms_of(self, index: int) -> list[Term]:
        variable = self.variables[index]
        contrast = (
            f"{variable.level} against {variable.reference}" if variable.level else f"per unit of {variable.column}"
        )

        def term(suffix: str, course: Course, meaning: str) -> Term:
            role: Literal["treatment", "structural"] = "treatment" if variable.role == "arm" else "structural"
            covariate = Covariate(index, f"{self.prefix}{variable.coding}{suffix}")
            name = f"{self.prefix}{variable.name}{suffix}"
            return Term(Parameter(name, role, f"{meaning}, {contrast}", covariate=covariate), course, index)

        if variable.role != "arm":
            has_slope = variable.role == "baseline" and self.interaction and self.time_name
            on_slope = [term(":time", _PROGRESSION, "Change a year")] if has_slope else []
            return [term("", _LEVEL, "Severity"), *on_slope]
        effect = self.treatment.effect if self.treatment else "both"
        on_shift = [term(":shift", self._shift, "Symptomatic shift")] if effect != "slope" else []
        on_slope = [term(":time", _TREATED_PROGRESSION, "Change a year on treatment")] if effect != "shift" else []
        return on_shift + on_slope

    @property
    def _shift(self) -> Course:
        if not (self.treatment and self.treatment.gradual):
            return Course("shift", built_up)
        onset = Parameter(f"{self.prefix}onset", "treatment", "Days until half of a shift is reached", "positive")
        return Course("shift", built_up, (onset,))

    @property
    def shapes(self) -> list[Parameter]:
        return list(dict.fromkeys(shape for term in self.terms for shape in term.course.shapes))

    @property
    def parameters(self) -> list[Parameter]:
        """Of the mean."""
        return [*(term.coefficient for term in self.terms), *self.shapes]

    def typical_shapes(self, days: Array) -> dict[str, float]:
        """A tenth of the study's length."""
        return {shape.name: max(float(np.ptp(days)), 1.0) / 10 for shape in self.shapes}

    def columns(self, values: Values, variables: Array, days: Array) -> dict[str, Array]:
        """What multiplies each coefficient. Variables are on the last axis; the rest broadcasts."""
        variables = variables - np.array([variable.origin for variable in self.variables])
        columns = {}
        for term in self.terms:
            course = term.course.at(values, days)
            columns[term.name] = course if term.variable is None else course * variables[..., term.variable]
            # Whichever arm is the reference, the run-in has the control's slope, and only a placebo response shifts it.
            if self.treatment and self.control is not None and term.variable == self.control:
                if term.course.kind == "progression":
                    columns[term.name] = columns[term.name] + years(np.minimum(days, 0))
                elif not self.treatment.placebo:
                    columns[term.name] = columns[term.name] - course
        return columns

    def mean(self, values: Values, variables: Array, days: Array) -> Array:
        nothing = np.zeros(np.broadcast_shapes(np.shape(days), variables.shape[:-1]))
        return sum((values[name] * column for name, column in self.columns(values, variables, days).items()), nothing)

    def without_shifts(self, values: Values) -> Values:
        """What is left is progression."""
        return values | {
            term.name: np.zeros_like(values[term.name]) for term in self.terms if term.course.kind == "shift"
        }

    def effects(self, typical_slope: float | None) -> list[Effect]:
        """A subject's own intercept and, given its typical SD, slope."""
        domain = f"{self.prefix.removesuffix('.')} " if self.prefix else ""
        intercept = Effect(f"{self.prefix}intercept", f"{domain}baseline severity (θ)", 1.0, not self.anchored, 1.0)
        if typical_slope is None:
            return [intercept]
        return [intercept, Effect(f"{self.prefix}slope", f"{domain}slope (θ a year)", typical_slope)]

    def predictor(self, subject: Array, variables: Array, days: Array, effects: Collection[str]) -> Predictor:
        """θ in some rows, with those of its random effects that the model has."""
        courses = zip(self.effects(1.0), (np.ones(len(days)), years(days)), strict=True)
        return Predictor(
            subject=subject,
            parameters=self.parameters,
            mean=partial(self.mean, variables=variables, days=days),
            courses={effect.name: course for effect, course in courses if effect.name in effects},
            typical=self.typical_shapes(days),
        )

    def baseline_means(self, values: Values) -> Array:
        return self.mean(values, np.array(self.patterns), np.zeros(len(self.patterns)))

    def baseline_sd(self, values: Values) -> float:
        """Between subjects with the same covariates."""
        return values[self.effects(None)[0].sd_name] if self.anchored else 1.0

    def level(self, values: Values) -> float:
        """The population's mean at baseline."""
        return float(self.baseline_means(values) @ self.shares)

    def baseline_variance(self, values: Values) -> float:
        between = (self.baseline_means(values) - self.level(values)) ** 2 @ self.shares
        return float(self.baseline_sd(values) ** 2 + between)

    def _distribution(self, values: Values) -> tuple[Array, Array]:
        """θ, and the percent of the population at baseline below it: a mixture of normals over its covariates."""
        means, sd = self.baseline_means(values), max(self.baseline_sd(values), 1e-9)
        theta = np.linspace(means.min() - 4.5 * sd, means.max() + 4.5 * sd, 1201)
        return theta, 100 * ndtr((theta[:, None] - means) / sd) @ self.shares

    def percentile(self, values: Values, theta: Array) -> Array:
        return np.interp(theta, *self._distribution(values))

    def at_percentile(self, values: Values, percentiles: Array) -> Array:
        return np.interp(percentiles, *self._distribution(values)[::-1])
