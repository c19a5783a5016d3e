"""What a scenario's placebo and arms add to severity."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Array
from modelcore.irt.severity import built_up, years_treated
from modelcore.trials.scenario import Scenario, in_domain

_FURTHEST = 6.0  # in θ


class Intervention(NamedTuple):
    """In one domain's θ. Arrays have a value for each arm, and 0 for the control."""

    placebo: float
    shifts: Array
    slopes: Array
    onset: float | None

    @classmethod
    def of(
        cls, scenario: Scenario, domain: str, end_theta: Array, progression: float, total: Callable[[Array], Array]
    ) -> "Intervention":
        """`end_theta` are untreated patients' severities at the end, and `progression` their mean change a year. An
        amount in points is a difference in their expected `total` there."""
        grid = np.linspace(end_theta.min() - 2 * _FURTHEST, end_theta.max() + 2 * _FURTHEST, 1501)
        curve, years = total(grid), scenario.days / DAYS_A_YEAR

        def in_theta(amount: float, after: float) -> float:
            if scenario.unit == "theta" or amount == 0:
                return amount

            def excess(step: float) -> float:
                before, moved = (np.interp(end_theta + after + move, grid, curve).mean() for move in (0, step))
                return float(moved - before - amount)

            if excess(-_FURTHEST) * excess(_FURTHEST) > 0:
                raise refusal(
                    f"The total cannot move by {amount:g} points in these patients.", "Choose a smaller effect."
                )
            return float(brentq(excess, -_FURTHEST, _FURTHEST, xtol=1e-9))

        placebo = in_theta(in_domain(scenario.placebo, domain), 0)
        shifts = [in_theta(in_domain(arm.shift, domain), placebo) for arm in scenario.arms]
        slopes = [
            in_theta(in_domain(arm.slope, domain) * years, placebo + shift) / years
            - in_domain(arm.slowing, domain) * progression
            for arm, shift in zip(scenario.arms, shifts, strict=True)
        ]
        return cls(placebo, np.array(shifts), np.array(slopes), scenario.onset or None)

    def at(self, arms: Array, days: Array, strength: float = 1.0) -> Array:
        """`strength` multiplies the arms' effects, and not the placebo's."""
        shift = self.placebo + strength * self.shifts[arms]
        return shift * built_up(days, self.onset) + strength * self.slopes[arms] * years_treated(days)
