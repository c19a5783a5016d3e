"""Events as a model counts them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from modelcore.common.types import Array


class Outcomes(NamedTuple):
    """Events as a model counts them: one for each subject and time."""

    subject: Array
    days: Array
    severe: Array  # 1, 0, or NaN where unknown

    def table(self) -> pd.DataFrame:
        """As the events of Histories whose grades are mild and severe."""
        order = np.lexsort((self.days, self.subject))
        grade = np.nan_to_num(self.severe, nan=-1).astype(int)
        return pd.DataFrame({"subject": self.subject[order], "day": self.days[order], "grade": grade[order]})

    def first_days(self, subjects: int) -> Array:
        """Infinite for a subject without events."""
        first = np.full(subjects, np.inf)
        np.minimum.at(first, self.subject, self.days)
        return first

    def counts(self, subjects: int) -> Array:
        """All, of known severity, and severe; each by subject."""
        marks = (None, np.isfinite(self.severe), self.severe == 1)
        return np.array([np.bincount(self.subject, mark, subjects) for mark in marks], float)
