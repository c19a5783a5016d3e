"""`irt-markov`: daily diaries."""

from modelcore.data.dataset import Dataset
from modelcore.diagnostics.vpc import PredictiveChecks
from modelcore.families.family import Family
from modelcore.families.irt_markov.example import example_study, rehearse
from modelcore.families.irt_markov.fitting import fit_diary, ladder, preview
from modelcore.families.irt_markov.model import DiaryFit, DiarySpec
from modelcore.families.irt_markov.published import published_exact
from modelcore.families.irt_markov.trials import DiaryDesign

FAMILY = Family(
    "Daily diary (IRT-Markov)",
    Dataset,
    DiarySpec,
    DiaryFit,
    fit_diary,
    preview,
    ladder,
    PredictiveChecks,
    example_study,
    rehearse,
    published_exact,
    DiaryDesign,
)
