"""A table of events as Histories: a row for each event, or for each interval at risk."""

from typing import Any

import numpy as np
import pandas as pd

from modelcore.base import Array, InputError, Problem, refusal
from modelcore.data import filters
from modelcore.data.cells import decimal_mark, holds, is_missing, looks_like_dates, to_dates, to_numbers
from modelcore.data.covariates import column_values, read_covariates
from modelcore.data.dataset import Description
from modelcore.data.event_columns import ROLES
from modelcore.data.histories import Histories
from modelcore.data.ledger import Action, Ledger
from modelcore.data.mapping import DAYS_IN, Mapping
from modelcore.data.names import CDISC_DAYS, unit_of
from modelcore.data.subjects import read_subjects
from modelcore.data.table import Table
from modelcore.data.times import MAX_DAYS
from modelcore.instruments import plain
from modelcore.variables import as_groups

_YES, _NO = ("y", "yes", "true"), ("n", "no", "false")
_HALF_A_DAY = 0.5


class _Reader:
    def __init__(self, table: Table, mapping: Mapping, ledger: Ledger) -> None:
        self.table, self.mapping, self.ledger = table, mapping, ledger
        self.ids, self.subject, self.problems = read_subjects(table, str(mapping.subject))
        origin = mapping.entry or mapping.start
        self._entry = (
            self.of_subject(self._dates(origin), "min") if origin and (mapping.entry or self._is_date(origin)) else None
        )

    def _is_date(self, column: str) -> bool:
        return looks_like_dates(self.table.cells[column]) or (
            column == self.mapping.time and self.mapping.time_unit == "dates"
        )

    def _checked(self, column: str, values: Array, cause: str) -> Array:
        unreadable = np.isnan(values) & ~is_missing(self.table.cells[column], self.mapping.missing)
        self.problems += self.table.problems(column, unreadable, cause, "Correct it, or empty the cell.")
        return np.where(is_missing(self.table.cells[column], self.mapping.missing), np.nan, values)

    def _dates(self, column: str) -> Array:
        return self._checked(
            column, np.subtract(*to_dates(self.table, column, self.mapping.day_first)), "{} is not a date."
        )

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
            days = (times - (times >= 1) * (plain(column) in CDISC_DAYS)) * DAYS_IN[unit]
        self.problems += self.table.problems(
            column, np.abs(days) > MAX_DAYS, "{} is over 100 years from entry.", "Check it and the unit."
        )
        return np.round(days, 6)

    def counts(self, column: str) -> Array:
        """Whole numbers from 0, with yes and no as 1 and 0."""
        words = self.table.cells[column].str.casefold()
        values = np.select([words.isin(_YES), words.isin(_NO)], [1, 0], to_numbers(self.table.cells[column], "."))
        return self._checked(
            column, np.where((values >= 0) & (values == np.round(values)), values, np.nan), "{} is not 0, 1, yes or no."
        )

    def excluded(self, column: Any, bad: Array, cause: str, what: str) -> Array:
        """Rows that cannot be used: named, or left out with a count if the user said so."""
        if not self.mapping.exclude_invalid:
            self.problems += self.table.problems(
                column, bad, cause, "Correct it, or leave such rows out.", "exclude_invalid"
            )
        self.record("left out", what, bad)
        return bad

    def record(self, action: Action, reason: str, rows: Any) -> None:
        self.ledger.record(action, reason, self.table.lines[rows])


