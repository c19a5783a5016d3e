"""The report's results. Each part names the view that it is, and is in the report of a family that offers it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from components.figures.style import Figure
from modelcore.common.types import Tables
from modelcore.diagnostics.bands import share_inside


class Material(NamedTuple):
    """What a report is made of."""

    fit: Any
    data: Any  # None for a fit without data
    checks: Tables | None


class Section(NamedTuple):
    title: str
    words: str
    shown: Figure | pd.DataFrame


Part = Callable[[Material], Iterator[Section]]


def share_in_bands(table: pd.DataFrame) -> str:
    inside = f"{share_inside(table):.0%} of the values lie inside."
    return f"Lines are the data, and bands hold 95% of simulated studies. {inside}"
