"""The joint model of Sadatsafavi et al. (2016): a frailty hazard for events, and a logistic model of their severity."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import PositiveFloat
from scipy.special import expit, stdtr, stdtrit

from modelcore.base import DAYS_A_YEAR, Array, Frozen, Values, listing
from modelcore.data.histories import Histories
from modelcore.estimation.blocks import RandomEffects
from modelcore.estimation.marginal import posterior_at
from modelcore.estimation.problem import Estimand
from modelcore.families.rate_severity.hazards import BASELINES, BaselineName, expected_events
from modelcore.families.rate_severity.likelihood import EventLikelihood, Outcomes
from modelcore.fits import Fit, Spec, interval
from modelcore.variables import Variable, coarsened, complete_rows, matrix, treatment_column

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
    def population(self) -> tuple[Array, Array]:
        """Patterns of the variables, and their shares. A fit that has none stored has its typical subject."""
        if self.shares:
            return np.array(self.patterns), np.array(self.shares)
        return matrix(self.variables, pd.DataFrame(self.typical, [0])), np.ones(1)

    def with_population(self, rows: Histories) -> Self:
        patterns, shares = coarsened(matrix(self.variables, rows.covariates))
        return self.model_copy(update={"patterns": patterns.tolist(), "shares": shares.tolist()})

    def designs(self, covariates: pd.DataFrame) -> list[Array]:
        return self._designs_of(matrix(self.variables, covariates))

    def _designs_of(self, variables: Array) -> list[Array]:
        return [
            np.column_stack([variables[:, list(term)].prod(axis=1) for term in terms]) for terms in self.terms.values()
        ]

    def predictors(self, values: Values, covariates: pd.DataFrame) -> Array:
        """Subjects × components: log θ and the log odds of severe, without the random effects."""
        return self.predictors_of(values, matrix(self.variables, covariates))

    def predictors_of(self, values: Values, variables: Array) -> Array:
        pairs = zip(self.terms, self._designs_of(variables), strict=True)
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
    def degrees_of_freedom(self) -> int:
        """Subjects less random effects, as in SAS NLMIXED."""
        return max(self.study.subjects - len(self.varying), 1)

    @property
    def treatment(self) -> str | None:
        """The column named as such, else a covariate that is called like one."""
        columns = [variable.column for variable in self.variables]
        wanted = (self.spec.treatment or "").casefold()
        return next((column for column in columns if column.casefold() == wanted), None) or treatment_column(columns)

    @property
    def group_columns(self) -> list[str]:
        return list(filter(None, [self.treatment]))

    def derived(self, values: Values) -> Values:
        variances = {f"sd[{component}]": f"var[{component}]" for component in self.varying}
        kept = (name for name in values if name in variances or not name.startswith("sd["))
        return {variances.get(name, name): values[name] ** 2 if name in variances else values[name] for name in kept}

    def t_intervals(self, estimate: Array, se: Array, scale: Array | str = "linear") -> dict[str, Array]:
        lower, upper = interval(estimate, se, scale, stdtrit(self.degrees_of_freedom, 0.975))
        p = 2 * stdtr(self.degrees_of_freedom, -np.abs(estimate) / np.where(se > 0, se, np.nan))
        return {"lower": lower, "upper": upper, "p": np.where(np.asarray(scale) == "log", np.nan, p)}

    def table(self, derived: bool = True) -> pd.DataFrame:
        """Intervals use t. That of a variance is the square of its SD's."""
        table, estimated = super().table(derived), super().table(derived=False)
        scales = np.array([parameter.scale for parameter in self.parameters.values()])
        estimate, se = estimated[["estimate", "se"]].to_numpy().T
        estimated = estimated.assign(**self.t_intervals(estimate, se, scales))
        own = estimated.loc[table.index.str.replace("var[", "sd[")].set_axis(table.index)
        powers = 1 + table.index.str.startswith("var[")
        return table.assign(
            lower=own["lower"] ** powers, upper=own["upper"] ** powers, p=own["p"], status=own["status"]
        )

    def term_label(self, term: tuple[int, ...]) -> str:
        return " × ".join(self.variables[index].label for index in term)

    def meanings(self) -> dict[str, str]:
        found = {
            name: f"{component.capitalize()}: {self.term_label(term) or 'all covariates at 0'}"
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
        if not isinstance(larger, EventFit) or not set(self.variables) <= set(larger.variables):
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
