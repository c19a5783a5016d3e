"""The joint model of Sadatsafavi et al. (2016): a frailty hazard for events, and a logistic model of their severity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import PositiveFloat
from scipy.special import expit

from modelcore.common.types import DAYS_A_YEAR, Array, Values
from modelcore.common.words import listing
from modelcore.data.arms import Arms, treatment_column
from modelcore.data.histories import Histories
from modelcore.families.rate_severity.hazards import BASELINES, BaselineName, expected_events
from modelcore.families.rate_severity.outcomes import Outcomes
from modelcore.families.rate_severity.responses import EventTimes, SevereEvents
from modelcore.fits.fit import Fit
from modelcore.fits.model import Model, Spec
from modelcore.likelihood.marginal import Likelihood
from modelcore.likelihood.predictor import Predictor
from modelcore.parameters.declaration import Covariate, Parameter, Role, named_apart
from modelcore.parameters.random_effects import Effect, RandomEffects
from modelcore.parameters.variables import Variable, coarsened, complete_rows, levels_of, matrix

RANDOM_EFFECTS = {
    "joint": "both, correlated", "separate": "both, uncorrelated", "rate": "on the rate alone",
    "severity": "on severity alone", "none": "none",
}  # fmt: skip
_EFFECTS = {"rate": Effect("rate", "log speed of events"), "severity": Effect("severity", "log odds of severe")}


class EventSpec(Spec):
    model: Literal["rate-severity"] = "rate-severity"
    hazard: BaselineName = "weibull"
    random: Literal["joint", "separate", "rate", "severity", "none"] = "joint"
    severity_covariates: tuple[str, ...] | None = None  # else `covariates` act on both components
    treatment: str | None = None  # acts on both
    interactions: tuple[str, ...] = ()  # covariates whose effect differs by treatment
    per: dict[str, PositiveFloat] = {}  # the unit of a numeric covariate's effect
    severe: tuple[str, ...] | None = None  # the grades that count as severe, if their names do not say
    death_is_severe: bool = False

    @property
    def title(self) -> str:
        words = [BASELINES[self.hazard].title]
        if self.random != "joint":
            in_short = {"none": "no random effects", "separate": "separate"}
            words.append(in_short.get(self.random, f"random effects {RANDOM_EFFECTS[self.random]}"))
        extras = {
            f"with {listing(self.columns, 2)}": self.columns,
            "interactions": self.interactions,
            "death as an event": self.death_is_severe,
            f"{listing(self.fixed, 2)} fixed": self.fixed,
        }
        return ", ".join([*words, *filter(extras.get, extras)])

    def columns_of(self, component: str) -> list[str]:
        named = self.covariates if component == "rate" or self.severity_covariates is None else self.severity_covariates
        return list(dict.fromkeys([*filter(None, [self.treatment]), *named]))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.columns_of("rate") + self.columns_of("severity")))


class EventModel(Model):
    spec: EventSpec
    variables: tuple[Variable, ...]
    terms: dict[str, tuple[tuple[int, ...], ...]]  # by component: the variables that each term multiplies
    severe: tuple[str, ...]
    typical: dict[str, float | str]  # each covariate's mean, or its commonest value
    last_day: float
    patterns: tuple[tuple[float, ...], ...] = ()  # of the variables, coarsened
    shares: tuple[float, ...] = ()

    def term_label(self, component: str, term: tuple[int, ...], at: Sequence[float] | None = None) -> str:
        """With an interaction, each of its two variables' own effects holds at one value of the other: the reference
        arm, and the covariates' origins unless `at` gives other values."""
        label = " × ".join(self.variables[index].label for index in term)
        interacting = self.interacting(component)
        if len(term) != 1 or not interacting:
            return label
        if term[0] in interacting:
            return f"{label}, in {self.treatment}: {levels_of(self.variables, self.treatment)[0]}"
        if self.variables[term[0]].column == self.treatment:
            values = [variable.origin * variable.per for variable in self.variables] if at is None else at
            return f"{label}, at {', '.join(self.variables[index].at(values[index]) for index in interacting)}"
        return label

    def coefficients(self, component: str) -> list[Parameter]:
        return [self._coefficient(component, term) for term in self.terms[component]]

    def _coefficient(self, component: str, term: tuple[int, ...]) -> Parameter:
        meaning = f"{component.capitalize()}: {self.term_label(component, term) or 'all covariates at 0'}"
        if not term:
            return Parameter(f"{component}.intercept", "structural", meaning)
        variables = [self.variables[index] for index in term]
        name = f"{component}.{':'.join(variable.name for variable in variables)}"
        covariate = Covariate(term[-1], f"{component}{[variable.coding for variable in variables]}")
        role: Role = "treatment" if variables[0].column == self.treatment else "structural"
        return Parameter(name, role, meaning, covariate=covariate)

    def names(self, component: str) -> list[str]:
        return [parameter.name for parameter in self.coefficients(component)]

    @property
    def shape(self) -> Parameter | None:
        if self.spec.hazard == "exponential":
            return None
        meaning = "Hazard over time; 1 is a constant rate" if self.spec.hazard == "weibull" else "Hazard over time"
        return Parameter("shape", "structural", meaning, "positive", absent=1.0)

    def shape_in(self, values: Values) -> Any:
        return values[self.shape.name] if self.shape else 1.0

    def declared(self) -> list[Parameter]:
        coefficients = [parameter for component in self.terms for parameter in self.coefficients(component)]
        return [*coefficients, *filter(None, [self.shape]), *self.random_effects.parameters]

    def with_distinct_names(self) -> Self:
        def declared_with(variables: Sequence[Variable]) -> list[Parameter]:
            return self.model_copy(update={"variables": tuple(variables)}).declared()

        return self.model_copy(update={"variables": named_apart(self.variables, declared_with)})

    @property
    def treatment(self) -> str | None:
        """The column named as such, else a covariate of groups that is called like one."""
        columns = [variable.column for variable in self.variables if variable.binary]
        wanted = (self.spec.treatment or "").casefold()
        return next((column for column in columns if column.casefold() == wanted), None) or treatment_column(columns)

    @property
    def arms(self) -> Arms | None:
        column = self.treatment
        if column is None:
            return None
        return Arms.of(column, levels_of(self.variables, column), self.spec.control, self.spec.references)

    def interacting(self, component: str) -> list[int]:
        """The covariates that the treatment's effect on a component depends on."""
        return list(dict.fromkeys(term[1] for term in self.terms[component] if len(term) == 2))

    @property
    def population(self) -> tuple[Array, Array]:
        """Patterns of the variables, and their shares. A fit that has none stored has its typical subject."""
        if self.shares:
            return np.array(self.patterns), np.array(self.shares)
        return matrix(self.variables, pd.DataFrame(self.typical, [0])), np.ones(1)

    def with_population(self, rows: Histories) -> Self:
        patterns, shares = coarsened(matrix(self.variables, rows.covariates))
        return self.model_copy(update={"patterns": patterns.tolist(), "shares": shares.tolist()})

    def designs(self, covariates: pd.DataFrame) -> list[Array]:
        return self.designs_of(matrix(self.variables, covariates))

    def designs_of(self, variables: Array) -> list[Array]:
        """An interaction measures its covariate from the origin, so the treatment's own term is its effect there."""

        def column(term: tuple[int, ...]) -> Array:
            if len(term) < 2:
                return variables[:, list(term)].prod(axis=1)
            arm, covariate = term
            return variables[:, arm] * (variables[:, covariate] - self.variables[covariate].origin)

        return [np.column_stack([column(term) for term in terms]) for terms in self.terms.values()]

    def predictors(self, values: Values, covariates: pd.DataFrame) -> Array:
        """Subjects × components: log θ and the log odds of severe, without the random effects."""
        return self.predictors_of(values, matrix(self.variables, covariates))

    def predictors_of(self, values: Values, variables: Array) -> Array:
        pairs = zip(self.terms, self.designs_of(variables), strict=True)
        return np.column_stack(
            [design @ [values[name] for name in self.names(component)] for component, design in pairs]
        )

    @property
    def varying(self) -> list[str]:
        """The components that have a random effect."""
        return [component for component in self.terms if self.spec.random in ("joint", "separate", component)]

    @property
    def fixed(self) -> dict[str, float]:
        """With an SD of 0 for an effect that is left out."""
        return super().fixed | {_EFFECTS[name].sd_name: 0.0 for name in self.terms if name not in self.varying}

    @property
    def random_effects(self) -> RandomEffects:
        effects = [_EFFECTS[component] for component in self.terms]
        every = RandomEffects(effects, as_variances=True)
        left_out = [name for name in self.terms if name not in self.varying]
        held_at_zero = [
            effect.name
            for effect, sd in zip(effects, every.parameters, strict=True)
            if 0 in (self.spec.fixed.get(sd.name), self.spec.fixed.get(sd.reported_name))
        ]
        return replace(
            every, correlated=self.spec.random == "joint", vanishing=left_out + held_at_zero, hidden=left_out
        )

    def rows(self, data: Histories) -> Histories:
        """The subjects that this model describes."""
        columns = [variable.column for variable in self.variables]
        return data.select(complete_rows(data.covariates, list(dict.fromkeys(columns)))[0])

    def outcomes(self, rows: Histories) -> Outcomes:
        """Events at one time merge, and are severe if any of them is."""
        subject, days, grade = (rows.events[column].to_numpy() for column in ("subject", "day", "grade"))
        severe = np.array([*(grade in self.severe for grade in rows.about.grades), np.nan])[grade]
        if self.spec.death_is_severe:
            dead = np.flatnonzero(rows.died)
            subject = np.r_[subject, dead]
            days = np.r_[days, rows.last_days[dead]]
            severe = np.r_[severe, np.ones(len(dead))]
        order = np.lexsort((days, subject))
        first = np.flatnonzero(np.r_[True, (np.diff(subject[order]) != 0) | (np.diff(days[order]) != 0)][: len(order)])
        return Outcomes(subject[order][first], days[order][first], np.fmax.reduceat(severe[order], first))

    def likelihood(self, rows: Histories) -> Likelihood:
        subject, outcomes = np.arange(len(rows.subject_ids)), self.outcomes(rows)
        log_rate, *log_odds = (
            Predictor.linear(subject, self.coefficients(component), design, {component: np.ones(len(subject))})
            for component, design in zip(self.terms, self.designs(rows.covariates), strict=True)
        )
        times = EventTimes(
            rows, outcomes, BASELINES[self.spec.hazard], log_rate, Predictor.logarithm(subject, self.shape)
        )
        responses = [times, *(SevereEvents(outcomes, predictor) for predictor in log_odds)]
        # A few events leave a posterior far from normal, so the first rule has six points an effect.
        return Likelihood(responses, self.random_effects, first_level=2)

    def expected(self, values: Values, log_rate: Array, years: Array | float) -> Array:
        return expected_events(self.spec.hazard, self.shape_in(values), log_rate, years)

    def with_effects(self, values: Values, means: Array, generator: np.random.Generator) -> Array:
        """Subjects × components: their `predictors`, with random effects drawn."""
        return means + generator.standard_normal(means.shape) @ self.random_effects.loadings(values).T

    def draw(self, values: Values, predictors: Array, spans: Array, generator: np.random.Generator) -> Outcomes:
        """Events of subjects with these predictors, within spans that are given as rows of subject, start and stop.

        A span has a Poisson number of events, whose cumulative hazards are uniform between those at its ends.
        """
        subject = spans[0].astype(int)
        before, after = self.expected(values, predictors[subject, 0], spans[1:] / DAYS_A_YEAR)
        span = np.repeat(np.arange(len(subject)), generator.poisson(np.clip(after - before, 0, 1e4)))
        reached = np.maximum(after[span] - generator.random(len(span)) * (after - before)[span], 1e-300)
        log_rate, *log_odds = predictors[subject[span]].T
        log_years = BASELINES[self.spec.hazard].inverse(reached) / self.shape_in(values) - log_rate
        days = np.clip(np.exp(log_years) * DAYS_A_YEAR, spans[1, span] + 1e-6, spans[2, span])
        severe = generator.random(len(span)) < expit(log_odds[0]) if log_odds else np.full(len(span), np.nan)
        return Outcomes(subject[span], days, severe.astype(float))


class EventFit(EventModel, Fit):
    noun = "a fit of the rate-severity model"

    @property
    def group_columns(self) -> list[str]:
        return list(filter(None, [self.treatment]))

    def restrictions_within(self, larger: Fit) -> dict[str, float | None] | None:
        """The exponential hazard is a Weibull one; the others are not each other's."""
        if not isinstance(larger, EventFit):
            return None
        has_same_form = BASELINES[self.spec.hazard].cumulative is BASELINES[larger.spec.hazard].cumulative
        return super().restrictions_within(larger) if has_same_form else None

    def simulate(self, data: Histories, seed: int = 0) -> Histories:
        """Simulates a study from the fit.

        Args:
            data: gives the covariates and the time at risk.
            seed: of the random numbers.

        Returns:
            The events of new subjects.
        """
        rows, values, generator = self.rows(data), self.values, np.random.default_rng(seed)
        predictors = self.with_effects(values, self.predictors(values, rows.covariates), generator)
        drawn = self.draw(values, predictors, rows.spans.to_numpy().T, generator)
        grades = ("mild", "severe") if len(self.terms) == 2 else ()
        return replace(
            rows, about=rows.about.model_copy(update={"grades": grades, "simulated": True}), events=drawn.table()
        )
