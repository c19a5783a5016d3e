"""Fits that earlier versions stored, brought to today's fields. Their estimates stay as they are."""

from typing import Any

import numpy as np

from modelcore.estimation.health import ROBUST_ERRORS
from modelcore.parameters.variables import rounded_bounds, rounded_mean

_PLAIN_SANDWICH = (
    "This fit was stored by an earlier version, so its intervals and tests rest on the plain sandwich. That is too "
    "narrow with few subjects, or with one who has most of the data. Fit it again for the corrected errors."
)
_BOUNDS_IN_SDS = 4


def upgraded(fit: dict[str, Any]) -> dict[str, Any]:
    """A fit's JSON. One without `degrees_of_freedom` has neither the jackknife nor its covariates' descriptions."""
    if "degrees_of_freedom" in fit:
        return fit
    for parameter in fit["parameters"].values():
        del parameter["scale"]  # the model declares it
    for population in fit["severities"].values() if "severities" in fit else [fit]:
        _describe_variables(population)
    if fit["sandwich"] is None:
        return fit | {"degrees_of_freedom": None}
    checks = [check for check in fit["checks"] if check["name"] != "Sandwich errors"]
    checks.append({"name": ROBUST_ERRORS, "status": "warning", "message": _PLAIN_SANDWICH})
    degrees_of_freedom = [max(fit["study"]["subjects"] - 1, 1)] * len(fit["parameters"])
    return fit | {"checks": checks, "degrees_of_freedom": degrees_of_freedom}


def _describe_variables(population: dict[str, Any]) -> None:
    """From the stored patterns, which are means of groups and so narrower than the study. Without any, a fit of events
    has its typical subject."""
    patterns, shares = np.array(population.get("patterns", [])), population.get("shares")
    for index, variable in enumerate(population["variables"]):
        if shares:
            values = patterns[:, index] * variable.get("per", 1.0)
        else:
            typical = population["typical"][variable["column"]]
            values = np.array([typical if variable["level"] is None else typical == variable["level"]], float)
        binary = bool(np.isin(values, [0, 1]).all())
        mean = np.average(values, weights=shares or None)
        variable |= {"binary": binary, "typical": rounded_mean(mean, np.ptp(values))}
        if not binary and len(values) > 1:
            reach = _BOUNDS_IN_SDS * np.sqrt(np.average((values - mean) ** 2, weights=shares))
            variable["bounds"] = rounded_bounds(min(values.min(), mean - reach), max(values.max(), mean + reach))
