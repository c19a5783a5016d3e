"""The mean equilibrium time (MET): how long an answer is remembered, in days."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.special import exprel, hyp1f1

from modelcore.common.types import Array, Values

MetForm = Literal["linear", "constant", "power", "item", "none"]
MET_FORMS: dict[str, str] = dict(
    zip(
        get_args(MetForm),
        ("MET linear in time", "Constant MET", "MET a power of time", "MET for each item", "No Markov elements"),
        strict=True,
    )
)


@dataclass(frozen=True)
class Met:
    """log MET = the item's level + a course over time, which has one shape parameter at most + the subject's effect."""

    form: MetForm
    items: Sequence[str]
    last_day: float

    @property
    def positive_names(self) -> list[str]:
        by_form = {"linear": ["met_start", "met_end"], "constant": ["met"], "power": ["met_start"], "none": []}
        return by_form.get(self.form, [f"met[{item}]" for item in self.items])

    @property
    def signed_names(self) -> list[str]:
        return ["met_power"] if self.form == "power" else []

    def levels(self, values: Values) -> list[Array | float]:
        if self.form == "none":
            return [0.0] * len(self.items)
        names = self.positive_names if self.form == "item" else self.positive_names[:1] * len(self.items)
        return [np.log(values[name]) for name in names]

    def shape(self, values: Values) -> list[Array | float]:
        if self.form == "linear":
            return [np.log(values["met_end"] / values["met_start"])]
        return [values[name] for name in self.signed_names]

    def course(self, shapes: Array, days: Array) -> Array:
        """Points × days, for points × shape parameters."""
        if self.form == "linear":
            share = np.clip(days / self.last_day, 0, 1)
            return np.log(1 - share + np.exp(shapes) * share)
        return shapes.sum(axis=1, keepdims=True) * np.log1p(np.maximum(days, 0))


def box_cox(effect: Array, power: float) -> Array:
    """Beyond e^±40, a MET means "never changes" or "forgets at once" to machine precision."""
    return np.clip(effect * exprel(np.minimum(power * effect, 40)), -40, 40)


def box_cox_derivatives(effect: Array, power: float) -> tuple[Array, Array, Array, Array, Array]:
    """In the effect u and the power λ: ∂u, ∂λ, ∂u∂u, ∂u∂λ, ∂λ∂λ. Kummer's function keeps them exact at λ = 0."""
    x = np.minimum(power * effect, 40)
    growth = np.exp(x)
    return growth, effect**2 * hyp1f1(2, 3, x) / 2, power * growth, effect * growth, effect**3 * hyp1f1(3, 4, x) / 3
