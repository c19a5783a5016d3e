"""What a trial of a questionnaire would show."""

import numpy as np
import pandas as pd

from modelcore.common.types import Array
from modelcore.data.dataset import Dataset
from modelcore.diagnostics.settings import EventRule
from modelcore.irt.checks.exacerbations import Exacerbations
from modelcore.irt.totals import HundredScale
from modelcore.trials.courses import prediction
from modelcore.trials.scenario import Arm


def course_table(totals: Array, days: Array, size: int, responder_points: float) -> pd.DataFrame:
    """Of those still in the trial. `totals` is patients × periods, the baseline first."""
    change, parts = totals - totals[:, :1], []
    responders = np.where(np.isnan(change), np.nan, change <= -responder_points)
    for measure, values in (("total", totals), ("change", change), ("responders", responders)):
        by_period = pd.DataFrame(values)
        limits = (0.0, 1.0) if measure == "responders" else (-np.inf, np.inf)
        table = prediction(
            measure,
            days,
            by_period.mean().to_numpy(),
            by_period.var().to_numpy(),
            size * by_period.notna().mean().to_numpy(),
            limits,
        )
        if measure != "responders":
            table[["patient_lower", "patient_upper"]] = by_period.quantile([0.05, 0.95]).to_numpy().T
        parts.append(table)
    return pd.concat(parts, ignore_index=True)


def exacerbation_table(arms: list[tuple[Arm, Dataset, Array]], data: Dataset | None) -> pd.DataFrame:
    """Symptom-defined events, overall and by baseline score. Arms have the same rows, and a mask of their own."""
    (_, first, first_kept), parts = arms[0], []
    scale = HundredScale.of(first.items, data)
    members = np.unique(first.subject[first_kept])
    rows = first.select([first.items[0].name], np.isin(first.subject, members))

    def totals(answers: Dataset, kept: Array) -> Array:
        return np.where(kept, scale(answers.scores.sum(axis=1)), np.nan)[np.isin(first.subject, members)]

    events = Exacerbations(rows, EventRule(), totals(first, first_kept))
    for arm, answers, kept in arms:
        for index, (group, share) in enumerate(zip(events.groups, events.shares(totals(answers, kept)), strict=True)):
            size = arm.size / (len(events.groups) - 1) if index else arm.size
            parts.append(
                prediction(group, events.days, share, share * (1 - share), round(size), (0, 1)).assign(arm=arm.name)
            )
    return pd.concat(parts, ignore_index=True).dropna().assign(scale=scale.name)
