"""The optimiser's coordinates. They are unconstrained, and in each of them 1 is a large but sensible step."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Values
from modelcore.parameters.declaration import Parameter
from modelcore.parameters.random_effects import RandomEffects


class Block(Protocol):
    """The coordinates of some parameters."""

    @property
    def names(self) -> Sequence[str]:
        """Every parameter of the block, fixed ones too."""

    @property
    def free(self) -> Sequence[str]:
        """The parameter behind each coordinate."""

    def encode(self, values: Values) -> Array: ...

    def decode(self, coordinates: Array, values: Values) -> None:
        """From points × coordinates. Adds to `values`, which holds the fixed ones and those of earlier blocks."""


class Scalars:
    """Each parameter itself or, if it is positive, its logarithm."""

    def __init__(self, parameters: Sequence[Parameter], fixed: Values) -> None:
        self.names = [parameter.name for parameter in parameters]
        self.free = [name for name in self.names if name not in fixed]
        self._positive = {parameter.name for parameter in parameters if parameter.scale == "positive"}

    def encode(self, values: Values) -> Array:
        return np.array([np.log(values[name]) if name in self._positive else values[name] for name in self.free], float)

    def decode(self, coordinates: Array, values: Values) -> None:
        for name, column in zip(self.free, coordinates.T, strict=True):
            values[name] = np.exp(column) if name in self._positive else column


class Coefficients:
    """Regression coefficients β as Rβ, where the design is QR, so that the covariates' units do not matter.

    With `centred`, the design is taken less its means, and other parameters carry the `level` that those add.
    """

    def __init__(self, names: Sequence[str], design: Array, fixed: Values, centred: bool = False) -> None:
        self.names = names
        self.free = [name for name in names if name not in fixed]
        self._means = design.mean(axis=0) if centred else np.zeros(len(names))
        is_free = [name not in fixed for name in names]
        scaled = (design - self._means)[:, is_free] / np.sqrt(len(design))
        padding = np.zeros((len(self.free), len(self.free)))  # keeps R square with fewer rows than columns
        self._root = np.linalg.qr(np.vstack([scaled, padding]), mode="r")
        sizes = np.abs(design[:, is_free]).max(axis=0)
        for name, remainder, size in zip(self.free, np.diag(self._root), sizes, strict=True):
            if abs(remainder) <= 1e-8 * size:
                raise refusal(
                    f"{name} cannot be estimated: its column is constant, or follows from the terms before it.",
                    "Leave that term out, or fix it.",
                )
        self._inverse = np.linalg.inv(self._root)

    def encode(self, values: Values) -> Array:
        return self._root @ np.array([values[name] for name in self.free], float)

    def decode(self, coordinates: Array, values: Values) -> None:
        values.update(zip(self.free, self._inverse @ coordinates.T, strict=True))

    def level(self, values: Values) -> Array | float:
        return sum(mean * values[name] for name, mean in zip(self.names, self._means, strict=True))


class Loadings:
    """Each row of Λ is a signed SD times a unit vector, which is given by angles. So an SD of 0 and a correlation
    of ±1 are inner points, which the optimiser can reach and pass."""

    def __init__(self, random: RandomEffects, fixed: Values) -> None:
        self.random = random
        self.names = [parameter.name for parameter in random.parameters]
        self.free = [name for name in self.names if name not in fixed]

    def encode(self, values: Values) -> Array:
        sds = zip(self.random.effects, self.random.sds(values), strict=True)
        coordinates = {effect.sd_name: sd / effect.typical_sd for effect, sd in sds}
        directions = self.random.directions(values)
        for (row, column), parameter in self.random.pairs.items():
            rest = np.linalg.norm(directions[row, column + 1 :])
            coordinates[parameter.name] = np.arctan2(directions[row, column], rest)
        return np.array([coordinates[name] for name in self.free])

    def decode(self, coordinates: Array, values: Values) -> Array:
        """Adds the SDs and correlations to `values`, and returns Λ at each point."""
        given = dict(zip(self.free, coordinates.T, strict=True))
        points, size = len(coordinates), len(self.random.effects)
        sds, directions = np.ones((points, size)), np.zeros((points, size, size))
        for row, effect in enumerate(self.random.effects):
            if not effect.is_standard:
                name = effect.sd_name
                sds[:, row] = given[name] * effect.typical_sd if name in given else values[name]
                values[name] = np.abs(sds[:, row])
            length_left = np.ones(points)  # of this row's unit vector
            for column in range(row):
                if (row, column) not in self.random.pairs:
                    continue
                # The correlation is the two rows' dot product: its earlier terms, and the one that this angle sets.
                name = self.random.pairs[row, column].name
                sign = np.where(sds[:, row] * sds[:, column] < 0, -1, 1)
                earlier = (directions[:, row] * directions[:, column]).sum(axis=1)
                pivot = directions[:, column, column]
                if name in given:
                    angle = given[name]
                else:
                    angle = np.arcsin((sign * values[name] - earlier) / (pivot * length_left))
                directions[:, row, column] = length_left * np.sin(angle)
                length_left = length_left * np.cos(angle)
                values[name] = sign * (earlier + pivot * directions[:, row, column])
            directions[:, row, row] = length_left
        return sds[:, :, None] * directions
