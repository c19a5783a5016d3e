"""The IRT-Markov model of Germovsek et al. (2019): graded-response items, each a birth-death chain over time."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from modelcore.common.types import DAYS_A_YEAR, Array, Values
from modelcore.data.dataset import Dataset
from modelcore.families.irt_markov.likelihood import DiaryLikelihood
from modelcore.families.irt_markov.met import MET_FORMS, Met, MetForm
from modelcore.families.irt_markov.pooled import PooledLikelihood
from modelcore.families.irt_markov.simulation import simulate
from modelcore.fits.fit import Fit
from modelcore.irt.model import IrtFit, IrtModel, IrtSpec
from modelcore.irt.severity import Severity
from modelcore.parameters.blocks import RandomEffects
from modelcore.parameters.variables import matrix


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
        extras = ["Box-Cox"] * self.box_cox + ["correlated effects"] * self.correlated
        return ", ".join([MET_FORMS[self.met], *extras, *self.qualifiers])


class DiaryModel(IrtModel):
    packs_log_gaps = True
    has_symptom_events = True

    spec: DiarySpec

    @property
    def severity(self) -> Severity:
        return self.severities[""]

    @property
    def has_memory(self) -> bool:
        return self.spec.met != "none"

    @property
    def met(self) -> Met:
        return Met(self.spec.met, [item.name for item in self.items], self.last_day)

    @property
    def random_effects(self) -> RandomEffects:
        memory = {} if self.spec.met == "none" else {"log_met": 1.0}
        severity = {"intercept": 1.0, "slope": DAYS_A_YEAR / (self.last_day - self.first_day)}
        standard = () if self.severity.anchored else ("intercept",)
        return RandomEffects(memory | severity, self.spec.fixed, self.spec.correlated, standard, [*severity, *memory])

    def likelihood(self, rows: Dataset, frozen_items: bool = True) -> DiaryLikelihood:
        return DiaryLikelihood(
            rows, self.codes(rows), self.items, self.severity, self.met, self.spec.box_cox, frozen_items
        )

    def likelihood_given(self, rows: Dataset, item_values: Values) -> DiaryLikelihood:
        if self.spec.met == "item" or np.isnan(rows.scores).any():
            return self.likelihood(rows)
        return PooledLikelihood(
            rows, self.codes(rows), self.items, self.severity, self.met, self.spec.box_cox, item_values
        )

    def replicates(self, values: Values, rows: Dataset, generators: Sequence[np.random.Generator]) -> Iterator[Array]:
        means = self.severity.mean(values, matrix(self.variables, rows.covariates), rows.days)
        return simulate(self.items, self.met, values, means, self.random_effects, rows, generators)


class DiaryFit(DiaryModel, IrtFit):
    def meanings(self) -> dict[str, str]:
        return (
            super().meanings()
            | {f"met[{item.name}]": f"Days that {item.title} is remembered" for item in self.items}
            | {
                "met": "Days that an answer is remembered",
                "met_start": "Days that an answer is remembered, on day 0",
                "met_end": f"Days that an answer is remembered, on day {self.last_day:.0f}",
                "met_power": "Power of (1 + day) in MET",
                "box_cox": "Skew of MET between subjects",
                "sd[log_met]": "Spread of log MET between subjects",
            }
        )

    def restrictions_within(self, larger: Fit) -> dict[str, float | None] | None:
        own = super().restrictions_within(larger)
        if own is not None and isinstance(larger, DiaryFit) and "met" in own:
            own |= dict.fromkeys(larger.met.positive_names, own.pop("met"))
        return own

    def tied_within(self, larger: Fit) -> list[str]:
        estimates_one = "met" in self.parameters and "met" not in self.held
        return larger.met.positive_names if estimates_one and isinstance(larger, DiaryFit) else []
