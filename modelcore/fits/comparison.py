"""Fits side by side. Only fits of the same answers are ever ranked together."""

from collections.abc import Mapping, Sequence
from itertools import combinations, compress, pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import fdtrc

from modelcore.common.arguments import check_kind
from modelcore.common.types import Array
from modelcore.estimation.intervals import variance_ratios
from modelcore.fits.fit import Fit
from modelcore.fits.model import Study
from modelcore.parameters.declaration import Parameter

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
    declared = {parameter.identity: parameter for fit in (small, large) for parameter in fit.declared()}
    at_edge = False
    for identity in inner.keys() | outer.keys():
        parameter = declared.get(identity)  # none for a difficulty, which is free wherever it is not fixed
        absent = parameter.absent if parameter else None
        held, held_outside = inner.get(identity, absent), outer.get(identity, absent)
        if held_outside is not None and (held is None or not np.isclose(held, held_outside)):
            return None
        if parameter and held_outside is None and held == 0:
            at_edge |= parameter.scale in ("positive", "sd")
    return "boundary" if at_edge else "regular"


def compare(fits: Mapping[str, Fit] | Sequence[Fit], reference: str | None = None) -> pd.DataFrame:
    """Set fits side by side.

    Args:
        fits: A list of fits, or fits by name.
        reference: The name of the fit to test the others against. By default it is the base model of its set.

    Returns:
        A row for each fit. `data` numbers the sets of fits that used the same answers, and `rank` is by AIC within
        one. `delta_ofv` and the robust likelihood-ratio test's `p` are against the set's `reference`. Two domains that
        were fitted separately also get a row together, named by both, beside their joint fit.
    """
    check_kind("fits", fits, (Mapping, Sequence), "a list of fits, or fits by name")
    for each in fits.values() if isinstance(fits, Mapping) else fits:
        check_kind("fits", each, Fit, "a list of fits, or fits by name")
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
    wholes = [fit.study for fit in fits.values() if len(fit.study.parts) == 2]
    pairs: dict[str, Fit] = {}
    for (name, one), (other_name, other) in combinations(fits.items(), 2):
        alike = one.spec.model_dump(exclude={"parts", "fixed"}) == other.spec.model_dump(exclude={"parts", "fixed"})
        whole = next((study for study in wholes if study.parts == one.study.parts | other.study.parts), None)
        if alike and whole and len(one.study.parts) == len(other.study.parts) == 1:
            pairs[f"{name}{JOINED}{other_name}"] = _together(one, other, whole)
    return pairs


class _Pair(Fit):
    """Two fits of different domains, with what a comparison asks of a fit."""

    parts: tuple[Fit, Fit]

    @property
    def reuses_its_data(self) -> bool:
        return any(part.reuses_its_data for part in self.parts)

    def declared(self) -> list[Parameter]:
        return [parameter for part in self.parts for parameter in part.declared()]

    def restrictions_within(self, larger: Fit) -> dict[str, float | None] | None:
        one, other = (part.restrictions_within(larger) for part in self.parts)
        return None if one is None or other is None else one | other


def _together(one: Fit, other: Fit, study: Study) -> _Pair:
    sampling = None
    if one.sampling and other.sampling:
        sampling = one.sampling.model_copy(update={"dic": one.sampling.dic + other.sampling.dic})
    return _Pair(
        parts=(one, other),
        spec=one.spec.model_copy(update={"fixed": one.spec.fixed | other.spec.fixed}),
        study=study,
        parameters=one.parameters | other.parameters,
        loglik=one.loglik + other.loglik,
        free=one.free + other.free,
        converged=one.converged and other.converged,
        checks=one.checks + other.checks,
        shrinkage={},
        iterations=0,
        sampling=sampling,
        **_errors_together(one, other),
    )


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
    inner, declared = small.restrictions_within(large) or {}, large.declared()
    unit = dict(zip(large.parameters, np.eye(len(declared)), strict=True))
    is_held = [
        inner.get(each.identity, each.absent) is not None or each.reported_name in small.spec.fixed for each in declared
    ]
    held = [unit[parameter.name] for parameter in compress(declared, is_held)]
    tied = [unit[one] - unit[other] for one, other in pairwise(small.tied_within(large))]
    return np.reshape(held + tied, (-1, len(declared)))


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
