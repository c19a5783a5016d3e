"""The chain rule for a random effect u that enters its predictor as w = (exp(λu) − 1) / λ."""

import numpy as np
from scipy.special import hyp1f1

from modelcore.common.types import Array


def chain_through_skew(by_point: Array, effect: int, values: Array, power: float) -> Array:
    """Turns derivatives in w into those in u, in place; `by_point` is as in `PointTerms`, and `values` are u.

    If it has parameters, the last is λ. Its column is filled, and the second derivatives in λ and each parameter are
    returned, as [subject, parameter, point].
    """
    parameters = by_point.shape[2] - (by_point.shape[1] - 1)
    column, row = parameters + effect, 1 + effect
    # The derivatives of w. Kummer's function keeps those in λ exact at λ = 0.
    exponent = np.minimum(power * values, 40)
    w_u = np.exp(exponent)
    w_power = values**2 * hyp1f1(2, 3, exponent) / 2
    f_w = by_point[:, 0, column].copy()

    with_power = w_power[:, None] * by_point[:, row, :parameters]
    if parameters:
        w_power_power = values**3 * hyp1f1(3, 4, exponent) / 3
        with_power[:, -1] = w_power**2 * by_point[:, row, column] + w_power_power * f_w
        by_point[:, :, parameters - 1] = w_power[:, None] * by_point[:, :, column]
    by_point[:, :, column] *= w_u[:, None]
    by_point[:, row] *= w_u[:, None]
    by_point[:, row, column] += power * w_u * f_w  # ∂²w/∂u²
    if parameters:
        by_point[:, row, parameters - 1] += values * w_u * f_w  # ∂²w/∂u∂λ
    return with_power
