"""Several files of one study: the same names for the same columns, and a file of subjects joined to the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from modelcore.common.errors import InputError, refusal
from modelcore.common.words import counted, listing
from modelcore.data.cells import is_missing
from modelcore.data.ledger import Ledger
from modelcore.data.limits import check_shape
from modelcore.data.mapping import spelled
from modelcore.data.subjects import find_subject, with_plain_ids
from modelcore.data.table import Origin, Table, cells_at, group_numbers, stack
from modelcore.instruments import item_key


def harmonised(tables: Sequence[Table], subject: str | None) -> tuple[list[Table], str | None]:
    """The tables with their columns spelled alike, and the subject column, which they then all have."""
    spellings: dict[str, str] = {}
    respelled = []
    for table in tables:
        keys = [item_key(name) if len(tables) > 1 else name for name in table.columns]
        if len(set(keys)) < len(keys):  # two of its columns are codes of one item, and must stay apart
            keys = [name.casefold() for name in table.columns]
        first_spellings = {name: spellings.setdefault(key, name) for name, key in zip(table.columns, keys, strict=True)}
        respelled.append(table.renamed(first_spellings))
    largest = max(respelled, key=lambda table: len(table.lines))
    shared = [name for name in largest.columns if all(name in table.cells for table in respelled)]
    if subject:
        subject = spelled(subject, list(spellings.values()), "subject")
    else:
        subject = find_subject(largest, shared) or find_subject(largest, largest.columns)
    if not subject:
        return respelled, None
    for index, table in enumerate(respelled):
        id_column = subject if subject in table.cells else find_subject(table, table.columns)
        if not id_column:
            raise refusal(
                f"{table.name} has no column “{subject}”.",
                "Give the subject column one name in every file.",
                setting="subject",
            )
        respelled[index] = with_plain_ids(table.renamed({id_column: subject}), subject)
    return respelled, subject


def alike(tables: Sequence[Table]) -> list[Table]:
    """Tables with the same columns, stacked."""
    kinds: dict[frozenset[str], list[Table]] = {}
    for table in tables:
        kinds.setdefault(frozenset(table.columns), []).append(table)
    return [stack(kind) for kind in kinds.values()]


def one_row_a_subject(table: Table, subject: str, ledger: Ledger) -> Table:
    copies = pd.Series(group_numbers(*map(table.codes, table.columns))).duplicated().to_numpy()
    ledger.record("merged", "another row says the same of this subject", table.lines[copies])
    table = table.take(~copies)
    table = ledger.leave_out(table, is_missing(table.cells[subject]), "it names no subject")
    again = table.cells[subject].duplicated().to_numpy()
    remedy = "A file of subjects needs one row for each."
    if problems := table.problems(subject, again, "{} has a second, different row.", remedy):
        raise InputError(*problems)
    return table


def with_subjects(table: Table, subjects: Table, subject: str, ledger: Ledger | None) -> Table:
    """Each row with its subject's columns. Without a ledger, subjects that only one table has are not remarked on."""
    ids = table.cells[subject].cat.categories
    row_of_id = pd.Index(subjects.cells[subject].astype("str")).get_indexer(ids)
    if len(ids) and (row_of_id < 0).all():
        cause = (
            f"No subject of {table.name} is in {subjects.name}: “{ids[0]}” against “{subjects.cells[subject].iloc[0]}”."
        )
        raise refusal(cause, "Write the IDs alike, or choose another subject column.", setting="subject")
    if ledger:
        ledger.record(
            "left out", "no other file has this subject", np.delete(subjects.lines, row_of_id[row_of_id >= 0])
        )
        if (row_of_id < 0).any():
            ledger.remarks.append(
                f"{subjects.name} lacks {counted((row_of_id < 0).sum(), 'subject')}: {listing(ids[row_of_id < 0], 5)}."
            )
    rows = row_of_id[table.codes(subject)]
    names = [name for name in subjects.columns if name not in table.cells]
    check_shape(len(rows), len(table.columns) + len(names))
    lines = np.append(subjects.lines, -1)[rows]
    return replace(
        table,
        cells=pd.DataFrame(dict(table.cells) | {name: cells_at(subjects.cells[name], rows) for name in names}),
        origins=table.origins | {name: Origin(name, lines, is_answer=False) for name in names},
        value_labels=subjects.value_labels | table.value_labels,
    )