def to_histories(table: Table, mapping: Mapping, ledger: Ledger) -> Histories:
    required = [role for role in ("subject", "time") if not getattr(mapping, role)]
    required += ["event"] * (not (mapping.event or mapping.follow_up))
    if required:
        raise InputError(
            *(
                Problem(cause=f"No column was recognised as the {role}.", remedy=f"Choose the {role}.", setting=role)
                for role in required
            )
        )
    table, wanted = _filtered(table, mapping, ledger)
    reader = _Reader(table, mapping, ledger)
    day, status = reader.days(mapping.time), reader.counts(mapping.event) if mapping.event else None
    grades = _grades(table, mapping, status)
    is_event = ~np.isnan(day) | grades.notna().to_numpy() if status is None else status > 0
    if mapping.event:
        blank = is_missing(table.cells[mapping.event]) & ~np.isnan(day)
        reader.problems += table.problems(
            mapping.event, blank, "{} does not say whether this is an event.", "Fill in 0 or 1."
        )
    rows = pd.DataFrame({"subject": reader.subject, "day": day, "grade": grades.cat.codes.astype(int)})
    for reason, kept in wanted.items():
        reader.record("left out", reason, is_event & ~kept)
    unwanted = is_event & ~np.all([is_event, *wanted.values()], axis=0)
    if not mapping.start:  # such a row is no end of follow-up either
        rows["day"] = rows["day"].mask(unwanted)
    spans, events = (_from_intervals if mapping.start else _from_events)(reader, rows, is_event & ~unwanted)
    first_day, last_day, reason = filters.window(mapping)
    spans = spans.assign(start=spans["start"].clip(lower=first_day), stop=spans["stop"].clip(upper=last_day)).query(
        "stop > start"
    )
    within = events["day"].between(first_day, last_day, inclusive="right")
    reader.record("left out", reason, events.index[~within])
    events = events[within]
    died = reader.of_subject(reader.counts(mapping.death), "max") > 0 if mapping.death else np.zeros(len(day), bool)
    died &= reader.of_subject(reader.days(mapping.follow_up) if mapping.follow_up else day, "max") <= last_day
    if reader.problems:
        raise InputError(*dict.fromkeys(reader.problems))
    if spans.empty or events.empty:
        raise refusal("No event is left within any time at risk.", "Check the time, event and follow-up columns.")

    reason = "another event has the same time, and the worst grade counts"
    reader.record("merged", reason, events.index[events.duplicated(["subject", "day"])])
    at_risk = np.isin(reader.subject, spans["subject"])
    reader.record("left out", "the subject is never at risk", ~at_risk & ~np.isin(table.lines, ledger.left_out))
    first = np.unique(reader.subject, return_index=True)[1]
    covariates, unusable = _subject_covariates(table, mapping, reader.subject, np.unique(reader.subject[is_event]))
    about = Description(
        mapping=mapping,
        grades=tuple(grades.cat.categories),
        notes=ledger.notes,
        changes=ledger.changes,
        unusable=unusable,
    )
    whole = Histories(about, reader.ids, covariates, _without_seams(spans), events.reset_index(drop=True), died[first])
    return whole.select(np.isin(np.arange(len(first)), spans["subject"]))


def _filtered(table: Table, mapping: Mapping, ledger: Ledger) -> tuple[Table, dict[str, Array]]:
    """The subjects that the filters keep, and by reason the events. Leaving out an event keeps its subject at risk."""
    subject, of_events = str(mapping.subject), {}
    for column, values in mapping.where.items():
        if not (hits := filters.matching(table, column, values)).any():
            raise filters.no_match(table, column, values)
        quiet = (
            holds(table.cells[mapping.event], ["0", *_NO]) if mapping.event else is_missing(table.cells[mapping.time])
        )
        is_silent_there = quiet.any() and is_missing(table.cells[column])[quiet].all()
        is_role = column in (mapping.event, mapping.severity)
        if is_role or filters.values_by_subject(table, subject, column) > 1 or is_silent_there:
            of_events[column] = values
        else:
            table = ledger.leave_out(
                table, ~np.isin(table.codes(subject), table.codes(subject)[hits]), filters.reason(column, values)
            )
    return table, {
        filters.reason(name, values): filters.matching(table, name, values) for name, values in of_events.items()
    }


def _grades(table: Table, mapping: Mapping, status: Array | None) -> pd.Series:
    """From the severity column, else from an event column that goes above 1."""
    if mapping.severity:
        values = column_values(table, mapping, mapping.severity)
    else:
        values = pd.Series(
            status if status is not None and np.nanmax(status, initial=0) > 1 else np.nan, table.cells.index
        )
    return as_groups(values if status is None else values.where(status > 0))


