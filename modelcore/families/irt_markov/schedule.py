"""A diary's rows as the kernels want them."""

import numpy as np

from modelcore.common.types import Array
from modelcore.data.dataset import Dataset


class Schedule:
    """When each item was answered (items × rows), and how long after its previous answer."""

    def __init__(self, rows: Dataset) -> None:
        self.previous = rows.previous_answers
        follows = self.previous >= 0
        self.kinds = np.where(np.isfinite(rows.scores.T), follows, -1).astype(np.int8, order="C")
        self.log_gaps = np.log(np.where(follows, rows.days - rows.days[self.previous], 1.0), order="C")
        # Rows without a transition need no place on the grid; any gap will do for them.
        has_transition = follows.any(axis=0)
        usual = np.median(self.log_gaps[follows]) if has_transition.any() else 0.0
        self.shortest = np.where(has_transition, self.log_gaps.min(axis=0, where=follows, initial=np.inf), usual)
        self.longest = np.where(has_transition, self.log_gaps.max(axis=0, where=follows, initial=-np.inf), usual)

    def pairs(self, codes: Array, scores: Array) -> Array:
        """Each answer's index among a spline's pairs of scores, or −1. `scores` counts each item's."""
        before = np.where(self.previous >= 0, np.take_along_axis(codes, self.previous, axis=1) + 1, 0)
        return np.where(codes >= 0, before * scores[:, None] + codes, -1).astype(np.int32, order="C")

    def spans(self, rows: Array | slice, theta: Array, log_mets: Array) -> Array:
        """[θ or s = log(Δt / MET), low or high], for predictors that are [row, point]."""
        low, high = (self.shortest[rows, None] - log_mets).min(), (self.longest[rows, None] - log_mets).max()
        return np.array([[theta.min(), theta.max()], [low, high]])
