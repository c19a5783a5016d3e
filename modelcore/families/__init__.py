"""The model families: each folder here that exports a `FAMILY`, and those of other installed packages.

A package adds one by an entry point in the group `symptrace.families`, such as `mine = "my_package:FAMILY"`.
"""

import pkgutil
import warnings
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from modelcore.common.errors import refusal
from modelcore.common.words import listing
from modelcore.families.family import Example, Family, Published

ENTRY_POINTS = "symptrace.families"


@cache
def families() -> dict[str, Family]:
    """By name. They are loaded on first use, so that another package's family may import modelcore."""
    folders = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    found: list[Family] = []
    for folder in folders:
        found.append(_checked(import_module(f"{__name__}.{folder}").FAMILY, found))
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            found.append(_checked(entry.load(), found))
        except Exception as error:  # a broken package must not lock users out of their other work
            warnings.warn(f"The model family {entry.value} is left out: {error!r}", stacklevel=2)
    return {family.name: family for family in sorted(found, key=lambda family: (family.order, family.name))}


def _checked(family: Any, others: list[Family]) -> Family:
    if not isinstance(family, Family):
        raise TypeError(f"It is a {type(family).__name__}, not a Family")
    for other in others:
        if taken := _stored_names(family) & _stored_names(other):
            raise ValueError(f"{other.name} already has the {listing(sorted(taken))}")
    return family


def _stored_names(family: Family) -> set[str]:
    """Stored work finds its way back to a family by these."""
    names = {f"name {family.name}", *(f"example {example.key}" for example in family.examples)}
    if family.published:
        names.add(f"published model {family.published.id}")
    return names


def family_of(model: Any) -> Family:
    if not isinstance(model, str) or model not in families():
        raise refusal(f"There is no model “{model}”.", f"Choose from {listing(families())}.")
    return families()[model]


def examples() -> dict[str, Example]:
    """Of all families, by key."""
    return {example.key: example for family in families().values() for example in family.examples}


def published_models() -> dict[str, Published]:
    """Of all families, by id."""
    return {family.published.id: family.published for family in families().values() if family.published}
