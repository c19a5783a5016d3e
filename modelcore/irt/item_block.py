"""The optimiser's coordinates for an item."""

import numpy as np

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Values
from modelcore.irt.items import FittedItem
from modelcore.parameters.blocks import Coefficients


class ItemBlock:
    """Its discrimination a, and its thresholds less a times the level of θ, so that the coefficients can move without
    them. That product is taken to first order around the start, which keeps the map linear. With `log_gaps`,
    thresholds after the first are the logs of their gaps.

    If any threshold or difficulty is fixed, the free thresholds are coordinates as they are.
    """

    def __init__(
        self, item: FittedItem, fixed: Values, start: Values, coefficients: Coefficients, log_gaps: bool
    ) -> None:
        self._first_a, self._first_level = start[item.discrimination_name], coefficients.level(start)
        self._item, self._coefficients = item, coefficients
        self._thresholds = item.threshold_names()
        pairs = zip(self._thresholds, item.threshold_names("b"), strict=True)
        self._fixed_difficulties = {threshold: difficulty for threshold, difficulty in pairs if difficulty in fixed}
        self._anchors = [name for name in self._thresholds if name in fixed or name in self._fixed_difficulties]
        self._log_gaps = log_gaps and not self._anchors
        self.names = item.parameter_names
        self.free = [name for name in self.names if name not in fixed and name not in self._anchors]

    def encode(self, values: Values) -> Array:
        a = values[self._item.discrimination_name]
        if self._anchors:
            thresholds = self._around_anchors(values)
        else:
            thresholds = self._item.thresholds(values) - self._shift(values)
        if self._log_gaps:
            thresholds[1:] = np.log(np.diff(thresholds))
        coordinates = dict(zip(self.names, [a, *thresholds], strict=True))
        return np.array([coordinates[name] for name in self.free])

    def _shift(self, values: Values) -> Array | float:
        change_in_a = values[self._item.discrimination_name] - self._first_a
        return self._first_a * self._coefficients.level(values) + change_in_a * self._first_level

    def _around_anchors(self, values: Values) -> Array:
        """Thresholds in order: evenly between the fixed ones, and a unit apart beyond them."""
        values = values | self._from_difficulties(values)
        held = [values[name] for name in self._anchors]
        if (np.diff(held) <= 0).any():
            raise refusal(f"The fixed thresholds of {self._item.name} are out of order.", "Make them increase.")
        places = [self._thresholds.index(name) for name in self._anchors]
        every = np.arange(len(self._thresholds))
        return np.interp(every, places, held) + every - np.clip(every, places[0], places[-1])

    def _from_difficulties(self, values: Values) -> Values:
        a = values[self._item.discrimination_name]
        return {threshold: a * values[difficulty] for threshold, difficulty in self._fixed_difficulties.items()}

    def decode(self, coordinates: Array, values: Values) -> None:
        values.update(zip(self.free, coordinates.T, strict=True))
        if self._anchors:
            values.update(self._from_difficulties(values))
            return
        shift = self._shift(values)
        for lower, name in zip([None, *self._thresholds], self._thresholds, strict=False):
            values[name] = values[lower] + np.exp(values[name]) if self._log_gaps and lower else values[name] + shift
