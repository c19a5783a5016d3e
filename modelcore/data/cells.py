"""Text cells as numbers and dates. Each distinct value is parsed once."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from modelcore.common.errors import InputError
from modelcore.common.types import DAYS_A_YEAR, Array
from modelcore.data.table import Table, text_column

# Spellings that cannot be a score, a time or a group. Codes such as 99 or UR are the user's to declare.
MISSING_WORDS = frozenset({"", ".", "na", "n/a", "#n/a", "nan", "null", "<na>"})

_UTC_OFFSETS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
    "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_ZONE = (
    rf"^(?P<local>.*:\d\d(?:\.\d+)?)\s*(?:(?P<zone>{'|'.join(_UTC_OFFSETS)})|(?P<hours>[+-]\d\d):?(?P<minutes>\d\d)?)$"
)
_DAY_AND_MONTH = r"^(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+\d{2}"
_WHOLE_DATE = r"\d{1,4}[-/. ]+\d{1,2}[-/. ]+\d|\d[-/. ]*[A-Za-z]{3,9}[-/., ]*\d{2}|[A-Za-z]{3,9}\.? \d+,? \d{4}|^\d{8}"
_MONTH = r"(?:0?[1-9]|1[0-2])[/.-](?:19|20)\d\d|(?:19|20)\d\d[/-](?:0[1-9]|1[0-2])|[A-Za-z]{3}[ -]?(?:19|20)\d\d"
_MONTHS_FROM = pd.Timestamp("2015-01-01")  # months of equal length stay within days of the calendar around it


def distinct(column: pd.Series) -> tuple[pd.Series, Array]:
    """A column's distinct values, and each row's position among them."""
    return pd.Series(column.cat.categories, dtype="str"), column.array.codes


def holds(column: pd.Series, words: Collection[str]) -> Array:
    """Whether each cell is one of these, in any letter case and with or without decimal zeros."""

    def folded(values: pd.Series) -> pd.Series:
        return values.str.strip().str.casefold().str.replace(r"(\d)[.,]0+$", r"\1", regex=True)

    values, codes = distinct(column)
    matches = folded(values).isin(folded(pd.Series(list(words), dtype="str"))).to_numpy()
    return matches[codes] if matches.any() else np.zeros(len(codes), bool)


def spelling_key(values: pd.Series) -> pd.Series:
    """The same for "Male" and "male."."""
    return values.str.normalize("NFKC").str.casefold().str.rstrip(".")


def is_missing(column: pd.Series, declared: Collection[str] = ()) -> Array:
    return holds(column, [*MISSING_WORDS, *declared])


def whole_numbers_plainly(column: pd.Series) -> pd.Categorical:
    """Labels without the decimals that a program added to all of them, as in 7.0 and 7.0000E+00."""
    values, codes = distinct(column)
    written = values.str.fullmatch(r"\d{1,15}[.,]0+|\d(?:\.\d+)?[Ee]\+0\d")
    if not written.any() or not (written | values.str.casefold().isin(MISSING_WORDS)).all():
        return column.array
    numbers = pd.to_numeric(values.where(written).str.replace(",", "."))
    return text_column(values.mask(numbers % 1 == 0, numbers.map("{:.0f}".format)), codes)


def _grouped(mark: str) -> str:
    """A whole number with `mark` between its thousands."""
    return rf"[-+]?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+"


def to_numbers(column: pd.Series, decimal: str) -> Array:
    """NaN where a cell is not a number."""
    values, codes = distinct(column)
    thousands = "[. ']" if decimal == "," else "[, ']"
    values = values.str.normalize("NFKC").str.replace("−", "-").str.removeprefix("'")
    grouped = values.str.fullmatch(rf"{_grouped(thousands)}(?:{re.escape(decimal)}\d*)?")
    values = values.mask(grouped, values.str.replace(thousands, "", regex=True)).str.replace(decimal, ".")
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)[codes]


def decimal_mark(table: Table, column: str) -> str:
    """The mark that a column's numbers show or, where 1,234 is all there is, that the rest of the file shows."""
    values, codes = distinct(table.cells[column])
    doubtful = values.str.fullmatch(_grouped("[.,]" if table.delimiter == ";" else ",")).to_numpy()
    places_to_look = [[column], table.columns] if doubtful.any() else [[column]]
    for names in places_to_look:
        values = pd.concat([distinct(table.cells[name])[0] for name in names])
        clear = values[~values.str.fullmatch(_grouped("[.,]"))]
        shown = [mark for mark in ".," if clear.str.fullmatch(rf"[-+−]?(?:\d[\d., ]*)?\{mark}\d+").any()]
        if len(shown) == 1:
            return shown[0]
    if doubtful.any():
        cause = "{} can be read with a decimal mark or with a thousands separator."
        raise InputError(table.problems(column, doubtful[codes], cause, "Choose the decimal mark.", "decimal")[0])
    return "."


