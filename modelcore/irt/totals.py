"""The total of a model's items, and the 0-100 scale that symptom-defined exacerbations are judged on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from modelcore.base import Array
from modelcore.data.dataset import Item

LOGIT_SCALE = "approximate 0-100 scale"


class TotalRange(NamedTuple):
    lowest: int
    highest: int

    @classmethod
    def of(cls, items: Sequence[Item]) -> "TotalRange":
        return cls(sum(item.lowest for item in items), sum(item.highest for item in items))

    def on_logit_scale(self, raw: Array) -> Array:
        """The logit of (raw + 1) / (highest + 2), stretched to 0-100. EXACT's own table is licensed."""
        width = self.highest - self.lowest + 2
        end = logit(1 - 1 / width)
        return np.round(50 * (1 + logit((raw - self.lowest + 1) / width) / end), 9)
