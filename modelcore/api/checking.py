"""Simulated checks of a fit."""

from typing import Any

from modelcore.api.arguments import check_data_for, family_of_fit
from modelcore.common.compiled import in_threads, one_blas_thread
from modelcore.common.errors import validated
from modelcore.common.types import Tables
from modelcore.data.dataset import Data
from modelcore.diagnostics.bands import Replicated, chunk_ranges
from modelcore.diagnostics.settings import CheckSettings
from modelcore.fits.fit import Fit


def predictive_checks(fit: Fit, data: Data, **settings: Any) -> Tables:
    """Compare the data with studies that are simulated from a fit on the same schedule.

    Args:
        fit: The fit to check.
        data: The data that it was fitted to.
        **settings: The fields of `CheckSettings`: `against` (a numeric covariate in place of time), `stratify` (a
            covariate), `bins`, `replicates`, `seed` and `events` (the rule for symptom-defined exacerbations).

    Returns:
        A table for each check, by name, with the `observed` value and the simulated `lower`, `median` and `upper`.

    Raises:
        InputError: If the model has no such checks, or the data or a setting do not suit it.
    """
    checks = predictive_replicates(fit, data, validated(CheckSettings, settings))
    with one_blas_thread():
        return checks.tables(in_threads(checks.chunk, chunk_ranges(checks)))


def residual_checks(fit: Fit, data: Data, seed: int = 0) -> Tables:
    """Look for answers that go together more than an item model explains.

    Args:
        fit: A fit of an item model.
        data: The answers that it was fitted to.
        seed: Of the simulated studies that the data are compared with.

    Returns:
        The tables `correlations` (of residuals between items) and `lagged` (within an item over time).

    Raises:
        InputError: If the model has no residuals, or the data do not suit it.
    """
    with one_blas_thread():
        checks = residual_replicates(fit, data, seed)
        return checks.tables([checks.chunk(range(checks.count))])


def predictive_replicates(fit: Fit, data: Data, settings: CheckSettings) -> Replicated:
    """The work of `predictive_checks`, for a server to run in chunks."""
    family = family_of_fit(fit)
    if family.checks is None:
        raise family.lacks("predictive checks")
    check_data_for(family, data)
    return family.checks(fit, data, settings)


def residual_replicates(fit: Fit, data: Data, seed: int = 0) -> Replicated:
    """The work of `residual_checks`, for a server to run in chunks."""
    family = family_of_fit(fit)
    if family.residuals is None:
        raise family.lacks("residual checks", "They are for models of a questionnaire's items.")
    check_data_for(family, data)
    return family.residuals(fit, data, seed)
