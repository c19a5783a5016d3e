"""Which column of a table means what: the user's word where given, else what the names show."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from modelcore.base import DAYS_A_YEAR, Frozen, listing, refusal
from modelcore.data.cells import is_missing, looks_like_dates, to_numbers
from modelcore.data.table import Table
from modelcore.instruments import instruments, plain

TimeUnit = Literal["hours", "days", "weeks", "months", "years", "dates"]
TIME_UNITS: tuple[str, ...] = get_args(TimeUnit)
DAYS_IN = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": DAYS_A_YEAR / 12, "years": DAYS_A_YEAR}
OTHER_INSTRUMENT = "other"
MAX_SCORES = 15

_SUBJECT_NAMES = r"usubjid|subjid|patno|p?id|(?:subj|subject|patient|participant|person|user|record)(?:id|no|number)?"
CDISC_DAYS = ("ady", "qsdy", "astdy", "aestdy")
_UNIT_NAMES = (
    r"(?:study|diary|elapsed|time|timein|visit|event|onset|followup|fu)?(hour|day|week|month|year)s?(?:no|number)?"
)
_TIME_NAMES = rf"{_UNIT_NAMES}|ady|qsdy|t|time|(?:diary|visit)?date|datetime|timestamp|qsdtc|adt"


class Mapping(Frozen):
    """How to read a table. A field left out is recognised, or asked for where the file cannot tell."""

    kind: Literal["questionnaire", "events"] | None = None
    subject: str | None = None
    time: str | None = None
    time_unit: TimeUnit | None = None
    baseline: Literal["zero", "day_one", "first_answer"] | None = None
    items: tuple[str, ...] | None = None
    instrument: str | None = None
    score_range: tuple[int, int] | None = None  # as the file codes them
    score_shift: int = 0
    missing: tuple[str, ...] = ()
    repeats: Literal["first", "last", "drop"] | None = None
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    # Columns of a table of events; "" says that there is none.
    event: str | None = None  # 0 marks the end of follow-up or of an interval; above 1, it is the grade too
    severity: str | None = None
    start: str | None = None  # of an interval at risk, which `time` ends
    episode_end: str | None = None  # the subject is not at risk until then
    entry: str | None = None  # the date that is time 0
    follow_up: str | None = None  # its end
    death: str | None = None
    exclude_invalid: bool = False


def recognise(table: Table, given: Mapping) -> Mapping:
    """`given`, with columns spelled as in the file and every gap filled that the file can fill."""
    subject = find_column(table, given.subject, "subject") or find_subject(table)
    time = find_column(table, given.time, "time") or _time(table, subject)
    others = [column for column in table.columns if column not in (subject, time)]
    known = instruments()
    instrument = given.instrument or next((name for name in known if known[name].matches(others)), OTHER_INSTRUMENT)
    if instrument not in (*known, OTHER_INSTRUMENT):
        choices = listing([*known, OTHER_INSTRUMENT])
        raise refusal(f"“{instrument}” is not a known questionnaire.", f"Choose from {choices}.", setting="instrument")

    if given.items is not None:
        items = list(dict.fromkeys(find_column(table, item, "items") or "" for item in given.items))
    elif instrument in known:
        found = known[instrument].find_items(others)
        items = sorted(found, key=lambda column: known[instrument].items.index(found[column]))
    else:
        items = [*numbered_series(others), []][0] or _score_like_columns(table, others, subject)
    if given.instrument is None and instrument in known and len(known[instrument].find_items(items)) < len(items):
        instrument = OTHER_INSTRUMENT

    unit = given.time_unit or (unit_of(table, time) if time else None)
    implied = "first_answer" if unit == "dates" else "day_one" if plain(time or "") in CDISC_DAYS else None
    found_fields = {
        "kind": "questionnaire",
        "subject": subject,
        "time": time,
        "time_unit": unit,
        "items": tuple(items),
        "instrument": instrument,
    }
    return given.model_copy(update=found_fields | {"baseline": given.baseline or implied})


def find_column(table: Table, name: str | None, setting: str) -> str | None:
    if name is None:
        return None
    for column in table.columns:
        if column.casefold() == name.strip().casefold():
            return column
    raise refusal(f"There is no column “{name}”.", f"The file has {listing(table.columns, 30)}.", setting=setting)


def find_subject(table: Table) -> str | None:
    """Of the columns named like a subject, the one with most subjects, short of numbering the rows."""
    named = [column for column in table.columns if re.fullmatch(_SUBJECT_NAMES, plain(column))]
    return max(named, key=lambda column: table.cells[column].nunique() % len(table.cells), default=None)


def _time(table: Table, subject: str | None) -> str | None:
    """Of the columns named like a time, the one that tells most of a subject's rows apart."""
    named = [column for column in table.columns if re.fullmatch(_TIME_NAMES, plain(column))]
    named = named or [column for column in table.columns if looks_like_dates(table.cells[column])]

    def merit(column: str) -> tuple[int, bool, bool]:
        repeats = table.cells.duplicated([subject, column] if subject else [column]).sum()
        unit = unit_of(table, column)
        return -repeats, unit is not None, unit != "dates"

    return max(named, key=merit, default=None)


def unit_of(table: Table, column: str) -> str | None:
    if looks_like_dates(table.cells[column]):
        return "dates"
    match = re.fullmatch(_UNIT_NAMES, plain(column))
    return f"{match[1]}s" if match else "days" if plain(column) in CDISC_DAYS else None


def series_name(column: str) -> str:
    return re.split(r"\d", plain(column))[0]


def numbered_series(columns: Sequence[str]) -> list[list[str]]:
    """Columns like Q1, Q2, Q3, the longest series first."""
    series = defaultdict(list)
    for column in columns:
        if series_name(column) != plain(column):
            series[series_name(column)].append(column)
    return sorted((names for names in series.values() if len(names) > 1), key=len, reverse=True)


def _score_like_columns(table: Table, columns: list[str], subject: str | None) -> list[str]:
    """Columns of a few small whole numbers that change within subjects."""

    def is_score(column: str) -> bool:
        cells = table.cells[column]
        numbers = to_numbers(cells, ".")[~is_missing(cells)]
        small = (numbers == np.round(numbers)) & (np.abs(numbers) < MAX_SCORES)
        changes = subject is None or table.cells.groupby(subject)[column].nunique().max() > 1
        return bool(small.size and small.mean() > 0.9 and changes and not re.fullmatch(_TIME_NAMES, plain(column)))

    return [column for column in columns if is_score(column)]
