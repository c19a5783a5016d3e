"""Fits side by side. Only fits of the same answers are ever ranked together."""

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import fdtrc

from modelcore.common.types import Array
from modelcore.estimation.intervals import variance_ratios
from modelcore.fits.fit import Fit

JOINED = " + "
COLUMNS = [
    "data",
    "parameters",
    "ofv",
    "delta_ofv",
    "aic",
    "bic",
    "dic",
    "rank",
    "health",
    "reference",
    "df",
    "p",
    "test",
]


def nesting(small: Fit, large: Fit) -> Literal["regular", "boundary"] | None:
    """Whether `small` is `large` with some parameters held, and whether one is held at the edge of its range."""
    if small.study.fingerprint != large.study.fingerprint or small.free >= large.free:
        return None
    inner, outer = small.restrictions_within(large), large.restrictions_within(large)
    if inner is None or outer is None:
        return None
    edge = False
    for name in inner.keys() | outer.keys():
        held = inner.get(name, small.when_absent(name))
        held_outside = outer.get(name, large.when_absent(name))
        if held_outside is not None and (held is None or not np.isclose(held, held_outside)):
            return None
        edge |= (
            held_outside is None and held == 0 and name in large.parameters and large.parameters[name].scale == "log"
        )
    return "boundary" if edge else "regular"


def compare(fits: Mapping[str, Fit] | Sequence[Fit], reference: str | None = None) -> pd.DataFrame:
    """A row for each fit. `data` numbers the sets of fits that used the same answers; `rank` is by AIC within one.

    ΔOFV and the robust likelihood-ratio test are against the set's reference: the one named, else its base model.
    Two domains fitted separately also get a row together, named by both, beside their joint fit.
    """
    named = dict(fits) if isinstance(fits, Mapping) else _by_title(fits)
    named |= _pairs_of_parts(named)
    rows = {}
    for number, fingerprint in enumerate(dict.fromkeys(fit.study.fingerprint for fit in named.values()), 1):
        same = {name: fit for name, fit in named.items() if fit.study.fingerprint == fingerprint}
        base = reference if reference in same else _base(same)
        ranked = sorted((name for name in same if _fair(same[name])), key=lambda name: same[name].aic)
        for name in [*ranked, *(name for name in same if name not in ranked)]:
            fit = same[name]
            rank = ranked.index(name) + 1 if name in ranked else None
            figures = [
                number,
                fit.free,
                fit.ofv,
                fit.ofv - same[base].ofv,
                fit.aic,
                fit.bic,
                fit.sampling and fit.sampling.dic,
                rank,
                fit.health,
                base,
            ]
            rows[name] = figures + ([None, None, "reference"] if name == base else _test(fit, same[base]))
    table = pd.DataFrame.from_dict(rows, "index", columns=COLUMNS).rename_axis("fit")
    return table.astype({"rank": "Int64", "df": "Int64", "p": float, "dic": float})


def _pairs_of_parts(fits: dict[str, Fit]) -> dict[str, Fit]:
    """Separate fits of two domains as the one model that they amount to: the joint one without its link."""
    joints = [fit.study for fit in fits.values() if len(fit.study.parts) == 2]
    pairs = {}
    for (name, one), (other_name, other) in combinations(fits.items(), 2):
        alike = one.spec.model_dump(exclude={"parts", "fixed"}) == other.spec.model_dump(exclude={"parts", "fixed"})
        whole = next((study for study in joints if study.parts == one.study.parts | other.study.parts), None)
        if alike and whole and len(one.study.parts) == len(other.study.parts) == 1:
            dic = {"dic": one.sampling.dic + other.sampling.dic} if one.sampling and other.sampling else {}
            together = {
                "study": whole, "loglik": one.loglik + other.loglik, "free": one.free + other.free,
                "parameters": one.parameters | other.parameters, "converged": one.converged and other.converged,
                "checks": one.checks + other.checks, "sampling": one.sampling and one.sampling.model_copy(update=dic),
            } | _errors_together(one, other)  # fmt: skip
            pairs[f"{name}{JOINED}{other_name}"] = one.model_copy(update=together)
    return pairs


