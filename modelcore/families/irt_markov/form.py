"""The form of the IRT-Markov model."""

from typing import Any

from modelcore.families.form import Answers, Context, Control, Form, Row
from modelcore.families.irt_markov.met import MET_FORMS
from modelcore.families.irt_markov.model import DiarySpec
from modelcore.families.item_form import item_rows, item_settings, main_row, treatment_row


def _rows(context: Context) -> list[Row]:
    spec = context.earlier or DiarySpec()
    met = Control("met", "Day-to-day memory", "select", spec.met, MET_FORMS, hint="MET: how long answers linger")
    variation = [
        Control("correlated", "Correlated random effects", "switch", spec.correlated),
        Control("box_cox", "Box-Cox variability of MET", "switch", spec.box_cox),
    ]
    return [
        main_row(met, context.data, spec),
        treatment_row(spec),
        Row(variation, expert=True),
        *item_rows(context, spec, {"EXACT": "The published EXACT model"}),
    ]


def _settings(answers: Answers, context: Context) -> dict[str, Any]:
    return item_settings(answers, context) | {
        "met": answers["met"],
        "correlated": answers["correlated"],
        "box_cox": answers["box_cox"] and answers["met"] != "none",
    }


FORM = Form(
    _rows,
    _settings,
    about="The defaults are the final model of Germovsek et al. (2019). No starting values are needed.",
)
