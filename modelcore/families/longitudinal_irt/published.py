"""The published MDS-UPDRS structure as a fit without data. Its items are illustrative, not the paper's."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import root
from scipy.special import expit

from modelcore.common.types import DAYS_A_YEAR, Array
from modelcore.families.longitudinal_irt.model import VisitFit, VisitSpec
from modelcore.fits.fit import without_data
from modelcore.instruments import instruments
from modelcore.irt.items import FittedItem
from modelcore.irt.severity import Severity
from modelcore.likelihood.rules import rule
from modelcore.parameters.variables import Variable


@cache
def published_updrs() -> VisitFit:
    """The MDS-UPDRS model of Zou et al.

    Returns:
        A fit without data or errors. Values that the paper does not give have the status `assumed`.
    """
    source = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    items = [
        FittedItem(**known.model_dump(exclude={"codes"}), name=known.codes[0], scores=range(5))
        for known in instruments()["MDS-UPDRS"].items
    ]
    values = source["structure"]
    severities = {}
    counts = np.array(source["subjects_by_stage"])
    for domain, sums in source["baseline_sums_by_stage"].items():
        of_domain = [item for item in items if item.domain == domain]
        table = _rescaled(_evened(of_domain, source["items"]), values[f"{domain}.hy2"], sums)
        values |= {
            name: value
            for item, row in zip(of_domain, table, strict=True)
            for name, value in zip(item.parameter_names, row, strict=True)
        }
        severities[domain] = Severity(
            prefix=f"{domain}.", time_name="time", variables=[Variable(name="hy2", column="hy2", binary=True)],
            patterns=[[0], [1]], shares=(counts / counts.sum()).tolist(),
        )  # fmt: skip
    notes = (
        f"Structure from {source['source']}.",
        f"The items are illustrative, adapted from {source['item_source']}.",
    )
    return VisitFit(
        spec=VisitSpec(covariates=["hy2"]), instrument="MDS-UPDRS", items=items, severities=severities,
        first_day=0, last_day=5 * DAYS_A_YEAR, **without_data(values, counts.sum(), notes),
    )  # fmt: skip


def _evened(items: list[FittedItem], source: dict[str, Any]) -> Array:
    """Rows of a and four thresholds. A missing top threshold repeats the last gap, and right and left share a mean."""
    rows, sides = [], defaultdict(list)
    for item in items:
        slope, difficulties = source[item.number]["a"], list(source[item.number]["b"])
        while len(difficulties) < 4:
            difficulties.append(2 * difficulties[-1] - difficulties[-2])
        sides[item.label.replace("left", "right")].append([slope, *(slope * b for b in difficulties)])
        rows.append(sides[item.label.replace("left", "right")])
    return np.array([np.mean(both, axis=0) for both in rows])


def _rescaled(table: Array, stage_effect: float, sums: list[float]) -> Array:
    """θ is stretched and shifted until the expected baseline sums of the two stages are the paper's."""
    nodes, weights = rule(31, 1)

    def moved(change: Array) -> Array:
        return np.column_stack([table[:, 0] * change[0], table[:, 1:] - table[:, :1] * change[1]])

    def misfit(change: Array) -> Array:
        items, theta = moved(change), (nodes + np.array([0, stage_effect]))[..., None, None]
        return weights @ expit(items[:, :1] * theta - items[:, 1:]).sum(axis=(2, 3)) - sums

    return moved(root(misfit, [1, 0]).x)
