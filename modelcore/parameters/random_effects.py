"""The distribution of a subject's random effects: u = Λv, with v standard normal and Λ lower triangular."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import exprel

from modelcore.common.types import Array, Values
from modelcore.parameters.declaration import Parameter, Reported


class Effect(NamedTuple):
    name: str
    meaning: str  # what it is an effect on
    typical_sd: float = 1.0
    is_standard: bool = False  # its SD is 1 by definition
    absent_sd: float = 0.0  # the SD of a model that does not estimate it
    skew: Parameter | None = None  # the power of a Box-Cox transformation that it enters the model through

    @property
    def sd_name(self) -> str:
        return f"sd[{self.name}]"


def box_cox(effect: Array, power: float) -> Array:
    """(exp(λu) − 1) / λ. Beyond ±40, an effect on a log scale changes nothing to machine precision."""
    return np.clip(effect * exprel(np.minimum(power * effect, 40)), -40, 40)


@dataclass(frozen=True)
class RandomEffects:
    """The order of `effects` is Λ's. One that comes early varies along few of a product rule's axes."""

    effects: Sequence[Effect]
    correlated: bool = False
    vanishing: Collection[str] = ()  # effects whose SD is held at zero, and which so have no correlations
    hidden: Collection[str] = ()  # those of them that the choice of model leaves out
    as_variances: bool = False  # report variances, not SDs
    shown_order: Sequence[str] = ()  # in tables and in the names of correlations, if not Λ's

    @property
    def names(self) -> list[str]:
        return [effect.name for effect in self.effects]

    @property
    def shown(self) -> list[Effect]:
        return [self.effects[self.names.index(name)] for name in self.shown_order or self.names]

    @property
    def meanings(self) -> dict[str, str]:
        return {effect.name: effect.meaning for effect in self.shown}

    @cached_property
    def pairs(self) -> dict[tuple[int, int], Parameter]:
        """The correlation for each (row, earlier column) of Λ."""
        varying = [effect for effect in self.shown if effect.name not in self.vanishing]
        pairs = {}
        for first, second in combinations(varying, 2) if self.correlated else ():
            column, row = sorted(map(self.effects.index, (first, second)))
            meaning = f"Correlation of {first.meaning} and {second.meaning}"
            pairs[row, column] = Parameter(f"corr[{first.name},{second.name}]", "variance", meaning, "correlation")
        return pairs

    @property
    def parameters(self) -> list[Parameter]:
        """The SDs and the correlations."""
        return [*(self._sd(effect) for effect in self.shown if not effect.is_standard), *self.pairs.values()]

    def _sd(self, effect: Effect) -> Parameter:
        between = f"between subjects of {effect.meaning}"
        variance = Reported(f"var[{effect.name}]", f"Variance {between}", power=2) if self.as_variances else None
        hidden = effect.name in self.hidden
        return Parameter(effect.sd_name, "variance", f"SD {between}", "sd", effect.absent_sd, variance, hidden=hidden)

    def sds(self, values: Values) -> Array:
        return np.array([1.0 if effect.is_standard else values[effect.sd_name] for effect in self.effects])

    def _correlations(self, values: Values) -> Array:
        matrix = np.eye(len(self.effects))
        for (row, column), parameter in self.pairs.items():
            matrix[row, column] = matrix[column, row] = values[parameter.name]
        return matrix

    def correlations(self, values: Values) -> pd.DataFrame:
        """By the effects' names, in the order that they are shown in."""
        shown = list(self.meanings)
        return pd.DataFrame(self._correlations(values), self.names, self.names).loc[shown, shown]

    def covariance(self, values: Values) -> Array:
        sds = self.sds(values)
        return self._correlations(values) * np.outer(sds, sds)

    def directions(self, values: Values) -> Array:
        """The Cholesky factor of the correlations. Values from different sources need not form a correlation matrix,
        so they are shrunk until they do."""
        matrix = self._correlations(values)
        excess = max(0.0, 1e-10 - np.linalg.eigvalsh(matrix)[0])
        return np.linalg.cholesky((matrix + excess * np.eye(len(matrix))) / (1 + excess))

    def loadings(self, values: Values) -> Array:
        """Λ."""
        return self.sds(values)[:, None] * self.directions(values)

    def draw(self, values: Values, count: int, generator: np.random.Generator) -> Array:
        """Effects × subjects."""
        return self.loadings(values) @ generator.standard_normal((len(self.effects), count))

    def entering(self, values: Values, effects: Array) -> dict[str, Array]:
        """Effects × subjects, by name, as they enter the predictors."""
        return {
            effect.name: box_cox(drawn, values[effect.skew.name]) if effect.skew else drawn
            for effect, drawn in zip(self.effects, effects, strict=True)
        }
