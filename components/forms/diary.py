"""The form of the IRT-Markov model."""

from typing import Any

import dash_mantine_components as dmc

from components.forms import irt
from components.forms.fields import THREE_COLUMNS, field, switch
from components.parts import select
from modelcore import Dataset
from modelcore.families.irt_markov.met import MET_FORMS
from modelcore.families.irt_markov.model import DiarySpec

DEFAULTS = "The defaults are the final model of Germovsek et al. (2019). No starting values are needed."
LADDER = "Fit the paper's six variants"


def controls(data: Dataset, earlier: DiarySpec | None, saved_fits: dict[str, str]) -> list[Any]:
    spec = earlier or DiarySpec()
    published = {"EXACT": "The published EXACT model"} if data.about.mapping.instrument == "EXACT" else {}
    met = select(field("met"), "Day-to-day memory", MET_FORMS, spec.met, description="MET: how long answers linger")
    variation = [
        switch("correlated", "Correlated random effects", spec.correlated),
        switch("box_cox", "Box-Cox variability of MET", spec.box_cox),
    ]
    expert = [dmc.SimpleGrid(variation, cols=THREE_COLUMNS)]
    return irt.layout(data, spec, published | saved_fits, met, [], expert, spec.correlated or spec.box_cox)


def settings(values: dict[str, Any], data: Dataset) -> dict[str, Any]:
    own = {
        "met": values["met"],
        "correlated": values["correlated"],
        "box_cox": values["box_cox"] and values["met"] != "none",
    }
    return irt.settings(values) | own
