"""A dataset's rows as the kernels want them."""

import numpy as np

from modelcore.common.types import DAYS_A_YEAR, Array
from modelcore.data.dataset import Dataset


class Schedule:
    """When each item was answered (items × rows), and how long after its previous answer."""

    def __init__(self, rows: Dataset, markov: bool) -> None:
        self.years = rows.days / DAYS_A_YEAR
        self.previous = rows.previous_answers if markov else np.full(rows.scores.T.shape, -1)
        follows = self.previous >= 0
        self.kinds = np.where(np.isfinite(rows.scores.T), follows, -1).astype(np.int8, order="C")
        self.log_gaps = np.log(np.where(follows, rows.days - rows.days[self.previous], 1.0), order="C")
        # Rows without a transition need no place on the grid; any gap will do for them.
        some = follows.any(axis=0)
        usual = np.median(self.log_gaps[follows]) if some.any() else 0.0
        self.shortest = np.where(some, self.log_gaps.min(axis=0, where=follows, initial=np.inf), usual)
        self.longest = np.where(some, self.log_gaps.max(axis=0, where=follows, initial=-np.inf), usual)

    def pairs(self, codes: Array, sizes: Array) -> Array:
        """Each answer's index among a spline's pairs of scores, or −1."""
        before = np.where(self.previous >= 0, np.take_along_axis(codes, self.previous, axis=1) + 1, 0)
        return np.where(codes >= 0, before * sizes[:, None] + codes, -1).astype(np.int32, order="C")