def _some_values(column: pd.Series) -> pd.Series:
    values = pd.Series(column.cat.categories[:200], dtype="str")
    return values[~values.str.casefold().isin(MISSING_WORDS)]


def is_monthly(column: pd.Series) -> bool:
    """Dates such as 02/2011, which have no day."""
    return bool(_some_values(column).str.fullmatch(_MONTH).mean() > 0.9)


def looks_like_dates(column: pd.Series) -> bool:
    values = _some_values(column)
    whole = values.str.contains(_WHOLE_DATE) & ~values.str.fullmatch(r"[\d.]+\.\d{5,}|\d+")
    return bool(whole.mean() > 0.5) or is_monthly(column)


def _months_as_days(values: pd.Series) -> Array:
    """Days since 1970 of dates such as 02/2011, with all months equally long."""
    months = values.where(values.str.fullmatch(_MONTH)).str.replace(".", "/")
    dates = pd.to_datetime(months, format="mixed", errors="coerce").dt
    years = dates.year - _MONTHS_FROM.year + (dates.month - 1) / 12
    return ((_MONTHS_FROM - pd.Timestamp(0)).days + DAYS_A_YEAR * years).to_numpy(float)


def to_dates(table: Table, column: str, day_first: bool | None) -> tuple[Array, Array]:
    """Days since 1970 on the local clock (NaN where a cell is no date), and that clock's lead over UTC in days."""
    values, codes = distinct(table.cells[column])
    if is_monthly(table.cells[column]):
        return _months_as_days(values)[codes], np.zeros(len(codes))
    zoned = values.str.extract(_ZONE)
    minutes = zoned["minutes"].astype(float).fillna(0)
    hours = zoned["hours"].astype(float)
    lead = (hours + np.copysign(minutes / 60, hours)).fillna(zoned["zone"].map(_UTC_OFFSETS)).fillna(0)
    local = zoned["local"].fillna(values).where(values.str.contains(_WHOLE_DATE))
    local = local.mask(local.str.contains(r":\d\d\s*(?![AaPp][Mm]$)[A-Za-z]+$", na=False))  # an unknown time zone

    first, second = (local.str.extract(_DAY_AND_MONTH)[group].astype(float) for group in (0, 1))
    if day_first is None:
        day_first = bool((first > 12).any())
        doubtful = first.notna() & (first != second)
        month_first = (second > 12).any()
        if day_first == month_first and doubtful.any():  # the dates show both orders, or neither
            cause = "{} does not show whether the day or the month comes first."
            remedy = "Choose the date order."
            raise InputError(table.problems(column, doubtful.to_numpy()[codes], cause, remedy, "day_first")[0])
    local = local.mask((second if day_first else first) > 12)  # pandas would silently swap day and month

    days = pd.Series(np.nan, values.index)
    for part, swap in ((first.isna(), False), (first.notna(), day_first)):
        parsed = pd.to_datetime(local[part], format="mixed", dayfirst=swap, errors="coerce", utc=True)
        days[part] = (parsed - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return days.to_numpy()[codes], lead.to_numpy(float)[codes] / 24
