"""Item columns as legal scores."""

import numpy as np
import pandas as pd

from modelcore.common.errors import InputError, Problem, refusal
from modelcore.common.types import Array
from modelcore.common.words import listing
from modelcore.data.cells import distinct, holds, is_missing, to_numbers
from modelcore.data.dataset import Item
from modelcore.data.ledger import Action, Ledger
from modelcore.data.limits import MAX_SCORES
from modelcore.data.mapping import ItemDefinition, Mapping
from modelcore.data.names import numbered_series
from modelcore.data.table import Table
from modelcore.instruments import Instrument, instruments

_DECLARE = "Correct it, recode it, or declare it no answer."


def unanswered(table: Table, mapping: Mapping, names: list[str]) -> Array:
    """Rows × items."""
    instrument = instruments().get(mapping.instrument or "")
    codes = (*mapping.missing, *(instrument.missing_codes if instrument else ()))
    return np.array([is_missing(table.cells[name], codes) for name in names]).T


def as_coded(table: Table, mapping: Mapping, names: list[str], missing: Array) -> Array:
    """Rows × items, before any shift or reversal. NaN where there is no answer, and infinite where it is no number."""
    scores = np.empty(missing.shape, np.float32, order="F")
    for item_scores, name in zip(scores.T, names, strict=True):
        values, codes = distinct(table.cells[name])
        cells = values.astype("category")
        numbers = to_numbers(cells, "," if mapping.decimal != "." else ".")
        for text, score in mapping.recode.items():
            numbers[holds(cells, [text])] = score
        item_scores[:] = np.where(np.abs(numbers) < 1e9, numbers, np.inf)[codes]
    scores[missing] = np.nan
    return scores


def legal_scores(table: Table, mapping: Mapping, names: list[str], coded: Array) -> tuple[tuple[Item, ...], Array]:
    whole = np.isfinite(coded) & (coded == np.round(coded))
    items, scores = _items(mapping, names, coded, whole), coded + mapping.score_shift
    lowest, highest = np.array([(item.lowest, item.highest) for item in items], np.float32).T
    outside = whole & ((scores < lowest) | (scores > highest))
    setting, remedy = "missing", _DECLARE
    if mapping.instrument not in instruments():
        remedy += " If it is a real score, set the score range."
    elif outside.any() and not (whole & (scores == lowest)).any() and (outside & (scores == highest + 1)).any():
        setting = "score_shift"
        remedy = f"The scores seem to start at 1: shift them by −1, or say that this is not {mapping.instrument}."
    problems: list[Problem] = []
    for index, item in enumerate(items):
        unreadable = ~np.isnan(coded[:, index]) & ~whole[:, index]
        problems += table.problems(item.name, unreadable, "{} is not a whole-number score.", _DECLARE, "missing")
        cause = f"{{}} is outside the scores of {item.name}, {item.lowest} to {item.highest}."
        one_above = outside[:, index] & (scores[:, index] == item.highest + 1)
        problems += table.problems(item.name, one_above, cause, remedy, setting)
        other_remedy = remedy if setting == "missing" else _DECLARE
        problems += table.problems(item.name, outside[:, index] & ~one_above, cause, other_remedy, "missing")
    if problems:
        raise InputError(*problems)
    turned = np.isin(names, mapping.reverse)
    scores[:, turned] = (lowest + highest)[turned] - scores[:, turned]
    return items, scores


def record_recodings(
    table: Table, mapping: Mapping, names: list[str], missing: Array, used: Array, ledger: Ledger
) -> None:
    def record(action: Action, reason: str, cells: dict[str, Array]) -> None:
        lines = [table.lines_of(name)[used & marked] for name, marked in cells.items()]
        ledger.record(action, reason, pd.unique(np.concatenate([np.empty(0, int), *lines])))

    absent = dict(zip(names, missing.T, strict=True))
    worded = {name: absent[name] & ~holds(table.cells[name], [""]) for name in names}
    words = {f"“{word}”" for name in names for word in table.cells[name][worded[name] & used].unique()}
    record("recoded", f"{listing(sorted(words))} read as no answer", worded)
    for text, score in mapping.recode.items():
        recoded = {name: holds(table.cells[name], [text]) & ~absent[name] for name in names}
        record("recoded", f"“{text}” read as {score}", recoded)
    if mapping.score_shift:
        record("recoded", f"scores shifted by {mapping.score_shift:+}", {name: ~absent[name] for name in names})
    turned = [name for name in names if name in mapping.reverse]
    record("recoded", f"{listing(turned)} reversed", {name: ~absent[name] for name in turned})


def scales(names: list[str]) -> list[list[str]]:
    """Items that are taken to share their scores: each numbered series, and the columns that are in none."""
    series = numbered_series(names)
    singles = [name for name in names if not any(name in members for members in series)]
    return [*series, singles] if singles else series


