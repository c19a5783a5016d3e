"""What every item response model has: items, a severity for each domain, and the way from these to a likelihood."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from pydantic import field_validator

from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Array, Values
from modelcore.common.words import counted, listing
from modelcore.data.arms import Arms
from modelcore.data.dataset import Dataset, Description, Item, simulated_ids
from modelcore.data.mapping import Mapping as ColumnMapping
from modelcore.fits.fit import Fit
from modelcore.fits.model import Model, Spec
from modelcore.irt.graded.response import GradedAnswering, GradedResponse
from modelcore.irt.items import FittedItem, ItemBank
from modelcore.irt.response import Answering, ItemDensity
from modelcore.irt.severity import Severity, Treatment
from modelcore.likelihood.marginal import Likelihood
from modelcore.likelihood.predictor import Predictor
from modelcore.likelihood.response import Response
from modelcore.parameters.declaration import Parameter, named_apart
from modelcore.parameters.random_effects import Effect
from modelcore.parameters.variables import Variable, coarsened, complete_rows, levels_of, matrix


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
            words.append(f"{'gradual ' if self.treatment.gradual else ''}{effect} by {self.treatment.arm}")
        words += [counted(len(self.items), "item")] if self.items else []
        words += ["borrowed items"] if self.items_from else []
        return words + ([f"{listing(self.fixed, 2)} fixed"] if self.fixed else [])


class IrtModel(Model):
    """By itself, answers are independent given severity. A family adds `random_effects`, and may replace
    `predictors`, `response` and `answering`."""

    time_unit: ClassVar[str] = "days"  # of its figures' axes, and for nothing else
    has_symptom_events: ClassVar[bool] = False  # its totals come often enough for runs of bad days

    spec: IrtSpec
    instrument: str
    items: tuple[FittedItem, ...]
    severities: dict[str, Severity]  # by domain; they share their variables and population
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
    def packs_log_gaps(self) -> bool:
        """Its response takes the logs of the gaps between thresholds, so the optimiser should too."""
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

    def domain(self, name: str | None) -> str:
        """The one that a user named, or else the first."""
        if name is not None and name not in self.severities:
            raise refusal(f"There is no domain “{name}”.", f"Choose from {listing(self.severities)}.")
        return next(iter(self.severities)) if name is None else name

    def items_of(self, domain: str) -> list[FittedItem]:
        return [item for item in self.items if item.domain == domain]

    def is_of(self, domain: str) -> Array:
        """For each item."""
        return np.array([item.domain == domain for item in self.items])

    def with_severities(self, **changes: Any) -> Self:
        severities = {domain: severity.model_copy(update=changes) for domain, severity in self.severities.items()}
        return self.model_copy(update={"severities": severities})

    # Parameters

    @property
    def other_parameters(self) -> list[Parameter]:
        """The family's own."""
        return []

    def declared(self) -> list[Parameter]:
        of_severities = [parameter for severity in self.severities.values() for parameter in severity.parameters]
        of_items = [parameter for item in self.items for parameter in item.parameters]
        return [*of_severities, *self.other_parameters, *self.random_effects.parameters, *of_items]

    def with_distinct_names(self) -> Self:
        distinct = named_apart(self.variables, lambda variables: self.with_severities(variables=variables).declared())
        return self.with_severities(variables=distinct)

    @property
    def typical_slope(self) -> float:
        """The SD of slopes that moves θ by 1 over the study."""
        return DAYS_A_YEAR / (self.last_day - self.first_day)

    def vanishing(self, effects: Sequence[Effect]) -> list[str]:
        return [
            effect.name for effect in effects if not effect.is_standard and self.spec.fixed.get(effect.sd_name) == 0
        ]

    # Data

    def rows(self, data: Dataset) -> Dataset:
        return data.select([item.name for item in self.items], self.spec.selection(data)[0])

    def codes(self, rows: Dataset) -> Array:
        """Items × rows."""
        return np.array([item.codes(answers) for item, answers in zip(self.items, rows.scores.T, strict=True)])

    def with_codes(self, rows: Dataset, codes: Array) -> Dataset:
        pairs = zip(self.items, codes, strict=True)
        scores = [np.array([*item.scores, np.nan], np.float32)[of_item] for item, of_item in pairs]
        return replace(rows, scores=np.column_stack(scores))

    def blank(self, people: pd.DataFrame, subject: Array, days: Array) -> Dataset:
        """A schedule to simulate on, for people who have a row each. Every answer is 0."""
        items = tuple(Item(**item.model_dump(exclude={"scores"})) for item in self.items)
        names = [item.name for item in items]
        mapping = ColumnMapping(subject="id", time="day", time_unit="days", items=names, instrument=self.instrument)
        about = Description(mapping=mapping, items=items, simulated=True)
        scores = np.zeros((len(days), len(items)), np.float32)
        covariates = people.iloc[subject].reset_index(drop=True)
        return Dataset(about, simulated_ids(len(people)), covariates, subject, days, scores)

    def totals(self, rows: Dataset, domain: str) -> Array:
        """Each row's observed total; NaN where an answer is missing."""
        return rows.scores[:, self.is_of(domain)].sum(axis=1, dtype=float)

    def expected_total(self, values: Values, domain: str, theta: Array) -> Array:
        return np.sum([item.expected(values, theta) for item in self.items_of(domain)], axis=0)

    # The likelihood and its simulation

    def severity_predictor(self, domain: str, subject: Array, variables: Array, days: Array) -> Predictor:
        return self.severities[domain].predictor(subject, variables, days, self.random_effects.names)

    def predictors(self, domain: str, subject: Array, variables: Array, days: Array) -> list[Predictor]:
        """What a domain's answers depend on, its severity first."""
        return [self.severity_predictor(domain, subject, variables, days)]

    def response(self, domain: str, rows: Dataset, predictors: list[Predictor], known: Values | None) -> Response:
        return GradedResponse(
            rows.starts, predictors[0], self.items_of(domain), self.codes(rows)[self.is_of(domain)], known
        )

    def answering(self, domain: str, values: Values, rows: Dataset, bounds: Sequence[Array]) -> Answering:
        """`bounds` are each predictor's lowest and highest value."""
        return GradedAnswering(self.items_of(domain), values)

    def tolerances(self, rows: Dataset) -> Array | float:
        """The error allowed in each subject's log-likelihood."""
        return 2e-4 if len(self.random_effects.effects) > 2 else 2e-5

    def likelihood(self, rows: Dataset, known: Values | None = None) -> Likelihood:
        """With the items' parameters `known`, it is faster and has no derivatives in them."""
        variables = matrix(self.variables, rows.covariates)
        responses = [
            self.response(domain, rows, self.predictors(domain, rows.subject, variables, rows.days), known)
            for domain in self.severities
        ]
        return Likelihood(responses, self.random_effects, self.tolerances(rows))

    def expected_scores(self, values: Values, rows: Dataset) -> Array:
        """Items × rows, at each subject's empirical Bayes estimates."""
        posterior, expected = self.likelihood(rows).at_values(values).posterior, np.empty(rows.scores.T.shape)
        for domain, part in zip(self.severities, posterior.conditional.parts, strict=True):
            predictors = part.row_predictors(posterior.effects[:, part.component.positions])
            expected[self.is_of(domain)] = cast(ItemDensity, part.density).expected_scores(predictors)
        return expected

    def replicates(
        self,
        values: Values,
        rows: Dataset,
        generators: Sequence[np.random.Generator],
        variables: Array | None = None,
        added: Mapping[str, Array] | None = None,
    ) -> Iterator[Array]:
        """Simulated codes (items × rows) for new subjects on the rows' schedule, one array for each generator.

        A generator first gives the random effects. `variables` replace those of the rows' covariates, and `added` is
        added to each domain's severity.
        """
        random, subjects = self.random_effects, len(rows.subject_ids)
        drawn = [random.entering(values, random.draw(values, subjects, generator)) for generator in generators]
        pooled = {name: np.concatenate([effects[name] for effects in drawn]) for name in random.names}
        variables = matrix(self.variables, rows.covariates) if variables is None else variables
        domains = []
        for domain in self.severities:
            predictors = self.predictors(domain, rows.subject, variables, rows.days)
            means = [predictor.means(values) for predictor in predictors]
            means[0] = means[0] + added[domain] if added else means[0]
            pairs = list(zip(means, predictors, strict=True))
            bounds = [np.add([mean.min(), mean.max()], predictor.random_bounds(pooled)) for mean, predictor in pairs]
            domains.append((self.is_of(domain), pairs, self.answering(domain, values, rows, bounds)))

        unanswered = np.isnan(rows.scores.T)
        for effects, generator in zip(drawn, generators, strict=True):
            codes = np.empty(unanswered.shape, np.int8)
            for items, pairs, answering in domains:
                codes[items] = answering(
                    [mean + predictor.random_part(effects) for mean, predictor in pairs], generator
                )
            np.putmask(codes, unanswered, -1)
            yield codes


