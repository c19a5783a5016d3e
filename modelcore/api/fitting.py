"""Specs, fits and examples of any family."""

import inspect
import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from modelcore.api.arguments import check_data, check_data_for, family_of_fit, family_of_spec
from modelcore.common.arguments import check_kind
from modelcore.common.compiled import keep_freed_memory, kernel_folder, one_blas_thread
from modelcore.common.errors import InputError, refusal, validated
from modelcore.common.types import Progress, silent
from modelcore.common.words import listing
from modelcore.data.dataset import Data, Dataset
from modelcore.families import families, family_of
from modelcore.families.family import Family
from modelcore.fits.fit import Fit
from modelcore.fits.model import Spec, Study
from modelcore.fits.upgrades import upgraded


def families_for(data: Data) -> list[Family]:
    """Those that can be fitted to this kind of data."""
    return [family for family in families().values() if isinstance(data, family.data)]


def suited_model(data: Data) -> str:
    """The model that a known questionnaire names, else the first that says it suits, else the first that can."""
    if isinstance(data, Dataset) and data.instrument:
        return data.instrument.model
    able = families_for(data)
    return next((family for family in able if family.suits and family.suits(data)), able[0]).name


def make_spec(settings: Mapping[str, Any]) -> Spec:
    """The checked spec of the family that `settings["model"]` names."""
    return validated(family_of(settings.get("model")).spec, settings)


def load_fit(text: str | bytes) -> Fit:
    """Read a fit back.

    Args:
        text: The JSON that `fit.model_dump_json()` wrote, in this or an earlier version. For a file that the app
            exported, use `import_fit`.

    Returns:
        The fit, without its data.

    Raises:
        InputError: If the text is not a fit, or its model is not installed.
    """
    check_kind("text", text, (str, bytes, bytearray), "the JSON of a fit")
    try:
        fields = upgraded(json.loads(text))
        model = fields["spec"]["model"]
        if isinstance(model, str) and model not in families():
            raise refusal(
                f"This fit is of the model “{model[:60]}”, which this Symptrace does not have.",
                "Install the package that adds it, or upgrade.",
            )
        return families()[model].fit.model_validate(fields)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise refusal(
            "This is not a fit that this version of Symptrace can read.", "Export it again, or upgrade."
        ) from error


def kernels_are_compiled(models: Iterable[str] | None = None) -> bool:
    """Of these models, or of all. True also for a folder that cannot be written: nothing would ever appear there."""
    folder = kernel_folder()
    with_kernels = [model for model in models or families() if family_of(model).rehearsal]
    return not os.access(folder, os.W_OK) or all((folder / model).exists() for model in with_kernels)


@cache
def load_kernels(model: str) -> None:
    """Compile a family's kernels, or load them from disk, so that no fit's time includes that."""
    keep_freed_memory()
    if rehearse := family_of(model).rehearsal:
        with one_blas_thread():
            rehearse()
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
    """Fit a model, by maximum likelihood unless a setting chooses another method.

    Args:
        data: What `read` or `example` gave.
        spec: What to fit, such as another fit's `spec`. By default that of `start`, or else the defaults of the model
            that suits the data.
        start: An earlier fit, whose estimates are the starting values.
        progress: Called with a message and the share that is done, or None. It may raise to stop the fit.
        **settings: Changes to the spec, such as `model`, `covariates` and `fixed`. docs/command.md lists them.

    Returns:
        The fit, even if it did not converge: see its `converged`, `health` and `table()`.

    Raises:
        InputError: If the settings are wrong, or the model cannot be fitted to these data.
    """
    check_data(data)
    if start is not None:
        family_of_fit(start, "start")
    if spec is not None:
        family_of_spec(spec)
    base = spec or (start.spec if start else None)
    spec = make_spec({"model": suited_model(data), **dict(base or {}), **settings})
    family = _family_to_fit(spec, data)
    load_kernels(family.name)
    began = time.perf_counter()
    with one_blas_thread():
        result = family.fitted(data, spec, start, progress or silent)
    return result.model_copy(update={"seconds": time.perf_counter() - began})


def _family_to_fit(spec: Spec, data: Data) -> Family:
    family = family_of_spec(spec)
    check_data(data)
    check_data_for(family, data, f"Try {suited_model(data)}.")
    return family


def preview(data: Data, spec: Spec) -> tuple[Study, list[str]]:
    """The rows that a fit would use, and the parameters that it could hold fixed."""
    model, study, objective = _family_to_fit(spec, data).pose(data, spec, None)
    return study, model.fixable(objective)


def ladder(spec: Spec, data: Data) -> list[Spec]:
    """List the variants of a model that its paper compared.

    Args:
        spec: The settings that all variants share, such as a fit's `spec`.
        data: The data that they will be fitted to.

    Returns:
        A spec for each variant, to pass to `fit`.

    Raises:
        InputError: If the model has no such variants, or the data do not suit it.
    """
    family = _family_to_fit(spec, data)
    if family.ladder is None:
        raise family.lacks("usual variants", "Fit those that you want one by one.")
    return [make_spec(dict(spec) | variant) for variant in family.ladder(spec, data)]


def example(model: str | None = None, **options: Any) -> Any:
    """Simulate a study like the one in a model's paper.

    Args:
        model: The model's name. By default the first of the list, which is the daily diary.
        **options: Such as `seed` and `subjects`. Without any, the study has the paper's size.

    Returns:
        The data, as `read` would give them.

    Raises:
        InputError: If the model has no example, or that has no such option.
    """
    family = next(iter(families().values())) if model is None else family_of(model)
    if not family.examples:
        raise family.lacks("example")
    simulate = family.examples[0].simulate
    signature = inspect.signature(simulate)
    try:
        signature.bind(**options)
    except TypeError as error:
        unknown = [name for name in options if name not in signature.parameters]
        remedy = f"It has {listing(signature.parameters) or 'none'}."
        raise refusal(f"The example of {family.name} has no option {listing(unknown)}.", remedy) from error
    return simulate(**options)
