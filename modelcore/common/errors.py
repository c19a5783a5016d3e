"""Bad input, in words that name its cause and a remedy."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from modelcore.common.types import Frozen

Model = TypeVar("Model", bound=BaseModel)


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
