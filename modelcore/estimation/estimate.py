"""From an Estimand to the fields of a Fit: estimates, covariances and health."""

from typing import Any

import numpy as np

from modelcore.common.differences import jacobian
from modelcore.common.errors import refusal
from modelcore.common.types import Array, Progress
from modelcore.common.words import counted, listing
from modelcore.estimation.jackknife import Jackknife, jackknife
from modelcore.estimation.marginal import Marginal, Point, decode, stack_columns
from modelcore.estimation.newton import Optimum, maximise
from modelcore.estimation.problem import Estimand, OutOfRangeError
from modelcore.fits.fit import ROBUST_ERRORS, Check, Parameter
from modelcore.parameters.blocks import RandomEffects

_FLAT = 1 / 20**2  # a standard error of 20, in coordinates where 1 is a large step
_FEW_DEGREES = 4


def estimate(estimand: Estimand, progress: Progress) -> dict[str, Any]:
    scales = estimand.scales
    marginal = Marginal(estimand)
    try:
        optimum = maximise(marginal, progress)
    except OutOfRangeError:
        cause = "The likelihood cannot be computed for these data and parameter values."
        raise refusal(cause, "Check the fixed values, and look for extreme times or covariates.") from None
    point = optimum.point

    def natural(points: Array) -> Array:
        values = decode(estimand, points)
        return stack_columns([values[name] for name in scales], len(points))

    estimates = dict(zip(scales, natural((point.coordinates + optimum.last_step)[None])[0], strict=True))
    # A positive parameter that slid towards zero is a result, as is an angle that a correlation of ±1 left idle.
    vanished = [
        name
        for name in _flat(point.information, marginal.free)
        if scales[name] == "correlation"
        or (scales[name] == "log" and estimates[name] < 0.3 * estimand.start[name] and not name.startswith("sd["))
    ]
    kept = [index for index, name in enumerate(marginal.free) if name not in vanished]
    information = point.information[np.ix_(kept, kept)]
    undetermined = _flat(information, [marginal.free[index] for index in kept])
    converged = optimum.arrived and not undetermined

    covariance = robust = None
    edge = [name for name in vanished if scales[name] != "correlation"]
    edge += [name for name in scales if scales[name] == "correlation" and abs(estimates[name]) > 0.9995]
    if converged:
        # Across the fold of a signed SD at zero, differences cancel; its own slope is one.
        slopes = jacobian(natural, point.coordinates + 3e-4 * (np.abs(point.coordinates) < 2e-4))[:, kept]
        slopes[[name in edge or name in estimand.fixed for name in scales]] = 0
        covariance, robust = slopes @ np.linalg.solve(information, slopes.T), _jackknife(point, kept, slopes)
        variances = dict(zip(scales, np.diag(covariance), strict=True))
        edge += [
            name for name in marginal.free if name.startswith("sd[") and estimates[name] ** 2 < 0.01 * variances[name]
        ]

    _, logliks, gaps = point.refined
    checks = [_convergence(optimum), _hessian(undetermined), _boundaries(edge, estimates), _quadrature(gaps, estimand)]
    if covariance is not None and robust is not None:
        checks.append(_robust_errors(list(scales), np.diag(covariance), robust))
    random = estimand.blocks[-1]
    assert isinstance(random, RandomEffects)
    spreads = zip(
        random.effects,
        (point.posterior.mode @ point.posterior.loadings.T).std(axis=0),
        random.sds(estimates),
        strict=True,
    )
    status = dict.fromkeys(edge, "boundary") | dict.fromkeys(estimand.fixed, "fixed")
    return {
        "parameters": {
            name: Parameter(estimate=estimates[name], scale=scale, status=status.get(name, "estimated"))
            for name, scale in scales.items()
        },
        "covariance": None if covariance is None else covariance.tolist(),
        "sandwich": None if robust is None else robust.covariance.tolist(),
        "degrees_of_freedom": None if robust is None else robust.degrees_of_freedom.tolist(),
        "loglik": logliks.sum() + point.gradient @ optimum.last_step / 2,
        "free": len(marginal.free),
        "converged": converged,
        "checks": tuple(checks),
        "shrinkage": {effect: 1 - seen / sd for effect, seen, sd in spreads if sd > 0},
        "iterations": optimum.iterations,
    }


