"""A questionnaire's files as a Dataset, by way of one wide table: a row for each visit, a column for each item."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from modelcore.common.errors import InputError, Problem, refusal
from modelcore.common.types import Array
from modelcore.common.words import counted, listing
from modelcore.data.cells import is_missing
from modelcore.data.covariates import read_covariates
from modelcore.data.dataset import Dataset, Description
from modelcore.data.filters import filtered, window
from modelcore.data.joining import alike, one_row_a_subject, with_subjects
from modelcore.data.ledger import Ledger
from modelcore.data.limits import MAX_ITEMS
from modelcore.data.long import is_long, widened
from modelcore.data.mapping import Mapping
from modelcore.data.repeats import one_row_each
from modelcore.data.scores import as_coded, legal_scores, opposed_items, record_recodings, unanswered
from modelcore.data.subjects import read_subjects
from modelcore.data.table import FILE_STRIDE, Table, group_numbers, stack
from modelcore.data.times import read_days
from modelcore.data.total_table import total_table
from modelcore.data.visits import in_chosen_state


def to_dataset(tables: Sequence[Table], mapping: Mapping, ledger: Ledger) -> Dataset:
    _check_roles(tables, mapping)
    table, problems = _one_table(filtered(tables, mapping, ledger), mapping, ledger)
    table, names, missing = _with_answers(table, mapping, ledger)
    ids, subject, unnamed = read_subjects(table, str(mapping.subject))
    problems += unnamed

    def collecting(reader: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return reader(table, mapping, *arguments)
        except InputError as error:
            problems.extend(error.problems)

    answered = np.asarray(~missing.all(axis=1))
    coded = as_coded(table, mapping, names, missing)
    days = collecting(read_days, subject, answered, ledger)
    keep = answered
    outside = answered & False
    if days is not None:
        first, last, reason = window(mapping)
        outside = answered & ((days < first) | (days > last))
        ledger.record("left out", reason, table.sources(outside))
        visit = group_numbers(subject, pd.factorize(days, use_na_sentinel=False)[0])
        keys = group_numbers(visit, _parts(table, missing))
        keep = in_chosen_state(table, mapping, np.where(answered & ~outside, keys, -1), ledger)
        keep, clashes = one_row_each(table, mapping, np.where(keep, keys, -1), coded.__getitem__, ledger)
        problems += clashes
        coded[~keep & ~(answered & ~outside & bool(clashes))] = np.nan
    scored = collecting(legal_scores, names, coded)
    if problems:
        raise InputError(*problems)
    if not keep.any():
        raise refusal(
            "No row is left.", "Check the time window, the filters and the rule for repeated times.", setting="repeats"
        )
    (items, scores), used = scored, np.isin(visit, visit[keep], kind="table")
    ledger.record(
        "left out", "it has no answer", table.sources(~answered & (~used | _in_answering_file(table, answered)))
    )
    record_recodings(table, mapping, names, missing, keep, ledger)
    mapping = mapping.model_copy(update={"total_table": total_table(table, mapping, scores.sum(axis=1), ledger)})

    # A row without answers, or outside the window, may still hold a covariate.
    informs = keep | outside | (~answered & np.isfinite(days))
    others = [name for name in table.columns if name not in (mapping.subject, mapping.time, *(mapping.items or ()))]
    covariates, unusable = read_covariates(table.take(informs), mapping, others, subject[informs], days[informs])
    rows = np.flatnonzero(informs & used)
    rows = rows[np.lexsort((~keep[rows], days[rows], subject[rows]))]
    covariates, scores = covariates.iloc[np.cumsum(informs)[rows] - 1], scores[rows]
    if not (leads := np.diff(visit[rows], prepend=-1) != 0).all():
        scores, covariates = _joined(scores, covariates, leads, keep[rows], ledger)
    if opposed := opposed_items(items, scores):
        ledger.remarks.append(f"These fall as the other items rise, and may be reverse-keyed: {listing(opposed, 30)}.")
    about = Description(
        mapping=mapping, items=items, notes=ledger.notes, changes=ledger.changes, unusable=unusable, opposed=opposed
    )
    return Dataset(about, ids, covariates, subject[rows[leads]], days[rows[leads]], scores).select(names)


def _check_roles(tables: Sequence[Table], mapping: Mapping) -> None:
    """With one row a subject and item, no time is needed."""
    roles = {"subject": "subject", "time": "time", "items": "items"}
    if mapping.layout == "long":
        roles |= {"item_column": "item's name", "score_column": "score"}
    if mapping.subject and all(
        group_numbers(
            *(table.codes(name) for name in (mapping.subject, mapping.item_column) if name and name in table.cells)
        ).max()
        + 1
        == len(table.lines)
        for table in (tables if not mapping.time else ())
    ):
        del roles["time"]
    if lacking := [role for role in roles if not getattr(mapping, role)]:
        raise InputError(
            *(
                Problem(cause=f"No column was recognised as the {roles[role]}.", remedy="Choose it.", setting=role)
                for role in lacking
            )
        )
    columns = [mapping.subject, mapping.time, mapping.item_column, mapping.score_column, *(mapping.items or ())]
    if len(set(filter(None, columns))) < len(list(filter(None, columns))):
        raise refusal(
            "One column is chosen for two roles.", "Choose different subject, time and item columns.", setting="items"
        )
    if len(mapping.items or ()) > MAX_ITEMS:
        raise refusal(f"There are more than {MAX_ITEMS} items.", "Choose fewer.", setting="items")


def _one_table(tables: Sequence[Table], mapping: Mapping, ledger: Ledger) -> tuple[Table, list[Problem]]:
    """Files of answers, and of covariates by visit, one below the other; files of subjects beside them."""
    subject, timed, of_subjects, problems = str(mapping.subject), [], [], []
    for table in tables:
        if is_long(table, mapping):
            table, clashes = widened(table, mapping, ledger)
            timed.append(table)
            problems += clashes
        elif set(mapping.items or ()) & set(table.columns) or (
            not table.is_unique(subject) and {mapping.time, mapping.visit} & set(table.columns)
        ):
            timed.append(table)
        else:
            of_subjects.append(table)
    if not (timed := [table for table in timed if len(table.lines)]):
        raise _no_answers()
    table = stack(timed)
    for subjects in alike(of_subjects):
        table = with_subjects(table, one_row_a_subject(subjects, subject, ledger), subject, ledger)
    if mapping.time and mapping.time not in table.cells:
        raise refusal(
            "The files of answers lack this column.", "Choose another time.", column=mapping.time, setting="time"
        )
    return table, problems


def _no_answers() -> InputError:
    return refusal("The chosen items hold no answers.", "Choose other items, or filter less.", setting="items")


def _with_answers(table: Table, mapping: Mapping, ledger: Ledger) -> tuple[Table, list[str], Array]:
    """The rows that name a subject or hold an answer, the items that have any, and which answers are missing."""
    names = [name for name in mapping.items or () if name in table.cells]
    if not names or (missing := unanswered(table, mapping, names)).all():
        raise _no_answers()
    idle = missing.all(axis=1) & is_missing(table.cells[mapping.subject])
    asked = np.asarray(~missing.all(axis=0))
    names = [name for name, own in zip(names, asked, strict=True) if own]
    if never := [name for name in mapping.items or () if name not in names]:
        ledger.remarks.append(f"Never answered, and left out: {listing(never)}.")
    return ledger.leave_out(table, idle, "it has no answer"), names, np.asfortranarray(missing[~idle][:, asked])


def _parts(table: Table, missing: Array) -> Array:
    """Files that share an item hold the same part of the questionnaire; other parts are joined to it."""
    files = table.lines // FILE_STRIDE
    asks = np.array([np.bincount(files, ~own) > 0 for own in missing.T])
    return connected_components(asks.T @ asks)[1][files]


def _in_answering_file(table: Table, answered: Array) -> Array:
    files = table.lines // FILE_STRIDE
    return np.bincount(files, answered)[files] > 0


def _joined(
    scores: Array, covariates: pd.DataFrame, leads: Array, answering: Array, ledger: Ledger
) -> tuple[Array, pd.DataFrame]:
    """A visit's rows as one, with the first value that any of them has. `leads` marks each visit's first row."""
    visit = np.cumsum(leads)
    if count := int((np.bincount(visit, answering) > 1).sum()):
        ledger.remarks.append(f"{counted(count, 'visit')} of {visit[-1]:,} joined from more than one file.")
    joined = covariates.groupby(visit).first() if covariates.size else pd.DataFrame(index=range(visit[-1]))
    return np.fmax.reduceat(scores, np.flatnonzero(leads)), joined
