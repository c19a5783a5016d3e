"""The form of the rate-severity model."""

from typing import Any

from modelcore.data.arms import treatment_column
from modelcore.data.histories import Histories
from modelcore.families.form import (
    ARM,
    COVARIATES,
    Answers,
    Context,
    Control,
    Form,
    Row,
    When,
    arm_control,
    covariates_control,
    possible_arms,
)
from modelcore.families.rate_severity.fitting import default_severe
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import RANDOM_EFFECTS, EventSpec

_COMPONENTS = {"same": "The same as the rate", "separate": "Covariates of its own"}


def _rows(context: Context) -> list[Row]:
    data = context.data
    spec = context.earlier or EventSpec(treatment=treatment_column(possible_arms(data)))
    return [_main_row(data, spec), *_expert_rows(data, spec)]


def _main_row(data: Histories, spec: EventSpec) -> Row:
    grades = data.about.grades
    severe = Control(
        "severe",
        "Grades that count as severe",
        "several",
        default_severe(grades) if spec.severe is None else spec.severe,
        grades,
        placeholder="None: fit the rate alone",
        disabled=not grades,
    )
    hazards = {name: baseline.title for name, baseline in BASELINES.items()}
    effects = {name: words.capitalize() for name, words in RANDOM_EFFECTS.items()}
    death = Control(
        "death_is_severe",
        "Death counts as a severe event",
        "switch",
        spec.death_is_severe,
        disabled=not data.died.any(),
    )
    return Row(
        [
            arm_control(data, "Treatment", spec.treatment),
            covariates_control(data, spec.covariates),
            severe,
            Control("hazard", "Baseline hazard", "select", spec.hazard, hazards),
            Control("random", "Random effects", "select", spec.random, effects),
            death,
        ]
    )


def _expert_rows(data: Histories, spec: EventSpec) -> list[Row]:
    def columns_control(name: str, label: str) -> Control:
        return Control(name, label, "several", getattr(spec, name) or (), list(data.covariates), placeholder="None")

    chosen = "same" if spec.severity_covariates is None else "separate"
    components = Control("components", "Severity has", "select", chosen, _COMPONENTS, width=320)
    of_severity = columns_control("severity_covariates", "Covariates of severity")
    interactions = columns_control("interactions", "Covariates that interact with the treatment")
    return [
        Row([components], expert=True),
        Row([of_severity], When("components", "separate"), expert=True),
        Row([interactions], When(ARM), expert=True),
    ]


def _severity_covariates(answers: Answers) -> list[str] | None:
    return answers["severity_covariates"] if answers["components"] == "separate" else None


def _columns(answers: Answers) -> list[str]:
    return [*answers[COVARIATES], *(_severity_covariates(answers) or ())]


def _settings(answers: Answers, context: Context) -> dict[str, Any]:
    return {name: answers[name] for name in ("hazard", "random", "severe", "death_is_severe")} | {
        "treatment": answers.get(ARM),
        "interactions": answers["interactions"] if answers.get(ARM) else [],
        "severity_covariates": _severity_covariates(answers),
    }


FORM = Form(
    _rows,
    _settings,
    about="The defaults are the final model of Sadatsafavi et al. (2016). No starting values are needed.",
    columns=_columns,
    has_units=True,
)
