"""The joint model of Sadatsafavi et al. (2016): a frailty hazard for events, and a logistic model of their severity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import PositiveFloat
from scipy.special import expit

from modelcore.common.types import DAYS_A_YEAR, Array, Frozen, Values
from modelcore.common.words import listing
from modelcore.data.arms import Arms, treatment_column
from modelcore.data.histories import Histories
from modelcore.estimation.marginal import posterior_at
from modelcore.estimation.problem import Estimand
from modelcore.families.rate_severity.hazards import BASELINES, BaselineName, expected_events
from modelcore.families.rate_severity.likelihood import EventLikelihood, Outcomes
from modelcore.fits.fit import Fit, Spec
from modelcore.parameters.blocks import RandomEffects
from modelcore.parameters.variables import Variable, coarsened, complete_rows, includes, levels_of, matrix

RANDOM_EFFECTS = {
    "joint": "both, correlated", "separate": "both, uncorrelated", "rate": "on the rate alone",
    "severity": "on severity alone", "none": "none",
}  # fmt: skip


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
        words = [BASELINES[self.hazard].title] + [f"random effects {RANDOM_EFFECTS[self.random]}"] * (
            self.random != "joint"
        )
        columns = self.columns
        words += [f"with {listing(columns, 2)}"] * bool(columns) + ["interactions"] * bool(self.interactions)
        words += ["death as an event"] * self.death_is_severe + [f"{listing(self.fixed, 2)} fixed"] * bool(self.fixed)
        return (
            ", ".join(words)
            .replace("random effects none", "no random effects")
            .replace("random effects both, uncorrelated", "separate")
        )

    def columns_of(self, component: str) -> list[str]:
        own = self.covariates if component == "rate" or self.severity_covariates is None else self.severity_covariates
        return list(dict.fromkeys([*filter(None, [self.treatment]), *own]))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.columns_of("rate") + self.columns_of("severity")))


class EventModel(Frozen):
    spec: EventSpec
    variables: tuple[Variable, ...]
    terms: dict[str, tuple[tuple[int, ...], ...]]  # by component: the variables that each term multiplies
    severe: tuple[str, ...]
    typical: dict[str, float | str]  # each covariate's mean, or its commonest value
    last_day: float
    patterns: tuple[tuple[float, ...], ...] = ()  # of the variables, coarsened
    shares: tuple[float, ...] = ()

    def term_name(self, term: tuple[int, ...]) -> str:
        return ":".join(self.variables[index].name for index in term) or "intercept"

    def names(self, component: str) -> list[str]:
        return [f"{component}.{self.term_name(term)}" for term in self.terms[component]]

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
        """As the estimation knows them: SDs for variances, and 0 for an effect that is left out."""
        given = {
            name.replace("var[", "sd["): np.sign(value) * abs(value) ** 0.5 if name.startswith("var[") else value
            for name, value in self.spec.fixed.items()
        }
        return given | {f"sd[{component}]": 0.0 for component in self.terms if component not in self.varying}

    @property
    def random_effects(self) -> RandomEffects:
        return RandomEffects(dict.fromkeys(self.terms, 1.0), self.fixed, correlated=self.spec.random == "joint")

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

    def likelihood(self, rows: Histories) -> EventLikelihood:
        names = [self.names(component) for component in self.terms]
        return EventLikelihood(
            rows, self.outcomes(rows), BASELINES[self.spec.hazard], names, self.designs(rows.covariates)
        )

    def fixable(self, problem: Estimand) -> list[str]:
        left_out = {f"sd[{component}]" for component in self.terms if component not in self.varying}
        return [name.replace("sd[", "var[") for name in problem.scales if name not in left_out]

    def expected(self, values: Values, log_rate: Array, years: Array | float) -> Array:
        return expected_events(self.spec.hazard, values.get("shape", 1.0), log_rate, years)

    def draw(self, values: Values, means: Array, spans: Array, generator: np.random.Generator) -> Outcomes:
        """Events of new subjects with these `predictors`, within spans given as rows of subject, start and stop."""
        own = means + generator.standard_normal(means.shape) @ self.random_effects.loadings(values).T
        subject = spans[0].astype(int)
        before, after = self.expected(values, own[subject, 0], spans[1:] / DAYS_A_YEAR)
        span = np.repeat(np.arange(len(subject)), generator.poisson(np.clip(after - before, 0, 1e4)))
        reached = np.maximum(after[span] - generator.random(len(span)) * (after - before)[span], 1e-300)
        log_years = BASELINES[self.spec.hazard].inverse(reached) / values.get("shape", 1.0) - own[subject[span], 0]
        days = np.clip(np.exp(log_years) * DAYS_A_YEAR, spans[1, span] + 1e-6, spans[2, span])
        severe = (
            generator.random(len(span)) < expit(own[subject[span], 1])
            if len(self.terms) == 2
            else np.full(len(span), np.nan)
        )
        return Outcomes(subject[span], days, 1.0 * severe)


class EventFit(EventModel, Fit):
    @property
    def group_columns(self) -> list[str]:
        return list(filter(None, [self.treatment]))

    def derived(self, values: Values) -> Values:
        variances = {f"sd[{component}]": f"var[{component}]" for component in self.varying}
        kept = (name for name in values if name in variances or not name.startswith("sd["))
        return {variances.get(name, name): values[name] ** 2 if name in variances else values[name] for name in kept}

    def table(self, derived: bool = True) -> pd.DataFrame:
        """The interval of a variance is the square of its SD's."""
        table = super().table(derived)
        if variances := [name for name in table.index if name.startswith("var[")]:
            sds = super().table(derived=False).loc[[name.replace("var[", "sd[") for name in variances]]
            table.loc[variances, ["lower", "upper"]] = sds[["lower", "upper"]].to_numpy() ** 2
            table.loc[variances, "status"] = sds["status"].to_numpy()
            table.loc[variances, "p"] = np.nan
        return table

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

    def meanings(self) -> dict[str, str]:
        found = {
            name: f"{component.capitalize()}: {self.term_label(component, term) or 'all covariates at 0'}"
            for component, terms in self.terms.items()
            for name, term in zip(self.names(component), terms, strict=True)
        }
        return found | {
            "shape": "Hazard over time" + "; 1 is a constant rate" * (self.spec.hazard == "weibull"),
            "var[rate]": "Differences in rate",
            "var[severity]": "Differences in severity",
            "corr[rate,severity]": "More events, worse events?",
        }

    @property
    def held(self) -> dict[str, float]:
        return self.fixed

    def when_absent(self, name: str) -> float | None:
        return 1.0 if name == "shape" else 0.0

    def restrictions_within(self, larger: Fit) -> dict[str, float | None] | None:
        if not isinstance(larger, EventFit) or not includes(larger.variables, self.variables):
            return None
        same_family = BASELINES[self.spec.hazard].cumulative is BASELINES[larger.spec.hazard].cumulative
        return super().restrictions_within(larger) if same_family else None

    def subject_estimates(self, data: Any) -> pd.DataFrame:
        rows, loadings = self.rows(data), self.random_effects.loadings(self.values)
        effects = posterior_at(self.likelihood(rows), self.values, loadings).mode @ loadings.T
        return pd.DataFrame(effects, pd.Index(rows.subject_ids, name="subject"), list(self.terms))

    def simulate(self, data: Histories, seed: int = 0) -> Histories:
        """New subjects with the covariates and the time at risk of those in `data`."""
        rows = self.rows(data)
        drawn = self.draw(
            self.values,
            self.predictors(self.values, rows.covariates),
            rows.spans.to_numpy().T,
            np.random.default_rng(seed),
        )
        about = rows.about.model_copy(
            update={"grades": ("mild", "severe")[: 2 * (len(self.terms) == 2)], "simulated": True}
        )
        return replace(rows, about=about, events=drawn.table())
