"""Symptrace's numerical core. These names are its public interface; see docs/python.md."""

from modelcore.api.checking import predictive_checks, residual_checks
from modelcore.api.exchange import export_fit, import_fit
from modelcore.api.fitting import example, fit, ladder, load_fit
from modelcore.api.what_if import what_if
from modelcore.common.errors import InputError
from modelcore.data.dataset import Dataset
from modelcore.data.histories import Histories
from modelcore.data.reading import changed_rows, read
from modelcore.diagnostics.data_report import data_report
from modelcore.families.irt_markov.published import published_exact
from modelcore.families.longitudinal_irt.published import published_updrs
from modelcore.families.rate_severity.outlook import outlook
from modelcore.families.rate_severity.published import published_macro
from modelcore.families.rate_severity.results import conventional, individuals, interactions, ratios, sensitivity
from modelcore.fits.comparison import compare
from modelcore.fits.fit import Fit
from modelcore.irt.curves import information, item_curves
from modelcore.irt.effects import effects, rates, trajectories
from modelcore.irt.exploring import best_items, likely_answers, short_form
from modelcore.irt.patients import patient, patient_list
from modelcore.irt.scoring import score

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
