"""The priors of the Bayesian fit, on unconstrained coordinates.

Thresholds and coefficients are N(0, 10²), SDs half-N(0, 2.5²), correlations LKJ(1), and a is lognormal(0, 1.5²), or
N(0, 2²) where maximum likelihood does not find it clearly positive. So that they stay vague in any units, priors
widen for columns that stay below 1; the model itself measures a covariate from its mean.
"""

import numpy as np

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.families.longitudinal_irt.domain import Domain
from modelcore.families.longitudinal_irt.likelihood import VisitLikelihood
from modelcore.mcmc.whitening import Pullback
from modelcore.parameters.blocks import LOADINGS, RandomEffects
from modelcore.parameters.variables import matrix

_STEP = 1e-7


class DomainPrior:
    """Coordinates in the packed order: log a or a, the first threshold and log gaps, and the mean's parameters."""

    def __init__(self, domain: Domain, rows: Dataset, values: Values, fixed: Values, positive: set[str]) -> None:
        severity, self._domain = domain.severity, domain
        self.names = [name for item in domain.items for name in item.parameter_names] + severity.names
        self._free = np.array([name not in fixed for name in self.names])
        self._slopes, self._owner = domain.slope_columns, domain.columns[:, 0]
        self._thresholds = np.setdiff1d(np.arange(domain.first_mean), self._slopes)
        self._gaps = np.setdiff1d(self._thresholds, self._slopes + 1)
        self._logged = np.r_[
            self._gaps, [column for column in self._slopes if self.names[column] in positive - set(fixed)]
        ].astype(int)
        self._slope_sds = np.where(np.isin(self._slopes, self._logged), 1.5, 2)
        self._terms = domain.first_mean + np.arange(len(severity.terms))
        partly = [
            item.name for item in domain.items if {*item.threshold_names(), *item.threshold_names("b")} & set(fixed)
        ]
        if partly and not severity.anchored:
            raise refusal(f"MCMC cannot hold single thresholds, as of {partly[0]}.", "Free them, or borrow all items.")

        # Rows of `_on_items` sum the coordinates into a and the thresholds.
        own = np.arange(domain.first_mean)
        self._on_items = 1.0 * ((self._owner[:, None] < own) & (own <= own[:, None]) | (own == own[:, None]))
        self._centres, self._anchored = np.array(domain.mean.centres), severity.anchored
        variables = matrix(severity.variables, rows.covariates)
        sizes = [min(1, np.abs(column).max()) for column in severity.columns(values, variables, rows.days)]
        self._precisions = np.array(sizes) / 10  # of the coefficients, as 1 / SD
        self._usual_onset = np.log(max(np.ptp(rows.days), 1) / 10)

        start = np.array(domain.pack(values), float)
        start[self._thresholds] += self._shift(start, self._centres * self._anchored)
        start[self._gaps] -= start[self._gaps - 1]
        start[self._logged] = np.log(start[self._logged])
        self._whole, self.start = start, start[self._free]

    def _shift(self, packed: Array, centres: Array) -> Array:
        return packed[self._owner[self._thresholds]] * (packed[self._terms] @ centres)

    def _add_through_shift(self, gradient: Array, by_shift: Array, packed: Array, centres: Array) -> None:
        owners = self._owner[self._thresholds]
        gradient += np.bincount(owners, by_shift * (packed[self._terms] @ centres), len(gradient))
        gradient[self._terms] += (by_shift @ packed[owners]) * centres

    def forward(self, coordinates: Array) -> tuple[Array, float, Pullback]:
        """The packed parameters, the log prior with its Jacobian, and the pullback."""
        whole, first = self._whole.copy(), self._domain.first_mean
        whole[self._free] = coordinates
        plain = whole.copy()
        plain[self._logged] = np.exp(whole[self._logged])
        packed = np.r_[self._on_items @ plain[:first], plain[first:]]
        if self._anchored:
            packed[self._thresholds] -= self._shift(packed, self._centres)

        slopes = whole[self._slopes] / self._slope_sds
        thresholds = (packed[self._thresholds] + self._shift(packed, self._centres)) / 10 * (not self._anchored)
        coefficients = self._precisions * packed[self._terms]
        onset = (whole[first + len(self._terms) :] - self._usual_onset) / 1.5
        log_prior = whole[self._gaps].sum() - sum(part @ part for part in (slopes, thresholds, coefficients, onset)) / 2

        def pullback(by_packed: Array) -> Array:
            gradient = by_packed.copy()
            gradient[self._thresholds] -= thresholds / 10
            gradient[self._terms] -= coefficients * self._precisions
            if self._anchored:
                self._add_through_shift(gradient, -by_packed[self._thresholds], packed, self._centres)
            else:
                self._add_through_shift(gradient, -thresholds / 10, packed, self._centres)
            gradient[:first] = gradient[:first] @ self._on_items
            gradient[self._logged] *= plain[self._logged]
            gradient[self._gaps] += 1
            gradient[self._slopes] -= slopes / self._slope_sds
            gradient[first + len(self._terms) :] -= onset / 1.5
            return gradient[self._free]

        return packed, log_prior, pullback

    def values(self, coordinates: Array) -> Values:
        packed = self.forward(coordinates)[0]
        named = packed.copy()
        named[self._thresholds] += self._shift(packed, self._centres)
        named[self._domain.first_mean + len(self._terms) :] = np.exp(
            packed[self._domain.first_mean + len(self._terms) :]
        )
        return dict(zip(self.names, named, strict=True))


