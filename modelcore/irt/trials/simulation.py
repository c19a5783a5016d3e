"""Simulated trials of a diary or of clinic visits, and what they would show."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Array, Tables, Values
from modelcore.common.words import listing
from modelcore.data.dataset import Dataset, simulated_ids
from modelcore.irt.model import IrtFit
from modelcore.irt.severity import Treatment
from modelcore.irt.trials.cohort import Cohort, period_means, periods, schedule
from modelcore.irt.trials.courses import course_table, exacerbation_table
from modelcore.irt.trials.endpoint import endpoint_items
from modelcore.parameters.variables import code
from modelcore.trials import design
from modelcore.trials.design import ARM
from modelcore.trials.scenario import Scenario, in_domain

_REFERENCE_ANSWERS, _MOST_ANSWERS = 1_500_000, 30_000_000


class QuestionnaireTrials:
    settings: ClassVar[frozenset[str]] = frozenset(
        {"shift", "slope", "slowing", "placebo", "onset", "unit", "entry", "endpoint", "compliance"}
        | {"responder_points", "fitted_effect"}
    )

    def __init__(self, fit: IrtFit, scenario: Scenario) -> None:
        scenario.check_settings(self.settings)
        if fit.last_day == fit.first_day:
            raise refusal("This fit has one visit a subject, so it has no course over time.", "Choose another fit.")
        if fit.arms:
            fit.arms.known_control()
        for amount in (
            scenario.placebo,
            *(own for arm in scenario.arms for own in (arm.shift, arm.slope, arm.slowing)),
        ):
            if isinstance(amount, dict) and (unknown := set(amount) - set(fit.severities)):
                raise refusal(
                    f"There is no domain {listing(unknown)}.",
                    f"The model has {listing(filter(None, fit.severities)) or 'none'}.",
                )
        self.scenario, self.is_diary, self._fit = scenario, fit.time_unit == "days", fit
        self._days = schedule(scenario, self.is_diary)
        self._endpoint = endpoint_items(fit, scenario.endpoint)
        self._names = [item.name for item in self._endpoint]
        self._short = periods(self._days, 7 if self.is_diary else 1)
        self._long = periods(self._days, 28 if self.is_diary else 1)
        if self._long[-1] > 26:
            raise refusal("A diary trial can last two years at most.", "Shorten it.")
        self._set_up_model(fit)
        self._enrol_reference()
        self._effects = self._effects_in_theta()
        answers = scenario.patients * len(self._days) * len(fit.items) / self._eligible_share
        if answers > _MOST_ANSWERS:
            cause = f"One trial would take {answers:,.0f} simulated answers; the limit is {_MOST_ANSWERS:,}."
            raise refusal(cause, "Use fewer patients: the power curve reaches four times their number.")
        self.per_second = 1 / (0.05 + 2e-6 * answers)

    def _set_up_model(self, fit: IrtFit) -> None:
        """The fit's own, with plain numeric covariates, and with the scenario's arms in place of its treatment."""
        kept = [index for index, variable in enumerate(fit.variables) if variable.role != "arm"]
        own = [
            each.model_copy(update={"column": each.name, "level": None, "reference": None})
            for each in (fit.variables[index] for index in kept)
        ]
        if any(variable.name.casefold() == ARM for variable in own):
            raise refusal("A covariate of this fit is called arm.", "Refit it as the randomised arm.")
        self._covariates = [variable.name for variable in own]
        self._patterns = fit.patterns[:, kept]
        self._shares = design.mixed(self._covariates, self._patterns, fit.population[1], self.scenario.mix)
        arms = design.arm_column(self.scenario, np.arange(len(self.scenario.arms)))
        self._arm_variables = code(pd.Series(arms, name=ARM), "arm", self.scenario.arms[0].name)
        self._arm_variables.sort(key=lambda variable: list(arms).index(variable.level))
        update = {
            "variables": (*own, *self._arm_variables),
            "control": None,
            "treatment": Treatment(arm=ARM, effect="both", gradual=self.scenario.onset > 0),
        }
        self.model = fit.model_copy(
            update={"severities": {name: each.model_copy(update=update) for name, each in fit.severities.items()}}
        )
        self.values = design.overridden(fit, self.scenario, fit.values)
        for severity in self.model.severities.values():
            self.values |= dict.fromkeys(severity.onset_names, self.scenario.onset) | {f"{severity.prefix}placebo": 0.0}
            self.values |= {
                f"{severity.prefix}{arm.name}:{kind}": 0.0 for arm in self._arm_variables for kind in ("shift", "time")
            }

    def _people(self, patterns: Array) -> pd.DataFrame:
        return pd.DataFrame(self._patterns[patterns], columns=self._covariates)

    def _reference(self, values: Values, arm: int) -> Cohort:
        """The same large cohort in any arm, with the same luck, so that arms differ by their effect alone."""
        people = self._people(design.evenly(self._shares, self._reference_size))
        generator = design.reference_generator()
        return Cohort.simulate(self.model, self.scenario, values, people, np.full(len(people), arm), generator)

    def _is_eligible(self, totals: Array) -> Array:
        low, high = self.scenario.entry or (-np.inf, np.inf)
        baseline = np.nanmean(totals[:, self._days <= 0], axis=1)
        return (low <= baseline) & (baseline <= high)

    def _enrol_reference(self) -> None:
        """Who would enter, and their severity at the end without treatment."""
        self._reference_size = size = int(
            np.clip(_REFERENCE_ANSWERS / (len(self._days) * len(self.model.items)), 400, 5000)
        )
        self._eligible = np.ones(size, bool)
        if self.scenario.entry:
            self._eligible = self._is_eligible(self._reference(self.values, 0).totals(self._names))
            design.check_eligible(self._eligible.mean())
            if self._eligible.sum() < 300:
                self._reference_size = size = int(300 / self._eligible.mean())
                self._eligible = self._is_eligible(self._reference(self.values, 0).totals(self._names))
        self._eligible_share = self._eligible.mean()
        patterns = self._patterns[design.evenly(self._shares, size)]
        random = self.model.random_effects
        variables = np.hstack([patterns, np.zeros((size, len(self._arm_variables)))])[self._eligible]
        effects = dict(zip(random.effects, random.draw(self.values, size, design.reference_generator()), strict=True))
        self._end_theta = {}
        self._progression = {}
        end = np.array(float(self.scenario.days))
        for domain, severity in self.model.severities.items():
            first, last = (severity.mean(self.values, variables, day) for day in (0 * end, end))
            own = (
                effects[f"{severity.prefix}intercept"] + effects.get(f"{severity.prefix}slope", 0.0) * end / DAYS_A_YEAR
            )
            self._end_theta[domain] = last + own[self._eligible]
            self._progression[domain] = float((last - first).mean() * DAYS_A_YEAR / end)

    def _effects_in_theta(self) -> Values:
        """Points are differences in the domain's expected total at the end. The placebo's goes into `values`."""
        scenario = self.scenario
        effects = dict[str, float]()
        years = self.scenario.days / DAYS_A_YEAR
        for domain, severity in self.model.severities.items():
            theta = self._end_theta[domain]
            grid = np.linspace(theta.min() - 12, theta.max() + 12, 1501)
            curve = self.model.expected_total(self.values, domain, grid)

            def move(
                amount: float, start: float, theta: Array = theta, grid: Array = grid, curve: Array = curve
            ) -> float:
                if scenario.unit == "theta" or amount == 0:
                    return amount

                def gap(step: float) -> float:
                    return float(
                        np.diff(np.interp(theta + start + np.array([[0], [step]]), grid, curve).mean(axis=1))[0]
                        - amount
                    )

                if gap(-6) * gap(6) > 0:
                    raise refusal(
                        f"The total cannot move by {amount:g} points in these patients.", "Choose a smaller effect."
                    )
                return float(brentq(gap, -6, 6, xtol=1e-9))

            self.values[f"{severity.prefix}placebo"] = placebo = move(in_domain(scenario.placebo, domain), 0)
            for arm, variable in zip(scenario.arms[1:], self._arm_variables, strict=True):
                shift = move(in_domain(arm.shift, domain), placebo)
                slope = move(in_domain(arm.slope, domain) * years, placebo + shift) / years
                slope -= in_domain(arm.slowing, domain) * self._progression[domain]
                effects |= {
                    f"{severity.prefix}{variable.name}:shift": shift,
                    f"{severity.prefix}{variable.name}:time": slope,
                }
        return effects

    def _treated(self, values: Values, strength: float = 1.0) -> Values:
        return values | {name: strength * effect for name, effect in self._effects.items()}

    def _reference_totals(self, arm: int) -> Array:
        return self._reference(self._treated(self.values), arm).totals(self._names)[self._eligible]

    @cached_property
    def _dropout(self) -> tuple[float, float, float]:
        """The baseline total's mean and SD, and the hazard at that mean."""
        if self.scenario.dropout_ratio == 1:
            return 0.0, 1.0, -np.log1p(-self.scenario.dropout) / self.scenario.days
        totals = self._reference_totals(0)
        baseline = period_means(totals, self._short)[:, 0]
        centre, spread = baseline.mean(), max(baseline.std(), 0.5)
        return (
            centre,
            spread,
            design.dropout_hazard(self.scenario.dropout, self._exposures(totals, centre, spread)[:, -1]),
        )

    def _exposures(self, totals: Array, centre: float, spread: float) -> Array:
        """Cumulative hazards of leaving, which follow the total of the last week or visit that was recorded."""
        latest = (
            pd.DataFrame(period_means(totals, self._short)).ffill(axis=1).to_numpy()[:, np.maximum(self._short - 1, 0)]
        )
        steps = np.diff(np.maximum(self._days, 0), prepend=0)
        return (self.scenario.dropout_ratio ** np.clip((latest - centre) / spread, -5, 5) * steps).cumsum(axis=1)

    def _staying(self, totals: Array, generator: np.random.Generator) -> Array:
        centre, spread, hazard = self._dropout
        return hazard * self._exposures(totals, centre, spread) <= generator.exponential(size=(len(totals), 1))

    def simulate(self, values: Values, strength: float, generator: np.random.Generator) -> Dataset:
        values = self._treated(values, strength)
        arms = design.screened(self.scenario, self._eligible_share)
        for item in self.model.items:  # a draw may have put two close thresholds out of order
            values.update(zip(item.threshold_names(), np.sort(item.thresholds(values)), strict=True))
        for _ in range(100):
            people = self._people(generator.choice(len(self._shares), len(arms), p=self._shares))
            cohort = Cohort.simulate(self.model, self.scenario, values, people, arms, generator)
            totals = cohort.totals(self._names)
            if (chosen := design.enrolled(self.scenario, arms, self._is_eligible(totals))) is not None:
                kept = (self._staying(totals, generator) & chosen[:, None])[cohort.recorded]
                rows = cohort.rows.select([item.name for item in self.model.items], kept)
                return replace(rows, subject_ids=simulated_ids(self.scenario.patients))
        raise refusal("Too few simulated patients meet the entry criteria.", "Widen them.")

    def course(self, data: Dataset | None = None) -> Tables:
        courses, events = [], []
        for index, arm in enumerate(self.scenario.arms):
            cohort = self._reference(self._treated(self.values), index)
            totals = cohort.totals(self._names)
            staying = self._staying(totals, np.random.default_rng(0)) & self._eligible[:, None]
            means = period_means(np.where(staying, totals, np.nan)[self._eligible], self._short)
            days = np.maximum(np.bincount(self._short, self._days) / np.bincount(self._short), 0)
            courses.append(course_table(means, days, arm.size, self.scenario.responder_points).assign(arm=arm.name))
            events.append((arm, cohort.rows, staying[cohort.recorded]))
        tables = {"course": pd.concat(courses, ignore_index=True), "effects": self._effect_table()}
        return tables | ({"exacerbations": exacerbation_table(events, data)} if self.is_diary else {})

    def _effect_table(self) -> pd.DataFrame:
        rows = [
            (
                arm.name,
                domain,
                *(self._effects[f"{severity.prefix}{variable.name}:{kind}"] for kind in ("shift", "time")),
            )
            for arm, variable in zip(self.scenario.arms[1:], self._arm_variables, strict=True)
            for domain, severity in self.model.severities.items()
        ]
        return pd.DataFrame(rows, columns=["arm", "domain", "Shift in θ", "Slope in θ a year"]).assign(
            eligible=self._eligible_share
        )
