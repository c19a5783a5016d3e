"""Graded-response items: P(Y ≥ k | θ) = expit(a·θ − c_k)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import expit, log_expit

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Frozen, Values
from modelcore.common.words import listing
from modelcore.data.dataset import Dataset, Item
from modelcore.parameters.declaration import Parameter, Reported

_MOST_SCORES = 15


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
    def discrimination_name(self) -> str:
        return f"a[{self.name}]"

    def threshold_names(self, letter: str = "c") -> tuple[str, ...]:
        return _threshold_names(letter, self.name, self.scores)

    @property
    def parameter_names(self) -> list[str]:
        return [self.discrimination_name, *self.threshold_names()]

    @property
    def parameters(self) -> list[Parameter]:
        """Thresholds c are estimated, and difficulties b = c / a are shown."""
        parameters = [Parameter(self.discrimination_name, "item", f"Discrimination: {self.title}")]
        for c, b, score in zip(self.threshold_names(), self.threshold_names("b"), self.scores[1:], strict=True):
            meaning = f"Severity with an even chance of {score} or more"
            difficulty = Reported(b, meaning, divisor=self.discrimination_name)
            parameters.append(Parameter(c, "item", f"Threshold for {score} or more, a × b", reported=difficulty))
        return parameters

    def is_sound(self, values: Values) -> bool:
        is_in_range = self.lowest <= self.scores[0] and self.scores[-1] <= self.highest < self.lowest + _MOST_SCORES
        is_in_order = (np.diff(self.scores) > 0).all() and (np.diff(self.thresholds(values)) > 0).all()
        return bool(len(self.scores) > 1 and is_in_range and is_in_order)

    def thresholds(self, values: Values) -> Array:
        """On a new last axis."""
        return np.stack([values[name] for name in self.threshold_names()], axis=-1)

    def at_least(self, values: Values, theta: Array) -> Array:
        return expit(np.asarray(values[self.discrimination_name] * theta)[..., None] - self.thresholds(values))

    def probabilities(self, values: Values, theta: Array) -> Array:
        return np.exp(log_probabilities(values[self.discrimination_name] * theta, self.thresholds(values)))

    def expected(self, values: Values, theta: Array) -> Array:
        return self.scores[0] + self.at_least(values, theta) @ np.diff(self.scores)

    def information(self, values: Values, theta: Array) -> Array:
        """Σ P′² / P, using P′ = a·P·(1 − P(≥ k) − P(≥ k + 1))."""
        above = np.pad(self.at_least(values, theta), ((0, 0), (1, 1)), constant_values=((0, 0), (1, 0)))
        log_derivatives = values[self.discrimination_name] * (1 - above[:, :-1] - above[:, 1:])
        return (self.probabilities(values, theta) * log_derivatives**2).sum(axis=1)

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
            same = (each for each in self.items if (each.title == item.title if item.label else each.name == item.name))
            if (lent := next(same, None)) is None:
                raise refusal(
                    f"{self.source} has no item {item.title}; it has {listing(each.title for each in self.items)}.",
                    "Leave that item out, or estimate the items.",
                )
            items.append(FittedItem(**item.model_dump(), scores=lent.scores))
            values.update(
                zip(items[-1].parameter_names, map(self.values.__getitem__, lent.parameter_names), strict=True)
            )
        return items, values


def observed_items(data: Dataset) -> list[FittedItem]:
    """The items that vary, with the scores that were given."""
    seen = [np.unique(answers[np.isfinite(answers)]).astype(int).tolist() for answers in data.scores.T]
    return [FittedItem(**item.model_dump(), scores=s) for item, s in zip(data.items, seen, strict=True) if len(s) > 1]
