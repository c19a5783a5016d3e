"""Rows that claim the same subject and time."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from modelcore.common.errors import Problem
from modelcore.common.types import Array
from modelcore.common.words import listing
from modelcore.data.ledger import Ledger
from modelcore.data.mapping import Mapping
from modelcore.data.table import Table

_MOST_SHOWN = 20


def one_row_each(
    table: Table, mapping: Mapping, keys: Array, values_of: Callable[[Array], Array], ledger: Ledger
) -> tuple[Array, list[Problem]]:
    """The rows to keep, of those whose key is not −1. Identical ones merge; different ones need the user's rule."""
    keep = keys >= 0
    counts = np.bincount(keys if keep.all() else keys[keep])
    if counts.max(initial=0) < 2:
        return keep, []
    shared = np.flatnonzero(keep & (counts[keys] > 1))
    answers = pd.DataFrame(np.column_stack([keys[shared], values_of(shared)]))
    copies = answers.duplicated(keep="last" if mapping.repeats == "last" else "first").to_numpy()
    ledger.record("merged", "another row has the same answers at the same time", table.sources(shared[copies]))
    keep[shared[copies]] = False
    rest = pd.Series(keys[shared[~copies]], shared[~copies])
    winner = False if mapping.repeats == "drop" else (mapping.repeats or "first")
    losers = rest.index[rest.duplicated(keep=winner)]
    keep[losers] = False
    if mapping.repeats:
        rule = "none is kept" if mapping.repeats == "drop" else f"the {mapping.repeats} in the file is kept"
        ledger.record("left out", f"another row has other answers at the same time, and {rule}", table.sources(losers))
        return keep, []
    clashes = rest[losers].unique()
    return keep, [_problem(table, mapping, rest.index[rest == key], len(clashes)) for key in clashes[:_MOST_SHOWN]]


def _problem(table: Table, mapping: Mapping, rows: pd.Index, clashes: int) -> Problem:
    cells = table.cells.iloc[rows[0]]
    when = f" at “{cells[mapping.time]}”" if mapping.time in cells else ""
    item = f" to “{cells[mapping.item_column]}”" if mapping.item_column in cells else ""
    return Problem(
        cause=(
            f"Subject “{cells[mapping.subject]}” has different answers{item}{when} in rows "
            f"{listing(map(table.place, rows))}."
        ),
        remedy=f"Choose which row to keep at repeated times ({clashes:,} in all).",
        row=table.place(rows[1]),
        column=mapping.time or mapping.subject,
        value=cells.get(mapping.time or mapping.subject),
        setting="repeats",
    )