def _items(mapping: Mapping, names: list[str], coded: Array, whole: Array) -> tuple[Item, ...]:
    if instrument := instruments().get(mapping.instrument or ""):
        return _known_items(instrument, names)
    return _defined_items(mapping, names, coded, whole)


def _known_items(instrument: Instrument, names: list[str]) -> tuple[Item, ...]:
    item_of = instrument.find_items(names)
    if not item_of and len(names) == len(instrument.items):
        item_of = dict(zip(names, instrument.items, strict=True))
    if len(set(item_of.values())) < len(names):
        unmatched = [name for name in names if name not in item_of] or names
        cause = f"These columns do not each name one item of {instrument.name}: {listing(unmatched)}."
        raise refusal(cause, "Leave them out, or choose another questionnaire.", setting="instrument")
    return tuple(Item(name=name, **item_of[name].model_dump(exclude={"codes"})) for name in names)


def _defined_items(mapping: Mapping, names: list[str], coded: Array, whole: Array) -> tuple[Item, ...]:
    """Items as the user defines them. Where no range is given, it is the one seen in the item's scale."""
    items: dict[str, Item] = {}
    for scale in scales(names):
        usual_lowest, usual_highest = mapping.score_range or _plausible_range(coded[whole & np.isin(names, scale)])
        for name in scale:
            definition = mapping.definitions.get(name, ItemDefinition())
            lowest = (usual_lowest if definition.lowest is None else definition.lowest) + mapping.score_shift
            highest = (usual_highest if definition.highest is None else definition.highest) + mapping.score_shift
            if not 0 <= highest - lowest < MAX_SCORES:
                culprits = listing([name] if name in mapping.definitions else scale, 3)
                raise refusal(
                    f"The scores of {culprits} run from {lowest} to {highest}; "
                    f"an item can have {MAX_SCORES} scores at most.",
                    "Choose only ordinal item columns, not totals, or group the scores.",
                    setting="items",
                )
            number = name if definition.label else ""
            items[name] = Item(
                name=name,
                number=number,
                label=definition.label,
                lowest=lowest,
                highest=highest,
                domain=definition.domain.strip(),
            )
    if len({bool(item.domain) for item in items.values()}) > 1:
        lacking = listing(name for name, item in items.items() if not item.domain)
        raise refusal(
            f"Some items have a domain, but not {lacking}.", "Give every item one, or none.", setting="definitions"
        )
    return tuple(items[name] for name in names)


def _plausible_range(seen: Array) -> tuple[int, int]:
    """The scores' main run. A 9 far above 0-4, or a lone −1 below it, is more likely a code for missing."""
    values, counts = np.unique(seen, return_counts=True)
    if not values.size:
        return 0, 0
    run = np.cumsum(np.r_[0, np.diff(values) > 3])
    weights = counts * np.where(np.abs(values) < MAX_SCORES, 1, 1e-3)  # a code such as 99 may outnumber the scores
    main = values[run == np.bincount(run, weights).argmax()]
    if 0 < -main[0] < main[-1] - 1:  # it reaches below 0, but far less than a symmetric scale would
        main = main[main >= 0]
    return int(main[0]), int(main[-1])


def opposed_items(items: tuple[Item, ...], scores: Array) -> tuple[str, ...]:
    """The items that clearly fall as the rest of their domain or series rises, as reverse-keyed items do."""
    frame = pd.DataFrame(scores[:: len(scores) // 20_000 + 1], columns=[item.name for item in items], dtype=float)
    frame = ((frame - frame.mean()) / frame.std().clip(lower=1e-9)).fillna(0)
    domains = [
        [item.name for item in items if item.domain == domain]
        for domain in dict.fromkeys(item.domain for item in items)
    ]
    opposed: list[str] = []
    for scale in domains if items[0].domain else scales(domains[0]):
        if len(scale) > 2:
            standardised = frame[scale].to_numpy()
            clearly_negative = -max(0.2, 4 / np.sqrt(len(standardised)))
            opposed += np.array(scale, object)[_correlations_with_rest(standardised) < clearly_negative].tolist()
    return tuple(opposed)


def _correlations_with_rest(scores: Array) -> Array:
    """Each standardised item against the sum of the others, which are first turned to point the way most do."""
    first_component = np.linalg.eigh(scores.T @ scores)[1][:, -1]
    signs = np.sign(first_component)
    signs *= np.sign(signs.sum()) or signs[0]
    rest = (scores @ signs)[:, None] - scores * signs
    return (scores * rest).sum(axis=0) / np.sqrt((scores**2).sum(axis=0) * (rest**2).sum(axis=0) + 1e-9)
