"""A fit's health, as named checks in plain words."""

from typing import Literal

import numpy as np

from modelcore.common.types import Array, Frozen
from modelcore.common.words import counted, listing
from modelcore.estimation.jackknife import Jackknife
from modelcore.estimation.newton import Optimum
from modelcore.estimation.objective import Accuracy

CONVERGENCE, HESSIAN, BOUNDARIES, ROBUST_ERRORS = "Convergence", "Hessian", "Boundaries", "Robust errors"
MUCH_WIDER = 1.5  # a robust error, in the model's own
_FEW_DEGREES_OF_FREEDOM = 4


class Check(Frozen):
    name: str
    status: Literal["ok", "warning", "failed"]
    message: str


def convergence(optimum: Optimum) -> Check:
    steps = counted(optimum.iterations, "iteration")
    if optimum.arrived:
        return Check(name=CONVERGENCE, status="ok", message=f"The maximum was reached in {steps}.")
    message = f"The search stopped after {steps} without reaching a maximum. Try a simpler model."
    return Check(name=CONVERGENCE, status="failed", message=message)


def hessian(undetermined: list[str]) -> Check:
    if undetermined:
        message = f"These data cannot determine {listing(undetermined)}. Fix them, or choose a model without them."
        return Check(name=HESSIAN, status="failed", message=message)
    return Check(name=HESSIAN, status="ok", message="The data determine every parameter.")


def boundaries(at_boundary: list[str], estimates: dict[str, float]) -> Check:
    if at_boundary:
        values = listing(f"{name} = {estimates[name]:.2g}" for name in at_boundary)
        message = f"At the edge of what is possible: {values}. A simpler model fits as well."
        return Check(name=BOUNDARIES, status="warning", message=message)
    return Check(name=BOUNDARIES, status="ok", message="No estimate lies at the edge of its range.")


def integration(accuracy: Accuracy) -> Check:
    message = f"The last refinement of the integrals moved the log-likelihood by {accuracy.last_change:.2g}."
    is_unsettled = accuracy.unsettled > 0.1
    if not np.isfinite(accuracy.unsettled):
        message = "The integrals could not be checked at these estimates."
    elif is_unsettled:
        message += " Some subjects' integrals had not settled, so small differences in OFV mean little."
    return Check(name="Quadrature accuracy", status="warning" if is_unsettled else "ok", message=message)


def robust_errors(names: list[str], model_variances: Array, robust: Jackknife) -> Check:
    ratios = np.sqrt(np.diag(robust.covariance) / np.where(model_variances > 0, model_variances, np.inf))
    wide = [names[index] for index in np.argsort(-ratios) if ratios[index] > MUCH_WIDER]
    is_scarce = (robust.degrees_of_freedom < _FEW_DEGREES_OF_FREEDOM) & (ratios > 0)
    findings = []
    if wide:
        findings.append(
            f"Subjects differ more than the model says: errors are up to {ratios.max():.1f} times the model's own, "
            f"for {listing(wide, 5)}."
        )
    if is_scarce.any():
        findings.append(f"Very few subjects determine {listing(np.array(names)[is_scarce], 5)}.")
    if findings:
        message = " ".join([*findings, "Intervals and tests allow for this."])
        return Check(name=ROBUST_ERRORS, status="warning", message=message)
    message = f"Errors from the differences between subjects are at most {max(ratios.max(), 1):.1f} times the model's."
    return Check(name=ROBUST_ERRORS, status="ok", message=message)
