"""`longitudinal-irt`: questionnaires at clinic visits, in one or two domains."""

from modelcore.data.dataset import Dataset
from modelcore.families.family import Family
from modelcore.families.longitudinal_irt.example import example_study, rehearse
from modelcore.families.longitudinal_irt.fitting import fit_visits, ladder, pose
from modelcore.families.longitudinal_irt.model import VisitFit, VisitSpec
from modelcore.families.longitudinal_irt.published import published_updrs
from modelcore.families.longitudinal_irt.trials import VisitDesign
from modelcore.irt.checks.predictive import PredictiveChecks

FAMILY = Family(
    title="Clinic visits (longitudinal IRT)",
    data=Dataset,
    spec=VisitSpec,
    fit=VisitFit,
    estimate=fit_visits,
    pose=pose,
    ladder=ladder,
    checks=PredictiveChecks,
    example=example_study,
    rehearsal=rehearse,
    published=published_updrs,
    design=VisitDesign,
)
