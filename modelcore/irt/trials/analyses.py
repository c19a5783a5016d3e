"""Trials of a diary or of clinic visits, analysed by the item response model and by MMRM."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.irt.model import IrtFit, IrtSpec
from modelcore.irt.severity import Severity, Treatment
from modelcore.irt.trials.cohort import period_means, periods, total_grid
from modelcore.irt.trials.simulation import QuestionnaireTrials
from modelcore.trials import design
from modelcore.trials.design import ARM, Analysis
from modelcore.trials.mmrm import mmrm
from modelcore.trials.scenario import Scenario


class QuestionnaireDesign(QuestionnaireTrials):
    """A family adds `pose`, and the spec and starting values of its analysis."""

    pose: Callable[..., Any]
    usual_effect: str  # what its analysis looks for when no arm has an effect
    last_period = "at the last visit"

    def __init__(self, fit: IrtFit, scenario: Scenario) -> None:
        super().__init__(fit, scenario)
        self._analysed_periods = periods(self._days, self.analysed_period)
        self.analyses = {
            "model": Analysis("Item response model", "θ at the end"),
            "mmrm": Analysis("MMRM", f"Points of change {self.last_period}"),
        }

    def analysis_spec(self, shared: dict[str, Any]) -> IrtSpec:
        raise NotImplementedError

    def analysis_start(self, values: Values) -> Values:
        return values

    @cached_property
    def _weights(self) -> dict[str, float]:
        """Of each domain's θ in the endpoint: its share of the points that a step in θ is worth."""
        points = dict.fromkeys((item.domain for item in self._endpoint), 0.0)
        for item in self._endpoint:
            before, after = (
                item.expected(self.values, self._end_theta[item.domain] + step).mean() for step in (0, 0.1)
            )
            points[item.domain] += abs(after - before)
        return {domain: worth / sum(points.values()) for domain, worth in points.items()}

    @cached_property
    def _spec(self) -> IrtSpec:
        scenario, interventions = self.scenario, [self._interventions[domain] for domain in self._weights]
        has_shift = any(each.shifts.any() for each in interventions)
        has_slope = any(each.slopes.any() for each in interventions)
        true_effect = "both" if has_shift and has_slope else "shift" if has_shift else "slope" if has_slope else None
        effect = scenario.fitted_effect or true_effect or self.usual_effect
        # Entry by a noisy score makes totals regress to the mean, which looks like a placebo response.
        placebo = effect != "slope" or bool(scenario.entry) or any(each.placebo for each in interventions)
        treatment = Treatment(arm=ARM, effect=effect, placebo=placebo, gradual=scenario.onset > 0)
        severities = [
            Severity(prefix=self.fit.severities[domain].prefix, treatment=treatment) for domain in self._weights
        ]
        shared = {
            "items": self._endpoint_names,
            "items_from": self.fit.item_bank("The scenario's model"),
            "treatment": treatment,
            "control": scenario.arms[0].name,
            "fixed": {onset.name: scenario.onset for severity in severities for onset in severity.shapes},
        }
        return self.analysis_spec(shared)

    def analyse(self, trial: Dataset) -> Array:
        return np.array([self._by_the_model(trial), self._by_mmrm(trial)])

    def _unknown(self) -> Array:
        return np.full((len(self.scenario.arms) - 1, 3), np.nan)

    def _by_the_model(self, trial: Dataset) -> Array:
        people = trial.baseline_covariates
        spec = self._spec.model_copy(
            update={"covariates": tuple(name for name in self._columns if people[name].nunique() > 1)}
        )
        fit = design.refitted(type(self.fit), partial(type(self).pose, trial, spec), self._start)
        if fit is None:
            return self._unknown()
        # A row of variables for each arm, at the covariates' zero. The contrasts do not depend on those.
        arms = np.array([[each.level == arm.name for each in fit.variables] for arm in self.scenario.arms], float)
        end = np.array(float(self.scenario.days))

        def differences(values: Values) -> Array:
            values = {name: column[:, None] for name, column in values.items()}
            theta = sum(
                weight * fit.severities[domain].mean(values, arms, end) for domain, weight in self._weights.items()
            )
            return np.subtract(theta, np.asarray(theta)[:, :1])[:, 1:]

        of_arms = [each.name for each in fit.declared() if each.role == "treatment"]
        return design.figures_of(fit.estimates(differences, of_arms))

    @cached_property
    def _start(self) -> Values:
        """By identity, so a covariate starts from the fit's value only where the trial codes it alike."""
        values = self.analysis_start(self.values)
        start = {parameter.identity: values[parameter.name] for parameter in self.fit.declared()}
        for domain, intervention in self._interventions.items():
            placebo = Severity(prefix=self.fit.severities[domain].prefix, time_name=None, treatment=Treatment(arm=ARM))
            start[placebo.terms[0].coefficient.identity] = intervention.placebo
        return start

    def _by_mmrm(self, trial: Dataset) -> Array:
        means = period_means(total_grid(trial, self._days, self._endpoint_names), self._analysed_periods)
        arms = trial.baseline_covariates[ARM].cat.codes.to_numpy()[:, None] == np.arange(1, len(self.scenario.arms))
        baseline = [means[:, 0] - means[:, 0].mean()] if np.ptp(means[:, 0]) > 0 else []
        try:
            terms = np.column_stack([arms, np.ones(len(means)), *baseline])
            estimates, errors, degrees_of_freedom = mmrm(means[:, 1:] - means[:, :1], terms)
        except np.linalg.LinAlgError:
            return self._unknown()
        return np.column_stack([estimates, errors, np.full(len(errors), degrees_of_freedom)])[: arms.shape[1]]

    def truths(self) -> Array:
        """The MMRM's is the difference had everyone stayed."""
        arms, end = np.arange(len(self.scenario.arms)), np.array(float(self.scenario.days))
        theta = np.sum(
            [weight * self._interventions[domain].at(arms, end) for domain, weight in self._weights.items()], axis=0
        )
        points = np.array(
            [
                np.nanmean(period_means(self._reference_totals(arm), self._analysed_periods)[:, -1])
                for arm in arms.tolist()
            ]
        )
        return np.array([theta[1:] - theta[0], points[1:] - points[0]])
