"""The table that turns EXACT's raw total into its 0-100 total. It is licensed, so it comes from the user's files."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modelcore.common.errors import InputError, refusal
from modelcore.common.types import Array
from modelcore.data.cells import to_numbers
from modelcore.data.ledger import Ledger
from modelcore.data.mapping import Mapping
from modelcore.data.names import named
from modelcore.data.subjects import subject_columns
from modelcore.data.table import Table
from modelcore.instruments import Instrument, instruments, plain


def split_off(tables: Sequence[Table]) -> tuple[list[Table], dict[int, float]]:
    """The study's tables, and what a file of just two columns, raw and total, holds."""
    conversions = [table for table in tables if len(table.columns) == 2 and not subject_columns(table.columns)]
    study = [table for table in tables if table not in conversions]
    if not conversions or not study:
        return list(tables), {}
    table = conversions[-1]
    raw_column = named(table.columns, [".*raw.*"]) or table.columns[0]
    columns = raw_column, next(name for name in table.columns if name != raw_column)
    raw, total = (to_numbers(table.cells[name], ",") for name in columns)
    remedy = "A 0-100 table needs a row for each raw total, with its converted total."
    problems = table.problems(columns[0], ~(raw % 1 == 0), "{} is not a raw total.", remedy)
    problems += table.problems(columns[0], pd.Series(raw).duplicated().to_numpy(), "{} has a second row.", remedy)
    problems += table.problems(columns[1], np.isnan(total), "{} is not a total.", remedy)
    if problems:
        raise InputError(*problems)
    return study, dict(zip(raw.astype(int).tolist(), total.tolist(), strict=True))


def _fault(pairs: dict[int, float], instrument: Instrument) -> str | None:
    raws, totals = np.array(sorted(pairs.items())).T
    if raws[0] < 0 or raws[-1] > instrument.highest_total:
        return f"its raw totals do not lie within 0 to {instrument.highest_total}"
    if totals.min() < 0 or totals.max() > 100:
        return "its totals do not lie within 0 to 100"
    falls = np.flatnonzero(np.diff(totals) < 0)
    return f"its total falls from raw {raws[falls[0]]:g} to raw {raws[falls[0] + 1]:g}" if len(falls) else None


def total_table(table: Table, mapping: Mapping, sums: Array, ledger: Ledger) -> dict[int, float]:
    """The 0-100 table that was given, completed from the study's own total columns. `sums` are the rows' raw totals."""
    instrument = instruments().get(mapping.instrument or "")
    if not instrument or not instrument.total_columns:
        if mapping.total_table:
            raise refusal(
                "A 0-100 table was given, but the questionnaire is not EXACT.",
                "Remove the table.",
                setting="instrument",
            )
        return {}
    if mapping.total_table and (fault := _fault(mapping.total_table, instrument)):
        raise refusal(
            f"The 0-100 table cannot be right: {fault}.", "Correct it, and add it again.", setting="total_table"
        )
    pairs = mapping.total_table
    raw, total = (named(table.columns, [plain(name)]) for name in instrument.total_columns)
    has_gaps = len(pairs) <= instrument.highest_total
    has_raw_totals = raw or len(mapping.items or ()) == len(instrument.items)
    if total and has_gaps and has_raw_totals:
        columns = {
            "raw": to_numbers(table.cells[raw], ",") if raw else sums,
            "total": to_numbers(table.cells[total], ","),
        }
        seen = pd.DataFrame(columns).dropna().drop_duplicates()
        seen_pairs = dict(zip(seen["raw"].astype(int).tolist(), seen["total"].tolist(), strict=True))
        if len(seen_pairs) < len(seen):
            fault = "one raw total has two totals"
        else:
            fault = _fault(seen_pairs | pairs, instrument) if seen_pairs else None
        if fault:
            ledger.remarks.append(f"No 0-100 table is read off {total}, because {fault}.")
        else:
            pairs = seen_pairs | pairs
    if pairs:
        known, count = len(pairs), instrument.highest_total + 1
        rest = "" if known == count else "; the others are interpolated"
        ledger.remarks.append(f"The 0-100 table is known for {known} of {count} raw totals{rest}.")
    return dict(sorted(pairs.items()))
