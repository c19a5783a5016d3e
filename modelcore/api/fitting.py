"""Specs, fits and examples of any family."""

import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from modelcore.common.compiled import keep_freed_memory, kernel_folder, one_blas_thread
from modelcore.common.errors import refusal, validated
from modelcore.common.types import Progress, silent
from modelcore.common.words import listing
from modelcore.data.dataset import Data, Dataset
from modelcore.families import FAMILIES
from modelcore.families.family import Family
from modelcore.fits.fit import Fit, Spec, Study
from modelcore.fits.upgrades import upgraded


def suited_model(data: Data) -> str:
    """The questionnaire's own model or, for any other, the one that suits how often it was answered."""
    if not isinstance(data, Dataset):
        return "rate-severity"
    return data.instrument.model if data.instrument else "irt-markov" if data.is_diary else "longitudinal-irt"


def family_of(model: Any) -> Family:
    if not isinstance(model, str) or model not in FAMILIES:
        raise refusal(f"There is no model “{model}”.", f"Choose from {listing(FAMILIES)}.")
    return FAMILIES[model]


def make_spec(settings: Mapping[str, Any]) -> Spec:
    return validated(family_of(settings.get("model")).spec, settings)


def load_fit(text: str | bytes) -> Fit:
    """The inverse of `fit.model_dump_json()`."""
    try:
        fields = upgraded(json.loads(text))
        return family_of(fields["spec"]["model"]).fit.model_validate(fields)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise refusal(
            "This is not a fit that this version of Symptrace can read.", "Export it again, or upgrade."
        ) from error


def kernels_are_compiled(models: Iterable[str] = FAMILIES) -> bool:
    """True also for a folder that cannot be written: nothing would ever appear there to wait for."""
    folder = kernel_folder()
    return not os.access(folder, os.W_OK) or all((folder / model).exists() for model in models)


@cache
def load_kernels(model: str) -> None:
    """Compile a family's kernels, or load them from disk, so that no fit's time includes that."""
    keep_freed_memory()
    with one_blas_thread():
        FAMILIES[model].rehearsal()
    with suppress(OSError):  # numba found another folder for a read-only one
        (kernel_folder() / model).touch()


def fit(
    data: Data,
    spec: Spec | None = None,
    *,
    start: Fit | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Fit:
    """Fit a model by maximum likelihood. Keywords change the fields of `spec`, or of `start`'s, or the defaults."""
    base = spec or (start.spec if start else None)
    spec = make_spec({"model": suited_model(data), **dict(base or {}), **settings})
    if not isinstance(data, FAMILIES[spec.model].data):
        raise refusal(f"{spec.model} is not a model for this kind of data.", f"Try {suited_model(data)}.")
    load_kernels(spec.model)
    began = time.perf_counter()
    with one_blas_thread():
        result = FAMILIES[spec.model].estimate(data, spec, start, progress or silent)
    return result.model_copy(update={"seconds": time.perf_counter() - began})


def preview(data: Data, spec: Spec) -> tuple[Study, list[str]]:
    """The rows that a fit would use, and the parameters that it could hold fixed."""
    model, study, problem = FAMILIES[spec.model].pose(data, spec)
    return study, model.fixable(problem)


def ladder(spec: Spec, data: Data) -> list[Spec]:
    """The variants that the family's paper tried, each with the rest of `spec`."""
    return [make_spec(dict(spec) | variant) for variant in FAMILIES[spec.model].ladder(spec, data)]


def example(model: str = "irt-markov", **options: Any) -> Any:
    """A simulated study at the paper's size. Options such as `seed` and `subjects` change it."""
    return family_of(model).example(**options)
