"""Simulated checks of a fit."""

from typing import Any

from modelcore.common.compiled import in_threads, one_blas_thread
from modelcore.common.errors import validated
from modelcore.common.types import Tables
from modelcore.data.dataset import Data, Dataset
from modelcore.diagnostics.bands import chunk_ranges
from modelcore.diagnostics.settings import CheckSettings
from modelcore.families import FAMILIES
from modelcore.fits.fit import Fit
from modelcore.irt.checks.residuals import ResidualChecks
from modelcore.irt.model import IrtFit


def predictive_checks(fit: Fit, data: Data, **settings: Any) -> Tables:
    """Observed summaries beside simulated bands. Keywords are the fields of `CheckSettings`."""
    checks = FAMILIES[fit.spec.model].checks(fit, data, validated(CheckSettings, settings))
    with one_blas_thread():
        return checks.tables(in_threads(checks.chunk, chunk_ranges(checks)))


def residual_checks(fit: IrtFit, data: Dataset, seed: int = 0) -> Tables:
    with one_blas_thread():
        checks = ResidualChecks(fit, data, seed)
        return checks.tables([checks.chunk(range(checks.count))])
