"""Trials of a treatment against exacerbations."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, gammainc

from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Array, Tables, Values
from modelcore.data.histories import Histories
from modelcore.families.rate_severity.fitting import pose
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import EventFit, EventSpec
from modelcore.families.rate_severity.regressions import both_regressions
from modelcore.trials import design
from modelcore.trials.courses import prediction
from modelcore.trials.design import ARM, Analysis
from modelcore.trials.scenario import Scenario

_REFERENCE_SIZE = 20_000
_MOST_EVENTS_A_PATIENT, _MOST_EVENTS = 200, 500_000


class EventDesign:
    settings: ClassVar[frozenset[str]] = frozenset({"rate_ratio", "odds_ratio", "prior_events", "base_rate"})

    def __init__(self, fit: EventFit, scenario: Scenario) -> None:
        scenario.check_settings(self.settings)
        self._fit, self.scenario, self._years = fit, scenario, scenario.days / DAYS_A_YEAR
        self._graded = len(fit.terms) == 2
        self._proportional = BASELINES[fit.spec.hazard].proportional
        if not self._graded and any(arm.odds_ratio != 1 for arm in scenario.arms):
            raise refusal("This fit has no severity, so an odds ratio has nothing to act on.", "Set it to 1.")
        self._is_covariate = np.array([variable.column != fit.treatment for variable in fit.variables], bool)
        self._covariates = [variable.name for variable in fit.variables if variable.column != fit.treatment]
        self._units = np.array([variable.per for variable in fit.variables])[self._is_covariate]
        patterns, shares = fit.population
        self._control = self._control_variables()
        self._patterns = patterns * self._is_covariate + self._control
        self._shares = design.mixed(
            self._covariates, patterns[:, self._is_covariate] * self._units, shares, scenario.mix
        )
        self.values = design.overridden(fit, scenario, fit.values)
        self._enrol_reference()
        total = self._expected(0.0, self._years).mean()
        events = _checked_events(scenario, total)
        speeds = [
            _solve(lambda step: self._expected(step, self._years).mean(), arm.rate_ratio * total)
            if arm.rate_ratio != 1
            else 0.0
            for arm in scenario.arms
        ]
        self._effects = np.column_stack([speeds, np.log([arm.odds_ratio for arm in scenario.arms])])[
            :, : len(fit.terms)
        ]
        self._centre = self._own[:, 0].mean()
        self._spread = max(self._own[:, 0].std(), 1e-6)
        self._hazard = design.dropout_hazard(scenario.dropout, self._leaving(self._own))
        self.per_second = 1 / (0.04 + 1e-4 * scenario.patients + 1e-5 * events)
        self.analyses = {
            "model": Analysis("Rate-severity model", "Log rate ratio" if self._proportional else "Log speed of events"),
            "negative_binomial": Analysis("Negative binomial", "Log rate ratio"),
            "first_event": Analysis("Time to first event (Cox)", "Log rate ratio"),
        } | ({"model_severity": Analysis("Rate-severity model, severity", "Log odds ratio")} if self._graded else {})

    @staticmethod
    def starting_point(fit: EventFit) -> dict[str, Any]:
        arms = design.starting_arms(fit.arms, rate_ratio=0.7)
        return {"arms": arms, "days": 365, "dropout": 0.15}

    def _control_variables(self) -> Array:
        """Every arm starts from the fit's control."""
        arms = self._fit.arms
        control = arms.known_control() if arms else None
        is_control = np.array([(variable.level or "1") == control for variable in self._fit.variables], bool)
        return is_control & ~self._is_covariate

    def _draw(self, values: Values, patterns: Array, generator: np.random.Generator) -> Array:
        """Each patient's own log speed and log odds."""
        effects = self._fit.random_effects.draw(values, len(patterns), generator).T
        return self._fit.predictors_of(values, self._patterns)[patterns] + effects

    def _eligibility(self, values: Values, speeds: Array) -> Array:
        """The chance of enough events in the year before."""
        least = self.scenario.prior_events
        return gammainc(least, self._fit.expected(values, speeds, 1.0)) if least else np.ones(len(speeds))

    def _enrol_reference(self) -> None:
        generator = design.reference_generator()
        own = self._draw(self.values, design.evenly(self._shares, _REFERENCE_SIZE), generator)
        if self.scenario.base_rate:

            def yearly(step: float) -> float:
                chances = self._eligibility(self.values, own[:, 0] + step) + 1e-300
                return float(np.average(self._fit.expected(self.values, own[:, 0] + step, 1.0), weights=chances))

            step = _solve(yearly, self.scenario.base_rate)
            own[:, 0] = own[:, 0] + step
            self.values["rate.intercept"] = self.values["rate.intercept"] + step
        chances = self._eligibility(self.values, own[:, 0])
        design.check_eligible(share := float(chances.mean()))
        self._eligible_share = share
        self._own = own[design.evenly(chances / chances.sum(), 5000)] if share < 1 else own

    def _expected(self, step: float, years: float) -> Array:
        return self._fit.expected(self.values, self._own[:, 0] + step, years)

    def _leaving(self, own: Array) -> Array:
        """A frequent exacerbator is the severe patient here."""
        return self.scenario.dropout_ratio ** np.clip((own[:, 0] - self._centre) / self._spread, -5, 5)

    def simulate(self, values: Values, strength: float, generator: np.random.Generator) -> Histories:
        scenario = self.scenario
        arms = design.screened(self.scenario, self._eligible_share)
        for _ in range(100):
            patterns = generator.choice(len(self._shares), len(arms), p=self._shares)
            own = self._draw(values, patterns, generator)
            chosen = design.enrolled(scenario, arms, generator.random(len(arms)) < self._eligibility(values, own[:, 0]))
            if chosen is not None:
                return self._follow(values, patterns[chosen], own[chosen], arms[chosen], strength, generator)
        raise refusal("Too few simulated patients meet the entry criteria.", "Widen them.")

    def _follow(
        self, values: Values, patterns: Array, own: Array, arms: Array, strength: float, generator: np.random.Generator
    ) -> Histories:
        count, days = len(arms), self.scenario.days
        stays = generator.exponential(size=count) / np.maximum(self._hazard * self._leaving(own), 1e-300)
        last_days = np.ceil(days * np.minimum(stays, 1))
        spans = np.array([np.arange(count), np.zeros(count), last_days])
        settled = values | {f"sd[{component}]": 0.0 for component in self._fit.terms}
        drawn = self._fit.draw(settled, own + strength * self._effects[arms], spans, generator)
        people = pd.DataFrame(self._patterns[patterns][:, self._is_covariate] * self._units, columns=self._covariates)
        people[ARM] = design.arm_column(self.scenario, arms)
        return Histories.simulated(people, last_days, drawn.table(), self._graded)

    def analyse(self, trial: Histories) -> Array:
        """Every analysis adjusts for one risk score, which is what the covariates add up to in the scenario's model."""
        scenario, count = self.scenario, len(trial.subject_ids)
        variables = np.tile(1.0 * self._control, (count, 1))
        variables[:, self._is_covariate] = trial.covariates[self._covariates].to_numpy() / self._units
        scores = self._fit.predictors_of(self.values, variables)
        varying = {
            component: scores[:, index]
            for index, component in enumerate(self._fit.terms)
            if np.ptp(scores[:, index]) > 1e-6
        }
        arms = trial.covariates[ARM].cat.codes.to_numpy()[:, None] == np.arange(1, len(scenario.arms))
        results = np.full((len(self.analyses), arms.shape[1], 3), count - len(scenario.arms), float)
        results[[0, *[3] * self._graded]] = self._by_the_model(trial, varying)
        terms = np.column_stack(
            [arms, *([varying["rate"] - varying["rate"].mean()] if "rate" in varying else [])]
        ).astype(float)
        with warnings.catch_warnings(action="ignore"):
            for row, found in enumerate(both_regressions(trial, self._fit.outcomes(trial), terms), 1):
                results[row, :, :2] = found.T[: arms.shape[1]]
        return results

    def _by_the_model(self, trial: Histories, scores: dict[str, Array]) -> Array:
        """[component, arm, estimate / SE / degrees of freedom]."""
        names = [arm.name for arm in self.scenario.arms]
        spec = EventSpec(
            hazard=self._fit.spec.hazard, random=self._fit.spec.random, treatment=ARM, references={ARM: names[0]},
            covariates=["rate"] * ("rate" in scores), severity_covariates=["severity"] * ("severity" in scores),
            severe=["severe"] * self._graded,
        )  # fmt: skip
        start = {
            name: value for name, value in self.values.items() if name == "shape" or name.startswith(("sd[", "corr["))
        }
        fit = design.refitted(pose, replace(trial, covariates=trial.covariates[[ARM]].assign(**scores)), spec, start)
        if fit is None:
            return np.full((len(self._fit.terms), len(names) - 1, 3), np.nan)
        terms = [ARM] if len(names) == 2 else [f"{ARM}[{name}]" for name in names[1:]]

        def effects(values: Values) -> Array:
            coefficients = np.array(
                [[values[f"{component}.{term}"] for term in terms] for component in self._fit.terms]
            )
            return np.moveaxis(self._reported(coefficients, values), -1, 0)

        return design.figures_of(fit.estimates(effects))

    def _reported(self, effects: Array, values: Values) -> Array:
        """Where hazards are proportional, the log speed times the shape is the log rate ratio."""
        rate, *severity = effects
        return np.array([rate * values.get("shape", 1.0) if self._proportional else rate, *severity])

    def truths(self) -> Array:
        rate, *severity = self._reported(self._effects[1:].T, self.values)
        ratios = np.log([arm.rate_ratio for arm in self.scenario.arms[1:]])
        return np.array([rate, ratios, ratios, *severity])

    def course(self, data: Any = None) -> Tables:
        """Were everyone followed to the end."""
        days, own, parts = np.linspace(0, self.scenario.days, 25), self._own, []
        for arm, effect in zip(self.scenario.arms, self._effects, strict=True):
            counts = self._fit.expected(self.values, own[:, :1] + effect[0], days / DAYS_A_YEAR)
            kinds = {"events": counts} | ({"severe": counts * expit(own[:, 1:] + effect[1])} if self._graded else {})
            free = np.exp(-counts).mean(axis=0)
            tables = [
                prediction(name, days, each.mean(axis=0), each.mean(axis=0) + each.var(axis=0), arm.size, (0, np.inf))
                for name, each in kinds.items()
            ]
            parts.append(
                pd.concat([*tables, prediction("event_free", days, free, free * (1 - free), arm.size, (0, 1))]).assign(
                    arm=arm.name
                )
            )
        effects = pd.DataFrame(self._effects[1:], columns=["Log speed", "Log odds of severe"][: len(self._fit.terms)])
        effects.insert(0, "arm", [arm.name for arm in self.scenario.arms[1:]])
        return {"course": pd.concat(parts, ignore_index=True), "effects": effects.assign(eligible=self._eligible_share)}


def _checked_events(scenario: Scenario, in_control: float) -> float:
    """The events that one trial expects, given a control patient's."""
    for arm in scenario.arms:
        if not arm.rate_ratio * in_control < _MOST_EVENTS_A_PATIENT:
            cause = f"A patient of {arm.name} would have over {_MOST_EVENTS_A_PATIENT} events."
            raise refusal(cause, "Check the rate, its ratio and any overridden values.")
    events = in_control * sum(arm.rate_ratio * arm.size for arm in scenario.arms)
    if events > _MOST_EVENTS:
        cause = f"One trial would have {events:,.0f} events; the limit is {_MOST_EVENTS:,}."
        raise refusal(cause, "Use fewer patients, a lower rate or a shorter trial.")
    return events


def _solve(rate_at: Callable[[float], float], wanted: float) -> float:
    """The step in log speed that gives a rate."""
    if not rate_at(-20) < wanted < rate_at(20):
        raise refusal("The model cannot reach this rate.", "Choose a rate, or a ratio, nearer to its own.")
    return float(brentq(lambda step: np.log(rate_at(step) / wanted + 1e-300), -20, 20, xtol=1e-10))
