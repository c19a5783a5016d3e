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
    """Whether the files hold events and not a questionnaire: by the user's settings, else by the columns' names."""
    if given.kind:
        return given.kind == "events"
    if given.items:
        return False
    if any(getattr(given, role) for role in ROLES if role not in ("time", "entry")):
        return True
    if given.layout or any(map(long_columns, tables)):
        return False
    columns = [column for table in tables for column in table.columns]
    if any(instrument.matches(columns) for instrument in instruments().values()):
        return False
    largest = max(tables, key=lambda table: len(table.lines))
    longest_series = max(map(len, numbered_series(largest.columns)), default=0)
    return bool(named(columns, _EVENT_TIMES) or (named(largest.columns, _NAMES["event"]) and not longest_series))


def recognise_events(table: Table, given: Mapping) -> Mapping:
    """`given`, with every gap filled that the file can fill. An empty name says that there is no such column."""
    roles = {"subject": given.subject}
    for role, patterns in _NAMES.items():
        free = [column for column in table.columns if column not in roles.values()]
        roles[role] = column_for(role, given, table.columns, named(free, patterns))
    unit = given.time_unit or (unit_of(table, roles["time"]) if roles["time"] else None)
    return given.model_copy(update=roles | {"kind": "events", "time_unit": unit})


def joined(tables: Sequence[Table], given: Mapping, ledger: Ledger) -> Table:
    """The file of events, with the columns of any files of subjects.

    Unless it records the end of follow-up itself, it gets a row for each subject too: some have no events.
    """
    subject, kinds = given.subject, alike(tables)
    if len(kinds) == 1:
        return kinds[0]
    if not subject:
        raise refusal("The files share no subject column.", "Give it the same name in each.", setting="subject")

    def likeness_to_events(table: Table) -> tuple[bool, bool, int]:
        return bool(named(table.columns, _EVENT_TIMES)), not table.is_unique(subject), len(table.lines)

    *subject_tables, events = sorted(kinds, key=likeness_to_events)
    subject_tables = [one_row_a_subject(table, subject, ledger) for table in subject_tables]
    ends = (
        [given.follow_up]
        if given.follow_up
        else [named(table.columns, _NAMES["follow_up"]) for table in subject_tables]
    )
    listing_everyone = next((table for table in subject_tables if set(ends) & set(table.columns)), None)
    has_event_column = given.event not in (None, "", IS_EVENT) or named(events.columns, _NAMES["event"])
    if listing_everyone and not has_event_column:
        subject_tables.remove(listing_everyone)
        subject_level = [name for name in listing_everyone.columns if name != subject]
        event_cells = events.cells.drop(columns=subject_level, errors="ignore")
        events = with_subjects(replace(events, cells=event_cells), listing_everyone, subject, None)
        events = stack([_marked(listing_everyone, "0"), _marked(events, "1")])
    for table in subject_tables:
        events = with_subjects(events, table, subject, ledger)
    return events


def _marked(table: Table, mark: str) -> Table:
    marks = text_column([mark], np.zeros(len(table.lines), np.int8))
    return replace(table, cells=table.cells.assign(**{IS_EVENT: marks}))
