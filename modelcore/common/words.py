"""Numbers and names in messages."""

from typing import Any


def listing(names: Any, most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    names = [str(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
