"""Questionnaires that Symptrace knows by name. Each is a JSON file in this folder."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from modelcore.base import Frozen


class InstrumentItem(Frozen):
    number: str
    label: str
    lowest: int = 0
    highest: int
    codes: tuple[str, ...] = ()  # column names that no other questionnaire uses


class Instrument(Frozen):
    name: str
    items: tuple[InstrumentItem, ...]
    subsets: dict[str, tuple[str, ...]] = {}
    logit_total: bool = False  # its total is reported on a 0-100 logit scale

    def find_items(self, columns: Sequence[str]) -> dict[str, InstrumentItem]:
        """The item that each column holds, going by its code or its number."""
        by_code = {plain(code): item for item in self.items for code in item.codes}
        by_number = {item.number: item for item in self.items}
        found = {column: by_code.get(plain(column)) or by_number.get(self._number(column)) for column in columns}
        return {column: item for column, item in found.items() if item}

    def matches(self, columns: Sequence[str]) -> bool:
        """Codes are proof. Plain numbers (Q1, item1) count only if they are this instrument's, no more and no fewer."""
        codes = {plain(code) for item in self.items for code in item.codes}
        numbers = {self._number(column) for column in columns} - {""}
        return any(plain(column) in codes for column in columns) or numbers == {item.number for item in self.items}

    def _number(self, column: str) -> str:
        match = re.fullmatch(rf"(?:item|q|question|{plain(self.name)}(?:item|q)?)0*(\d+)", plain(column))
        return match[1] if match else ""


def plain(name: str) -> str:
    """A column name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


@cache
def instruments() -> dict[str, Instrument]:
    known = [Instrument.model_validate_json(file.read_bytes()) for file in sorted(Path(__file__).parent.glob("*.json"))]
    return {instrument.name: instrument for instrument in known}
