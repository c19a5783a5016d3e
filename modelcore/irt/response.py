"""What the answers to items offer beyond any response."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from modelcore.common.types import Array
from modelcore.likelihood.response import Density


class ItemDensity(Density):
    @abstractmethod
    def expected_scores(self, predictors: Sequence[Array]) -> Array:
        """Its items × rows, from each predictor's value in every row."""


class Answering(Protocol):
    """Draws the answers to some items on a fixed schedule."""

    def __call__(self, predictors: Sequence[Array], generator: np.random.Generator) -> Array:
        """Codes, as items × rows, from each predictor's value in every row."""
