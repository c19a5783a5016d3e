"""The form of the rate-severity model."""

from typing import Any

import dash_mantine_components as dmc

from components.forms.fields import THREE_COLUMNS, arms, field, fixing, several, switch
from components.parts import folded, select
from modelcore import Histories
from modelcore.data.arms import treatment_column
from modelcore.families.rate_severity.fitting import default_severe
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import RANDOM_EFFECTS, EventSpec

DEFAULTS = "The defaults are the final model of Sadatsafavi et al. (2016). No starting values are needed."
LADDER = "Compare hazards and random effects"
_COMPONENTS = {"same": "The same as the rate", "own": "Covariates of its own"}


def controls(data: Histories, earlier: EventSpec | None, saved_fits: dict[str, str]) -> list[Any]:
    spec = earlier or EventSpec(treatment=treatment_column(arms(data)))
    columns = list(data.covariates)
    grades = data.about.grades
    severe = default_severe(grades) if spec.severe is None else spec.severe
    main = [
        select(field("arm"), "Treatment", arms(data), spec.treatment, placeholder="None"),
        several("covariates", "Covariates", columns, spec.covariates, "None"),
        several(
            "severe", "Grades that count as severe", grades, severe, "None: fit the rate alone", disabled=not grades
        ),
        select(field("hazard"), "Baseline hazard", {name: own.title for name, own in BASELINES.items()}, spec.hazard),
        select(
            field("random"),
            "Random effects",
            {name: words.capitalize() for name, words in RANDOM_EFFECTS.items()},
            spec.random,
        ),
        switch(
            "death_is_severe",
            "Death counts as a severe event",
            spec.death_is_severe,
            disabled=not data.died.any(),
            mt=32,
        ),
    ]
    own = several(
        "severity_covariates", "Covariates of severity", columns, spec.severity_covariates or (), "None", flex=1
    )
    crossed = several("interactions", "Covariates that interact with the treatment", columns, spec.interactions, "None")
    expert = folded(
        "Expert settings",
        select(
            field("components"),
            "Severity has",
            _COMPONENTS,
            "same" if spec.severity_covariates is None else "own",
            maw=320,
        ),
        dmc.Group(own, id={"when": "components", "is": "own"}, display="none"),
        dmc.SimpleGrid(crossed, cols=1, id="arm-settings"),
        *fixing(spec),
        opened=bool(spec.severity_covariates is not None or spec.interactions or spec.fixed),
    )
    return [dmc.SimpleGrid(main, cols=THREE_COLUMNS), dmc.SimpleGrid(id="references", cols=THREE_COLUMNS), expert]


def settings(values: dict[str, Any], data: Histories) -> dict[str, Any]:
    return {name: values[name] for name in ("hazard", "random", "severe", "death_is_severe", "per")} | {
        "treatment": values.get("arm"),
        "interactions": values["interactions"] if values.get("arm") else [],
        "severity_covariates": values["severity_covariates"] if values["components"] == "own" else None,
    }
