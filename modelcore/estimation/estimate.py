"""From an Objective to the fields of a Fit: estimates, covariances and health."""

from typing import Any, Literal

import numpy as np

from modelcore.common.differences import jacobian
from modelcore.common.errors import refusal
from modelcore.common.types import Array, Frozen, Progress
from modelcore.estimation import health
from modelcore.estimation.jackknife import Jackknife, jackknife
from modelcore.estimation.newton import Optimum, maximise
from modelcore.estimation.objective import Objective, OutOfRangeError
from modelcore.estimation.surface import Point, Surface

_FLAT = 1 / 20**2  # the information of a standard error of 20, in coordinates where 1 is a large step
_FULL_CORRELATION = 0.9995


class Fitted(Frozen):
    """A parameter's value in a fit."""

    estimate: float
    status: Literal["estimated", "fixed", "boundary", "assumed"] = "estimated"


def estimate(objective: Objective, progress: Progress) -> dict[str, Any]:
    """By maximum likelihood."""
    surface = Surface(objective)
    optimum = _maximum(surface, progress)
    point, scales = optimum.point, {parameter.name: parameter.scale for parameter in objective.parameters}
    estimates = dict(zip(scales, surface.natural((point.coordinates + optimum.last_step)[None])[0], strict=True))

    # Flat directions are a fault, but for two that are results: a positive parameter that slid towards zero, and an
    # angle that a correlation of ±1 left without effect.
    flat = _undetermined(point.information, surface.free)
    vanished = [name for name in flat if scales[name] == "positive" and estimates[name] < 0.3 * objective.start[name]]
    idle = [name for name in flat if scales[name] == "correlation"]
    kept = [index for index, name in enumerate(surface.free) if name not in vanished + idle]
    undetermined = flat and _undetermined(
        point.information[np.ix_(kept, kept)], [surface.free[index] for index in kept]
    )
    converged = optimum.arrived and not undetermined

    at_boundary = vanished + [
        name for name, scale in scales.items() if scale == "correlation" and abs(estimates[name]) > _FULL_CORRELATION
    ]
    errors: dict[str, Any] = dict.fromkeys(["covariance", "sandwich", "degrees_of_freedom"])
    error_checks = []
    if converged:
        is_held = [name in at_boundary or name in objective.fixed for name in scales]
        covariance, robust = _covariances(point, kept, is_held)
        variances = dict(zip(scales, np.diag(covariance), strict=True))
        free_sds = [name for name in surface.free if scales[name] == "sd"]
        at_boundary += [name for name in free_sds if estimates[name] ** 2 < 0.01 * variances[name]]
        errors = {name: array.tolist() for name, array in zip(errors, (covariance, *robust), strict=True)}
        error_checks = [health.robust_errors(list(scales), np.diag(covariance), robust)]

    accuracy = point.evaluation.accuracy
    checks = [health.convergence(optimum), health.hessian(undetermined), health.boundaries(at_boundary, estimates)]
    statuses = dict.fromkeys(at_boundary, "boundary") | dict.fromkeys(objective.fixed, "fixed")
    return errors | {
        "parameters": {
            name: Fitted(estimate=estimates[name], status=statuses.get(name, "estimated")) for name in scales
        },
        "loglik": accuracy.loglik + point.gradient @ optimum.last_step / 2,
        "free": len(surface.free),
        "converged": converged,
        "checks": (*checks, health.integration(accuracy), *error_checks),
        "shrinkage": _shrinkage(point, estimates),
        "iterations": optimum.iterations,
    }


def _maximum(surface: Surface, progress: Progress) -> Optimum:
    try:
        return maximise(surface, progress)
    except OutOfRangeError:
        cause = "The likelihood cannot be computed for these data and parameter values."
        raise refusal(cause, "Check the fixed values, and look for extreme times or covariates.") from None


def _undetermined(information: Array, names: list[str]) -> list[str]:
    """The parameters that take part in a direction which the data do not determine."""
    curvatures, axes = np.linalg.eigh(information)
    shares = (axes[:, curvatures < _FLAT] ** 2).sum(axis=1)
    return [name for name, share in zip(names, shares, strict=True) if share > 0.1 * shares.max()]


def _covariances(point: Point, kept: list[int], is_held: list[bool]) -> tuple[Array, Jackknife]:
    """The model's own and the jackknife's, from the `kept` coordinates by the delta method."""
    # An SD is the absolute value of its coordinate, so differences across zero would cancel.
    off_zero = point.coordinates + 3e-4 * (np.abs(point.coordinates) < 2e-4)
    reporting = jacobian(point.surface.natural, off_zero)[:, kept]
    reporting[is_held] = 0
    information, packing = point.information[np.ix_(kept, kept)], point.jacobian[:, kept]
    scores = point.evaluation.scores @ packing
    robust = jackknife(scores, information, point.evaluation.working_model(), packing, reporting)
    return reporting @ np.linalg.solve(information, reporting.T), robust


def _shrinkage(point: Point, estimates: dict[str, float]) -> dict[str, float]:
    """How much less the subjects' modes vary than the effects that they estimate."""
    random = point.surface.objective.loadings.random
    spreads = zip(random.names, point.evaluation.effects.std(axis=0), random.sds(estimates), strict=True)
    return {name: 1 - seen / sd for name, seen, sd in spreads if sd > 0}
