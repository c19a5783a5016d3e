"""Trials with a daily diary."""

from typing import Any, cast

import numpy as np

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Values
from modelcore.families.irt_markov.fitting import pose
from modelcore.families.irt_markov.met import AT_START
from modelcore.families.irt_markov.model import DiaryFit, DiarySpec
from modelcore.irt.trials.analyses import QuestionnaireDesign
from modelcore.trials.design import starting_arms

_RUN_IN = 7  # days up to day 0, whose mean is the baseline
_EXACT_POINTS = 51


class DiaryDesign(QuestionnaireDesign):
    pose = pose
    usual_effect = "shift"
    shown_period, analysed_period = 7, 28
    last_period = "in the last 4 weeks"

    @staticmethod
    def starting_point(fit: DiaryFit) -> dict[str, Any]:
        """A shift, because a slope near zero leaves nothing to slow."""
        points = round(sum(item.highest - item.lowest for item in fit.items) / _EXACT_POINTS, 1)
        return {
            "days": int(np.clip(fit.last_day, 7, 84)),
            "onset": 7,
            "placebo": -points,
            "responder_points": 2 * points,
            "arms": starting_arms(fit.arms, shift=round(-0.7 * points, 2)),
            "compliance": 0.9,
            "dropout": 0.1,
        }

    def schedule(self) -> Array:
        if self.scenario.days > 26 * self.analysed_period:
            raise refusal("A diary trial can last two years at most.", "Shorten it.")
        return np.arange(1.0 - _RUN_IN, self.scenario.days + 1)

    def analysis_spec(self, shared: dict[str, Any]) -> DiarySpec:
        fitted = cast(DiaryFit, self.fit).spec
        return DiarySpec(met=fitted.met, box_cox=fitted.box_cox, correlated=fitted.correlated, **shared)

    def analysis_start(self, values: Values) -> Values:
        """A linear MET ends on the trial's last day, not on that of the fit."""
        met = cast(DiaryFit, self.fit).met
        if met.form != "linear":
            return values
        ends = [values[AT_START.name], values[met.at_end.name]]
        return values | {met.at_end.name: np.interp(self.scenario.days, [0, met.last_day], ends)}
