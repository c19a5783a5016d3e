"""Covariate and treatment effects in θ and in points of the total score, averaged over the study's population."""

from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from modelcore.base import DAYS_A_YEAR, Array, Values
from modelcore.data.dataset import Dataset
from modelcore.diagnostics.binning import EVERYONE, bin_numbers
from modelcore.fits import interval, p_value
from modelcore.irt.model import IrtFit
from modelcore.irt.population import Averages, populations
from modelcore.variables import as_groups

SCALES = ("severity", "points")
_COLUMNS = ["domain", "effect", "scale", "estimate", "se", "lower", "upper", "p"]


def effects(fit: IrtFit, day: float | None = None) -> pd.DataFrame:
    """Each contrast on a day (the last by default): a group against its reference, or one unit more."""
    days = np.array([fit.last_day if day is None else day], float)
    seen = fit.patterns
    labels = []
    pairs = []
    for index, variable in enumerate(fit.variables):
        if variable.level is not None:
            groups = populations(fit, variable.column)
            labels.append(variable.label)
            pairs += [groups[variable.level], groups[str(variable.reference)]]
        else:
            unit, binary = np.eye(seen.shape[1])[index], set(seen[:, index]) <= {0, 1}
            labels.append(f"{variable.column}: {'1 against 0' if binary else 'one unit more'}")
            pairs += [seen * (1 - unit * binary) + unit, seen * (1 - unit * binary)]
    arm = next((variable.column for variable in fit.variables if variable.role == "arm"), None)
    placebo = bool(fit.spec.treatment and fit.spec.treatment.placebo)

    def of_domain(domain: str) -> pd.DataFrame:
        averages = Averages(fit, domain, [*pairs, next(iter(populations(fit, arm).values()))], days)

        def differences(values: Values) -> Array:
            means = averages(values)[..., 0]
            without = (
                averages(values | {f"{fit.severities[domain].prefix}placebo": 0.0})[:, -1] if placebo else means[:, :0]
            )
            return np.hstack([means[:, :-1:2] - means[:, 1::2], means[:, -1:] - without])

        names = {"effect": labels + ["Placebo response"] * placebo}
        return _with_intervals(fit, differences, averages.names, scale=SCALES, **names).assign(domain=domain)

    return pd.concat(map(of_domain, fit.severities), ignore_index=True)[_COLUMNS]


def rates(fit: IrtFit, by: str | None = None) -> pd.DataFrame:
    """Each group's change a year, over the first year or the study if shorter; then the differences between groups
    and, in θ, between domains."""
    groups, horizon = populations(fit, by), min(DAYS_A_YEAR, max(fit.last_day, 1))
    names = [f"{by}: {group}" if by else group for group in groups]
    averages = [Averages(fit, domain, list(groups.values()), np.array([0, horizon])) for domain in fit.severities]
    basis = np.eye(len(averages) * 2 * len(groups)).reshape(len(averages), 2, len(groups), -1)
    rows = []
    for domain, own in zip(fit.severities, basis, strict=True):
        for scale, by_group in zip(SCALES, own, strict=True):
            rows += [(domain, name, scale, row) for name, row in zip(names, by_group, strict=True)]
            later = zip(names[1:], by_group[1:], strict=True)
            rows += [(domain, f"{name} minus {next(iter(groups))}", scale, row - by_group[0]) for name, row in later]
    for (first, one), (second, other) in combinations(zip(fit.severities, basis[:, 0], strict=True), 2):
        rows += [
            (f"{first} minus {second}", name, SCALES[0], row) for name, row in zip(names, one - other, strict=True)
        ]
    contrasts = np.array([row[-1] for row in rows]) * DAYS_A_YEAR / horizon
    table = _with_intervals(
        fit, lambda values: contrasts @ np.diff([own(values) for own in averages]).ravel(), None, row=range(len(rows))
    )
    return pd.DataFrame([row[:-1] for row in rows], columns=_COLUMNS[:3]).join(table)[_COLUMNS]


def trajectories(fit: IrtFit, by: str | None = None, points: int = 21) -> pd.DataFrame:
    """Mean severity and expected total over time with 95% confidence bands, were everyone in each group."""
    days = np.unique(np.linspace(fit.first_day, fit.last_day, points))
    if fit.spec.treatment and fit.last_day > 0:  # a shift begins just after day 0, and may build up fast
        days = np.unique(np.r_[days, 0, fit.last_day * np.geomspace(0.005, 0.2, 8)])
    groups = populations(fit, by)

    def of_domain(domain: str) -> pd.DataFrame:
        averages = Averages(fit, domain, list(groups.values()), days)
        return _with_intervals(fit, averages, averages.names, scale=SCALES, group=groups, day=days).assign(
            domain=domain
        )

    return pd.concat(map(of_domain, fit.severities), ignore_index=True).drop(columns="p")


def observed_course(fit: IrtFit, data: Dataset, by: str | None = None) -> pd.DataFrame:
    """The observed totals over time, by group: means in bins for a diary, and a LOWESS curve for visits."""
    rows = fit.rows(data)
    parts = [pd.DataFrame(columns=["day", "observed", "group", "domain"])]
    groups = as_groups(rows.covariates[by]) if by else pd.Series(EVERYONE, rows.covariates.index)
    for domain in fit.severities:
        frame = pd.DataFrame({"day": rows.days, "observed": fit.totals(rows, domain)}).dropna()
        for group, own in frame.groupby(groups):
            binned = fit.time_unit == "days" or own["day"].nunique() < 14
            curve = own.groupby(bin_numbers(own["day"].to_numpy(), 14)).mean() if binned else _lowess(own)
            parts.append(curve.assign(group=group, domain=domain))
    return pd.concat(parts[1:] or parts, ignore_index=True)


def _lowess(points: pd.DataFrame) -> pd.DataFrame:
    """Without the robustness steps, which would turn it from a mean into something like a median."""
    from statsmodels.nonparametric.smoothers_lowess import lowess  # slow to import

    days = np.linspace(points["day"].min(), points["day"].quantile(0.99), 30)
    return pd.DataFrame({"day": days, "observed": lowess(points["observed"], points["day"], it=0, xvals=days)})


def _with_intervals(
    fit: IrtFit, function: Callable[[Values], Array], names: list[str] | None, **labels: Iterable
) -> pd.DataFrame:
    estimate, se, _ = (part.ravel() for part in fit.delta(function, names))
    lower, upper = interval(estimate, se)
    table = pd.MultiIndex.from_product([list(own) for own in labels.values()], names=list(labels)).to_frame(index=False)
    return table.assign(estimate=estimate, se=se, lower=lower, upper=upper, p=p_value(estimate, se))
