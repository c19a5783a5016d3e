"""A table of events as Histories: a row for each event, or for each interval at risk."""

import numpy as np
import pandas as pd

from modelcore.common.errors import InputError, Problem, refusal
from modelcore.common.types import Array
from modelcore.data import filters
from modelcore.data.at_risk import from_events, from_intervals, without_seams
from modelcore.data.cells import holds, is_missing
from modelcore.data.covariates import column_values, read_covariates
from modelcore.data.dataset import Description
from modelcore.data.event_columns import ROLES
from modelcore.data.event_rows import NO, EventRows
from modelcore.data.groups import as_groups
from modelcore.data.histories import Histories
from modelcore.data.ledger import Ledger
from modelcore.data.mapping import Mapping
from modelcore.data.table import Table


def to_histories(table: Table, mapping: Mapping, ledger: Ledger) -> Histories:
    _check_roles(mapping)
    table, wanted = _filtered(table, mapping, ledger)
    reader = EventRows(table, mapping, ledger)
    day = reader.days(mapping.time)
    status = reader.counts(mapping.event) if mapping.event else None
    grades = _grades(table, mapping, status)
    is_event = (~np.isnan(day) | grades.notna().to_numpy()) if status is None else status > 0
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
    time_at_risk = from_intervals if mapping.start else from_events
    spans, events = time_at_risk(reader, rows, is_event & ~unwanted)
    first_day, last_day, reason = filters.window(mapping)
    spans = spans.assign(start=spans["start"].clip(lower=first_day), stop=spans["stop"].clip(upper=last_day))
    spans = spans.query("stop > start")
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
    whole = Histories(about, reader.ids, covariates, without_seams(spans), events.reset_index(drop=True), died[first])
    return whole.select(np.isin(np.arange(len(first)), spans["subject"]))


def _check_roles(mapping: Mapping) -> None:
    lacking = [role for role in ("subject", "time") if not getattr(mapping, role)]
    if not (mapping.event or mapping.follow_up):
        lacking.append("event")
    problems = [
        Problem(cause=f"No column was recognised as the {role}.", remedy=f"Choose the {role}.", setting=role)
        for role in lacking
    ]
    if problems:
        raise InputError(*problems)


def _filtered(table: Table, mapping: Mapping, ledger: Ledger) -> tuple[Table, dict[str, Array]]:
    """The table without the subjects that the filters leave out, and the rows that pass each filter on events.

    Rows that fail a filter on events stay in the table, because their subject is still at risk.
    """
    subject, event_filters = str(mapping.subject), {}
    for column, values in mapping.where.items():
        if not (hits := filters.matching(table, column, values)).any():
            raise filters.no_match(table, column, values)
        no_event = (
            holds(table.cells[mapping.event], ["0", *NO]) if mapping.event else is_missing(table.cells[mapping.time])
        )
        is_only_on_events = no_event.any() and is_missing(table.cells[column])[no_event].all()
        is_role = column in (mapping.event, mapping.severity)
        if is_role or filters.values_by_subject(table, subject, column) > 1 or is_only_on_events:
            event_filters[column] = values
        else:
            of_kept_subject = np.isin(table.codes(subject), table.codes(subject)[hits])
            table = ledger.leave_out(table, ~of_kept_subject, filters.reason(column, values))
    return table, {
        filters.reason(name, values): filters.matching(table, name, values) for name, values in event_filters.items()
    }


def _grades(table: Table, mapping: Mapping, status: Array | None) -> pd.Series:
    """From the severity column, else from an event column that goes above 1."""
    if mapping.severity:
        values = column_values(table, mapping, mapping.severity)
    elif status is not None and np.nanmax(status, initial=0) > 1:
        values = pd.Series(status, table.cells.index)
    else:
        values = pd.Series(np.nan, table.cells.index)
    return as_groups(values if status is None else values.where(status > 0))


def _subject_covariates(
    table: Table, mapping: Mapping, subject: Array, with_events: Array
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Columns that describe the subject. One that is known only for subjects with events would bias a fit."""
    roles = {mapping.subject, *(getattr(mapping, role) for role in ROLES)}
    values, unusable = read_covariates(table, mapping, [name for name in table.columns if name not in roles], subject)
    by_subject = values.groupby(subject)
    covariates = by_subject.first().reset_index(drop=True)
    most_values = by_subject.nunique().max()
    without_events = covariates.drop(with_events)
    for name in values:
        if most_values[name] > 1 or (len(without_events) and without_events[name].isna().all()):
            unusable[name] = "It describes events, not subjects."
        elif covariates[name].nunique() < 2:
            unusable[name] = "It is the same for everyone."
    return covariates.drop(columns=list(unusable), errors="ignore"), unusable
