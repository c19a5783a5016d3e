"""Simulation bands: the same summary of the data and of many replicates, side by side."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import pandas as pd

from modelcore.common.types import Array, Tables

Summary = dict[str, Array]


class Replicated(Protocol):
    """A check whose replicates can run anywhere, in chunks."""

    @property
    def count(self) -> int: ...

    @property
    def per_second(self) -> float:
        """Roughly, to size the chunks."""

    def chunk(self, indices: range) -> Any:
        """The summaries of these replicates."""

    def tables(self, chunks: Sequence[Any]) -> Tables: ...


def generators(seed: int, indices: range) -> list[np.random.Generator]:
    """A stream for each replicate, so that the result does not depend on the chunks."""
    return [np.random.Generator(np.random.SFC64([seed, index])) for index in indices]


def stacked(summaries: Sequence[Summary]) -> Summary:
    return {name: np.array([summary[name] for summary in summaries], np.float32) for name in summaries[0]}


def band_table(observed: Array, simulated: Array, labels: dict[str, Sequence]) -> pd.DataFrame:
    """A row for each observed value, with the middle 95% of the simulated ones. `labels` name the axes."""
    ordered = np.sort(np.ascontiguousarray(simulated.reshape(len(simulated), -1).T), axis=1)  # NaN goes last
    last = np.maximum(np.isfinite(ordered).sum(axis=1) - 1, 0)
    table = pd.MultiIndex.from_product(list(labels.values()), names=list(labels)).to_frame(index=False)
    table["observed"] = observed.ravel().astype(np.float32).astype(float)  # rounded alike, so that ties stay ties
    for name, share, rounding in (("lower", 0.025, np.floor), ("median", 0.5, np.round), ("upper", 0.975, np.ceil)):
        table[name] = ordered[np.arange(len(last)), rounding(share * last).astype(int)].astype(float)
    return table.dropna(subset="observed").reset_index(drop=True)


def share_inside(table: pd.DataFrame) -> float:
    return float(table["observed"].between(table["lower"], table["upper"]).mean())


def chunk_ranges(checks: Replicated) -> list[range]:
    """Chunks of under a second, the first two short so that something shows soon."""
    size = max(1, min(int(0.8 * checks.per_second), math.ceil(checks.count / 2)))
    first = max(1, size // 3)
    edges = [edge for edge in (0, first, *range(2 * first, checks.count, size)) if edge < checks.count] + [checks.count]
    return [range(start, end) for start, end in pairwise(edges)]
