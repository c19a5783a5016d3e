"""Checks of what a notebook passes in, so that a mix-up is named before it fails somewhere deep."""

from typing import Any

from modelcore.common.errors import refusal
from modelcore.data.dataset import Data, Dataset
from modelcore.data.histories import Histories
from modelcore.families import family_of
from modelcore.families.family import Family
from modelcore.fits.fit import Fit
from modelcore.fits.model import Spec

_KINDS: dict[type, str] = {
    Dataset: "a questionnaire's answers",
    Histories: "events",
    Data: "data",
    Fit: "a fit",
    Spec: "a spec",
    str: "text",
    type(None): "None",
}


def kind_in_words(kind: type) -> str:
    return next((words for known, words in _KINDS.items() if issubclass(kind, known)), f"of type {kind.__name__}")


def check_kind(name: str, value: Any, wanted: type | tuple[type, ...], needed: str) -> None:
    if not isinstance(value, wanted):
        raise refusal(f"The argument `{name}` is {kind_in_words(type(value))}.", f"It must be {needed}.")


def check_data(data: Any) -> None:
    check_kind("data", data, Data, "data, as modelcore.read or modelcore.example gives them")


def family_of_fit(fit: Any, name: str = "fit") -> Family:
    check_kind(name, fit, Fit, "a fit, as modelcore.fit gives one")
    return family_of(fit.spec.model)


def family_of_spec(spec: Any) -> Family:
    check_kind("spec", spec, Spec, "a spec, such as a fit's `spec`. Settings are given as keywords")
    return family_of(spec.model)


def check_data_for(family: Family, data: Any, remedy: str = "Give the data that it was fitted to.") -> None:
    check_data(data)
    if not isinstance(data, family.data):
        kinds = f"it takes {kind_in_words(family.data)}, and these are {kind_in_words(type(data))}"
        raise refusal(f"{family.name} is not a model for this kind of data: {kinds}.", remedy)
