"""Simulated patients who answer a questionnaire on a trial's schedule."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from modelcore.common.arrays import ratio
from modelcore.common.errors import refusal
from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.irt.model import IrtFit
from modelcore.trials.design import ARM, arm_column
from modelcore.trials.scenario import Scenario

RUN_IN = 7  # days of a diary up to day 0, whose mean is the baseline
_MOST_VISITS = 24


def schedule(scenario: Scenario, is_diary: bool) -> Array:
    if is_diary:
        return np.arange(1.0 - RUN_IN, scenario.days + 1)
    visits = max(1, round(scenario.days / scenario.visit_days)) if scenario.visit_days else 4
    if visits > _MOST_VISITS:
        raise refusal(
            f"The trial would have {visits} visits; the limit is {_MOST_VISITS}.", "Space them further apart."
        )
    return np.unique(np.linspace(0, scenario.days, visits + 1).round())


class Cohort(NamedTuple):
    """Nobody has dropped out of it."""

    days: Array
    rows: Dataset
    recorded: Array  # patients × days

    @classmethod
    def simulate(
        cls,
        model: IrtFit,
        scenario: Scenario,
        values: Values,
        people: pd.DataFrame,
        arms: Array,
        generator: np.random.Generator,
    ) -> "Cohort":
        """The generator's first draws are the patients' random effects."""
        days = schedule(scenario, model.time_unit == "days")
        recorded = (generator.spawn(1)[0].random((len(arms), len(days))) < scenario.compliance) | (days == 0)
        subject, visit = np.nonzero(recorded)
        rows = model.blank(people.assign(**{ARM: arm_column(scenario, arms)}), subject, days[visit])
        return cls(days, model.with_codes(rows, next(model.replicates(values, rows, [generator]))), recorded)

    def totals(self, names: list[str]) -> Array:
        return total_grid(self.rows, self.days, names)


def total_grid(rows: Dataset, days: Array, names: list[str]) -> Array:
    """Patients × days; NaN where nothing was recorded."""
    grid = np.full((len(rows.subject_ids), len(days)), np.nan)
    grid[rows.subject, np.searchsorted(days, rows.days)] = rows.scores @ np.array(
        [item.name in names for item in rows.items], np.float32
    )
    return grid


def periods(days: Array, length: int) -> Array:
    """Each day's period of so many days, and 0 up to baseline. Visits further apart are periods of their own."""
    return np.unique(np.maximum(np.ceil(days / length), 0), return_inverse=True)[1]


def period_means(grid: Array, period: Array) -> Array:
    members = 1.0 * (period[:, None] == np.arange(period[-1] + 1))
    return ratio(np.nan_to_num(grid) @ members, np.isfinite(grid) @ members)
