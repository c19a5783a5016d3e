"""Covariate and treatment effects in θ and in points of the total score, averaged over the study's population."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from modelcore.base import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.diagnostics.binning import EVERYONE, bin_numbers
from modelcore.estimation.quadrature import rule
from modelcore.fits import interval, p_value
from modelcore.irt.model import IrtFit
from modelcore.variables import as_groups

SCALES = ("severity", "points")


def effects(fit: IrtFit, day: float | None = None) -> pd.DataFrame:
    """Each contrast on a day (the last by default): a group against its reference, or one unit more."""
    days, parts = np.array([fit.last_day if day is None else day], float), []
    for domain, severity in fit.severities.items():
        patterns, labels, populations = np.array(severity.patterns), [], []
        for index, variable in enumerate(severity.variables):
            groups = _populations(fit, variable.column)
            if variable.level is not None:
                labels.append(f"{variable.column}: {variable.level} against {variable.reference}")
                populations += [groups[variable.level], groups[str(variable.reference)]]
            else:
                labels.append(f"{variable.column}: one unit more")
                binary = set(patterns[:, index]) <= {0, 1}
                base = patterns * (np.arange(patterns.shape[1]) != index) if binary else patterns
                populations += [base + np.eye(patterns.shape[1])[index], base]
        if labels:
            table = _with_intervals(fit, _differences(fit, domain, populations, days), {"effect": labels})
            parts.append(table.assign(domain=domain))
        if severity.treatment and severity.treatment.placebo:
            parts.append(_placebo(fit, domain, days).assign(domain=domain))
    columns = ["domain", "effect", "scale", "day", "estimate", "se", "lower", "upper", "p"]
    if not parts:
        return pd.DataFrame(columns=columns)
    table = pd.concat(parts, ignore_index=True).assign(day=days[0])
    return table.assign(p=p_value(table["estimate"].to_numpy(), table["se"].to_numpy()))[columns]


def trajectories(fit: IrtFit, by: str | None = None, points: int = 41) -> pd.DataFrame:
    """Mean severity and expected total over time with 95% confidence bands, were everyone in each group."""
    days = np.linspace(fit.first_day, fit.last_day, points)
    if fit.first_day <= 0 < fit.last_day:
        days = np.unique(np.r_[days, 0, min(1, fit.last_day / points)])  # a shift begins just after day 0
    groups = _populations(fit, by)
    parts = [
        _with_intervals(
            fit, _averages(fit, domain, list(groups.values()), days), {"group": list(groups), "day": list(days)}
        ).assign(domain=domain)
        for domain in fit.severities
    ]
    return pd.concat(parts, ignore_index=True)


def observed_means(fit: IrtFit, data: Dataset, by: str | None = None, bins: int = 14) -> pd.DataFrame:
    """The mean of the observed totals in bins of time, by group."""
    rows, parts = fit.rows(data), []
    groups = as_groups(rows.covariates[by]) if by else pd.Series(EVERYONE, rows.covariates.index)
    for domain in fit.severities:
        totals = rows.scores[:, [item.domain == domain for item in fit.items]].sum(axis=1, dtype=float)
        frame = pd.DataFrame(
            {"group": groups, "bin": bin_numbers(rows.days, bins), "day": rows.days, "observed": totals}
        )
        means = frame.dropna().groupby(["group", "bin"]).mean().reset_index().drop(columns="bin")
        parts.append(means.assign(domain=domain))
    return pd.concat(parts, ignore_index=True)


def group_columns(fit: IrtFit) -> list[str]:
    """The columns that split the fit's population into groups, the arm first."""
    patterns = np.array(next(iter(fit.severities.values())).patterns)
    pairs = sorted(zip(fit.variables, patterns.T, strict=True), key=lambda pair: pair[0].role != "arm")
    return list(dict.fromkeys(v.column for v, seen in pairs if v.level is not None or set(seen) == {0, 1}))


def _populations(fit: IrtFit, column: str | None) -> dict[str, Array]:
    """The study's covariate patterns with everyone moved to each group of a column, the reference first."""
    patterns = np.array(next(iter(fit.severities.values())).patterns)
    own = np.array([variable.column == column for variable in fit.variables], bool)
    if not own.any():
        return {EVERYONE: patterns}
    reference = patterns * ~own
    groups = {fit.variables[own.argmax()].reference or "0": reference}
    return groups | {fit.variables[i].level or "1": reference + np.eye(len(own))[i] for i in np.flatnonzero(own)}


def _averages(fit: IrtFit, domain: str, populations: list[Array], days: Array) -> Callable[[Values], Array]:
    """[θ or total, population, day] as a function of the parameters."""
    severity, variables = fit.severities[domain], np.array(populations)[:, None]
    nodes, weights = rule(25, 1)

    def averages(values: Values) -> Array:
        means, spreads = severity.mean(values, variables, days[:, None]), severity.spread(values, days)
        reach = nodes.max() * spreads.max() + 1e-6
        theta = np.linspace(means.min() - reach, means.max() + reach, 1001)
        curve = fit.expected_total(values, domain, theta)
        # Averaged over the random effects on a grid first, so that the cost does not grow with the patterns.
        centres = np.linspace(means.min(), means.max() + 1e-6, 101)
        smoothed = np.interp(centres[:, None] + spreads[:, None, None] * nodes[:, 0], theta, curve) @ weights
        totals = np.stack([np.interp(means[:, day], centres, smoothed[day]) for day in range(len(days))], axis=1)
        return np.array([means, totals]) @ severity.shares

    return averages


def _differences(fit: IrtFit, domain: str, pairs: list[Array], days: Array) -> Callable[[Values], Array]:
    averages = _averages(fit, domain, pairs, days)
    return lambda values: -np.diff(averages(values).reshape(2, -1, 2))


def _placebo(fit: IrtFit, domain: str, days: Array) -> pd.DataFrame:
    severity = fit.severities[domain]
    arm = next(variable.column for variable in severity.variables if variable.role == "arm")
    averages = _averages(fit, domain, list(_populations(fit, arm).values())[:1], days)
    without = {f"{severity.prefix}placebo": 0.0}
    return _with_intervals(
        fit, lambda values: averages(values) - averages(values | without), {"effect": ["Placebo response"]}
    )


def _with_intervals(fit: IrtFit, function: Callable[[Values], Array], labels: dict[str, list]) -> pd.DataFrame:
    estimate, se, _ = (part.ravel() for part in fit.delta(function))
    lower, upper = interval(estimate, se)
    table = pd.MultiIndex.from_product([SCALES, *labels.values()], names=["scale", *labels]).to_frame(index=False)
    return table.assign(estimate=estimate, se=se, lower=lower, upper=upper)
