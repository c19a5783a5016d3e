"""Which columns of a table of events mean what, and the joining of a file of events to a file of subjects."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from modelcore.base import refusal
from modelcore.data.mapping import Mapping, find_column, find_subject, numbered_series, unit_of
from modelcore.data.table import Table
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
    "entry": ("trtsdt", "randdt", "(?:entry|randomi[sz]ation|baseline)(?:dt|date)?"),
    "follow_up": ("eosdt", "rfendt", "end(?:dt|date)", "(?:followup|fu)(?:end|time|date|days|years)?", "trtedt"),
    "death": ("dthfl", "died|death|dead"),
}
ROLES = tuple(_NAMES)


def _named(columns: Sequence[str], patterns: Sequence[str]) -> str | None:
    return next((column for pattern in patterns for column in columns if re.fullmatch(pattern, plain(column))), None)


def holds_events(tables: Sequence[Table], given: Mapping) -> bool:
    if given.kind or given.items or any(getattr(given, role) for role in ROLES if role != "time"):
        return given.kind == "events" if given.kind else not given.items
    columns = [column for table in tables for column in table.columns]
    if any(instrument.matches(columns) for instrument in instruments().values()):
        return False
    return bool(_named(columns, _EVENT_TIMES) or (_named(columns, _NAMES["event"]) and not numbered_series(columns)))


def recognise_events(table: Table, given: Mapping) -> Mapping:
    """`given`, with every gap filled that the file can fill. An empty name says that there is no such column."""
    found = {"subject": find_column(table, given.subject, "subject") or find_subject(table)}
    for role, patterns in _NAMES.items():
        named, free = getattr(given, role), [column for column in table.columns if column not in found.values()]
        found[role] = _named(free, patterns) if named is None else named and find_column(table, named, role)
    unit = given.time_unit or (unit_of(table, found["time"]) if found["time"] else None)
    return given.model_copy(update=found | {"kind": "events", "time_unit": unit})


def joined(tables: Sequence[Table], given: Mapping) -> Table:
    """A row for each event with its subject's columns, and one for each subject. Rows keep their own numbers."""
    both = [column for column in tables[0].columns if column in tables[1].columns]
    key = find_column(tables[0], given.subject, "subject") or find_subject(tables[0].with_columns(both))
    if key not in both:
        raise refusal("The two files share no subject column.", "Give it the same name in both.", setting="subject")
    subjects, events = sorted(
        tables, key=lambda table: (not table.cells[key].is_unique, bool(_named(table.columns, _EVENT_TIMES)))
    )
    if problems := subjects.problems(
        key,
        subjects.cells[key].duplicated().to_numpy(),
        "{} has a second row.",
        "One file must have a row for each subject.",
    ):
        raise refusal(problems[0].cause, problems[0].remedy, row=problems[0].row, column=key)
    own, people = (
        events.cells.drop(columns=[name for name in both if name != key]).astype(str),
        subjects.cells.astype(str),
    )
    cells = pd.concat(
        [people.assign(**{IS_EVENT: "0"}), own.merge(people, "left", key).assign(**{IS_EVENT: "1"})], ignore_index=True
    )
    files = np.repeat([0, 1], [len(people), len(own)])
    names = (*subjects.file_names, *events.file_names)
    return Table(cells.fillna("").astype("category"), np.r_[subjects.rows, events.rows], files, names, events.delimiter)
