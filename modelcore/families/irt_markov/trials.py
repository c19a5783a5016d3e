"""Trials with a daily diary."""

from typing import Any, cast

import numpy as np

from modelcore.common.types import Values
from modelcore.families.irt_markov.fitting import pose
from modelcore.families.irt_markov.model import DiaryFit, DiarySpec
from modelcore.irt.trials.analyses import QuestionnaireDesign
from modelcore.trials.design import starting_arms


class DiaryDesign(QuestionnaireDesign):
    pose = pose
    usual_effect = "shift"

    @staticmethod
    def starting_point(fit: DiaryFit) -> dict[str, Any]:
        """A shift, because a slope near zero leaves nothing to slow."""
        points = round(sum(item.highest - item.lowest for item in fit.items) / 51, 1)
        arms = starting_arms(fit.arms, shift=round(-0.7 * points, 2))
        course = {
            "days": int(np.clip(fit.last_day, 7, 84)),
            "onset": 7,
            "placebo": -points,
            "responder_points": 2 * points,
        }
        return course | {"arms": arms, "compliance": 0.9, "dropout": 0.1}

    def analysis_spec(self, shared: dict[str, Any]) -> DiarySpec:
        own = cast(DiaryFit, self.model).spec
        return DiarySpec(met=own.met, box_cox=own.box_cox, correlated=own.correlated, **shared)

    def analysis_start(self, values: Values) -> Values:
        """A linear MET ends on the trial's last day, not on that of the fit."""
        if "met_end" not in values:
            return values
        end = np.interp(self.scenario.days, [0, self.model.last_day], [values["met_start"], values["met_end"]])
        return values | {"met_end": end}
