"""Trials of a treatment against exacerbations."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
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
        self._is_graded = len(fit.terms) == 2
        self._is_proportional = BASELINES[fit.spec.hazard].proportional
        if not self._is_graded and any(arm.odds_ratio != 1 for arm in scenario.arms):
            raise refusal("This fit has no severity, so an odds ratio has nothing to act on.", "Set it to 1.")
        self.values = design.overridden(fit, scenario)
        self._set_population()
        self._enrol_reference()

        in_control = self._expected(0.0).mean()
        events = _checked_events(scenario, in_control)
        self.per_second = 1 / (0.04 + 1e-4 * scenario.patients + 1e-5 * events)
        speeds = [
            _solve(lambda step: self._expected(step).mean(), arm.rate_ratio * in_control)
            if arm.rate_ratio != 1
            else 0.0
            for arm in scenario.arms
        ]
        # Arms × components: what each adds to a patient's log speed and log odds.
        self._effects = np.column_stack([speeds, np.log([arm.odds_ratio for arm in scenario.arms])])[
            :, : len(fit.terms)
        ]
        self._mean_speed, self._sd_of_speed = self._reference[:, 0].mean(), max(self._reference[:, 0].std(), 1e-6)
        self._hazard = design.dropout_hazard(scenario.dropout, self._leaving(self._reference))
        self.analyses = {
            "model": Analysis(
                "Rate-severity model", "Log rate ratio" if self._is_proportional else "Log speed of events"
            ),
            "negative_binomial": Analysis("Negative binomial", "Log rate ratio"),
            "first_event": Analysis("Time to first event (Cox)", "Log rate ratio"),
        }
        if self._is_graded:
            self.analyses["model_severity"] = Analysis("Rate-severity model, severity", "Log odds ratio")

    @staticmethod
    def starting_point(fit: EventFit) -> dict[str, Any]:
        arms = design.starting_arms(fit.arms, rate_ratio=0.7)
        return {"arms": arms, "days": 365, "dropout": 0.15}

    def _set_population(self) -> None:
        """The fit's covariate patterns in the scenario's mix, all in the fit's control arm."""
        fit, (patterns, shares) = self._fit, self._fit.population
        control = fit.arms.known_control() if fit.arms else None
        self._is_covariate = np.array([variable.column != fit.treatment for variable in fit.variables], bool)
        self._control = np.array([(variable.level or "1") == control for variable in fit.variables], float)
        self._patterns = np.where(self._is_covariate, patterns, self._control)
        covariates = list(compress(fit.variables, self._is_covariate))
        names, self._units = [each.name for each in covariates], np.array([each.per for each in covariates])
        self._shares = design.mixed(names, patterns[:, self._is_covariate] * self._units, shares, self.scenario.mix)
        self._columns = design.covariate_columns(names, ["event", "severity"])

    def _draw(self, values: Values, patterns: Array, generator: np.random.Generator) -> Array:
        """Patients × components: each one's log speed and log odds."""
        effects = self._fit.random_effects.draw(values, len(patterns), generator).T
        return self._fit.predictors_of(values, self._patterns)[patterns] + effects

    def _eligibility(self, values: Values, speeds: Array) -> Array:
        """The chance of enough events in the year before."""
        least = self.scenario.prior_events
        return gammainc(least, self._fit.expected(values, speeds, 1.0)) if least else np.ones(len(speeds))

    def _enrol_reference(self) -> None:
        """A large cohort of eligible patients, with the scenario's base rate."""
        patients = self._draw(self.values, design.evenly(self._shares, _REFERENCE_SIZE), design.reference_generator())
        if self.scenario.base_rate:

            def yearly(step: float) -> float:
                chances = self._eligibility(self.values, patients[:, 0] + step) + 1e-300
                return float(np.average(self._fit.expected(self.values, patients[:, 0] + step, 1.0), weights=chances))

            step = _solve(yearly, self.scenario.base_rate)
            patients[:, 0] += step
            self.values[self._fit.names("rate")[0]] += step
        chances = self._eligibility(self.values, patients[:, 0])
        self._eligible_share = float(chances.mean())
        design.check_eligible(self._eligible_share)
        self._reference = (
            patients[design.evenly(chances / chances.sum(), 5000)] if self._eligible_share < 1 else patients
        )

    def _expected(self, step: float) -> Array:
        """Each reference patient's events in the trial, with a step added to their log speed."""
        return self._fit.expected(self.values, self._reference[:, 0] + step, self._years)

    def _leaving(self, patients: Array) -> Array:
        """The hazard ratio of dropping out. A frequent exacerbator is the severe patient here."""
        return self.scenario.dropout_ratio ** np.clip((patients[:, 0] - self._mean_speed) / self._sd_of_speed, -5, 5)

    def simulate(self, values: Values, strength: float, generator: np.random.Generator) -> Histories:
        arms = design.screened(self.scenario, self._eligible_share)
        for _ in range(100):
            patterns = generator.choice(len(self._shares), len(arms), p=self._shares)
            patients = self._draw(values, patterns, generator)
            is_eligible = generator.random(len(arms)) < self._eligibility(values, patients[:, 0])
            if (chosen := design.enrolled(self.scenario, arms, is_eligible)) is not None:
                return self._follow(values, patterns[chosen], patients[chosen], arms[chosen], strength, generator)
        raise refusal("Too few simulated patients meet the entry criteria.", "Widen them.")

    def _follow(
        self,
        values: Values,
        patterns: Array,
        patients: Array,
        arms: Array,
        strength: float,
        generator: np.random.Generator,
    ) -> Histories:
        count = len(arms)
        stays = generator.exponential(size=count) / np.maximum(self._hazard * self._leaving(patients), 1e-300)
        last_days = np.ceil(self.scenario.days * np.minimum(stays, 1))
        spans = np.array([np.arange(count), np.zeros(count), last_days])
        drawn = self._fit.draw(values, patients + strength * self._effects[arms], spans, generator)
        people = pd.DataFrame(self._patterns[patterns][:, self._is_covariate] * self._units, columns=self._columns)
        people[ARM] = design.arm_column(self.scenario, arms)
        return Histories.simulated(people, last_days, drawn.table(), self._is_graded)

    def analyse(self, trial: Histories) -> Array:
        """Every analysis adjusts for one risk score, which is what the covariates add up to in the scenario's model."""
        count, arms = len(trial.subject_ids), len(self.scenario.arms)
        variables = np.tile(self._control, (count, 1))
        variables[:, self._is_covariate] = trial.covariates[self._columns].to_numpy() / self._units
        by_component = zip(self._fit.terms, self._fit.predictors_of(self.values, variables).T, strict=True)
        scores = {component: score for component, score in by_component if np.ptp(score) > 1e-6}
        of_rate, *of_severity = self._by_the_model(trial, scores)

        in_arms = trial.covariates[ARM].cat.codes.to_numpy()[:, None] == np.arange(1, arms)
        adjustment = [scores["rate"] - scores["rate"].mean()] if "rate" in scores else []
        terms = np.column_stack([in_arms, *adjustment]).astype(float)
        with warnings.catch_warnings(action="ignore"):
            regressions = both_regressions(trial, self._fit.outcomes(trial), terms)
        conventional = [
            np.column_stack([figures.T[: arms - 1], np.full(arms - 1, count - arms)]) for figures in regressions
        ]
        return np.array([of_rate, *conventional, *of_severity])

    def _by_the_model(self, trial: Histories, scores: dict[str, Array]) -> Array:
        """[component, arm, estimate / SE / degrees of freedom]."""
        fitted, control, *arms = self._fit, *(arm.name for arm in self.scenario.arms)
        spec = EventSpec(
            hazard=fitted.spec.hazard,
            random=fitted.spec.random,
            treatment=ARM,
            control=control,
            covariates=["rate"] if "rate" in scores else [],
            severity_covariates=["severity"] if "severity" in scores else [],
            severe=["severe"] if self._is_graded else [],
        )
        start = {
            each.identity: self.values[each.name] for each in (fitted.shape, *fitted.random_effects.parameters) if each
        }
        scored = replace(trial, covariates=trial.covariates[[ARM]].assign(**scores))
        fit = design.refitted(EventFit, partial(pose, scored, spec), start)
        if fit is None:
            return np.full((len(fitted.terms), len(arms), 3), np.nan)
        terms = [([variable.level for variable in fit.variables].index(arm),) for arm in arms]
        names = [
            [fit.names(component)[members.index(term)] for term in terms] for component, members in fit.terms.items()
        ]

        def effects(values: Values) -> Array:
            coefficients = np.array([[values[name] for name in of_component] for of_component in names])
            return np.moveaxis(self._reported(coefficients, values), -1, 0)

        return design.figures_of(fit.estimates(effects))

    def _reported(self, effects: Array, values: Values) -> Array:
        """Where hazards are proportional, the log speed times the shape is the log rate ratio."""
        rate, *severity = effects
        return np.array([rate * self._fit.shape_in(values) if self._is_proportional else rate, *severity])

    def truths(self) -> Array:
        rate, *severity = self._reported(self._effects[1:].T, self.values)
        ratios = np.log([arm.rate_ratio for arm in self.scenario.arms[1:]])
        return np.array([rate, ratios, ratios, *severity])

    def course(self, data: Any = None) -> Tables:
        """Were everyone followed to the end."""
        days, parts = np.linspace(0, self.scenario.days, 25), []
        for arm, effect in zip(self.scenario.arms, self._effects, strict=True):
            log_speed, *log_odds = (self._reference + effect).T[:, :, None]
            expected = {"events": self._fit.expected(self.values, log_speed, days / DAYS_A_YEAR)}
            if log_odds:
                expected["severe"] = expected["events"] * expit(log_odds[0])
            tables = [
                prediction(
                    name, days, counts.mean(axis=0), counts.mean(axis=0) + counts.var(axis=0), arm.size, (0, np.inf)
                )
                for name, counts in expected.items()
            ]
            free = np.exp(-expected["events"]).mean(axis=0)
            tables.append(prediction("event_free", days, free, free * (1 - free), arm.size, (0, 1)))
            parts.append(pd.concat(tables).assign(arm=arm.name))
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
