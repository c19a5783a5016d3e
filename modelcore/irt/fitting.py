"""Estimation for any item response model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from modelcore.common.types import Progress, Values
from modelcore.common.words import listing
from modelcore.estimation.estimate import estimate
from modelcore.estimation.health import Check
from modelcore.estimation.objective import Objective
from modelcore.fits.fit import Fit
from modelcore.irt.item_block import ItemBlock
from modelcore.irt.items import FittedItem
from modelcore.irt.model import IrtModel
from modelcore.irt.preparation import Prepared
from modelcore.irt.start import carried_over, rough_values
from modelcore.parameters.blocks import Coefficients
from modelcore.parameters.variables import matrix


def objective_of(model: IrtModel, prepared: Prepared, other_start: dict[str, float], earlier: Fit | None) -> Objective:
    """The family gives starting values for its `other_parameters`."""
    rows, fixed = prepared.rows, prepared.borrowed | model.fixed
    start = rough_values(model, rows) | other_start | carried_over(earlier, model) | fixed
    variables = matrix(model.variables, rows.covariates)
    of_severities, of_items = [], []
    for domain, severity in model.severities.items():
        items = model.items_of(domain)
        columns = severity.columns(start, variables, rows.days)
        design = np.reshape(list(columns.values()), (len(columns), len(rows.days))).T
        thresholds = {name for item in items for letter in "bc" for name in item.threshold_names(letter)}
        coefficients = Coefficients(list(columns), design, fixed, centred=not thresholds & fixed.keys())
        of_severities.append(coefficients)
        of_items += [ItemBlock(item, fixed, start, coefficients, model.packs_log_gaps) for item in items]
        level = severity.level(start)  # starting thresholds are relative to it
        for item in items:
            shift = start[item.discrimination_name] * level
            start |= {name: start[name] + shift for name in item.threshold_names() if name not in fixed}
    known = _known_items(of_items, start, fixed) if prepared.borrowed else None
    return model.objective(model.likelihood(rows, known), start, [*of_severities, *of_items], prepared.borrowed)


def _known_items(blocks: Sequence[ItemBlock], start: Values, fixed: Values) -> Values:
    """Borrowed items' values, with any that the user has fixed otherwise."""
    values = start | fixed
    for block in blocks:
        block.decode(np.empty((1, 0)), values)
    return values


def estimate_oriented(model: IrtModel, objective: Objective, progress: Progress) -> dict[str, Any]:
    """The estimated fields of a Fit, with θ pointing the way of the total score."""
    fields = estimate(objective, progress)
    if not any(objective.fixed.values()) and (mirrored := _mirrored(model, _values(fields))):
        fields = estimate(replace(objective, start=objective.start | mirrored), progress)
    return fields | {"checks": (*fields["checks"], _direction(model.items, _values(fields)))}


def _values(fields: dict[str, Any]) -> Values:
    return {name: parameter.estimate for name, parameter in fields["parameters"].items()}


def _mirrored(model: IrtModel, values: Values) -> dict[str, float]:
    """Discriminations of the other sign for each domain in which a higher θ came out as a lower total."""
    mirrored: dict[str, float] = {}
    for domain, severity in model.severities.items():
        low, high = model.expected_total(values, domain, severity.level(values) + np.array([-1.0, 1.0]))
        if high < low:
            mirrored |= {item.discrimination_name: -values[item.discrimination_name] for item in model.items_of(domain)}
    return mirrored


def _direction(items: Sequence[FittedItem], values: Values) -> Check:
    if negative := [item.name for item in items if values[item.discrimination_name] < 0]:
        message = f"Scores fall as severity rises (a < 0) for {listing(negative, 50)}. They may be reverse-keyed."
        return Check(name="Item direction", status="warning", message=message)
    return Check(name="Item direction", status="ok", message="Every item's score rises with severity.")
