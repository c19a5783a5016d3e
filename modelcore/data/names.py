"""What a column's name says of its meaning."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from modelcore.data.cells import looks_like_dates
from modelcore.data.mapping import Mapping, spelled
from modelcore.data.table import Table
from modelcore.instruments import plain

CDISC_DAYS = ("ady", "qsdy", "astdy", "aestdy")
ENTRY_NAMES = ("trtsdt", "randdt", "rfstdtc", "(?:entry|randomi[sz]ation|baseline)(?:dt|date)?")
_UNIT_NAMES = (
    r"(?:study|diary|elapsed|time|timein|visit|event|onset|followup|fu)?(hour|day|week|month|year)s?(?:no|number)?"
)
TIME_NAMES = rf"{_UNIT_NAMES}|ady|qsdy|t|time|(?:diary|visit)?date|datetime|timestamp|qsdtc|adt|infodt"


def named(columns: Sequence[str], patterns: Sequence[str]) -> str | None:
    """The column that matches the earliest pattern."""
    return next((column for pattern in patterns for column in columns if re.fullmatch(pattern, plain(column))), None)


def column_for(role: str, given: Mapping, columns: Sequence[str], recognised: str | None) -> str | None:
    """The user's choice, else the column that was recognised. A choice of "" says that there is no such column."""
    name = getattr(given, role)
    if name is None:
        return recognised
    return spelled(name, columns, role) if name else ""


def unit_of(table: Table, column: str) -> str | None:
    if looks_like_dates(table.cells[column]):
        return "dates"
    if match := re.fullmatch(_UNIT_NAMES, plain(column)):
        return f"{match[1]}s"
    return "days" if plain(column) in CDISC_DAYS else None


def series_name(column: str) -> str:
    return re.split(r"\d", plain(column))[0]


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Q2 before Q10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name.casefold()))


def numbered_series(columns: Sequence[str]) -> list[list[str]]:
    """Columns like Q1, Q2, Q3, the longest series first."""
    series = defaultdict(list)
    for column in columns:
        if series_name(column) != plain(column):
            series[series_name(column)].append(column)
    return sorted((in_natural_order(names) for names in series.values() if len(names) > 1), key=len, reverse=True)
