"""`irt-markov`: daily diaries."""

from modelcore.data.dataset import Dataset
from modelcore.families.family import Family
from modelcore.families.irt_markov.example import example_study, rehearse
from modelcore.families.irt_markov.fitting import fit_diary, ladder, pose
from modelcore.families.irt_markov.model import DiaryFit, DiarySpec
from modelcore.families.irt_markov.published import published_exact
from modelcore.families.irt_markov.trials import DiaryDesign
from modelcore.irt.checks.predictive import PredictiveChecks

FAMILY = Family(
    title="Daily diary (IRT-Markov)",
    data=Dataset,
    spec=DiarySpec,
    fit=DiaryFit,
    estimate=fit_diary,
    pose=pose,
    ladder=ladder,
    checks=PredictiveChecks,
    example=example_study,
    rehearsal=rehearse,
    published=published_exact,
    design=DiaryDesign,
)
