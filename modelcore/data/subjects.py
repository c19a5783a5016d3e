"""The subject column."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from modelcore.common.errors import Problem
from modelcore.common.types import Array
from modelcore.data.cells import distinct, is_missing, whole_numbers_plainly
from modelcore.data.table import Table, text_column
from modelcore.instruments import plain

_NAMES = r"usubjid|subjid|patno|p?id|(?:subj|subject|patient|participant|person|user|record)(?:id|no|number)?"


def subject_columns(columns: Iterable[str]) -> list[str]:
    return [column for column in columns if re.fullmatch(_NAMES, plain(column))]


def find_subject(table: Table, among: Iterable[str]) -> str | None:
    """Of the columns named like a subject, the one with most subjects, short of numbering the rows."""

    def subject_count(column: str) -> int:
        return 0 if table.is_unique(column) else len(table.cells[column].cat.categories)

    return max(subject_columns(among), key=subject_count, default=None)


def with_plain_ids(table: Table, column: str) -> Table:
    """IDs that a program wrote as 7.0, 7.0000E+00 or ７ are 7, as in the study's other files."""
    ids = whole_numbers_plainly(table.cells[column])
    plain_ids = text_column(ids.categories.str.normalize("NFKC"), ids.codes)
    return replace(table, cells=table.cells.assign(**{column: plain_ids}))


def read_subjects(table: Table, column: str) -> tuple[Array, Array, list[Problem]]:
    """The IDs in order, each row's position among them, and the rows that have none."""
    ids, codes = distinct(table.cells[column])
    order = np.lexsort((ids.argsort().argsort(), ids.str.len()))  # 2 before 10
    problems = table.problems(column, is_missing(table.cells[column]), "{} names no subject.", "Fill in the subject.")
    return ids.to_numpy(object)[order], np.argsort(order)[codes], problems
