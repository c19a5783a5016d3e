"""Questionnaires that Symptrace knows by name. Each is a JSON file in this folder."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from modelcore.common.types import Frozen


class InstrumentItem(Frozen):
    number: str
    label: str
    lowest: int = 0
    highest: int
    domain: str = ""
    codes: tuple[str, ...] = ()  # column names that no other questionnaire uses


class Instrument(Frozen):
    name: str
    model: str  # the family that suits it
    items: tuple[InstrumentItem, ...]
    subsets: dict[str, tuple[str, ...]] = {}
    total_columns: tuple[str, ...] = ()  # codes of the raw total and of the 0-100 total, if it has one
    missing_codes: tuple[str, ...] = ()
    stage_columns: tuple[str, ...] = ()  # names of a disease stage, of which only the baseline value is used

    @property
    def highest_total(self) -> int:
        return sum(item.highest for item in self.items)

    def has_codes(self, columns: Sequence[str]) -> bool:
        return any(map(self._by_code, columns))

    def is_companion(self, column: str) -> bool:
        """Whether it is a stage or a total: not an item, but worth keeping from a long table."""
        return self.is_stage(column) or plain(column) in map(plain, self.total_columns)

    def find_items(self, columns: Sequence[str]) -> dict[str, InstrumentItem]:
        """The item that each column holds, going by its code or its number."""
        by_number = {item.number: item for item in self.items}
        item_of = {column: self._by_code(column) or by_number.get(self._number(column)) for column in columns}
        return {column: item for column, item in item_of.items() if item}

    def matches(self, columns: Sequence[str]) -> bool:
        """Codes are proof. Plain numbers (Q1, 3.10) count only if they are whole domains, no more and no fewer."""
        numbers = {self._number(column) for column in columns} - {""}
        domains = {item.domain for item in self.items if item.number in numbers}
        whole = {item.number for item in self.items if item.domain in domains}
        return self.has_codes(columns) or (bool(numbers) and numbers == whole)

    def is_stage(self, column: str) -> bool:
        return plain(column) in map(plain, self.stage_columns)

    def _by_code(self, column: str) -> InstrumentItem | None:
        """The code is the whole name, or follows `code_` as in code_upd2310_gait."""
        name = plain(column.split("_")[1] if column.casefold().startswith("code_") else column).upper()
        return next((item for item in self.items if name in item.codes), None)

    def _number(self, column: str) -> str:
        if "." in self.items[0].number:
            match = re.fullmatch(r"(?:item|q)?[ _]?(\d[._]\d+[a-e]?)", column.casefold())
            return match[1].replace("_", ".") if match else ""
        match = re.fullmatch(rf"(?:item|q|question|{plain(self.name)}(?:item|q)?)0*(\d+)", plain(column))
        return match[1] if match else ""


def plain(name: str) -> str:
    """A column name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


@cache
def instruments() -> dict[str, Instrument]:
    known = [Instrument.model_validate_json(file.read_bytes()) for file in sorted(Path(__file__).parent.glob("*.json"))]
    return {instrument.name: instrument for instrument in known}


def item_key(column: str) -> str:
    """The same for every code of a known item, and for a name in any letter case."""
    code = plain(column).upper()
    known_items = (item for instrument in instruments().values() for item in instrument.items)
    return next((item.codes[0] for item in known_items if code in item.codes), column.casefold())
