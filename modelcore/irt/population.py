"""Mean severity and expected total of a study's population, with its covariates as they are or set by hand."""

import numpy as np
from numpy.polynomial import chebyshev
from scipy.interpolate import make_interp_spline

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Values
from modelcore.common.words import listing
from modelcore.data.groups import EVERYONE
from modelcore.irt.model import IrtFit
from modelcore.likelihood.rules import rule

_ROOM = 4.0  # in θ, for means that a draw or a left-out shift moves
_CHEBYSHEV = chebyshev.chebpts1(20)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_CHEBYSHEV, len(_CHEBYSHEV) - 1))


def populations(fit: IrtFit, column: str | None) -> dict[str, Array]:
    """The study's covariate patterns with everyone moved to each group of a column, the reference first."""
    if not column:
        return {EVERYONE: fit.patterns}
    if column not in fit.group_columns:
        choices = f"Choose from {listing(fit.group_columns)}." if fit.group_columns else "Fit it as a covariate."
        raise refusal(f"The fit has no groups of “{column}”.", choices)
    members = [index for index, variable in enumerate(fit.variables) if variable.column == column]
    reference, units = fit.patterns, np.eye(len(fit.variables))
    reference[:, members] = 0
    groups = {fit.variables[members[0]].reference or "0": reference}
    return groups | {fit.variables[index].level or "1": reference + units[index] for index in members}


class Averages:
    """[values, θ or total, population, day] for arrays of parameter values near the fit's."""

    def __init__(self, fit: IrtFit, domain: str, groups: list[Array], days: Array) -> None:
        self._severity = fit.severities[domain]
        self._variables = np.array(groups)[:, None]
        self._days = days
        items, values = fit.items_of(domain), fit.values
        self._pairs = [(item.discrimination_name, name) for item in items for name in item.threshold_names()]
        self._steps = np.concatenate([np.diff(item.scores) for item in items])
        self._random = fit.random_effects
        anyone = np.zeros(len(days), int), np.zeros((len(days), len(fit.variables)))
        self._over_days = fit.severity_predictor(domain, *anyone, days)
        of_population = [parameter.name for parameter in (*self._severity.parameters, *self._random.parameters)]
        self.names = [*of_population, *(name for item in items for name in item.parameter_names)]

        means = self._means(values)
        reach = 6 * self._sds(values).max() + _ROOM
        self._theta = np.linspace(means.min() - reach, means.max() + reach, 301)
        self._items = self._item_values(values)
        self._fitted_chances = self._chances(self._items)
        self._curve = sum(item.scores[0] for item in items) + self._steps @ self._fitted_chances

    def _means(self, values: Values) -> Array:
        return self._severity.mean(values, self._variables, self._days[:, None])

    def _sds(self, values: Values) -> Array:
        """Of θ on each day, between subjects with the same covariates."""
        return self._over_days.sds(self._random, self._random.covariance(values))

    def _item_values(self, values: Values) -> Array:
        return np.array([(values[a], values[threshold]) for a, threshold in self._pairs])

    def _chances(self, items: Array) -> Array:
        """The logistic curves, by tanh because NumPy vectorises it."""
        return 0.5 + 0.5 * np.tanh(items[:, :1] / 2 * self._theta - items[:, 1:] / 2)

    def _at(self, values: Values) -> Array:
        """The total, averaged over the random effects, is a smooth function of mean severity. A polynomial through a
        few means stands for it, which keeps the cost of averaging apart from the number of patterns."""
        items, means = self._item_values(values), self._means(values)
        changed = (items != self._items).any(axis=1)
        curve = self._curve + self._steps[changed] @ (self._chances(items[changed]) - self._fitted_chances[changed])
        middle, half_width = (means.max() + means.min()) / 2, np.ptp(means) / 2 + 0.1
        nodes, weights = rule(25, 1)
        theta = middle + half_width * _CHEBYSHEV[:, None, None] + self._sds(values) * nodes
        spline = make_interp_spline(self._theta, curve)
        coefficients = _TO_COEFFICIENTS @ (weights @ spline(np.clip(theta, self._theta[0], self._theta[-1])))
        totals = chebyshev.chebval((means - middle) / half_width, coefficients[:, :, None], tensor=False)
        return np.array([means, totals]) @ self._severity.shares

    def __call__(self, values: Values) -> Array:
        rows = np.column_stack([values[name] for name in self.names]).tolist()
        return np.array([self._at(dict(zip(self.names, row, strict=True))) for row in rows])
