"""Fitting the IRT-Markov model."""

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.types import Progress, Values
from modelcore.data.dataset import Dataset
from modelcore.estimation.health import Check
from modelcore.estimation.objective import Objective
from modelcore.families.irt_markov.model import DiaryFit, DiaryModel, DiarySpec
from modelcore.families.irt_markov.published import published_exact
from modelcore.fits.fit import Fit
from modelcore.fits.model import Study
from modelcore.irt.fitting import estimate_oriented, objective_of
from modelcore.irt.preparation import Prepared, describe, prepare
from modelcore.irt.start import standardised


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
    return model.with_distinct_names(), prepared


def pose(data: Dataset, spec: DiarySpec, earlier: Fit | None = None) -> tuple[DiaryModel, Study, Objective]:
    model, prepared = structure(data, spec)
    start = dict.fromkeys(model.met.day_names, _rough_met(prepared.rows))
    return model, describe(model, prepared.rows, prepared.notes), objective_of(model, prepared, start, earlier)


def fit_diary(data: Dataset, spec: DiarySpec, earlier: Fit | None, progress: Progress) -> DiaryFit:
    model, study, objective = pose(data, spec, earlier)
    fit = DiaryFit(**dict(model), **estimate_oriented(model, objective, progress), study=study)
    sd_name = model.met.effect.sd_name
    if fit.converged or sd_name in spec.fixed or spec.box_cox or not _hardly_remembers(fit, model.rows(data)):
        return fit
    # All that such data say of a subject's MET is that it is short, which leaves its SD without a maximum to find.
    alike = fit_diary(data, spec.model_copy(update={"fixed": spec.fixed | {sd_name: 0.0}}), earlier, progress)
    message = (
        f"Answers are hardly remembered from one entry to the next, so {sd_name} could not be estimated and is held "
        "at 0. Compare this fit with one without Markov elements."
    )
    held = alike.model_copy(update={"checks": (*alike.checks, Check(name="Memory", status="warning", message=message))})
    return held if alike.converged else fit


def _hardly_remembers(fit: DiaryFit, rows: Dataset) -> bool:
    """The typical MET is under a quarter of the usual gap between entries."""
    if not fit.has_memory:
        return False
    log_met = np.median(fit.met.course(fit.values, rows.days)) + np.median(np.array(fit.met.of_items(fit.values)))
    return bool(np.exp(log_met) < np.median(np.diff(rows.days)[np.diff(rows.subject) == 0]) / 4)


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
