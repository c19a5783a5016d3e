"""`rate-severity`: recurrent exacerbations and how severe each is."""

from modelcore.data.histories import Histories
from modelcore.families.family import Family
from modelcore.families.rate_severity.checks import EventChecks
from modelcore.families.rate_severity.example import example_study, rehearse
from modelcore.families.rate_severity.fitting import fit_events, ladder, pose
from modelcore.families.rate_severity.model import EventFit, EventSpec
from modelcore.families.rate_severity.published import published_macro
from modelcore.families.rate_severity.trials import EventDesign

FAMILY = Family(
    title="Exacerbations (rate and severity)",
    data=Histories,
    spec=EventSpec,
    fit=EventFit,
    estimate=fit_events,
    pose=pose,
    ladder=ladder,
    checks=EventChecks,
    example=example_study,
    rehearsal=rehearse,
    published=published_macro,
    design=EventDesign,
)
