"""Symptrace's numerical core. These names are its public interface; see docs/python.md."""

from modelcore.api import example, fit, ladder, load_fit, predictive_checks, residual_checks
from modelcore.base import InputError
from modelcore.comparison import compare
from modelcore.data.dataset import Dataset
from modelcore.data.histories import Histories
from modelcore.data.reading import changed_rows, read
from modelcore.diagnostics.data_report import data_report
from modelcore.exchange import export_fit, import_fit
from modelcore.families.irt_markov.published import published_exact
from modelcore.families.longitudinal_irt.published import published_updrs
from modelcore.families.rate_severity.outlook import outlook
from modelcore.families.rate_severity.published import published_macro
from modelcore.families.rate_severity.results import conventional, individuals, interactions, ratios, sensitivity
from modelcore.fits import Fit
from modelcore.irt.curves import information, item_curves
from modelcore.irt.effects import effects, rates, trajectories
from modelcore.irt.exploring import best_items, likely_answers, short_form
from modelcore.irt.patients import patient, patient_list
from modelcore.irt.scoring import score
from modelcore.whatif import what_if

__all__ = [
    "Dataset",
    "Fit",
    "Histories",
    "InputError",
    "best_items",
    "changed_rows",
    "compare",
    "conventional",
    "data_report",
    "effects",
    "example",
    "export_fit",
    "fit",
    "import_fit",
    "individuals",
    "information",
    "interactions",
    "item_curves",
    "ladder",
    "likely_answers",
    "load_fit",
    "outlook",
    "patient",
    "patient_list",
    "predictive_checks",
    "published_exact",
    "published_macro",
    "published_updrs",
    "rates",
    "ratios",
    "read",
    "residual_checks",
    "score",
    "sensitivity",
    "short_form",
    "trajectories",
    "what_if",
]
