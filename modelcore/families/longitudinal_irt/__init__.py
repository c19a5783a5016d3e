"""`longitudinal-irt`: questionnaires at clinic visits, in one or two domains."""

from pathlib import Path

from modelcore.data.dataset import Dataset
from modelcore.families.family import Family, Published
from modelcore.families.item_models import ITEM_METHODS, ITEM_VIEWS
from modelcore.families.longitudinal_irt.command import FLAGS, items_of_domains
from modelcore.families.longitudinal_irt.example import EXAMPLES, rehearse
from modelcore.families.longitudinal_irt.fitting import fit_visits, ladder, pose
from modelcore.families.longitudinal_irt.form import FORM
from modelcore.families.longitudinal_irt.memory import fitting_mb
from modelcore.families.longitudinal_irt.model import VisitFit, VisitSpec
from modelcore.families.longitudinal_irt.published import published_updrs
from modelcore.families.longitudinal_irt.trials import VisitDesign
from modelcore.irt.baseline import baseline_table
from modelcore.irt.checks.predictive import PredictiveChecks
from modelcore.irt.checks.residuals import ResidualChecks

FAMILY = Family(
    name="longitudinal-irt",
    title="Clinic visits (longitudinal IRT)",
    data=Dataset,
    spec=VisitSpec,
    fit=VisitFit,
    pose=pose,
    estimate=fit_visits,
    suits=lambda data: not data.is_diary,
    form=FORM,
    ladder=ladder,
    ladder_button="Fit the paper's variants",
    flags=FLAGS,
    reading=items_of_domains,
    memory=fitting_mb,
    rehearsal=rehearse,
    views=ITEM_VIEWS | {"mcmc_chains"},
    checks=PredictiveChecks,
    check_bins=8,
    residuals=ResidualChecks,
    baseline_table=baseline_table,
    methods=(ITEM_METHODS, Path(__file__).with_name("methods.html")),
    design=VisitDesign,
    order=2,
    about=(
        "For MDS-UPDRS and other questionnaires. Each part has its own severity, which starts and progresses "
        "differently in each patient. The model shows how fast, and in whom."
    ),
    examples=EXAMPLES,
    published=Published(
        "MDS-UPDRS",
        "The MDS-UPDRS model, with illustrative items",
        published_updrs,
        button="Explore MDS-UPDRS (illustrative)",
        caveat="Illustrative items",
    ),
)
