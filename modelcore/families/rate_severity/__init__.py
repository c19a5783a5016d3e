"""`rate-severity`: recurrent exacerbations and how severe each is."""

from pathlib import Path

from modelcore.common.types import Tables
from modelcore.data.histories import Histories
from modelcore.families.family import Family, Flag, Published
from modelcore.families.rate_severity.checks import EventChecks
from modelcore.families.rate_severity.example import EXAMPLES, rehearse
from modelcore.families.rate_severity.fitting import fit_events, ladder, pose
from modelcore.families.rate_severity.form import FORM
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import RANDOM_EFFECTS, EventFit, EventSpec
from modelcore.families.rate_severity.published import published_macro
from modelcore.families.rate_severity.results import baseline_table, conventional, sensitivity
from modelcore.families.rate_severity.trials import EventDesign


def _other_analyses(fit: EventFit, data: Histories) -> Tables:
    return {"conventional": conventional(fit, data), "sensitivity": sensitivity(fit, data)}


def _idle_settings(fit: EventFit) -> set[str]:
    return set() if fit.severe else {"odds_ratio"}


FAMILY = Family(
    name="rate-severity",
    title="Exacerbations (rate and severity)",
    data=Histories,
    spec=EventSpec,
    fit=EventFit,
    pose=pose,
    estimate=fit_events,
    form=FORM,
    ladder=ladder,
    ladder_button="Compare hazards and random effects",
    flags=(
        Flag("hazard", "the baseline hazard (default: weibull)", choices=tuple(BASELINES)),
        Flag("random", "the random effects (default: joint)", choices=tuple(RANDOM_EFFECTS)),
        Flag("severe", "the grades that count as severe", kind="names"),
        Flag("death_is_severe", "a death is a severe event", kind="switch"),
    ),
    rehearsal=rehearse,
    slow_imports=("statsmodels.discrete.discrete_model", "statsmodels.duration.hazard_regression"),
    views=frozenset({"rate_and_severity", "patients_rates", "patients_outlook", "event_checks"}),
    checks=EventChecks,
    baseline_table=baseline_table,
    other_analyses=_other_analyses,
    methods=(Path(__file__).with_name("methods.html"),),
    design=EventDesign,
    idle_settings=_idle_settings,
    order=3,
    about=(
        "Some patients have events more often than others, and some have worse ones. The model keeps the two apart, "
        "shows what a treatment does to each, and learns a patient's outlook from their history."
    ),
    examples=EXAMPLES,
    published=Published("MACRO", "The published exacerbation model", published_macro),
)
