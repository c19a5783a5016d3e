"""The mean equilibrium time (MET): how long an answer is remembered, in days."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from modelcore.common.types import Array, Values
from modelcore.irt.items import FittedItem
from modelcore.likelihood.predictor import Predictor
from modelcore.parameters.declaration import Parameter
from modelcore.parameters.random_effects import Effect

MetForm = Literal["linear", "constant", "power", "item", "none"]
MET_FORMS: dict[str, str] = {
    "linear": "MET linear in time",
    "constant": "Constant MET",
    "power": "MET a power of time",
    "item": "MET for each item",
    "none": "No Markov elements",
}


def _days(name: str, meaning: str) -> Parameter:
    return Parameter(name, "structural", meaning, "positive")


CONSTANT = _days("met", "Days that an answer is remembered")
AT_START = _days("met_start", "Days that an answer is remembered, on day 0")
POWER = Parameter("met_power", "structural", "Power of (1 + day) in MET")
SKEW = Parameter("box_cox", "variance", "Skew of MET between subjects")


@dataclass(frozen=True)
class Met:
    """log MET is a course over time, plus what the item adds, plus the subject's effect."""

    form: MetForm
    items: Sequence[FittedItem]
    last_day: float
    is_skewed: bool

    @property
    def at_end(self) -> Parameter:
        return _days("met_end", f"Days that an answer is remembered, on day {self.last_day:.0f}")

    @property
    def _of_course(self) -> list[Parameter]:
        by_form = {"linear": [AT_START, self.at_end], "constant": [CONSTANT], "power": [AT_START, POWER]}
        return by_form.get(self.form, [])

    @property
    def _of_items(self) -> list[Parameter]:
        items = self.items if self.form == "item" else ()
        return [_days(f"met[{item.name}]", f"Days that {item.title} is remembered") for item in items]

    @property
    def parameters(self) -> list[Parameter]:
        return [*self._of_course, *self._of_items, *([SKEW] if self.is_skewed else [])]

    @property
    def day_names(self) -> list[str]:
        """The parameters that are a MET."""
        return [parameter.name for parameter in self.parameters if parameter.scale == "positive"]

    @property
    def effect(self) -> Effect:
        return Effect("log_met", "log MET", skew=SKEW if self.is_skewed else None)

    def of_items(self, values: Values) -> list[Array | float]:
        """What each item adds to log MET."""
        return [np.log(values[parameter.name]) for parameter in self._of_items] or [0.0] * len(self.items)

    def course(self, values: Values, days: Array) -> Array | float:
        """A linear MET is flat before day 0 and after the last day."""
        parameters = [values[parameter.name] for parameter in self._of_course]
        if self.form == "linear":
            share = np.clip(days / self.last_day, 0, 1)
            return np.log(parameters[0] * (1 - share) + parameters[1] * share)
        if self.form == "power":
            return np.log(parameters[0]) + parameters[1] * np.log1p(np.maximum(days, 0))
        return np.log(parameters[0]) if parameters else 0.0

    def predictor(self, subject: Array, days: Array) -> Predictor:
        return Predictor(
            subject, self._of_course, partial(self.course, days=days), {self.effect.name: np.ones(len(days))}
        )
