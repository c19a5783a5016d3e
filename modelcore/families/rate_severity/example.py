"""A simulated trial like MACRO."""

from dataclasses import replace

from modelcore.common.types import silent
from modelcore.data.histories import Histories
from modelcore.families.family import Example
from modelcore.families.rate_severity.fitting import fit_events
from modelcore.families.rate_severity.model import EventSpec
from modelcore.families.rate_severity.published import blank_study, published_macro


def example_study(seed: int = 2016, subjects: int = 1107) -> Histories:
    """Times are to the nearest day, with day 0 moved as import does. Deaths are unrelated to the events."""
    data = published_macro().simulate(blank_study(seed, subjects), seed + 1)
    return replace(data, events=data.events.assign(day=data.events["day"].round().clip(lower=0.5)))


def rehearse() -> None:
    """The lognormal hazard sums over each subject's events, which the Weibull need not."""
    fit_events(example_study(0, 12), EventSpec(hazard="lognormal"), None, silent)


EXAMPLES = (
    Example(
        key="events",
        name="Example exacerbation trial (simulated)",
        button="Open the exacerbation trial",
        about="Exacerbations of 1,107 COPD patients, after Sadatsafavi et al. (2016).",
        simulate=example_study,
    ),
)
