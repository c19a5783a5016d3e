"""Types that every part of modelcore shares."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

Array = NDArray[Any]
Values = dict[str, Any]  # parameter name -> number, or an array of numbers to evaluate many at once
Progress = Callable[[str, float | None], None]  # told what is going on and the share done; raise in it to stop

Model = TypeVar("Model", bound=BaseModel)
DAYS_A_YEAR = 365.0


class Frozen(BaseModel):
    """An immutable value that is stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Problem(Frozen):
    """One thing wrong with the user's input, and what to do about it."""

    cause: str
    remedy: str
    row: str | None = None
    column: str | None = None
    value: str | None = None
    count: int = 1  # rows with the same problem
    setting: str | None = None  # the field of Mapping that settles it

    def __str__(self) -> str:
        place = [f"row {self.row}" if self.row else "", f"column “{self.column}”" if self.column else ""]
        where = ", ".join(filter(None, place))
        where = f"{where[0].upper()}{where[1:]}: " if where else ""
        more = f" {self.count:,} rows have this problem." if self.count > 1 else ""
        return f"{where}{self.cause}{more} {self.remedy}"


class InputError(ValueError):
    """The data or the settings cannot be used. `problems` says why."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def refusal(cause: str, remedy: str, **details: Any) -> InputError:
    return InputError(Problem(cause=cause, remedy=remedy, **details))


def validated(kind: type[Model], settings: Mapping[str, Any]) -> Model:
    """Pydantic's complaints become problems that name the setting."""
    try:
        return kind(**settings)
    except ValidationError as error:
        raise InputError(*map(_setting_problem, error.errors())) from error


def _setting_problem(complaint: Mapping[str, Any]) -> Problem:
    place, message = complaint["loc"], complaint["msg"]
    if complaint["type"] == "extra_forbidden":
        return Problem(cause=f"This model has no setting “{place[-1]}”.", remedy="Check its name, and the model.")
    if place:
        return Problem(cause=f"Setting “{'.'.join(map(str, place))}”: {message}.", remedy="Correct it.")
    return Problem(cause=f"{message.removeprefix('Value error, ')}.", remedy="Correct it.")


def listing(names: Any, most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    names = [str(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def run_starts(labels: Array) -> Array:
    """Where each run of equal labels starts, followed by the length."""
    return np.flatnonzero(np.r_[True, labels[1:] != labels[:-1], True])


def silent(message: str, share: float | None) -> None:
    """A Progress that tells nobody."""


def member_rows(starts: Array, members: Array) -> tuple[Array, Array]:
    """The rows of some runs, one run after the other, and how many each has."""
    counts = starts[members + 1] - starts[members]
    return np.arange(counts.sum()) + np.repeat(starts[members + 1] - counts.cumsum(), counts), counts
