"""The time column as days since each subject's baseline."""

import numpy as np
import pandas as pd

from modelcore.common.errors import InputError, refusal
from modelcore.common.types import DAYS_A_YEAR, Array
from modelcore.common.words import counted
from modelcore.data.cells import decimal_mark, holds, is_monthly, to_dates, to_numbers
from modelcore.data.ledger import Ledger
from modelcore.data.mapping import BASELINES, DAYS_IN, Mapping
from modelcore.data.table import Table
from modelcore.data.visits import BASELINE_LABELS, one_time_a_visit, visits_apart

MAX_DAYS = 100 * DAYS_A_YEAR


def read_days(table: Table, mapping: Mapping, subject: Array, answered: Array, ledger: Ledger) -> Array:
    """A row without answers need not have a time, and then gets NaN."""
    column, unit = mapping.time, mapping.time_unit
    if not column:
        return np.zeros(len(subject))
    if unit is None:
        raise refusal("The name does not give its unit.", "Choose the time unit.", column=column, setting="time_unit")
    if unit == "dates":
        clock, lead = to_dates(table, column, mapping.day_first)
        times = clock - lead
        # From midnight, so that whole days are calendar days whatever the hour of the first answer.
        midnights = times if is_monthly(table.cells[column]) else np.floor(clock) - lead
    else:
        times = midnights = to_numbers(table.cells[column], mapping.decimal or decimal_mark(table, column))
    if mapping.visit:
        times = one_time_a_visit(table, mapping.visit, subject, times, ledger)
    cause = "{} is not a date." if unit == "dates" else f"{{}} is not a number of {unit}."
    if problems := table.problems(column, answered & np.isnan(times), cause, "Give every answered row a time."):
        raise InputError(*problems)
    days = (times - _origins(table, mapping, subject, midnights, answered, ledger)) * DAYS_IN.get(unit, 1)
    cause = "{} is more than 100 years from baseline."
    if problems := table.problems(column, answered & (np.abs(days) > MAX_DAYS), cause, "Check it and the unit."):
        raise InputError(*problems)
    days = np.round(days, 6)  # to a tenth of a second, so that 1/365 years is one day
    return visits_apart(table, mapping.visit, subject, days, ledger) if mapping.visit and unit == "dates" else days


def _origins(table: Table, mapping: Mapping, subject: Array, times: Array, answered: Array, ledger: Ledger) -> Array:
    """What each row's time is counted from."""

    def earliest(values: Array, rows: Array | bool) -> Array:
        return pd.Series(np.where(rows, values, np.nan)).groupby(subject).transform("min").to_numpy()

    baseline, dated = mapping.baseline or "zero", mapping.time_unit == "dates"
    if dated and baseline in ("zero", "day_one"):
        baseline = "first_answer"
    ledger.remarks.append(f"Day 0 is {BASELINES[baseline]}.")
    if baseline in ("zero", "day_one"):
        first = np.nanmin(times[answered])
        if mapping.baseline is None and first > max(1, np.nanmax(times[answered]) - first):
            cause = f"The earliest time is {first:g}, so time 0 may not be the study's start."
            raise refusal(cause, "Choose what counts as baseline.", column=mapping.time, setting="baseline")
        if baseline == "day_one":  # there is no time 0, so times before baseline stay as they are
            return np.where(times >= 1, 1.0, 0.0)
        return np.zeros(len(times))
    if baseline == "first_answer":
        return earliest(times, answered)
    if baseline == "visit" and mapping.visit:
        origins = earliest(times, holds(table.cells[mapping.visit], BASELINE_LABELS))
    elif baseline == "entry" and mapping.entry and dated:
        origins = earliest(np.floor(to_dates(table, mapping.entry, mapping.day_first)[0]), True)
    else:
        needs = "a column of visits" if baseline == "visit" else "times as dates, and a column with the date of entry"
        raise refusal(f"This baseline needs {needs}.", "Choose one, or another baseline.", setting=baseline)
    if lacking := np.unique(subject[answered & np.isnan(origins)]).size:
        ledger.remarks.append(f"For {counted(lacking, 'subject')} without one, day 0 is the first answered day.")
    return np.where(np.isnan(origins), earliest(times, answered), origins)
