"""What to fit, and the model that this means for a dataset, before any estimation."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from modelcore.common.errors import refusal
from modelcore.common.types import Frozen, Values
from modelcore.common.words import counted, listing
from modelcore.estimation.objective import Objective
from modelcore.likelihood.marginal import Likelihood
from modelcore.parameters.blocks import Block, Loadings, Scalars
from modelcore.parameters.declaration import Parameter, repeated_names
from modelcore.parameters.random_effects import RandomEffects


class Spec(Frozen):
    """What to fit."""

    noun: ClassVar[str] = "a spec"

    model: str
    covariates: tuple[str, ...] = ()
    references: dict[str, str] = {}  # the reference group of a categorical column
    control: str | None = None  # the control arm, if its name does not show it
    fixed: dict[str, float] = {}

    @property
    def title(self) -> str:
        """What tells a fit apart from others of its data. A family words this better."""
        changed = self.model_dump(mode="json", exclude_defaults=True, exclude={"model"})
        return ", ".join([self.model, *(f"{name} = {value}" for name, value in changed.items())])


class Study(Frozen):
    """The rows that a fit used."""

    subjects: int
    rows: int
    observations: int
    observed: str = "answer"  # what `observations` counts
    fingerprint: str
    parts: dict[str, str] = {}  # the fingerprint of each named domain
    simulated: bool = False
    notes: tuple[str, ...] = ()

    @property
    def size(self) -> str:
        return f"{counted(self.subjects, 'subject')} and {counted(self.observations, self.observed)}"


class Model(Frozen):
    """A family supplies `declared`, `random_effects` and `likelihood`, and adds the fields that those need."""

    spec: Spec

    def declared(self) -> list[Parameter]:
        """Every parameter in the order of the table, those of `random_effects` included."""
        raise NotImplementedError

    @property
    def random_effects(self) -> RandomEffects:
        raise NotImplementedError

    def likelihood(self, rows: Any) -> Likelihood:
        raise NotImplementedError

    def rows(self, data: Any) -> Any:
        """The part of some data that this model describes."""
        return data

    def derived(self, values: Values) -> Values:
        """The parameters as tables show them, from those that are estimated."""
        shown = {}
        for parameter in self.declared():
            value, form = values[parameter.name], parameter.reported
            if form and form.divisor:
                value = value / np.where(values[form.divisor] == 0, np.nan, values[form.divisor])
            if not parameter.hidden:
                shown[parameter.reported_name] = value**form.power if form else value
        return shown

    def as_estimated(self, given: Mapping[str, float]) -> dict[str, float]:
        """Values that a user gave, with powers undone: an SD for a variance. A negative one stays negative."""
        powers = {each.reported.name: (each.name, each.reported.power) for each in self.declared() if each.reported}
        converted = {}
        for name, value in given.items():
            estimated_name, power = powers.get(name, (name, 1))
            converted[name if power == 1 else estimated_name] = float(np.sign(value) * abs(value) ** (1 / power))
        return converted

    @property
    def fixed(self) -> dict[str, float]:
        """The values that estimation holds."""
        return self.as_estimated(self.spec.fixed) if self.spec.fixed else {}

    def fixable(self, objective: Objective) -> list[str]:
        """The names that a spec's `fixed` can be offered."""
        shown = [parameter for parameter in objective.parameters if not parameter.hidden]
        ratios = [each for each in shown if each.reported and each.reported.divisor]
        names = [each.name if each in ratios else each.reported_name for each in shown]
        return names + [each.reported_name for each in ratios if each.name not in objective.fixed]

    def objective(
        self,
        likelihood: Likelihood,
        start: Mapping[str, float],
        blocks: Sequence[Block] = (),
        fixed: Mapping[str, float] | None = None,
    ) -> Objective:
        """A parameter that is in none of the `blocks` is a coordinate of its own. One that has no `start` begins at 1
        if it is positive or an SD, and else at 0. `fixed` adds to the model's own."""
        parameters, fixed = self.declared(), {**(fixed or {}), **self.fixed}
        _check(parameters, fixed)
        loadings = Loadings(self.random_effects, fixed)
        placed = {*loadings.names, *(name for block in blocks for name in block.names)}
        others = Scalars([parameter for parameter in parameters if parameter.name not in placed], fixed)
        usual = {parameter.name: 1.0 if parameter.scale in ("positive", "sd") else 0.0 for parameter in parameters}
        return Objective(likelihood, parameters, [*blocks, others], loadings, fixed, {**usual, **start, **fixed})


def _check(parameters: Sequence[Parameter], fixed: Mapping[str, float]) -> None:
    if repeated := repeated_names(parameters):
        raise refusal(f"Two parameters would be called {listing(repeated)}.", "Rename that item or domain.")
    known = {name: each for each in parameters for name in (each.name, each.reported_name)}
    if unknown := fixed.keys() - known.keys():
        raise refusal(
            f"This model has no parameter {listing(sorted(unknown))} to fix.", f"It has {listing(known, 16)}."
        )
    for name, value in fixed.items():
        if allowed := known[name].refuses(value):
            raise refusal(f"{name} is fixed at {value:g}.", f"Give it {allowed}.")
