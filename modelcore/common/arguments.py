"""Checks of what a notebook passes in, so that a mix-up is named before it fails somewhere deep.

A class that users pass around says what it is in its `noun`.
"""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from modelcore.common.errors import refusal

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_BUILT_IN: dict[type, str] = {str: "text", type(None): "None"}


def kind_in_words(kind: type) -> str:
    return getattr(kind, "noun", None) or _BUILT_IN.get(kind, f"of type {kind.__name__}")


def check_kind(name: str, value: Any, wanted: type | tuple[type, ...], needed: str) -> None:
    if not isinstance(value, wanted):
        raise refusal(f"The argument `{name}` is {kind_in_words(type(value))}.", f"It must be {needed}.")


def checks_kinds(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Refuses an argument that is not of the kind of fit or data that it is annotated with."""
    declared = signature(function)
    kinds = {name: each.annotation for name, each in declared.parameters.items() if hasattr(each.annotation, "noun")}

    @wraps(function)
    def checked(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        given = declared.bind(*arguments, **keywords).arguments
        for name, kind in kinds.items():
            check_kind(name, given[name], kind, kind.noun)
        return function(*arguments, **keywords)

    return checked
