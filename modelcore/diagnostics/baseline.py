"""A study's subjects at baseline, overall and by group."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from modelcore.data.groups import EVERYONE, as_groups
from modelcore.diagnostics.binning import grouped


def characteristics(subjects: pd.DataFrame, by: str | None) -> pd.DataFrame:
    """Mean (SD) or count (%) of each column. p is Welch's test for numbers, and the χ² test for groups."""
    groups = grouped(subjects[by]) if by else None
    parts = {EVERYONE: subjects}
    if groups is not None:
        parts |= dict(iter(subjects.groupby(groups)))
    sizes = {group: f"{len(part):,}" for group, part in parts.items()}
    lines: list[dict[str, Any]] = [{"characteristic": "Subjects"} | sizes]
    for name, values in subjects.items():
        if name == by or values.isna().all():
            continue
        if isinstance(values.dtype, pd.CategoricalDtype) or values.nunique() <= 2:
            lines += _count_lines(values, parts, groups)
        else:
            lines.append(_mean_line(values, parts, groups))
    columns = ["characteristic", *parts, "range", "missing"]
    if by:
        columns.append("p")
    return pd.DataFrame(lines, columns=columns).astype({"missing": "Int64"})


def _count_lines(values: pd.Series, parts: dict[str, pd.DataFrame], groups: pd.Series | None) -> list[dict[str, Any]]:
    """A line for each level, but of a 0/1 column only for 1. The first line has the missing count and the test."""
    labels = as_groups(values)
    levels = list(labels.cat.categories)
    if levels == ["0", "1"]:
        levels = ["1"]
    lines: list[dict[str, Any]] = []
    for level in levels:
        counts = {group: _count_and_share(labels[part.index].dropna() == level) for group, part in parts.items()}
        lines.append({"characteristic": f"{values.name}: {level}"} | counts)
    p = np.nan if groups is None else _chi_squared(pd.crosstab(labels, groups))
    lines[0] |= {"missing": values.isna().sum(), "p": p}
    return lines


def _count_and_share(hits: pd.Series) -> str:
    return f"{hits.sum():,} ({hits.mean():.1%})" if len(hits) else ""


def _mean_line(values: pd.Series, parts: dict[str, pd.DataFrame], groups: pd.Series | None) -> dict[str, Any]:
    name = values.name
    means = {group: f"{part[name].mean():.4g} ({part[name].std():.3g})" for group, part in parts.items()}
    return {
        "characteristic": str(name),
        **means,
        "missing": values.isna().sum(),
        "range": f"{values.min():.4g} to {values.max():.4g}",
        "p": np.nan if groups is None else _welch(values, groups),
    }


def _chi_squared(counts: pd.DataFrame) -> float:
    expected = np.outer(counts.sum(axis=1), counts.sum()) / max(counts.sum(axis=None), 1)
    df = np.prod(np.subtract(counts.shape, 1))
    return float(chdtrc(df, ((counts - expected) ** 2 / expected).sum(axis=None))) if df > 0 else np.nan


def _welch(values: pd.Series, groups: pd.Series) -> float:
    """Welch's analysis of variance, which for two groups is his t test."""
    moments = values.groupby(groups).agg(["mean", "var", "count"]).query("var > 0")
    if (size := len(moments)) < 2:
        return np.nan
    weights = moments["count"] / moments["var"]
    overall_mean = weights @ moments["mean"] / weights.sum()
    between = weights @ (moments["mean"] - overall_mean) ** 2 / (size - 1)
    correction = ((1 - weights / weights.sum()) ** 2 / (moments["count"] - 1)).sum() / (size**2 - 1)
    return float(fdtrc(size - 1, 1 / (3 * correction), between / (1 + 2 * (size - 2) * correction)))
