"""Starting values and estimation for any item response model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from modelcore.base import Array, Progress, Values, listing, refusal
from modelcore.data.dataset import Dataset
from modelcore.estimation.blocks import Coefficients, Scalars
from modelcore.estimation.estimate import estimate
from modelcore.estimation.problem import Block, Estimand
from modelcore.fits import Check, Fit
from modelcore.irt.items import FittedItem, ItemBlock
from modelcore.irt.model import IrtFit, IrtModel, Prepared
from modelcore.variables import matrix

_LOGIT_PER_PROBIT = 1.7


def estimand(
    model: IrtModel, prepared: Prepared, own_blocks: Sequence[Block], own_start: dict[str, float], earlier: Fit | None
) -> Estimand:
    """The family adds the blocks and starting values that are its own."""
    rows, fixed = prepared.rows, prepared.borrowed | model.spec.fixed
    start = _start(model, rows) | own_start | _carried_over(earlier, model) | fixed
    variables = matrix(model.variables, rows.covariates)
    blocks: list[Block] = []
    item_blocks: list[Block] = []
    for domain, severity in model.severities.items():
        items = model.items_of(domain)
        thresholds = [name for item in items for letter in "bc" for name in item.threshold_names(letter)]
        design = np.array(severity.columns(start, variables, rows.days)).reshape(-1, len(rows.days)).T
        names = [term.name for term in severity.terms]
        _check_distinct(names)
        coefficients = Coefficients(names, design, fixed, centred=not fixed.keys() & thresholds)
        blocks += [coefficients, Scalars(severity.onset_names, "log", fixed)]
        item_blocks += [ItemBlock(item, fixed, coefficients.level) for item in items]
        level = severity.level(start)
        for item in items:
            shift = start[item.slope_name] * level
            start |= {name: start[name] + shift for name in item.threshold_names() if name not in fixed}
    blocks = [*blocks, *own_blocks, *item_blocks, model.random_effects]
    _check_names(blocks, model, fixed)
    return Estimand(model.likelihood(rows, frozen_items=bool(prepared.borrowed)), blocks, fixed, start)


def estimate_oriented(model: IrtModel, problem: Estimand, progress: Progress) -> dict[str, Any]:
    """The estimated fields of a Fit, with θ pointing the way of the total score."""
    fields = estimate(problem, progress)
    values = {name: parameter.estimate for name, parameter in fields["parameters"].items()}
    if not any(problem.fixed.values()) and (mirrored := _mirrored(model, values)):
        fields = estimate(replace(problem, start=problem.start | mirrored), progress)
        values = {name: parameter.estimate for name, parameter in fields["parameters"].items()}
    return fields | {"checks": (*fields["checks"], _direction(model.items, values))}


def _check_distinct(names: list[str]) -> None:
    if clashing := {name for name in names if names.count(name) > 1}:
        raise refusal(f"Two parameters would be called {listing(clashing)}.", "Rename that covariate's column.")


def _check_names(blocks: Sequence[Block], model: IrtModel, fixed: Values) -> None:
    names = [name for block in blocks for name in block.scales]
    _check_distinct(names)
    difficulties = {name for item in model.items for name in item.threshold_names("b")}
    if unknown := fixed.keys() - {*names, *difficulties}:
        raise refusal(
            f"This model has no parameter {listing(sorted(unknown))} to fix.", f"It has {listing(names, 16)}."
        )


def standardised(rows: Dataset) -> Array:
    """Scores with mean 0 and SD 1 for each item, and 0 where unanswered."""
    scores = pd.DataFrame(rows.scores, dtype=float)
    return ((scores - scores.mean()) / scores.std()).fillna(0).to_numpy()


def _start(model: IrtModel, rows: Dataset) -> dict[str, float]:
    """Slopes from each item's correlation with its subject's mean score; thresholds from the scores' frequencies."""
    random = model.random_effects
    start = dict.fromkeys(random.scales, 0.0) | {f"sd[{effect}]": 0.7 * sd for effect, sd in random.typical.items()}
    scores, codes = standardised(rows), model.codes(rows)
    for domain, severity in model.severities.items():
        start |= dict.fromkeys(severity.names, 0.0) | dict.fromkeys(severity.onset_names, max(model.last_day, 1) / 10)
        start[f"sd[{severity.prefix}intercept]"] = 1.0
        columns = [index for index, item in enumerate(model.items) if item.domain == domain]
        weights = np.linalg.eigh(scores[:, columns].T @ scores[:, columns])[1][:, -1]
        composite = pd.Series(scores[:, columns] @ (weights if weights.sum() > 0 else -weights))
        level = composite.groupby(rows.subject).transform("mean").to_numpy()
        for index in columns:
            item, answered = model.items[index], codes[index] >= 0
            together = (scores[:, index] @ level) / answered.sum() / max(level.std(), 1e-9)
            together = np.copysign(np.clip(abs(together) * 1.05, 0.1, 0.85), together)
            stretch = 1 / np.sqrt(1 - together**2)
            counts = np.bincount(codes[index, answered], minlength=len(item.scores)) + 0.5
            start[item.slope_name] = _LOGIT_PER_PROBIT * together * stretch
            start.update(zip(item.threshold_names(), stretch * logit(counts.cumsum()[:-1] / counts.sum()), strict=True))
    return start


def _carried_over(earlier: Fit | None, model: IrtModel) -> dict[str, float]:
    """An earlier fit's estimates, with thresholds relative to its population's mean as in `_start`."""
    if not isinstance(earlier, IrtFit) or not earlier.converged or earlier.spec.items_from != model.spec.items_from:
        return {}
    values = earlier.values
    carried = {name: values[name] for name, parameter in earlier.parameters.items() if parameter.status != "boundary"}
    scores = {item.name: item.scores for item in model.items}
    for item in earlier.items:
        shift = values[item.slope_name] * earlier.severities[item.domain].level(values)
        for name in item.threshold_names():
            carried[name] -= shift
            if scores.get(item.name) != item.scores:
                del carried[name]
    return {name: value for name, value in carried.items() if value != 0}


def _mirrored(model: IrtModel, values: Values) -> dict[str, float]:
    """Slopes of the other sign for each domain in which a higher θ came out as a lower total."""
    mirrored: dict[str, float] = {}
    for domain, severity in model.severities.items():
        low, high = model.expected_total(values, domain, severity.level(values) + np.array([-1.0, 1.0]))
        if high < low:
            mirrored |= {item.slope_name: -values[item.slope_name] for item in model.items_of(domain)}
    return mirrored


def _direction(items: Sequence[FittedItem], values: Values) -> Check:
    if negative := [item.name for item in items if values[item.slope_name] < 0]:
        message = f"Scores fall as severity rises (a < 0) for {listing(negative, 50)}. They may be reverse-keyed."
        return Check(name="Item direction", status="warning", message=message)
    return Check(name="Item direction", status="ok", message="Every item's score rises with severity.")
