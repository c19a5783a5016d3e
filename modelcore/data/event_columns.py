"""Which columns of a table of events mean what, and the joining of a file of events to a file of subjects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modelcore.common.errors import refusal
from modelcore.data.joining import alike, one_row_a_subject, with_subjects
from modelcore.data.ledger import Ledger
from modelcore.data.mapping import Mapping
from modelcore.data.names import ENTRY_NAMES, column_for, named, numbered_series, unit_of
from modelcore.data.recognition import long_columns
from modelcore.data.table import Table, stack, text_column
from modelcore.instruments import instruments, plain

IS_EVENT = "row is an event"  # the column that joining adds
_EVENT_TIMES = ("astdt", "astdy", "aestdtc", "ivstart", r"tte\d?", "event(?:date|day|time)", "onset(?:date|day)?")
# For each role, patterns of names, the better first.
_NAMES = {
    "time": (*_EVENT_TIMES, "t?stop", "(?:study)?(?:day|week|month|year)s?", "time|t", "date"),
    "event": (plain(IS_EVENT), "event", "status", "exacerbation"),
    "severity": ("severe", "severity", "aesev|asev", "(?:ae)?(?:tox)?gr(?:ade)?"),
    "start": ("t?start",),
    "episode_end": ("ivstop", "(?:episode|event)(?:end|stop)(?:date|day)?", "recover(?:y|ed)(?:date|day)?"),
    "entry": ENTRY_NAMES,
    "follow_up": ("eosdt", "rfendt", "end(?:dt|date)", "(?:followup|fu)(?:end|time|date|days|years)?", "trtedt"),
    "death": ("dthfl", "died|death|dead"),
}
ROLES = tuple(_NAMES)


def holds_events(tables: Sequence[Table], given: Mapping) -> bool:
    if given.kind or given.items or any(getattr(given, role) for role in ROLES if role not in ("time", "entry")):
        return given.kind == "events" if given.kind else not given.items
    columns = [column for table in tables for column in table.columns]
    if given.layout or any(map(long_columns, tables)) or any(own.matches(columns) for own in instruments().values()):
        return False
    largest = max(tables, key=lambda table: len(table.lines))
    series = max(map(len, numbered_series(largest.columns)), default=0)
    return bool(named(columns, _EVENT_TIMES) or (named(largest.columns, _NAMES["event"]) and not series))


def recognise_events(table: Table, given: Mapping) -> Mapping:
    """`given`, with every gap filled that the file can fill. An empty name says that there is no such column."""
    found = {"subject": given.subject}
    for role, patterns in _NAMES.items():
        free = [column for column in table.columns if column not in found.values()]
        found[role] = column_for(role, given, table.columns, named(free, patterns))
    unit = given.time_unit or (unit_of(table, found["time"]) if found["time"] else None)
    return given.model_copy(update=found | {"kind": "events", "time_unit": unit})


def joined(tables: Sequence[Table], given: Mapping, ledger: Ledger) -> Table:
    """The file of events, with the columns of any files of subjects.

    Unless it records the end of follow-up itself, it gets a row for each subject too: some have no events.
    """
    subject, kinds = given.subject, alike(tables)
    if len(kinds) == 1:
        return kinds[0]
    if not subject:
        raise refusal("The files share no subject column.", "Give it the same name in each.", setting="subject")
    *others, events = sorted(
        kinds,
        key=lambda table: (bool(named(table.columns, _EVENT_TIMES)), not table.is_unique(subject), len(table.lines)),
    )
    others = [one_row_a_subject(table, subject, ledger) for table in others]
    ends = [given.follow_up] if given.follow_up else [named(table.columns, _NAMES["follow_up"]) for table in others]
    listing_everyone = next((table for table in others if set(ends) & set(table.columns)), None)
    if listing_everyone and not (given.event not in (None, "", IS_EVENT) or named(events.columns, _NAMES["event"])):
        others.remove(listing_everyone)
        own = events.cells.drop(columns=[name for name in listing_everyone.columns if name != subject], errors="ignore")
        events = with_subjects(replace(events, cells=own), listing_everyone, subject, None)
        events = stack([_marked(listing_everyone, "0"), _marked(events, "1")])
    for table in others:
        events = with_subjects(events, table, subject, ledger)
    return events


def _marked(table: Table, mark: str) -> Table:
    return replace(
        table, cells=table.cells.assign(**{IS_EVENT: text_column([mark], np.zeros(len(table.lines), np.int8))})
    )
