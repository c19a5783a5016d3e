"""`irt-markov`: daily diaries."""

from pathlib import Path

from modelcore.data.dataset import Dataset
from modelcore.families.family import Family, Flag, Published
from modelcore.families.irt_markov.example import EXAMPLES, rehearse
from modelcore.families.irt_markov.fitting import fit_diary, ladder, pose
from modelcore.families.irt_markov.form import FORM
from modelcore.families.irt_markov.met import MET_FORMS
from modelcore.families.irt_markov.model import DiaryFit, DiarySpec
from modelcore.families.irt_markov.published import published_exact
from modelcore.families.irt_markov.trials import DiaryDesign
from modelcore.families.item_models import ITEM_METHODS, ITEM_VIEWS
from modelcore.irt.baseline import baseline_table
from modelcore.irt.checks.predictive import PredictiveChecks
from modelcore.irt.checks.residuals import ResidualChecks

FAMILY = Family(
    name="irt-markov",
    title="Daily diary (IRT-Markov)",
    data=Dataset,
    spec=DiarySpec,
    fit=DiaryFit,
    pose=pose,
    estimate=fit_diary,
    suits=lambda data: data.is_diary,
    form=FORM,
    ladder=ladder,
    ladder_button="Fit the paper's six variants",
    flags=(Flag("met", "how long answers are remembered (default: linear in time)", choices=tuple(MET_FORMS)),),
    rehearsal=rehearse,
    views=ITEM_VIEWS | {"exacerbations"},
    checks=PredictiveChecks,
    residuals=ResidualChecks,
    baseline_table=baseline_table,
    methods=(ITEM_METHODS, Path(__file__).with_name("methods.html")),
    design=DiaryDesign,
    idle_settings=lambda fit: {"slowing"},  # a diary's slope is near zero, which leaves nothing to slow
    order=1,
    about=(
        "For EXACT and other diaries. Each patient has a severity that drifts over time, and each item has its own "
        "way of following it. Today's answer tends to repeat yesterday's; MET is the number of days for which it does."
    ),
    examples=EXAMPLES,
    published=Published("EXACT", "The published EXACT model", published_exact, button="Explore the EXACT questions"),
)
