"""Whether the fit, spec and data that a notebook passes in belong together."""

from typing import Any

from modelcore.common.arguments import check_kind, kind_in_words
from modelcore.common.errors import refusal
from modelcore.data.dataset import Data
from modelcore.families import family_of
from modelcore.families.family import Family
from modelcore.fits.fit import Fit
from modelcore.fits.model import Spec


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
