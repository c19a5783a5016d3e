"""A questionnaire's layout, items and columns: the user's word where given, else what the files show."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.words import listing
from modelcore.data.cells import distinct, is_missing, looks_like_dates, to_numbers
from modelcore.data.limits import MAX_SCORES
from modelcore.data.long import is_long, item_names, no_answers, offered_items
from modelcore.data.mapping import OTHER_INSTRUMENT, Mapping, spelled
from modelcore.data.names import CDISC_DAYS, ENTRY_NAMES, TIME_NAMES, column_for, named, numbered_series, unit_of
from modelcore.data.table import Table, group_numbers
from modelcore.data.visits import BASELINE_LABELS, needs_a_state_rule
from modelcore.instruments import instruments, plain

_ITEM_COLUMNS = (
    "qstestcd",
    "paramcd",
    "item(?:id|no|number|code|name)?",
    "question(?:id|no|number)?",
    "testcd",
    "variable",
)
_SCORE_COLUMNS = ("qsstresn", "aval", "dv", "score", "value", "response", "answer", "qsstresc", "qsorres")
_VISIT_COLUMNS = ("eventid", "a?visit(?:n|num|no|id|name)?", "occasion")
_STATE_COLUMNS = ("pdstate", "(?:med|meds|medication|motor)?(?:state|onoff)")
_SAMPLE = 50_000  # rows that are enough to tell what a column is


def long_columns(table: Table) -> tuple[str, str] | None:
    """The item and score columns, if their names show that it has a row for each answer."""
    item = named(table.columns, _ITEM_COLUMNS)
    score = named(table.columns, _SCORE_COLUMNS)
    return (item, score) if item and score else None


def recognise(tables: Sequence[Table], given: Mapping) -> Mapping:
    """`given`, with columns spelled as in the files and every gap filled that they can fill."""
    mapping = given.model_copy(update={"kind": "questionnaire"} | _layout(tables, given))
    mapping = mapping.model_copy(update=_items(tables, mapping))
    items = set(mapping.items or ())
    answering = [table for table in tables if items & set(offered_items([table], mapping))] or list(tables)
    columns = list(dict.fromkeys(column for table in tables for column in table.columns if column not in items))
    beside_answers = [column for column in columns if any(column in table.cells for table in answering)]
    main = max(answering, key=lambda table: len(table.lines))
    time = column_for("time", given, [*columns, *items], _time(main, mapping))
    units = (unit_of(table, time) for table in answering if time and time in table.cells)
    unit: str | None = given.time_unit or next(units, None)
    roles = {
        "time": time,
        "time_unit": unit,
        "visit": column_for("visit", given, columns, _visit(answering, mapping, time, unit)),
        "state": column_for("state", given, columns, named(beside_answers, _STATE_COLUMNS)),
        "entry": column_for("entry", given, columns, _entry(tables) if unit == "dates" else None),
    }
    mapping = mapping.model_copy(update=roles)
    medication = "off" if any(needs_a_state_rule(table, mapping) for table in answering) else None
    baseline = given.baseline or _baseline(answering, mapping)
    return mapping.model_copy(update={"baseline": baseline, "medication": given.medication or medication})


def _layout(tables: Sequence[Table], given: Mapping) -> dict[str, str | None]:
    if given.layout == "wide":
        return {"item_column": None, "score_column": None}
    columns = [column for table in tables for column in table.columns]
    pair = next(filter(None, map(long_columns, tables)), None)
    if not (pair or given.layout or given.item_column or given.score_column):
        return {"layout": "wide"}
    item, score = pair or (named(columns, _ITEM_COLUMNS), named(columns, _SCORE_COLUMNS))
    return {
        "layout": "long",
        "item_column": column_for("item_column", given, columns, item),
        "score_column": column_for("score_column", given, columns, score),
    }


def _items(tables: Sequence[Table], given: Mapping) -> dict[str, object]:
    known, offered = instruments(), offered_items(tables, given)
    if given.instrument not in (*known, OTHER_INSTRUMENT, None):
        choices = listing([*known, OTHER_INSTRUMENT])
        raise refusal(
            f"“{given.instrument}” is not a known questionnaire.", f"Choose from {choices}.", setting="instrument"
        )
    chosen = [spelled(item, offered, "items", "item or column") for item in given.items or ()]
    free = [name for name in offered if name.casefold() != (given.time or "").casefold()]
    by_codes = (name for name, questionnaire in known.items() if questionnaire.has_codes(chosen or free))
    instrument = given.instrument or next(by_codes, "")
    if instrument not in known:
        measured = {name for table in tables for name in _measurements(table, given)}
        free = [name for name in free if name not in measured]
        by_numbers = (name for name, questionnaire in known.items() if questionnaire.matches(free))
        instrument = instrument or next(by_numbers, OTHER_INSTRUMENT)
    if given.items is not None:
        items = list(dict.fromkeys(chosen))
    elif instrument in known:
        item_of = known[instrument].find_items(free)
        items = sorted(item_of, key=lambda name: known[instrument].items.index(item_of[name]))
        items = items or _longest_series(free)  # they stand for its items in their order
    else:
        items = _longest_series(free) or [name for table in tables for name in _scored(table, given, free)]
    was_guessed = given.instrument is None and instrument in known
    if was_guessed and len(known[instrument].find_items(items)) < len(items):
        instrument = OTHER_INSTRUMENT
    return {
        "instrument": instrument,
        "items": tuple(dict.fromkeys(items)),
        "reverse": tuple(spelled(item, offered, "reverse", "item") for item in given.reverse),
        "definitions": {
            spelled(item, offered, "definitions", "item"): definition for item, definition in given.definitions.items()
        },
    }


def _longest_series(columns: Sequence[str]) -> list[str]:
    series = numbered_series(columns)
    return series[0] if series else []


def _measurements(table: Table, mapping: Mapping) -> list[str]:
    """What could pass for an item by its name, but often holds other numbers than scores, as FEV1 does."""
    if not is_long(table, mapping):
        return [name for name, column in table.cells.items() if _often_has_fractions(column)]
    names = item_names(table, mapping)
    values = to_numbers(table.cells[mapping.score_column], ",")
    odd = (values % 1 > 0) | (np.abs(values) >= MAX_SCORES)
    answered = ~np.any(list(no_answers(table, mapping).values()), axis=0)
    odd_answers, answers = np.bincount(names.codes, odd & answered), np.bincount(names.codes, answered)
    return list(names.categories[odd_answers >= answers / 2])


def _often_has_fractions(column: pd.Series) -> bool:
    numbers = to_numbers(column.head(_SAMPLE), ".")
    return bool((numbers % 1 > 0).sum() > max(3, np.isfinite(numbers).sum() / 4))


def _scored(table: Table, mapping: Mapping, among: list[str]) -> list[str]:
    """Columns of a few small whole numbers that change within subjects; of a long table, all that are left."""
    if is_long(table, mapping):
        return [name for name in item_names(table, mapping).categories if name in among]
    cells = table.cells.head(_SAMPLE)

    def is_score(column: str) -> bool:
        numbers = to_numbers(cells[column], ".")[~is_missing(cells[column])]
        small = (numbers == np.round(numbers)) & (np.abs(numbers) < MAX_SCORES)
        is_time_or_visit = re.fullmatch("|".join([TIME_NAMES, *_VISIT_COLUMNS]), plain(column))
        if not small.size or small.mean() <= 0.9 or is_time_or_visit:
            return False
        return mapping.subject is None or cells.groupby(mapping.subject)[column].nunique().max() > 1

    return [column for column in table.columns if column in among and is_score(column)]


def _time(table: Table, mapping: Mapping) -> str | None:
    """CDISC's study day, else of the columns named like a time the one that tells most of a subject's rows apart."""
    filled = [column for column, cells in table.cells.items() if distinct(cells)[0].head(2).tolist() != [""]]
    candidates = [column for column in filled if re.fullmatch(TIME_NAMES, plain(column))]
    candidates = candidates or [column for column in filled if looks_like_dates(table.cells[column])]
    keys = [name for name in (mapping.subject, mapping.item_column) if name and name in table.cells]

    def merit(column: str) -> tuple[bool, int, bool, bool]:
        apart = group_numbers(*(table.codes(name)[:_SAMPLE] for name in (*keys, column))).max()
        unit = unit_of(table, column)
        return plain(column) in CDISC_DAYS, apart, unit is not None, unit != "dates"

    return max(candidates, key=merit, default=None)


def _visit(tables: Sequence[Table], mapping: Mapping, time: str | None, unit: str | None) -> str | None:
    """The column of visit labels, if one is needed to join files or to find baseline.

    It counts only if nearly every visit of a subject has a single time.
    """
    shared = [column for column in tables[0].columns if all(column in table.cells for table in tables)]
    visit = named(shared, _VISIT_COLUMNS)
    if not (visit and time and mapping.subject):
        return None
    items_of_files = {frozenset(offered_items([table], mapping)) & set(mapping.items or ()) for table in tables}
    joins_files = len(items_of_files) > 1
    marks_baseline = unit == "dates" and plain(visit) == "eventid"
    if not (joins_files or marks_baseline):
        return None
    for table in tables:
        keys = [table.codes(name)[:_SAMPLE] for name in (mapping.subject, visit, time) if name in table.cells]
        if group_numbers(*keys).max() > 1.1 * (group_numbers(*keys[:2]).max() + 1):
            return None
    return visit


def _entry(tables: Sequence[Table]) -> str | None:
    """Only CDISC's names, whose meaning is fixed."""
    dated = [name for table in tables for name, cells in table.cells.items() if looks_like_dates(cells)]
    return named(dated, ENTRY_NAMES[:-1])


def _baseline(tables: Sequence[Table], mapping: Mapping) -> str | None:
    if mapping.time_unit != "dates":
        return "day_one" if plain(mapping.time or "") in CDISC_DAYS else None
    labels = {
        label.casefold()
        for table in tables
        if mapping.visit in table.cells
        for label in distinct(table.cells[mapping.visit])[0]
    }
    if mapping.entry:
        return "entry"
    return "visit" if labels & set(BASELINE_LABELS) else "first_answer"
