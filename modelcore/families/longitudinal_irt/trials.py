"""Trials with clinic visits."""

from typing import Any, cast

from modelcore.families.longitudinal_irt.fitting import pose
from modelcore.families.longitudinal_irt.model import VisitFit, VisitSpec
from modelcore.irt.trials.analyses import QuestionnaireDesign
from modelcore.trials.design import starting_arms


class VisitDesign(QuestionnaireDesign):
    settings = QuestionnaireDesign.settings | {"visit_days"}
    pose = pose
    usual_effect = "slope"

    @staticmethod
    def starting_point(fit: VisitFit) -> dict[str, Any]:
        days = int(min(730, max(7, fit.last_day)))
        return {"arms": starting_arms(fit.arms, slowing=0.5), "days": days, "dropout": 0.15}

    def analysis_spec(self, shared: dict[str, Any]) -> VisitSpec:
        """The domains are those of the endpoint's items."""
        own = cast(VisitFit, self.model).spec
        return VisitSpec(interaction=own.interaction, random_slope=own.random_slope, **shared)
