"""The structure of an item response model, and how a spec and a dataset give one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Protocol, Self, cast

import numpy as np
import pandas as pd
from pydantic import field_validator

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Frozen, Values
from modelcore.common.words import counted, listing
from modelcore.data.arms import Arms
from modelcore.data.dataset import Dataset, Description, Item, simulated_ids
from modelcore.data.mapping import Mapping
from modelcore.estimation.marginal import posterior_at
from modelcore.estimation.problem import Estimand, Likelihood
from modelcore.fits.fit import Fit, Spec
from modelcore.irt.items import FittedItem, ItemBank
from modelcore.irt.severity import Severity, Treatment
from modelcore.parameters.blocks import RandomEffects
from modelcore.parameters.variables import Variable, coarsened, complete_rows, includes, levels_of


class IrtSpec(Spec):
    items: tuple[str, ...] | None = None  # all of the dataset's, if left out
    items_from: ItemBank | str | None = None  # a fit, or the name of a published model
    treatment: Treatment | None = None

    @field_validator("items_from", mode="before")
    @classmethod
    def _bank_of_fit(cls, source: Any) -> Any:
        return source.item_bank("The earlier fit") if isinstance(source, IrtFit) else source

    @property
    def columns(self) -> list[str]:
        return [*self.covariates, *([self.treatment.arm] if self.treatment else [])]

    def arms_among(self, variables: Sequence[Variable]) -> Arms | None:
        column = next((variable.column for variable in variables if variable.role == "arm"), None)
        return Arms.of(column, levels_of(variables, column), self.control, self.references) if column else None

    def selection(self, data: Dataset) -> tuple[Array, list[str]]:
        """The rows that may be used, and notes on the others."""
        return complete_rows(data.covariates, [str(data.covariate(name).name) for name in self.columns], data.subject)

    @property
    def qualifiers(self) -> list[str]:
        """What sets this spec apart from the default one, in a few words each."""
        words = [f"with {listing(self.covariates, 3)}"] if self.covariates else []
        if self.treatment:
            effect = "shift and slope" if self.treatment.effect == "both" else self.treatment.effect
            words.append(f"{'gradual ' * self.treatment.gradual}{effect} by {self.treatment.arm}")
        words += [counted(len(self.items), "item")] if self.items else []
        words += ["borrowed items"] if self.items_from else []
        return words + ([f"{listing(self.fixed, 2)} fixed"] if self.fixed else [])


class Predicting(Protocol):
    """What an item response model's Conditional offers besides."""

    def predictions(self, effects: Array) -> Array: ...


