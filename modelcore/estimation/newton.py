"""Newton's method in a trust region, with an integration that sharpens as the maximum nears.

With gradient g and information I, the step solves (|I| + μ)·step = g, where |I| has the absolute values of I's
eigenvalues, so that the step always climbs, and the damping μ keeps it within the region. g′·step is about the squared
distance from the maximum in standard errors.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from modelcore.common.types import Array, Progress
from modelcore.estimation.objective import OutOfRangeError
from modelcore.estimation.surface import Point, Surface

MOST_ITERATIONS = 100
# Squared distances from the maximum, in standard errors.
_NEAR, _LOST_IN_ERROR, _ALMOST_THERE, _THERE = 4.0, 0.25, 1e-3, 1e-5
_STALLED = 0.7  # of the last distance
_PATIENCE = 12  # iterations without a gain
_TINY_STEP = 1e-3  # from almost there, a step this short arrives, and leaves the Hessian as it is
_SADDLE = -0.02  # a curvature below this is no rounding error
_WIDEST_REGION, _NARROWEST_REGION = 2.0, 1e-4
_RUNAWAY = 30.0  # no finite estimate lies this far from its start


class Optimum(NamedTuple):
    point: Point
    iterations: int
    arrived: bool
    last_step: Array  # from the point to the estimates


class _Quadratic(NamedTuple):
    """The local model of the log-likelihood, along the information's eigenvectors."""

    curvatures: Array
    axes: Array
    gradient: Array

    @classmethod
    def at(cls, point: Point) -> "_Quadratic":
        curvatures, axes = np.linalg.eigh(point.information)
        return cls(curvatures, axes, point.gradient @ axes)

    def step(self, damping: float) -> Array:
        return self.axes @ (self.gradient / (np.abs(self.curvatures) + damping))

    def step_within(self, radius: float) -> Array:
        def excess(log_damping: float) -> float:
            return np.abs(self.step(np.exp(log_damping))).max() - radius

        least = np.log(1e-6)
        return self.step(np.exp(least if excess(least) <= 0 else brentq(excess, least, 60, xtol=1e-3)))

    def off_the_saddle(self) -> "_Quadratic":
        """With a push along the direction in which the likelihood curves upwards."""
        return self._replace(gradient=np.r_[self.curvatures[0], self.gradient[1:]])


class _History:
    """The iterations so far with one precision. The integration's error can keep them from closing in."""

    def __init__(self) -> None:
        self._logliks: list[float] = []
        self._distances = [np.inf]

    def add(self, loglik: float, distance: float) -> None:
        self._logliks.append(loglik)
        self._distances.append(distance)

    @property
    def has_stalled(self) -> bool:
        """Almost there, and the distance, which Newton's method cuts fast, no longer falls."""
        return _STALLED * self._distances[-2] < self._distances[-1] < _ALMOST_THERE

    def goes_in_circles(self, noise: float) -> bool:
        earlier, recent = self._logliks[:-_PATIENCE], self._logliks[-_PATIENCE:]
        return bool(earlier) and max(recent) < max(earlier) + noise


def maximise(surface: Surface, progress: Progress) -> Optimum:
    point, radius, has_sharpened = surface.at(surface.start), 1.0, False
    reached, history = None, _History()
    for iteration in range(MOST_ITERATIONS + 1):
        progress(f"Iteration {iteration}, OFV {-2 * point.loglik:,.2f}", None)
        if not np.isfinite(point.information).all():
            break
        quadratic = _Quadratic.at(point)
        step = quadratic.step(1e-3)
        distance = float(point.gradient @ step)
        history.add(point.loglik, distance)
        step_arrives = distance < _ALMOST_THERE and np.abs(step).max(initial=0) < _TINY_STEP
        at_rest = step_arrives or distance < _THERE or history.has_stalled
        is_peak = bool((quadratic.curvatures > _SADDLE).all())
        reached = Optimum(point, iteration, at_rest and is_peak, step if step_arrives else np.zeros_like(step))
        if np.abs(point.coordinates - surface.start).max(initial=0) > _RUNAWAY:
            break

        precision = point.evaluation.precision
        if distance < _NEAR and not has_sharpened:
            precision, has_sharpened = point.evaluation.accuracy.needed_precision, True
        moved = None
        if not reached.arrived and not history.goes_in_circles(surface.objective.likelihood.noise):
            moved = _advance(point, quadratic.off_the_saddle() if at_rest else quadratic, radius, distance)
        if moved is None:  # this is the top, unless a finer integration moves it
            accuracy = point.evaluation.accuracy
            is_finest = (accuracy.needed_precision == point.evaluation.precision).all()
            if is_finest or (reached.arrived and accuracy.is_enough):
                # A gain that is smaller than the integration's error cannot be had, nor told from none.
                is_lost_in_error = is_peak and distance < min(2 * accuracy.error, _LOST_IN_ERROR)
                return reached._replace(arrived=reached.arrived or is_lost_in_error)
            precision, moved = accuracy.needed_precision, (point, 1.0)
        point, radius = moved[0].with_precision(precision), moved[1]
        if point is not moved[0]:
            history = _History()
    if reached is None:
        raise OutOfRangeError
    return reached


def _advance(point: Point, quadratic: _Quadratic, radius: float, distance: float) -> tuple[Point, float] | None:
    """A better point and the next radius, if there is one."""
    # The gradient is that of the true integral, which the computed value follows only to within its error.
    slack = 10 * point.surface.objective.likelihood.noise if distance < 1 else 0.0
    while radius > _NARROWEST_REGION:
        step = quadratic.step_within(radius)
        length = float(np.abs(step).max())
        try:
            trial = point.surface.at(point.coordinates + step, point)
            gain = trial.loglik - point.loglik
        except OutOfRangeError:
            gain = -np.inf
        if gain > -slack:
            is_as_predicted = gain + slack > 0.25 * (point.gradient @ step)
            return trial, min(_WIDEST_REGION, max(radius, 2 * length)) if is_as_predicted else max(length, radius / 2)
        radius = length / 3
    return None