def _errors_together(one: Fit, other: Fit) -> dict[str, Any]:
    """As if the two were independent, which leaves each parameter's own errors as they are."""
    if one.degrees_of_freedom is None or other.degrees_of_freedom is None:
        return dict.fromkeys(["covariance", "sandwich", "degrees_of_freedom"])
    return {
        "covariance": block_diag(one.covariance, other.covariance).tolist(),
        "sandwich": block_diag(one.sandwich, other.sandwich).tolist(),
        "degrees_of_freedom": one.degrees_of_freedom + other.degrees_of_freedom,
    }


def _fair(fit: Fit) -> bool:
    return fit.converged and not fit.reuses_its_data


def _by_title(fits: Sequence[Fit]) -> dict[str, Fit]:
    titles = [fit.spec.title for fit in fits]
    return {
        f"{t} ({i + 1})" if titles.count(t) > 1 else t: fit for i, (t, fit) in enumerate(zip(titles, fits, strict=True))
    }


def _base(fits: dict[str, Fit]) -> str:
    """The fit that can be tested against the most others; of several, the smallest."""

    def merit(name: str) -> tuple[bool, int, int]:
        fit = fits[name]
        return (
            _fair(fit),
            sum("regular" in (nesting(fit, other), nesting(other, fit)) for other in fits.values()),
            -fit.free,
        )

    return max(fits, key=merit)


def _test(fit: Fit, reference: Fit) -> list[int | float | str | None]:
    small, large = sorted((fit, reference), key=lambda each: each.free)
    if not (fit.converged and reference.converged):
        return [None, None, "not converged"]
    if small.reuses_its_data != large.reuses_its_data:
        return [None, None, "items came from these data"]
    if (kind := nesting(small, large)) is None:
        return [None, None, "not nested"]
    if large.sandwich is None:
        return [None, None, "stored without robust errors"]
    return [
        large.free - small.free,
        _robust_p(small, large),
        "nested" if kind == "regular" else "nested, at a boundary",
    ]


def _restrictions(small: Fit, large: Fit) -> Array:
    """A row of weights on the larger fit's parameters for each thing that the smaller one holds."""
    inner, names = small.restrictions_within(large) or {}, list(large.parameters)
    unit = dict(zip(names, np.eye(len(names)), strict=True))
    held = [unit[name] for name in names if inner.get(name, small.when_absent(name)) is not None]
    tied = [unit[one] - unit[other] for one, other in pairwise(small.tied_within(large))]
    return np.reshape(held + tied, (-1, len(names)))


def _robust_p(small: Fit, large: Fit) -> float:
    """Rao and Scott's second-order correction of the likelihood ratio.

    Where the model is wrong, ΔOFV is a sum of χ²(1) variables, each times the ratio of the jackknife's variance to the
    model's along one of the restrictions. That sum is matched by an F distribution.
    """
    count, restrictions = large.free - small.free, _restrictions(small, large)
    model, jackknife = (restrictions @ np.array(each) @ restrictions.T for each in (large.covariance, large.sandwich))
    ratios = variance_ratios(model, jackknife)[0]
    if not ratios.any():  # the larger fit ended on the boundary that the smaller one holds
        ratios = np.ones(1)
    tested = restrictions.any(axis=0) if restrictions.size else slice(None)
    each_df = 1 / np.mean(1 / np.array(large.degrees_of_freedom)[tested])
    # Estimated ratios scatter by chance too, which adds 1 / df to this measure of their inequality.
    inequality = (ratios**2).sum() / ratios.sum() ** 2 - 1 / each_df
    numerator_df = count / max(inequality * len(ratios), 1)
    statistic = max(small.ofv - large.ofv, 0) / count / max(ratios.mean(), 1)
    return float(fdtrc(numerator_df, numerator_df * each_df, statistic))
