"""Item characteristic curves and information, as tidy tables. They need a fit, but no data."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from modelcore.common.arguments import checks_kinds
from modelcore.common.types import Array, Values
from modelcore.irt.model import IrtFit

CurveKind = Literal["category", "cumulative", "expected"]


@checks_kinds
def item_curves(fit: IrtFit, item: str, kind: CurveKind = "category", points: int = 81) -> pd.DataFrame:
    """An item's characteristic curves, over the severities around the population.

    Args:
        fit: A fit of an item response model.
        item: The item's column.
        kind: The chance of each score (`category`), of each score or more (`cumulative`), or the `expected` score.
        points: The number of severities.

    Returns:
        A row for each `score` and `severity`, with the `estimate` and its 95% `lower` and `upper`. Expected scores
        have no `score`.
    """
    chosen = fit.item(item)
    severity, values = fit.severities[chosen.domain], fit.values
    low, high = severity.at_percentile(values, np.array([2.275, 97.725]))
    theta = np.linspace(low - (high - low) / 2, high + (high - low) / 2, points)
    floor, width = (chosen.scores[0], chosen.scores[-1] - chosen.scores[0]) if kind == "expected" else (0, 1)
    curve = {"category": chosen.probabilities, "cumulative": chosen.at_least, "expected": chosen.expected}[kind]

    def unbounded(varied: Values) -> Array:
        """Bands are formed on the logit scale, so that they stay within what is possible.

        θ keeps its place in the population, whose own place on the scale is no matter of the item's.
        """
        varied = {name: value[:, None] for name, value in varied.items()}
        moved = severity.baseline_means(varied) @ severity.shares - severity.level(values)
        heights = curve(varied, theta + np.reshape(moved, (-1, 1)))
        return logit(np.clip((heights.reshape(len(heights), points, -1) - floor) / width, 1e-12, 1 - 1e-12))

    band = fit.estimates(unbounded, [*chosen.parameter_names, *(each.name for each in severity.parameters)])
    centre = curve(values, theta).reshape(points, -1).T
    table = pd.DataFrame({"item": chosen.title, "severity": np.tile(theta, len(centre)), "estimate": centre.ravel()})
    table["lower"], table["upper"] = (floor + width * expit(limit.T).ravel() for limit in (band.lower, band.upper))
    if kind != "expected":
        table.insert(1, "score", np.repeat(chosen.scores[-len(centre) :], points))
    return table


@checks_kinds
def information(fit: IrtFit, percentiles: Sequence[float] = (5, 50, 95), domain: str | None = None) -> pd.DataFrame:
    """Each item's Fisher information in one answer.

    Args:
        fit: A fit of an item response model.
        percentiles: Of the population's severity at baseline.
        domain: Just this domain's items.

    Returns:
        A row for each `item` and `percentile`, with the `severity` there, the `information` and the item's `rank`
        within its domain.
    """
    values, parts = fit.values, []
    for name in fit.severities if domain is None else [fit.domain(domain)]:
        theta = fit.severities[name].at_percentile(values, np.array(percentiles))
        items = fit.items_of(name)
        amounts = np.array([item.information(values, theta) for item in items])
        columns = {
            "item": np.repeat([item.title for item in items], len(theta)),
            "percentile": np.tile(percentiles, len(items)),
            "severity": np.tile(theta, len(items)),
            "information": amounts.ravel(),
            "rank": (np.argsort(np.argsort(-amounts, axis=0), axis=0) + 1).ravel(),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