class IrtModel(Frozen):
    packs_log_gaps: ClassVar[bool] = False  # its likelihood takes the gaps between thresholds, not the thresholds
    time_unit: ClassVar[str] = "days"  # of its figures' axes, and for nothing else
    has_symptom_events: ClassVar[bool] = False  # its totals come often enough for runs of bad days

    spec: IrtSpec
    instrument: str
    items: tuple[FittedItem, ...]
    severities: dict[str, Severity]  # by domain
    first_day: float
    last_day: float

    @property
    def variables(self) -> tuple[Variable, ...]:
        return next(iter(self.severities.values())).variables

    @property
    def usual_day(self) -> float:
        """The day on which effects are shown at first."""
        return self.last_day

    @property
    def has_memory(self) -> bool:
        """An answer depends on the one before it, so the information of several does not add up."""
        return False

    @property
    def patterns(self) -> Array:
        return np.array(next(iter(self.severities.values())).patterns)

    @property
    def population(self) -> tuple[Array, Array]:
        """Patterns of the variables, and their shares."""
        return self.patterns, np.array(next(iter(self.severities.values())).shares)

    @property
    def arms(self) -> Arms | None:
        return self.spec.arms_among(self.variables)

    def item(self, name: str) -> FittedItem:
        for item in self.items:
            if item.name == name:
                return item
        raise refusal(f"The fit has no item “{name}”.", f"It has {listing((item.name for item in self.items), 50)}.")

    def items_of(self, domain: str) -> list[FittedItem]:
        return [item for item in self.items if item.domain == domain]

    def rows(self, data: Dataset) -> Dataset:
        """The part of a dataset that this model describes."""
        return data.select([item.name for item in self.items], self.spec.selection(data)[0])

    def codes(self, rows: Dataset) -> Array:
        """Items × rows."""
        return np.array([item.codes(answers) for item, answers in zip(self.items, rows.scores.T, strict=True)])

    def blank(self, people: pd.DataFrame, subject: Array, days: Array) -> Dataset:
        """A schedule to simulate on, for people who have a row each. Every answer is 0."""
        items = tuple(Item(**item.model_dump(exclude={"scores"})) for item in self.items)
        names = [item.name for item in items]
        mapping = Mapping(subject="id", time="day", time_unit="days", items=names, instrument=self.instrument)
        about = Description(mapping=mapping, items=items, simulated=True)
        scores = np.zeros((len(days), len(items)), np.float32)
        covariates = people.iloc[subject].reset_index(drop=True)
        return Dataset(about, simulated_ids(len(people)), covariates, subject, days, scores)

    def with_codes(self, rows: Dataset, codes: Array) -> Dataset:
        scores = [
            np.array([*item.scores, np.nan], np.float32)[own] for item, own in zip(self.items, codes, strict=True)
        ]
        return replace(rows, scores=np.column_stack(scores))

    def totals(self, rows: Dataset, domain: str) -> Array:
        """Each row's observed total; NaN where an answer is missing."""
        return rows.scores[:, [item.domain == domain for item in self.items]].sum(axis=1, dtype=float)

    def expected_total(self, values: Values, domain: str, theta: Array) -> Array:
        return np.sum([item.expected(values, theta) for item in self.items_of(domain)], axis=0)

    @property
    def random_effects(self) -> RandomEffects:
        raise NotImplementedError

    def likelihood(self, rows: Dataset, frozen_items: bool = True) -> Likelihood:
        """With `frozen_items`, derivatives in the gaps between thresholds are not worked out."""
        raise NotImplementedError

    def likelihood_given(self, rows: Dataset, item_values: Values) -> Likelihood:
        """For items that keep these values throughout."""
        return self.likelihood(rows)

    def replicates(self, values: Values, rows: Dataset, generators: Sequence[np.random.Generator]) -> Iterator[Array]:
        """Simulated codes for new subjects on the observed schedule, one array for each generator.

        A generator first gives `random_effects.draw`.
        """
        raise NotImplementedError

    def fixable(self, problem: Estimand) -> list[str]:
        difficulties = [name for item in self.items for name in item.threshold_names("b") if not self.spec.items_from]
        return [*problem.scales, *difficulties]

    def individual(self, values: Values, rows: Dataset) -> tuple[Array, Array]:
        """Empirical Bayes estimates (subjects × effects), and at those each answer's expected score (items × rows)."""
        loadings = self.random_effects.loadings(values)
        posterior = posterior_at(self.likelihood(rows), values, loadings)
        effects = posterior.mode @ loadings.T
        return effects, cast(Predicting, posterior.conditional).predictions(effects)


