"""Covariate and treatment effects in θ and in points of the total score, averaged over the study's population."""

from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from modelcore.common.arguments import checks_kinds
from modelcore.common.types import DAYS_A_YEAR, Array, Values
from modelcore.data.arms import Arms
from modelcore.data.dataset import Dataset
from modelcore.data.groups import EVERYONE, as_groups
from modelcore.diagnostics.binning import bin_numbers
from modelcore.irt.model import IrtFit
from modelcore.irt.population import Averages, populations

SCALES = ("severity", "points")
_COLUMNS = ["domain", "effect", "scale", "estimate", "se", "model_se", "lower", "upper", "p"]


@checks_kinds
def effects(fit: IrtFit, day: float | None = None) -> pd.DataFrame:
    """The effects of the treatment and the covariates, averaged over the study's population.

    Args:
        fit: A fit of an item response model.
        day: The day of the contrasts; the study's last by default.

    Returns:
        A row for each `domain`, `effect` (a group against its reference, or one unit more) and `scale` (severity or
        points of the total), with its `estimate`, the robust `se`, the `model_se`, 95% `lower` and `upper`, and `p`.
    """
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
            unit = np.eye(seen.shape[1])[index]
            base = seen * (1 - unit) if variable.binary else seen
            labels.append(f"{variable.column}: {'1 against 0' if variable.binary else 'one unit more'}")
            pairs += [base + unit, base]

    def of_domain(domain: str) -> pd.DataFrame:
        averages = Averages(fit, domain, pairs, days)

        def differences(values: Values) -> Array:
            means = averages(values)[..., 0]
            return means[..., ::2] - means[..., 1::2]

        table = _with_intervals(fit, differences, averages.names, scale=SCALES, effect=labels)
        if fit.arms and fit.spec.treatment and fit.spec.treatment.placebo:
            table = pd.concat([table, _placebo_response(fit, fit.arms, domain, days)])
        return table.sort_values("scale", ascending=False, kind="stable").assign(domain=domain)

    if not labels:
        return pd.DataFrame(columns=_COLUMNS)
    return pd.concat(map(of_domain, fit.severities), ignore_index=True)[_COLUMNS]


def _placebo_response(fit: IrtFit, arms: Arms, domain: str, days: Array) -> pd.DataFrame:
    """What the shift does in the control arm or, if that is not known, in the reference."""
    arm = arms.control or arms.levels[0]
    averages = Averages(fit, domain, [populations(fit, arms.column)[arm]], days)
    label = "Placebo response" if arms.control else "Shift after day 0"
    if arm.casefold() != "placebo":
        label += f" ({arms.column}: {arm})"

    def response(values: Values) -> Array:
        return averages(values) - averages(fit.severities[domain].without_shifts(values))

    return _with_intervals(fit, response, averages.names, scale=SCALES, effect=[label])


@checks_kinds
def rates(fit: IrtFit, by: str | None = None) -> pd.DataFrame:
    """The change a year, over the first year or the study if that is shorter. A shift happens once, so it is left out.

    Args:
        fit: A fit of an item response model.
        by: One of the fit's `group_columns`, for each group's rate and its difference from the reference's.

    Returns:
        The columns of `effects`. With several domains, it has their differences in severity too.
    """
    groups, horizon = populations(fit, by), min(DAYS_A_YEAR, max(fit.last_day, 1))
    names = [f"{by}: {group}" if by else group for group in groups]
    averages = [Averages(fit, domain, list(groups.values()), np.array([0, horizon])) for domain in fit.severities]
    basis = np.eye(len(averages) * 2 * len(groups)).reshape(len(averages), 2, len(groups), -1)
    rows = []
    for domain, of_domain in zip(fit.severities, basis, strict=True):
        for scale, by_group in zip(SCALES, of_domain, strict=True):
            rows += [(domain, name, scale, row) for name, row in zip(names, by_group, strict=True)]
            later = zip(names[1:], by_group[1:], strict=True)
            rows += [(domain, f"{name} minus {next(iter(groups))}", scale, row - by_group[0]) for name, row in later]
    for (first, one), (second, other) in combinations(zip(fit.severities, basis[:, 0], strict=True), 2):
        rows += [
            (f"{first} minus {second}", name, SCALES[0], row) for name, row in zip(names, one - other, strict=True)
        ]
    contrasts = np.array([row[-1] for row in rows]) * DAYS_A_YEAR / horizon

    def yearly_changes(values: Values) -> Array:
        for severity in fit.severities.values():
            values = severity.without_shifts(values)
        changes = np.stack([np.diff(average(values)) for average in averages], axis=1)
        return changes.reshape(len(changes), -1) @ contrasts.T

    table = _with_intervals(fit, yearly_changes, None, row=range(len(rows)))
    table = pd.DataFrame([row[:-1] for row in rows], columns=_COLUMNS[:3]).join(table)[_COLUMNS]
    # Groups that differ by a shift alone share their rate, and leave no difference to report.
    is_difference = (contrasts != 0).sum(axis=1) > 1
    return table[~(is_difference & (table["estimate"].abs() < 1e-12))].reset_index(drop=True)


@checks_kinds
def trajectories(fit: IrtFit, by: str | None = None, points: int = 21) -> pd.DataFrame:
    """Mean severity and the expected total over time.

    Args:
        fit: A fit of an item response model.
        by: One of the fit's `group_columns`, for the course were everyone in each of its groups.
        points: The number of evenly spaced days. A fit with a treatment gets more, near day 0.

    Returns:
        A row for each `domain`, `scale`, `group` and `day`, with its `estimate`, errors and 95% confidence band.
    """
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
        for group, totals in frame.groupby(groups):
            binned = rows.is_diary or totals["day"].nunique() < 14
            curve = totals.groupby(bin_numbers(totals["day"].to_numpy(), 14)).mean() if binned else _lowess(totals)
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
    table = pd.MultiIndex.from_product(list(map(list, labels.values())), names=list(labels)).to_frame(index=False)
    return table.join(fit.estimates(function, names).frame())
