"""The time column as days since each subject's baseline."""

import numpy as np
import pandas as pd

from modelcore.base import DAYS_A_YEAR, Array, InputError, refusal
from modelcore.data.cells import decimal_mark, to_dates, to_numbers
from modelcore.data.mapping import DAYS_IN, Mapping
from modelcore.data.table import Table

MAX_DAYS = 100 * DAYS_A_YEAR
BASELINES = {
    "zero": "time 0 in the file",
    "day_one": "time 1 in the file, which has no time 0",
    "first_answer": "each subject's first answered day",
}


def read_days(table: Table, mapping: Mapping, subject: Array) -> Array:
    column, unit = mapping.time, mapping.time_unit
    if column is None:
        return np.zeros(len(subject))
    if unit is None:
        raise refusal("The name does not give its unit.", "Choose the time unit.", column=column, setting="time_unit")
    if unit == "dates":
        times, lead = to_dates(table, column, mapping.day_first)
    else:
        times = to_numbers(table.cells[column], mapping.decimal or decimal_mark(table, column))
    cause = "{} is not a date." if unit == "dates" else f"{{}} is not a number of {unit}."
    if problems := table.problems(column, np.isnan(times), cause, "Give every answered row a time."):
        raise InputError(*problems)

    if unit == "dates":
        # From midnight, so that whole days are calendar days whatever the hour of the first answer.
        days = times - lead - pd.Series(np.floor(times) - lead).groupby(subject).transform("min").to_numpy()
    else:
        days = _since_baseline(times, mapping, column, subject) * DAYS_IN[unit]
    cause = "{} is more than 100 years from baseline."
    if problems := table.problems(column, np.abs(days) > MAX_DAYS, cause, "Check it and the unit."):
        raise InputError(*problems)
    return np.round(days, 6)  # to a tenth of a second, so that 1/365 years is one day


def _since_baseline(times: Array, mapping: Mapping, column: str, subject: Array) -> Array:
    if mapping.baseline == "first_answer":
        return times - pd.Series(times).groupby(subject).transform("min").to_numpy()
    if mapping.baseline == "day_one":
        return np.where(times >= 1, times - 1, times)
    if mapping.baseline is None and times.min() > max(1, np.ptp(times)):
        raise refusal(
            f"The earliest time is {times.min():g}, so time 0 may not be the study's start.",
            "Choose what counts as baseline.",
            column=column,
            setting="baseline",
        )
    return times
