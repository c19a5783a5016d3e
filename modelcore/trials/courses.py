"""What one arm of a trial would show, from a cohort that is much larger than it."""

import numpy as np
import pandas as pd

from modelcore.common.types import Array
from modelcore.estimation.intervals import Z95


def prediction(
    measure: str,
    days: Array,
    mean: Array,
    variance: Array,
    patients: Array | int,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> pd.DataFrame:
    """The mean, and the range in which 95% of trials with so many patients would find it."""
    reach = Z95 * np.sqrt(variance / np.maximum(patients, 1))
    lower, upper = np.clip([mean - reach, mean + reach], *limits)
    return pd.DataFrame(
        {"measure": measure, "day": days, "mean": mean, "lower": lower, "upper": upper, "patients": patients}
    )
