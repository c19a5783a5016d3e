"""Newton's method in a trust region, with quadrature rules that sharpen as the maximum nears."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from modelcore.common.types import Array, Progress
from modelcore.estimation.marginal import Marginal, Point
from modelcore.estimation.problem import OutOfRangeError

MOST_ITERATIONS = 100
_CLOSE = 1e-5  # squared distance from the maximum, in standard errors
_ALMOST, _TINY = 1e-3, 1e-3  # from this near, a step this short lands closer still, and leaves the Hessian as it is
_NEAR = 4.0
_SADDLE = -0.02
_WIDEST = 2.0
_RUNAWAY = 30.0  # no finite estimate lies this far from its start


class Optimum(NamedTuple):
    point: Point
    iterations: int
    arrived: bool
    last_step: Array  # from the point to the estimates


def maximise(marginal: Marginal, progress: Progress) -> Optimum:
    point, radius, sharpened = marginal.at(marginal.start), 1.0, False
    reached = None
    for iteration in range(MOST_ITERATIONS + 1):
        progress(f"Iteration {iteration}, OFV {-2 * point.loglik:,.2f}", None)
        if not np.isfinite(point.information).all():
            break
        curvatures, axes = np.linalg.eigh(point.information)
        pulls = point.gradient @ axes
        step = axes @ (pulls / (np.abs(curvatures) + 1e-3))
        squared = float(point.gradient @ step)
        lands = squared < _ALMOST and np.abs(step).max(initial=0) < _TINY
        at_rest = lands or squared < _CLOSE
        arrived = at_rest and bool((curvatures > _SADDLE).all())
        reached = Optimum(point, iteration, arrived, step * lands)
        if np.abs(point.coordinates - marginal.start).max(initial=0) > _RUNAWAY:
            break

        levels = point.levels
        if squared < _NEAR and not sharpened:
            levels, sharpened = point.refined[0], True
        if at_rest and not arrived:
            pulls[0] = curvatures[0]  # slide off the saddle
        moved = None if arrived else _advance(point, curvatures, axes, pulls, radius, squared)
        if moved is None:
            levels = point.refined[0]
            if (levels == point.levels).all() or (arrived and point.is_accurate):
                break
            moved = point, 1.0
        point, radius = moved
        if (levels != point.levels).any():
            point = replace(point, levels=levels)
    if reached is None:
        raise OutOfRangeError
    return reached


def _advance(
    point: Point, curvatures: Array, axes: Array, pulls: Array, radius: float, squared: float
) -> tuple[Point, float] | None:
    """A better point and the next radius, if there is one."""
    # The gradient is that of the true integral, which the rule's value follows only to within its error.
    slack = 10 * np.linalg.norm(point.marginal.estimand.likelihood.tolerances) if squared < 1 else 0.0

    def damped(damping: float) -> Array:
        return axes @ (pulls / (np.abs(curvatures) + damping))

    while radius > 1e-4:
        damping = 1e-6
        if np.abs(damped(damping)).max() > radius:
            excess = lambda log, limit: np.abs(damped(np.exp(log))).max() - limit  # noqa: E731
            damping = np.exp(brentq(excess, np.log(damping), 60, (radius,), xtol=1e-3))
        step = damped(damping)
        length = float(np.abs(step).max())
        try:
            trial = point.marginal.at(point.coordinates + step, point)
            gain = trial.loglik - point.loglik
        except OutOfRangeError:
            gain = -np.inf
        if gain > -slack:
            trusted = gain + slack > 0.25 * (point.gradient @ step)
            return trial, min(_WIDEST, max(radius, 2 * length)) if trusted else max(length, radius / 2)
        radius = length / 3
    return None
