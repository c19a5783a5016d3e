"""One domain's answers and packed parameters: for each item a and its thresholds, then the mean severity's."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import correlate1d
from scipy.special import log_expit

from modelcore.common.types import DAYS_A_YEAR, Array, Values
from modelcore.data.dataset import Dataset
from modelcore.estimation.problem import OutOfRangeError
from modelcore.families.longitudinal_irt import kernels
from modelcore.irt.items import FittedItem
from modelcore.irt.severity import CentredMean, Severity
from modelcore.irt.spline_kernels import TAPS

_REACH = 4.0  # of the spline, beyond the subjects' guessed θ
_MOST_CELLS = 4000


class Domain:
    def __init__(self, rows: Dataset, codes: Array, items: Sequence[FittedItem], severity: Severity) -> None:
        self.items, self.severity, self.mean = items, severity, CentredMean(severity, rows)
        self.starts = rows.starts
        self.subject = rows.subject
        self.years = rows.days / DAYS_A_YEAR
        counts = np.array([len(item.scores) for item in items])
        self.slope_columns = counts.cumsum() - counts  # an item has as many parameters as slots
        self.first_mean = int(counts.sum())
        self.size = self.first_mean + len(severity.names)
        self.slots = np.where(codes >= 0, codes + self.slope_columns[:, None], -1).T.astype(np.int16, order="C")
        self.answers = np.bincount(self.slots[self.slots >= 0], minlength=self.first_mean)

        slot, slope = np.arange(self.first_mean), np.repeat(self.slope_columns, counts)
        is_top = slot + 1 == slope + np.repeat(counts, counts)
        self.columns = np.column_stack(
            [slope, np.where(slot == slope, self.size, slot), np.where(is_top, self.size + 1, slot + 1)]
        )

    def pack(self, values: Values) -> list[Array | float]:
        packed, level = [], self.mean.level(values)
        for item in self.items:
            shift = values[item.slope_name] * level
            packed += [values[item.slope_name], *(values[name] - shift for name in item.threshold_names())]
        return packed + self.mean.pack(values)


class DomainAt:
    """A domain at one parameter vector. Effects are [subject, intercept or slope, node]."""

    def __init__(self, domain: Domain, parameters: Array) -> None:
        self.domain, self.parameters = domain, np.r_[parameters, -np.inf, np.inf]
        self.mean_at = parameters[domain.first_mean :]
        self.means = domain.mean(self.mean_at)
        self._slopes = parameters[domain.slope_columns]
        self._a, self._lower, self._upper = self.parameters[domain.columns].T
        if not ((self._lower < self._upper).all() and np.abs(parameters[: domain.first_mean]).max() < 300):
            raise OutOfRangeError
        self._log_gaps = np.log(-np.expm1(self._lower - self._upper))
        barrier = np.exp(self._lower - self._upper - self._log_gaps)
        self._factors = np.column_stack([self._a, np.exp(self._lower), np.exp(-self._upper), barrier])

    def theta(self, effects: Array) -> Array:
        """Each row's, for subjects × (intercept, slope)."""
        intercept, slope = effects.T.take(self.domain.subject, axis=1)
        return self.means + intercept + slope * self.domain.years

    def _decays(self, theta: Array) -> Array:
        """e^(−aθ) with items on axis 1. NumPy's exp is vectorised, and numba's is not."""
        if not np.abs(theta).max() * np.abs(self._slopes).max() < 300:
            raise OutOfRangeError
        exponents = theta[:, None] * -self._slopes.reshape(-1, *[1] * (theta.ndim - 1))
        return np.exp(exponents, out=exponents)

    def gradient(self, effects: Array) -> tuple[float, Array, Array]:
        """The exact log-density of all subjects, and its gradient in the parameters and in the effects."""
        domain, theta = self.domain, self.theta(effects)
        by_slot, by_row = np.zeros((domain.first_mean, 3)), np.empty(len(theta))
        value = kernels.gradient(self._factors, domain.slots, theta, self._decays(theta), by_slot, by_row)
        by_slot[:, 1:] += np.outer(domain.answers * self._factors[:, 3], [-1, 1])
        by_parameter = np.bincount(domain.columns.ravel(), by_slot.ravel(), domain.size + 2)[: domain.size]
        by_parameter[domain.first_mean :] = by_row @ domain.mean.jacobian(self.mean_at)
        by_effect = np.add.reduceat([by_row, by_row * domain.years], domain.starts[:-1], axis=1).T
        return value + domain.answers @ self._log_gaps, by_parameter, by_effect


