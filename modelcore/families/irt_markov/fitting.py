"""Fitting the IRT-Markov model."""

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.types import Progress, Values
from modelcore.data.dataset import Dataset
from modelcore.estimation.problem import Estimand
from modelcore.families.irt_markov.model import DiaryFit, DiaryModel, DiarySpec
from modelcore.families.irt_markov.published import published_exact
from modelcore.fits.fit import Fit, Study
from modelcore.irt.fitting import estimand, estimate_oriented
from modelcore.irt.preparation import Prepared, describe, prepare
from modelcore.irt.start import standardised
from modelcore.parameters.blocks import Scalars


def structure(data: Dataset, spec: DiarySpec) -> tuple[DiaryModel, Prepared]:
    """The model that a spec means for these data, before any estimation."""
    published = {"EXACT": published_exact().item_bank("The published EXACT model")}
    prepared = prepare(data, spec, {item.name: "" for item in data.items}, published)
    rows = prepared.rows
    if not (rows.previous_answers >= 0).any():
        raise refusal(
            "No subject answered an item twice, so this is not a diary.", "Check the subject and time columns."
        )
    if spec.met in ("linear", "power") and rows.days.max() <= 0:
        raise refusal("No answer comes after day 0, so MET cannot change with time.", "Choose a constant MET.")
    model = DiaryModel(
        spec=spec, instrument=data.about.mapping.instrument, items=prepared.items, severities={"": prepared.severity},
        first_day=rows.days.min(), last_day=rows.days.max(),
    )  # fmt: skip
    return model, prepared


def pose(data: Dataset, spec: DiarySpec, earlier: Fit | None = None) -> tuple[DiaryModel, Study, Estimand]:
    model, prepared = structure(data, spec)
    positive = model.met.positive_names
    signed = model.met.signed_names + ["box_cox"] * spec.box_cox
    blocks = [Scalars(positive, "log", spec.fixed), Scalars(signed, "linear", spec.fixed)]
    start = dict.fromkeys(positive, _rough_met(prepared.rows)) | dict.fromkeys(signed, 0.0)
    return model, describe(model, prepared.rows, prepared.notes), estimand(model, prepared, blocks, start, earlier)


def fit_diary(data: Dataset, spec: DiarySpec, earlier: Fit | None, progress: Progress) -> DiaryFit:
    model, study, problem = pose(data, spec, earlier)
    fields = estimate_oriented(model, problem, progress)
    return DiaryFit(**dict(model), **fields, study=study)


def ladder(spec: DiarySpec, data: Dataset) -> list[Values]:
    forms = [{"met": form, "box_cox": False} for form in ("constant", "linear", "power", "item", "none")]
    return [*forms, {"met": "constant", "box_cox": True}]


def _rough_met(rows: Dataset) -> float:
    """From how alike a subject's consecutive answers are, beyond that subject's mean."""
    scores = pd.DataFrame(standardised(rows)).where(np.isfinite(rows.scores))
    deviations = (scores - scores.groupby(rows.subject).transform("mean")).to_numpy().T
    item, row = np.nonzero(rows.previous_answers >= 0)
    before = rows.previous_answers[item, row]
    alike = deviations[item, row] @ deviations[item, before] / max(deviations[item, row] @ deviations[item, row], 1e-9)
    return float(0.6 * np.median(rows.days[row] - rows.days[before]) / -np.log(np.clip(alike, 0.3, 0.95)))
