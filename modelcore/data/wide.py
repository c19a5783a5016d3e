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
        """Keeps a step's problems for later, so that the user sees them all at once."""
        try:
            return reader(table, mapping, *arguments)
        except InputError as error:
            problems.extend(error.problems)

    answered = np.asarray(~missing.all(axis=1))
    coded = as_coded(table, mapping, names, missing)
    days = collecting(read_days, subject, answered, ledger)
    keep = answered
    outside = np.zeros_like(answered)
    if days is not None:
        first, last, reason = window(mapping)
        outside = answered & ((days < first) | (days > last))
        ledger.record("left out", reason, table.sources(outside))
        visit = group_numbers(subject, pd.factorize(days, use_na_sentinel=False)[0])
        keys = group_numbers(visit, _parts(table, missing))
        keep = in_chosen_state(table, mapping, np.where(answered & ~outside, keys, -1), ledger)
        keep, clashes = one_row_each(table, mapping, np.where(keep, keys, -1), coded.__getitem__, ledger)
        problems += clashes
        # Until the user settles a clash any of its rows may be kept, so the scores of all are checked.
        checked = (answered & ~outside) if clashes else keep
        coded[~checked] = np.nan
    scored = collecting(legal_scores, names, coded)
    if problems:
        raise InputError(*problems)
    if not keep.any():
        raise refusal(
            "No row is left.", "Check the time window, the filters and the rule for repeated times.", setting="repeats"
        )
    items, scores = scored
    used = np.isin(visit, visit[keep], kind="table")  # the rows of the visits that are kept
    idle = ~answered & (~used | _in_answering_file(table, answered))
    ledger.record("left out", "it has no answer", table.sources(idle))
    record_recodings(table, mapping, names, missing, keep, ledger)
    mapping = mapping.model_copy(update={"total_table": total_table(table, mapping, scores.sum(axis=1), ledger)})

    # A row without answers, or outside the window, may still hold a covariate.
    informs = keep | outside | (~answered & np.isfinite(days))
    others = [name for name in table.columns if name not in (mapping.subject, mapping.time, *(mapping.items or ()))]
    covariates, unusable = read_covariates(table.take(informs), mapping, others, subject[informs], days[informs])
    rows = np.flatnonzero(informs & used)
    rows = rows[np.lexsort((~keep[rows], days[rows], subject[rows]))]
    covariates, scores = covariates.iloc[np.cumsum(informs)[rows] - 1], scores[rows]
    leads = np.diff(visit[rows], prepend=-1) != 0  # each visit's first row
    if not leads.all():
        scores, covariates = _joined(scores, covariates, leads, keep[rows], ledger)
    if opposed := opposed_items(items, scores):
        ledger.remarks.append(f"These fall as the other items rise, and may be reverse-keyed: {listing(opposed, 30)}.")
    about = Description(
        mapping=mapping, items=items, notes=ledger.notes, changes=ledger.changes, unusable=unusable, opposed=opposed
    )
    return Dataset(about, ids, covariates, subject[rows[leads]], days[rows[leads]], scores).select(names)


def _check_roles(tables: Sequence[Table], mapping: Mapping) -> None:
    roles = {"subject": "subject", "time": "time", "items": "items"}
    if mapping.layout == "long":
        roles |= {"item_column": "item's name", "score_column": "score"}
    if mapping.subject and not mapping.time and all(_needs_no_time(table, mapping) for table in tables):
        del roles["time"]
    problems = [
        Problem(cause=f"No column was recognised as the {noun}.", remedy="Choose it.", setting=role)
        for role, noun in roles.items()
        if not getattr(mapping, role)
    ]
    if problems:
        raise InputError(*problems)
    columns = [mapping.subject, mapping.time, mapping.item_column, mapping.score_column, *(mapping.items or ())]
    chosen = [name for name in columns if name]
    if len(set(chosen)) < len(chosen):
        raise refusal(
            "One column is chosen for two roles.", "Choose different subject, time and item columns.", setting="items"
        )
    if len(mapping.items or ()) > MAX_ITEMS:
        raise refusal(f"There are more than {MAX_ITEMS} items.", "Choose fewer.", setting="items")


def _needs_no_time(table: Table, mapping: Mapping) -> bool:
    """Whether it has just one row for each subject or, if it is long, for each subject and item."""
    keys = [table.codes(name) for name in (mapping.subject, mapping.item_column) if name and name in table.cells]
    return group_numbers(*keys).max() + 1 == len(table.lines)


def _describes_visits(table: Table, mapping: Mapping) -> bool:
    """Whether it holds answers, or covariates by visit."""
    columns = set(table.columns)
    has_items = bool(columns & set(mapping.items or ()))
    has_times = bool(columns & {mapping.time, mapping.visit})
    return has_items or (has_times and not table.is_unique(str(mapping.subject)))


def _one_table(tables: Sequence[Table], mapping: Mapping, ledger: Ledger) -> tuple[Table, list[Problem]]:
    """Files of answers, and of covariates by visit, one below the other; files of subjects beside them."""
    subject, timed, of_subjects, problems = str(mapping.subject), [], [], []
    for table in tables:
        if is_long(table, mapping):
            table, clashes = widened(table, mapping, ledger)
            timed.append(table)
            problems += clashes
        elif _describes_visits(table, mapping):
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
    names = [name for name, is_asked in zip(names, asked, strict=True) if is_asked]
    if never := [name for name in mapping.items or () if name not in names]:
        ledger.remarks.append(f"Never answered, and left out: {listing(never)}.")
    return ledger.leave_out(table, idle, "it has no answer"), names, np.asfortranarray(missing[~idle][:, asked])


def _parts(table: Table, missing: Array) -> Array:
    """The number of the questionnaire's part that each row holds. Files that share an item hold the same part."""
    files = table.lines // FILE_STRIDE
    asks = np.array([np.bincount(files, ~item_missing) > 0 for item_missing in missing.T])  # items × files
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
