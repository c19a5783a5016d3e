"""The columns of a table of events as days and counts, with the problems found on the way."""

from typing import Any

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.types import Array
from modelcore.data.cells import decimal_mark, is_missing, looks_like_dates, to_dates, to_numbers
from modelcore.data.ledger import Action, Ledger
from modelcore.data.mapping import DAYS_IN, Mapping
from modelcore.data.names import CDISC_DAYS, unit_of
from modelcore.data.subjects import read_subjects
from modelcore.data.table import Table
from modelcore.data.times import MAX_DAYS
from modelcore.instruments import plain

YES, NO = ("y", "yes", "true"), ("n", "no", "false")


class EventRows:
    def __init__(self, table: Table, mapping: Mapping, ledger: Ledger) -> None:
        self.table, self.mapping, self.ledger = table, mapping, ledger
        self.ids, self.subject, self.problems = read_subjects(table, str(mapping.subject))
        origin = mapping.entry or mapping.start
        self._entry: Array | None = None  # the date on which each row's subject entered
        if origin and (mapping.entry or self._is_date(origin)):
            self._entry = self.of_subject(self._dates(origin), "min")

    def _is_date(self, column: str) -> bool:
        is_declared = column == self.mapping.time and self.mapping.time_unit == "dates"
        return is_declared or looks_like_dates(self.table.cells[column])

    def _checked(self, column: str, values: Array, cause: str) -> Array:
        missing = is_missing(self.table.cells[column], self.mapping.missing)
        self.problems += self.table.problems(
            column, np.isnan(values) & ~missing, cause, "Correct it, or empty the cell."
        )
        return np.where(missing, np.nan, values)

    def _dates(self, column: str) -> Array:
        clock, lead = to_dates(self.table, column, self.mapping.day_first)
        return self._checked(column, clock - lead, "{} is not a date.")

    def of_subject(self, values: Array, how: str) -> Array:
        return pd.Series(values).groupby(self.subject).transform(how).to_numpy()

    def days(self, column: str | None) -> Array:
        """Since entry. NaN where empty, and throughout if there is no such column."""
        mapping = self.mapping
        if not column or is_missing(self.table.cells[column]).all():
            return np.full(len(self.subject), np.nan)
        if self._is_date(column):
            if self._entry is None:
                raise refusal(
                    "It holds dates, but no column has the date of entry.",
                    "Choose one.",
                    column=column,
                    setting="entry",
                )
            days = self._dates(column) - self._entry
        else:
            unit = (column != mapping.time and unit_of(self.table, column)) or mapping.time_unit
            if unit not in DAYS_IN:
                raise refusal(
                    "The name does not give its unit.", "Choose the time unit.", column=column, setting="time_unit"
                )
            times = to_numbers(self.table.cells[column], mapping.decimal or decimal_mark(self.table, column))
            times = self._checked(column, times, f"{{}} is not a number of {unit}.")
            if plain(column) in CDISC_DAYS:  # CDISC calls the day of entry 1, and has no day 0
                times = np.where(times >= 1, times - 1, times)
            days = times * DAYS_IN[unit]
        self.problems += self.table.problems(
            column, np.abs(days) > MAX_DAYS, "{} is over 100 years from entry.", "Check it and the unit."
        )
        return np.round(days, 6)

    def counts(self, column: str) -> Array:
        """Whole numbers from 0, with yes and no as 1 and 0."""
        words = self.table.cells[column].str.casefold()
        values = np.select([words.isin(YES), words.isin(NO)], [1, 0], to_numbers(self.table.cells[column], "."))
        is_count = (values >= 0) & (values == np.round(values))
        return self._checked(column, np.where(is_count, values, np.nan), "{} is not 0, 1, yes or no.")

    def excluded(self, column: Any, bad: Array, cause: str, reason: str) -> Array:
        """Reports the `bad` rows as problems or, if the user allows it, leaves them out. Returns `bad`."""
        if not self.mapping.exclude_invalid:
            self.problems += self.table.problems(
                column, bad, cause, "Correct it, or leave such rows out.", "exclude_invalid"
            )
        self.record("left out", reason, bad)
        return bad

    def record(self, action: Action, reason: str, rows: Any) -> None:
        self.ledger.record(action, reason, self.table.lines[rows])
