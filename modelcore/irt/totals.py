"""The 0-100 scale of a total, on which symptom-defined exacerbations are judged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from modelcore.common.types import Array
from modelcore.data.dataset import Dataset, Item


class HundredScale(NamedTuple):
    name: str  # for every axis, table and export that rests on it
    lowest: int
    totals: Array  # for each raw total from the lowest

    @classmethod
    def of(cls, items: Sequence[Item], data: Dataset | None = None) -> "HundredScale":
        """The user's table, where it applies. Otherwise the logit of (raw + 1) / (highest + 2), stretched to 0-100."""
        lowest = sum(item.lowest for item in items)
        highest = sum(item.highest for item in items)
        logits = logit(np.arange(1, highest - lowest + 2) / (highest - lowest + 2))
        approximate = np.round(50 * (1 + logits / logits[-1]), 9)
        table = (
            data.about.mapping.total_table
            if data and data.instrument and len(items) == len(data.instrument.items)
            else {}
        )
        if not table:
            return cls("approximate 0-100 scale", lowest, approximate)
        raws, totals = np.array(sorted(({0: 0.0, highest: 100.0} | table).items())).T
        name = "EXACT 0-100 scale" if len(table) > highest else "partly interpolated 0-100 scale"
        return cls(name, lowest, np.interp(approximate, approximate[raws.astype(int)], totals))

    def __call__(self, raw: Array) -> Array:
        """NaN stays NaN."""
        return np.interp(raw, self.lowest + np.arange(len(self.totals)), self.totals)
