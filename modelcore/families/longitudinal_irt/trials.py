"""Trials with clinic visits."""

from typing import Any, cast

import numpy as np

from modelcore.common.errors import refusal
from modelcore.common.types import Array
from modelcore.families.longitudinal_irt.fitting import pose
from modelcore.families.longitudinal_irt.model import VisitFit, VisitSpec
from modelcore.irt.trials.analyses import QuestionnaireDesign
from modelcore.trials.design import starting_arms

_USUAL_VISITS, _MOST_VISITS = 4, 24


class VisitDesign(QuestionnaireDesign):
    settings = QuestionnaireDesign.settings | {"visit_days"}
    pose = pose
    usual_effect = "slope"

    @staticmethod
    def starting_point(fit: VisitFit) -> dict[str, Any]:
        days = int(min(730, max(7, fit.last_day)))
        return {"arms": starting_arms(fit.arms, slowing=0.5), "days": days, "dropout": 0.15}

    def schedule(self) -> Array:
        days, gap = self.scenario.days, self.scenario.visit_days
        visits = max(1, round(days / gap)) if gap else _USUAL_VISITS
        if visits > _MOST_VISITS:
            raise refusal(
                f"The trial would have {visits} visits; the limit is {_MOST_VISITS}.", "Space them further apart."
            )
        return np.unique(np.linspace(0, days, visits + 1).round())

    def analysis_spec(self, shared: dict[str, Any]) -> VisitSpec:
        """The domains are those of the endpoint's items."""
        fitted = cast(VisitFit, self.fit).spec
        return VisitSpec(interaction=fitted.interaction, random_slope=fitted.random_slope, **shared)
