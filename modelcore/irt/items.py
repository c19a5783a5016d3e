"""Graded-response items: P(Y ≥ k | θ) = expit(a·θ − c_k)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import expit, log_expit

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Frozen, Values
from modelcore.common.words import listing
from modelcore.data.dataset import Dataset, Item
from modelcore.estimation.problem import Scale


def log_probabilities(eta: Array, thresholds: Array) -> Array:
    """log P(each score), on a new last axis. As a product, since a difference of expits loses the tails."""
    infinite = np.full((*thresholds.shape[:-1], 1), np.inf)
    edges = np.concatenate([-infinite, thresholds, infinite], axis=-1)
    centred = np.asarray(eta)[..., None] - edges
    return log_expit(centred[..., :-1]) + log_expit(-centred[..., 1:]) + np.log(-np.expm1(-np.diff(edges)))


@lru_cache(2048)
def _threshold_names(letter: str, item: str, scores: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(f"{letter}[{item},{score}]" for score in scores[1:])


class FittedItem(Item):
    scores: tuple[int, ...]  # those that have a probability; an answer's code is its position here

    @property
    def slope_name(self) -> str:
        return f"a[{self.name}]"

    def threshold_names(self, letter: str = "c") -> tuple[str, ...]:
        return _threshold_names(letter, self.name, self.scores)

    @property
    def parameter_names(self) -> list[str]:
        return [self.slope_name, *self.threshold_names()]

    def thresholds(self, values: Values) -> Array:
        """On a new last axis."""
        return np.stack([values[name] for name in self.threshold_names()], axis=-1)

    def at_least(self, values: Values, theta: Array) -> Array:
        return expit(np.asarray(values[self.slope_name] * theta)[..., None] - self.thresholds(values))

    def probabilities(self, values: Values, theta: Array) -> Array:
        return np.exp(log_probabilities(values[self.slope_name] * theta, self.thresholds(values)))

    def expected(self, values: Values, theta: Array) -> Array:
        return self.scores[0] + self.at_least(values, theta) @ np.diff(self.scores)

    def information(self, values: Values, theta: Array) -> Array:
        """Σ P′² / P, using P′ = a·P·(1 − P(≥ k) − P(≥ k + 1))."""
        above = np.pad(self.at_least(values, theta), ((0, 0), (1, 1)), constant_values=((0, 0), (1, 0)))
        pulls = values[self.slope_name] * (1 - above[:, :-1] - above[:, 1:])
        return (self.probabilities(values, theta) * pulls**2).sum(axis=1)

    def codes(self, answers: Array) -> Array:
        """The position of the nearest fitted score, or −1 where unanswered."""
        midpoints = (np.array(self.scores[1:]) + self.scores[:-1]) / 2
        return np.where(np.isnan(answers), -1, np.searchsorted(midpoints, answers)).astype(np.int8)


class ItemBank(Frozen):
    """Items and their parameters, from a saved or published model."""

    source: str
    items: tuple[FittedItem, ...]
    values: dict[str, float]
    fingerprint: str = ""  # of the answers that they were estimated from

    def lend(self, wanted: Sequence[Item]) -> tuple[list[FittedItem], dict[str, float]]:
        """The bank's scores and parameters under the names that these items have."""
        items, values = [], dict[str, float]()
        for item in wanted:
            same = (own for own in self.items if (own.title == item.title if item.label else own.name == item.name))
            if (own := next(same, None)) is None:
                raise refusal(
                    f"{self.source} has no item {item.title}; it has {listing(own.title for own in self.items)}.",
                    "Leave that item out, or estimate the items.",
                )
            items.append(FittedItem(**item.model_dump(), scores=own.scores))
            values.update(
                zip(items[-1].parameter_names, map(self.values.__getitem__, own.parameter_names), strict=True)
            )
        return items, values


def observed_items(data: Dataset) -> list[FittedItem]:
    """The items that vary, with the scores that were given."""
    seen = [np.unique(answers[np.isfinite(answers)]).astype(int).tolist() for answers in data.scores.T]
    return [FittedItem(**item.model_dump(), scores=s) for item, s in zip(data.items, seen, strict=True) if len(s) > 1]


class ItemBlock:
    """An item's coordinates: a, and its thresholds relative to θ's mean `level`.

    With `log_gaps`, those after the first are the logs of their gaps, unless a threshold is fixed.
    """

    def __init__(self, item: FittedItem, fixed: Values, level_name: str, log_gaps: bool) -> None:
        self._slope = item.slope_name
        self._names = item.threshold_names()
        self._level = level_name
        self._fixed_b = {c: b for c, b in zip(self._names, item.threshold_names("b"), strict=True) if b in fixed}
        self._anchors = [name for name in self._names if name in fixed or name in self._fixed_b]
        self._log_gaps, self._item = log_gaps and not self._anchors, item.name
        self.scales: dict[str, Scale] = dict.fromkeys(item.parameter_names, "linear")
        self.free = [name for name in self.scales if name not in fixed and name not in self._anchors]

    def encode(self, values: Values) -> Array:
        slope = values[self._slope]
        thresholds = np.array([values[name] for name in self._names]) - slope * values[self._level]
        if self._anchors:
            held = [slope * values[self._fixed_b[c]] if c in self._fixed_b else values[c] for c in self._anchors]
            if (np.diff(held) <= 0).any():
                raise refusal(f"The fixed thresholds of {self._item} are out of order.", "Make them increase.")
            places = [self._names.index(name) for name in self._anchors]
            spaced = np.arange(len(self._names))
            thresholds = np.interp(spaced, places, held) + spaced - np.clip(spaced, places[0], places[-1])
        if self._log_gaps:
            thresholds[1:] = np.log(np.diff(thresholds))
        coordinates = dict(zip(self.scales, [slope, *thresholds], strict=True))
        return np.array([coordinates[name] for name in self.free])

    def decode(self, coordinates: Array, values: Values) -> None:
        values.update(zip(self.free, coordinates.T, strict=True))
        slope = values[self._slope]
        if self._anchors:
            values.update({c: slope * values[b] for c, b in self._fixed_b.items()})
            return
        shift = slope * values[self._level]
        for lower, name in zip([None, *self._names], self._names, strict=False):
            values[name] = values[lower] + np.exp(values[name]) if self._log_gaps and lower else values[name] + shift