class IrtFit(IrtModel, Fit):
    @property
    def group_columns(self) -> list[str]:
        arm_first = sorted(self.variables, key=lambda variable: variable.role != "arm")
        return list(dict.fromkeys(variable.column for variable in arm_first if variable.binary))

    def derived(self, values: Values) -> Values:
        own = {name for item in self.items for name in item.parameter_names}
        reported = {name: value for name, value in values.items() if name not in own}
        for item in self.items:
            slope = reported[item.slope_name] = values[item.slope_name]
            divisor = slope if isinstance(slope, np.ndarray) else slope or np.nan
            reported.update(
                (b, values[c] / divisor) for b, c in zip(item.threshold_names("b"), item.threshold_names(), strict=True)
            )
        return reported

    def meanings(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for severity in self.severities.values():
            found |= severity.meanings()
            found |= dict.fromkeys(severity.onset_names, "Days until half of a shift is reached")
            found[f"sd[{severity.prefix}intercept]"] = "Spread of baseline severity between subjects"
            found[f"sd[{severity.prefix}slope]"] = "Spread of the yearly change between subjects"
        for item in self.items:
            found[item.slope_name] = f"Discrimination: {item.title}"
            for b, c, score in zip(item.threshold_names("b"), item.threshold_names(), item.scores[1:], strict=True):
                found[b] = f"Severity with an even chance of {score} or more"
                found[c] = f"Threshold for {score} or more, a × b"
        return found

    def restrictions_within(self, larger: Fit) -> dict[str, float | None] | None:
        own = super().restrictions_within(larger)
        if own is None or not isinstance(larger, IrtFit) or not includes(larger.variables, self.variables):
            return None
        if self.spec.items_from and not larger.spec.items_from:
            # Free items absorb θ's mean and SD, unless a fixed value pins θ's scale.
            scale = {
                name
                for own in self.severities.values()
                for name in (f"{own.prefix}intercept", f"sd[{own.prefix}intercept]")
            }
            return None if any(larger.held.values()) else {n: held for n, held in own.items() if n not in scale}
        return own

    def when_absent(self, name: str) -> float | None:
        return None if name.startswith("b[") else 1.0 if name.startswith("sd[") and name.endswith("intercept]") else 0.0

    def shareable(self) -> Self:
        patterns, shares = coarsened(self.patterns, np.rint(self.population[1] * self.study.subjects).astype(int))
        update = {"patterns": tuple(map(tuple, patterns.tolist())), "shares": tuple(shares.tolist())}
        return self.model_copy(
            update={"severities": {name: own.model_copy(update=update) for name, own in self.severities.items()}}
        )

    def in_control_arm(self) -> Self:
        """The shared slope is the reference's, so it gains the control's own."""
        order, arms = list(self.parameters), self.arms
        change = np.eye(len(order))
        for severity in self.severities.values():
            for term in severity.terms:
                if arms and term.course == "years_treated" and self.variables[term.variable or 0].level == arms.control:
                    change[order.index(f"{severity.prefix}{severity.time_name}"), order.index(term.name)] = 1
        if change.sum() == len(order):
            return self
        estimates = zip(self.parameters.items(), change @ list(self.values.values()), strict=True)
        parameters = {name: old.model_copy(update={"estimate": float(new)}) for (name, old), new in estimates}
        matrices = {"covariance": self.covariance, "sandwich": self.sandwich}
        changed = {name: (change @ matrix @ change.T).tolist() for name, matrix in matrices.items() if matrix}
        return self.model_copy(update={"parameters": parameters, "sampling": None, **changed})

    def item_bank(self, source: str) -> ItemBank:
        values = self.values
        own = {name: values[name] for item in self.items for name in item.parameter_names}
        return ItemBank(source=source, items=self.items, values=own, fingerprint=self.study.fingerprint)

    @property
    def reuses_its_data(self) -> bool:
        bank = self.spec.items_from
        return isinstance(bank, ItemBank) and bank.fingerprint == self.study.fingerprint

    def subject_estimates(self, data: Dataset) -> pd.DataFrame:
        rows, random = self.rows(data), self.random_effects
        modes = pd.DataFrame(
            self.individual(self.values, rows)[0], pd.Index(rows.subject_ids, name="subject"), random.effects
        )
        return modes[list(random.naming_order or random.effects)]

    def simulate(self, data: Dataset, seed: int = 0) -> Dataset:
        """New subjects with the schedule and covariates of those in `data`."""
        rows = self.rows(data)
        simulated = self.with_codes(rows, next(self.replicates(self.values, rows, [np.random.default_rng(seed)])))
        return replace(simulated, about=rows.about.model_copy(update={"simulated": True}))
