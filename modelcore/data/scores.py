"""Item columns as legal scores."""

import numpy as np

from modelcore.base import Array, InputError, Problem, listing, refusal
from modelcore.data.cells import is_missing, to_numbers
from modelcore.data.dataset import Item
from modelcore.data.mapping import MAX_SCORES, Mapping, numbered_series
from modelcore.data.table import Table
from modelcore.instruments import instruments

_DECLARE = "Correct it, or declare it a missing-value code."


def read_scores(table: Table, mapping: Mapping, names: list[str]) -> tuple[tuple[Item, ...], Array]:
    missing = np.column_stack([is_missing(table.cells[name], mapping.missing) for name in names])
    scores = np.column_stack([to_numbers(table.cells[name], "," if mapping.decimal != "." else ".") for name in names])
    scores[missing] = np.nan
    whole = scores == np.round(scores)
    items = _items(mapping, names, np.where(whole, scores, np.nan))
    scores += mapping.score_shift

    lowest, highest = np.array([(item.lowest, item.highest) for item in items]).T
    outside = whole & ((scores < lowest) | (scores > highest))
    setting, remedy = "missing", _DECLARE
    if mapping.instrument not in instruments():
        remedy += " If it is a real score, set the score range."
    elif not (whole & ((scores <= lowest) | (scores > highest + 1))).any():
        setting = "score_shift"
        remedy = f"The scores seem to start at 1: shift them by −1, or say that this is not {mapping.instrument}."

    problems: list[Problem] = []
    for index, item in enumerate(items):
        unreadable = ~missing[:, index] & ~whole[:, index]
        problems += table.problems(item.name, unreadable, "{} is not a whole-number score.", _DECLARE, "missing")
        cause = f"{{}} is outside this item's scores, {item.lowest} to {item.highest}."
        problems += table.problems(item.name, outside[:, index], cause, remedy, setting)
    if problems:
        raise InputError(*problems)
    return items, scores.astype(np.float32)


def _items(mapping: Mapping, names: list[str], scores: Array) -> tuple[Item, ...]:
    if instrument := instruments().get(mapping.instrument or ""):
        found = instrument.find_items(names)
        if not found and len(names) == len(instrument.items):
            found = dict(zip(names, instrument.items, strict=True))
        if len(set(found.values())) < len(names):
            unmatched = [name for name in names if name not in found] or names
            cause = f"These columns do not each name one item of {instrument.name}: {listing(unmatched)}."
            raise refusal(cause, "Leave them out, or choose another questionnaire.", setting="instrument")
        return tuple(Item(name=name, **found[name].model_dump(exclude={"codes"})) for name in names)

    # A numbered series shares its scores; so do the columns that are in none.
    series = numbered_series(names)
    series.append([name for name in names if not any(name in own for own in series)])
    items: dict[str, Item] = {}
    for own in filter(None, series):
        seen = scores[:, np.isin(names, own)]
        lowest, highest = np.add(mapping.score_range or _plausible_range(seen[np.isfinite(seen)]), mapping.score_shift)
        if not 0 <= highest - lowest < MAX_SCORES:
            raise refusal(
                f"The scores of {listing(own, 3)} run from {lowest} to {highest}; "
                f"an item can have {MAX_SCORES} scores at most.",
                "Choose only ordinal item columns, not totals, or group the scores.",
                setting="items",
            )
        items |= {name: Item(name=name, lowest=lowest, highest=highest) for name in own}
    return tuple(items[name] for name in names)


def _plausible_range(seen: Array) -> tuple[int, int]:
    """The scores' main run. A 9 far above 0-4, or a lone −1 below it, is more likely a code for missing."""
    values, counts = np.unique(seen, return_counts=True)
    if not values.size:
        return 0, 0
    run = np.cumsum(np.r_[0, np.diff(values) > 3])
    main = values[run == np.bincount(run, counts * np.where(np.abs(values) < MAX_SCORES, 1, 1e-3)).argmax()]
    if 0 < -main[0] < main[-1] - 1:
        main = main[main >= 0]
    return int(main[0]), int(main[-1])