def _jackknife(point: Point, kept: list[int], reporting: Array) -> Jackknife:
    posterior, packing = point.posterior, point.jacobian[:, kept]
    rows = posterior.conditional.working_rows(posterior.mode @ posterior.loadings.T)
    information = point.information[np.ix_(kept, kept)]
    return jackknife(point.derivatives.scores @ packing, information, rows, posterior.loadings, packing, reporting)


def _flat(information: Array, names: list[str]) -> list[str]:
    """The parameters that take part in a direction which the data do not determine."""
    curvatures, axes = np.linalg.eigh(information)
    shares = (axes[:, curvatures < _FLAT] ** 2).sum(axis=1)
    return [name for name, share in zip(names, shares, strict=True) if share > 0.1 * shares.max()]


def _convergence(optimum: Optimum) -> Check:
    steps = counted(optimum.iterations, "iteration")
    if optimum.arrived:
        return Check(name="Convergence", status="ok", message=f"The maximum was reached in {steps}.")
    message = f"The search stopped after {steps} without reaching a maximum. Try a simpler model."
    return Check(name="Convergence", status="failed", message=message)


def _hessian(undetermined: list[str]) -> Check:
    if undetermined:
        message = f"These data cannot determine {listing(undetermined)}. Fix them, or choose a model without them."
        return Check(name="Hessian", status="failed", message=message)
    return Check(name="Hessian", status="ok", message="The data determine every parameter.")


def _boundaries(edge: list[str], estimates: dict[str, float]) -> Check:
    if edge:
        found = listing(f"{name} = {estimates[name]:.2g}" for name in edge)
        message = f"At the edge of what is possible: {found}. A simpler model fits as well."
        return Check(name="Boundaries", status="warning", message=message)
    return Check(name="Boundaries", status="ok", message="No estimate lies at the edge of its range.")


def _quadrature(gaps: Array, estimand: Estimand) -> Check:
    """Subjects who miss the tolerance with the finest rule are what can go wrong."""
    tolerances = estimand.likelihood.tolerances
    unsettled = np.abs(gaps)[np.abs(gaps) > tolerances].sum() - tolerances.sum()
    message = f"The last refinement of the integrals moved the log-likelihood by {abs(gaps.sum()):.2g}."
    if not np.isfinite(unsettled):
        message = "The integrals could not be checked at these estimates."
    elif unsettled > 0.1:
        message += " Some subjects' integrals had not settled, so small differences in OFV mean little."
    return Check(name="Quadrature accuracy", status="warning" if unsettled > 0.1 else "ok", message=message)


def _robust_errors(names: list[str], model_variances: Array, robust: Jackknife) -> Check:
    ratios = np.sqrt(np.diag(robust.covariance) / np.where(model_variances > 0, model_variances, np.inf))
    wide = [names[index] for index in np.argsort(-ratios) if ratios[index] > 1.5]
    scarce = [names[index] for index in np.flatnonzero((robust.degrees_of_freedom < _FEW_DEGREES) & (ratios > 0))]
    findings = []
    if wide:
        findings.append(
            f"Subjects differ more than the model says: errors are up to {ratios.max():.1f} times the model's own, "
            f"for {listing(wide, 5)}."
        )
    if scarce:
        findings.append(f"Very few subjects determine {listing(scarce, 5)}.")
    if findings:
        message = " ".join([*findings, "Intervals and tests allow for this."])
        return Check(name=ROBUST_ERRORS, status="warning", message=message)
    message = f"Errors from the differences between subjects are at most {max(ratios.max(), 1):.1f} times the model's."
    return Check(name=ROBUST_ERRORS, status="ok", message=message)
