"""The longitudinal IRT model of Zou et al. (2022): graded-response items on one or two correlated severities."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Array, Values
from modelcore.common.words import counted, listing
from modelcore.data.dataset import Dataset
from modelcore.data.groups import as_groups
from modelcore.data.mapping import DAYS_IN
from modelcore.families.longitudinal_irt.domain import Domain
from modelcore.families.longitudinal_irt.likelihood import VisitLikelihood
from modelcore.irt.model import IrtFit, IrtModel, IrtSpec
from modelcore.parameters.blocks import RandomEffects
from modelcore.parameters.variables import matrix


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
        words += (
            self.qualifiers
            + ["no interaction"] * (not self.interaction)
            + ["no random slope"] * (not self.random_slope)
        )
        words += [f"until {self.until}"] * bool(self.until) + ["selected visits"] * bool(
            self.keep or self.complete_visits
        )
        return ", ".join(words + ["MCMC"] * (self.method == "bayes"))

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
            notes += (
                [f"{counted(lost, 'visit')} left out because {reason}."] if (lost := (usable & ~kept).sum()) else []
            )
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
    start = values - (values >= 1) * (mapping.baseline == "day_one")
    return ~(data.days > start.to_numpy() * DAYS_IN.get(mapping.time_unit or "", 1.0) + 1e-3)


class VisitModel(IrtModel):
    time_unit = "years"

    spec: VisitSpec

    @property
    def usual_day(self) -> float:
        return min(self.last_day, DAYS_A_YEAR)

    @property
    def has_slope(self) -> bool:
        return self.spec.random_slope and all(severity.time_name for severity in self.severities.values())

    @property
    def random_effects(self) -> RandomEffects:
        own = {"intercept": 1.0} | ({"slope": DAYS_A_YEAR / (self.last_day - self.first_day)} if self.has_slope else {})
        typical = {each.prefix + effect: sd for each in self.severities.values() for effect, sd in own.items()}
        standard = [f"{each.prefix}intercept" for each in self.severities.values() if not each.anchored]
        return RandomEffects(typical, self.spec.fixed, correlated=True, standard=standard)

    def likelihood(self, rows: Dataset, frozen_items: bool = True) -> VisitLikelihood:
        codes = self.codes(rows)
        positions = [np.flatnonzero([item.domain == name for item in self.items]) for name in self.severities]
        domains = [
            Domain(rows, codes[own], self.items_of(name), severity)
            for (name, severity), own in zip(self.severities.items(), positions, strict=True)
        ]
        return VisitLikelihood(domains, positions, self.has_slope)

    def replicates(self, values: Values, rows: Dataset, generators: Sequence[np.random.Generator]) -> Iterator[Array]:
        """An answer is the number of thresholds below a·θ plus logistic noise."""
        variables, random = matrix(self.variables, rows.covariates), self.random_effects
        means = np.array([severity.mean(values, variables, rows.days) for severity in self.severities.values()])
        courses = np.array([np.ones(len(rows.days)), rows.days / DAYS_A_YEAR])[: 1 + self.has_slope]
        items = [
            (
                list(self.severities).index(item.domain),
                values[item.slope_name],
                item.thresholds(values)[:, None].astype(np.float32),
            )
            for item in self.items
        ]
        unanswered = np.isnan(rows.scores.T)
        for generator in generators:
            effects = random.draw(values, len(rows.subject_ids), generator)[:, rows.subject]
            theta = (means + (effects.reshape(len(means), *courses.shape) * courses).sum(axis=1)).astype(np.float32)
            codes = np.empty(unanswered.shape, np.int8)
            for out, (domain, slope, thresholds) in zip(codes, items, strict=True):
                chance = generator.random(len(out), np.float32) + np.float32(2**-26)
                (np.log(chance / (1 + 2**-23 - chance)) + slope * theta[domain] > thresholds).view(np.int8).sum(
                    axis=0, dtype=np.int8, out=out
                )
            codes[unanswered] = -1
            yield codes


class VisitFit(VisitModel, IrtFit):
    """Its fields are those of its two parents."""
