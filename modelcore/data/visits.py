"""Clinic visits as PPMI records them: by label, with dates to the month, and with an ON and an OFF examination."""

import numpy as np
import pandas as pd

from modelcore.common.types import Array
from modelcore.data.cells import distinct, holds, is_missing
from modelcore.data.ledger import Ledger
from modelcore.data.mapping import MEDICATION, Mapping
from modelcore.data.table import Table, group_numbers

BASELINE_LABELS, _SCREENING_LABELS = ("bl", "baseline"), ("sc", "screening")


def one_time_a_visit(table: Table, visit: str, subject: Array, times: Array, ledger: Ledger) -> Array:
    earliest = pd.Series(times).groupby(group_numbers(subject, table.codes(visit))).transform("min").to_numpy()
    earliest = np.where(is_missing(table.cells[visit]), times, earliest)
    ledger.record("recoded", f"it takes the earliest time of its {visit}", table.sources(earliest < times))
    return earliest


def visits_apart(table: Table, visit: str, subject: Array, days: Array, ledger: Ledger) -> Array:
    """Different visits of one date, as a date to the month gives, lie a day apart. Baseline keeps its place."""
    labels, codes = distinct(table.cells[visit])
    is_screening = holds(table.cells[visit], _SCREENING_LABELS)
    is_baseline = holds(table.cells[visit], BASELINE_LABELS)
    stage = np.select([is_screening, is_baseline], [0, 1], 2)  # other visits follow, in the order of their labels
    rows = pd.DataFrame({"order": stage * len(labels) + labels.rank().to_numpy()[codes] - 1})
    rows = rows.mask(is_missing(table.cells[visit])[:, None]).assign(subject=subject, days=days)
    place = rows.groupby(["subject", "days"])["order"].rank(method="dense")
    anchor = place.where(is_baseline).groupby([rows["subject"], rows["days"]]).transform("min").fillna(1)
    moved = (place - anchor).fillna(0).to_numpy()
    ledger.record("recoded", "another visit has the same date, so it is moved by a day", table.sources(moved != 0))
    return days + moved


def needs_a_state_rule(table: Table, mapping: Mapping) -> bool:
    """Some visit has an ON row and another one."""
    keys = [mapping.subject, mapping.visit or mapping.time]
    if not all(name in table.cells for name in (mapping.state, *keys)):
        return False
    visit = group_numbers(*(table.codes(str(name)) for name in keys))
    on = holds(table.cells[mapping.state], ["on"])
    return bool(np.isin(visit[on], visit[~on]).any())


def in_chosen_state(table: Table, mapping: Mapping, keys: Array, ledger: Ledger) -> Array:
    """The rows to keep, of those whose key is not −1. An empty state is taken for untreated."""
    if not (mapping.state and mapping.medication):
        return keys >= 0
    on, off = (holds(table.cells[mapping.state], [word]) for word in ("on", "off"))
    chosen, opposite = (on, off) if mapping.medication == "on" else (off, on)
    merit = np.select([chosen, opposite], [1, -1], 0)  # untreated lies between the two
    keep = (merit == pd.Series(merit).groupby(keys).transform("max").to_numpy()) & (keys >= 0)
    if mapping.medication != "prefer_off":
        keep &= ~opposite
    reason = f"the examination chosen by {mapping.state} is “{MEDICATION[mapping.medication]}”"
    ledger.record("left out", reason, table.sources(~keep & (keys >= 0)))
    return keep
