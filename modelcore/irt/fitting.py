"""Estimation for any item response model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from modelcore.common.types import Progress, Values
from modelcore.common.words import listing
from modelcore.estimation.estimate import estimate
from modelcore.estimation.problem import Block, Estimand
from modelcore.fits.fit import Check, Fit
from modelcore.irt.items import FittedItem, ItemBlock
from modelcore.irt.model import IrtModel
from modelcore.irt.preparation import Prepared
from modelcore.irt.start import carried_over, rough_values
from modelcore.parameters.blocks import Coefficients, Scalars, check_names
from modelcore.parameters.variables import matrix


def estimand(
    model: IrtModel, prepared: Prepared, own_blocks: Sequence[Block], own_start: dict[str, float], earlier: Fit | None
) -> Estimand:
    """The family adds the blocks and starting values that are its own."""
    rows, fixed = prepared.rows, prepared.borrowed | model.spec.fixed
    start = rough_values(model, rows) | own_start | carried_over(earlier, model) | fixed
    variables = matrix(model.variables, rows.covariates)
    blocks: list[Block] = []
    item_blocks: list[Block] = []
    for domain, severity in model.severities.items():
        items = model.items_of(domain)
        thresholds = [name for item in items for letter in "bc" for name in item.threshold_names(letter)]
        design = np.array(severity.columns(start, variables, rows.days)).reshape(-1, len(rows.days)).T
        names = [term.name for term in severity.terms]
        check_names(names, {})
        level_name = f"[level of {domain}]"
        coefficients = Coefficients(names, design, fixed, not fixed.keys() & thresholds, level_name)
        blocks += [coefficients, Scalars(severity.onset_names, "log", fixed)]
        item_blocks += [ItemBlock(item, fixed, level_name, model.packs_log_gaps) for item in items]
        level = severity.level(start)
        for item in items:
            shift = start[item.slope_name] * level
            start |= {name: start[name] + shift for name in item.threshold_names() if name not in fixed}
    blocks = [*blocks, *own_blocks, *item_blocks, model.random_effects]
    difficulties = [name for item in model.items for name in item.threshold_names("b")]
    check_names([name for block in blocks for name in block.scales] + difficulties, fixed)
    as_borrowed = prepared.borrowed and not fixed.keys() & set(difficulties)
    likelihood = model.likelihood_given(rows, fixed) if as_borrowed else model.likelihood(rows, bool(prepared.borrowed))
    return Estimand(likelihood, blocks, fixed, start)


def estimate_oriented(model: IrtModel, problem: Estimand, progress: Progress) -> dict[str, Any]:
    """The estimated fields of a Fit, with θ pointing the way of the total score."""
    fields = estimate(problem, progress)
    values = {name: parameter.estimate for name, parameter in fields["parameters"].items()}
    if not any(problem.fixed.values()) and (mirrored := _mirrored(model, values)):
        fields = estimate(replace(problem, start=problem.start | mirrored), progress)
        values = {name: parameter.estimate for name, parameter in fields["parameters"].items()}
    return fields | {"checks": (*fields["checks"], _direction(model.items, values))}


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
