"""Mean severity and expected total of a study's population, with its covariates as they are or set by hand."""

import numpy as np
from scipy.special import expit

from modelcore.base import Array, Values
from modelcore.diagnostics.binning import EVERYONE
from modelcore.estimation.quadrature import rule
from modelcore.irt.model import IrtFit


def populations(fit: IrtFit, column: str | None) -> dict[str, Array]:
    """The study's covariate patterns with everyone moved to each group of a column, the reference first."""
    own = np.array([variable.column == column for variable in fit.variables], bool)
    if not own.any():
        return {EVERYONE: fit.patterns}
    reference = fit.patterns * ~own
    groups = {fit.variables[own.argmax()].reference or "0": reference}
    return groups | {fit.variables[i].level or "1": reference + np.eye(len(own))[i] for i in np.flatnonzero(own)}


class Averages:
    """[θ or total, population, day] as a function of parameters near the fit's, which is called once for each."""

    def __init__(self, fit: IrtFit, domain: str, groups: list[Array], days: Array) -> None:
        self._severity = fit.severities[domain]
        self._variables = np.array(groups)[:, None]
        self._days = days
        items, values = fit.items_of(domain), fit.values
        self._pairs = [(item.slope_name, name) for item in items for name in item.threshold_names()]
        self._steps = np.concatenate([np.diff(item.scores) for item in items])
        effects = [name for name in values if name.startswith(("sd[", "corr["))]
        self.names = [*self._severity.names, *effects, *(name for item in items for name in item.parameter_names)]

        means = self._means(values)
        slack = 0.1 + abs(values.get(f"{self._severity.prefix}placebo", 0))  # which a caller may switch off
        self._centres = np.linspace(means.min() - slack, means.max() + slack, 101)
        reach = 9 * self._severity.spread(values, days).max() + slack
        self._theta = np.linspace(means.min() - reach, means.max() + reach, 1001)
        self._items = self._item_values(values)
        self._curve = sum(item.scores[0] for item in items) + self._steps @ self._chances(self._items)

    def _means(self, values: Values) -> Array:
        return self._severity.mean(values, self._variables, self._days[:, None])

    def _item_values(self, values: Values) -> Array:
        return np.array([(values[slope], values[threshold]) for slope, threshold in self._pairs])

    def _chances(self, items: Array) -> Array:
        return expit(items[:, :1] * self._theta - items[:, 1:])

    def _smoothing(self, spreads: Array) -> Array:
        """θ at [day, centre, node]. Averaging on a grid of means first keeps the cost apart from the patterns."""
        return self._centres[:, None] + spreads[:, None, None] * rule(25, 1)[0][:, 0]

    def __call__(self, values: Values) -> Array:
        items, means = self._item_values(values), self._means(values)
        changed = (items != self._items).any(axis=1)
        curve = self._curve + self._steps[changed] @ (
            self._chances(items[changed]) - self._chances(self._items[changed])
        )
        smoothed = (
            np.interp(self._smoothing(self._severity.spread(values, self._days)), self._theta, curve) @ rule(25, 1)[1]
        )
        totals = np.stack(
            [np.interp(means[:, day], self._centres, smoothed[day]) for day in range(len(self._days))], axis=1
        )
        return np.array([means, totals]) @ self._severity.shares