class EffectsPrior:
    """Coordinates: log SDs, and the inverse tanh of the partial correlations."""

    def __init__(self, random: RandomEffects, values: Values) -> None:
        self._random, self._triangle = random, np.tril_indices(len(random.effects))
        self._is_sd = np.array([random.scales[name] == "log" for name in random.free], bool)
        columns = {name: column for (_, column), name in random.pairs.items()}
        # LKJ(1) makes each partial correlation a symmetric beta, the narrower the earlier its column.
        self._powers = np.array([len(random.effects) - columns[name] for name in random.free if name in columns])
        # Block coordinates are SDs over their typical size, which exceeds 1 for a slope in a study under a year.
        typical = np.array([sd for effect, sd in random.typical.items() if f"sd[{effect}]" in random.free])
        self._widths = 2.5 * np.maximum(1, 1 / typical)
        self._steps = _STEP * np.eye(len(random.free) + 1, len(random.free), -1)
        own = random.encode(values)
        self.start = np.where(self._is_sd, np.log(np.abs(own) + 1e-300), np.arctanh(np.sin(own * ~self._is_sd)))

    def _decoded(self, points: Array) -> Values:
        values = dict(self._random.fixed)
        self._random.decode(np.where(self._is_sd, np.exp(points), np.arctan(np.sinh(points))), values)
        return values

    def _with_prior(self, points: Array) -> Array:
        logs, partials = points[:, self._is_sd], points[:, ~self._is_sd]
        log_prior = (logs - (np.exp(logs) / self._widths) ** 2 / 2).sum(axis=1) - np.log(
            np.cosh(partials)
        ) @ self._powers
        return np.column_stack([self._decoded(points)[LOADINGS][:, *self._triangle], log_prior])

    def forward(self, coordinates: Array) -> tuple[Array, float, Pullback]:
        here, *moved = self._with_prior(coordinates + self._steps)  # in one batch, as calls cost more than points
        slopes = (np.reshape(moved, (-1, len(here))) - here) / _STEP
        return here[:-1], here[-1], lambda by_packed: slopes[:, :-1] @ by_packed + slopes[:, -1]

    def values(self, coordinates: Array) -> Values:
        decoded = self._decoded(coordinates[None])
        return {name: float(np.ravel(decoded[name])[0]) for name in self._random.scales}


class VisitPrior:
    def __init__(
        self,
        visits: VisitLikelihood,
        random: RandomEffects,
        rows: Dataset,
        values: Values,
        fixed: Values,
        positive: set[str],
    ) -> None:
        domains = [DomainPrior(domain, rows, values, fixed, positive) for domain in visits.domains]
        self._parts: list[DomainPrior | EffectsPrior] = [*domains, EffectsPrior(random, values)]
        self.start = np.concatenate([part.start for part in self._parts])
        self._ends = np.cumsum([len(part.start) for part in domains])
        self._packed_ends = np.cumsum([domain.size for domain in visits.domains])

    def forward(self, coordinates: Array) -> tuple[Array, float, Pullback]:
        pieces = zip(self._parts, np.split(coordinates, self._ends), strict=True)
        packed, log_priors, pullbacks = zip(*(part.forward(own) for part, own in pieces), strict=True)

        def pullback(by_packed: Array) -> Array:
            return np.concatenate(
                [pull(own) for pull, own in zip(pullbacks, np.split(by_packed, self._packed_ends), strict=True)]
            )

        return np.concatenate(packed), sum(log_priors), pullback

    def values(self, coordinates: Array) -> Values:
        pieces = zip(self._parts, np.split(coordinates, self._ends), strict=True)
        return {name: value for part, own in pieces for name, value in part.values(own).items()}
