"""`longitudinal-irt`: questionnaires at clinic visits, in one or two domains."""

from modelcore.data.dataset import Dataset
from modelcore.diagnostics.vpc import PredictiveChecks
from modelcore.families.family import Family
from modelcore.families.longitudinal_irt.example import example_study, rehearse
from modelcore.families.longitudinal_irt.fitting import fit_visits, ladder, preview
from modelcore.families.longitudinal_irt.model import VisitFit, VisitSpec
from modelcore.families.longitudinal_irt.published import published_updrs
from modelcore.families.longitudinal_irt.trials import VisitDesign

FAMILY = Family(
    "Clinic visits (longitudinal IRT)",
    Dataset,
    VisitSpec,
    VisitFit,
    fit_visits,
    preview,
    ladder,
    PredictiveChecks,
    example_study,
    rehearse,
    published_updrs,
    VisitDesign,
)
