"""Simulated trials of a diary or of clinic visits, and what they would show."""

from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Array, Tables, Values
from modelcore.common.words import listing
from modelcore.data.dataset import Dataset, simulated_ids
from modelcore.irt.model import IrtFit
from modelcore.irt.trials.cohort import Cohort, period_means, periods
from modelcore.irt.trials.courses import course_table, exacerbation_table
from modelcore.irt.trials.endpoint import endpoint_items
from modelcore.irt.trials.intervention import Intervention
from modelcore.trials import design
from modelcore.trials.design import ARM
from modelcore.trials.scenario import Scenario

_REFERENCE_ANSWERS, _MOST_ANSWERS = 1_500_000, 30_000_000
_LEAST_REFERENCE = 300  # eligible patients


class QuestionnaireTrials:
    """The disease is the fit's, without the treatment of its own study. A family adds `schedule`."""

    settings: ClassVar[frozenset[str]] = frozenset(
        {"shift", "slope", "slowing", "placebo", "onset", "unit", "entry", "endpoint", "compliance"}
        | {"responder_points", "fitted_effect"}
    )
    shown_period, analysed_period = 1, 1  # days over which totals are averaged

    def __init__(self, fit: IrtFit, scenario: Scenario) -> None:
        _check(fit, scenario, self.settings)
        self.fit, self.scenario = fit, scenario
        self._days = self.schedule()
        self._shown_periods = periods(self._days, self.shown_period)
        self._endpoint = endpoint_items(fit, scenario.endpoint)
        self._endpoint_names = [item.name for item in self._endpoint]

        treatments = [each for each in fit.declared() if each.role == "treatment" and each.scale == "linear"]
        self.values = design.overridden(fit, scenario) | {parameter.name: 0.0 for parameter in treatments}
        self._patterns, shares = fit.population
        self._covariates = [index for index, variable in enumerate(fit.variables) if variable.role != "arm"]
        names = [fit.variables[index].name for index in self._covariates]
        self._shares = design.mixed(names, self._patterns[:, self._covariates], shares, scenario.mix)
        self._columns = design.covariate_columns(names, [item.name for item in fit.items])

        self._interventions: dict[str, Intervention] = {}  # none yet, while the reference cohort is enrolled
        self._enrol_reference()
        self._end_theta = {}
        for domain in fit.severities:
            self._end_theta[domain], progression = self._untreated_course(domain)
            total = partial(fit.expected_total, self.values, domain)
            self._interventions[domain] = Intervention.of(scenario, domain, self._end_theta[domain], progression, total)

        answers = scenario.patients * len(self._days) * len(fit.items) / self._eligible.mean()
        if answers > _MOST_ANSWERS:
            cause = f"One trial would take {answers:,.0f} simulated answers; the limit is {_MOST_ANSWERS:,}."
            raise refusal(cause, "Use fewer patients: the power curve reaches four times their number.")
        self.per_second = 1 / (0.05 + 2e-6 * answers)

    def schedule(self) -> Array:
        """The days on which patients are asked."""
        raise NotImplementedError

    def _cohort(
        self, values: Values, patterns: Array, arms: Array, strength: float, generator: np.random.Generator
    ) -> Cohort:
        """Patients with these covariate patterns and arms. The generator's first draws are their random effects."""
        chances = generator.spawn(1)[0].random((len(arms), len(self._days)))
        recorded = (chances < self.scenario.compliance) | (self._days == 0)
        subject, visit = np.nonzero(recorded)
        people = pd.DataFrame(self._patterns[patterns][:, self._covariates], columns=self._columns)
        people[ARM] = design.arm_column(self.scenario, arms)
        rows = self.fit.blank(people, subject, self._days[visit])
        added = {domain: each.at(arms[subject], rows.days, strength) for domain, each in self._interventions.items()}
        codes = next(self.fit.replicates(values, rows, [generator], self._patterns[patterns[subject]], added))
        return Cohort(self._days, self.fit.with_codes(rows, codes), recorded)

    def _reference(self, arm: int) -> Cohort:
        """The same large cohort in any arm, with the same luck, so that arms differ by their effect alone."""
        patterns = design.evenly(self._shares, len(self._eligible))
        return self._cohort(self.values, patterns, np.full(len(patterns), arm), 1.0, design.reference_generator())

    def _reference_totals(self, arm: int) -> Array:
        return self._reference(arm).totals(self._endpoint_names)[self._eligible]

    def _is_eligible(self, totals: Array) -> Array:
        low, high = self.scenario.entry or (-np.inf, np.inf)
        baseline = np.nanmean(totals[:, self._days <= 0], axis=1)
        return (low <= baseline) & (baseline <= high)

    def _enrol_reference(self) -> None:
        """Sets the reference cohort's size, and which of its patients would enter."""
        size = int(np.clip(_REFERENCE_ANSWERS / (len(self._days) * len(self.fit.items)), 400, 5000))
        self._eligible = np.ones(size, bool)
        if self.scenario.entry:
            self._eligible = self._is_eligible(self._reference_totals(0))
            design.check_eligible(self._eligible.mean())
            if self._eligible.sum() < _LEAST_REFERENCE:
                self._eligible = np.ones(int(_LEAST_REFERENCE / self._eligible.mean()), bool)
                self._eligible = self._is_eligible(self._reference_totals(0))

    def _untreated_course(self, domain: str) -> tuple[Array, float]:
        """The eligible reference patients' severities at the end, and their mean change a year."""
        random, size = self.fit.random_effects, len(self._eligible)
        effects = random.entering(self.values, random.draw(self.values, size, design.reference_generator()))
        patients = np.flatnonzero(self._eligible)
        variables = self._patterns[design.evenly(self._shares, size)[patients]]
        start, end = (
            self.fit.severity_predictor(domain, patients, variables, np.full(len(patients), float(day)))
            for day in (0, self.scenario.days)
        )
        change = (end.means(self.values) - start.means(self.values)).mean()
        return end.at(self.values, effects), float(change * DAYS_A_YEAR / self.scenario.days)

    @cached_property
    def _dropout(self) -> tuple[float, float, float]:
        """The baseline total's mean and SD, and the hazard at that mean."""
        if self.scenario.dropout_ratio == 1:
            return 0.0, 1.0, -np.log1p(-self.scenario.dropout) / self.scenario.days
        totals = self._reference_totals(0)
        baseline = period_means(totals, self._shown_periods)[:, 0]
        mean, sd = baseline.mean(), max(baseline.std(), 0.5)
        return mean, sd, design.dropout_hazard(self.scenario.dropout, self._exposures(totals, mean, sd)[:, -1])

    def _exposures(self, totals: Array, mean: float, sd: float) -> Array:
        """Cumulative hazards of leaving, which follow the total of the last week or visit that was recorded."""
        by_period = pd.DataFrame(period_means(totals, self._shown_periods)).ffill(axis=1).to_numpy()
        latest = by_period[:, np.maximum(self._shown_periods - 1, 0)]
        steps = np.diff(np.maximum(self._days, 0), prepend=0)
        return (self.scenario.dropout_ratio ** np.clip((latest - mean) / sd, -5, 5) * steps).cumsum(axis=1)

    def _staying(self, totals: Array, generator: np.random.Generator) -> Array:
        mean, sd, hazard = self._dropout
        return hazard * self._exposures(totals, mean, sd) <= generator.exponential(size=(len(totals), 1))

    def simulate(self, values: Values, strength: float, generator: np.random.Generator) -> Dataset:
        values, arms = dict(values), design.screened(self.scenario, self._eligible.mean())
        for item in self.fit.items:  # a draw may have put two close thresholds out of order
            values.update(zip(item.threshold_names(), np.sort(item.thresholds(values)), strict=True))
        for _ in range(100):
            patterns = generator.choice(len(self._shares), len(arms), p=self._shares)
            cohort = self._cohort(values, patterns, arms, strength, generator)
            totals = cohort.totals(self._endpoint_names)
            if (chosen := design.enrolled(self.scenario, arms, self._is_eligible(totals))) is not None:
                kept = (self._staying(totals, generator) & chosen[:, None])[cohort.recorded]
                rows = cohort.rows.select([item.name for item in self.fit.items], kept)
                return replace(rows, subject_ids=simulated_ids(self.scenario.patients))
        raise refusal("Too few simulated patients meet the entry criteria.", "Widen them.")

    def course(self, data: Dataset | None = None) -> Tables:
        courses, followed, shown = [], [], self._shown_periods
        days = np.maximum(np.bincount(shown, self._days) / np.bincount(shown), 0)
        for index, arm in enumerate(self.scenario.arms):
            cohort = self._reference(index)
            totals = cohort.totals(self._endpoint_names)
            staying = self._staying(totals, np.random.default_rng(0)) & self._eligible[:, None]
            means = period_means(np.where(staying, totals, np.nan)[self._eligible], shown)
            courses.append(course_table(means, days, arm.size, self.scenario.responder_points).assign(arm=arm.name))
            followed.append((arm, cohort.rows, staying[cohort.recorded]))
        tables = {"course": pd.concat(courses, ignore_index=True), "effects": self._effect_table()}
        return tables | ({"exacerbations": exacerbation_table(followed, data)} if self.fit.has_symptom_events else {})

    def _effect_table(self) -> pd.DataFrame:
        rows = [
            (arm.name, domain, intervention.shifts[index], intervention.slopes[index])
            for index, arm in enumerate(self.scenario.arms[1:], 1)
            for domain, intervention in self._interventions.items()
        ]
        table = pd.DataFrame(rows, columns=["arm", "domain", "Shift in θ", "Slope in θ a year"])
        return table.assign(eligible=self._eligible.mean())


def _check(fit: IrtFit, scenario: Scenario, settings: frozenset[str]) -> None:
    scenario.check_settings(settings)
    if fit.last_day == fit.first_day:
        raise refusal("This fit has one visit a subject, so it has no course over time.", "Choose another fit.")
    if fit.arms:
        fit.arms.known_control()
    for amount in (scenario.placebo, *(each for arm in scenario.arms for each in (arm.shift, arm.slope, arm.slowing))):
        if isinstance(amount, dict) and (unknown := set(amount) - set(fit.severities)):
            known = listing(filter(None, fit.severities)) or "none"
            raise refusal(f"There is no domain {listing(unknown)}.", f"The model has {known}.")
