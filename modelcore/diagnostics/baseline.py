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
    parts = {EVERYONE: subjects} | ({} if groups is None else dict(iter(subjects.groupby(groups))))
    lines: list[dict[Any, Any]] = [
        {"characteristic": "Subjects"} | {name: f"{len(part):,}" for name, part in parts.items()}
    ]
    for name, values in subjects.items():
        if name == by or values.isna().all():
            continue
        missing = {"missing": values.isna().sum()}
        if isinstance(values.dtype, pd.CategoricalDtype) or values.nunique() <= 2:
            labels = as_groups(values)
            first = missing | {"p": np.nan if groups is None else _chi_squared(pd.crosstab(labels, groups))}
            for level in ["1"] if list(labels.cat.categories) == ["0", "1"] else labels.cat.categories:
                hits = {group: labels[part.index].dropna() == level for group, part in parts.items()}
                counts = {group: f"{own.sum():,} ({own.mean():.1%})" if len(own) else "" for group, own in hits.items()}
                lines.append({"characteristic": f"{name}: {level}"} | counts | first)
                first = {}
        else:
            means = {group: f"{part[name].mean():.4g} ({part[name].std():.3g})" for group, part in parts.items()}
            more = {
                "range": f"{values.min():.4g} to {values.max():.4g}",
                "p": np.nan if groups is None else _welch(values, groups),
            }
            lines.append({"characteristic": str(name)} | means | missing | more)
    columns = ["characteristic", *parts, "range", "missing", *["p"] * bool(by)]
    return pd.DataFrame(lines, columns=columns).astype({"missing": "Int64"})


def _chi_squared(counts: pd.DataFrame) -> float:
    expected = np.outer(counts.sum(axis=1), counts.sum()) / max(counts.sum(axis=None), 1)
    df = np.prod(np.subtract(counts.shape, 1))
    return float(chdtrc(df, ((counts - expected) ** 2 / expected).sum(axis=None))) if df > 0 else np.nan


def _welch(values: pd.Series, groups: pd.Series) -> float:
    """Welch's analysis of variance, which for two groups is his t test."""
    own = values.groupby(groups).agg(["mean", "var", "count"]).query("var > 0")
    if (size := len(own)) < 2:
        return np.nan
    weights = own["count"] / own["var"]
    between = weights @ (own["mean"] - weights @ own["mean"] / weights.sum()) ** 2 / (size - 1)
    slack = ((1 - weights / weights.sum()) ** 2 / (own["count"] - 1)).sum() / (size**2 - 1)
    return float(fdtrc(size - 1, 1 / (3 * slack), between / (1 + 2 * (size - 2) * slack)))
