"""The IRT-Markov model of Germovsek et al. (2019): graded-response items, each a birth-death chain over time."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.families.irt_markov.met import CONSTANT, MET_FORMS, Met, MetForm
from modelcore.families.irt_markov.pooled import PooledResponse
from modelcore.families.irt_markov.response import MarkovResponse
from modelcore.families.irt_markov.simulation import MarkovAnswering
from modelcore.fits.fit import Fit
from modelcore.irt.model import IrtFit, IrtModel, IrtSpec
from modelcore.irt.response import Answering
from modelcore.likelihood.predictor import Predictor
from modelcore.likelihood.response import Response
from modelcore.parameters.declaration import Parameter
from modelcore.parameters.random_effects import RandomEffects


class DiarySpec(IrtSpec):
    model: Literal["irt-markov"] = "irt-markov"
    met: MetForm = "linear"
    box_cox: bool = False  # skews MET's random effect
    correlated: bool = False

    @model_validator(mode="after")
    def _box_cox_needs_met(self) -> Self:
        if self.box_cox and self.met == "none":
            raise ValueError("box_cox transforms MET, which a model without Markov elements does not have")
        return self

    @property
    def title(self) -> str:
        extras = {"Box-Cox": self.box_cox, "correlated effects": self.correlated}
        return ", ".join([MET_FORMS[self.met], *filter(extras.get, extras), *self.qualifiers])


class DiaryModel(IrtModel):
    """Without Markov elements, it is the item response model that it extends."""

    has_symptom_events = True

    spec: DiarySpec

    @property
    def has_memory(self) -> bool:
        return self.spec.met != "none"

    @property
    def packs_log_gaps(self) -> bool:
        return self.has_memory

    @property
    def met(self) -> Met:
        return Met(self.spec.met, self.items, self.last_day, self.spec.box_cox)

    @property
    def other_parameters(self) -> list[Parameter]:
        return self.met.parameters

    @property
    def random_effects(self) -> RandomEffects:
        """MET's comes first in Λ, so that runs of nodes share it."""
        of_severity = self.severities[""].effects(self.typical_slope)
        of_met = [self.met.effect] if self.has_memory else []
        effects, shown = [*of_met, *of_severity], [effect.name for effect in (*of_severity, *of_met)]
        return RandomEffects(effects, self.spec.correlated, self.vanishing(effects), shown_order=shown)

    def predictors(self, domain: str, subject: Array, variables: Array, days: Array) -> list[Predictor]:
        predictors = super().predictors(domain, subject, variables, days)
        return [*predictors, self.met.predictor(subject, days)] if self.has_memory else predictors

    def response(self, domain: str, rows: Dataset, predictors: list[Predictor], known: Values | None) -> Response:
        if not self.has_memory:
            return super().response(domain, rows, predictors, known)
        if known is not None and self.spec.met != "item" and not np.isnan(rows.scores).any():
            return PooledResponse(rows, predictors, self.items, self.codes(rows), known)
        return MarkovResponse(rows, predictors, self.items, self.codes(rows), self.met, with_gaps=known is None)

    def tolerances(self, rows: Dataset) -> Array:
        """With many answers, rules differ by the spline's ripple and no longer by their own error."""
        return 1.5e-4 + 2e-7 * np.diff(rows.starts) * len(self.items)

    def answering(self, domain: str, values: Values, rows: Dataset, bounds: Sequence[Array]) -> Answering:
        if not self.has_memory:
            return super().answering(domain, values, rows, bounds)
        return MarkovAnswering(self.items, self.met, values, rows, bounds)


class DiaryFit(DiaryModel, IrtFit):
    def restrictions_within(self, larger: Fit) -> dict[str, float | None] | None:
        """A constant MET is any other form with all its METs equal."""
        restrictions = super().restrictions_within(larger)
        if restrictions is not None and isinstance(larger, DiaryFit) and self.spec.met == "constant":
            restrictions |= dict.fromkeys(larger.met.day_names, restrictions.pop(CONSTANT.name))
        return restrictions

    def tied_within(self, larger: Fit) -> list[str]:
        estimates_one = self.spec.met == "constant" and CONSTANT.name not in self.spec.fixed
        return larger.met.day_names if estimates_one and isinstance(larger, DiaryFit) else []