class TabulatedDomain(DomainAt):
    """With each slot's log-probability as a spline in θ, for the many nodes of a quadrature."""

    def __init__(self, domain: Domain, parameters: Array, guess: Array) -> None:
        super().__init__(domain, parameters)
        theta = self.theta(guess)
        self.row_scores = np.zeros(len(theta))  # each row's weighted derivative in θ, which `point_terms` fills
        self._per_theta = 5 * max(1.0, np.abs(self._slopes).max())
        low, high = np.array([theta.min() - _REACH, theta.max() + _REACH]) * self._per_theta
        grid = (np.floor(low) + np.arange(min(high - low, _MOST_CELLS))) / self._per_theta
        eta = self._a[:, None] * grid
        samples = (
            log_expit(eta - self._lower[:, None]) + log_expit(self._upper[:, None] - eta) + self._log_gaps[:, None]
        )
        self._spline = correlate1d(samples, np.r_[TAPS[:0:-1], TAPS])[:, 2:-2].copy()
        self._start = grid[3]

    def node_terms(self, subjects: Array, effects: Array, derivatives: bool) -> Array:
        domain = self.domain
        terms = np.zeros((len(subjects), 6 if derivatives else 1, effects.shape[2]))
        kernels.node_terms(
            self._spline, self._start, self._per_theta, self.parameters, domain.columns, domain.slots,
            domain.starts[subjects], domain.starts[subjects + 1], self.means, domain.years, effects, terms,
        )  # fmt: skip
        return terms

    def row_information(self, effects: Array) -> Array:
        """Minus each row's second derivative in θ, for subjects × (intercept, slope)."""
        domain, rows = self.domain, np.arange(len(self.means))
        terms = np.zeros((len(rows), 6, 1))
        kernels.node_terms(
            self._spline, self._start, self._per_theta, self.parameters, domain.columns, domain.slots,
            rows, rows + 1, self.theta(effects), domain.years, np.zeros((len(rows), 2, 1)), terms,
        )  # fmt: skip
        return -terms[:, 3, 0]

    def mean_directions(self) -> tuple[Array, Array]:
        """The mean's parameters and then its level, which the thresholds carry: in the rows, and in the parameters."""
        domain = self.domain
        level = np.zeros(domain.size)
        level[: domain.first_mean] = -self._a
        level[domain.slope_columns] = 0
        design = np.column_stack([domain.mean.jacobian(self.mean_at), np.ones(len(self.means))])
        return design, np.column_stack([np.eye(domain.size)[:, domain.first_mean :], level])

    def point_terms(self, rows: Array, counts: Array, effects: Array, weightings: Array) -> tuple[Array, Array, Array]:
        """Scores [subject, parameter, point], cross [subject, weighting, effect, parameter] and the Hessian."""
        domain, size = self.domain, self.domain.size
        years = domain.years[rows]
        intercept, slope = np.repeat(effects, counts, axis=0).transpose(1, 0, 2)
        theta = self.means[rows, None] + intercept + slope * years[:, None]
        scores = np.zeros((len(counts), size + 2, theta.shape[1]))
        cross = np.zeros((*weightings.shape[:2], 2, size + 2))
        hessian, row_scores = np.zeros((size + 2, size + 2)), np.zeros(len(rows))
        design = np.ascontiguousarray(domain.mean.jacobian(self.mean_at)[rows])
        kernels.point_terms(
            self._factors, domain.columns, domain.slots[rows], counts, years, design, domain.first_mean,
            theta, self._decays(theta), np.ascontiguousarray(weightings), scores, cross, hessian, row_scores,
        )  # fmt: skip
        self.row_scores[rows] = row_scores
        return scores[:, :size], cross[..., :size], hessian[:size, :size]