def _from_events(reader: _Reader, rows: pd.DataFrame, is_event: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """At risk from entry to the end of follow-up, except during an episode."""
    mapping, day = reader.mapping, rows["day"].to_numpy()
    end = reader.of_subject(
        reader.days(mapping.follow_up) if mapping.follow_up else np.where(is_event, np.nan, day), "max"
    )
    over = reader.days(mapping.episode_end)
    unfollowed = reader.excluded(
        mapping.subject, ~(end > 0), "Subject {} has no end of follow-up after entry.", "the subject has no follow-up"
    )
    is_event = is_event & ~unfollowed
    under_way = is_event & (day < 0) & (over >= 0)
    lost = reader.excluded(
        mapping.time, is_event & np.isnan(day), "{} gives this event no time.", "the event has no time"
    )
    lost = lost | reader.excluded(
        mapping.time, is_event & (day < 0) & ~under_way, "{} is before entry.", "the event is before entry"
    )
    lost = lost | reader.excluded(
        mapping.time, is_event & (day > end), "{} is after the end of follow-up.", "the event is after follow-up"
    )
    reader.record("recoded", "the episode is under way at entry, so the time at risk starts later", under_way)

    episodes = _off_day_zero(reader, rows.assign(end=end, over=over)[is_event & ~lost]).sort_values(["subject", "day"])
    episodes["over"] = np.fmax(episodes["over"], episodes["day"]).groupby(episodes["subject"]).cummax()
    before = (
        episodes.groupby("subject")["over"]
        .shift()
        .fillna(0)
        .groupby([episodes["subject"], episodes["day"]])
        .transform("min")
    )
    counts = episodes["day"] > before.clip(lower=0)
    reader.record(
        "merged", "the event falls within an earlier episode", episodes.index[~counts & (episodes["day"] >= 0)]
    )
    ends = pd.Series(end[~unfollowed]).groupby(reader.subject[~unfollowed]).first()
    last = pd.DataFrame(
        {"start": episodes.groupby("subject")["over"].max().reindex(ends.index).fillna(0), "stop": ends}
    )
    leading = pd.DataFrame({"subject": episodes["subject"], "start": before, "stop": episodes["day"]})[
        counts
    ].drop_duplicates()
    spans = pd.concat([leading, last.rename_axis("subject").reset_index()]).query("stop > start")
    return spans, episodes.loc[counts, ["subject", "day", "grade"]]


def _from_intervals(reader: _Reader, rows: pd.DataFrame, is_event: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """At risk from each row's start to its time, when any event happens."""
    mapping, day = reader.mapping, rows["day"].to_numpy()
    start = reader.days(mapping.start)
    rows, sound = rows.assign(start=start, end=reader.of_subject(day, "max")), (start >= 0) & (day > start)
    instant = is_event & (start >= 0) & (day == start)  # on day 0, or tied with another
    lost = reader.excluded(
        mapping.time,
        ~sound & ~instant,
        "{} does not end an interval that starts at 0 or later.",
        "the interval is empty or unknown",
    )
    spans = (
        rows[sound]
        .rename(columns={"day": "stop"})[["subject", "start", "stop"]]
        .drop_duplicates()
        .sort_values(["subject", "start"])
    )
    overlaps = (spans["start"] < spans.groupby("subject")["stop"].shift()).reindex(rows.index, fill_value=False)
    reader.problems += reader.table.problems(
        str(mapping.start), overlaps.to_numpy(), "{} lies within another interval of this subject.", "Correct it."
    )
    return spans, _off_day_zero(reader, rows[is_event & ~lost])[["subject", "day", "grade"]].sort_values(
        ["subject", "day"]
    )


def _off_day_zero(reader: _Reader, events: pd.DataFrame) -> pd.DataFrame:
    """The hazard need not be finite at time 0."""
    reader.record("recoded", "an event on day 0 is moved to half a day", events.index[events["day"] == 0])
    return events.assign(day=events["day"].mask(events["day"] == 0, events["end"].clip(upper=_HALF_A_DAY)))


def _without_seams(spans: pd.DataFrame) -> pd.DataFrame:
    spans = spans.sort_values(["subject", "start"])
    run = ((spans["subject"].diff() != 0) | (spans["start"] > spans["stop"].shift())).cumsum()
    return (
        spans.groupby(run.to_numpy()).agg({"subject": "first", "start": "first", "stop": "last"}).reset_index(drop=True)
    )


def _subject_covariates(
    table: Table, mapping: Mapping, subject: Array, with_events: Array
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Columns that describe the subject. One that is known only for subjects with events would bias a fit."""
    roles = {mapping.subject, *(getattr(mapping, role) for role in ROLES)}
    values, unusable = read_covariates(table, mapping, [name for name in table.columns if name not in roles], subject)
    by_subject = values.groupby(subject)
    covariates, kinds = by_subject.first().reset_index(drop=True), by_subject.nunique().max()
    without_events = covariates.drop(with_events)
    for name in values:
        if kinds[name] > 1 or (len(without_events) and without_events[name].isna().all()):
            unusable[name] = "It describes events, not subjects."
        elif covariates[name].nunique() < 2:
            unusable[name] = "It is the same for everyone."
    return covariates.drop(columns=list(unusable), errors="ignore"), unusable
