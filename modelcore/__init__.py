"""Symptrace's numerical core. These names are its public interface; see docs/python.md."""

from modelcore.api import example, fit, ladder, load_fit, predictive_checks, residual_checks
from modelcore.base import InputError
from modelcore.comparison import compare
from modelcore.data.dataset import Dataset
from modelcore.data.histories import Histories
from modelcore.data.reading import changed_rows, read
from modelcore.diagnostics.data_report import data_report
from modelcore.families.irt_markov.published import published_exact
from modelcore.families.longitudinal_irt.published import published_updrs
from modelcore.families.rate_severity.example import published_macro
from modelcore.families.rate_severity.outlook import outlook
from modelcore.families.rate_severity.results import conventional, individuals, ratios, sensitivity
from modelcore.fits import Fit
from modelcore.irt.curves import information, item_curves
from modelcore.irt.effects import effects, rates, trajectories
from modelcore.whatif import what_if

__all__ = [
    "Dataset",
    "Fit",
    "Histories",
    "InputError",
    "changed_rows",
    "compare",
    "conventional",
    "data_report",
    "effects",
    "example",
    "fit",
    "individuals",
    "information",
    "item_curves",
    "ladder",
    "load_fit",
    "outlook",
    "predictive_checks",
    "published_exact",
    "published_macro",
    "published_updrs",
    "rates",
    "ratios",
    "read",
    "residual_checks",
    "sensitivity",
    "trajectories",
    "what_if",
]
