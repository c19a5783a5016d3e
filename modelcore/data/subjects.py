"""The subject column."""

import numpy as np

from modelcore.base import Array, Problem
from modelcore.data.cells import distinct, is_missing
from modelcore.data.table import Table


def read_subjects(table: Table, column: str) -> tuple[Array, Array, list[Problem]]:
    """The IDs in order, each row's position among them, and the rows that have none."""
    ids, codes = distinct(table.cells[column])
    order = np.lexsort((ids.argsort().argsort(), ids.str.len()))  # 2 before 10
    problems = table.problems(column, is_missing(table.cells[column]), "{} names no subject.", "Fill in the subject.")
    return ids.to_numpy(object)[order], np.argsort(order)[codes], problems