class IrtFit(IrtModel, Fit):
    noun = "a fit of an item response model"

    @property
    def group_columns(self) -> list[str]:
        arm_first = sorted(self.variables, key=lambda variable: variable.role != "arm")
        return list(dict.fromkeys(variable.column for variable in arm_first if variable.binary))

    @property
    def reuses_its_data(self) -> bool:
        bank = self.spec.items_from
        return isinstance(bank, ItemBank) and bank.fingerprint == self.study.fingerprint

    def is_sound(self) -> bool:
        values = self.values
        return (
            super().is_sound()
            and all(item.is_sound(values) and item.domain in self.severities for item in self.items)
            and all(np.isfinite(each.level(values)) and self.items_of(name) for name, each in self.severities.items())
        )

    def restrictions_within(self, larger: Fit) -> dict[str, float | None] | None:
        restrictions = super().restrictions_within(larger)
        if restrictions is None or not self.spec.items_from or cast(IrtFit, larger).spec.items_from:
            return restrictions
        # The larger fit's free items absorb θ's mean and SD, unless a fixed value pins θ's scale.
        if any(larger.fixed.values()):
            return None
        absorbed = {
            name for each in self.severities.values() for name in (each.terms[0].name, each.effects(None)[0].sd_name)
        }
        return {name: held for name, held in restrictions.items() if name not in absorbed}

    def shareable(self) -> Self:
        patterns, shares = coarsened(self.patterns, np.rint(self.population[1] * self.study.subjects).astype(int))
        return self.with_severities(patterns=tuple(map(tuple, patterns.tolist())), shares=tuple(shares.tolist()))

    def in_control_arm(self) -> Self:
        """The shared slope is the reference's, so it gains the control's own."""
        order, arms = list(self.parameters), self.arms
        controls = [
            i for i, each in enumerate(self.variables) if arms and each.role == "arm" and each.level == arms.control
        ]
        change = np.eye(len(order))
        for severity in self.severities.values():
            slopes = {
                term.variable: order.index(term.name) for term in severity.terms if term.course.kind == "progression"
            }
            for control in slopes.keys() & controls if None in slopes else ():
                change[slopes[None], slopes[control]] = 1
        if change.sum() == len(order):
            return self
        estimates = zip(self.parameters.items(), change @ list(self.values.values()), strict=True)
        parameters = {name: old.model_copy(update={"estimate": float(new)}) for (name, old), new in estimates}
        matrices = {"covariance": self.covariance, "sandwich": self.sandwich}
        changed = {name: (change @ matrix @ change.T).tolist() for name, matrix in matrices.items() if matrix}
        return self.model_copy(update={"parameters": parameters, "sampling": None, **changed})

    def item_bank(self, source: str) -> ItemBank:
        values = self.values
        of_items = {name: values[name] for item in self.items for name in item.parameter_names}
        return ItemBank(source=source, items=self.items, values=of_items, fingerprint=self.study.fingerprint)

    def simulate(self, data: Dataset, seed: int = 0) -> Dataset:
        """Simulates a study from the fit.

        Args:
            data: gives the schedule and the covariates.
            seed: of the random numbers.

        Returns:
            The answers of new subjects.
        """
        rows = self.rows(data)
        simulated = self.with_codes(rows, next(self.replicates(self.values, rows, [np.random.default_rng(seed)])))
        return replace(simulated, about=rows.about.model_copy(update={"simulated": True}))
