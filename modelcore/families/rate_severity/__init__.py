"""`rate-severity`: recurrent exacerbations and how severe each is."""

from modelcore.data.histories import Histories
from modelcore.families.family import Family
from modelcore.families.rate_severity.checks import EventChecks
from modelcore.families.rate_severity.example import example_study, published_macro, rehearse
from modelcore.families.rate_severity.fitting import fit_events, ladder, preview
from modelcore.families.rate_severity.model import EventFit, EventSpec
from modelcore.families.rate_severity.trials import EventDesign

FAMILY = Family(
    "Exacerbations (rate and severity)",
    Histories,
    EventSpec,
    EventFit,
    fit_events,
    preview,
    ladder,
    EventChecks,
    example_study,
    rehearse,
    published_macro,
    EventDesign,
)
