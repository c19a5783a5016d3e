"""The longitudinal IRT model of Zou et al. (2022): graded-response items on one or two correlated severities."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Array
from modelcore.common.words import counted, listing
from modelcore.data.dataset import Dataset
from modelcore.data.groups import as_groups
from modelcore.data.mapping import DAYS_IN
from modelcore.irt.model import IrtFit, IrtModel, IrtSpec
from modelcore.parameters.random_effects import RandomEffects


class VisitSpec(IrtSpec):
    model: Literal["longitudinal-irt"] = "longitudinal-irt"
    domains: dict[str, tuple[str, ...]] = {}  # the user's own, with their items; else the questionnaire's
    parts: tuple[str, ...] = ()  # the domains to fit; else all
    interaction: bool = True
    random_slope: bool = True
    until: str | None = None  # a column with the start of therapy; later visits are left out
    complete_visits: bool = False  # only visits with every item of the dataset answered
    keep: dict[str, tuple[str, ...]] = {}  # only these groups of these columns
    method: Literal["ml", "bayes"] = "ml"
    chains: int = Field(2, ge=2, le=16)
    warmup: int = Field(200, ge=20, le=5000)
    draws: int = Field(1000, ge=20, le=10_000)  # in each chain
    seed: int = Field(0, ge=0, lt=2**63)

    @property
    def title(self) -> str:
        parts = self.parts or tuple(self.domains)
        words = [f"{parts[0]} alone" if len(parts) == 1 else " and ".join(parts) or "All items"]
        extras = {
            "no interaction": not self.interaction,
            "no random slope": not self.random_slope,
            f"until {self.until}": self.until,
            "selected visits": self.keep or self.complete_visits,
            "MCMC": self.method == "bayes",
        }
        return ", ".join([*words, *self.qualifiers, *filter(extras.get, extras)])

    def domain_items(self, data: Dataset) -> dict[str, list[str]]:
        """The domains that could be fitted, before `parts` chooses among them."""
        if self.domains:
            return {name: [item.name for item in data.select(items).items] for name, items in self.domains.items()}
        names = dict.fromkeys(item.domain for item in data.items)
        return {name: [item.name for item in data.items if item.domain == name] for name in names}

    def selection(self, data: Dataset) -> tuple[Array, list[str]]:
        usable, notes = super().selection(data)
        rules = {
            f"{name} is not {listing(groups)}": _in_groups(data, name, groups) for name, groups in self.keep.items()
        }
        if self.complete_visits:
            rules["an item is unanswered"] = np.asarray(np.isfinite(data.scores).all(axis=1))
        if self.until:
            rules[f"they follow {self.until}"] = _before(data, self.until)
        for reason, kept in rules.items():
            if lost := (usable & ~kept).sum():
                notes.append(f"{counted(lost, 'visit')} left out because {reason}.")
            usable = usable & kept
        return usable, notes


def _in_groups(data: Dataset, column: str, groups: Sequence[str]) -> Array:
    return as_groups(data.covariate(column)).isin(groups).to_numpy()


def _before(data: Dataset, column: str) -> Array:
    """The column is a 0/1 mark of the visits on therapy, or its start as a date or a time. Empty means never."""
    values, mapping = data.covariate(column), data.about.mapping
    if isinstance(values.dtype, pd.CategoricalDtype):
        raise refusal("It holds text.", "Choose a column of times, dates, or 0 and 1.", column=column)
    if data.varies_within_subjects(column):
        if not values.dropna().isin([0, 1]).all():
            raise refusal("It changes within a subject.", "Give one start a subject, or 0 and 1.", column=column)
        return ~(values == 1).groupby(data.subject).cummax().to_numpy()
    if mapping.time_unit != "dates" and mapping.baseline == "first_answer":
        raise refusal("Its times cannot be placed, as baseline was moved at import.", "Use 0 and 1.", column=column)
    start = values - (values >= 1) if mapping.baseline == "day_one" else values
    return ~(data.days > start.to_numpy() * DAYS_IN.get(mapping.time_unit or "", 1.0) + 1e-3)


class VisitModel(IrtModel):
    time_unit = "years"

    spec: VisitSpec

    @property
    def usual_day(self) -> float:
        return min(self.last_day, DAYS_A_YEAR)

    @property
    def random_effects(self) -> RandomEffects:
        has_slope = self.spec.random_slope and all(severity.time_name for severity in self.severities.values())
        typical_slope = self.typical_slope if has_slope else None
        effects = [effect for severity in self.severities.values() for effect in severity.effects(typical_slope)]
        return RandomEffects(effects, correlated=True, vanishing=self.vanishing(effects))


class VisitFit(VisitModel, IrtFit):
    """Its fields are those of its two parents."""
