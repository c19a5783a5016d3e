"""The optimiser's coordinates for the common kinds of parameter."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Values
from modelcore.common.words import listing
from modelcore.estimation.problem import Scale

LOADINGS = "Λ"


def check_names(names: Sequence[str], fixed: Values) -> None:
    if clashing := [name for name, count in Counter(names).items() if count > 1]:
        raise refusal(f"Two parameters would be called {listing(clashing)}.", "Rename that covariate's column.")
    if unknown := fixed.keys() - set(names):
        raise refusal(
            f"This model has no parameter {listing(sorted(unknown))} to fix.", f"It has {listing(names, 16)}."
        )


class Scalars:
    """Parameters that are free (`linear`) or positive (`log`)."""

    def __init__(self, names: Sequence[str], scale: Scale, fixed: Values) -> None:
        self.scales = dict.fromkeys(names, scale)
        self.free = [name for name in names if name not in fixed]
        self._positive = scale == "log"
        for name in names:
            if self._positive and fixed.get(name, 1) <= 0:
                raise refusal(f"{name} is fixed at {fixed[name]:g}.", "Give it a positive value.")

    def encode(self, values: Values) -> Array:
        natural = np.array([values[name] for name in self.free], float)
        return np.log(natural) if self._positive else natural

    def decode(self, coordinates: Array, values: Values) -> None:
        values.update(zip(self.free, (np.exp(coordinates) if self._positive else coordinates).T, strict=True))


class Coefficients:
    """Regression coefficients, rotated so that their columns are orthonormal whatever the covariates' units.

    With `centred`, other parameters carry the level. The value `level_name` says how far the columns' means move it.
    """

    def __init__(self, names: Sequence[str], design: Array, fixed: Values, centred: bool, level_name: str) -> None:
        self._level_name = level_name
        self.scales: dict[str, Scale] = dict.fromkeys(names, "linear")
        self.free = [name for name in names if name not in fixed]
        self._means = dict(zip(names, design.mean(axis=0) * centred, strict=True))
        columns = design[:, [name not in fixed for name in names]]
        padding = np.zeros((len(self.free), len(self.free)))  # keeps R square with fewer rows than columns
        scaled = (columns - columns.mean(axis=0) * centred) / np.sqrt(len(design))
        self._root = np.linalg.qr(np.vstack([scaled, padding]), mode="r")
        for name, own, size in zip(self.free, np.diag(self._root), np.abs(columns).max(axis=0), strict=True):
            if abs(own) <= 1e-8 * size:
                raise refusal(
                    f"{name} cannot be estimated: its column is constant, or follows from the terms before it.",
                    "Leave that term out, or fix it.",
                )

    def encode(self, values: Values) -> Array:
        self._add_level(values)
        return self._root @ np.array([values[name] for name in self.free], float)

    def decode(self, coordinates: Array, values: Values) -> None:
        values.update(zip(self.free, np.linalg.solve(self._root, coordinates.T), strict=True))
        self._add_level(values)

    def _add_level(self, values: Values) -> None:
        values[self._level_name] = sum(mean * values[name] for name, mean in self._means.items())


@dataclass(frozen=True)
class RandomEffects:
    """Λ by rows: a signed SD times a unit vector in angles, so an SD of 0 or a correlation of ±1 is an inner point."""

    typical: dict[str, float]  # each effect, in Λ's order, with a typical SD
    fixed: Values = field(default_factory=dict)
    correlated: bool = False
    standard: Sequence[str] = ()  # effects whose SD is 1 by definition
    naming_order: Sequence[str] = ()  # of the effects in corr[·,·], if not Λ's

    def __post_init__(self) -> None:
        for name, scale in self.scales.items():
            value = self.fixed.get(name, 0)
            if value < 0 if scale == "log" else abs(value) >= 1:
                allowed = "zero or more" if scale == "log" else "a value between −1 and 1"
                raise refusal(f"{name} is fixed at {value:g}.", f"Give it {allowed}.")

    @property
    def effects(self) -> list[str]:
        return list(self.typical)

    @property
    def pairs(self) -> dict[tuple[int, int], str]:
        """The correlation's name for each (row, earlier column) of Λ."""
        varying = [effect for effect in self.naming_order or self.effects if self.fixed.get(f"sd[{effect}]") != 0]
        pairs = {}
        for first, second in combinations(varying if self.correlated else (), 2):
            column, row = sorted(map(self.effects.index, (first, second)))
            pairs[row, column] = f"corr[{first},{second}]"
        return pairs

    @property
    def scales(self) -> dict[str, Scale]:
        spread = [f"sd[{effect}]" for effect in self.naming_order or self.effects if effect not in self.standard]
        scales: dict[str, Scale] = dict.fromkeys(spread, "log")
        return scales | dict.fromkeys(self.pairs.values(), "correlation")

    @property
    def free(self) -> list[str]:
        return [name for name in self.scales if name not in self.fixed]

    def sds(self, values: Values) -> Array:
        return np.array([1.0 if effect in self.standard else values[f"sd[{effect}]"] for effect in self.effects])

    def loadings(self, values: Values) -> Array:
        """Λ from SDs and correlations."""
        return self.sds(values)[:, None] * self._directions(values)

    def draw(self, values: Values, count: int, generator: np.random.Generator) -> Array:
        """Effects × subjects."""
        return self.loadings(values) @ generator.standard_normal((len(self.effects), count))

    def _directions(self, values: Values) -> Array:
        correlation = np.eye(len(self.effects))
        for (row, column), name in self.pairs.items():
            correlation[row, column] = correlation[column, row] = values[name]
        # Starting values from different sources need not form a correlation matrix.
        excess = max(0.0, 1e-10 - np.linalg.eigvalsh(correlation)[0])
        return np.linalg.cholesky((correlation + excess * np.eye(len(correlation))) / (1 + excess))

    def encode(self, values: Values) -> Array:
        coordinates = {
            f"sd[{effect}]": sd / self.typical[effect]
            for effect, sd in zip(self.effects, self.sds(values), strict=True)
        }
        directions = self._directions(values)
        for (row, column), name in self.pairs.items():
            coordinates[name] = np.arctan2(directions[row, column], np.linalg.norm(directions[row, column + 1 :]))
        return np.array([coordinates[name] for name in self.free])

    def decode(self, coordinates: Array, values: Values) -> None:
        given = dict(zip(self.free, coordinates.T, strict=True))
        size, pairs = len(self.effects), self.pairs
        sds = np.ones((len(coordinates), size))
        directions = np.zeros((len(coordinates), size, size))
        for row, effect in enumerate(self.effects):
            if effect not in self.standard:
                name = f"sd[{effect}]"
                sds[:, row] = given[name] * self.typical[effect] if name in given else values[name]
                values[name] = np.abs(sds[:, row])
            left = np.ones(len(coordinates))
            for column in range(row):
                if (name := pairs.get((row, column), "")) == "":
                    continue
                signs = np.where(sds[:, row] * sds[:, column] < 0, -1, 1)
                shared = (directions[:, row] * directions[:, column]).sum(axis=1)
                own = directions[:, column, column]
                angle = given[name] if name in given else np.arcsin((signs * values[name] - shared) / (own * left))
                directions[:, row, column], left = left * np.sin(angle), left * np.cos(angle)
                values[name] = signs * (shared + own * directions[:, row, column])
            directions[:, row, row] = left
        values[LOADINGS] = sds[:, :, None] * directions
