"""Trials of a diary or of clinic visits, analysed by the item response model and by MMRM."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from modelcore.common.types import DAYS_A_YEAR, Array, Values
from modelcore.data.dataset import Dataset
from modelcore.irt.model import IrtFit, IrtSpec
from modelcore.irt.severity import Treatment
from modelcore.irt.trials.cohort import period_means, total_grid
from modelcore.irt.trials.simulation import QuestionnaireTrials
from modelcore.trials import design
from modelcore.trials.design import ARM, Analysis
from modelcore.trials.mmrm import mmrm
from modelcore.trials.scenario import Scenario


class QuestionnaireDesign(QuestionnaireTrials):
    """A family adds `pose`, and the spec and starting values of its analysis."""

    pose: Callable[..., Any]
    usual_effect: str  # what its analysis looks for when no arm has an effect

    def __init__(self, fit: IrtFit, scenario: Scenario) -> None:
        super().__init__(fit, scenario)
        end = "in the last 4 weeks" if self.is_diary else "at the last visit"
        self.analyses = {
            "model": Analysis("Item response model", "θ at the end"),
            "mmrm": Analysis("MMRM", f"Points of change {end}"),
        }

    @cached_property
    def _weights(self) -> dict[str, float]:
        """Of each domain's θ in an endpoint that spans two: the points that it is worth."""
        steps = {
            domain: sum(
                abs(np.diff(item.expected(self.values, theta + np.array([[0], [0.1]])).mean(axis=1))[0])
                for item in self._endpoint
                if item.domain == domain
            )
            for domain, theta in self._end_theta.items()
        }
        return {
            self.model.severities[domain].prefix: step / sum(steps.values()) for domain, step in steps.items() if step
        }

    def _contrasts(self, values: Values) -> Array:
        """Each arm's θ at the end, less the first arm's."""
        days, onset = self.scenario.days, self.scenario.onset
        courses = {"shift": 1 - 2 ** (-days / onset) if onset else 1, "time": days / DAYS_A_YEAR}
        return np.array(
            [
                sum(
                    weight * course * values.get(f"{prefix}{arm.name}:{kind}", 0)
                    for prefix, weight in self._weights.items()
                    for kind, course in courses.items()
                )
                for arm in self._arm_variables
            ]
        )

    def analysis_spec(self, shared: dict[str, Any]) -> IrtSpec:
        raise NotImplementedError

    def analysis_start(self, values: Values) -> Values:
        return values

    @cached_property
    def _spec(self) -> IrtSpec:
        kinds = {
            name.rpartition(":")[2]
            for name, effect in self._effects.items()
            if effect and name.startswith(tuple(self._weights))
        }
        effect = self.scenario.fitted_effect or (
            "both" if len(kinds) == 2 else {"shift": "shift", "time": "slope"}.get("".join(kinds), self.usual_effect)
        )
        # Entry by a noisy score makes totals regress to the mean, which looks like a placebo response.
        placebo = (
            effect != "slope"
            or bool(self.scenario.entry)
            or any(self.values[f"{prefix}placebo"] for prefix in self._weights)
        )
        treatment = Treatment(arm=ARM, effect=effect, placebo=placebo, gradual=self.scenario.onset > 0)
        onsets = [f"{prefix}onset" for prefix in self._weights if treatment.gradual and treatment.has_shift]
        shared = {
            "items": self._names, "items_from": self._fit.item_bank("The scenario's model"), "treatment": treatment,
            "references": {ARM: self.scenario.arms[0].name}, "fixed": dict.fromkeys(onsets, self.scenario.onset),
        }  # fmt: skip
        return self.analysis_spec(shared)

    def analyse(self, trial: Dataset) -> Array:
        results = np.full((2, len(self._arm_variables), 3), np.nan)
        people = trial.baseline_covariates
        varying = [name for name in self._covariates if people[name].nunique() > 1]
        spec = self._spec.model_copy(update={"covariates": tuple(varying)})
        start = self.analysis_start(self.values)
        if fit := design.refitted(type(self).pose, trial, spec, start):
            effects = [name for name in self._effects if name in fit.parameters]
            results[0] = design.figures_of(fit.estimates(lambda values: self._contrasts(values).T, effects))
        means = period_means(total_grid(trial, self._days, self._names), self._long)
        arms = people[ARM].cat.codes.to_numpy()[:, None] == np.arange(1, len(self.scenario.arms))
        with suppress(np.linalg.LinAlgError):
            terms = np.column_stack(
                [arms, np.ones(len(means)), *([means[:, 0] - means[:, 0].mean()] * int(np.ptp(means[:, 0]) > 0))]
            )
            estimates, errors, df = mmrm(means[:, 1:] - means[:, :1], terms)
            results[1] = np.column_stack([estimates, errors, np.full(len(errors), df)])[: arms.shape[1]]
        return results

    def truths(self) -> Array:
        """The MMRM's is the difference had everyone stayed."""
        last = [
            np.nanmean(period_means(self._reference_totals(arm), self._long)[:, -1])
            for arm in range(len(self.scenario.arms))
        ]
        return np.array([self._contrasts(self._effects), np.subtract(last[1:], last[0])])
